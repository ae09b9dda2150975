"""The nearest center of points that come in no order, such as pixels.

Space is cut into cubes, and each lists the centers that can win in it, as a mask of bits. A block
is compared with those of its points' cubes. This is Heckbert's locally sorted search (1982), and
it is exact. A cube's list is made when the first point falls into it.
"""

from typing import NamedTuple

import numpy as np

from quantize.engine.nearest import (
    HIGH,
    LOW,
    MIDDLE,
    Search,
    compare_narrow,
    list_bits,
    pivot_of,
    survivors_of,
)
from quantize.jit import LANES, Blocks, Floats1, Floats2, Ints1, Lanes, Longs1, inline, lanes

# There is a cube for this many points. Smaller ones have shorter lists, and more lists to make.
POINTS_PER_CELL = 24
# More cubes than this would not stay in the cache.
MAX_CELLS = 1 << 17
# The cubes reach this share of the centers' extent past them. The outermost ones have no end.
PADDING = 0.15
ENDLESS = 1e12
# A cube is widened by this share of its side, for the points that rounding puts into it.
OVERLAP = 1e-3
# The ints of scratch space that a search needs: the cubes of a block, and some words of their mask.
SCRATCH = 2 * LANES
WORD_MASK = (1 << LANES) - 1


class Cells(NamedTuple):
    """Threads may share it, since whichever makes a list writes the same."""

    corner: Floats1
    side: float
    counts: Ints1  # Along each axis.
    masks: Ints1  # For each cube, a word for each group of centers.
    is_listed: Longs1


# For a kernel that takes cells, where there are too few centers to use them.
NO_CELLS = Cells(
    np.empty(0, np.float32),
    0.0,
    np.empty(0, np.int32),
    np.empty(0, np.int32),
    np.empty(0, np.int64),
)


def cells_around(centers: Floats2, points: int) -> Cells:
    """For that many points in all."""
    low, extents = centers.min(axis=0), np.ptp(centers, axis=0).astype(np.float64)
    extents = np.maximum(extents, 1e-3 * extents.max() + 1e-12)
    wanted, padded = np.clip(points / POINTS_PER_CELL, 1, MAX_CELLS), extents * (1 + 2 * PADDING)
    # An axis that is thinner than a cube takes no part in the volume.
    longest = np.sort(padded)[::-1]
    side = float(((longest.cumprod() / wanted) ** (1 / np.arange(1, len(longest) + 1))).max())
    counts = np.ceil(padded / side).astype(np.int32) + 2
    total, words = int(counts.prod()), -(-len(centers) // LANES)
    corner = (low - (counts * side - extents) / 2).astype(np.float32)
    masks = np.zeros(total * words + LANES, np.int32)
    return Cells(corner, side, counts, masks, np.zeros(total, np.int64))


@inline
def nearest_in_cells(
    values: Blocks, block: int, search: Search, cells: Cells, scratch: Ints1
) -> Lanes:
    words, numbers = search.columns.shape[0], lanes.full(0)
    for axis in range(values.shape[1]):
        steps = (lanes.load(values, block, axis) - cells.corner[axis]) * (1 / cells.side)
        last = cells.counts[axis] - 1
        numbers = numbers * (last + 1) + lanes.truncate(lanes.clip(steps, 0.0, last))
    lanes.store(numbers, scratch)
    for lane in range(LANES):
        if not lanes.observe(cells.is_listed, scratch[lane]):
            _make_list(search, cells, scratch[lane])

    count = 0
    for first in range(0, words, LANES):
        union = lanes.full(0)  # Past a cube's own words it holds the next one's, which go unread.
        for lane in range(LANES):
            union |= lanes.load(cells.masks, scratch[lane] * words + first)
        lanes.store(union, scratch, LANES)
        filled = lanes.bits((union != 0) & (lanes.numbers() < words - first))
        while filled:
            word = lanes.first_bit(filled)
            filled &= filled - 1
            count = list_bits(scratch[LANES + word] & WORD_MASK, first + word, search, count)
    return compare_narrow(values, block, search, count)[0]


@inline
def _make_list(search: Search, cells: Cells, cell: int) -> None:
    box, rest, words = search.box, np.int64(cell), search.columns.shape[0]
    for axis in range(search.columns.shape[1] - 1, -1, -1):
        step, rest = rest % cells.counts[axis], rest // cells.counts[axis]
        box[MIDDLE, axis] = middle = cells.corner[axis] + (step + 0.5) * cells.side
        reach = (0.5 + OVERLAP) * cells.side
        box[LOW, axis] = middle - reach if step else -ENDLESS
        box[HIGH, axis] = middle + reach if step < cells.counts[axis] - 1 else ENDLESS
    pivot = pivot_of(search)
    for group in range(words):
        cells.masks[cell * words + group] = survivors_of(search, group, pivot)
    lanes.publish(1, cells.is_listed, cell)
