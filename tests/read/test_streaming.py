"""Long animations: frames in a temporary file, work that overlaps, and progress."""

import io
import subprocess
import sys
import tempfile
import threading

import numpy as np
import pytest

from quantize import QuantizeError, quantize
from quantize.cli.progress import Bar
from quantize.color import frames
from quantize.jit.streaming import run_streamed
from quantize.jit.threads import limit
from quantize.progress import listening


def moving(count=9, alpha=False):
    ramp = np.random.default_rng(0).integers(0, 60, (40, 48, 4)) + np.arange(48)[:, None] * 4
    ramp[..., 3] = np.minimum(np.arange(40) * 12, 255)[:, None] if alpha else 255
    return [np.roll(ramp, 3 * number, axis=1).astype(np.uint8) for number in range(count)]


@pytest.mark.parametrize("alpha", [pytest.param(False, marks=pytest.mark.slow), True])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"format": "png", "resize": "30x"},
        {"dither": "diffusion", "keep": "red"},
        pytest.param({"dither": "blue-noise", "format": "webp"}, marks=pytest.mark.slow),
        pytest.param({"smooth": 0.5}, marks=pytest.mark.slow),
        pytest.param({"despeckle": 5}, marks=pytest.mark.slow),
        pytest.param({"palette": "eink6"}, marks=pytest.mark.slow),
        {"mask": np.arange(40 * 48).reshape(40, 48)},
    ],
)
def test_frames_in_a_file_give_what_frames_in_memory_give(options, alpha, monkeypatch):
    def figures(source):
        result = quantize(source, **options)
        return result.encode(), result.mse, result.score

    sources = moving(alpha=alpha), quantize(moving(alpha=alpha), 200).encode()
    expected = list(map(figures, sources))
    monkeypatch.setattr(frames, "MAX_HELD_PIXELS", 0)
    monkeypatch.setattr(frames, "RUN_PIXELS", 2 * 40 * 48)
    assert list(map(figures, sources)) == expected


def test_no_room_for_the_frames_is_one_line(monkeypatch, tmp_path):
    monkeypatch.setattr(frames, "MAX_HELD_PIXELS", 0)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    with pytest.raises(QuantizeError, match=r"temporary file: .* set TMPDIR"):
        quantize(moving())


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's count of resident pages")
def test_more_frames_cost_only_their_indices():
    script = """
import re, sys, numpy as np, quantize
frame = np.random.default_rng(0).integers(0, 256, (256, 256, 3), np.uint8)
quantize.quantize([frame] * int(sys.argv[1]), dither="ordered", k=4, jobs=2).mse
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""
    command = [sys.executable, "-c", script]
    _, short, long = (int(subprocess.check_output([*command, n])) for n in ("3", "520", "1520"))
    assert (long - short) * 1024 < 1.5 * 1000 * 256 * 256  # The pixels would be four bytes each.


def test_an_item_is_made_while_the_one_before_is_worked_on():
    is_second_made = threading.Event()

    def items():
        yield "first"
        is_second_made.set()
        yield "second"

    seen = {}
    with limit(2):
        run_streamed(lambda item: seen.update({item: is_second_made.wait(30)}), items(), 2)
    assert seen == {"first": True, "second": True}


@pytest.mark.parametrize("jobs", [1, 4])
def test_the_error_of_the_earliest_item_is_raised(jobs):
    def work(item):
        if item > 6:
            raise KeyError(item)

    with limit(jobs), pytest.raises(KeyError, match=r"^7$"):
        run_streamed(work, iter(range(50)), 50)


def test_progress_counts_the_frames_that_are_kept():
    heard = []
    with listening(lambda *report: heard.append(report)):
        quantize(moving(), trim=":0.5", jobs=1)
    assert heard[:7] == [*(("reading", done, 5) for done in range(6)), ("mapping", 0, 5)]


def test_the_bar_shows_frames_and_the_time_left_unless_it_counts_files(monkeypatch):
    monkeypatch.setattr(sys, "stderr", screen := io.StringIO())
    monkeypatch.setattr("time.monotonic", iter(range(0, 99, 2)).__next__)
    bar = Bar()
    bar("quantize", 0, 1)
    bar.frames("reading", 0, 700)
    bar.frames("reading", 20, 700)
    assert screen.getvalue().endswith("20/700  10.0 frames/s  1:08 left")
    bar("quantize", 0, 2)
    bar.frames("reading", 40, 700)
    assert screen.getvalue().endswith("0/2")
