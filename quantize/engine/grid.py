"""A histogram of points in few dimensions, at any resolution.

Points are sorted once along a Z-order curve. A cell is then a run of neighbors whose codes start
alike, so each bit that is dropped gives a grid about half as fine, and a narrow range of values
gets fine cells by itself. The order also keeps blocks compact, so pruning works well.
"""

from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import accumulate, pairwise

import numpy as np

from quantize.engine.points import Points
from quantize.jit import (
    LANES,
    Blocks,
    Bytes1,
    Doubles1,
    Floats1,
    Floats2,
    Ints1,
    Ints2,
    Longs1,
    kernel,
    lanes,
)
from quantize.jit.threads import MAX_PARTS, cut, run_parts

# A code and its differences from others must fit a positive int32.
CODE_BITS = 31
# In one or two dimensions, more bits than this would make the table of spread bits too large.
MAX_BITS_PER_AXIS = 12
# A key holds a point's code above its number.
NUMBER_BITS = 32
NUMBER_MASK = 2**31 - 1
EXACT = -1  # In place of a number of dropped bits: only equal points merge.
# Sorting or merging fewer points than this is not worth waking a thread.
THREAD_GRAIN = 32_768


@dataclass(frozen=True)
class Grid:
    points: Points
    keys: Longs1  # In order.
    known_counts: list[int] | None = None

    @classmethod
    def of(cls, points: Points) -> "Grid":
        values, spread = points.values, _spread_bits(points.dimensions)
        parts = cut(len(values), THREAD_GRAIN // LANES)
        boxes = np.empty((len(parts), 2, points.dimensions), np.float32)
        run_parts([_bound.bind(values, box, *part) for box, part in zip(boxes, parts, strict=True)])
        box = boxes[0] if len(parts) == 1 else np.array([boxes[:, 0].min(0), boxes[:, 1].max(0)])
        keys, codes = points.padded(np.int64), np.empty((len(parts), LANES), np.int32)
        run_parts(
            [
                _encode.bind(values, spread, box, own, keys, *part)
                for own, part in zip(codes, parts, strict=True)
            ]
        )
        _sort(points.trim(keys))
        return cls(points, points.trim(keys))

    @cached_property
    def cell_counts(self) -> list[int]:
        """For each number of dropped bits."""
        if self.known_counts:
            return self.known_counts
        splits = np.zeros(CODE_BITS + 2, np.int64)
        _count_splits(self.keys, splits)
        return list((splits[:0:-1].cumsum()[::-1] + 1).tolist())

    def coarsened(self, most: int, least: int = 1) -> "Grid":
        """The finest cells that number at most `most`, each as a point at its mean.

        If that leaves fewer than `least`, finer cells are used, or the distinct points.
        """
        counts, dropped = self.cell_counts, self._bits_to_drop(most)
        while dropped > EXACT and counts[dropped] < least:
            dropped -= 1
        if dropped == EXACT:
            cells, owners = self.distinct()
            keys = np.empty(cells.count, np.int64)
            numbers = self.keys & NUMBER_MASK
            keys[owners[numbers]] = self.keys - numbers + owners[numbers]
        else:
            cells, keys = self._merged(dropped, np.empty(0, np.int32))
        return Grid(cells, keys, [min(count, cells.count) for count in counts])

    def cells(self, most: int) -> tuple[Points, Ints1]:
        """The finest cells that number at most `most`, and the cell of each original point."""
        owners = np.empty(self.points.count, np.int32)
        return self._merged(self._bits_to_drop(most), owners)[0], owners

    def distinct(self) -> tuple[Points, Ints1]:
        """The points with repeats merged into weights, and where each original point went."""
        points, keys = self.points, self.keys
        # A part starts with a new code, so no repeats lie in two.
        codes = keys[[start for start, _ in cut(len(keys), THREAD_GRAIN)]] & ~NUMBER_MASK
        parts = list(pairwise([*keys.searchsorted(codes).tolist(), len(keys)]))
        is_new, owners = np.empty(len(keys), np.uint8), np.empty(len(keys), np.int32)
        counts = run_parts([_mark_new.bind(points.values, keys, is_new, *part) for part in parts])
        *firsts, count = accumulate(counts, initial=0)
        values = np.empty((-(-count // LANES), points.dimensions, LANES), np.float32)
        weights = np.empty(count, np.float32)
        arguments = points.values, points.optional_weights, keys, is_new, values, weights, owners
        run_parts(
            [
                _gather.bind(*arguments, first, *part)
                for first, part in zip(firsts, parts, strict=True)
            ]
        )
        return _padded(values, weights), owners

    def _bits_to_drop(self, most: int) -> int:
        fitting = (bits for bits, count in enumerate(self.cell_counts) if count <= most)
        return next(fitting, len(self.cell_counts) - 1)

    def _merged(self, dropped: int, owners: Ints1) -> tuple[Points, Longs1]:
        points, count = self.points, self.cell_counts[dropped]
        values = np.empty((-(-count // LANES), points.dimensions, LANES), np.float32)
        weights, keys = np.empty(count, np.float32), np.empty(count, np.int64)
        sums = np.zeros(points.dimensions)
        count = _merge(
            points.values, points.weights, self.keys, dropped, sums, values, weights, keys, owners
        )
        return _padded(values, weights[:count]), keys[:count]


def _padded(values: Blocks, weights: Floats1) -> Points:
    """The points that have these weights, with copies of the last one after it."""
    block, last = divmod(len(weights) - 1, LANES)
    values[block, :, last:] = values[block, :, last : last + 1]
    return Points(values[: block + 1], len(weights), weights)


def _sort(keys: Longs1) -> None:
    """In place: halve around the median until each thread can have a piece, and sort those."""
    pieces = [keys]
    while len(pieces) < MAX_PARTS and len(pieces[0]) >= 2 * THREAD_GRAIN:
        run_parts([partial(piece.partition, len(piece) // 2) for piece in pieces])
        pieces = [half for piece in pieces for half in np.split(piece, [len(piece) // 2])]
    run_parts([piece.sort for piece in pieces])


@cache
def _spread_bits(dimensions: int) -> Ints2:
    """For each axis and coordinate, the coordinate's bits at their places in a code."""
    bits = np.arange(min(CODE_BITS // dimensions, MAX_BITS_PER_AXIS))
    spread = ((np.arange(1 << len(bits))[:, None] >> bits) & 1) @ (1 << (bits * dimensions))
    return (spread << np.arange(dimensions)[::-1, None]).astype(np.int32)


@kernel
def _bound(values: Blocks, box: Floats2, start: int, stop: int) -> None:
    """Fill `box` with the lowest and the highest coordinates."""
    for axis in range(values.shape[1]):
        low = high = lanes.load(values, start, axis)
        for block in range(start, stop):
            coordinates = lanes.load(values, block, axis)
            low, high = min(coordinates, low), max(coordinates, high)
        box[0, axis], box[1, axis] = lanes.lowest(low), lanes.highest(high)


@kernel
def _encode(
    values: Blocks,
    spread: Ints2,
    box: Floats2,
    codes: Ints1,  # scratch
    keys: Longs1,  # out
    start: int,
    stop: int,
) -> None:
    dimensions, lows = values.shape[1], box[0]
    extent = 1e-30  # Not zero, which constant points would give.
    for axis in range(dimensions):
        extent = max(extent, box[1, axis] - lows[axis])
    # One scale for all axes makes the cells cubes.
    scale = (spread.shape[1] - 0.5) / extent
    for block in range(start, stop):
        code = lanes.full(0)
        for axis in range(dimensions):
            steps = lanes.truncate((lanes.load(values, block, axis) - lows[axis]) * scale)
            code |= lanes.gather(steps, spread, axis)
        lanes.store(code, codes)
        for lane in range(LANES):
            keys[block * LANES + lane] = (codes[lane] << NUMBER_BITS) | (block * LANES + lane)


@kernel
def _count_splits(keys: Longs1, splits: Longs1) -> None:
    """Count neighbors by the bits of their codes' XOR. Dropping fewer keeps them apart."""
    for position in range(1, keys.shape[0]):
        differing = (keys[position] ^ keys[position - 1]) >> NUMBER_BITS
        splits[np.uint64(lanes.bit_length(differing))] += 1


@kernel
def _merge(
    values: Blocks,
    weights: Floats1,
    keys: Longs1,
    dropped: int,
    sums: Doubles1,  # scratch
    cell_values: Blocks,  # out
    cell_weights: Floats1,  # out
    cell_keys: Longs1,  # out
    owners: Ints1,  # out, unless empty
) -> int:
    count, dimensions = keys.shape[0], values.shape[1]
    cell, total = 0, 0.0
    for position in range(count):
        point = keys[position] & NUMBER_MASK
        weight = np.float64(weights[np.uint64(point)])
        total += weight
        for axis in range(dimensions):
            sums[axis] += weight * values[np.uint64(point // LANES), axis, np.uint64(point % LANES)]

        following = keys[min(position + 1, count - 1)]
        ends = ((following ^ keys[position]) >> (NUMBER_BITS + dropped)) != 0
        if owners.shape[0]:
            owners[point] = cell
        if ends or position == count - 1:
            for axis in range(dimensions):
                cell_values[cell // LANES, axis, cell % LANES] = sums[axis] / total
                sums[axis] = 0.0
            cell_weights[cell], cell_keys[cell] = total, keys[position] - point + cell
            cell, total = cell + 1, 0.0
    return cell


@kernel
def _mark_new(values: Blocks, keys: Longs1, is_new: Bytes1, start: int, stop: int) -> int:
    """Mark the points that differ from the one before them, and count those."""
    count = 0
    for position in range(start, stop):
        point, other = keys[position] & NUMBER_MASK, keys[max(position - 1, 0)] & NUMBER_MASK
        differs = position == start
        for axis in range(values.shape[1]):
            own = values[point // LANES, axis, point % LANES]
            differs |= own != values[other // LANES, axis, other % LANES]
        is_new[position] = differs
        count += differs
    return count


@kernel
def _gather(
    values: Blocks,
    weights: Floats1,  # Empty if each point weighs 1.
    keys: Longs1,
    is_new: Bytes1,
    merged_values: Blocks,  # out, from `first` on
    merged_weights: Floats1,  # out, likewise
    owners: Ints1,  # out
    first: int,
    start: int,
    stop: int,
) -> None:
    """A repeat is written over its twin, since a branch on `is_new` could not be predicted."""
    place, total = first - 1, 0.0
    for position in range(start, stop):
        point = keys[position] & NUMBER_MASK
        place += is_new[position]
        total = total * (1 - is_new[position]) + (weights[point] if weights.shape[0] else 1.0)
        for axis in range(values.shape[1]):
            own = values[point // LANES, axis, point % LANES]
            merged_values[place // LANES, axis, place % LANES] = own
        merged_weights[place], owners[point] = total, place
