"""Take a camera's noise out of what stands still, so that it is mapped alike in every frame.

Noise of a few levels moves an outline back and forth, and redraws a dither from scratch. So a pixel
keeps the color that it had until its surroundings have changed by more than noise does: strongly
nearby, as where something moves, or one way over a wide area, as in a fade. It is compared with
that kept color and not with the frame before, so the slowest change adds up and gets through.
"""

import numpy as np

from quantize.color.frames import changed
from quantize.color.pixels import Colors, contrast, pack
from quantize.jit import LANES, Floats2, Ints2, inline, kernel, lanes

# Motion is looked for this many pixels each way.
MOTION_REACH = 2
# It is a root mean square difference of over this many levels in each channel.
MOTION_LEVELS = 7.0
# Drift is looked for this many pixels each way, over which noise averages out.
DRIFT_REACH = 7
# It is a mean difference of over this many levels. More would leave a fade mottled.
DRIFT_LEVELS = 1.25
# A pixel adds no more than this many levels to it, or motion would stir up its whole surroundings.
MAX_PIXEL_DRIFT = 4.0
# From this many colors on, both limits shrink as the distance between the colors does.
FEW_COLORS = 16


def steadied(pixels: Colors, color_count: int) -> Colors:
    _, height, width, _ = pixels.shape
    scale = min(FEW_COLORS / color_count, 1) ** (1 / 3)
    most_motion = 3 * (scale * MOTION_LEVELS) ** 2 * (2 * MOTION_REACH + 1) ** 2
    most_drift = 3 * scale * DRIFT_LEVELS
    kept: Colors = pixels[0].copy()
    padded = height + 2 * DRIFT_REACH, width + 2 * DRIFT_REACH + 2 * LANES
    motion, drift = np.zeros((2, *padded), np.float32)
    sums = np.empty((2, padded[1]), np.float32)

    def steady(frame: Colors) -> Colors:
        new, old = (pack(it).reshape(height, width) for it in (frame, kept))
        _differences(new, old, 3 * MAX_PIXEL_DRIFT, motion, drift)
        _follow(new, motion, drift, most_motion, most_drift, sums, old)
        return kept

    return changed(pixels, steady)


@kernel
def _differences(new: Ints2, old: Ints2, limit: float, motion: Floats2, drift: Floats2) -> None:
    """Fill the planes with squared and with signed differences. Their margins stay zero."""
    for y in range(new.shape[0]):
        for x in range(0, new.shape[1], LANES):
            first, second = lanes.load_part(new, y, x), lanes.load_part(old, y, x)
            signed = lanes.full(0.0)
            for shift in range(0, 24, 8):
                signed += (((first >> shift) & 255) - ((second >> shift) & 255)) * 1.0
            inside = lanes.numbers() + x < new.shape[1]
            squared = lanes.where(inside, contrast(first, second), 0.0)
            signed = lanes.where(inside, lanes.clip(signed, -limit, limit), 0.0)
            lanes.store(squared, motion, y + DRIFT_REACH, x + DRIFT_REACH)
            lanes.store(signed, drift, y + DRIFT_REACH, x + DRIFT_REACH)


@inline
def _sum_columns(plane: Floats2, y: int, reach: int, sums: Floats2, row: int) -> None:
    for x in range(0, plane.shape[1] - LANES, LANES):
        total = lanes.full(0.0)
        for down in range(DRIFT_REACH - reach, DRIFT_REACH + reach + 1):
            total += lanes.load(plane, y + down, x)
        lanes.store(total, sums, row, x)


@kernel
def _follow(
    new: Ints2,
    motion: Floats2,
    drift: Floats2,
    most_motion: float,  # In all.
    most_drift: float,  # For each pixel.
    sums: Floats2,  # scratch
    kept: Ints2,  # in and out
) -> None:
    height, width = new.shape
    for y in range(height):
        rows = min(y + DRIFT_REACH + 1, height) - max(y - DRIFT_REACH, 0)
        _sum_columns(motion, y, MOTION_REACH, sums, 0)
        _sum_columns(drift, y, DRIFT_REACH, sums, 1)
        for x in range(0, width, LANES):
            places = lanes.numbers() + x
            columns = lanes.minimum(places + (DRIFT_REACH + 1), width)
            columns -= lanes.maximum(places - DRIFT_REACH, 0)
            near = wide = lanes.full(0.0)
            for right in range(DRIFT_REACH - MOTION_REACH, DRIFT_REACH + MOTION_REACH + 1):
                near += lanes.load(sums, 0, x + right)
            for right in range(2 * DRIFT_REACH + 1):
                wide += lanes.load(sums, 1, x + right)
            first, second = lanes.load_part(new, y, x), lanes.load_part(kept, y, x)
            changes = (near > most_motion) | (lanes.absolute(wide) > columns * (rows * most_drift))
            changes = changes | ((first >> 24) != (second >> 24))  # Alpha has no noise.
            lanes.store_part(lanes.where(changes, first, second), kept, y, x)
