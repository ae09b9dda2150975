"""How many clusters: the bend in the curve of total variance over k.

Groups of groups bend the curve more than once, and the sharpest bend is often the first. The
answer is the last bend at which the clusters still stand apart from each other.
"""

from dataclasses import dataclass
from random import Random

import numpy as np
from numpy.typing import ArrayLike

from quantize.clustering.chart import elbow_svg
from quantize.clustering.data import Data
from quantize.clustering.rows import as_rows, whole_number
from quantize.engine.coreset import coreset
from quantize.engine.driver import knee, warm_started
from quantize.engine.lloyd import Clustering, Stop, lloyd
from quantize.engine.points import Points
from quantize.jit import Doubles1

# Each k gets this many rounds of refinement.
ROUNDS = 4
# At a bend, the last cluster saved at least this many times what the next one saves.
MIN_BEND = 1.5
# Two clusters stand apart when their centers are this many times the sum of their deviations
# from each other. The halves of one Gaussian reach 1.3, and those of a uniform slab 1.7.
MIN_SEPARATION = 2.1
# A bend this sharp counts even if its clusters do not stand apart.
SHARP_BEND = 4.0
# A cluster of fewer rows than this has no spread to judge by, so only a sharp bend finds it.
FEW_ROWS = 5


@dataclass(frozen=True)
class Elbow:
    k: int
    curve: Doubles1  # The total variance, as a sum of squared distances, for k = 1, 2, ...

    def _repr_svg_(self) -> str:
        return elbow_svg(self.curve, self.k)


def elbow(
    data: ArrayLike, max_k: int = 16, *, weights: ArrayLike | None = None, seed: int = 0
) -> Elbow:
    """The number of clusters in the rows of `data`, up to `max_k`, and the curve that shows it."""
    most, random = whole_number("max_k", max_k, 1), Random(whole_number("seed", seed, 0))
    prepared = Data.of(as_rows(data), weights, least=1, merge=True)
    points = prepared.fewest
    sample = coreset(points, most, random)
    # One k more than asked for shows whether the curve bends at the last.
    steps = list(warm_started(sample, most + 1, random, ROUNDS))
    costs = np.array([step.cost for step in steps])
    gains = np.append(-np.diff(costs), 0)
    last = min(most, len(steps), max(len(prepared.rows) // 2, 2))
    bends = {
        k: gains[k - 2] / max(gains[k - 1], 1e-300 + 1e-12 * gains[k - 2])
        for k in range(2, last + 1)
    }

    row_weight = float(points.weights.sum()) / len(prepared.rows)
    apart = [k for k in bends if bends[k] >= MIN_BEND and _apart(sample, steps[k - 1], row_weight)]
    sharp = [k for k in bends if bends[k] >= SHARP_BEND]
    k = max(apart + sharp) if apart or sharp else knee(costs[:most])
    if sample is not points:
        costs = np.array([lloyd(points, step.centers, Stop(1)).cost for step in steps])
    curve = np.zeros(min(most, len(prepared.rows)))
    curve[: len(costs)] = np.minimum.accumulate(costs)[: len(curve)] * prepared.cost(1.0)
    return Elbow(k, curve)


def _apart(points: Points, found: Clustering, row_weight: float) -> bool:
    """Whether each pair of clusters stands apart along the line between their centers."""
    if found.weights.min() < FEW_ROWS * row_weight:
        return False
    rows, labels = points.rows().astype(np.float64), found.labels
    centers = found.centers.astype(np.float64)
    lines = centers[None] - centers[:, None]
    deviations = np.empty((len(centers), len(centers)))  # Each times the length of its line.
    for number, center in enumerate(centers):
        own = np.flatnonzero(labels == number)
        along = (rows[own] - center) @ lines[number].T
        variances = np.average(np.square(along), axis=0, weights=points.weights[own])
        deviations[number] = np.sqrt(variances)
    lengths = np.square(lines).sum(axis=2)
    return bool((lengths >= MIN_SEPARATION * (deviations + deviations.T)).all())
