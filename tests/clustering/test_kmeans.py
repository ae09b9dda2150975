"""The contract of `kmeans()`, its metrics, and `elbow()`."""

import tracemalloc
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import blobs, photo, same_partition

import quantize as q
from quantize import QuantizeError, elbow, kmeans
from quantize.jit import threads

UNIFORM = np.random.default_rng(0).random((1500, 2)).astype(np.float32)
STRIPES = np.arange(len(UNIFORM)) % 12


def compactness(rows, labels, centers):
    return np.square(rows.astype(float) - centers[labels.ravel()]).sum()


def from_stripes(*criteria):
    return kmeans(UNIFORM, 12, STRIPES, criteria, 1, q.KMEANS_USE_INITIAL_LABELS)[0]


@given(
    st.integers(1, 1500),
    st.sampled_from([1, 2, 3, 7, 40]),
    st.integers(1, 40),
    st.sampled_from([1, 3, 1000]),
    st.sampled_from([0, 1, 2]),
    st.sampled_from([1e-20, 1, 1e15]),
)
def test_clusters_are_never_empty_and_centers_are_their_means(
    count, dimensions, k, levels, flags, unit
):
    k, random = min(k, count), np.random.default_rng(count)
    rows = (random.integers(0, levels, (count, dimensions)) * unit).astype(np.float32)
    cost, labels, centers = kmeans(rows, k, random.integers(0, k, count), flags=flags)
    assert (type(cost), labels.dtype, centers.dtype) == (float, np.int32, np.float32)
    assert (labels.shape, centers.shape) == ((count, 1), (k, dimensions))
    assert len(np.unique(labels)) == k
    means = [rows[labels.ravel() == label].mean(axis=0, dtype=float) for label in range(k)]
    assert np.allclose(centers, means, rtol=1e-6, atol=1e-6 * unit)
    assert cost == pytest.approx(compactness(rows, labels, centers), rel=1e-6, abs=0)


def test_as_many_clusters_as_points_cost_nothing():
    assert kmeans(UNIFORM[:200], 200)[0] == kmeans(UNIFORM[:200], 200, flags=0)[0] == 0


@pytest.mark.parametrize(
    ("shape", "points", "dimensions"),
    [
        ((1, 20, 3), 20, 3),
        ((20, 1, 3), 20, 3),
        ((5, 4, 3), 5, 12),
        ((60,), 60, 1),
        ((1, 60), 60, 1),
    ],
)
def test_rows_follow_opencv_s_layout(shape, points, dimensions):
    _, labels, centers = kmeans(UNIFORM[:30].reshape(shape), 2)
    assert (len(labels), centers.shape[1]) == (points, dimensions)


@pytest.mark.parametrize("dtype", [np.uint8, np.int64, np.float16, ">f8"])
def test_any_dtype_and_strides_give_the_same(dtype):
    rows = photo()[::8, ::8].reshape(-1, 3)
    awkward = np.asfortranarray(rows[::-1].astype(dtype))[::-1]
    assert np.array_equal(kmeans(awkward, 5)[1], kmeans(rows.astype(np.float32), 5)[1])


def test_criteria_are_clamped_and_obeyed():
    count, eps = q.TERM_CRITERIA_MAX_ITER, q.TERM_CRITERIA_EPS
    assert from_stripes(count, -5, 0) == from_stripes(count, 2, 0) > from_stripes(count, 3, 0)
    assert (
        from_stripes(count, 10**6, 0) == from_stripes(count, 100, 9.0) == from_stripes(eps, 2, -1)
    )
    assert from_stripes(count + eps, 100, 9.0) == from_stripes(count, 2, 0)


def test_initial_labels_are_followed_and_unless_int32_left_as_they_were():
    rows, truth = blobs([[0, 0], [20, 0], [0, 20]], 600)
    given = np.where(np.arange(len(truth)) % 5, truth, 0)
    before = given.copy()
    assert np.array_equal(kmeans(rows, 3, given, flags=1)[1].ravel(), truth)
    assert np.array_equal(given, before)


def test_an_empty_cluster_takes_the_farthest_point_of_the_biggest():
    rows = [0, 1, 2, 9, 100, 120]
    _, labels, _ = kmeans(rows, 3, [0, 0, 0, 0, 1, 1], (1, 2, 0), 1, q.KMEANS_USE_INITIAL_LABELS)
    assert labels.ravel().tolist() == [0, 0, 0, 2, 1, 1]


def test_refinement_mends_random_starts():
    rows, truth = blobs([[30 * (n % 3), 30 * (n // 3)] for n in range(9)], 50)
    assert sum(same_partition(kmeans(rows, 9, flags=0, seed=n)[1], truth) for n in range(10)) >= 9


def test_a_flat_cluster_cannot_win_by_costing_nothing():
    rows = np.column_stack([UNIFORM[:, 0], STRIPES % 2])
    assert kmeans(rows, 2, metric="elliptical")[0] > 1e-3


def test_a_vanishing_weight_counts_as_none():
    weights = np.where(STRIPES == 0, 1e-30, 1)
    faint, none = (kmeans(UNIFORM, 9, weights=it) for it in (weights, weights.round()))
    assert all(map(np.array_equal, faint, none))


def test_the_best_attempt_wins_and_only_the_first_follows_the_labels():
    costs = [kmeans(UNIFORM, 30, attempts=attempts)[0] for attempts in (0, 1, 3, 12)]
    assert costs[0] == costs[1] >= costs[2] >= costs[3] < costs[0]
    assert kmeans(UNIFORM, 12, STRIPES, (1, 2, 0), 2, 1)[0] < from_stripes(1, 2, 0)


def test_a_centers_argument_is_filled():
    centers = np.zeros((1, 2), np.float32)
    kmeans(UNIFORM, 1, None, (1, 10, 0), 1, 2, centers)
    assert np.allclose(centers, UNIFORM.mean(axis=0))


def test_weights_are_repeats():
    weights = np.random.default_rng(1).integers(0, 4, len(UNIFORM))
    start = (UNIFORM * (4, 3)).astype(int) @ (3, 1)  # No cluster empties, which splits repeats.
    weighted = kmeans(UNIFORM, 12, start, flags=1, weights=weights)
    repeated = kmeans(UNIFORM.repeat(weights, axis=0), 12, start.repeat(weights), flags=1)
    assert weighted[0] == pytest.approx(repeated[0], rel=1e-6)
    assert np.array_equal(weighted[1].repeat(weights), repeated[1].ravel())


def test_millions_of_equal_rows_have_their_exact_mean():
    assert kmeans(np.tile(np.uint8([255, 200, 101]), (2_000_000, 1)), 1)[2].tolist() == [
        [255, 200, 101]
    ]


@pytest.mark.parametrize("dimensions", [2, 32])
def test_data_far_from_the_origin_clusters(dimensions):
    rows, truth = blobs(1e6 + 15 * np.arange(4)[:, None] * np.ones(dimensions), 500)
    assert same_partition(kmeans(rows, 4)[1], truth)


def test_tiny_clusters_are_found_among_many_points():
    centers = np.random.default_rng(0).uniform(0, 1000, (12, 10))
    rows, truth = blobs(centers, [10_000] * 6 + [4] * 6)
    assert same_partition(kmeans(rows, 12)[1], truth)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"data": [1, np.nan, 3]}, "NaN"),
        ({"data": [1, -np.inf, 3]}, "infinity"),
        ({"data": [1, 1e20, 3]}, "overflow"),
        ({"data": [1, -1e200, 3]}, "overflow"),
        ({"data": [1j, 2, 3]}, "real numbers"),
        ({"data": []}, "no points"),
        ({"K": 4}, "at least 4 points"),
        ({"K": 0}, "K must be"),
        ({"flags": 1}, "needs bestLabels"),
        ({"flags": 1, "bestLabels": [0, 1, 2]}, "out of range"),
        ({"flags": 1, "bestLabels": [0, 1, -1]}, "out of range"),
        ({"weights": [1, -1, 1]}, "negative"),
        ({"weights": [1, 1]}, "one for each"),
        ({"metric": "cosine"}, "metric must be"),
        ({"criteria": 3}, "criteria must be"),
        ({"criteria": (3, 10, 0.1, 1)}, "criteria must be"),
        ({"criteria": (3, np.inf, 0.1)}, "criteria must be"),
        ({"flags": 2.0}, "flags must be"),
        ({"data": np.array([1, "2", 3], object)}, "not str"),
        ({"data": [1, None, 3]}, "not NoneType"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(QuantizeError, match=message):
        kmeans(**{"data": [1, 2, 3], "K": 2, **arguments})


@pytest.mark.parametrize("flags", [0, 2])
def test_mahalanobis_does_not_depend_on_units(flags):
    change = np.array([[3e6, 1e-4], [-1e6, 2e-4]])
    plain = kmeans(UNIFORM, 7, flags=flags, metric="mahalanobis")
    changed = kmeans(UNIFORM @ change + 5e-4, 7, flags=flags, metric="mahalanobis")
    assert np.array_equal(plain[1], changed[1])
    assert changed[0] == pytest.approx(plain[0], rel=1e-5)
    assert np.allclose((changed[2] - 5e-4) @ np.linalg.inv(change), plain[2], atol=1e-4)


@pytest.mark.parametrize("metric", ["mahalanobis", "elliptical"])
def test_constant_and_repeated_columns_change_nothing(metric):
    rows, truth = blobs([[0, 0], [15, 0], [0, 15]], 300)
    padded = np.column_stack([rows, rows[:, 0] * 3, np.full(len(rows), 0.1)])
    assert same_partition(kmeans(padded, 3, metric=metric)[1], truth)
    assert kmeans(np.ones((9, 2)), 3, metric=metric)[0] == 0


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    "lines",
    [
        [(0.3, 0), (0.3, 3)],
        [(0.3, 0), (0.3, 3), (0.3, 6), (0.3, 9)],
        [(0.5, 0), (-0.5, 0)],
        [(0, 0), (1, 0), (2, 0)],
    ],
)
def test_elliptical_separates_parallel_and_crossing_clusters(lines, seed):
    random = np.random.default_rng(seed)
    turned = [np.array([[np.cos(a), np.sin(a)], [-np.sin(a), np.cos(a)]]) for a, _ in lines]
    rows = np.vstack(
        [
            (random.normal(size=(400, 2)) * (10, 0.3) + (0, shift)) @ turn
            for turn, (_, shift) in zip(turned, lines, strict=True)
        ]
    )

    def purity(metric):
        labels = kmeans(rows, len(lines), metric=metric, seed=seed)[1].reshape(len(lines), -1)
        return sum(np.bincount(own).max() for own in labels) / len(rows)

    assert purity("elliptical") > 0.93 > 0.8 > purity("euclidean")


@pytest.mark.parametrize("count", range(2, 13))
@pytest.mark.parametrize("dimensions", [1, 2, 10])
def test_the_elbow_counts_blobs_of_unequal_size_and_spacing(count, dimensions):
    random = np.random.default_rng(count)
    centers = np.zeros((count, dimensions))
    centers[:, 0] = np.cumsum(random.choice([12, 20, 150], count))
    rows, _ = blobs(centers, random.integers(40, 600, count), seed=count)
    found = elbow(rows)
    assert found.k == count
    assert found.curve[0] == pytest.approx(
        rows.var(axis=0, dtype=float).sum() * len(rows), rel=1e-4
    )
    assert len(found.curve) == 16
    assert (np.diff(found.curve) <= 0).all()


@pytest.mark.parametrize(
    ("step", "sizes", "dimensions"),
    [(10, [900, 12, 900], 2), (30, [4, 3, 4, 3], 2), (3.3, [2000] * 2, 1)],
    ids=["small but apart", "too few rows to judge", "a sharp bend though they touch"],
)
def test_the_elbow_counts_hard_clusters(step, sizes, dimensions):
    centers = np.outer(step * np.arange(len(sizes)), np.eye(dimensions)[0])
    found = [elbow(blobs(centers, sizes, seed=seed)[0], 8).k for seed in range(8)]
    assert found.count(len(sizes)) >= 6


def test_the_elbow_of_few_distinct_points():
    assert elbow(np.ones((50, 3))).k == elbow([7]).k == 1
    assert elbow(np.repeat([0, 5, 70], 10)).k == 3
    assert elbow(np.repeat([0, 5, 70], 10), max_k=2).k == 2


def test_a_float32_column_repeated_in_other_units_is_no_new_axis():
    rows = UNIFORM + np.float32(100)
    repeated = np.column_stack([rows, rows[:, 0] * np.float32(2.54)])
    assert kmeans(repeated, 1, metric="mahalanobis")[0] == pytest.approx(2 * len(rows), rel=1e-4)


@pytest.mark.parametrize(
    "places",
    [
        1.7e9 + 10 * np.arange(4),
        1e15 + 10 * np.arange(4),
        [0, 1.7e9, 1.7e9 + 10, 1.7e9 + 20],
        [1e9, 1e9 + 10, 1.7e9, 1.7e9 + 10],
        [-1e14, -1e14 + 10, 5e6, 5e6 + 10, 1e14, 1e14 + 10],
    ],
)
@pytest.mark.parametrize("dtype", [np.float64, np.int64])
def test_wide_types_keep_their_precision_far_from_the_origin(places, dtype):
    truth = np.arange(len(places)).repeat(100)
    near = np.random.default_rng(0).integers(-1, 2, (len(truth), 2))
    rows = (np.asarray(places)[truth, None] + near).astype(dtype)
    cost, labels, centers = kmeans(rows, len(places))
    assert same_partition(labels, truth)
    offsets = near.reshape(-1, 100, 2).mean(axis=1)
    assert cost == pytest.approx(np.square(near - offsets[truth]).sum(), rel=1e-2)
    assert centers.dtype == (np.float64 if dtype == np.float64 else np.float32)
    expected = (np.asarray(places)[:, None] + offsets).astype(centers.dtype)
    assert np.allclose(centers[labels[::100, 0]], expected, rtol=1e-15, atol=1e-12)


@pytest.mark.parametrize("metric", ["euclidean", "mahalanobis", "elliptical"])
@pytest.mark.parametrize(("unit", "origin"), [(1, 1.7e9), (1e-60, 0)])
def test_float64_data_gets_the_float64_means_of_its_clusters(metric, unit, origin):
    near, truth = blobs([[0, 0], [20, 0], [0, 20]], 200)
    rows = near.astype(float) * unit + origin
    _, labels, centers = kmeans(rows, 3, metric=metric)
    assert same_partition(labels, truth)
    means = [near[labels.ravel() == label].mean(axis=0, dtype=float) for label in range(3)]
    assert np.allclose((centers - origin) / unit, means, rtol=0, atol=1e-6)
    assert elbow(rows).k == 3


def test_float32_centers_given_with_float64_data_are_filled_too():
    centers = np.zeros((1, 1), np.float32)
    assert kmeans([0.1, 0.3], 1, centers=centers)[2].tolist() == [[0.2]]
    assert centers == np.float32(0.2)


def test_numpy_integers_are_whole_numbers():
    three = np.int64(3)
    assert (
        kmeans(UNIFORM, three, attempts=three, seed=three)[0]
        == (kmeans(UNIFORM, 3, attempts=3, seed=3)[0])
    )
    assert np.array_equal(elbow(UNIFORM, three, seed=three).curve, elbow(UNIFORM, 3, seed=3).curve)


@pytest.mark.parametrize("k", [8, 50, 80])
@pytest.mark.parametrize(("dtype", "weighted"), [(np.float32, False), (np.float64, True)])
def test_many_rows_get_their_means_and_the_same_bits_on_any_threads(k, dtype, weighted):
    random = np.random.default_rng(k)
    rows = random.normal(128, 20, (300_001, 3)).round().astype(dtype)
    weights = random.integers(0, 4, len(rows)) if weighted else np.ones(len(rows))
    found = []
    for jobs in (1, 5):
        with threads.limit(jobs):
            found.append(kmeans(rows, k, None, (1, 12, 0), weights=weights if weighted else None))
    assert all(map(np.array_equal, *found))
    cost, labels, centers = found[0]
    sums = np.column_stack([np.bincount(labels[:, 0], weights * axis) for axis in rows.T])
    assert np.allclose(centers, sums / np.bincount(labels[:, 0], weights)[:, None], rtol=1e-7)
    assert cost == pytest.approx(np.square(rows - centers[labels[:, 0]]).sum(axis=1) @ weights)


@pytest.mark.parametrize("k", [12, 60])
def test_rare_colors_among_many_repeats_each_get_a_cluster(k):
    random = np.random.default_rng(k)
    colors = random.integers(0, 256, (k, 3)).astype(np.float32)
    rows = random.permutation(colors.repeat([50_000] * 3 + [1] * (k - 3), axis=0))
    assert kmeans(rows, k)[0] == 0


def test_a_bad_value_is_found_anywhere_among_many_rows():
    for place in (0, 250_000, 499_999):
        rows = np.zeros((500_000, 2), np.float32)
        rows[place, 1] = np.nan
        with pytest.raises(QuantizeError, match="NaN"):
            kmeans(rows, 2)


def test_a_whole_float_count_of_iterations_is_taken():
    assert from_stripes(1, 5.0, 0) == from_stripes(1, 5, 0)


def test_read_only_arguments_are_not_outputs():
    labels, centers = STRIPES.astype(np.int32), np.zeros((12, 2), np.float32)
    labels.flags.writeable = centers.flags.writeable = False
    assert kmeans(UNIFORM, 12, labels, (1, 9, 0), 1, 1, centers)[0] == from_stripes(1, 9, 0)


@pytest.mark.parametrize("dtype", ["bool", "boolean", "Int64", "UInt8", "Float32", "object"])
def test_a_dataframe_s_columns_may_each_have_their_own_type(dtype):
    pandas = pytest.importorskip("pandas")
    rows = np.column_stack([UNIFORM, STRIPES % 2])
    frame = pandas.DataFrame(rows, columns=["x", "y", "flag"]).astype({"flag": dtype})
    assert all(map(np.array_equal, kmeans(frame, 5), kmeans(rows, 5)))
    assert np.array_equal(elbow(frame).curve, elbow(rows).curve)
    weighted = kmeans(frame, 5, weights=frame["flag"])
    assert np.array_equal(weighted[1], kmeans(rows, 5, weights=STRIPES % 2)[1])


@pytest.mark.parametrize(
    ("values", "dtype", "cause"),
    [
        ([1, None, 3], "Int64", "missing"),
        ([True, None, False], "boolean", "missing"),
        ([1, np.nan, 3], "float64", "missing"),
        ([1, np.inf, 3], "Float64", "infinity"),
        (["1", "2", "3"], "string", "not str"),
        (["a", "b", "a"], "category", "not str"),
        ([1, 2, 3], "datetime64[s]", "not datetime"),
    ],
)
def test_a_dataframe_s_bad_column_is_named(values, dtype, cause):
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"good": [1, 2, 3], "age": pandas.Series(values, dtype=dtype)})
    with pytest.raises(QuantizeError, match=f"column 'age' .*{cause}"):
        kmeans(frame, 2)


@pytest.mark.parametrize("metric", ["mahalanobis", "elliptical"])
def test_more_columns_than_rows_are_whitened_in_the_smaller_dimension(metric):
    narrow, truth = blobs([[0, 0], [40, 0], [0, 40]], 33)
    wide = narrow @ np.random.default_rng(0).normal(size=(2, 4000))
    expected = kmeans(narrow, 3, metric=metric)[0]
    tracemalloc.start()
    cost, labels, _ = kmeans(wide, 3, metric=metric)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert same_partition(labels, truth)
    assert cost == pytest.approx(expected, rel=1e-4)
    assert peak < 10 * wide.nbytes  # The covariance alone would be 40 times the data.


def test_whitened_rows_that_are_all_independent_are_all_equally_far_apart():
    rows = np.random.default_rng(0).random((30, 500))
    assert kmeans(rows, 4, metric="mahalanobis")[0] == pytest.approx(30 * (30 - 4), rel=1e-5)


@pytest.mark.parametrize(
    ("rows", "most"),
    [(UNIFORM, 16), (UNIFORM, 60), (STRIPES // 4, 8), (STRIPES + UNIFORM[:, 0] / 9, 16), ([7], 5)],
)
def test_an_elbow_draws_its_curve_with_the_knee_marked(rows, most):
    found = elbow(rows, most)
    svg = ElementTree.fromstring(found._repr_svg_())
    line = [pair.split(",") for pair in svg.find("{*}polyline").get("points").split()]
    knee = svg.find("*[@id='knee']")
    assert len(line) == len(found.curve)
    assert [knee.get("cx"), knee.get("cy")] == line[found.k - 1]
    places = np.array(line, float)
    assert (np.diff(places, axis=0) >= 0).all()
    assert ((places > 0) & (places < (int(svg.get("width")), int(svg.get("height"))))).all()
