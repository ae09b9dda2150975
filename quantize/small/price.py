"""Find the price of a bit at which one palette just meets a goal."""

import math
from collections.abc import Callable
from typing import NamedTuple

from quantize.small.goals import Floor, Goal
from quantize.trial import Trial

# Below the first, bits change no choice. Above the second, streaks look worse than a poster does.
MIN_PRICE, MAX_PRICE = 1e-8, 3e-3
# The usual price is this many times the square of the loss, less the points that even a very good
# palette loses.
PRICE_OF_A_POINT, UNAVOIDABLE_LOSS = 6e-8, 3
# Under a ceiling, the loss is not known beforehand, and a search starts from this one.
TYPICAL_LOSS = 25
# A step changes the price by at most this factor, since the slope is only known nearby.
MAX_STEP = 20.0
# A measured slope is trusted from this share of the goal's usual one, up to twice that one.
MIN_SLOPE_SHARE = 0.15
# Between a pass and a miss, a trial keeps this share of the way from both, so that they close in.
MARGIN = 0.1
# While the closest pass is by more than this share, twice as many trials are allowed.
WIDE_PASS = 0.15


class Precision(NamedTuple):
    tolerance: float  # A pass by no more than this share ends the search.
    trials: int  # So do this many trials, once one has passed.


class Found(NamedTuple):
    trial: Trial  # The pass that is closest to the goal, or else the last miss.
    price: float
    passes: bool


def usual_price(goal: Goal) -> float:
    loss = goal.allowed_loss if isinstance(goal, Floor) else TYPICAL_LOSS
    return PRICE_OF_A_POINT * max(loss - UNAVOIDABLE_LOSS, 1) ** 2


def find_price(
    attempt: Callable[[float], Trial], goal: Goal, start: float, precision: Precision
) -> Found:
    """The secant method, on a logarithm of the price that is signed so that the miss grows."""
    sign, usual = math.copysign(1, goal.SLOPE), abs(goal.SLOPE)
    low, high = sorted(sign * math.log(price) for price in (MIN_PRICE, MAX_PRICE))
    place, slope, aim = min(max(sign * math.log(start), low), high), usual, -precision.tolerance / 2
    passed = failed = previous = best = None
    trials = 0
    while True:
        price = math.exp(sign * place)
        trial = attempt(price)
        miss, trials = goal.miss(trial), trials + 1
        if miss <= 0:
            passed, best = (place, miss), Found(trial, price, True)
            if miss >= -precision.tolerance or place == high:
                return best
        else:
            failed = place, miss
        if best and passed and trials >= precision.trials * (1 + (passed[1] < -WIDE_PASS)):
            return best
        if not best and place == low:
            return Found(trial, price, False)
        del trial  # A miss need not take memory during the next trial.

        if passed and failed:
            share = (aim - passed[1]) / (failed[1] - passed[1])
            place = passed[0] + (failed[0] - passed[0]) * min(max(share, MARGIN), 1 - MARGIN)
            continue
        if previous:
            measured = (miss - previous[1]) / (place - previous[0])
            slope = min(max(measured, MIN_SLOPE_SHARE * usual), 2 * usual)
        previous = place, miss
        # Past the trials that were allowed, each step is bolder, so that some trial passes soon.
        step = (aim - miss) / slope * 2 ** max(trials - precision.trials, 0)
        place = min(
            max(place + step, place - math.log(MAX_STEP), low), place + math.log(MAX_STEP), high
        )
