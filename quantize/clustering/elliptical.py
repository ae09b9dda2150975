"""Clusters that each have their own shape (Gustafson and Kessel, 1978, with hard labels).

Distance to a cluster is Mahalanobis distance under its own covariance, scaled to determinant 1
so that no cluster can win by swelling. Plain k-means cuts long clusters across, and iterating
from there keeps the cut, so other starts are grown from the local shape around single points.
"""

from random import Random

import numpy as np

from quantize.engine.boundary import Partition
from quantize.engine.coreset import coreset
from quantize.engine.lloyd import Stop
from quantize.engine.points import Points
from quantize.engine.whitening import covariance
from quantize.jit import Doubles1, Doubles2, Ints1

# This many starts are tried beside the result of plain k-means.
RESTARTS = 12
# This many iterations are enough to tell a good start from a bad one.
RESTART_ITERATIONS = 10
# A start's shape comes from a point's nearest neighbors: this share of an average cluster.
NEIGHBORHOOD = 0.3
# A start takes its neighbors anew this many times, each time following the cluster farther.
SHAPE_PASSES = 3
# No axis is thinner than this share of the mean variance; a flat cluster would cost nothing.
THINNEST = 1e-6

Ellipse = tuple[Doubles1, Doubles2]  # A center, and the map that makes its distance plain.


def fit_ellipses(
    points: Points, plain: Partition, stop: Stop, random: Random, restarts: bool
) -> tuple[float, Partition, list[Doubles2]]:
    """The cost, the clusters, and for each the map that makes its distance plain."""
    count = len(plain.centers)
    rows, weights = _columns(points)
    ellipses = _ellipses(rows, weights, plain.labels, count)
    if restarts:
        sample = _columns(coreset(points, count, random))
        starts = [ellipses, *(_grow(*sample, count, random) for _ in range(RESTARTS))]
        tries = (_iterate(*sample, start, Stop(RESTART_ITERATIONS)) for start in starts)
        ellipses = min(tries, key=lambda found: found[0])[2]
    cost, labels, ellipses, iterations = _iterate(rows, weights, ellipses, stop)
    centers, shapes = zip(*ellipses, strict=True)
    return cost, Partition(np.array(centers, np.float32), labels, iterations), list(shapes)


def _columns(points: Points) -> tuple[Doubles2, Doubles1]:
    return points.rows().astype(np.float64), points.weights.astype(np.float64)


def _iterate(
    rows: Doubles2, weights: Doubles1, ellipses: list[Ellipse], stop: Stop
) -> tuple[float, Ints1, list[Ellipse], int]:
    iterations = 0
    while iterations < stop.iterations:
        iterations += 1
        labels, best = np.zeros(len(rows), np.int32), np.full(len(rows), np.inf)
        for number, ellipse in enumerate(ellipses):
            distances = _distances(rows, ellipse)
            labels[distances < best] = number
            np.minimum(best, distances, out=best)
        for empty in np.flatnonzero(np.bincount(labels, minlength=len(ellipses)) == 0):
            labels[np.where(labels == np.bincount(labels).argmax(), best, -1).argmax()] = empty
        before, ellipses = ellipses, _ellipses(rows, weights, labels, len(ellipses))
        shifts = [new[0] - old[0] for new, old in zip(ellipses, before, strict=True)]
        if np.linalg.norm(shifts, axis=1).max() <= stop.shift:
            break
    members = (labels == number for number in range(len(ellipses)))
    costs = (
        weights[own] @ _distances(rows[own], ellipse)
        for own, ellipse in zip(members, ellipses, strict=True)
    )
    return float(sum(costs)), labels, ellipses, iterations


def _grow(rows: Doubles2, weights: Doubles1, count: int, random: Random) -> list[Ellipse]:
    """K-means++, with each new cluster shaped like its neighborhood."""
    size = min(max(round(NEIGHBORHOOD * len(rows) / count), 2 * rows.shape[1] + 2), len(rows))
    ellipses: list[Ellipse] = []
    costs = np.full(len(rows), np.inf)
    for _ in range(count):
        running = np.cumsum(costs if ellipses else weights)
        point = rows[np.searchsorted(running[:-1], random.random() * running[-1])]
        ellipse = point, np.eye(len(point))
        for _ in range(SHAPE_PASSES):
            near = np.argpartition(_distances(rows, ellipse), size - 1)[:size]
            ellipse = _ellipse(rows[near], weights[near])
        costs = np.minimum(costs, weights * _distances(rows, ellipse))
        ellipses.append(ellipse)
    return ellipses


def _ellipses(rows: Doubles2, weights: Doubles1, labels: Ints1, count: int) -> list[Ellipse]:
    members = (np.flatnonzero(labels == number) for number in range(count))
    return [_ellipse(rows.take(own, axis=0), weights[own]) for own in members]


def _ellipse(rows: Doubles2, weights: Doubles1) -> Ellipse:
    variances, axes = np.linalg.eigh(covariance(rows, weights))
    # Few points say little about a shape, so it is drawn toward a sphere.
    variances += variances.mean() * max(THINNEST, (len(axes) / len(rows)) ** 2 / len(axes)) + 1e-30
    geometric_mean = np.exp(np.log(variances).mean())
    return weights @ rows / weights.sum(), axes * np.sqrt(geometric_mean / variances)


def _distances(rows: Doubles2, ellipse: Ellipse) -> Doubles1:
    center, shape = ellipse
    plain = shape.T @ rows.T - (center @ shape)[:, None]
    return np.asarray(np.square(plain, out=plain).sum(axis=0))
