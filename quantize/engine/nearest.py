"""The nearest center of every point: the step that k-means and remapping spend their time in.

Points of a block tend to lie close together, so a block is compared only with the centers that
can win somewhere in its bounding box. The test is the filter of Kanungo et al., "An efficient
k-means clustering algorithm" (2002), and it is exact. Distances are sums of squared differences;
the faster-looking matrix product would lose them to cancellation far from the origin.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from quantize.engine.points import Points, squared_distances
from quantize.jit import LANES, Blocks, Floats1, Floats2, Ints1, Lanes, inline, kernel, lanes
from quantize.jit.threads import run_slices

# With fewer centers than this, pruning costs more than it saves.
PRUNE_MIN_CENTERS = 72
# In more dimensions than this, bounding boxes are too loose to rule centers out.
PRUNE_MAX_DIMENSIONS = 6
# Up to this many dimensions, a block stays in registers while centers pass by.
REGISTER_DIMENSIONS = 4
# A center is dropped only when it loses by more than float32 rounding could explain.
ROUNDING_MARGIN = 1.0001
# Comparing fewer coordinates than this is not worth waking a thread.
THREAD_GRAIN = 8_000_000
# Loading a point and handling its label takes about as long as comparing this many centers.
PASS_CENTERS = 16
# A pass that includes such work is worth a thread from this many coordinates, or about 0.1 ms.
PASS_GRAIN = 6_000_000
# The rows of a search's `box`.
LOW, HIGH, MIDDLE = 0, 1, 2

# The nearest center, its squared distance, and the runner-up's. What goes unused costs nothing.
Ranking = tuple[Lanes, Lanes, Lanes]


class Search(NamedTuple):
    """The centers, and the scratch space of one thread's search among them."""

    centers: Floats2
    candidates: Ints1  # The centers that a block is compared with.
    columns: Blocks  # The centers in blocks. Empty if there is no pruning.
    box: Floats2


def search_among(centers: Floats2) -> Search:
    count, dimensions = centers.shape
    prunes = count >= PRUNE_MIN_CENTERS and dimensions <= PRUNE_MAX_DIMENSIONS
    return Search(
        centers,
        np.arange(count + 3, dtype=np.int32),
        np.empty((-(-count // LANES) * prunes, dimensions, LANES), np.float32),
        np.empty((3, dimensions), np.float32),
    )


def searcher(
    values: Blocks, centers: Floats2, labels: Ints1, distances: Floats1, start: int, stop: int
) -> Callable[[], None]:
    """A call that labels the blocks from `start` to `stop`. Of equal centers, the first wins."""
    search = search_among(centers)
    if not len(search.columns):
        return _assign.bind(values, search, labels, distances, start, stop)
    pivots = np.full(stop - start, -1, np.int32)
    return _assign_pruned.bind(values, search, pivots, labels, distances, start)


def nearest(points: Points, centers: Floats2) -> tuple[Ints1, Floats1]:
    """The label and squared distance of every point."""
    labels, distances = points.padded(np.int32), points.padded(np.float32)
    run_slices(
        lambda start, stop: searcher(points.values, centers, labels, distances, start, stop)(),
        len(points.values),
        blocks_per_thread(centers),
    )
    return points.trim(labels), points.trim(distances)


def nearest_labels(points: Points, centers: Floats2) -> Ints1:
    """The labels alone, padded, of points in any order."""
    labels, unwanted = points.padded(np.int32), np.empty(0, np.float32)
    run_slices(
        lambda *part: _assign(points.values, search_among(centers), labels, unwanted, *part),
        len(points.values),
        blocks_per_pass(*centers.shape),
    )
    return labels


def blocks_per_thread(centers: Floats2) -> int:
    """The least number of blocks that keeps a thread busy for longer than it takes to wake."""
    count, dimensions = centers.shape
    compared = min(count, PRUNE_MIN_CENTERS) if dimensions <= PRUNE_MAX_DIMENSIONS else count
    return int(THREAD_GRAIN // (LANES * dimensions * compared) + 1)


def blocks_per_pass(count: int, dimensions: int) -> int:
    """The same for a pass that also has the points to load and something to do with each."""
    return int(PASS_GRAIN // (LANES * dimensions * (count + PASS_CENTERS)) + 1)


@inline
def compare(values: Blocks, block: int, search: Search, count: int) -> Ranking:
    """Search the first `count` candidates for one block."""
    if values.shape[1] <= REGISTER_DIMENSIONS:
        return compare_narrow(values, block, search, count)

    centers, candidates = search.centers, search.candidates
    found = lanes.full(0), lanes.full(np.inf), lanes.full(np.inf)
    # Four centers at a time share each load of the points. Repeats fill up the last four.
    candidates[count] = candidates[count + 1] = candidates[count + 2] = candidates[0]
    for slot in range(0, count, 4):
        a, b = candidates[slot], candidates[slot + 1]
        c, d = candidates[slot + 2], candidates[slot + 3]
        to_a = to_b = to_c = to_d = lanes.full(0.0)
        for axis in range(values.shape[1]):
            point = lanes.load(values, block, axis)
            from_a, from_b = point - centers[a, axis], point - centers[b, axis]
            from_c, from_d = point - centers[c, axis], point - centers[d, axis]
            to_a, to_b = to_a + from_a * from_a, to_b + from_b * from_b
            to_c, to_d = to_c + from_c * from_c, to_d + from_d * from_d
        found = _ranked(found, a, to_a)
        found = _ranked(found, b, to_b + (0.0 if slot + 1 < count else np.inf))
        found = _ranked(found, c, to_c + (0.0 if slot + 2 < count else np.inf))
        found = _ranked(found, d, to_d + (0.0 if slot + 3 < count else np.inf))
    return found


@inline
def compare_narrow(values: Blocks, block: int, search: Search, count: int) -> Ranking:
    """`compare` for few dimensions. A kernel that has no others compiles sooner with this."""
    found = lanes.full(0), lanes.full(np.inf), lanes.full(np.inf)
    for center in search.candidates[:count]:
        found = _ranked(found, center, squared_distances(values, block, search.centers, center))
    return found


@inline
def _ranked(found: Ranking, center: int, distance: Lanes) -> Ranking:
    label, best, second = found
    label = lanes.where(distance < best, center, label)
    return label, min(distance, best), min(max(distance, best), second)


@inline
def prepare_search(search: Search) -> None:
    """Call before a search, and whenever the centers have moved."""
    groups, dimensions, _ = search.columns.shape
    for group in range(groups):
        rows = min(lanes.numbers() + group * LANES, search.centers.shape[0] - 1) * dimensions
        for axis in range(dimensions):
            lanes.store(lanes.gather(rows, search.centers, 0, axis), search.columns, group, axis)


@inline
def pivot_of(search: Search) -> int:
    """Any center would do. The one nearest to the box's middle rules out the most."""
    best, numbers = lanes.full(np.inf), lanes.numbers()
    for group in range(search.columns.shape[0]):
        distance = squared_distances(search.columns, group, search.box, MIDDLE)
        numbers = lanes.where(distance < best, lanes.numbers() + group * LANES, numbers)
        best = min(distance, best)
    last = search.centers.shape[0] - 1
    return int(lanes.lowest(lanes.where(best == lanes.lowest(best), numbers, last)))


@inline
def survivors_of(search: Search, group: int, pivot: int) -> int:
    """A bit for each center of the group that can win somewhere in the box.

    One that loses to the pivot even in the corner that favors it, loses everywhere.
    """
    centers, _, columns, box = search
    own, pivots = lanes.full(0.0), lanes.full(0.0)
    for axis in range(columns.shape[1]):
        center, rival = lanes.load(columns, group, axis), centers[pivot, axis]
        corner = lanes.where(center > rival, box[HIGH, axis], box[LOW, axis])
        own += (corner - center) * (corner - center)
        pivots += (corner - rival) * (corner - rival)
    real = lanes.numbers() + group * LANES < centers.shape[0]
    return lanes.bits((own <= pivots * ROUNDING_MARGIN) & real)


@inline
def list_bits(bits: int, group: int, search: Search, count: int) -> int:
    """Add those centers of a group to the first `count` candidates, and return their number."""
    while bits:
        search.candidates[np.uint64(count)] = group * LANES + lanes.first_bit(bits)
        bits &= bits - 1
        count += 1
    return count


@kernel
def _assign(
    values: Blocks, search: Search, labels: Ints1, distances: Floats1, start: int, stop: int
) -> None:
    for block in range(start, stop):
        label, distance, _ = compare(values, block, search, search.centers.shape[0])
        lanes.store(label, labels, block * LANES)
        if distances.shape[0]:
            lanes.store(distance, distances, block * LANES)


@kernel
def _assign_pruned(
    values: Blocks,
    search: Search,
    pivots: Ints1,  # in and out: for each block, since centers move little from call to call
    labels: Ints1,
    distances: Floats1,
    start: int,
) -> None:
    prepare_search(search)
    box = search.box
    for block in range(start, start + pivots.shape[0]):
        for axis in range(values.shape[1]):
            coordinates = lanes.load(values, block, axis)
            low, high = lanes.lowest(coordinates), lanes.highest(coordinates)
            box[LOW, axis], box[HIGH, axis], box[MIDDLE, axis] = low, high, (low + high) * 0.5
        if pivots[block - start] < 0:
            pivots[block - start] = pivot_of(search)
        pivot, count = pivots[block - start], 0
        for group in range(search.columns.shape[0]):
            count = list_bits(survivors_of(search, group, pivot), group, search, count)
        label, distance, _ = compare(values, block, search, count)
        lanes.store(label, labels, block * LANES)
        lanes.store(distance, distances, block * LANES)
