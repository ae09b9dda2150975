"""Raise a photo's local contrast before it is mapped, so that a nose and lips survive few shades.

The detail is that of a bilateral filter (Tomasi and Manduchi, 1998) on a thumbnail. Differences
across a strong edge do not count, which avoids halos, and the thumbnail holds no grain to amplify.
"""

import math

import numpy as np

from quantize.color.luma import LUMA
from quantize.color.pixels import Colors, empty_indices, pack
from quantize.jit import LANES, Floats2, Ints1, Ints2, kernel, lanes
from quantize.jit.threads import run_slices
from quantize.mapping.mapped import FittedPalette, Mapped
from quantize.mapping.nearest import Matcher, piece_count

# The thumbnail has about this many cells, so that the look does not depend on the resolution.
CELLS = 176 * 176
# A cell is the mean of at most this many pixels along its diagonal.
MAX_TAPS = 8
# A cell is compared with these neighbors, as (down, right) in cells, and with their opposites.
NEIGHBORS = np.array([(0, 2), (2, 0), (2, 2), (2, -2), (1, 4), (4, -1)])
# A difference of this many sRGB levels is an edge, and does not count. Smaller ones count less.
EDGE_LEVELS = 64.0
# The detail is added this many times, at full hue emphasis.
GAIN = 1.05
RED, GREEN, BLUE = LUMA


class LocalContrast:
    def __init__(self, packed: Ints2, palette: FittedPalette) -> None:
        self._packed, self._locked = packed, pack(palette.locked_colors)
        self._step = max(round(math.sqrt(packed.size / CELLS)), 1)
        self._detail = _detail(packed, self._step)
        self._gain = palette.contrast * GAIN * 2 * palette.space.gray_axis[1] / 255

    def lifts(self, top: int, bottom: int) -> Floats2:
        """What is added to the lightness of these rows. A pixel of a locked color gets nothing."""
        band = self._packed[top:bottom]
        lifts = np.empty(band.shape, np.float32)
        _lift(band, top, self._detail, self._step, self._gain, self._locked, lifts)
        return lifts


def map_with_contrast(pixels: Colors, palette: FittedPalette) -> Mapped:
    """For one frame."""
    _, height, width, _ = pixels.shape
    packed, rows = pack(pixels).reshape(height, width), -(-height // piece_count(height * width))
    contrast, matcher = (
        LocalContrast(packed, palette),
        Matcher(palette.colors, palette.space, packed.size),
    )
    indices = empty_indices(packed.shape, len(palette.colors))

    def work(first: int, last: int) -> None:
        for top in range(first * rows, last * rows, rows):
            lifts = contrast.lifts(top, top + rows)
            labels = matcher.search(packed[top : top + rows].ravel(), lifts.ravel())
            indices[top : top + rows] = labels.reshape(lifts.shape)

    run_slices(work, -(-height // rows))
    return Mapped(pixels, palette, indices[None])


def _detail(packed: Ints2, step: int) -> Floats2:
    """In sRGB levels, with a row for each row of cells and a column for each of pixels."""
    rows, columns = (-(-side // step) for side in packed.shape)
    neighbors = np.rint(NEIGHBORS * math.sqrt(rows * columns / CELLS)).astype(np.int32)
    luma = np.empty((rows, columns), np.float32)
    _shrink(packed, step, luma)
    margin = int(np.abs(neighbors).max())
    padded = np.pad(luma, ((margin, margin), (margin, margin + LANES)), "edge")
    detail = np.empty((rows, packed.shape[1]), np.float32)
    _find_detail(padded, neighbors, margin, step, luma, detail)
    return detail


@kernel
def _shrink(packed: Ints2, step: int, luma: Floats2) -> None:
    (height, width), taps = packed.shape, min(step, MAX_TAPS)
    for y in range(luma.shape[0]):
        for x in range(0, luma.shape[1], LANES):
            total = lanes.full(0.0)
            for tap in range(taps):
                offset = (2 * tap + 1) * step // (2 * taps)
                columns = min((lanes.numbers() + x) * step + offset, width - 1)
                pixel = lanes.gather(columns, packed, min(y * step + offset, height - 1))
                total += (pixel & 255) * RED + ((pixel >> 8) & 255) * GREEN
                total += ((pixel >> 16) & 255) * BLUE
            lanes.store_part(total * (1 / taps), luma, y, x)


@kernel
def _find_detail(
    padded: Floats2,
    neighbors: Ints2,
    margin: int,
    step: int,
    cells: Floats2,  # scratch
    detail: Floats2,  # out
) -> None:
    for y in range(cells.shape[0]):
        for x in range(0, cells.shape[1], LANES):
            own, total = lanes.load(padded, y + margin, x + margin), lanes.full(0.0)
            for number in range(neighbors.shape[0]):
                for sign in (-1, 1):
                    down, right = sign * neighbors[number, 0], sign * neighbors[number, 1]
                    difference = own - lanes.load(padded, y + margin + down, x + margin + right)
                    weight = lanes.maximum(
                        1.0 - difference * difference * (1 / EDGE_LEVELS**2), 0.0
                    )
                    total += difference * weight * weight
            lanes.store_part(total * (0.5 / neighbors.shape[0]), cells, y, x)
        for x in range(0, detail.shape[1], LANES):
            place = lanes.maximum((lanes.numbers() + (x + 0.5)) * (1 / step) - 0.5, 0.0)
            before = min(lanes.truncate(place), cells.shape[1] - 1)
            left = lanes.gather(before, cells, y)
            beside = lanes.gather(min(before + 1, cells.shape[1] - 1), cells, y)
            lanes.store_part(left + (beside - left) * (place - before), detail, y, x)


@kernel
def _lift(
    band: Ints2, top: int, detail: Floats2, step: int, gain: float, locked: Ints1, lifts: Floats2
) -> None:
    """Fill `lifts` with what is added to the lightness of each pixel."""
    for y in range(band.shape[0]):
        place = max((top + y + 0.5) / step - 0.5, 0.0)
        above, below = int(place), min(int(place) + 1, detail.shape[0] - 1)
        for x in range(0, band.shape[1], LANES):
            pixel, upper = lanes.load_part(band, y, x), lanes.load_part(detail, above, x)
            lift = upper + (lanes.load_part(detail, below, x) - upper) * (place - above)
            lift *= (pixel >> 24) * (gain / 255)
            for color in locked:
                lift = lanes.where(pixel == color, 0.0, lift)
            lanes.store_part(lift, lifts, y, x)
