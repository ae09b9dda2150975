"""`kmeans()` beside `cv2.kmeans` itself."""

import numpy as np
import pytest
from scenes import blobs

import quantize as q

cv2 = pytest.importorskip("cv2")

ROWS = np.random.default_rng(0).random((500, 3), np.float32)
STRIPES = np.arange(len(ROWS), dtype=np.int32).reshape(-1, 1) % 5
TEN = (3, 10, 0.001)


def assert_same(rows, k, labels, criteria, attempts=1):
    ours, theirs = (
        module.kmeans(rows, k, labels.copy(), criteria, attempts, cv2.KMEANS_USE_INITIAL_LABELS)
        for module in (q, cv2)
    )
    assert np.array_equal(ours[1], theirs[1])
    assert ours[0] == pytest.approx(theirs[0], rel=1e-5)
    assert np.allclose(ours[2], theirs[2], rtol=1e-4, atol=1e-5)


def test_every_constant_is_there():
    names = [
        name for name in dir(cv2) if name.startswith(("KMEANS_", "TERM_CRIT", "TermCriteria_"))
    ]
    assert len(names) == 9
    assert all(name in q.__all__ and getattr(q, name) == getattr(cv2, name) for name in names)


@pytest.mark.parametrize("iterations", [2, 3, 100])
def test_one_cluster_fills_several_empty_ones_alike(iterations):
    for seed in range(100):
        rows = np.random.default_rng(seed).random((50, 3), np.float32)
        assert_same(rows, 5, np.zeros((50, 1), np.int32), (1, iterations, 0))


@pytest.mark.parametrize(("count", "k"), [(64, 4), (4096, 4), (4096, 80)])
def test_of_equally_far_points_the_same_one_fills_an_empty_cluster(count, k):
    # Whole numbers in a power of two of rows have exact means, so OpenCV sees the same ties.
    rows = np.random.default_rng(k).integers(0, 3, (count, 2)).astype(np.float32)
    rows[count // 2 :] = 2 - rows[: count // 2]
    labels = np.zeros((count, 1), np.int32)
    for cluster in range(1, k - 1):
        rows = np.vstack([rows, np.float32([[10 * cluster, 0]])])
        labels = np.vstack([labels, np.int32([[cluster]])])
    assert_same(rows, k, labels, (1, 2, 0))


def test_many_points_follow_the_same_iterations():
    rows, truth = blobs([[0, 0], [20, 0], [0, 20], [20, 20]], 10_000)
    labels = np.where(np.arange(len(truth)) % 3, truth, 0).astype(np.int32).reshape(-1, 1)
    assert_same(rows, 4, labels, TEN)


@pytest.mark.parametrize(
    "criteria",
    [
        None,
        (0, 0, 0),
        (1, -3, 0),
        (1, 7, 5.0),
        (2, 3, 0.02),
        (3, 100, 1),
        [3, 10, 0.01],
        np.array([1, 4, 1]),
        (3, None, None),
        (2, None, 0.01),
        (None, 10, 0.1),
        (3, 10, float("nan")),
        (7, np.int64(10), np.float32(0.01)),
    ],
)
def test_criteria_mean_the_same(criteria):
    assert_same(ROWS, 5, STRIPES, criteria)


@pytest.mark.parametrize("criteria", [(3, 0.1, 100), (3, 1.0, 10), (3, 0.0, 20.0), (3, 10)])
def test_swapped_or_short_criteria_are_refused_by_both(criteria):
    with pytest.raises(cv2.error):
        cv2.kmeans(ROWS, 5, None, criteria, 1, 0)
    with pytest.raises(q.OptionError, match=r"\(type, max_iter, eps\)"):
        q.kmeans(ROWS, 5, None, criteria, 1, 0)


@pytest.mark.parametrize("module", [q, cv2])
def test_none_is_one_attempt_from_random_centers(module):
    found = []
    for arguments in [(None, None, None), ((0, 0, 0), 1, module.KMEANS_RANDOM_CENTERS)]:
        cv2.setRNGSeed(0)
        found.append(module.kmeans(ROWS, 20, None, *arguments))
    assert all(map(np.array_equal, *found))


@pytest.mark.parametrize("module", [q, cv2])
@pytest.mark.parametrize("flags", [0, 1, 2])
@pytest.mark.parametrize("shape", [(-1, 1), (-1,), (1, -1)])
def test_best_labels_are_filled(module, flags, shape):
    given = STRIPES.reshape(shape).copy()
    labels = module.kmeans(ROWS, 5, given, TEN, 1, flags)[1]
    assert np.array_equal(given.ravel(), labels.ravel())
    # OpenCV returns initial labels that are not a column as they were, which is not copied.
    is_stale = module is cv2 and flags == cv2.KMEANS_USE_INITIAL_LABELS and shape != (-1, 1)
    assert is_stale or not np.array_equal(given.ravel(), STRIPES.ravel())
    assert labels is given or shape != (-1, 1)


@pytest.mark.parametrize("module", [q, cv2])
@pytest.mark.parametrize(("size", "dtype"), [(9, np.int32), (500, np.uint8), (500, np.float32)])
def test_best_labels_of_another_size_or_type_are_left_alone(module, size, dtype):
    given = np.zeros((size, 1), dtype)
    assert module.kmeans(ROWS, 5, given, TEN, 1, 2)[1].shape == (500, 1)
    assert not given.any()
