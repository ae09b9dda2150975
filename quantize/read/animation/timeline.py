"""Which frames of an input are kept, and for how long each is shown. Times are in seconds."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from statistics import median
from typing import NamedTuple

from quantize.choices import DEFAULT_FPS
from quantize.color.picture import GIF_TICK
from quantize.errors import QuantizeError
from quantize.read.settings import Timing

# Stored times are rounded, so a frame that starts this share of a frame late counts as on time.
LATE_SHARE = 0.25
# Matroska rounds times to milliseconds, so a gap between two may be short by up to this.
ROUNDING = 0.0015
# A frame is dropped if a trim leaves fewer seconds of it than this. Browsers would show it for 0.1.
MIN_REMNANT = 0.02


class Edit(NamedTuple):
    numbers: list[int]  # The source's frames that are kept, in order. A frame may repeat.
    durations: tuple[float, ...]  # Milliseconds.


def times_of(durations: Sequence[float]) -> list[float]:
    """When frames with these delays in milliseconds start in a browser, and when the last ends."""
    shown = (delay / 1000 if delay > GIF_TICK else 1 / DEFAULT_FPS for delay in durations)
    return list(accumulate(shown, initial=0.0))


def edit_untimed(count: int, timing: Timing, check: Callable[[int], object]) -> Edit:
    """Frames without times of their own follow each other at the rate that was asked for."""
    rate = timing.fps or DEFAULT_FPS
    return edit([number / rate for number in range(count + 1)], timing._replace(fps=rate), check)


def edit(
    times: Sequence[float],
    timing: Timing,
    check: Callable[[int], object],
    max_rate: float | None = None,
) -> Edit:
    """`times` has the start of each frame, then the end of the last.

    `check` may refuse the number of frames. `max_rate` applies unless a rate was asked for.
    """
    start, end = timing.start, min(timing.end, times[-1])
    if start >= end:
        raise QuantizeError(
            f"it is {times[-1]:.2f} seconds long, so nothing is left from {start:g} on; "
            "give --trim an earlier start"
        )
    if timing.fps:
        count = max(round((end - start) * timing.fps), 1)
        check(count)  # Before the list is made: a file may claim to last for years.
        return Edit(_resampled(times, start, timing.fps, count), (1000 / timing.fps,) * count)
    begins = trimmed(times, start, end)
    if max_rate:
        begins = _thinned(begins, end, 1 / max_rate)
    check(len(begins))
    durations = (round(1000 * (b - a), 6) for a, b in pairwise([*begins.values(), end]))
    return Edit(list(begins), tuple(durations))


def _frame_at(times: Sequence[float], moment: float) -> int:
    return min(max(bisect_right(times, moment) - 1, 0), len(times) - 2)


def _resampled(times: Sequence[float], start: float, rate: float, count: int) -> list[int]:
    """The frame on screen at each tick. Ticks are counted from the start, so none drifts."""
    slack = LATE_SHARE * min(1 / rate, median(b - a for a, b in pairwise(times)))
    return [_frame_at(times, start + tick / rate + slack) for tick in range(count)]


def trimmed(times: Sequence[float], start: float, end: float) -> dict[int, float]:
    """When each frame between `start` and `end` begins, by its number."""
    first = _frame_at(times, start)
    last = max(bisect_left(times, end) - 1, first)
    if first < last and times[first] < start > times[first + 1] - MIN_REMNANT:
        first += 1
    if first < last and times[last + 1] > end < times[last] + MIN_REMNANT:
        last -= 1
    return {number: times[number] for number in range(first, last + 1)} | {first: start}


def _thinned(begins: dict[int, float], end: float, gap: float) -> dict[int, float]:
    """Frames at least `gap` apart. An even rate stays even: 30 a second become 15, and 60 20.

    A frame that comes too soon is dropped, unless it lasts so long that it can be shown late. So a
    screen recording still comes to rest on the last frame of a burst.
    """
    kept: dict[int, float] = {}
    due = next(iter(begins.values()))
    for number, (begin, until) in zip(begins, pairwise([*begins.values(), end]), strict=True):
        if begin < due - ROUNDING:  # It would have to be shown late, and still last a whole gap.
            begin = due
        else:  # It replaces the frames that follow too soon, so only the end can cut it short.
            until = end
        if not kept or until - begin >= gap - ROUNDING:
            kept[number], due = begin, begin + gap
    return kept
