"""Which frames `fps` and `trim` keep, and for how long."""

import math
from itertools import accumulate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from quantize import OptionError
from quantize.options import Options
from quantize.read.animation.timeline import edit
from quantize.read.settings import Timing
from quantize.resolving import resolve

timelines = st.lists(st.integers(2, 900), min_size=1, max_size=40).map(
    lambda delays: [time / 1000 for time in accumulate(delays, initial=0)]
)
shares = st.floats(0, 0.99)


def edited(times, timing, max_rate=None):
    return edit(times, timing, lambda count: None, max_rate)


@given(timelines, st.floats(0.5, 60), shares)
def test_each_tick_shows_what_the_source_shows_then(times, fps, share):
    start = share * times[-1]
    numbers, durations = edited(times, Timing(fps, start))
    assert set(durations) == {1000 / fps}
    assert len(numbers) == 1 or abs(len(numbers) - (times[-1] - start) * fps) <= 0.5 + 1e-9
    for tick, number in enumerate(numbers):
        assert times[number] - 0.25 / fps - 1e-9 <= start + tick / fps < times[number + 1]


def test_an_hour_does_not_drift():
    times = [round(number * 1001 / 30) / 1000 for number in range(108_001)]
    assert edited(times, Timing(30_000 / 1001)).numbers == list(range(108_000))


@given(timelines, shares, shares, st.sampled_from([None, 25]))
def test_a_trim_or_a_cap_keeps_the_length_and_the_order(times, first, second, max_rate):
    start = first * times[-1]
    end = times[-1] - second * (times[-1] - start)
    numbers, durations = edited(times, Timing(None, start, end), max_rate)
    assert sum(durations) == pytest.approx(1000 * (end - start), abs=1e-3)
    assert numbers == sorted(set(numbers))
    assert len(numbers) == 1 or min(durations) >= (38.4 if max_rate else 1.9)


def test_a_burst_comes_to_rest_on_its_last_frame():
    assert edited([0, 0.01, 0.02, 5, 6], Timing(), 25) == ([0, 2, 3], (40, 4960, 1000))


def test_a_trim_leaves_no_frame_too_short_to_play():
    assert edited([0, 1, 2, 3], Timing(None, 0.995, 2.005)) == ([1], (1010,))


@pytest.mark.parametrize(
    ("trim", "ends"),
    [("1.5:4", (1.5, 4)), ("2:", (2, math.inf)), (" : 3", (0, 3)), ((None, 2), (0, 2))],
)
def test_either_end_of_a_trim_is_optional(trim, ends):
    assert resolve(Options(trim=trim)).read.timing == Timing(None, *ends)


@pytest.mark.parametrize(
    "trim", ["", ":", "3", "3:3", "4:2", "-1:2", "a:", "1:2:3", "nan:", 5, (1,)]
)
def test_any_other_trim_is_wrong_usage(trim):
    with pytest.raises(OptionError, match="trim must be"):
        Options(trim=trim)


@pytest.mark.parametrize("fps", [0, -1, 1000, math.nan, "12"])
def test_a_rate_that_cannot_play_is_wrong_usage(fps):
    with pytest.raises(OptionError, match="fps must be"):
        Options(fps=fps)
