"""With few colors each thing keeps its hue, and the subject and its accents get entries."""

import numpy as np
import pytest
from batch_helpers import slow
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scenes import distinct, noise, photo, ramp

from quantize import extract_palette, quantize, quantize_files
from quantize.color.cost import cheapest
from quantize.engine.lloyd import Stop, lloyd
from quantize.engine.points import Points
from quantize.fitting.descent import descend
from quantize.fitting.objective import fitting_space, hue_emphasis, mapping_space
from quantize.mapping.nearest import remap

ACCENTS = [(220, 30, 30), (200, 70, 60), (40, 80, 220)]


def muted_map(seed=0):
    patches = Image.fromarray(noise(12, 12, seed=seed) // 3 + 110)
    return np.array(patches.resize((500, 500), Image.Resampling.BICUBIC))


def with_accent(accent, seed, side=22):
    pixels = muted_map(seed)
    pixels[200 : 200 + side, 300 : 300 + side] = accent + noise(side, side) // 32
    return pixels


def shaded(color, height, width, seed=0):
    """One thing, lit from the right, with a camera's grain."""
    light = np.linspace(0.35, 1.15, width)[:, None]
    return (light * color + noise(height, width, 1, seed) // 32).astype(np.uint8)


def animal_in_grass():
    pixels = shaded((115, 160, 80), 200, 200)
    pixels[70:130, 70:130] = shaded((190, 155, 105), 60, 60)
    return pixels


def redness(pixels):
    return pixels[..., 0].astype(int) - pixels[..., 1]


@pytest.mark.parametrize("options", [{}, {"smooth": 0.5}], ids=str)
@pytest.mark.parametrize("seed", [0, *slow(1, 2, 3, 4)])
@pytest.mark.parametrize("k", [6, 8])
def test_grass_does_not_shade_the_animal_in_it(k, seed, options):
    shown = quantize(animal_in_grass(), k, seed=seed, **options).to_array()
    assert (redness(shown[72:128, 72:128]) > -5).mean() > 0.97
    assert (redness(shown[:68]) < 5).mean() > 0.97


def test_a_shared_palette_keeps_hues_as_a_picture_s_own_does(tmp_path):
    Image.fromarray(animal_in_grass()).save(tmp_path / "a.png")
    (outcome,) = quantize_files(tmp_path, tmp_path / "out", k=5, shared_palette=True)
    shown = np.asarray(Image.open(outcome.output).convert("RGB"))
    assert np.array_equal(shown, quantize(animal_in_grass(), 5).to_array())


@pytest.mark.parametrize("seed", [0, *slow(*range(1, 20))])
@pytest.mark.parametrize("accent", ACCENTS)
@pytest.mark.parametrize("method", ["none", "diffusion"])
def test_a_small_accent_keeps_its_hue(seed, accent, method):
    shown = quantize(with_accent(accent, seed), 16, dither=method, seed=seed).to_array()
    assert np.abs(shown[200:222, 300:322].mean(axis=(0, 1)) - accent).max() < 20


def test_a_tiny_accent_keeps_its_hue_among_many_colors():
    for seed in range(6):
        shown = quantize(with_accent(ACCENTS[1], seed, side=10), 64).to_array()
        assert np.abs(shown[200:210, 300:310].mean(axis=(0, 1)) - ACCENTS[1]).max() < 20


def test_stray_pixels_take_no_entry():
    pixels = muted_map()
    pixels.reshape(-1, 3)[np.random.default_rng(0).choice(250_000, 500)] = 255, 0, 0
    assert distinct(quantize(pixels, 16).to_array())[:, 1].min() > 100


def test_glints_take_no_entry():
    for seed in range(3):
        assert quantize(photo("coffee"), 16, seed=seed).shares.min() > 0.002


def test_the_middle_gets_more_shades_than_a_corner():
    pixels = noise(240, 240, 1) // 64 + np.uint8(126)
    pixels[90:150, 90:150, 0] = ramp(60, 60) // 3
    pixels[:60, :60, 0] = 255 - ramp(60, 60) // 3
    levels = extract_palette(pixels, 12).colors[:, 0]
    assert np.count_nonzero(levels < 100) > np.count_nonzero(levels > 160)


@pytest.mark.parametrize("k", [6, 8])
def test_a_face_that_shares_its_entries_with_a_gray_wall_is_not_gray(k):
    red, _, blue = quantize(photo(), k).to_array()[100:150, 195:250].mean(axis=(0, 1))
    assert red - blue > 26  # It is 59 in the photo, and 18 on the wall.


def test_a_small_yellow_detail_does_not_tint_the_grays():
    pixels = np.dstack([ramp(200, 400)] * 3) // 2 + noise(200, 400, 1) // 32 + 60
    pixels[:14, :14] = 200, 190, 0
    assert np.ptp(quantize(pixels, 3).to_array()[14:], axis=2).max() <= 2


def test_few_shades_keep_the_picture_s_contrast():
    pixels = ramp(60, 400) // 2 + noise(60, 400, 1)[..., 0] // 64 + 60
    assert quantize(pixels, 3).to_array().std() > 0.93 * pixels.std()


def test_few_entries_are_no_duller_than_the_picture():
    pixels = shaded((190, 155, 105), 60, 200)
    chroma = [np.ptp(it, axis=2).mean() for it in (pixels, quantize(pixels, 16).to_array())]
    assert 1.02 < chroma[1] / chroma[0] < 1.08


def test_the_emphasis_fades_by_64_colors():
    assert [hue_emphasis(k) for k in (2, 16, 32, 64, 256)] == [1, 1, 0.5, 0, 0]


@given(st.floats(0, 1), st.booleans(), st.integers(0, 99))
def test_a_color_comes_back_from_its_coordinates(emphasis, has_alpha, seed):
    colors, space = noise(50, 1, 4, seed)[:, 0], fitting_space(emphasis, has_alpha)
    colors[:, 3] |= 64 if has_alpha else 255
    assert np.array_equal(space.colors(space.rows(colors)), colors)


def costs(rows, centers, penalty):
    squares = np.square(rows[:, None].astype(float) - centers)
    return squares.sum(axis=2) + penalty * squares[..., 1:3].sum(axis=2) ** 2


@pytest.mark.parametrize("dimensions", [3, 4])
def test_the_descent_ends_where_no_small_step_lowers_the_cost(dimensions):
    random = np.random.default_rng(0)
    rows, weights = random.normal(0, 0.1, (300, dimensions)), random.random(300)
    points, start = Points.of(rows, weights), rows[:5].astype(np.float32)
    found = descend(points, start, Stop(200), 1, 300.0)
    exact = costs(rows, found.centers, 300)
    assert np.array_equal(found.centers[0], start[0])
    assert np.array_equal(cheapest(points, found.centers, 300.0)[0], exact.argmin(axis=1))
    assert found.cost == pytest.approx(weights @ exact.min(axis=1), rel=1e-4)
    for step in random.normal(0, 0.002, (20, *start.shape)):
        step[0] = 0
        moved = costs(rows, found.centers + step, 300)[np.arange(300), found.labels]
        assert weights @ moved > found.cost


def test_without_a_penalty_the_descent_is_lloyd_s_iteration():
    rows = np.random.default_rng(0).normal(0, 0.1, (300, 3)).astype(np.float32)
    points = Points.of(rows)
    expected = lloyd(points, rows[:5], Stop(3), momentum=0).centers
    assert np.allclose(descend(points, rows[:5], Stop(3), 0, 0.0).centers, expected, atol=1e-6)


def test_a_small_thing_in_a_large_picture_is_sampled():
    pixels = np.tile(noise(50, 50) // 16 + np.uint8(120), (50, 60, 1))
    for number, color in enumerate(ACCENTS):
        pixels[900 + 300 * number :, 1400:][:20, :20] = color
    shown = quantize(pixels, 64, effort="fast").to_array()[905:1506:300, 1405]
    assert np.abs(shown - np.array(ACCENTS)).max() < 30


def test_pixels_are_mapped_with_less_chroma_than_the_fit_so_that_shading_stays():
    pixels = np.insert(photo()[::2, ::2], 3, 255, axis=2)
    palette, space = quantize(pixels, 8).palette.rgba, fitting_space(1, False)
    lightness, shades = space.rows(pixels)[:, 0], space.rows(palette)[:, 0]
    own, strict = (
        np.square(shades[remap(pixels, palette, it).ravel()] - lightness).mean()
        for it in (mapping_space(1, False), space)
    )
    assert own < 0.97 * strict
