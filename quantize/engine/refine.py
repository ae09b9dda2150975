"""Escape the local optima that Lloyd's iteration stops in.

Lloyd cannot carry a center from where there are too many to where there are too few. A round
does: it merges the pairs of clusters that cost least to merge (Ward's measure), splits the ones
with the largest error, runs Lloyd, and keeps the outcome if it is better. The idea is that of
Fritzke's "Breathing k-means" (2020), with k held fixed.
"""

from random import Random

import numpy as np

from quantize.engine.lloyd import Clustering, Stop, lloyd
from quantize.engine.points import Points, squared_distances
from quantize.engine.seeding import uniform
from quantize.jit import LANES, Floats1, Floats2, Floats3, Ints1, kernel, lanes

# The share of the centers that the first round moves. It shrinks after each round that fails.
FIRST_MOVES = 0.1
SHRINK = 0.6
# The halves of a split start this share of the way toward, and away from, its farthest point.
SPLIT_REACH = 0.2
# After a failure the same move would fail again, so costs are scaled at random by up to this.
SHUFFLE = 1.0


def refine(
    points: Points, start: Clustering, rounds: int, stop: Stop, random: Random, locked: int = 0
) -> Clustering:
    """A clustering with as many centers as `start`, and a cost that is no higher."""
    best, count = start, len(start.centers)
    if count - locked < 2 or count < 3:
        return best
    moves, failures = FIRST_MOVES * count, 0
    for _ in range(rounds):
        if best.cost == 0:
            break
        luck = 1 + min(failures, 3) * SHUFFLE * uniform(random, 2 * count).reshape(2, count)
        centers = _exchange(points, best, max(1, round(moves)), luck, locked)
        trial = lloyd(points, centers, stop, locked)
        if trial.cost < best.cost:
            best, failures = trial, 0
        else:
            moves, failures = moves * SHRINK, failures + (moves < 2)
    return best


def cluster_errors(points: Points, clustering: Clustering) -> tuple[Floats1, Ints1]:
    """For each cluster, its cost and the number of its farthest point."""
    errors, reaches = np.zeros((2, len(clustering.centers)), np.float32)
    farthest = np.zeros(len(errors), np.int32)
    members = clustering.labels[: points.count]
    _survey(points.weights, members, clustering.distances, errors, reaches, farthest)
    return errors, farthest


def _cheapest_merges_of(clusters: Points) -> tuple[Floats1, Ints1]:
    """For each cluster, the least that merging it with another adds to the cost, and that other."""
    costs, partners = np.empty(clusters.count, np.float32), np.empty(clusters.count, np.int32)
    _cheapest_merges(clusters.rows(), clusters.values, clusters.weights, costs, partners)
    return costs, partners


def gaps(centers: Floats2) -> Floats1:
    """The distance from each center to the nearest other one; infinite if there is none."""
    return np.sqrt(2 * _cheapest_merges_of(Points.of(centers))[0])


def _exchange(
    points: Points, clustering: Clustering, moves: int, luck: np.ndarray, locked: int
) -> Floats2:
    centers, weights = clustering.centers.copy(), clustering.weights
    errors, farthest = cluster_errors(points, clustering)
    costs, partners = _cheapest_merges_of(Points.of(centers, weights))

    # Each cluster takes part in one move at most.
    taken: set[int] = set()
    splits = (each for each in np.argsort(-errors * luck[0]).tolist() if each not in taken)
    chosen = []
    for merged in np.argsort(costs * luck[1]).tolist():
        pair = {merged, int(partners[merged])}
        if merged >= locked and not pair & taken:
            taken |= pair
            if (split := next(splits, None)) is None:
                break
            taken.add(split)
            chosen.append((merged, partners[merged], split))
            if len(chosen) == moves:
                break

    freed, kept, halved = np.array(chosen).T
    share = weights[freed] / (weights[freed] + weights[kept])
    centers[kept] += (centers[freed] - centers[kept]) * share[:, None]
    reach = (points.rows(farthest[halved]) - centers[halved]) * SPLIT_REACH
    centers[freed] = centers[halved] + reach
    centers[halved] -= reach
    centers[:locked] = clustering.centers[:locked]
    return centers


@kernel
def _survey(
    weights: Floats1,
    labels: Ints1,
    distances: Floats1,
    errors: Floats1,  # out
    reaches: Floats1,  # out
    farthest: Ints1,  # out
) -> None:
    for point in range(labels.shape[0]):
        cluster = labels[point]
        errors[cluster] += weights[point] * distances[point]
        if distances[point] >= reaches[cluster]:
            reaches[cluster], farthest[cluster] = distances[point], point


@kernel
def _cheapest_merges(
    centers: Floats2, columns: Floats3, weights: Floats1, costs: Floats1, partners: Ints1
) -> None:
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
