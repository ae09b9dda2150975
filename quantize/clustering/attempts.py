"""The run that `kmeans()` and `KMeans` share: attempts, each from a sample to all the points."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from random import Random
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from quantize.clustering.data import Data
from quantize.clustering.precision import (
    exact_cost,
    exact_means,
    exceeds_float32,
    without_wide_gaps,
)
from quantize.engine.boundary import converge, converge_from_labels
from quantize.engine.coreset import by_weight, coreset
from quantize.engine.driver import SETTLE, search
from quantize.engine.lloyd import Stop, total_cost
from quantize.engine.points import Points
from quantize.engine.seeding import uniform
from quantize.jit import Doubles2, Floats2, Ints1

Metric = Literal["euclidean", "mahalanobis", "elliptical"]
Seeding = Callable[[Points, int, Random], Floats2]

# The sample is refined for the least rounds, and one more for every two centers, up to the most.
# Few centers allow few moves, so further rounds would mostly repeat them.
MIN_ROUNDS, MAX_ROUNDS = 3, 10
# From this many centers, merging a photo's repeated rows saves more time than sorting them takes.
MERGE_MIN_CENTERS = 48


@dataclass(frozen=True)
class Plan:
    count: int
    metric: Metric
    stop: Callable[[Data], Stop]  # For the iterations after the first centers are chosen.
    attempts: int
    seed: int
    seeding: Seeding | None  # None: greedy k-means++.
    labels: Sequence[Ints1]  # The first attempts start from these.


class Fit(NamedTuple):
    cost: float
    labels: Ints1
    centers: NDArray[Any]
    iterations: int
    shapes: list[Doubles2]  # Under "elliptical", the map that makes each one's distance plain.
    whitening: Doubles2 | None = None  # The map from the caller's units, before any of those.


def fit(rows: NDArray[Any], weights: ArrayLike | None, plan: Plan) -> Fit:
    """The best attempt, in the caller's units. Its centers are float64 only for wide floats."""
    count, is_plain, random = plan.count, plan.metric == "euclidean", Random(plan.seed)
    merge = is_plain and count >= MERGE_MIN_CENTERS

    def best_attempt(data: Data) -> Fit:
        stop = plan.stop(data)
        tries = (_attempt(data, plan, number, stop, random) for number in range(plan.attempts))
        best = min(tries, key=lambda found: found.cost)
        return best._replace(labels=data.labels(best.labels, best.centers))

    clustered = prepared = Data.of(rows, weights, count, whiten=not is_plain, merge=merge)
    best, shares = best_attempt(prepared), prepared.everything.optional_weights
    cost = prepared.cost(best.cost)
    while is_plain and not clustered.resolves(best.cost):
        centers = exact_means(rows, shares, best.labels, count)
        relative_cost = exact_cost(rows, shares, centers, best.labels)
        cost = relative_cost * prepared.weight_unit
        if relative_cost == 0:
            break
        closer = without_wide_gaps(rows, prepared.everything.weights, relative_cost)
        if closer.max() > clustered.magnitude / 2:  # Not even one bit would be gained.
            break
        clustered = Data.of(closer, weights, count, merge=merge)
        best = best_attempt(clustered)
        cost = clustered.cost(best.cost)

    if is_plain and not exceeds_float32(rows):
        centers = best.centers / np.float64(prepared.scale)
    else:
        centers = exact_means(rows, shares, best.labels, count)
    dtype = np.float64 if rows.dtype.kind == "f" and exceeds_float32(rows) else np.float32
    return best._replace(cost=cost, centers=centers.astype(dtype), whitening=prepared.whitening)


def in_bounding_box(points: Points, count: int, random: Random) -> Floats2:
    low, high = points.values.min(axis=0).min(axis=1), points.values.max(axis=0).max(axis=1)
    places = uniform(random, count * len(low)).reshape(count, -1)
    return np.asarray(low + places * (high - low), np.float32)


def among_points(points: Points, count: int, random: Random) -> Floats2:
    return by_weight(points, count, random).rows()


def _attempt(data: Data, plan: Plan, number: int, stop: Stop, random: Random) -> Fit:
    """One run, on `data.points` and in their units."""
    points, merged, count = data.points, data.merged, plan.count
    is_given = number < len(plan.labels)
    if is_given:
        from_labels = (
            merged.converge_from_labels if merged else partial(converge_from_labels, points)
        )
        found = from_labels(data.with_weight(plan.labels[number]), count, stop)
    else:
        sample = coreset(data.fewest, count, random)
        seeds = plan.seeding(data.fewest, count, random) if plan.seeding else None
        rounds = min(MIN_ROUNDS + count // 2, MAX_ROUNDS)
        start = search(sample, count, rounds, SETTLE, random, seeds).centers
        found = merged.converge(start, stop) if merged else converge(points, start, stop)
    if plan.metric == "elliptical":
        from quantize.clustering.elliptical import fit_ellipses

        stop = replace(stop, iterations=max(stop.iterations, 1))
        cost, found, shapes = fit_ellipses(points, found, stop, random, restarts=not is_given)
    else:
        cost, shapes = total_cost(points, found.centers, found.labels), []
    return Fit(cost, found.labels, found.centers, found.iterations, shapes)
