"""Accents, flat colors and scores."""

import numpy as np
import pytest
from PIL import Image
from scenes import badge, distinct, noise, photo, ramp

from quantize import quantize

METHODS = ["diffusion", "ordered", "blue-noise"]


def muted_map(seed=0):
    patches = Image.fromarray(noise(12, 12, seed=seed) // 3 + 110)
    return np.array(patches.resize((500, 500), Image.Resampling.BICUBIC))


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


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("accent", [(220, 30, 30), (200, 70, 60), (40, 80, 220)])
@pytest.mark.parametrize("method", ["none", "diffusion"])
def test_a_small_accent_keeps_its_hue(seed, accent, method):
    pixels = muted_map(seed)
    pixels[200:222, 300:322] = accent + noise(22, 22) // 32
    shown = quantize(pixels, 16, dither=method).to_array()[200:222, 300:322]
    assert np.abs(shown.mean(axis=(0, 1)) - accent).max() < 20


def test_stray_pixels_take_no_entry():
    pixels = muted_map()
    pixels.reshape(-1, 3)[np.random.default_rng(0).choice(250_000, 500)] = 255, 0, 0
    assert distinct(quantize(pixels, 16).to_array())[:, 1].min() > 100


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


# Each is under the measured mean by about what another seed or CPU can change.
FLOORS = {
    (8, "none", "normal"): -32.8,
    (16, "none", "normal"): 10.5,
    (64, "none", "normal"): 65.6,
    (256, "none", "normal"): 84.1,
    (16, "diffusion", "normal"): 40.4,
    (64, "diffusion", "normal"): 72.3,
    (256, "diffusion", "normal"): 85.1,
    (16, "ordered", "normal"): 32.9,
    (64, "blue-noise", "normal"): 68.2,
    (16, "none", "best"): 13.4,
    (256, "none", "best"): 85.2,
    (16, "diffusion", "best"): 44.0,
    (256, "diffusion", "best"): 87.7,
}


@pytest.mark.parametrize(("k", "method", "effort"), FLOORS)
def test_scores_stay_above_their_floors(k, method, effort):
    pictures = photo(), photo("coffee"), photo()[::-1, :, ::-1], badge()
    scores = [quantize(it, k, dither=method, effort=effort).score for it in pictures]
    assert np.mean(scores) > FLOORS[k, method, effort]


@pytest.mark.parametrize("k", [7, 8])
def test_a_face_that_shares_its_entries_with_a_gray_wall_is_not_gray(k):
    red, _, blue = quantize(photo(), k).to_array()[100:150, 195:250].mean(axis=(0, 1))
    assert red - blue > 30  # It is 59 in the photo, and 18 on the wall.


def test_thin_black_text_keeps_an_entry_among_flat_fills():
    fills = [(255,) * 3, (238,) * 3, (250, 95, 95), (240, 85, 90), (240, 220, 120), (125, 185, 95)]
    pixels = np.tile(np.array(fills, np.uint8).repeat(60, axis=0), (240, 1, 1))
    pixels[10:60:5, 10:110] = 0
    assert "#000000" in quantize(pixels, 6).palette.hex


def test_a_small_yellow_detail_does_not_tint_the_grays():
    pixels = np.dstack([ramp(200, 400)] * 3) // 2 + noise(200, 400, 1) // 32 + 60
    pixels[:14, :14] = 200, 190, 0
    colors = quantize(pixels, 3).palette.colors.astype(int)
    assert (colors[:, 0] - colors[:, 2]).max() <= 2


def test_a_small_flat_patch_does_not_pull_a_large_cluster_to_its_color():
    pixels = noise(200, 200, 1) // 8 + np.uint8(100) * (np.arange(200) >= 100)[:, None, None]
    pixels[20:48, 20:48] = 45
    assert quantize(pixels, 2).palette.colors[0, 0] < 25
