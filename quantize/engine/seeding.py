"""Greedy k-means++ (Arthur and Vassilvitskii, 2007): start with centers that are spread out.

Each new center is the best of a few points, drawn by their share of the cost so far. It is
compared only with the blocks whose bounding box is nearer to it than their farthest point is to
the centers before.
"""

from random import Random
from typing import NamedTuple

import numpy as np

from quantize.engine.points import Points, squared_distances
from quantize.jit import LANES, Blocks, Doubles1, Doubles2, Floats1, Floats2, inline, kernel, lanes

CANDIDATES = 3  # As in OpenCV.


class Summary(NamedTuple):
    """Of each block. The blocks are in turn laid out as points are, in groups."""

    lows: Blocks
    highs: Blocks
    reaches: Floats1  # The largest squared distance to a center.
    costs: Floats1


def seed(points: Points, count: int, random: Random, given: Floats2 | None = None) -> Floats2:
    """`count` centers: the `given` ones, then chosen points."""
    known = 0 if given is None else len(given)
    centers = np.zeros((count, points.dimensions), np.float32)
    if given is not None:
        centers[:known] = given
    draws = uniform(random, count * CANDIDATES).reshape(count, CANDIDATES)
    groups = -(-len(points.values) // LANES)
    lows, highs = np.zeros((2, groups, points.dimensions, LANES), np.float32)
    summary = Summary(lows, highs, *np.zeros((2, groups * LANES), np.float32))
    distances = points.padded(np.float32, 1)
    _seed(points.values, points.padded_weights, draws, known, distances, summary, centers)
    return centers


def uniform(random: Random, count: int) -> Doubles1:
    """Numbers in [0, 1). Importing NumPy's generators would take longer than a whole fit."""
    return np.frombuffer(random.randbytes(4 * count), "<u4").astype(np.float64) / 2**32


@kernel
def _seed(
    values: Blocks,
    weights: Floats1,
    draws: Doubles2,
    known: int,
    distances: Floats1,  # scratch: squared; 1 at first, so that points are drawn by weight alone
    summary: Summary,  # scratch, zero at first
    centers: Floats2,  # in up to `known`, out from there
) -> None:
    blocks, dimensions, _ = values.shape
    for block in range(blocks):
        summary.costs[block] = lanes.total(lanes.load(weights, block * LANES))
        summary.reaches[block] = np.inf
        for axis in range(dimensions):
            coordinates = lanes.load(values, block, axis)
            summary.lows[block // LANES, axis, block % LANES] = lanes.lowest(coordinates)
            summary.highs[block // LANES, axis, block % LANES] = lanes.highest(coordinates)

    for center in range(centers.shape[0]):
        lowest_change, winner = np.inf, 0
        # One pass scores each candidate, and a last one records the winner.
        for trial in range(0 if center >= known else CANDIDATES, CANDIDATES + 1):
            point, records = winner, trial == CANDIDATES
            if not records:
                point = _draw(draws[center, trial], weights, distances, summary.costs)
            if center >= known:
                for axis in range(dimensions):
                    centers[center, axis] = values[point // LANES, axis, point % LANES]
            change = _add(values, weights, centers, center, records, distances, summary)
            if change < lowest_change:
                lowest_change, winner = change, point


@inline
def _draw(share: float, weights: Floats1, distances: Floats1, costs: Floats1) -> int:
    """The point at which the running cost passes that share of the whole."""
    groups, target = costs.shape[0] // LANES, 0.0
    for group in range(groups):
        target += lanes.total(lanes.load(costs, group * LANES)) * share
    block = 0
    for _ in range(groups - 1):
        cost = lanes.total(lanes.load(costs, block))
        if target < cost:
            break
        target, block = target - cost, block + LANES
    while block < weights.shape[0] // LANES - 1 and target >= costs[block]:
        target, block = target - costs[block], block + 1
    point = block * LANES
    while point < (block + 1) * LANES - 1 and target >= weights[point] * distances[point]:
        target, point = target - weights[point] * distances[point], point + 1
    return point


@inline
def _add(
    values: Blocks,
    weights: Floats1,
    centers: Floats2,
    center: int,
    records: bool,
    distances: Floats1,
    summary: Summary,
) -> float:
    """By how much that center changes the cost. If it `records`, it is added for good."""
    change = lanes.full(0.0)
    for group in range(summary.lows.shape[0]):
        gaps = lanes.full(0.0)
        for axis in range(values.shape[1]):
            below = lanes.load(summary.lows, group, axis) - centers[center, axis]
            above = centers[center, axis] - lanes.load(summary.highs, group, axis)
            gap = lanes.maximum(max(below, above), 0.0)
            gaps += gap * gap
        near = lanes.bits(gaps < lanes.load(summary.reaches, group * LANES))
        while near:
            block = group * LANES + lanes.first_bit(near)
            near &= near - 1
            weight, old = lanes.load(weights, block * LANES), lanes.load(distances, block * LANES)
            new = squared_distances(values, block, centers, center)
            new, old = (min(new, old), old) if center else (new, old * 0.0)
            change += (new - old) * weight
            if records:
                lanes.store(new, distances, block * LANES)
                summary.costs[block] = lanes.total(new * weight)
                summary.reaches[block] = lanes.highest(new)
    return lanes.total(change)
