"""Improve a mapping by direct binary search (Analoui and Allebach, 1992), and its palette with it.

The cost is the squared error seen through two blurs, in linear light, plus a little of each pixel's
own. A pixel takes another entry, or swaps with a neighbor, whenever that lowers the cost. The
cost's gradient is kept for every pixel, so trying a change takes a few multiplications.
"""

from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quantize.color.pixels import Colors, is_opaque, pack
from quantize.color.spaces import OPSIN_BIAS, Space
from quantize.engine.points import pair_distances
from quantize.fitting.settle import moved_to
from quantize.jit import LANES, Doubles2, Floats2, Floats3, Ints2, inline, kernel, lanes
from quantize.jit.threads import run_slices
from quantize.mapping.contrast import for_dithering, opponent_light
from quantize.mapping.mapped import FittedPalette, Mapped

# The blurs have these deviations, in pixels. The first sees grain, and the second tone and tint.
DEVIATIONS = (0.7, 2.3)
# The weight of each blur for lightness, red-green, blue-yellow and alpha.
BLUR_WEIGHTS = ((0.5, 0.25, 0.0, 0.5), (0.7, 1.0, 2.8, 0.7))
# The weight of a pixel's own error. Without it, far-off entries would mix into true colors.
PIXEL_WEIGHT = 0.09
# A pixel tries so many of the entries near its own.
ALTERNATIVES = 6
# It tries none farther than this, where black to white is 1. The search would remove the sparse
# dots that carry a tone between such entries, so those are only swapped.
MAX_STEP = 0.2
# Entries move this many times as far as they would if all moved together, which few do.
OVERSHOOT = 2.0

# A change reaches this far. With four numbers a pixel, a row of that is just under two vectors.
RADIUS = 7
AXES = 4
# A thread works on so many rows. Bands that touch are never worked on at once.
BAND_ROWS = 64


class PaletteTables(NamedTuple):
    points: Floats2
    light: Floats2
    alternatives: Ints2  # For each entry, ending at the first that is the entry itself.
    solid: Ints2  # One column: whether an opaque pixel may take each entry.


class Band(NamedTuple):
    """Rows of a frame, with those around them that the blurs reach."""

    points: Floats3
    light: Floats3
    slopes: Floats2  # From light to what is seen, at each pixel.
    opaque: Ints2
    labels: Ints2  # in and out
    gradient: Floats2  # scratch: AXES numbers a pixel, with a margin of RADIUS pixels


def refine(mapped: Mapped, sweeps: int) -> tuple[Mapped, FittedPalette]:
    """The mapping after that many sweeps, changed in place, and a better palette for it."""
    colors, indices = mapped.palette.colors, mapped.indices
    space = for_dithering(mapped.palette.space, colors)
    light = opponent_light(colors, space.alpha)
    palette = _palette(colors, space, light)
    frames, height, _ = indices.shape
    packed, tops = pack(mapped.pixels).reshape(indices.shape), range(0, height, BAND_ROWS)
    sums = np.zeros((frames, len(tops), len(colors), 1 + space.dimensions))

    def run(bands: list[tuple[int, int]], start: int, stop: int) -> None:
        for frame, number in bands[start:stop]:
            first, last = tops[number], min(tops[number] + BAND_ROWS, height)
            above = min(first, RADIUS)
            rows = slice(first - above, last + RADIUS)
            band = _band(packed[frame, rows], indices[frame, rows], space, light)
            own = slice(above, above + last - first)
            _search(band, palette, _stencil(), own.start, own.stop, sweeps, sums[frame, number])
            indices[frame, first:last] = band.labels[own]

    for parity in (0, 1):
        bands = [(frame, n) for frame in range(frames) for n in range(parity, len(tops), 2)]
        run_slices(partial(run, bands), len(bands))
    centers = _descended(colors, space, sums.sum(axis=(0, 1)))
    return replace(mapped, is_nearest=False), moved_to(mapped.palette, centers, space)


def _descended(colors: Colors, space: Space, sums: Doubles2) -> Floats2:
    """The entries, one step down the gradient."""
    curvature = (np.sum(BLUR_WEIGHTS, axis=0) + PIXEL_WEIGHT)[:3] * np.maximum(sums[:, :1], 1)
    centers = space.rows(colors)
    centers[:, :3] -= OVERSHOOT * sums[:, 1:4] / curvature
    return centers


def _palette(colors: Colors, space: Space, light: Space) -> PaletteTables:
    points, own = space.rows(colors), np.arange(len(colors))[:, None]
    distances = pair_distances(points)
    np.fill_diagonal(distances, np.inf)
    nearest = np.empty((len(colors), min(ALTERNATIVES, len(colors))), np.intp)
    near_enough = np.empty(nearest.shape, bool)
    for column in range(nearest.shape[1]):
        nearest[:, column] = distances.argmin(axis=1)
        place = own[:, 0], nearest[:, column]
        near_enough[:, column], distances[place] = distances[place] < MAX_STEP**2, np.inf
    alternatives = np.where(near_enough, nearest, own)
    solid = is_opaque(pack(colors))[:, None]
    return PaletteTables(
        points, light.rows(colors), alternatives.astype(np.int32), solid.astype(np.int32)
    )


def _band(packed: Ints2, indices: NDArray[np.integer], space: Space, light: Space) -> Band:
    (height, width), flat = packed.shape, packed.reshape(-1)
    points, linear = (it.points(flat).rows().reshape(height, width, -1) for it in (space, light))
    luminance = linear[..., 0] + (0.5 if space.alpha else 0.0)  # With alpha, over middle gray.
    slopes = 1 / (3 * np.cbrt(np.maximum(luminance, 0) + np.float32(OPSIN_BIAS)) ** 2)
    gradient = np.zeros((height + 2 * RADIUS, (width - 1) * AXES + 2 * LANES), np.float32)
    opaque = is_opaque(flat).reshape(height, width).astype(np.int32)
    return Band(points, linear, slopes, opaque, indices.astype(np.int32), gradient)


@cache
def _stencil() -> Floats2:
    """How the errors of two pixels add up, by their offset: each blur's autocorrelation."""
    stencil = np.zeros((2 * RADIUS + 1, 2 * LANES // AXES, AXES))
    for deviation, weights in zip(DEVIATIONS, BLUR_WEIGHTS, strict=True):
        blur = np.exp(-0.5 * np.square((np.arange(RADIUS + 1) - RADIUS / 2) / deviation))
        twice = np.convolve(blur, blur) / blur.sum() ** 2
        stencil[:, : len(twice)] += np.outer(twice, twice)[..., None] * weights
    return stencil.reshape(len(stencil), -1).astype(np.float32)


@inline
def _add_error(
    band: Band, stencil: Floats2, y: int, x: int, new: Floats2, row: int, old: Floats2, old_row: int
) -> None:
    """Bring the gradient up to date with a pixel whose light goes from one row to another."""
    change, axes = lanes.full(0.0), lanes.numbers() & (AXES - 1)
    for axis in range(new.shape[1]):
        step = (new[row, axis] - old[old_row, axis]) * band.slopes[y, x]
        change = lanes.where(axes == axis, step, change)
    for down in range(2 * RADIUS + 1):
        for part in (0, LANES):
            total = lanes.load(band.gradient, y + down, x * AXES + part)
            total += change * lanes.load(stencil, down, part)
            lanes.store(total, band.gradient, y + down, x * AXES + part)


@inline
def _distance(band: Band, palette: PaletteTables, y: int, x: int, entry: int) -> np.float32:
    total = np.float32(0)
    for axis in range(palette.points.shape[1]):
        difference = palette.points[entry, axis] - band.points[y, x, axis]
        total += difference * difference
    return total if palette.solid[entry, 0] or not band.opaque[y, x] else np.float32(np.inf)


@inline
def _change(
    band: Band, palette: PaletteTables, stencil: Floats2, y: int, x: int, old: int, new: int
) -> float | np.float32:
    """What it would add to the cost to change only this pixel."""
    own = _distance(band, palette, y, x, old)
    if own == 0:  # A pixel whose own color is an entry keeps it.
        return np.inf
    total = (_distance(band, palette, y, x, new) - own) * np.float32(PIXEL_WEIGHT)
    for axis in range(palette.light.shape[1]):
        step = (palette.light[new, axis] - palette.light[old, axis]) * band.slopes[y, x]
        gradient = band.gradient[y + RADIUS, (x + RADIUS) * AXES + axis]
        total += step * (gradient + gradient + step * stencil[RADIUS, RADIUS * AXES + axis])
    return total


@kernel
def _search(
    band: Band,
    palette: PaletteTables,
    stencil: Floats2,
    top: int,
    bottom: int,
    sweeps: int,
    sums: Doubles2,  # out: for each entry, its pixels and the cost's gradient
) -> None:
    labels, light = band.labels, palette.light
    height, width = labels.shape
    for y in range(height):
        for x in range(width):
            _add_error(band, stencil, y, x, light, labels[y, x], band.light[y], x)

    for _ in range(sweeps):
        for y in range(top, bottom):
            for x in range(width):
                old = labels[y, x]
                best: float | np.float32 = 0.0
                new, partner_y, partner_x = old, -1, -1
                for entry in palette.alternatives[old]:
                    if entry == old:
                        break
                    change = _change(band, palette, stencil, y, x, old, entry)
                    if change < best:
                        best, new = change, entry
                # Each pair of neighbors is tried once, from the earlier pixel.
                for down, right in ((0, 1), (1, -1), (1, 0), (1, 1)):
                    v, u = y + down, x + right
                    if v >= bottom or not 0 <= u < width or labels[v, u] == old:
                        continue
                    entry, shared = labels[v, u], np.float32(0)
                    for axis in range(light.shape[1]):
                        step = light[entry, axis] - light[old, axis]
                        shared += (
                            step * step * stencil[RADIUS + down, (RADIUS + right) * AXES + axis]
                        )
                    change = _change(band, palette, stencil, y, x, old, entry)
                    change += _change(band, palette, stencil, v, u, entry, old)
                    change -= 2 * shared * band.slopes[y, x] * band.slopes[v, u]
                    if change < best:
                        best, new, partner_y, partner_x = change, entry, v, u
                if new != old:
                    labels[y, x] = new
                    _add_error(band, stencil, y, x, light, new, light, old)
                if partner_y >= 0:
                    labels[partner_y, partner_x] = old
                    _add_error(band, stencil, partner_y, partner_x, light, old, light, new)

    for y in range(top, bottom):
        for x in range(width):
            entry = labels[y, x]
            sums[entry, 0] += 1
            for axis in range(light.shape[1]):
                own = palette.points[entry, axis] - band.points[y, x, axis]
                blurred = band.gradient[y + RADIUS, (x + RADIUS) * AXES + axis]
                sums[entry, 1 + axis] += blurred + PIXEL_WEIGHT * own
