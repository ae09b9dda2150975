"""Large flat colors stay exact, and take no entry that something else needs more."""

import numpy as np
import pytest
from scenes import noise, photo, ramp

from quantize import quantize
from quantize.color.pixels import unpack
from quantize.fitting.flat import flat_colors
from quantize.fitting.histogram import histogram_of
from quantize.fitting.settings import FitSettings

METHODS = ["diffusion", "ordered", "blue-noise"]


@pytest.mark.parametrize("method", ["none", *METHODS])
@pytest.mark.parametrize("k", [8, 64])
def test_flat_panels_beside_a_photo_stay_exact(method, k):
    pixels = photo().copy()
    pixels[:, :150], pixels[:80, 150:], pixels[400:, :100] = 255, 198, 245
    shown = quantize(pixels, k, dither=method).to_array()
    assert np.array_equal(shown[:, :150], pixels[:, :150])
    assert np.array_equal(shown[:80], pixels[:80])


def test_the_steps_of_a_slow_gradient_are_not_taken_for_flat_colors():
    pixels = np.tile(np.arange(100, 140, dtype=np.uint8).repeat(40), (100, 1))
    assert np.abs(quantize(pixels, 8).to_array()[..., 0] - pixels.astype(int)).max() <= 3


@pytest.mark.parametrize("levels", [(255, 252), (30, 33)])
def test_two_close_panels_both_stay_exact(levels):
    pixels = photo().copy()
    pixels[:, :120], pixels[:, 120:240] = levels
    assert np.array_equal(quantize(pixels, 16).to_array()[:, :240], pixels[:, :240])


def test_flat_panels_do_not_take_the_entry_of_the_text_on_them():
    pixels = np.full((300, 300), 255, np.uint8)
    pixels[:, :120] = 240
    pixels[20:280:40, 10:290] = 0
    assert quantize(pixels, 2).palette.hex == ["#000000", "#ffffff"]


def test_thin_black_text_keeps_an_entry_among_flat_fills():
    fills = [(255,) * 3, (238,) * 3, (250, 95, 95), (240, 85, 90), (240, 220, 120), (125, 185, 95)]
    pixels = np.tile(np.array(fills, np.uint8).repeat(60, axis=0), (240, 1, 1))
    pixels[10:60:5, 10:110] = 0
    assert "#000000" in quantize(pixels, 6).palette.hex


def test_a_small_flat_patch_does_not_pull_a_large_cluster_to_its_color():
    pixels = noise(200, 200, 1) // 8 + np.uint8(100) * (np.arange(200) >= 100)[:, None, None]
    pixels[20:48, 20:48] = 45
    assert quantize(pixels, 2).palette.colors[0, 0] < 25


def test_a_mostly_flat_picture_gets_enough_samples_of_the_rest():
    pixels = np.full((1000, 1000, 3), 255, np.uint8)
    pixels[:64, :64] = photo()[:256:4, 128:384:4]
    shown = quantize(pixels, 64, effort="fast").to_array()[:64, :64]
    alone = quantize(pixels[:64, :64], 63, effort="fast")
    assert np.square(shown - pixels[:64, :64].astype(int)).sum(axis=2).mean() < 1.3 * alone.mse


def test_smooth_areas_get_more_shades_than_texture():
    dark, light = ramp(64, 256) // 3, 255 - ramp(64, 256) // 3
    speckled = np.random.default_rng(0).permuted(light, axis=1)
    levels = quantize(np.vstack([dark, speckled]), 64).palette.colors[:, 0]
    # By the seed, the dark half gets 37 to 40 shades, and 32 to 34 if both halves are smooth.
    assert np.count_nonzero(levels < 128) > 35


def on_white(subject):
    return np.pad(subject, ((60, 60), (60, 60), (0, 0)), constant_values=255)


def test_a_photo_on_a_backdrop_is_a_photo_and_lines_or_fills_on_one_are_not():
    lines = np.where(np.arange(128)[:, None, None] % 4, 255, noise(1, 128) // 2)
    fills = photo()[:512:4, :512:4].copy()
    fills[:24, :24] = 90
    subjects = photo()[60:188, 160:288], lines.astype(np.uint8), fills
    pictures = [np.insert(on_white(it), 3, 255, axis=2)[None] for it in subjects]
    found = [histogram_of(it, False, FitSettings()).is_photo for it in pictures]
    assert found == [True, False, False]


def test_black_text_keeps_its_entry_among_shaded_hues():
    hues = [(250, 95, 95), (240, 220, 120), (125, 185, 95), (100, 100, 230), (230, 120, 230)]
    pixels = np.full((200, 300, 3), 240, np.uint8)
    pixels[:30] = 255
    pixels[40:160] = np.repeat(hues, 60, axis=0) * np.linspace(0.8, 1, 120)[:, None, None]
    pixels[40:160, ::60], pixels[170:190:6, 100:200] = 170, 0
    assert quantize(pixels, 7).to_array()[170, 150].max() < 40


def test_a_fleck_of_flat_color_is_no_background():
    pixels = np.insert(photo()[:256, :256], 3, 255, axis=2)
    pixels[:60, :60, :3], pixels[100:118, 100:118, :3] = 250, 5
    histogram = histogram_of(pixels[None], False, FitSettings(256))
    assert unpack(flat_colors(histogram, 256)).tolist() == [[250, 250, 250, 255]]


@pytest.mark.parametrize("seed", range(4))
def test_with_many_colors_the_steps_of_a_shadow_are_exact(seed):
    pixels = np.full((256, 384, 3), 255, np.uint8)
    pixels[:128, :256] = photo()[:128, :256]
    pixels[192:] = (255 - np.arange(384) // 8)[:, None]
    assert np.array_equal(quantize(pixels, 256, seed=seed).to_array()[192:], pixels[192:])
