"""Fit a palette for dithering.

K-means puts each center in the middle of its colors, which leaves the outermost colors beyond
any mix of the palette. So the fit is carried on over what dithering will really ask for: each
color plus the error it has built up. Where the palette falls short, that error draws it out.
"""

import numpy as np

from quantize.engine.nearest import searcher
from quantize.engine.points import Points
from quantize.engine.refine import gaps
from quantize.jit import LANES, Blocks, Doubles1, Doubles2, Floats1, Floats2, Ints1, kernel

# The share of its error that a color carries to the next step.
CARRY = 0.85
# Centers go only this share of the way at the first step, since one step's choices are noisy.
DAMPING = 0.8
# Each later step goes this many times as far, so that they come to rest.
DECAY = 0.87
# A small cluster this many times its own radius from the next is an accent. It has nothing to mix
# with, and stays as it is.
ISLAND_DISTANCE = 4


def spread(points: Points, centers: Floats2, locked: int, steps: int) -> Floats2:
    asked, centers, count = points.values.copy(), centers.copy(), len(centers)
    labels, distances = points.padded(np.int32), points.padded(np.float32)
    assign = searcher(asked, centers, labels, distances, 0, len(asked))
    assign()
    errors, weights = (
        np.bincount(points.trim(labels), amounts, count)
        for amounts in (points.weights * points.trim(distances), points.weights)
    )
    is_island = np.square(gaps(centers)) * weights > ISLAND_DISTANCE**2 * errors
    is_island &= weights < weights.mean()
    paces = np.where(is_island | (np.arange(count) < locked), 0, DAMPING)
    sums = np.empty((count, points.dimensions + 1))
    for step in range(steps):
        if step:
            assign()
        _step(points.values, points.weights, labels, paces * DECAY**step, sums, asked, centers)
    return centers


@kernel
def _step(
    colors: Blocks,
    weights: Floats1,
    labels: Ints1,
    paces: Doubles1,
    sums: Doubles2,  # scratch
    asked: Blocks,  # in and out: each color plus its error
    centers: Floats2,  # in and out
) -> None:
    dimensions = colors.shape[1]
    sums[:] = 0
    for point in range(weights.shape[0]):
        block, lane, center = point // LANES, point % LANES, labels[point]
        sums[center, dimensions] += weights[point]
        for axis in range(dimensions):
            error = asked[block, axis, lane] - centers[center, axis]
            sums[center, axis] += weights[point] * error
            asked[block, axis, lane] = colors[block, axis, lane] + CARRY * error
    for center in range(centers.shape[0]):
        if sums[center, dimensions] > 0:
            for axis in range(dimensions):
                centers[center, axis] += (
                    paces[center] * sums[center, axis] / sums[center, dimensions]
                )
