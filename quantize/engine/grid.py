"""A histogram of points in few dimensions, at any resolution.

Points are sorted once along a Z-order curve. A cell is then a run of neighbors whose codes start
alike, so each bit that is dropped gives a grid about half as fine, and a narrow range of values
gets fine cells by itself. The order also keeps blocks compact, which pruning lives on.
"""

from functools import cache

import numpy as np

from quantize.engine.points import Points
from quantize.jit import LANES, Doubles1, Floats1, Floats3, Ints1, Ints2, Longs1, kernel, lanes

CODE_BITS = 31
MAX_BITS_PER_AXIS = 12
# A key holds a point's code above its number.
NUMBER_BITS = 32
EXACT = -1


class Grid:
    def __init__(self, points: Points) -> None:
        self._points = points
        lows = np.empty(points.dimensions, np.float32)
        keys = np.empty(len(points.weights), np.int64)
        codes = np.empty(len(keys), np.int32)
        _encode(points.values, _spread_bits(points.dimensions), lows, codes, keys)
        self._keys = keys[: points.count]
        self._keys.sort()
        # Neighbors fall into different cells on every grid that keeps a bit in which they differ.
        splits = np.zeros(CODE_BITS + 1, np.int64)
        _count_splits(self._keys, splits)
        self._cell_counts = (np.cumsum(splits[:0:-1])[::-1] + 1).tolist()

    def cells(self, most: int, least: int = 1) -> Points:
        """The finest grid's cells that number at most `most`, each at its points' mean.

        If that leaves fewer than `least`, a finer grid is used, or the distinct points.
        """
        counts = self._cell_counts
        dropped = next(
            (bits for bits, count in enumerate(counts) if count <= most), len(counts) - 1
        )
        while dropped > EXACT and counts[dropped] < least:
            dropped -= 1
        return self.distinct()[0] if dropped == EXACT else self._merge(dropped, counts[dropped])[0]

    def distinct(self) -> tuple[Points, Ints1]:
        """The points with repeats merged into weights, and where each original point went."""
        return self._merge(EXACT, self._points.count)

    def _merge(self, dropped: int, capacity: int) -> tuple[Points, Ints1]:
        points, blocks = self._points, -(-capacity // LANES)
        values = np.empty((blocks, points.dimensions, LANES), np.float32)
        weights = np.zeros(blocks * LANES, np.float32)
        owners = np.empty(points.count if dropped == EXACT else 0, np.int32)
        sums = np.zeros(points.dimensions)
        count = _merge(
            points.values, points.weights, self._keys, dropped, sums, values, weights, owners
        )
        blocks, last = -(-count // LANES), (count - 1) % LANES
        values[blocks - 1, :, last:] = values[blocks - 1, :, last : last + 1]
        return Points(values[:blocks], weights[: blocks * LANES], count), owners


@cache
def _spread_bits(dimensions: int) -> Ints2:
    """For each axis and coordinate, the coordinate's bits at their places in a code."""
    bits = np.arange(min(CODE_BITS // dimensions, MAX_BITS_PER_AXIS))
    spread = (np.arange(1 << len(bits))[:, None] >> bits & 1) @ (1 << bits * dimensions)
    return (spread << np.arange(dimensions)[::-1, None]).astype(np.int32)


@kernel
def _encode(values: Floats3, spread: Ints2, lows: Floats1, codes: Ints1, keys: Longs1) -> None:
    """Fill `keys`; the other arrays after `spread` are scratch."""
    blocks, dimensions, _ = values.shape
    extent = 1e-30  # Not zero, which constant points would give.
    for axis in range(dimensions):
        low = high = lanes.load(values, 0, axis)
        for block in range(blocks):
            coordinates = lanes.load(values, block, axis)
            low, high = lanes.minimum(coordinates, low), lanes.maximum(coordinates, high)
        lows[axis] = lanes.lowest(low)
        extent = max(extent, -lanes.lowest(lows[axis] - high))
    # One scale for all axes makes the cells cubes.
    scale = (spread.shape[1] - 0.5) / extent
    for block in range(blocks):
        code = lanes.full(0)
        for axis in range(dimensions):
            steps = lanes.truncate((lanes.load(values, block, axis) - lows[axis]) * scale)
            code |= lanes.gather(steps, spread, axis)
        lanes.store(code, codes, block * LANES)
    for point in range(keys.shape[0]):
        keys[point] = np.int64(codes[point]) << NUMBER_BITS | point


@kernel
def _count_splits(keys: Longs1, splits: Longs1) -> None:
    """Count neighbors by the length in bits of their codes' difference."""
    for point in range(1, keys.shape[0]):
        splits[lanes.bit_length((keys[point] ^ keys[point - 1]) >> NUMBER_BITS)] += 1


@kernel
def _merge(
    values: Floats3,
    weights: Floats1,
    keys: Longs1,
    dropped: int,
    sums: Doubles1,  # scratch
    cell_values: Floats3,  # out
    cell_weights: Floats1,  # out
    owners: Ints1,  # out, when merging exact repeats only
) -> int:
    count, dimensions = keys.shape[0], values.shape[1]
    cell, total = 0, 0.0
    for position in range(count):
        point = keys[position] & 0x7FFFFFFF
        weight = np.float64(weights[point])
        total += weight
        for axis in range(dimensions):
            sums[axis] += weight * values[point // LANES, axis, point % LANES]

        following = keys[min(position + 1, count - 1)]
        ends = (following ^ keys[position]) >> NUMBER_BITS + max(dropped, 0) != 0
        if dropped == EXACT:
            owners[point] = cell
            other = following & 0x7FFFFFFF
            for axis in range(dimensions):
                own = values[point // LANES, axis, point % LANES]
                ends |= own != values[other // LANES, axis, other % LANES]
        if ends or position == count - 1:
            for axis in range(dimensions):
                cell_values[cell // LANES, axis, cell % LANES] = sums[axis] / total
                sums[axis] = 0.0
            cell_weights[cell] = total
            cell, total = cell + 1, 0.0
    return cell
