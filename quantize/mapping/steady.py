"""Take a camera's noise out of what stands still, so that it is mapped alike in every frame.

Noise of a few levels moves an outline back and forth, and redraws a dither from scratch. So a pixel
keeps the color that it had until its neighborhood has changed by more than noise does. It is
compared with that kept color, and not with the frame before, so a slow fade still gets through.
"""

import numpy as np

from quantize.color.frames import changed
from quantize.color.pixels import Colors, contrast, pack
from quantize.jit import LANES, Floats3, Ints2, kernel, lanes

# A neighborhood reaches this many pixels each way.
REACH = 2
# With one color, a neighborhood counts as still up to this root mean square difference, in levels
# of each channel. It shrinks with the cube root of the colors, as the distance between them does.
NOISE_LEVELS = 20.0
# But it is never more than this, or what moves would leave faint marks behind.
MAX_NOISE_LEVELS = 8.0
# Noise averages out and a fade does not, so the mean difference may be only this share of that.
DRIFT_SHARE = 0.5

_SIDE = 2 * REACH + 1
# The planes of differences.
_SQUARED, _SIGNED = 0, 1


def steadied(pixels: Colors, color_count: int) -> Colors:
    _, height, width, _ = pixels.shape
    levels = min(NOISE_LEVELS / color_count ** (1 / 3), MAX_NOISE_LEVELS)
    limits = 3 * _SIDE**2 * levels**2, 3 * _SIDE**2 * levels * DRIFT_SHARE
    kept: Colors = pixels[0].copy()
    differences = np.zeros((2, height + 2 * REACH, width + 2 * REACH + 2 * LANES), np.float32)
    sums = np.empty((2, 1, differences.shape[2]), np.float32)

    def steady(frame: Colors) -> Colors:
        new, old = (pack(it).reshape(height, width) for it in (frame, kept))
        _differences(new, old, differences)
        _follow(new, differences, *limits, sums, old)
        return kept

    return changed(pixels, steady)


@kernel
def _differences(new: Ints2, old: Ints2, differences: Floats3) -> None:
    """Fill the planes within their margins, which stay zero."""
    for y in range(new.shape[0]):
        for x in range(0, new.shape[1], LANES):
            first, second = lanes.load_part(new, y, x), lanes.load_part(old, y, x)
            signed = lanes.full(0.0)
            for shift in range(0, 24, 8):
                signed += (((first >> shift) & 255) - ((second >> shift) & 255)) * 1.0
            inside = lanes.numbers() + x < new.shape[1]
            squared = lanes.where(inside, contrast(first, second), 0.0)
            lanes.store(squared, differences, _SQUARED, y + REACH, x + REACH)
            lanes.store(
                lanes.where(inside, signed, 0.0), differences, _SIGNED, y + REACH, x + REACH
            )


@kernel
def _follow(
    new: Ints2,
    differences: Floats3,
    most_squared: float,
    most_signed: float,
    sums: Floats3,  # scratch: of one row's columns
    kept: Ints2,  # in and out
) -> None:
    for y in range(new.shape[0]):
        for plane in range(2):
            for x in range(0, new.shape[1] + LANES, LANES):
                total = lanes.full(0.0)
                for down in range(_SIDE):
                    total += lanes.load(differences, plane, y + down, x)
                lanes.store(total, sums, plane, 0, x)
        for x in range(0, new.shape[1], LANES):
            squared = signed = lanes.full(0.0)
            for right in range(_SIDE):
                squared += lanes.load(sums, _SQUARED, 0, x + right)
                signed += lanes.load(sums, _SIGNED, 0, x + right)
            first, second = lanes.load_part(new, y, x), lanes.load_part(kept, y, x)
            moved = (squared > most_squared) | (lanes.absolute(signed) > most_signed)
            moved = moved | ((first >> 24) != (second >> 24))  # Alpha has no noise.
            lanes.store_part(lanes.where(moved, first, second), kept, y, x)
