"""A row of pixels as either coder sees it: the colors wanted, and the cost of missing them.

Error is diffused as by Floyd and Steinberg, so what one choice gets wrong the next ones make up
for. A coder calls `start_row`, and then `commit` for each pixel from left to right.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from quantize.color.pixels import Colors, solid_entries
from quantize.color.spaces import Space
from quantize.engine.points import squared_distances, to_blocks
from quantize.jit import (
    LANES,
    Blocks,
    Floats1,
    Floats2,
    Floats3,
    Ints1,
    Ints2,
    Lanes,
    inline,
    lanes,
)

# The shares of a pixel's error that go to the right, and below to the left, middle and right.
RIGHT, BELOW_LEFT, BELOW, BELOW_RIGHT = 7 / 16, 3 / 16, 5 / 16, 1 / 16
# A pixel that equals a neighbor takes this share of its error. Dots show in drawn shapes.
DRAWN_SHARE = 0.5
# A pixel with a forced index has this baseline, as it is nearly always part of a long run.
FORCED_BITS = 0.5
# It has this weight, so that no saving in bits makes up for another color.
FORCED_WEIGHT = 1e9
FREE = -1  # No index is forced.
# What a pixel of an animation may do with the color that is already shown there.
# One that was erased, and would have had to stay, must get its nearest entry back.
MUST_DRAW, MAY_BE_GHOST, MAY_KEEP, MUST_KEEP, MUST_RESTORE = range(5)
# The baseline of a pixel that may be kept is at most its error when kept, and this many bits.
KEPT_BITS = 1.2

# Colors are rounded to a grid with this many steps along each axis, so that three fit in 32 bits.
GRID_STEPS = (2047, 1023, 2047, 2047)
FIRST_SHIFT, SECOND_SHIFT = 21, 11
# The word of the symbol that keeps a pixel. No color lies at the end of all three axes.
KEEP_WORD = -1
# A place so far off the grid that no saving makes up for the error.
FAR_AWAY = 1e9
# Columns before and after a row, which let a vector be loaded at any pixel and its neighbors.
BEFORE, AFTER = 1, LANES + 4


class Baseline(NamedTuple):
    """What a pixel usually costs. Choices of different lengths are compared by what they save."""

    bits: float
    error_factor: float  # Its error, in squared distances to its nearest entry.


class Diffusion(NamedTuple):
    share: float  # The share of its error that a pixel passes on.
    fades_below: float = 0.0  # It fades out below this visibility, as it only roughens text.


class Entries(NamedTuple):
    """A palette as coders see it."""

    exact: Floats2  # Each entry's point in the space.
    rounded: Floats2  # Each entry's point on the grid.
    blocks: Blocks  # The points on the grid, laid out for vectors.
    words: Ints2  # A row with the first three axes of the grid in one number, and one for alpha.
    held: Ints1  # Whether pixels of exactly the entry's color are forced to it.
    penalties: Floats2  # To add to a cost: a row for translucent pixels, and one for opaque ones.
    keep: int  # The symbol that leaves a pixel as it is shown, or FREE if there is none.
    first_solid: int  # The first entry that any pixel may take.
    origin: Floats1
    scale: float  # Steps of the grid in a unit of the space.
    exact_opaque: float  # The alpha of an opaque pixel in the space.
    rounded_opaque: float  # The least alpha on the grid that an opaque pixel may take.


class Band(NamedTuple):
    """Rows of the source, after the row above them, with the columns BEFORE and AFTER."""

    points: Floats3  # (axes, rows, columns)
    visibility: Floats2
    nearest: Ints2
    shown: Floats3  # As `points`, of the frame before. It has no rows in a first frame.
    rules: Ints2  # From MUST_DRAW to MUST_RESTORE.


class Row(NamedTuple):
    """The row in work, on the grid."""

    wanted: Floats2  # For each axis: the color, plus the error from above.
    carries: Floats1  # The share that each pixel takes of the error on its left.
    weights: Floats1
    baselines: Floats1
    forced: Ints1  # The entry that each pixel must get, or FREE.
    opaque: Ints1
    shown: Floats2  # For each axis. FAR_AWAY where the pixel must be drawn.
    errors: Floats2  # For each axis, in column x: what the pixel at x - 1 left over.
    asked: Floats2  # scratch: one point
    rd_lambda: float  # The weighted squared error that a bit is worth.
    diffusion: Diffusion
    baseline: Baseline


def entries_of(colors: Colors, held: NDArray[np.bool_], space: Space, keep: int = FREE) -> Entries:
    """`keep` may be the clear entry, or the number after the last."""
    if is_extra := keep == len(colors):
        colors, held = np.concatenate([colors, colors[:1]]), np.append(held, False)
    exact, solid = space.rows(colors), solid_entries(colors)
    origin, spans = exact.min(axis=0), np.ptp(exact, axis=0)
    scale = float(np.min(GRID_STEPS[: len(spans)] / np.maximum(spans, 0.25)))
    grid = np.rint((exact - origin) * scale).astype(np.int32)
    least = grid[solid, -1].min()
    if space.alpha:
        grid[~solid, -1] = np.minimum(grid[~solid, -1], least - 1)
    words = np.stack(
        [grid[:, 0] << FIRST_SHIFT | grid[:, 1] << SECOND_SHIFT | grid[:, 2], grid[:, -1]]
    )
    blocks = to_blocks(grid)
    penalties = np.full((2, len(blocks) * LANES), np.inf, np.float32)
    penalties[0, : len(colors)], penalties[1, : len(colors)] = 0, np.where(solid, 0, np.inf)
    if is_extra:
        penalties[:, keep], words[0, keep] = np.inf, KEEP_WORD
    white = space.rows(np.full((1, 4), 255, np.uint8))
    return Entries(
        exact=exact,
        rounded=grid.astype(np.float32),
        blocks=blocks,
        words=words,
        held=held.astype(np.int32),
        penalties=penalties,
        keep=keep,
        first_solid=int(solid.argmax()),
        origin=origin,
        scale=scale,
        exact_opaque=float(white[0, -1]) if space.alpha else -np.inf,
        rounded_opaque=float(least),
    )


def band_of(
    packed: Ints2,
    visibility: NDArray[Any],
    nearest: NDArray[Any],
    rows: slice,
    space: Space,
    before: tuple[Ints2, NDArray[Any]] | None = None,
) -> Band:
    """`before` is the packed colors that are shown, and the rule for each."""
    above = np.arange(rows.start - 1, rows.stop).clip(0)

    def widened(frame: NDArray[Any], kind: type) -> NDArray[Any]:
        wide = np.empty((len(above), BEFORE + frame.shape[1] + AFTER), kind)
        wide[:, BEFORE:-AFTER] = part = frame[above]
        wide[:, :BEFORE], wide[:, -AFTER:] = part[:, :1], part[:, -1:]
        return wide

    def points_of(frame: Ints2) -> Floats3:
        colors = widened(frame, np.int32)
        blocks = space.points(colors.reshape(-1)).values
        planes = blocks.swapaxes(0, 1).reshape(space.dimensions, -1)
        return np.ascontiguousarray(planes[:, : colors.size]).reshape(-1, *colors.shape)

    shown, rules = np.empty((0, 0, 0), np.float32), np.empty((0, 0), np.int32)
    if before:
        shown, rules = points_of(before[0]), widened(before[1], np.int32)
    return Band(
        points_of(packed), widened(visibility, np.float32), widened(nearest, np.int32), shown, rules
    )


def new_row(
    width: int, dimensions: int, rd_lambda: float, diffusion: Diffusion, baseline: Baseline
) -> Row:
    wanted, errors = np.zeros((2, 4, width + AFTER), np.float32)
    carries, weights, baselines = np.zeros((3, width + AFTER), np.float32)
    forced, opaque = np.zeros((2, width + AFTER), np.int32)
    asked = np.zeros((1, dimensions), np.float32)
    shown = np.full((4, width + AFTER), FAR_AWAY, np.float32)
    buffers = wanted, carries, weights, baselines, forced, opaque, shown, errors, asked
    return Row(*buffers, rd_lambda, diffusion, baseline)


@inline
def start_row(row: Row, band: Band, y: int, width: int, entries: Entries) -> None:
    dimensions = entries.blocks.shape[1]
    for x in range(0, width, LANES):
        nearest, miss = lanes.load(band.nearest, y, x + BEFORE), lanes.full(0.0)
        for axis in range(dimensions):
            exact = lanes.gather(nearest * dimensions, entries.exact, 0, axis)
            difference = lanes.load(band.points, axis, y, x + BEFORE) - exact
            miss += difference * difference
        is_forced = (miss == 0.0) & (lanes.gather(nearest, entries.held) > 0)
        if band.rules.shape[0]:
            is_forced |= lanes.load(band.rules, y, x + BEFORE) == MUST_RESTORE

        lightness = lanes.load(band.points, 0, y, x + BEFORE)
        drawn = lightness == lanes.load(band.points, 0, y, x + BEFORE - 1)
        drawn |= lightness == lanes.load(band.points, 0, y - 1, x + BEFORE)
        visibility = lanes.load(band.visibility, y, x + BEFORE) * (1 / 255)
        smooth = lanes.minimum(visibility / row.diffusion.fades_below, 1.0)
        share = lanes.where(drawn, DRAWN_SHARE, 1.0) * smooth * row.diffusion.share
        share = lanes.where(is_forced, 0.0, share)
        for axis in range(dimensions):
            above = lanes.load(row.errors, axis, x) * BELOW_RIGHT
            above += lanes.load(row.errors, axis, x + 1) * BELOW
            above += lanes.load(row.errors, axis, x + 2) * BELOW_LEFT
            point = lanes.load(band.points, axis, y, x + BEFORE)
            wanted = (point - entries.origin[axis]) * entries.scale + above * share
            rounded = lanes.gather(nearest * dimensions, entries.rounded, 0, axis)
            lanes.store(lanes.where(is_forced, rounded, wanted), row.wanted, axis, x)

        # With less diffusion, errors are smaller.
        error_factor = smooth * (row.baseline.error_factor - 1) + 1.0
        weight = visibility * (1 / (entries.scale * entries.scale))
        baseline = visibility * miss * error_factor + row.rd_lambda * row.baseline.bits
        alpha = lanes.load(band.points, dimensions - 1, y, x + BEFORE)
        lanes.store(share * RIGHT, row.carries, x)
        lanes.store(lanes.where(is_forced, FORCED_WEIGHT, weight), row.weights, x)
        lanes.store(lanes.where(is_forced, row.rd_lambda * FORCED_BITS, baseline), row.baselines, x)
        lanes.store(lanes.where(is_forced, nearest, FREE), row.forced, x)
        lanes.store(lanes.where(alpha < entries.exact_opaque, 0, 1), row.opaque, x)
        if band.rules.shape[0]:
            _offer_shown(row, band, y, x, entries, miss)


@inline
def _offer_shown(row: Row, band: Band, y: int, x: int, entries: Entries, nearest: Lanes) -> None:
    """A color that is shown is no ghost if it beats the `nearest` entry's squared distance."""
    rule, miss, off = lanes.load(band.rules, y, x + BEFORE), lanes.full(0.0), lanes.full(0.0)
    for axis in range(entries.blocks.shape[1]):
        point = lanes.load(band.points, axis, y, x + BEFORE)
        difference = lanes.load(band.shown, axis, y, x + BEFORE) - point
        off += difference * difference
    # A GIF's clear pixel would pass for black, so it is kept at a place that no entry is near.
    is_clear = lanes.load(band.nearest, y, x + BEFORE) == entries.keep
    stays, is_ghost = (rule == MUST_KEEP) | is_clear, (rule == MAY_BE_GHOST) & (nearest < off)
    goes = (rule == MUST_DRAW) | (rule == MUST_RESTORE) | is_ghost
    for axis in range(entries.blocks.shape[1]):
        shown = (lanes.load(band.shown, axis, y, x + BEFORE) - entries.origin[axis]) * entries.scale
        shown = lanes.where(goes | is_clear, FAR_AWAY, shown)
        wanted = lanes.where(stays, shown, lanes.load(row.wanted, axis, x))
        miss += (wanted - shown) * (wanted - shown)
        lanes.store(shown, row.shown, axis, x)
        lanes.store(wanted, row.wanted, axis, x)
    weight = lanes.where(stays, FORCED_WEIGHT, lanes.load(row.weights, x))
    baseline = min(lanes.load(row.baselines, x), miss * weight + row.rd_lambda * KEPT_BITS)
    lanes.store(weight, row.weights, x)
    lanes.store(baseline, row.baselines, x)
    lanes.store(lanes.where(stays, 0.0, lanes.load(row.carries, x)), row.carries, x)
    lanes.store(lanes.where(stays, entries.keep, lanes.load(row.forced, x)), row.forced, x)


@inline
def cheapest_entry(
    row: Row, x: int, entries: Entries, bit_costs: Floats1
) -> tuple[float, np.int32]:
    """The cost, over the baseline, of the best entry for one pixel, and that entry."""
    for axis in range(entries.blocks.shape[1]):
        row.asked[0, axis] = row.wanted[axis, x] + row.errors[axis, x] * row.carries[x]
    least, found = lanes.full(np.inf), lanes.full(0)
    for block in range(entries.blocks.shape[0]):
        cost = squared_distances(entries.blocks, block, row.asked, 0) * row.weights[x]
        cost += lanes.load(bit_costs, block * LANES)
        cost += lanes.load(entries.penalties, row.opaque[x], block * LANES)
        found = lanes.where(cost < least, lanes.numbers() + block * LANES, found)
        least = min(cost, least)
    lowest = lanes.lowest(least)
    entry = np.int32(lanes.lowest(lanes.where(least == lowest, found, bit_costs.shape[0])))
    if entries.keep != FREE:
        kept = bit_costs[entries.keep]
        for axis in range(entries.blocks.shape[1]):
            miss = row.asked[0, axis] - row.shown[axis, x]
            kept += miss * miss * row.weights[x]
        if kept < lowest:
            lowest, entry = kept, np.int32(entries.keep)
    return lowest - row.baselines[x], entry


Errors = tuple[Lanes, Lanes, Lanes, Lanes]


@inline
def errors_before(row: Row, x: int) -> Errors:
    """What `try_colors` starts from at that pixel."""
    left = row.errors
    return (
        lanes.full(left[0, x]),
        lanes.full(left[1, x]),
        lanes.full(left[2, x]),
        lanes.full(left[3, x]),
    )


@inline
def try_colors(
    row: Row, x: int, left: Errors, places: Lanes, words: Ints2, entries: Entries
) -> tuple[Lanes, Errors]:
    """The cost, over the baseline, of giving a pixel the color at each place, and its errors."""
    word, carry = lanes.gather(places, words, 0), row.carries[x]
    first, second = (word >> FIRST_SHIFT) * 1.0, ((word >> SECOND_SHIFT) & GRID_STEPS[1]) * 1.0
    third = (word & GRID_STEPS[2]) * 1.0
    if entries.keep != FREE:
        first = lanes.where(word == KEEP_WORD, row.shown[0, x], first)
        second = lanes.where(word == KEEP_WORD, row.shown[1, x], second)
        third = lanes.where(word == KEEP_WORD, row.shown[2, x], third)
    first = left[0] * carry + row.wanted[0, x] - first
    second = left[1] * carry + row.wanted[1, x] - second
    third = left[2] * carry + row.wanted[2, x] - third
    squared, fourth = first * first + second * second + third * third, left[3]
    if entries.blocks.shape[1] > 3:
        alpha = lanes.where(word == KEEP_WORD, row.shown[3, x], lanes.gather(places, words, 1))
        fourth = fourth * carry + row.wanted[3, x] - alpha
        squared += fourth * fourth
        if row.opaque[x]:
            squared = lanes.where(alpha < entries.rounded_opaque - 0.5, np.inf, squared)
    return squared * row.weights[x] - row.baselines[x], (first, second, third, fourth)


@inline
def commit(row: Row, x: int, entry: Any, entries: Entries) -> Any:
    """Give a pixel its entry, and return it. A forced index beats an entry in the same cell."""
    if row.forced[x] != FREE:
        entry = row.forced[x]
    for axis in range(entries.blocks.shape[1]):
        given = row.shown[axis, x] if entry == entries.keep else entries.rounded[entry, axis]
        pass_on(row, x, axis, given)
    return entry


@inline
def pass_on(row: Row, x: int, axis: int, given: Any) -> None:
    """Note a pixel's error on one axis."""
    row.errors[axis, x + 1] = row.wanted[axis, x] + row.errors[axis, x] * row.carries[x] - given
