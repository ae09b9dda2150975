"""Find the value of a setting at which a result just keeps a limit, in few trials.

A trial's miss is the logarithm of its figure over the limit, so 0 or less is a pass. That is about
linear in the logarithm of the setting, which suits the secant method.
"""

import math
from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

# A step changes the value by at most this factor, since the slope is only known nearby.
MAX_STEP = 20.0
# A measured slope is trusted between these multiples of the usual one.
MIN_SLOPE, MAX_SLOPE = 0.15, 2.0
# After this many trials on one side of the limit, each further one doubles the step.
CAUTIOUS_TRIALS = 3
# A step aims to change the miss by at least this much, so that there is something to double.
MIN_CHANGE = 0.001
# Between a pass and a miss, a trial keeps this share of the way from both. The share grows by as
# much with each such trial, so where interpolation does badly, the search turns into bisection.
MARGIN = 0.1

T = TypeVar("T")


class Setting(NamedTuple):
    least: float
    most: float
    slope: float  # How the miss usually grows with the logarithm of the value.
    is_whole: bool = False


class Precision(NamedTuple):
    """Once a trial has passed, each of these can end the search."""

    tolerance: float = 0.0  # The pass has less than this to spare.
    trials: float = math.inf  # So many trials were made.
    gap: float = 0.0  # The values that are still in question span this share of the lowest.


class Found(NamedTuple, Generic[T]):
    trial: T
    value: float
    miss: float


class _Point(NamedTuple):
    log_value: float
    miss: float


def find_limit(
    attempt: Callable[[float], T],
    miss_of: Callable[[T], float],
    setting: Setting,
    start: float,
    precision: Precision,
) -> Found[T]:
    """The pass that is closest to the limit, or else the miss at the end of the range."""
    low, high, usual_slope, is_whole = setting
    guess, aim, margin = start, -precision.tolerance / 2, 0.0
    passes, misses, best = list[_Point](), list[_Point](), None
    while True:
        value = _clamped(round(guess) if is_whole else guess, low, high)
        trial = attempt(value)
        miss = miss_of(trial)
        (passes if miss <= 0 else misses).append(_Point(math.log(value), miss))
        if (miss <= 0) == (usual_slope > 0):
            low = value + is_whole
        else:
            high = value - is_whole
        untried = high - low + is_whole
        if miss <= 0 or not (best or untried):
            best = Found(trial, value, miss)
        del trial  # A miss need not take memory during the next trial.

        if best and (
            untried <= precision.gap * low
            or -best.miss < precision.tolerance
            or len(passes + misses) >= precision.trials
        ):
            return best
        if passes and misses:
            margin = min(margin + MARGIN, 0.5)
            guess = _interpolated(passes[-1], misses[-1], aim, margin)
        else:
            guess = _extrapolated(passes or misses, aim, usual_slope)


def _interpolated(passed: _Point, missed: _Point, aim: float, margin: float) -> float:
    share = _clamped((aim - passed.miss) / (missed.miss - passed.miss), margin, 1 - margin)
    return math.exp(passed.log_value + (missed.log_value - passed.log_value) * share)


def _extrapolated(points: list[_Point], aim: float, usual_slope: float) -> float:
    last, slope = points[-1], usual_slope
    if len(points) > 1:
        measured = (last.miss - points[-2].miss) / (last.log_value - points[-2].log_value)
        slope *= _clamped(measured / usual_slope, MIN_SLOPE, MAX_SLOPE)
    change = math.copysign(max(abs(aim - last.miss), MIN_CHANGE), -1 if last.miss > 0 else 1)
    step = change / slope * 2 ** max(len(points) - CAUTIOUS_TRIALS, 0)
    return math.exp(last.log_value + _clamped(step, -math.log(MAX_STEP), math.log(MAX_STEP)))


def _clamped(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)
