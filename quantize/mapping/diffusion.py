"""Error diffusion: each pixel takes its nearest entry after adding the error of those before it.

Error is carried in linear light, so tone is true from a distance. It is brought into the working
space with the slope that the space has at the pixel that receives it.

The rows of a band are the lanes of a vector, each SKEW pixels behind the one above, so that a step
needs only earlier steps. Bands follow each other in the same way on several threads. The result
is that of one plain scan, with no seams.
"""

from collections.abc import Iterator
from random import Random
from typing import NamedTuple

import numpy as np

from quantize.color.pixels import CLEAR, HASH_FACTOR, Colors, Indices, contrast, empty_indices, pack
from quantize.color.spaces import LUMINANCE, OPSIN_BIAS, Conversion, convert, cube_root_slope, mix
from quantize.color.srgb import to_srgb
from quantize.engine.cells import NO_CELLS, SCRATCH, Cells, cells_around, nearest_in_cells
from quantize.engine.nearest import PRUNE_MIN_CENTERS, Search, prepare_search, search_among
from quantize.engine.seeding import uniform
from quantize.jit import (
    LANES,
    Blocks,
    Floats2,
    Floats3,
    Ints1,
    Ints2,
    Lanes,
    Longs1,
    Mask,
    Shorts2,
    inline,
    kernel,
    lanes,
)
from quantize.jit.threads import run_pipelined
from quantize.mapping.contrast import Entries, Hue, contrast_with, entries_of, for_dithering, hue_of
from quantize.mapping.mapped import FittedPalette

# Where a pixel's error goes, as (down, right, share).
FLOYD_STEINBERG = ((0, 1, 7 / 16), (1, -1, 3 / 16), (1, 0, 5 / 16), (1, 1, 1 / 16))
ATKINSON = tuple((*place, 1 / 8) for place in ((0, 1), (0, 2), (1, -1), (1, 0), (1, 1), (2, 0)))

# The share of its chroma error that a pixel takes. With all of it, a faint tint on a gray wall
# would build up until a far-off entry lands as a stray dot.
CHROMA_CARRY = 0.8
# In a synthetic area, a pixel this close to its entry ends the error, which would only fill the
# area with noise. It is about an 8-bit step and a half, where black to white is 1.
CLOSE_ENOUGH = 0.005
# An edge hides error, and noise beside it shows. A pixel takes half of its error when it differs
# from a neighbor by this many times the widest gap between the palette's tones.
EDGE_GAPS = 6.0
# An area is synthetic where a pixel is within this contrast of a neighbor: a step in each channel.
SYNTHETIC_CONTRAST = 3.0
# Waste weighs enough to keep most green off skin with the PICO-8 palette.
WASTE_WEIGHT = 2.0

# This many columns are repeated past each side, where lost error would otherwise change the tone.
MARGIN = 8

# Each row of a band runs this many pixels behind the one above.
SKEW = 2
# No error travels more rows than this.
REACH = 2
# The errors of this many steps are kept: a power of two over the longest delay, REACH * SKEW.
HISTORY = 8
# The pixels of this many steps are kept, to compare each with its neighbors.
PAST = SKEW + 1
# This many steps are converted at a time, and then reported to the band below.
RUN = 32
# The kernel polls the band above this often and then returns, so that its thread can sleep.
MAX_POLLS = 20_000
# Alpha is the last component of an error, after the three of light.
ALPHA = 3
# The bits of a slot in the hash table of entries.
HASH_BITS = 13
# The rows of a diffuser's constants, after three for the matrix from light to the working space.
TO_LUMINANCE, MIDDLE, LOWEST, HIGHEST = 3, 4, 5, 6


class Diffuser(NamedTuple):
    """What diffusion knows of its palette and its working space."""

    edge_contrast: float
    to_space: Conversion
    to_light: Conversion
    # MIDDLE is that of the space, then its radius. LOWEST and HIGHEST hold the palette's range of
    # luminance and, in column ALPHA, of alpha.
    constants: Floats2
    taps: Floats2
    entries: Entries
    cells: Cells
    linear_palette: Floats2  # Light and alpha.
    hashed_entries: Ints2  # Packed. Those that share a slot are in different rows.


class Band(NamedTuple):
    source: Ints2
    labels: Shorts2  # out
    above: Floats3  # in and out: the errors of the REACH rows above the next band to pass by
    progress: Longs1  # The steps done by the band above, and by this one.


class Scratch(NamedTuple):
    search: Search
    cells: Ints1
    packed: Ints1  # The pixels of a run of steps, after those of the PAST steps before it.
    labels: Ints1
    points: Blocks
    light: Floats3
    errors: Floats3  # By step and component: the rows above, then the lanes.


def floyd_steinberg(pixels: Colors, palette: FittedPalette, strength: float) -> Indices:
    return _diffuse(pixels, palette, np.array(FLOYD_STEINBERG) * (1, 1, strength))


def atkinson(pixels: Colors, palette: FittedPalette, strength: float) -> Indices:
    """Bill Atkinson's pattern passes on only 3/4 of the error, for clean lights and darks."""
    return _diffuse(pixels, palette, np.array(ATKINSON) * (1, 1, strength))


def _diffuse(pixels: Colors, palette: FittedPalette, taps: Floats2) -> Indices:
    frames, height, width, _ = pixels.shape
    packed = pack(pixels).reshape(frames, height, width)
    indices = empty_indices(packed.shape, len(palette.colors))
    diffuser, dimensions = _diffuser(palette, taps, packed.size), palette.space.dimensions
    above = np.zeros((frames, REACH, dimensions, width + 2 * MARGIN), np.float32)
    # From no error at all, an even tone would start as regular rows of dots.
    closest_tones = np.diff(np.sort(diffuser.linear_palette[:, 1])).min(initial=1)
    above[:, -1, :3] = (uniform(Random(0), above.shape[3]) - 0.5) * closest_tones
    bands = -(-height // LANES)
    progress = np.zeros((frames, 1 + bands), np.int64)
    progress[:, 0] = np.iinfo(np.int64).max  # The first band waits for nothing.

    def run_band(number: int) -> Iterator[None]:
        place, frame = divmod(number, frames)
        rows = slice(place * LANES, (place + 1) * LANES)
        labels = np.empty(packed[frame, rows].shape, np.uint16)
        band = Band(packed[frame, rows], labels, above[frame], progress[frame, place:])
        scratch = Scratch(
            search_among(diffuser.entries.points),
            np.empty(SCRATCH, np.int32),
            np.zeros((PAST + RUN) * LANES, np.int32),
            np.empty(LANES, np.int32),
            np.empty((RUN, dimensions, LANES), np.float32),
            np.empty((RUN, 3, LANES), np.float32),
            np.zeros((HISTORY, dimensions, REACH + LANES), np.float32),
        )
        advance = _advance.bind(diffuser, band, scratch)
        while not advance():
            yield
        indices[frame, rows] = labels

    run_pipelined(run_band, frames * bands)
    return indices


def _diffuser(fitted: FittedPalette, taps: Floats2, pixel_count: int) -> Diffuser:
    palette, space = fitted.colors, for_dithering(fitted.space, fitted.colors)
    entries = np.column_stack([space.light.rows(palette), palette[:, 3] / 255]).astype(np.float32)
    constants = np.zeros((HIGHEST + 1, 4), np.float32)
    # Every space compresses light about as a cube root does, so one slope, scaled, serves all.
    span = np.linalg.solve(space.second, np.diff(space.black_and_white, axis=0)[0]).mean()
    constants[:3, :3] = space.second * span / ((1 + OPSIN_BIAS) ** (1 / 3) - OPSIN_BIAS ** (1 / 3))
    constants[TO_LUMINANCE, :3] = np.linalg.solve(space.first.T, LUMINANCE)
    constants[MIDDLE] = np.append(*space.gray_axis)
    visible = entries[palette[:, 3] >= min(1, palette[:, 3].max())]
    luminances = visible[:, :3] @ constants[TO_LUMINANCE, :3]
    constants[LOWEST:, 0] = luminances.min(), luminances.max()
    constants[LOWEST:, ALPHA] = entries[:, ALPHA].min(), entries[:, ALPHA].max()
    levels = np.sort(to_srgb(luminances.clip(0, 1))) * 255
    edge_contrast = 3 * (EDGE_GAPS * max(np.diff(levels).max(initial=0), 1)) ** 2
    choices = entries_of(fitted, space, WASTE_WEIGHT)
    is_many = len(palette) >= PRUNE_MIN_CENTERS
    return Diffuser(
        edge_contrast,
        space.conversion,
        space.light.conversion,
        constants,
        taps.astype(np.float32),
        choices,
        cells_around(choices.points, pixel_count) if is_many else NO_CELLS,
        entries,
        _hashed(np.unique(pack(palette))),
    )


def _hashed(packed: Ints1) -> Ints2:
    rows = []
    while len(packed):
        slots = (packed.view(np.uint32) * np.uint32(HASH_FACTOR)) >> (32 - HASH_BITS)
        rows.append(np.full(1 << HASH_BITS, packed[0]))  # An entry fills the unused slots.
        rows[-1][slots] = packed
        packed = packed[rows[-1][slots] != packed]
    return np.stack(rows)


@kernel
def _advance(diffuser: Diffuser, band: Band, scratch: Scratch) -> int:
    """Go on with the band as far as the one above allows. Returns whether it is finished."""
    rows, width = band.source.shape
    steps, packed = width + 2 * MARGIN + SKEW * LANES, scratch.packed
    prepare_search(scratch.search)
    for first in range(band.progress[1] - (0 if band.progress[1] else REACH * SKEW), steps, RUN):
        needed, polls = min(first + RUN + SKEW * LANES + REACH * SKEW, steps), 0
        while lanes.observe(band.progress, 0) < needed:
            polls += 1
            if polls == MAX_POLLS:
                return 0

        for step in range(PAST):
            lanes.store(lanes.load(packed, (RUN + step) * LANES), packed, step * LANES)
        row = lanes.numbers()
        for step in range(RUN):
            x = first + step - SKEW * row
            inside = (x > -1) & (x < width + 2 * MARGIN) & (row < rows)
            x = lanes.clip(x - MARGIN, 0, width - 1)
            pixels = lanes.gather(lanes.where(inside, row * width + x, 0), band.source)
            lanes.store(lanes.where(inside, pixels, CLEAR), packed, (PAST + step) * LANES)
        convert(packed[PAST * LANES :], diffuser.to_space, scratch.points)
        convert(packed[PAST * LANES :], diffuser.to_light, scratch.light)

        for step in range(RUN):
            _step(diffuser, scratch, step, first + step)
            _exchange(band, scratch, first + step)
        lanes.publish(first + RUN, band.progress, 1)
    return 1


@inline
def _exchange(band: Band, scratch: Scratch, now: int) -> None:
    """Write a step's labels, leave the last rows' errors to the next band, and fetch ours."""
    rows, width = band.source.shape
    x = now - MARGIN
    for row in range(max(0, (x - width) // SKEW + 1), min(rows, x // SKEW + 1)):
        band.labels[row, x - SKEW * row] = scratch.labels[row]
    width += 2 * MARGIN
    errors = scratch.errors[now & (HISTORY - 1)]
    for row in range(REACH):
        ahead, behind = now + SKEW * (REACH - row), now - SKEW * (LANES - REACH + row)
        for part in range(scratch.points.shape[1]):
            errors[part, row] = band.above[row, part, ahead] if 0 <= ahead < width else 0
            if 0 <= behind < width:
                band.above[row, part, behind] = errors[part, LANES + row]


@inline
def _received(diffuser: Diffuser, errors: Floats3, now: int, part: int) -> Lanes:
    total = lanes.full(0.0)
    for tap in range(diffuser.taps.shape[0]):
        down, right = int(diffuser.taps[tap, 0]), int(diffuser.taps[tap, 1])
        then = (now - right - SKEW * down) & (HISTORY - 1)
        total += lanes.load(errors, then, part, REACH - down) * diffuser.taps[tap, 2]
    return total


@inline
def _lack(light: Lanes, error: Lanes) -> Lanes:
    """The part of a move that `_move` leaves out."""
    return error * cube_root_slope(light) - _move(light, error)


@inline
def _move(light: Lanes, error: Lanes) -> Lanes:
    """How far an error takes the cube root of a channel.

    It stops at zero. In a shadow the slope is so steep that one colored dot would otherwise call
    for its opposite, and that for another.
    """
    return max(error, -3.0 * (light + OPSIN_BIAS)) * cube_root_slope(light)


@inline
def _is_entry(hashed_entries: Ints2, pixels: Lanes) -> Mask:
    slots = (pixels * HASH_FACTOR) >> (32 - HASH_BITS)
    found = lanes.gather(slots, hashed_entries, 0) == pixels
    for row in range(1, hashed_entries.shape[0]):
        found |= lanes.gather(slots, hashed_entries, row) == pixels
    return found


@inline
def _nearest(diffuser: Diffuser, scratch: Scratch, step: int, hue: Hue, opaque: Mask) -> Lanes:
    entries, search = diffuser.entries, scratch.search
    if search.columns.shape[0]:  # Many entries lie close together, and waste little.
        label = nearest_in_cells(scratch.points, step, search, diffuser.cells, scratch.cells)
        if not lanes.bits(opaque & (lanes.gather(label, entries.solid) == 0)):
            return label
    label, least = lanes.full(0), lanes.full(np.inf)
    for entry in range(entries.solid.shape[0]):
        own = contrast_with(scratch.points, step, hue, opaque, entries, entry)
        label, least = lanes.where(own < least, entry, label), min(own, least)
    return label


@inline
def _step(diffuser: Diffuser, scratch: Scratch, step: int, now: int) -> None:
    """Choose an entry for the pixel in each lane, and record the errors that they pass on."""
    constants, points, errors = diffuser.constants, scratch.points, scratch.errors
    has_alpha, here = points.shape[1] > ALPHA, (PAST + step) * LANES
    pixels, left = lanes.load(scratch.packed, here), lanes.load(scratch.packed, here - LANES)
    up = lanes.where(lanes.numbers() > 0, lanes.load(scratch.packed, here - SKEW * LANES - 1), left)
    opaque, alpha = (pixels >> 24) == 255, (pixels >> 24) * (1 / 255)
    a, b = lanes.load(scratch.light, step, 0), lanes.load(scratch.light, step, 1)
    c = lanes.load(scratch.light, step, 2)

    # The error that the pixel takes, in the three channels of light and in alpha.
    error_a, error_b = _received(diffuser, errors, now, 0), _received(diffuser, errors, now, 1)
    error_c, error_alpha = _received(diffuser, errors, now, 2), lanes.full(0.0)
    to_left, to_up = contrast(pixels, left), contrast(pixels, up)
    share = diffuser.edge_contrast / (diffuser.edge_contrast + max(to_left, to_up))
    gray = mix(constants, TO_LUMINANCE, error_a, error_b, error_c) * (share * (1 - CHROMA_CARRY))
    if has_alpha:
        error_alpha = lanes.where(opaque, 0.0, _received(diffuser, errors, now, ALPHA) * share)
        gray = lanes.where(opaque, gray, 0.0)  # Few translucent entries could work it off.
    share *= CHROMA_CARRY
    error_a, error_b = error_a * share + gray, error_b * share + gray
    error_c = error_c * share + gray

    # A pixel whose own color is an entry keeps it.
    is_exact = _is_entry(diffuser.hashed_entries, pixels)
    hue = hue_of(points, step, diffuser.entries)
    move_a, move_b, move_c = _move(a, error_a), _move(b, error_b), _move(c, error_c)
    # What all three lack beyond zero is gray, and still counts, or a vivid dark ink is never taken.
    lack = max(_lack(a, error_a), max(_lack(b, error_b), _lack(c, error_c)))
    move_a, move_b, move_c = move_a + lack, move_b + lack, move_c + lack
    for axis in range(points.shape[1]):
        point = lanes.load(points, step, axis)
        move = mix(constants, axis, move_a, move_b, move_c) if axis < ALPHA else lanes.full(0.0)
        if has_alpha:  # All coordinates are proportional to alpha.
            move += point * error_alpha / lanes.maximum(alpha, 1 / 255)
        lanes.store(lanes.where(is_exact, point, point + move), points, step, axis)
    label = _nearest(diffuser, scratch, step, hue, opaque)
    lanes.store(label, scratch.labels)

    # What lies beyond the palette's range can never be worked off, and is left out.
    luminance = mix(constants, TO_LUMINANCE, a, b, c)
    shift = lanes.clip(luminance, constants[LOWEST, 0], constants[HIGHEST, 0]) - luminance
    own_a = a + shift - lanes.gather(label * 4, diffuser.linear_palette, 0, 0)
    own_b = b + shift - lanes.gather(label * 4, diffuser.linear_palette, 0, 1)
    own_c = c + shift - lanes.gather(label * 4, diffuser.linear_palette, 0, 2)
    own_alpha = lanes.full(0.0)
    if has_alpha:
        coverage = lanes.gather(label * 4, diffuser.linear_palette, 0, ALPHA)
        reachable = lanes.clip(alpha, constants[LOWEST, ALPHA], constants[HIGHEST, ALPHA])
        own_alpha = reachable - coverage
        own_a, own_b, own_c = own_a * coverage, own_b * coverage, own_c * coverage

    miss = max(lanes.absolute(_move(a, own_a)), lanes.absolute(_move(c, own_c)))
    miss = max(miss, max(lanes.absolute(_move(b, own_b)), lanes.absolute(own_alpha)))
    is_synthetic = min(to_left, to_up) <= SYNTHETIC_CONTRAST
    ends = (is_synthetic & (miss < CLOSE_ENOUGH)) | (pixels == CLEAR)
    passed = (error_a + own_a, error_b + own_b, error_c + own_c, error_alpha + own_alpha)
    for part in range(points.shape[1]):
        lanes.store(lanes.where(ends, 0.0, passed[part]), errors, now & (HISTORY - 1), part, REACH)
