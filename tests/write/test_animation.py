"""Every frame is kept, with its timing, and leaves no trail."""

import shutil
import subprocess

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from image_files import (
    noise,
    pillow_frames,
    read,
)

from quantize.color.picture import Details
from quantize.write.writing import encode

ANIMATED = ["gif", "png", "webp"]


def palette(count, clear=False):
    colors = noise(count, 4)
    colors[:, 3] = 255
    colors[: int(clear)] = 0
    return colors


def sprites(background, count, frames=6):
    """Two squares that move in opposite corners, so that cropping alone gains little."""
    indices = np.repeat(background[None], frames, axis=0)
    for number, frame in enumerate(indices):
        frame[2:10, 3 * number : 3 * number + 8] = count - 1
        frame[-10:-2, -3 * number - 9 : -3 * number - 1] = count - 2
    return indices


@pytest.mark.parametrize("format", [*ANIMATED, "tiff"])
@given(
    indices=arrays(
        np.uint8,
        st.tuples(st.integers(2, 5), st.integers(1, 7), st.integers(1, 7)),
        elements=st.integers(0, 3),
    ),
    clear=st.booleans(),
)
@settings(max_examples=15)
def test_any_frames_read_back_exactly(format, indices, clear):
    colors = palette(4, clear)
    data = encode(indices, colors, Details(), format)
    assert np.array_equal(read(data).pixels, colors[indices])
    assert np.array_equal(pillow_frames(data), colors[indices])


@pytest.mark.parametrize("format", ANIMATED)
@pytest.mark.parametrize(("count", "clear"), [(16, True), (16, False), (256, False), (256, True)])
def test_still_pixels_cost_little_and_sprites_leave_no_trails(format, count, clear):
    background = (noise(64, 64, dtype=np.uint16) % count).astype(np.uint8)
    background[:16] = 0
    indices, colors = sprites(background, count), palette(count, clear)
    data = encode(indices, colors, Details(), format)
    assert np.array_equal(pillow_frames(data), colors[indices])
    if not clear and (count < 256 or format == "gif"):  # The others need a spare entry.
        assert len(data) < 2 * len(encode(indices[:1], colors, Details(), format))


@pytest.mark.parametrize("format", ["png", "webp"])
def test_translucent_and_many_colors_survive_animation(format):
    colors, indices = noise(300, 4), sprites(noise(32, 32, dtype=np.uint16) % 300, 300)
    data = encode(indices, colors, Details(), format)
    assert np.array_equal(read(data).pixels, colors[indices])
    assert np.array_equal(pillow_frames(data), colors[indices])


@pytest.mark.skipif(not shutil.which("gifsicle"), reason="needs gifsicle")
@pytest.mark.parametrize(("count", "clear"), [(4, False), (16, True), (256, False)])
def test_gifs_are_nearly_as_small_as_gifsicle_makes_them(count, clear):
    ramp = (np.add.outer(np.arange(96), np.arange(96)) + noise(96, 96) % 9) * count // 200
    data = encode(
        sprites(ramp.astype(np.uint8), count, 20), palette(count, clear), Details(), "gif"
    )
    assert len(data) <= 1.15 * len(subprocess.check_output(["gifsicle", "-O2"], input=data))


@pytest.mark.parametrize("format", ANIMATED)
@pytest.mark.parametrize("plays", [0, 1, 3])
def test_timing_and_equal_frames_are_kept(format, plays):
    details = Details(format, None, (0, 70, 2500, 70_000), plays)
    data = encode(np.zeros((4, 2, 2), np.uint8), palette(1), details, format)
    assert read(data).details == details


def test_a_gif_of_mostly_repeats_holds_its_frames_longer():
    indices, colors = noise(2, 4, 4) % 4, palette(4)
    picture = read(encode(indices.repeat([20, 10], axis=0), colors, Details(), "gif"))
    assert np.array_equal(picture.pixels, colors[indices])
    assert picture.details.durations == (2000, 1000)


def test_rounded_durations_neither_drift_nor_stall():
    def durations(format, duration):
        details = Details(durations=(duration,) * 30)
        return read(encode(noise(30, 1, 1), palette(256), details, format)).details.durations

    for format in ANIMATED:
        assert sum(durations(format, 1000 / 30)) == pytest.approx(1000)
    assert set(durations("gif", 1000 / 60)) == {20}  # Browsers would play 10 as 100.


def test_a_few_repeats_in_a_large_gif_stay_frames():
    indices = noise(2, 64, 64).repeat([10, 1], axis=0)
    assert len(read(encode(indices, palette(256), Details(), "gif")).pixels) == 11


def test_short_unchanged_runs_are_redrawn_and_long_ones_skipped():
    first = noise(64, 128) % 4
    second = first.copy()
    second[:, :32] = second[:, -32:] = np.arange(32) % 4  # A quarter of these match by chance.
    still, both = (
        len(encode(np.stack(it), palette(4), Details(), "gif")) for it in ([first], [first, second])
    )
    assert both - still < 0.35 * still
