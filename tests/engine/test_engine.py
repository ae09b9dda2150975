"""The engine's shortcuts give what the plain way gives."""

from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import blobs

from quantize.color.pixels import pack
from quantize.color.spaces import named_space
from quantize.engine import boundary
from quantize.engine.coreset import coreset
from quantize.engine.driver import SETTLE, search
from quantize.engine.grid import Grid
from quantize.engine.lloyd import Stop, lloyd
from quantize.engine.merged import Merged
from quantize.engine.nearest import nearest, nearest_labels
from quantize.engine.points import Points
from quantize.engine.refine import refine
from quantize.engine.seeding import seed
from quantize.jit import threads
from quantize.mapping.nearest import Matcher

SEEDS = range(16)


@given(st.integers(1, 300), st.integers(1, 9), st.integers(1, 250), st.integers(0, 99))
def test_pruned_search_is_brute_force_with_ties_to_the_first(count, dimensions, k, number):
    random = np.random.default_rng(number)
    rows = np.sort(random.integers(0, 30, (count, dimensions)), axis=0)
    centers = random.integers(0, 30, (k, dimensions))
    labels, distances = nearest(Points.of(rows), centers.astype(np.float32))
    exact = np.square(rows[:, None] - centers).sum(axis=2)
    assert np.array_equal(labels, exact.argmin(axis=1))
    assert np.array_equal(distances, exact.min(axis=1))


@given(st.integers(1, 2000), st.integers(1, 6), st.integers(1, 200))
def test_a_grid_keeps_weight_and_mean_and_its_distinct_points_are_exact(count, dimensions, most):
    rows = np.random.default_rng(count).integers(0, 12, (count, dimensions))
    grid = Grid.of(Points.of(rows))
    cells, (merged, owners) = grid.coarsened(4 * most).coarsened(most).points, grid.distinct()
    assert cells.count <= max(most, 2)
    assert cells.weights.sum() == count
    assert np.allclose(cells.weights @ cells.rows() / count, rows.mean(axis=0), atol=1e-4)
    assert np.array_equal(merged.rows()[owners], rows)
    assert merged.count == len(np.unique(rows, axis=0))


def test_lloyd_without_momentum_is_the_textbook_s():
    rows = np.random.default_rng(0).random((3000, 3)).astype(np.float32)
    centers = rows[:20].astype(float)
    for _ in range(5):
        labels = np.square(rows[:, None] - centers).sum(axis=2).argmin(axis=1)
        centers = np.array([rows[labels == label].mean(axis=0, dtype=float) for label in range(20)])
    found = lloyd(Points.of(rows), rows[:20], Stop(5), momentum=0.0)
    assert np.allclose(found.centers, centers, atol=1e-6)
    assert found.cost == pytest.approx(np.square(rows - centers[labels]).sum(), rel=1e-5)


@given(st.sampled_from([1, 3, 6]), st.integers(1, 30), st.integers(1, 60), st.booleans())
def test_visiting_only_the_boundaries_gives_what_lloyd_gives(dimensions, k, iterations, weighted):
    random = np.random.default_rng(k)
    # Sums of whole numbers are exact in any order, and their many ties test the margins.
    rows = random.integers(0, 200, (40_003, dimensions))
    points = Points.of(rows, random.integers(1, 5, len(rows)) if weighted else None)
    start = random.uniform(-40, 240, (k, dimensions)).astype(np.float32)  # Some will be empty.
    plain, found = (run(points, start, Stop(iterations)) for run in (lloyd, boundary.converge))
    assert np.array_equal(found.labels, plain.labels)
    assert np.array_equal(found.centers, plain.centers)
    assert found.iterations == plain.iterations


@given(st.integers(2, 120), st.integers(0, 30), st.integers(1, 120))
def test_merging_repeats_does_not_change_a_run_from_labels(k, iterations, used):
    random = np.random.default_rng(k)
    points = Points.of(random.integers(0, 14, (3001, 2)))
    start = random.integers(0, min(used, k), points.count, np.int32), k, Stop(iterations)
    merged = Merged(points, *Grid.of(points).distinct()).converge_from_labels(*start)
    assert all(map(np.array_equal, merged, boundary.converge_from_labels(points, *start)))


def test_most_points_are_not_visited_in_most_iterations(monkeypatch):
    points, visited = Points.of(np.random.default_rng(0).normal(size=(200_000, 2))), []
    assign = boundary._Band.assign

    def counted(band, width):
        changes = assign(band, width)
        visited.append(0 if band._inner else band.points.count)
        return changes

    monkeypatch.setattr(boundary._Band, "assign", counted)
    found = boundary.converge(points, points.rows()[:8], Stop(100))
    assert sum(visited) < points.count * found.iterations / 2


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_a_coreset_costs_what_its_points_cost(weighted, seed):
    random = np.random.default_rng(seed)
    rows = random.standard_t(2, (200_000, 3))
    points = Points.of(rows, random.exponential(size=len(rows)) ** 3 if weighted else None)
    sample, centers = coreset(points, 10, Random(seed)), points.rows()[:10]
    assert sample.count < points.count / 10
    whole, part = (nearest(each, centers)[1] @ each.weights for each in (points, sample))
    assert part == pytest.approx(whole, rel=0.05)


@pytest.mark.parametrize("levels", [1, 2, 40])
def test_many_points_merge_into_their_distinct_rows(levels):
    random = np.random.default_rng(0)
    rows, weights = random.integers(0, levels, (150_001, 3)), random.integers(1, 5, 150_001)
    grid = Grid.of(Points.of(rows, weights))
    merged, owners = grid.distinct()
    assert (np.diff(grid.keys) > 0).all()
    assert merged.count == len(np.unique(rows @ (1, 40, 1600)))
    assert np.array_equal(merged.rows()[owners], rows)
    assert np.array_equal(merged.weights, np.bincount(owners, weights))


def test_threads_do_not_change_a_bit():
    points = Points.of(np.random.default_rng(0).random((60_000, 16)))
    found = []
    for jobs in (1, 5):
        with threads.limit(jobs):
            found.append(lloyd(points, points.rows()[:40], Stop(6)))
    assert found[0].cost == found[1].cost
    assert np.array_equal(found[0].centers, found[1].centers)


def test_seeding_reaches_a_small_far_cluster():
    rows, _ = blobs([[0, 0], [1000, 0]], [5000, 3])
    assert all(seed(Points.of(rows), 2, Random(number))[:, 0].max() > 900 for number in range(20))


def test_refinement_frees_centers_that_lloyd_leaves_stuck():
    rows, truth = blobs([[30 * (n % 4), 30 * (n // 4)] for n in range(12)], 100)
    points = Points.of(rows)
    stuck = lloyd(points, rows[truth < 3][:12], Stop(100))
    assert stuck.cost > 20 * len(rows)
    assert refine(
        points, stuck, 20, lambda it: lloyd(points, it, Stop(10)), Random(0)
    ).cost < 2.1 * len(rows)


@pytest.mark.parametrize(
    ("constant", "off", "count", "rounds"),
    [("FIRST_MOVES", 0, 100, 3), ("SHRINK", 1, 100, 12), ("MAX_JITTER", 0, 16, 30)],
)
def test_each_rule_of_refinement_lowers_the_cost(constant, off, count, rounds, monkeypatch):
    def cost():
        sets = (Points.of(np.random.default_rng(n).standard_t(3, (1500, 3))) for n in SEEDS)
        return sum(np.log(search(it, count, rounds, SETTLE, Random(0)).cost) for it in sets)

    with_rule = cost()
    monkeypatch.setattr(f"quantize.engine.refine.{constant}", off)
    assert with_rule < cost()


def test_momentum_reaches_the_optimum_in_fewer_iterations():
    sets = [Points.of(np.random.default_rng(n).normal(size=(3000, 2))) for n in SEEDS]
    usual, plain = (
        sum(lloyd(it, it.rows()[:8], Stop(300, gain=1e-5), **momentum).iterations for it in sets)
        for momentum in ({}, {"momentum": 0.0})
    )
    assert usual < 0.9 * plain


@pytest.mark.parametrize("count", [72, 256, 1100])
@pytest.mark.parametrize("pixels", [1, 5_000, 10**8], ids=["one cell", "coarse", "fine"])
@pytest.mark.parametrize("kind", ["wide", "narrow", "gray", "repeated", "alpha"])
def test_cells_find_what_comparing_with_every_entry_finds(count, pixels, kind):
    random = np.random.default_rng(count)
    palette, colors = (random.integers(0, 256, (it, 4), np.uint8) for it in (count, 3001))
    if kind == "alpha":
        colors[:, 3] = colors[:, 3].clip(1, 254)
    else:
        palette[:, 3] = colors[:, 3] = 255
    palette[:, :3] = {
        "narrow": palette[:, :3] // 16 + 100,
        "gray": palette[:, :1],
        "repeated": palette[:, :3] // 128 * 200,
    }.get(kind, palette[:, :3])
    space = named_space("perceptual", kind == "alpha")
    points = space.points(pack(colors))
    expected = points.trim(nearest_labels(points, space.rows(palette)))
    assert np.array_equal(Matcher(palette, space, pixels).match(pack(colors)), expected)
