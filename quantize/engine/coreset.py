"""A small weighted sample that clusters like the whole (Bachem, Lucic and Krause, 2017).

Points are drawn by how much a rough clustering could be wrong about them, so a tiny, distant
cluster is in the sample as surely as a large one. A pilot sample gives that clustering and the
totals that the chances are shares of, so the points take one pass, and the size is approximate.
"""

from random import Random

import numpy as np

from quantize.engine.nearest import Search, blocks_per_pass, compare, nearest, search_among
from quantize.engine.points import Points, block_weights
from quantize.engine.seeding import seed, uniform
from quantize.jit import LANES, Blocks, Floats1, Ints1, kernel, lanes
from quantize.jit.threads import cut, run_parts

# The sample has this many points, and this many more for each cluster.
BASE_SIZE, SIZE_PER_CLUSTER = 4096, 40
# The pilot sample is sized in the same way.
PILOT_BASE_SIZE, PILOT_SIZE_PER_CLUSTER = 1024, 4
# This stands in for a pilot's cost of 0, so that every point with any cost is drawn.
LEAST_COST = 1e-30


def coreset(points: Points, count: int, random: Random) -> Points:
    """A sample that stands in for `points` in a search for up to `count` centers."""
    size = BASE_SIZE + SIZE_PER_CLUSTER * count
    if points.count <= 2 * size:
        return points
    pilot = by_weight(points, PILOT_BASE_SIZE + PILOT_SIZE_PER_CLUSTER * count, random)
    rough = seed(pilot, count, random)
    labels, distances = nearest(pilot, rough)
    # Half of the draws go by cost, and the other half are shared equally among the clusters.
    per_cost = size / 2 / max(float((distances * pilot.weights).sum(dtype=np.float64)), LEAST_COST)
    totals = np.bincount(labels, pilot.weights, count)
    per_weight = (size / 2 / count / np.where(totals, totals, np.inf)).astype(np.float32)

    parts = cut(len(points.values), blocks_per_pass(*rough.shape))
    dues = uniform(random, len(parts) * LANES).astype(np.float32).reshape(-1, LANES)
    numbers, weights = points.padded(np.int32), points.padded(np.float32)
    inputs = points.values, points.optional_weights, points.count, per_cost, per_weight
    ends = run_parts(
        [
            _draw.bind(*inputs, search_among(rough), due, numbers, weights, *part)
            for part, due in zip(parts, dues, strict=True)
        ]
    )
    drawn = np.concatenate(
        [np.arange(start * LANES, end) for (start, _), end in zip(parts, ends, strict=True)]
    )
    if len(drawn) < 2 * count:
        return points
    return Points.of(points.rows(numbers[drawn]), weights[drawn])


def by_weight(points: Points, size: int, random: Random) -> Points:
    """One point from each of `size` runs of equal weight."""
    places = (np.arange(size) + uniform(random, size)) / size
    if points.given_weights is None:
        total, drawn = points.count, (places * points.count).astype(np.int64)
    else:
        running = np.cumsum(points.weights, dtype=np.float64)
        total, drawn = running[-1], np.searchsorted(running[:-1], places * running[-1])
    return Points.of(points.rows(drawn), np.full(size, total / size))


@kernel
def _draw(
    values: Blocks,
    weights: Floats1,
    count: int,
    per_cost: float,
    per_weight: Floats1,  # For each rough cluster.
    search: Search,
    scratch: Floats1,  # in, then scratch: a random number in [0, 1) for each lane
    numbers: Ints1,  # out, from the part's first point on
    drawn_weights: Floats1,  # out, likewise
    start: int,
    stop: int,
) -> int:
    """Systematic sampling in each lane: a point is drawn when the chances add up to one more.

    Returns where the output ends.
    """
    due, place = lanes.load(scratch), start * LANES
    for block in range(start, stop):
        label, distance, _ = compare(values, block, search, search.centers.shape[0])
        weight = block_weights(weights, count, block)
        chance = weight * distance * per_cost + weight * lanes.gather(label, per_weight)
        chance = lanes.minimum(chance, 1.0)
        due += chance
        is_due = (lanes.full(1.0) <= due) & (chance > 0.0)
        due = lanes.where(is_due, due - 1.0, due)
        lanes.store(weight / chance, scratch)
        waiting = lanes.bits(is_due)
        while waiting:
            lane = lanes.first_bit(waiting)
            waiting &= waiting - 1
            numbers[place], drawn_weights[place] = block * LANES + lane, scratch[lane]
            place += 1
    return place
