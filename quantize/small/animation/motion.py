"""Plan a frame: which of its pixels may stay as they are shown, and how long the others will."""

from functools import partial
from typing import NamedTuple

import numpy as np

from quantize.color.pixels import CHUNK, Colors
from quantize.jit import LANES, Floats2, Ints1, Ints2, Ints3, kernel, lanes
from quantize.jit.threads import run_slices
from quantize.mapping.steady import add_pixels, change_from, sums_around, window_of
from quantize.small.coding.rows import MAY_BE_GHOST, MAY_KEEP, MUST_DRAW, MUST_KEEP

# So many frames are looked at after the current one.
LOOKAHEAD = 4
# The change that is taken for noise, in squared sRGB levels, is this many times lambda.
NOISE_PER_LAMBDA = 3e5
# It lies between a little under one level in each channel, and about 3.
MIN_NOISE, MAX_NOISE = 2.0, 30.0
# A pixel that has changed by this many times that noise is drawn, or it would leave a ghost.
GHOST_FACTOR = 16.0
# So is one that has changed by this much: about 5 levels in each channel.
MAX_GHOST = 80.0
# A pixel that has not changed, and will not for this many frames, stays. Redrawn, it would flicker.
STEADY_FRAMES = 2


class Plan(NamedTuple):
    """For each pixel of a frame."""

    colors: Ints2  # Packed: the mean over the frames in which it does not change.
    lifetimes: Floats2  # The number of those frames.
    rules: Ints2


def plan_frame(
    frames: Colors, references: Ints2, shown: Ints2, held: Ints1, rd_lambda: float
) -> Plan:
    """Plan the first of `frames`. The `shown` colors were drawn for the `references`.

    A pixel of a `held` color is to be shown exactly.
    """
    window, (height, width) = window_of(references, frames), references.shape
    colors, rules = np.empty((2, height, width), np.int32)
    plan = Plan(colors, np.empty((height, width), np.float32), rules)
    noise = min(max(NOISE_PER_LAMBDA * rd_lambda, MIN_NOISE), MAX_NOISE)
    run_slices(partial(_plan, window, shown, held, noise, plan), height, 2 * CHUNK // width)
    return plan


@kernel
def _plan(
    window: Ints3, shown: Ints2, held: Ints1, noise: float, plan: Plan, start: int, stop: int
) -> None:
    steady = min(1 + STEADY_FRAMES, window.shape[0] - 1)
    for y in range(start, stop):
        for x in range(0, shown.shape[1], LANES):
            own, around = lanes.load(window, 1, y + 1, x + 1), sums_around(window, 1, y, x)
            is_held = own != own
            for color in held:
                is_held |= own == color

            sums = add_pixels((lanes.full(0), lanes.full(0)), own)
            lifetime, lasts = lanes.full(1.0), own == own
            for frame in range(2, window.shape[0]):
                lasts = lasts & (change_from(window, frame, y, x, own, around) <= noise)
                if not lanes.bits(lasts):
                    break
                sums = add_pixels(
                    sums, lanes.where(lasts, lanes.load(window, frame, y + 1, x + 1), 0)
                )
                lifetime += lanes.where(lasts, 1.0, 0.0)
            mean = lanes.full(0)
            for channel in range(4):
                total = (sums[channel & 1] >> (channel // 2 * 16)) & 0xFFFF
                mean |= lanes.truncate(total / lifetime + 0.5) << (8 * channel)

            change = change_from(window, 0, y, x, own, around)
            rule = lanes.where(change < np.inf, MAY_BE_GHOST, MUST_DRAW)
            rule = lanes.where(change <= min(GHOST_FACTOR * noise, MAX_GHOST), MAY_KEEP, rule)
            rule = lanes.where((change <= noise) & (lifetime > steady - 0.5), MUST_KEEP, rule)
            # What moves beside a pixel does not matter if its own color is constant.
            is_constant = own == lanes.load(window, 0, y + 1, x + 1)
            for frame in range(2, steady + 1):
                is_constant = is_constant & (own == lanes.load(window, frame, y + 1, x + 1))
            rule = lanes.where(is_constant | (change <= MIN_NOISE), MUST_KEEP, rule)
            is_shown = lanes.load_part(shown, y, x) == own
            rule = lanes.where(is_held, lanes.where(is_shown, MUST_KEEP, MUST_DRAW), rule)
            lanes.store_part(lanes.where(is_held, own, mean), plan.colors, y, x)
            lanes.store_part(lifetime, plan.lifetimes, y, x)
            lanes.store_part(rule, plan.rules, y, x)
