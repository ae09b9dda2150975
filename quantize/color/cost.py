"""The cost of showing a color as an entry, where a wrong hue is worse than its distance says."""

from functools import partial

import numpy as np

from quantize.engine.nearest import blocks_per_thread, nearest
from quantize.engine.points import Points
from quantize.jit import LANES, Blocks, Floats1, Floats2, Ints1, Lanes, inline, kernel, lanes
from quantize.jit.threads import run_slices


def cheapest(points: Points, rows: Floats2, hue_penalty: float) -> tuple[Ints1, Floats1]:
    """The label and the cost of every point."""
    if not hue_penalty:
        return nearest(points, rows)
    labels, costs = points.padded(np.int32), points.padded(np.float32)
    label = partial(_label, points.values, rows, hue_penalty, labels, costs)
    run_slices(label, len(points.values), blocks_per_thread(rows))
    return points.trim(labels), points.trim(costs)


@inline
def cost_of(points: Blocks, block: int, rows: Floats2, row: int, hue_penalty: float) -> Lanes:
    """The squared distance, in which a large error in chroma counts to the fourth power."""
    red: Lanes = lanes.load(points, block, 1) - rows[row, 1]
    blue: Lanes = lanes.load(points, block, 2) - rows[row, 2]
    chroma = red * red + blue * blue
    cost = chroma * (1.0 + chroma * hue_penalty)
    for axis in range(0, points.shape[1], 3):  # Lightness, and alpha if there is any.
        difference = lanes.load(points, block, axis) - rows[row, axis]
        cost += difference * difference
    return cost


@inline
def least_cost(points: Blocks, block: int, rows: Floats2, penalty: float) -> tuple[Lanes, Lanes]:
    """For each point of a block, the first of the rows that cost least, and that cost."""
    label, least = lanes.full(0), lanes.full(np.inf)
    for row in range(rows.shape[0]):
        cost = cost_of(points, block, rows, row, penalty)
        label, least = lanes.where(cost < least, row, label), min(cost, least)
    return label, least


@kernel
def _label(
    points: Blocks,
    rows: Floats2,
    penalty: float,
    labels: Ints1,
    costs: Floats1,
    start: int,
    stop: int,
) -> None:
    for block in range(start, stop):
        label, cost = least_cost(points, block, rows, penalty)
        lanes.store(label, labels, block * LANES)
        lanes.store(cost, costs, block * LANES)
