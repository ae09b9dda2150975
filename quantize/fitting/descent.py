"""Lloyd's iteration for a cost that is not squared distance, but has a hue penalty.

The best chroma of a center is then no mean, so it takes a step of Newton's method instead.
"""

import numpy as np

from quantize.color.cost import least_cost
from quantize.engine.lloyd import Clustering, Stop
from quantize.engine.points import Points
from quantize.jit import LANES, Blocks, Floats1, Floats2, Ints1, kernel, lanes

# A row of sums holds the pull on each axis of a center, and then these.
WEIGHT, CURVATURE = 4, 5


def descend(points: Points, start: Floats2, stop: Stop, locked: int, penalty: float) -> Clustering:
    """Improve the centers, of which the first `locked` never move."""
    centers, sums = start.copy(), np.empty((len(start), CURVATURE + 1), np.float32)
    labels, costs = points.padded(np.int32), points.padded(np.float32)
    settings = penalty, locked, stop.iterations, stop.gain
    cost = _descend(points.values, points.padded_weights, *settings, centers, sums, labels, costs)
    weights = np.ascontiguousarray(sums[:, WEIGHT])
    return Clustering(centers, points.trim(labels), points.trim(costs), weights, cost)


@kernel
def _descend(
    values: Blocks,
    weights: Floats1,
    penalty: float,
    locked: int,
    iterations: int,
    least_gain: float,
    centers: Floats2,  # in and out
    sums: Floats2,  # out
    labels: Ints1,  # out
    costs: Floats1,  # out
) -> float:
    blocks, dimensions, _ = values.shape
    before = total = np.inf
    for iteration in range(iterations + 1):
        before, total = total, 0.0
        for block in range(blocks):
            label, cost = least_cost(values, block, centers, penalty)
            lanes.store(label, labels, block * LANES)
            lanes.store(cost, costs, block * LANES)
            total += lanes.total(cost * lanes.load(weights, block * LANES))

        sums[:] = 0
        for block in range(blocks):
            for lane in range(LANES):
                point = block * LANES + lane
                center, weight = np.uint32(labels[point]), weights[point]
                red = values[block, 1, lane] - centers[center, 1]
                blue = values[block, 2, lane] - centers[center, 2]
                excess = np.float32(2 * penalty) * weight * (red * red + blue * blue)
                sums[center, 1] += (weight + excess) * red
                sums[center, 2] += (weight + excess) * blue
                sums[center, CURVATURE] += weight + excess + excess
                sums[center, WEIGHT] += weight
                for axis in range(0, dimensions, 3):  # Lightness, and alpha if there is any.
                    sums[center, axis] += weight * (
                        values[block, axis, lane] - centers[center, axis]
                    )
        if iteration == iterations or before - total <= least_gain * total:
            break
        for row in range(locked, centers.shape[0]):
            if sums[row, WEIGHT] > 0:
                for axis in range(dimensions):
                    curvature = sums[row, CURVATURE if 1 <= axis <= 2 else WEIGHT]
                    centers[row, axis] += sums[row, axis] / curvature
    return total
