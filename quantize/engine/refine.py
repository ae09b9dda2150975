"""Escape the local optima that Lloyd's iteration stops in.

Lloyd cannot carry a center from where there are too many to where there are too few. A round
does: it merges the pairs of clusters that cost least to merge (Ward's measure), splits the ones
with the largest error, runs Lloyd, and keeps the outcome if it is better. The idea is that of
Fritzke's "Breathing k-means" (2020), with k held fixed.
"""

from collections.abc import Callable
from random import Random

import numpy as np

from quantize.engine.lloyd import Clustering
from quantize.engine.points import Points, squared_distances
from quantize.engine.seeding import uniform
from quantize.jit import (
    LANES,
    Blocks,
    Bytes1,
    Doubles2,
    Floats1,
    Floats2,
    Ints1,
    Longs1,
    kernel,
    lanes,
)

# The share of the centers that the first round moves.
FIRST_MOVES = 0.1
# After a round that fails, the next one moves this many times as many.
SHRINK = 0.6
# The halves of a split start this share of the way toward, and away from, its farthest point.
SPLIT_REACH = 0.25
# A failed move would be tried again, so costs get a random factor from 1 to 1 + n after n failures
# in a row. This is the largest n.
MAX_JITTER = 3


def refine(
    points: Points,
    start: Clustering,
    rounds: int,
    improve: Callable[[Floats2], Clustering],
    random: Random,
    locked: int = 0,
) -> Clustering:
    """A clustering whose cost is no higher than `start`'s. `improve` runs Lloyd from centers."""
    best, count = start, len(start.centers)
    if count - locked < 2 or count < 3:
        return best
    moves, failures, stats = FIRST_MOVES * count, 0, None
    for _ in range(rounds):
        if best.cost == 0:
            break
        stats = stats or ClusterStats(points, best)
        jitter = 1 + min(failures, MAX_JITTER) * uniform(random, 2 * count).reshape(2, count)
        trial = improve(stats.exchanged(max(1, round(moves)), jitter, locked))
        if trial.cost < best.cost:
            best, failures, stats = trial, 0, None
        else:
            moves, failures = moves * SHRINK, failures + (moves < 2)
    return best


class ClusterStats:
    """For each cluster: its error, its farthest point, and the merge that costs it least."""

    def __init__(self, points: Points, clustering: Clustering) -> None:
        self._points, self._centers, self._weights = points, clustering.centers, clustering.weights
        count = len(self._centers)
        self.errors: Floats1 = np.zeros(count, np.float32)
        self.merge_costs: Floats1 = np.zeros(count, np.float32)
        reaches = np.zeros(count, np.float32)
        self._farthest, self._partners = np.zeros(count, np.int32), np.zeros(count, np.int32)
        labels, clusters = clustering.labels, Points.of(self._centers, self._weights)
        _cluster_stats(
            points.weights,
            labels,
            clustering.distances,
            self.errors,
            reaches,
            self._farthest,
            self._centers,
            clusters.values,
            clusters.padded_weights,
            self.merge_costs,
            self._partners,
        )

    def exchanged(self, moves: int, jitter: Doubles2, locked: int) -> Floats2:
        """The centers after up to `moves` merges and splits. No cluster is in two of them."""
        centers, taken = self._centers.copy(), np.zeros(len(self._centers), np.uint8)
        merges = (self.merge_costs * jitter[1]).argsort()
        splits = (-self.errors * jitter[0]).argsort()
        stats = self._weights, self.errors, self._farthest, self.merge_costs, self._partners
        _exchange(self._points.values, *stats, merges, splits, moves, locked, taken, centers)
        centers[:locked] = self._centers[:locked]
        return centers


def gaps(centers: Floats2) -> Floats1:
    """The distance from each center to the nearest other one; infinite if there is none."""
    labels, ones = np.arange(len(centers), dtype=np.int32), np.ones(len(centers), np.float32)
    alone = Clustering(centers, labels, ones * 0, ones, cost=0.0)
    return np.sqrt(2 * ClusterStats(Points.of(centers), alone).merge_costs)


@kernel
def _cluster_stats(
    point_weights: Floats1,
    labels: Ints1,
    distances: Floats1,
    errors: Floats1,  # out
    reaches: Floats1,  # scratch
    farthest: Ints1,  # out
    centers: Floats2,
    columns: Blocks,  # The centers again.
    weights: Floats1,
    costs: Floats1,  # out
    partners: Ints1,  # out
) -> None:
    for point in range(labels.shape[0]):
        cluster = labels[point]
        errors[cluster] += point_weights[point] * distances[point]
        if distances[point] >= reaches[cluster]:
            reaches[cluster], farthest[cluster] = distances[point], point

    count = centers.shape[0]
    for cluster in range(count):
        best, partner = lanes.full(np.inf), lanes.full(0)
        for group in range(columns.shape[0]):
            others, weight = lanes.numbers() + group * LANES, lanes.load(weights, group * LANES)
            cost = squared_distances(columns, group, centers, cluster)
            cost *= weight / (weight + weights[cluster]) * weights[cluster]
            better = (cost < best) & (others != cluster) & (others < count)
            best, partner = lanes.where(better, cost, best), lanes.where(better, others, partner)
        costs[cluster] = lanes.lowest(best)
        partners[cluster] = lanes.lowest(lanes.where(best == costs[cluster], partner, count - 1))


@kernel
def _exchange(
    values: Blocks,
    weights: Floats1,
    errors: Floats1,
    farthest: Ints1,
    merge_costs: Floats1,
    partners: Ints1,
    merges: Longs1,  # The clusters, the cheapest to merge first.
    splits: Longs1,  # The clusters, the largest error first.
    moves: int,
    locked: int,
    taken: Bytes1,  # scratch, zero at first
    centers: Floats2,  # in and out
) -> None:
    place = done = 0
    for freed in merges:
        kept = partners[freed]
        if freed < locked or taken[freed] or taken[kept]:
            continue
        taken[freed] = taken[kept] = 1
        while place < splits.shape[0] and taken[splits[place]]:
            place += 1
        # A split cannot save more than the cluster's whole error.
        if place == splits.shape[0] or (done and merge_costs[freed] > errors[splits[place]]):
            break
        halved = splits[place]
        share, point = weights[freed] / (weights[freed] + weights[kept]), farthest[halved]
        for axis in range(values.shape[1]):
            centers[kept, axis] += (centers[freed, axis] - centers[kept, axis]) * share
            farthest_coordinate = values[point // LANES, axis, point % LANES]
            reach = (farthest_coordinate - centers[halved, axis]) * SPLIT_REACH
            centers[freed, axis] = centers[halved, axis] + reach
            centers[halved, axis] -= reach
        taken[halved], done = 1, done + 1
        if done == moves:
            break
