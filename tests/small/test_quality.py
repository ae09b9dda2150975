"""`quality` and `max_size`: the search for a small file."""

import io
import math
import re
from functools import cache

import numpy as np
import pytest
from batch_helpers import slow
from PIL import Image, ImageDraw
from scenes import badge, discs, noise, photo

from quantize import OptionError, QuantizeError, quantize

PAPER, PANEL = (250, 250, 248), (32, 36, 48)
DOTS = [(235, 70, 60), (245, 190, 40), (50, 200, 80)]
INKS = [(20, 20, 20), (200, 30, 30), (20, 90, 210), (20, 140, 60)]


def face():
    return photo()[40:232, 130:322]


@cache
def screenshot():
    image = Image.new("RGB", (600, 400), PAPER)
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, 0, 600, 40), PANEL)
    for number, color in enumerate(DOTS):
        draw.ellipse((10 + 20 * number, 15, 18 + 20 * number, 23), color)
    for line in range(12):
        ink = INKS[line] if line < len(INKS) else INKS[0]
        draw.text((10, 50 + 24 * line), "Sphinx of black quartz", ink, font_size=16)
    image.paste(Image.fromarray(face()[:100, :100]), (400, 200))
    return np.asarray(image)


def decoded(result):
    mode = "RGBA" if result.palette.colors.shape[1] == 4 else "RGB"
    return np.asarray(Image.open(io.BytesIO(result.encode())).convert(mode))


@pytest.mark.parametrize("effort", ["fast", "normal", *slow("best")])
@pytest.mark.parametrize("pixels", [face()[::2, ::2], badge()[::6, ::6]], ids=["photo", "alpha"])
def test_the_file_keeps_the_floor(pixels, effort):
    result = quantize(pixels, quality=75, effort=effort)
    assert result.score >= 75
    assert np.array_equal(decoded(result), result.to_array())
    assert result.shares.all()


def test_a_lower_floor_gives_a_smaller_file_close_above_it():
    results = {floor: quantize(face(), quality=floor) for floor in (55, 70, 82)}
    assert all(floor <= result.score < floor + 3 for floor, result in results.items())
    assert (np.diff([len(result.encode()) for result in results.values()]) > 1000).all()


@pytest.mark.parametrize(
    ("format", "share"),
    [("png", 0.8), *(pytest.param(it, 0.85, marks=pytest.mark.slow) for it in ("webp", "tiff"))],
)
def test_it_is_smaller_than_any_plain_mapping_of_that_score(format, share):
    size = len(quantize(face(), quality=75, format=format).encode())
    for dither in ("none", "diffusion"):
        assert size < share * len(
            quantize(face(), quality=75, format=format, dither=dither).encode()
        )


@pytest.mark.parametrize("format", ["gif", "bmp", *slow("tiff", "webp")])
def test_other_formats_keep_the_floor(format):
    result = quantize(face()[::2, ::2], quality=70, format=format)
    assert result.score >= 70
    assert np.array_equal(decoded(result), result.to_array())


@pytest.mark.parametrize("dither", [None, *slow("none")])
def test_a_screenshot_keeps_its_dots_inks_and_backgrounds(dither):
    source = screenshot()
    shown = quantize(source, quality=80, dither=dither).to_array()
    for color in (PAPER, PANEL):
        assert (shown[(source == color).all(axis=2)] == color).all()
    for color in DOTS + INKS:
        assert np.abs(shown[(source == color).all(axis=2)].mean(axis=0) - color).max() < 25


def test_a_dot_that_no_sample_meets_keeps_its_color():
    pixels = np.tile(photo()[..., 1:2], (2, 2, 3))
    pixels[..., 2] = np.tile(photo()[..., 2], (2, 2)) // 8 + pixels[..., 2] // 8 * 7
    pixels[500:504, 300:304] = 255, 0, 200
    shown = quantize(pixels, 64, quality=60).to_array()[500:504, 300:304]
    assert np.abs(shown.mean(axis=(0, 1)) - (255, 0, 200)).max() < 30


@pytest.mark.parametrize("budget", [{"quality": 70}, *slow({"max_size": 9000})])
@pytest.mark.parametrize(
    "look", [{"dither": "ordered"}, *slow({"dither": "none"}, {"despeckle": 2})]
)
def test_a_given_look_is_obeyed(budget, look, monkeypatch):
    """A budget's palette has no hue emphasis, so the plain results are made without it too."""
    result = quantize(face(), **budget, **look)
    monkeypatch.setattr("quantize.fitting.settings.hue_emphasis", lambda _: 0)
    counts = range(len(result.palette), 257)
    assert any(np.array_equal(quantize(face(), k, **look).indices, result.indices) for k in counts)


@pytest.mark.parametrize("budget", [{"quality": 60}, *slow({"max_size": 9000})])
def test_palette_keep_and_k_hold(budget):
    offered = quantize(face(), 200).palette
    assert set(quantize(face(), palette=offered, **budget).palette.hex) <= set(offered.hex)
    assert len(quantize(face(), 48, **budget).palette) <= 48
    pixels = face().copy()
    pixels[::9, ::9] = 150, 120, 100
    result = quantize(pixels, keep=["#967864", "#00ffff"], **budget)
    assert "#00ffff" in result.palette.hex
    assert (result.to_array()[::9, ::9] == (150, 120, 100)).all()


def test_a_mask_moves_the_bytes():
    left = np.zeros(face().shape[:2])
    left[:, :96] = 1
    errors = [
        np.abs(quantize(face(), max_size=8000, mask=mask).to_array() - face().astype(int))[:, :96]
        for mask in (left, None)
    ]
    assert errors[0].mean() < 0.9 * errors[1].mean()


@pytest.mark.parametrize("options", [{}, *slow({"dither": "none"}, {"palette": "web"})])
def test_a_floor_out_of_reach_gives_the_best_score(options):
    with pytest.raises(QuantizeError, match="under the 99 asked") as caught:
        quantize(face(), quality=99, **options)
    best = float(re.search(r"best score is (\S+)", str(caught.value))[1])
    assert quantize(face(), quality=best, **options).score >= best
    assert best > quantize(face(), 256, **options).score - 0.1


def test_more_than_256_colors_are_used_only_when_needed():
    assert len(quantize(face()[:96, :96], 2048, quality=70).palette) <= 256
    rich = quantize(face()[:96, :96], 2048, quality=93)
    assert rich.score >= 93
    assert len(rich.palette) > 256


def test_100_is_lossless():
    pixels = discs([(255, 255, 255), (200, 30, 40), (20, 60, 180)], size=80)
    assert np.array_equal(quantize(pixels, quality=100).to_array(), pixels)
    assert np.array_equal(quantize(pixels, max_size="1MB").to_array(), pixels)


def test_a_picture_too_small_for_a_score_is_kept_exactly_or_refused():
    assert np.array_equal(quantize(noise(5, 7), quality=50).to_array(), noise(5, 7))
    with pytest.raises(QuantizeError, match="too small to have a score"):
        quantize(noise(5, 100), quality=50)
    assert len(quantize(noise(5, 100), max_size=500).encode()) <= 500


@pytest.mark.parametrize("size", [5000, *slow(1500, 15_000)])
def test_max_size_fills_the_budget_and_beats_plain_mapping(size):
    result = quantize(face(), max_size=size)
    assert 0.85 * size < len(result.encode()) <= size
    assert result.score > quantize(face(), max_size=size, dither="none").score + 3


def test_whatever_fits_plainly_still_fits():
    size = len(quantize(screenshot()[:140, :200], 2).encode())
    assert len(quantize(screenshot()[:140, :200], max_size=size).encode()) <= size


@pytest.mark.slow
def test_an_animation_keeps_the_floor_and_its_still_pixels():
    frames = np.stack([face()[:96, :96]] * 3)
    for number, frame in enumerate(frames):
        frame[10:30, 20 * number : 20 * number + 20] = 200, 0, 0
    first, *rest = map(Image.fromarray, frames)
    first.save(file := io.BytesIO(), "png", save_all=True, append_images=rest)
    result = quantize(file.getvalue(), quality=70)
    assert result.score >= 70
    assert (result.indices[:, 30:] == result.indices[0, 30:]).all()


@pytest.mark.parametrize("budget", [{"quality": 75}, *slow({"max_size": "40KB"})])
def test_any_number_of_threads_gives_the_same_bytes(budget):
    assert len({quantize(photo(), jobs=jobs, **budget).encode() for jobs in (1, 5)}) == 1


@pytest.mark.parametrize(
    "options",
    [{"quality": 101}, {"quality": "high"}, {"quality": math.nan}]
    + [
        {"quality": 80, name: value}
        for name, value in (("max_size", 9), ("max_error", 1), ("k", "auto"))
    ],
)
def test_wrong_usage(options):
    with pytest.raises(OptionError):
        quantize(face(), **options)
