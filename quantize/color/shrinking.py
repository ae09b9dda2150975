"""Scale a frame down so that it looks as it does from afar.

The eye averages light. A mean of sRGB levels would show a black-and-white dither at half its
brightness, and skipping pixels would turn its pattern into blotches. So every pixel counts, in
linear light, under a tent filter, which leaves far less moiré than a box.
"""

import numpy as np

from quantize.color.pixels import Colors, Indices, bands, expand, pack
from quantize.color.srgb import from_srgb, to_srgb
from quantize.jit import Floats1, Floats2, Ints1, kernel

_LIGHT = from_srgb(np.arange(256) / 255).astype(np.float32)
# Light is divided by no less alpha than this, since a clear area has none.
MIN_ALPHA = 1e-9


def size_within(width: int, height: int, side: int) -> tuple[int, int]:
    scale = min(side / max(width, height), 1)
    return max(round(width * scale), 1), max(round(height * scale), 1)


def shrink(frame: Colors | Indices, side: int, colors: Colors | None = None) -> Colors:
    """RGBA pixels, or indices into `colors`, as RGBA of at most `side` pixels a side."""

    def pixels(rows: slice) -> Colors:
        return np.array(frame[rows], np.uint8) if colors is None else expand(frame[rows], colors)

    height, width = frame.shape[:2]
    new_width, new_height = size_within(width, height, side)
    if (new_width, new_height) == (width, height):
        return pixels(slice(None))

    (columns, across), (rows, down) = _tents(width, new_width), _tents(height, new_height)
    sums = np.zeros((new_height + 2, (new_width + 2) * 4), np.float32)
    line = np.empty(sums.shape[1], np.float32)
    for band in bands(height, width):
        _add_rows(pack(pixels(band)), _LIGHT, columns, across, rows[band], down[band], line, sums)
    inner = sums.reshape(new_height + 2, -1, 4)[1:-1, 1:-1]
    small = np.empty(inner.shape, np.uint8)
    small[..., :3] = to_srgb(inner[..., :3] / np.maximum(inner[..., 3:], MIN_ALPHA)) * 255 + 0.5
    small[..., 3] = inner[..., 3] / np.outer(_totals(rows, down), _totals(columns, across)) + 0.5
    return small


def _tents(count: int, new_count: int) -> tuple[Ints1, Floats1]:
    """Each pixel lies between two new ones: the first of them, and the share of the second.

    New pixels count from 1, since the outermost old ones lie beyond their centers.
    """
    places = (np.arange(count) + 0.5) * (new_count / count) + 0.5
    return places.astype(np.int32), (places % 1).astype(np.float32)


def _totals(firsts: Ints1, shares: Floats1) -> Floats1:
    """The weight that each new pixel receives."""
    totals = np.bincount(np.append(firsts, firsts + 1), np.append(1 - shares, shares))
    return totals[1:-1].astype(np.float32)


@kernel
def _add_rows(
    packed: Ints1,
    light: Floats1,
    columns: Ints1,
    across: Floats1,
    rows: Ints1,
    down: Floats1,
    line: Floats1,  # scratch
    sums: Floats2,  # in, out: light times alpha, and alpha
) -> None:
    width = len(columns)
    for y in range(len(rows)):
        line[:] = 0
        for x in range(width):
            color, at = packed[y * width + x], columns[x] * 4
            alpha = np.float32((color >> 24) & 255)
            second = alpha * across[x]
            first = alpha - second
            for channel in range(3):
                value = light[(color >> (8 * channel)) & 255]
                line[at + channel] += value * first
                line[at + 4 + channel] += value * second
            line[at + 3] += first
            line[at + 7] += second
        upper, lower, share = sums[rows[y]], sums[rows[y] + 1], down[y]
        for at in range(len(line)):
            upper[at] += line[at] * (np.float32(1) - share)
            lower[at] += line[at] * share
