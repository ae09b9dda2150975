"""Take the blends out of edges, so that none is given a third color that lies between its sides.

A pixel on a ramp from one color to another takes the color of the nearer end, as in a shock filter
(Osher and Rudin, 1990). The edge stays where the ramp is halfway, so corners and strokes keep their
shape.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from PIL import Image

from quantize.color.pixels import Colors, contrast, pack, unpack
from quantize.jit import LANES, Floats2, Ints2, Lanes, inline, kernel, lanes
from quantize.jit.threads import run_slices

# A ramp's ends lie up to this many pixels from its middle: antialiasing takes 1, a lens 2 or 3.
MAX_REACH = 3
MARGIN = MAX_REACH + 1
DIRECTIONS = ((0, 1), (1, 0))  # In which a ramp is looked for, as (down, right).
# A ramp counts when its ends differ by this many sRGB levels, after the penalties below.
MIN_STEP = 24.0
# Each level of detour on the way from end to end costs this many, since it may be a line or a gap.
DETOUR_PENALTY = 2.0
# So does each level of change beyond the calmer end. An eye is all ramps and needs its middle
# tones, while hair against the sky has a calm side.
CALM_PENALTY = 20.0
# And each level beyond the other end, unless the calm one is flat, as paper is around a letter.
BUSY_PENALTY = 3.0
# On a ramp both neighbors differ by this share of the step. Otherwise the pixel is in a stripe.
MIN_SLOPE = 0.03
ROW_GRAIN = 32  # Rows that are worth waking a thread.


class Sharpened(NamedTuple):
    pixels: Colors  # (H, W, 4), with W padded to a multiple of LANES by repeating the last column.
    certainty: Floats2  # From 0 to 1: how clearly each pixel belongs to its color.


def sharpen(frame: Colors, has_alpha: bool) -> Sharpened:
    height, width, _ = frame.shape
    padded_width = width + -width % LANES

    def framed(pixels: Colors) -> Ints2:
        margins = (MARGIN, MARGIN), (MARGIN, MARGIN + padded_width - width)
        return np.pad(pack(pixels).reshape(height, width), margins, "edge")

    straight = framed(frame)
    # Blends with transparency lie on a line only when premultiplied.
    measured = framed(np.asarray(Image.fromarray(frame).convert("RGBa"))) if has_alpha else straight
    pixels = np.empty((height, padded_width), np.int32)
    certainty = np.empty(pixels.shape, np.float32)
    run_slices(partial(_snap, straight, measured, pixels, certainty), height, ROW_GRAIN)
    return Sharpened(unpack(pixels).reshape(*pixels.shape, 4), certainty)


@inline
def _distance(first: Lanes, second: Lanes) -> Lanes:
    return lanes.sqrt(contrast(first, second))


@kernel
def _snap(
    straight: Ints2, measured: Ints2, pixels: Ints2, certainty: Floats2, start: int, stop: int
) -> None:
    for row in range(start, stop):
        for column in range(0, pixels.shape[1], LANES):
            y, x = row + MARGIN, column + MARGIN
            own, color = lanes.load(measured, y, x), lanes.load(straight, y, x)
            best, sure = lanes.full(MIN_STEP), lanes.full(1.0)
            for down, right in DIRECTIONS:
                before = lanes.load(measured, y - down, x - right)
                after = lanes.load(measured, y + down, x + right)
                back, ahead = _distance(own, before), _distance(own, after)
                slope = min(back, ahead)
                for reach in range(1, MAX_REACH + 1 if lanes.bits(slope > 0.0) else 0):
                    dy, dx = reach * down, reach * right
                    earlier = lanes.load(measured, y - dy - down, x - dx - right)
                    later = lanes.load(measured, y + dy + down, x + dx + right)
                    one, other = _distance(before, earlier), _distance(after, later)
                    step, calm = _distance(before, after), min(one, other)
                    merit = (
                        step
                        - (back + ahead - step) * DETOUR_PENALTY
                        - calm * CALM_PENALTY
                        - max(one, other) * lanes.minimum(calm, 1.0) * BUSY_PENALTY
                    )
                    wins = (merit > best) & (slope > step * MIN_SLOPE)
                    nearer = lanes.where(
                        back < ahead,
                        lanes.load(straight, y - dy, x - dx),
                        lanes.load(straight, y + dy, x + dx),
                    )
                    best, color = lanes.where(wins, merit, best), lanes.where(wins, nearer, color)
                    sure = lanes.where(wins, lanes.absolute(back - ahead) / (back + ahead), sure)
                    before, after, back, ahead = earlier, later, back + one, ahead + other
            lanes.store(color, pixels, row, column)
            lanes.store(sure, certainty, row, column)
