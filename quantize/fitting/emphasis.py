"""What eyes mind and least squares does not: a small accent lost, and colors gone drab."""

from dataclasses import replace
from functools import cache
from random import Random

import numpy as np

from quantize.color.spaces import Space
from quantize.engine.driver import search
from quantize.engine.lloyd import Clustering, Stop
from quantize.engine.nearest import nearest
from quantize.engine.points import Points
from quantize.engine.refine import refine
from quantize.jit import Floats2

# Entries are chosen with the two axes of chroma stretched by these factors, so that each hue gets
# some. Pixels are then mapped without, which keeps the shading of a face.
CHROMA_STRETCH = (1.55, 1.35)

# A color's weight is multiplied by its squared error, over the mean, to this power. Large errors
# then count for more than in least squares, and red lips or a status dot are worth an entry.
ERROR_POWER = 0.75
# Added to that ratio, so that well-served colors keep their entries.
ERROR_FLOOR = 3.0
# Times that the weights are worked out. The second lets an accent keep the entry that it has won.
PASSES = 2

# A color's say in the chroma of its entry is its own chroma to this power.
CHROMA_POWER = 1.1
# Added to each chroma, in the units of the space: about the faintest tint that shows.
MIN_CHROMA = 0.012
# A color this far from the entry in chroma counts half. A tint would not bring it back, and would
# only spoil the rest, as a yellow detail does to gray.
FOREIGN_CHROMA = 0.08


@cache
def stretched(space: Space, chroma: tuple[float, float] = CHROMA_STRETCH) -> Space:
    return replace(space, second=np.diag([1, *chroma]) @ space.second)


def search_with_accents(
    points: Points, count: int, rounds: int, stop: Stop, random: Random, locked: Floats2
) -> Clustering:
    """As `search`, but the refinement gives more weight to the colors that are served worst."""
    found = search(points, count, 0, stop, random, locked, len(locked))
    mean_error, errors = found.cost / float(points.weights.sum()), found.distances
    for _ in range(PASSES if mean_error and rounds else 0):
        factors = (ERROR_FLOOR + errors / mean_error) ** ERROR_POWER
        weighted = replace(points, given_weights=points.weights * factors)
        weights = np.bincount(found.labels, weighted.weights, count).astype(np.float32)
        found = replace(found, weights=weights, cost=float(weighted.weights @ found.distances))
        found = refine(weighted, found, rounds // PASSES, stop, random, len(locked))
        errors = (errors + found.distances) / 2
    # Attempts are compared by the norm that the weights stand for.
    return replace(found, cost=float(points.weights @ found.distances ** (1 + ERROR_POWER)))


def vivid(points: Points, centers: Floats2) -> Floats2:
    """The centers, each with its chroma drawn toward that of its more colorful points.

    A face and a gray wall of one lightness share an entry, and their mean is nearly gray. A warm
    wall looks right, and a gray face does not.
    """
    rows, labels = points.rows(), nearest(points, centers)[0]
    if points.dimensions > 3:  # Premultiplied: a more opaque point is not a more colorful one.
        rows[:, 1:3] *= centers[labels, 3:] / rows[:, 3:]
    squared = np.square(rows[:, 1]) + np.square(rows[:, 2]) + MIN_CHROMA**2
    misses = [rows[:, axis] - centers[:, axis].take(labels) for axis in (1, 2)]
    foreign = (misses[0] ** 2 + misses[1] ** 2) / FOREIGN_CHROMA**2
    weights = points.weights * squared ** (CHROMA_POWER / 2) / (1 + foreign * foreign)
    totals, centers = np.bincount(labels, weights, len(centers)) + 1e-30, centers.copy()
    for axis, miss in enumerate(misses, 1):
        centers[:, axis] += np.bincount(labels, weights * miss, len(centers)) / totals
    return centers
