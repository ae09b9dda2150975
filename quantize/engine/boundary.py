"""Lloyd's iteration on many points, visiting only those near the boundaries between clusters.

A point whose nearest center wins by some margin keeps it until two centers have together moved
that far (the bound of Hamerly, "Making k-means even faster", 2010). Testing each point's bound
would take as long as comparing a few centers in SIMD. So the points with a narrow margin are
copied out as a band, and iterations see only that until the centers have moved by its width.
As the steps shrink, a band gets a narrower one inside it. The result is that of plain Lloyd.
"""

from typing import NamedTuple

import numpy as np

from quantize.engine.lloyd import MOMENTUM, Centers, Stop, add_point
from quantize.engine.nearest import (
    REGISTER_DIMENSIONS,
    ROUNDING_MARGIN,
    Search,
    blocks_per_pass,
    compare,
    nearest_labels,
    search_among,
)
from quantize.engine.points import Points
from quantize.jit import LANES, Blocks, Doubles2, Floats1, Floats2, Ints1, Longs1, kernel, lanes
from quantize.jit.threads import cut, run_parts

# A band is made wide enough for this many steps like the last.
BAND_STEPS = 2.5
# Copying out a band pays when it holds at most this share of the points.
MAX_BAND_SHARE = 0.4
# An iteration on fewer points than this takes less time than setting up a band.
MIN_POINTS = 8192
# Neighbors often share a cluster, and in few dimensions each would wait for the last one's sums.
# So they take turns among this many copies. A power of two.
SUM_COPIES = 8


class Partition(NamedTuple):
    centers: Floats2  # The mean of each cluster.
    labels: Ints1
    iterations: int


def converge(points: Points, centers: Floats2, stop: Stop) -> Partition:
    """What `lloyd` finds. There is no cost to compare with, so `stop.gain` has no effect."""
    run = _Run(points, nearest_labels(points, centers), centers.copy(), MOMENTUM)
    return run.finish(stop.iterations - 1, stop.shift, run.advance(stop.shift))


def converge_from_labels(points: Points, labels: Ints1, count: int, stop: Stop) -> Partition:
    """As `converge`, but from the means of `count` labelled clusters, without momentum."""
    padded = points.padded(np.int32, 0)
    points.trim(padded)[:] = labels
    run = _Run(points, padded, np.zeros((count, points.dimensions), np.float32), momentum=0.0)
    run.advance(0.0)
    return run.finish(stop.iterations, stop.shift, is_settled=False)


class _Run(Centers):
    def __init__(self, points: Points, labels: Ints1, centers: Floats2, momentum: float) -> None:
        super().__init__(centers, 0, momentum)
        self._points, self._labels = points, points.trim(labels)
        self._whole = _Band(points, labels, centers)
        self.sums[:] = cluster_sums(points, self._labels, len(centers))

    def advance(self, shift: float) -> bool:
        """Move the centers, and tell whether they have settled."""
        return self.move(self._fill_empty_clusters) <= 0 or self.is_within(shift)

    def finish(self, most: int, shift: float, is_settled: bool) -> Partition:
        """Run up to `most` iterations after the first."""
        done = 0
        while done < most and not is_settled:
            done += 1
            steps = min(BAND_STEPS, most - done)
            self.sums += self._whole.assign(steps * _longest_two(self.steps))
            is_settled = self.advance(shift)
        self._whole.dissolve_inner()
        return Partition(self.means, self._labels, 1 + done)

    def _fill_empty_clusters(self) -> None:
        self._whole.dissolve_inner()
        self.refill(self._points, self._whole.labels)
        # The sums start again, since old ones keep old rounding errors.
        self.sums[:] = cluster_sums(self._points, self._labels, len(self.sums))


def cluster_sums(points: Points, labels: Ints1, count: int) -> Doubles2:
    """The rows of sums of `count` labelled clusters."""
    copies = SUM_COPIES if points.dimensions <= REGISTER_DIMENSIONS else 1
    # A part's sums must be far fewer than its points, or adding them up would take longer.
    grain = max(blocks_per_pass(1, points.dimensions), count * copies)
    parts = cut(len(points.values), grain)
    sums = np.zeros((len(parts), count * copies, points.dimensions + 2))
    inputs = points.values, points.optional_weights, labels, copies
    run_parts(
        [_sum_clusters.bind(*inputs, own, *part) for own, part in zip(sums, parts, strict=True)]
    )
    return np.asarray(sums.reshape(len(parts), count, copies, -1).sum(axis=(0, 2)))


def _longest_two(moves: Floats2) -> float:
    """The most by which these moves of the centers can change a point's margin."""
    lengths = np.sqrt(np.einsum("ij,ij->i", moves, moves))
    lengths.sort()
    return float(sum(lengths[-2:].tolist()))


class _Band:
    """Some points and their labels, and perhaps the narrower band that stands in for them."""

    def __init__(self, points: Points, labels: Ints1, centers: Floats2) -> None:
        self.points, self.labels, self._centers = points, labels, centers
        self._inner: _Band | None = None
        self._numbers = np.empty(0, np.int32)  # Where the inner band's points lie among these.
        self._copied_labels = np.empty(0, np.int32)  # Their labels when they were copied out.
        self._close = np.empty(len(points.values), np.int64)
        self._width, self._origins = np.zeros(1, np.float32), centers.copy()
        self._parts = cut(len(points.values), blocks_per_pass(*centers.shape))
        self._changes = np.empty((len(self._parts), len(centers), points.dimensions + 2))
        inputs = points.values, points.optional_weights, points.count, self._width
        self._passes = []
        for part, changes in zip(self._parts, self._changes, strict=True):
            scratch = search_among(centers), np.empty(LANES, np.int32)
            self._passes.append(
                _reassign.bind(*inputs, *scratch, labels, self._close, changes, *part)
            )

    def assign(self, width: float) -> Doubles2:
        """Label the points, mark those with a margin below `width`, and return the sums' change."""
        is_wide = self.points.count >= MIN_POINTS and self._width[0] > 0
        if is_wide and _longest_two(self._centers - self._origins) < self._width[0]:
            self._inner = self._inner or self._copy_out()
            if self._inner:
                return self._inner.assign(width)
        self.dissolve_inner()
        self._width[0], self._origins[:], self._changes[:] = width, self._centers, 0
        run_parts(self._passes)
        return np.asarray(self._changes.sum(axis=0))

    def dissolve_inner(self) -> None:
        """Take back the inner band's labels, and forget the marks."""
        if self._inner:
            self._inner.dissolve_inner()
            labels = self._inner.points.trim(self._inner.labels)
            changed = np.flatnonzero(labels != self._copied_labels)
            self.labels[self._numbers[changed]] = labels[changed]
        self._inner, self._width[0] = None, 0

    def _copy_out(self) -> "_Band | None":
        """The marked points, if they are few enough."""
        self._close[0] |= 1  # A band is never empty.
        counts = np.add.reduceat(
            np.bitwise_count(self._close), [start for start, _ in self._parts], dtype=np.int64
        ).tolist()
        count = sum(counts)
        if count > MAX_BAND_SHARE * self.points.count:
            return None
        values = np.empty((-(-count // LANES), self.points.dimensions, LANES), np.float32)
        values[-1] = 0
        labels, self._numbers = np.zeros(len(values) * LANES, np.int32), np.empty(count, np.int32)
        arguments = self.points.values, self.labels, self._close, values, labels, self._numbers
        run_parts(
            [
                _copy_marked.bind(*arguments, sum(counts[:number]), *part)
                for number, part in enumerate(self._parts)
            ]
        )
        weights, self._copied_labels = self.points.given_weights, labels[:count].copy()
        weights = None if weights is None else weights.take(self._numbers)
        return _Band(Points(values, count, weights), labels, self._centers)


@kernel
def _reassign(
    values: Blocks,
    weights: Floats1,  # Empty if each point weighs 1.
    count: int,
    width: Floats1,  # One number.
    search: Search,
    previous: Ints1,  # scratch
    labels: Ints1,  # in and out
    close: Longs1,  # out: for each block, a bit for each point whose margin is below the width
    changes: Doubles2,  # in and out: of the sums
    start: int,
    stop: int,
) -> None:
    for block in range(start, stop):
        first = block * LANES
        label, best, second = compare(values, block, search, search.centers.shape[0])
        real = (1 << min(count - first, LANES)) - 1
        reach = (lanes.sqrt(best) + width[0]) * ROUNDING_MARGIN
        close[block] = lanes.bits(second <= reach * reach) & real

        changed = lanes.bits(label != lanes.load(labels, first)) & real
        if not changed:
            continue
        lanes.store(lanes.load(labels, first), previous)
        lanes.store(label, labels, first)
        while changed:
            lane = lanes.first_bit(changed)
            changed &= changed - 1
            weight = np.float64(weights[first + lane]) if weights.shape[0] else 1.0
            add_point(values, block, lane, weight, -1.0, changes, previous[lane])
            add_point(values, block, lane, weight, 1.0, changes, labels[first + lane])


@kernel
def _sum_clusters(
    values: Blocks,
    weights: Floats1,  # Empty if each point weighs 1.
    labels: Ints1,
    copies: int,
    sums: Doubles2,  # in and out: that many rows for each cluster
    start: int,
    stop: int,
) -> None:
    for block in range(start, stop):
        for lane in range(min(labels.shape[0] - block * LANES, LANES)):
            point = np.uint64(block * LANES + lane)
            weight = np.float64(weights[point]) if weights.shape[0] else 1.0
            row = labels[point] * copies + (lane & (copies - 1))
            add_point(values, block, lane, weight, 1.0, sums, row)


@kernel
def _copy_marked(
    values: Blocks,
    labels: Ints1,
    marks: Longs1,
    band_values: Blocks,  # out
    band_labels: Ints1,  # out
    numbers: Ints1,  # out
    place: int,
    start: int,
    stop: int,
) -> None:
    for block in range(start, stop):
        waiting = marks[block]
        while waiting:
            lane = lanes.first_bit(waiting)
            waiting &= waiting - 1
            for axis in range(values.shape[1]):
                band_values[place // LANES, axis, place % LANES] = values[block, axis, lane]
            numbers[place], band_labels[place] = block * LANES + lane, labels[block * LANES + lane]
            place += 1
