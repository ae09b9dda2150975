"""Where a viewer looks: toward the middle, and at colors that stand out from their surroundings."""

import numpy as np

from quantize.color.gaussian import blurred
from quantize.color.spaces import Space
from quantize.jit import LANES, Blocks, Floats1, Floats2, Ints1, kernel, lanes

# The surroundings are taken on a grid with this many cells a side, over this many cells.
SIDE, SURROUNDINGS = 32, 3.2
# The middle counts this much more than the corners, over this share of the picture's sides.
MIDDLE_WEIGHT, MIDDLE_REACH = 2.7, 0.22
# It lies this share of the way down, since heads tend to be above the center.
MIDDLE_HEIGHT = 0.47
# Contrast is the squared distance in chroma from the surroundings. A color with the picture's
# mean contrast counts this much more, and none counts more than the limit.
CONTRAST_WEIGHT, MAX_CONTRAST_WEIGHT = 0.9, 30
# This is added to that mean, so that the noise of a gray picture does not stand out.
FAINT_CONTRAST = 0.008**2

_down, _across = (np.indices((SIDE, SIDE), np.float32) + 0.5) / SIDE
MIDDLE = 1 + MIDDLE_WEIGHT * np.exp(
    ((_down - MIDDLE_HEIGHT) ** 2 + (_across - 0.5) ** 2) / (-2 * MIDDLE_REACH**2)
)


def importance_of(
    colors: Ints1, weights: Floats1, positions: Ints1, height: int, width: int, space: Space
) -> Floats1:
    """For weighted samples at these flat `positions` in frames of that size; 1 on average."""
    points = space.points(colors)
    cells, sums = points.padded(np.int32), np.zeros((3, SIDE, SIDE), np.float32)
    _sum_cells(points.values, weights, positions, height, width, cells, sums.reshape(3, -1))
    totals, *chroma = (blurred(plane, SURROUNDINGS) for plane in sums)
    around = (chroma / (totals + 1e-20)).reshape(2, -1)
    contrast = points.padded(np.float32)
    _contrast(points.values, cells, around, contrast)
    contrast, total = points.trim(contrast), weights.sum()
    contrast *= CONTRAST_WEIGHT / (contrast @ weights / total + FAINT_CONTRAST)
    importance = (1 + np.minimum(contrast, MAX_CONTRAST_WEIGHT)) * MIDDLE.take(points.trim(cells))
    return np.asarray(importance * (total / (importance @ weights)))


@kernel
def _sum_cells(
    values: Blocks,
    weights: Floats1,
    positions: Ints1,
    height: int,
    width: int,
    cells: Ints1,  # out
    sums: Floats2,  # out: for each cell, the weight and the two axes of chroma times that
) -> None:
    cells[:] = 0
    for sample in range(positions.shape[0]):
        row = np.uint32(positions[sample]) // np.uint32(width)
        column = positions[sample] - np.int64(row) * width
        down = np.int32(np.uint32(row) % np.uint32(height) * (SIDE / height))
        cells[sample] = cell = np.uint32(down * SIDE + np.int32(column * (SIDE / width)))
        sums[0, cell] += weights[sample]
        for axis in range(1, 3):
            sums[axis, cell] += weights[sample] * values[sample // LANES, axis, sample % LANES]


@kernel
def _contrast(values: Blocks, cells: Ints1, around: Floats2, contrast: Floats1) -> None:
    for block in range(values.shape[0]):
        cell = lanes.load(cells, block * LANES)
        red = lanes.load(values, block, 1) - lanes.gather(cell, around, 0)
        blue = lanes.load(values, block, 2) - lanes.gather(cell, around, 1)
        lanes.store(red * red + blue * blue, contrast, block * LANES)
