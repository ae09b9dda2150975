"""Tell motion from noise: which pixels of a frame may stay as they are shown, and for how long.

A change is measured mostly on the mean of 3×3 pixels, in which noise cancels and motion or a fade
does not. It is measured from the color that a pixel had when it was last drawn, so slow changes
add up.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from quantize.color.pixels import CHUNK, Colors, contrast, pack
from quantize.jit import LANES, Floats2, Ints1, Ints2, Ints3, Lanes, inline, kernel, lanes
from quantize.jit.threads import run_slices
from quantize.small.coding.rows import MAY_BE_GHOST, MAY_KEEP, MUST_DRAW, MUST_KEEP

# Frames that are looked at after the one in question.
LOOKAHEAD = 4
# A pixel's own change counts for this share of its square, beside that of the mean around it.
OWN_SHARE = 1 / 16
# The squared change, in sRGB levels, that is taken for noise, for each unit of a bit's price: ...
NOISE_PER_PRICE = 3e5
# ... but at least a little under one level in each channel, ...
MIN_NOISE = 2.0
# ... and at most about 3 levels in each channel.
MAX_NOISE = 30.0
# A pixel that has changed this many times more is drawn, whatever that costs. It would be a ghost.
GHOST_FACTOR = 16.0
# The most that it may have changed in any case.
MAX_GHOST = 80.0
# A pixel that has not changed, and will not for this many frames, stays. Redrawn, it would flicker.
STEADY_FRAMES = 2


class Plan(NamedTuple):
    """For each pixel of a frame."""

    colors: Ints2  # Packed: the mean over the frames in which it does not change.
    lifetimes: Floats2  # The number of those frames.
    rules: Ints2


def plan_frame(frames: Colors, anchors: Ints2, shown: Ints2, held: Ints1, price: float) -> Plan:
    """For the first of `frames`. `anchors` are the colors that the `shown` ones were drawn for.

    A pixel of a `held` color is to be shown exactly.
    """
    count, height, width, _ = frames.shape
    window = np.zeros((count + 1, height + 2, width + 2 + LANES), np.int32)
    window[0, 1:-1, 1 : width + 1] = anchors
    window[1:, 1:-1, 1 : width + 1] = pack(frames).reshape(count, height, width)
    colors, rules = np.empty((2, height, width), np.int32)
    plan = Plan(colors, np.empty((height, width), np.float32), rules)
    noise = min(max(NOISE_PER_PRICE * price, MIN_NOISE), MAX_NOISE)
    run_slices(partial(_plan, window, shown, held, noise, plan), height, 2 * CHUNK // width)
    return plan


Sums = tuple[Lanes, Lanes]


@inline
def _add(sums: Sums, pixels: Lanes) -> Sums:
    """Red and blue in the halves of one number, and green and alpha in those of another."""
    return sums[0] + (pixels & 0xFF00FF), sums[1] + ((pixels >> 8) & 0xFF00FF)


@inline
def _around(window: Ints3, frame: int, y: int, x: int) -> Sums:
    sums = lanes.full(0), lanes.full(0)
    for down in range(3):
        for right in range(3):
            sums = _add(sums, lanes.load(window, frame, y + down, x + right))
    return sums


@inline
def _change(own: Lanes, around: Sums, other: Lanes, others: Sums) -> Lanes:
    """Infinite if the alpha differs, since noise is not there."""
    red = ((around[0] & 0xFFFF) - (others[0] & 0xFFFF)) * 1.0
    green = ((around[1] & 0xFFFF) - (others[1] & 0xFFFF)) * 1.0
    blue = ((around[0] >> 16) - (others[0] >> 16)) * 1.0
    change = (red * red + green * green + blue * blue) * (1 / 81) + contrast(own, other) * OWN_SHARE
    return lanes.where(own >> 24 == other >> 24, change, np.inf)


@kernel
def _plan(
    window: Ints3, shown: Ints2, held: Ints1, noise: float, plan: Plan, start: int, stop: int
) -> None:
    steady = min(1 + STEADY_FRAMES, window.shape[0] - 1)
    for y in range(start, stop):
        for x in range(0, shown.shape[1], LANES):
            own, around = lanes.load(window, 1, y + 1, x + 1), _around(window, 1, y, x)
            is_held = own != own
            for color in held:
                is_held |= own == color

            sums, lifetime, lasts = (
                _add((lanes.full(0), lanes.full(0)), own),
                lanes.full(1.0),
                own == own,
            )
            for frame in range(2, window.shape[0]):
                later = lanes.load(window, frame, y + 1, x + 1)
                lasts = lasts & (_change(own, around, later, _around(window, frame, y, x)) <= noise)
                if not lanes.bits(lasts):
                    break
                sums = _add(sums, lanes.where(lasts, later, 0))
                lifetime += lanes.where(lasts, 1.0, 0.0)
            mean = lanes.full(0)
            for channel in range(4):
                total = (sums[channel & 1] >> (channel // 2 * 16)) & 0xFFFF
                mean |= lanes.truncate(total / lifetime + 0.5) << (8 * channel)

            anchor = lanes.load(window, 0, y + 1, x + 1)
            change = _change(own, around, anchor, _around(window, 0, y, x))
            rule = lanes.where(change < np.inf, MAY_BE_GHOST, MUST_DRAW)
            rule = lanes.where(change <= min(GHOST_FACTOR * noise, MAX_GHOST), MAY_KEEP, rule)
            rule = lanes.where((change <= noise) & (lifetime > steady - 0.5), MUST_KEEP, rule)
            is_constant = own == anchor  # Then what moves beside it does not matter.
            for frame in range(2, steady + 1):
                is_constant = is_constant & (own == lanes.load(window, frame, y + 1, x + 1))
            rule = lanes.where(is_constant | (change <= MIN_NOISE), MUST_KEEP, rule)
            is_shown = lanes.load_part(shown, y, x) == own
            rule = lanes.where(is_held, lanes.where(is_shown, MUST_KEEP, MUST_DRAW), rule)
            lanes.store_part(lanes.where(is_held, own, mean), plan.colors, y, x)
            lanes.store_part(lifetime, plan.lifetimes, y, x)
            lanes.store_part(rule, plan.rules, y, x)
