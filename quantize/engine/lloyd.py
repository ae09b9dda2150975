"""Lloyd's iteration: give each point to its nearest center, move each center to its mean.

Sums are 64-bit and change only by the points that changed cluster.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from quantize.engine.nearest import blocks_per_pass, blocks_per_thread, searcher
from quantize.engine.points import Points, block_weights, load_block, squared_distances
from quantize.jit import LANES, Blocks, Doubles2, Floats1, Floats2, Ints1, inline, kernel, lanes
from quantize.jit.threads import cut, run_parts

# The share of its last step that a center repeats while it keeps its direction. Plain Lloyd
# creeps along shallow valleys, and this crosses them in a fraction of the iterations.
MOMENTUM = 0.8
# A row of sums holds the weighted coordinates, and then these.
WEIGHT, COUNT = -2, -1


@dataclass(frozen=True)
class Stop:
    """When to stop: whichever comes first."""

    iterations: int
    shift: float = 0.0  # No center moved farther than this.
    gain: float = 0.0  # Moving the centers saved less than this share of the cost.


@dataclass(frozen=True)
class Clustering:
    centers: Floats2  # The mean of each cluster, or the center that was locked.
    labels: Ints1
    distances: Floats1  # Squared, to the centers as they were before their last move.
    weights: Floats1  # Of each cluster.
    cost: float
    iterations: int = 0


def lloyd(
    points: Points, centers: Floats2, stop: Stop, locked: int = 0, momentum: float = MOMENTUM
) -> Clustering:
    """Improve `centers`, of which the first `locked` never move. No other cluster ends empty."""
    state = _State(points, centers.copy(), locked, momentum)
    iterations, is_settled = 0, False
    while iterations < stop.iterations and not is_settled:
        cost = state.assign()
        gain = state.move(state.fill_empty_clusters)
        iterations += 1
        is_settled = gain <= stop.gain * cost or state.is_within(stop.shift)
    weights = state.sums[:, WEIGHT].astype(np.float32)
    labels, distances = points.trim(state.labels), points.trim(state.distances)
    return Clustering(state.means, labels, distances, weights, max(cost - gain, 0.0), iterations)


def total_cost(points: Points, centers: Floats2, labels: Ints1) -> float:
    """The weighted sum of the `residuals`."""
    return _measure(points, centers, labels, np.empty(0, np.float32))


def residuals(points: Points, centers: Floats2, labels: Ints1) -> Floats1:
    """The squared distance from each point to the center that its label names."""
    distances = points.padded(np.float32)
    _measure(points, centers, labels, distances)
    return points.trim(distances)


def _measure(points: Points, centers: Floats2, labels: Ints1, distances: Floats1) -> float:
    arguments = points.values, points.optional_weights, centers, labels, distances
    parts = cut(len(points.values), blocks_per_pass(1, points.dimensions))
    return sum(run_parts([_residuals.bind(*arguments, *part) for part in parts]))


class Centers:
    """Centers that follow the sums of their clusters. `centers` is changed in place."""

    def __init__(self, centers: Floats2, locked: int, momentum: float) -> None:
        self.locked, self.means = locked, centers.copy()
        self.sums = np.zeros((len(centers), centers.shape[1] + 2))
        self.steps = np.zeros(centers.shape, np.float32)
        self._shifts = np.zeros(len(centers), np.float32)
        self._step = _move.bind(
            self.sums, locked, momentum, centers, self.steps, self.means, self._shifts
        )

    def move(self, fill_empty_clusters: Callable[[], None]) -> float:
        """Step toward the means, and return the cost that reaching them saves."""
        while (gain := self._step()) < 0:
            fill_empty_clusters()
        return gain

    def is_within(self, shift: float) -> bool:
        """Whether no center was farther than this from its mean; never, for a shift of 0."""
        return shift > 0 and float(np.sqrt(self._shifts.max())) <= shift

    def refill(self, points: Points, labels: Ints1) -> None:
        """Relabel, for each empty cluster, the farthest point of the biggest one.

        As in OpenCV, that one's mean is taken anew each time, and of equally far points the last
        is chosen. `labels` is padded. The sums follow.
        """
        sums, means = self.sums, self.means.copy()
        for empty in np.flatnonzero(sums[self.locked :, COUNT] == 0) + self.locked:
            biggest = int(np.where(sums[:, COUNT] > 1, sums[:, WEIGHT], -np.inf).argmax())
            point = _farthest(points.values, points.count, labels, means, biggest)
            labels[point] = empty
            row, weight = points.rows(np.array(point)), np.float64(points.weights[point])
            sums[empty] = (*(weight * row), weight, 1)
            sums[biggest] -= sums[empty]
            if biggest >= self.locked and sums[biggest, WEIGHT] > 0:
                means[biggest] = sums[biggest, :WEIGHT] / sums[biggest, WEIGHT]


class _State(Centers):
    def __init__(self, points: Points, centers: Floats2, locked: int, momentum: float) -> None:
        super().__init__(centers, locked, momentum)
        self.points = points
        self.labels, self.summed_labels = points.padded(np.int32, -1), points.padded(np.int32, -1)
        self.distances = points.padded(np.float32, 0)

        values, parts = points.values, cut(len(points.values), blocks_per_thread(centers))
        shape = len(parts), *self.sums.shape
        self.part_sums = self.sums[None] if len(parts) == 1 else np.zeros(shape)
        outputs = self.labels, self.distances
        self.searches, self.tallies = [], []
        for part, part_sums in zip(parts, self.part_sums, strict=True):
            self.searches.append(searcher(values, centers, *outputs, *part))
            sums = self.summed_labels, part_sums
            self.tallies.append(
                _tally.bind(values, points.padded_weights, points.count, *outputs, *sums, *part)
            )

    def assign(self) -> float:
        """Label the points, bring the sums up to date, and return the cost."""
        if len(self.tallies) == 1:  # The usual case, where every microsecond shows.
            return self._assign_part(0)
        return self._add_up([partial(self._assign_part, part) for part in range(len(self.tallies))])

    def fill_empty_clusters(self) -> None:
        self.refill(self.points, self.labels)
        # The sums start again, since old ones keep old rounding errors.
        self.part_sums[:], self.summed_labels[:] = 0, -1
        self._add_up(self.tallies)

    def _assign_part(self, part: int) -> float:
        self.searches[part]()
        return self.tallies[part]()

    def _add_up(self, calls: Sequence[Callable[[], float]]) -> float:
        cost = sum(run_parts(calls))
        self.sums[:] = self.part_sums.sum(axis=0)
        return cost


@inline
def add_point(
    values: Blocks, block: int, lane: int, weight: float, sign: float, sums: Doubles2, row: int
) -> None:
    """Add one point to a row of sums, or with a `sign` of -1 take it away."""
    # Unsigned indices spare the test for a negative one.
    own, dimensions = sums[np.uint64(row)], values.shape[1]
    for axis in range(dimensions):
        own[axis] += sign * weight * values[np.uint64(block), axis, np.uint64(lane)]
    own[dimensions] += sign * weight
    own[dimensions + 1] += sign


@kernel
def _tally(
    values: Blocks,
    weights: Floats1,
    count: int,
    labels: Ints1,
    distances: Floats1,
    summed_labels: Ints1,  # in and out: the cluster whose sums hold each point, or -1
    sums: Doubles2,  # in and out
    start: int,
    stop: int,
) -> float:
    """Move the points that changed cluster between the sums, and return the cost."""
    cost = 0.0
    for block in range(start, stop):
        first = block * LANES
        cost += lanes.total(lanes.load(weights, first) * lanes.load(distances, first))
        differs = lanes.load(labels, first) != lanes.load(summed_labels, first)
        changed = lanes.bits(differs & (lanes.numbers() + first < count))
        while changed:
            lane = lanes.first_bit(changed)
            changed &= changed - 1
            weight = np.float64(weights[first + lane])
            old, new = summed_labels[first + lane], labels[first + lane]
            summed_labels[first + lane] = new
            add_point(values, block, lane, weight, 1.0, sums, new)
            if old >= 0:
                add_point(values, block, lane, weight, -1.0, sums, old)
    return cost


@kernel
def _farthest(values: Blocks, count: int, labels: Ints1, centers: Floats2, cluster: int) -> int:
    """The last of the cluster's points that are farthest from its center."""
    longest, farthest = lanes.full(0.0), lanes.full(-1)
    for block in range(values.shape[0]):
        numbers = lanes.numbers() + block * LANES
        members = (lanes.load(labels, block * LANES) == cluster) & (numbers < count)
        if lanes.bits(members):
            distance = lanes.where(members, squared_distances(values, block, centers, cluster), -1)
            farthest = lanes.where(longest <= distance, numbers, farthest)
            longest = max(distance, longest)
    return int(lanes.highest(lanes.where(longest == lanes.highest(longest), farthest, -1)))


@kernel
def _move(
    sums: Doubles2,
    locked: int,
    momentum: float,
    centers: Floats2,  # in and out
    steps: Floats2,  # in and out: each center's last step
    means: Floats2,  # out
    shifts: Floats1,  # out: squared distances from the old centers to the means
) -> float:
    """The cost saved; or -1 if a cluster is empty, in which case only `means` is written."""
    count, dimensions = centers.shape
    any_empty = False
    for cluster in range(locked, count):
        if sums[cluster, COUNT] == 0:
            any_empty = True
        elif sums[cluster, WEIGHT] > 0:
            for axis in range(dimensions):
                means[cluster, axis] = sums[cluster, axis] / sums[cluster, WEIGHT]
    if any_empty:
        return -1.0

    gain = 0.0
    for cluster in range(locked, count):
        shift = agreement = 0.0
        for axis in range(dimensions):
            pull = np.float64(means[cluster, axis] - centers[cluster, axis])
            shift += pull * pull
            agreement += pull * steps[cluster, axis]
        carried = momentum if agreement > 0 else 0.0
        for axis in range(dimensions):
            target = means[cluster, axis] + carried * steps[cluster, axis]
            steps[cluster, axis] = target - centers[cluster, axis]
            centers[cluster, axis] = target
        shifts[cluster] = shift
        gain += shift * abs(sums[cluster, WEIGHT])
    return gain


@kernel
def _residuals(
    values: Blocks,
    weights: Floats1,
    centers: Floats2,
    labels: Ints1,
    distances: Floats1,  # out; if it is empty, their weighted sum is returned instead
    start: int,
    stop: int,
) -> float:
    cost = 0.0
    for block in range(start, stop):
        rows, total = load_block(labels, block) * values.shape[1], lanes.full(0.0)
        for axis in range(values.shape[1]):
            difference = lanes.load(values, block, axis) - lanes.gather(rows, centers, 0, axis)
            total += difference * difference
        if distances.shape[0]:
            lanes.store(total, distances, block * LANES)
        else:
            cost += lanes.total(total * block_weights(weights, labels.shape[0], block))
    return cost
