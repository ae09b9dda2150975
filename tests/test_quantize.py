"""What is true of every result."""

import multiprocessing
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from batch_helpers import slow
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ImageSequence
from scenes import badge, discs, distinct, noise, over, photo, ramp

from quantize import OptionError, QuantizeError, quantize
from quantize.color.spaces import named_space

SPACES = ["perceptual", "srgb", "lab", "mahalanobis"]
DITHERS = ["none", "diffusion", "atkinson", "ordered", "blue-noise"]


@st.composite
def pictures(draw):
    """Small RGBA pictures, from nearly flat to pure noise, with any mix of alphas."""
    random = np.random.default_rng(draw(st.integers(0, 1000)))
    shape = draw(st.integers(1, 40)), draw(st.integers(1, 40))
    span = draw(st.sampled_from([2, 5, 256]))
    colors = random.integers(0, span, (draw(st.integers(1, 400)), 4)) + random.integers(257 - span)
    alphas = draw(st.sampled_from([[255], [0, 255], [0, 1, 2, 254, 255], range(256), [7, 90]]))
    colors[:, 3] = random.choice(alphas, len(colors))
    colors[colors[:, 3] == 0] = 0
    pixels = colors[random.integers(len(colors), size=shape)].astype(np.uint8)
    return pixels.repeat(draw(st.sampled_from([1, 16])), axis=0).repeat(
        draw(st.sampled_from([1, 16])), axis=1
    )


@pytest.mark.parametrize("examples", [12, *slow(200)])
def test_the_palette_is_full_and_used_and_alpha_keeps_its_ends(examples):
    choices = [1, 2, 3, 8, 30, 256, 300], SPACES, DITHERS, ["fast", "normal", "best"]
    cases = given(pictures(), *map(st.sampled_from, choices))
    settings(max_examples=examples)(cases(check_palette_and_alpha))()


def check_palette_and_alpha(pixels, k, space, dither, effort):
    result = quantize(pixels, k, space=space, dither=dither, effort=effort)
    shown, colors = result.palette.rgba[result.indices], len(distinct(pixels))
    assert len(result.palette) == len(distinct(shown)) == min(k, colors)
    assert colors > k or np.array_equal(shown, pixels)
    assert (shown[pixels[..., 3] == 255, 3] == 255).all()
    assert k == 1 or (shown[pixels[..., 3] == 0, 3] == 0).all()


@pytest.mark.parametrize("dither", DITHERS)
def test_a_rerun_changes_nothing(dither):
    first = quantize(badge(), 30, dither=dither).encode()
    assert quantize(first, 30, dither=dither).encode() == first


def test_a_full_gradient_survives_256_colors_and_one_more_color_fills_them():
    assert np.array_equal(quantize(ramp(), 256).to_array()[..., 0], ramp())
    pixels = np.dstack([ramp()] * 3)
    pixels[5, 5] = 255, 0, 0
    assert len(distinct(quantize(pixels, 256).to_array())) == 256


def test_colors_that_no_sample_meets_still_fill_the_palette():
    pixels = np.full((1500, 1500, 3), 255, np.uint8)
    pixels[700, :40] = noise(1, 40)
    assert len(distinct(quantize(pixels, 32).to_array()[700])) == 32


@pytest.mark.parametrize("space", ["perceptual", "srgb", "lab"])
@pytest.mark.parametrize("k", [5, 64, *slow(1000)])
def test_every_pixel_gets_its_nearest_entry(space, k):
    if space == "perceptual":
        k = max(k, 64)  # With fewer, hue and the neighbors count too.
    pixels = photo()[100:180, 150:290]
    result, working = quantize(pixels, k, space=space), named_space(space, False)
    points = working.rows(np.insert(pixels, 3, 255, axis=2).reshape(-1, 4)).astype(float)
    distances = sum(
        (p[:, None] - c) ** 2
        for p, c in zip(points.T, working.rows(result.palette.rgba).T, strict=True)
    )
    chosen = distances[np.arange(len(points)), result.indices.ravel()]
    assert (chosen <= distances.min(axis=1) * (1 + 1e-5)).all()


def test_opaque_rgba_is_the_same_as_rgb():
    assert quantize(np.insert(photo(), 3, 255, axis=2)).encode() == quantize(photo()).encode()


@pytest.mark.parametrize("space", SPACES)
def test_gray_stays_gray(space):
    colors = quantize(photo()[..., 1], 40, space=space).palette.colors
    assert (colors == colors[:, :1]).all()


def test_a_light_disc_has_no_dark_fringe_on_white():
    pixels = discs([(0, 0, 0, 0), (250, 240, 200, 255)])
    assert over(quantize(pixels, 4).to_array(), 255).min() >= 195


def test_a_fade_stays_monotonic_and_keeps_its_color():
    pixels = np.dstack([np.full((128, 512, 3), (200, 30, 90), np.uint8), ramp()])
    row = quantize(pixels, 16).to_array()[0].astype(int)
    assert (np.diff(row[:, 3]) >= 0).all()
    assert np.abs(row[:, 3] - ramp()[0]).max() <= 16
    assert np.abs(row[row[:, 3] > 0, :3] - (200, 30, 90)).max() <= 1


@pytest.mark.parametrize(
    "options",
    [
        *slow({"k": 256, "effort": "best"}, {"dither": "diffusion", "effort": "best"}),
        {"despeckle": 6},
        *({"dither": name} for name in DITHERS),
    ],
)
def test_any_number_of_threads_gives_the_same_bytes(options):
    pixels = np.tile(photo()[:300], (1, 2, 1))
    results = [quantize(pixels, jobs=jobs, **options) for jobs in (1, 2, 7)]
    assert len({(result.encode(), result.mse, result.delta_e) for result in results}) == 1


def encoded(k):
    return quantize(photo(), k, jobs=3).encode()


def test_calls_from_many_threads_do_not_disturb_each_other():
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(encoded, range(2, 12))) == list(map(encoded, range(2, 12)))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_works_after_its_parent_used_the_threads():
    expected = encoded(8)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(encoded, [8]).get(timeout=120) == expected


def test_the_figures_are_those_of_the_input_as_it_was():
    pixels = photo().copy()
    result = quantize(pixels, 8)
    assert np.array_equal(pixels, photo())
    pixels[:] = 0
    assert result.mse == pytest.approx(
        np.square(result.to_array() - photo().astype(float)).sum(2).mean()
    )
    assert np.allclose(result.shares, np.bincount(result.indices.ravel()) / result.indices.size)


def test_delta_e_is_the_oklab_distance():
    white = np.full((3, 3), 255, np.uint8)
    assert quantize(white, palette="black").delta_e == pytest.approx(100, abs=1e-3)
    red = np.array([0.627955, 0.224863, 0.125846])  # As published with Oklab.
    assert quantize(white, palette="red").delta_e == pytest.approx(
        100 * np.linalg.norm(red - (1, 0, 0)), abs=1e-3
    )


def test_lab_coordinates_are_the_standard_ones():
    colors = np.array([[255, 0, 0, 255], [255, 255, 255, 255], [5, 5, 5, 255]], np.uint8)
    rows = named_space("lab", False).rows(colors) - (16, 0, 0)
    assert np.allclose(rows, [[53.241, 80.092, 67.203], [100, 0, 0], [1.371, 0, 0]], atol=0.01)


@pytest.mark.parametrize("space", ["perceptual", "srgb", "lab"])
def test_colors_come_back_from_a_working_space(space):
    colors = np.maximum(noise(1, 5000, 4)[0], (0, 0, 0, 1)).astype(np.uint8)
    working = named_space(space, True)
    assert np.array_equal(working.colors(working.rows(colors)), colors)


def test_more_effort_gives_less_error_and_srgb_the_least_mse():
    errors = [quantize(photo(), 64, space="srgb", effort=e).mse for e in ("best", "normal", "fast")]
    assert errors == sorted(errors)
    assert errors[1] < min(quantize(photo(), 64, space=s).mse for s in SPACES if s != "srgb")


def test_seed_and_attempts_take_effect():
    once = [quantize(photo(), 32, space="srgb", effort="fast", seed=seed).mse for seed in range(6)]
    often = [
        quantize(photo(), 32, space="srgb", effort="fast", seed=seed, attempts=8).mse
        for seed in range(6)
    ]
    assert len(set(once)) == 6
    assert np.mean(often) < np.mean(once)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *(({"k": k}, "k must be") for k in (0, 4097, 2.5, True, "many")),
        ({"space": "hsv"}, "space must be"),
        ({"colour": 3}, "no option 'colour'"),
        ({"max_size": "big"}, "max-size must be"),
        ({"max_error": float("nan")}, "max-error must be"),
        ({"max_error": 1, "max_size": 100}, "give one"),
        ({"dither_strength": 0.5}, "needs a dither"),
        ({"palette": "bw", "keep": "red"}, "used whole"),
        ({"k": 1, "keep": ["red", "blue"]}, "do not fit"),
        ({"k": 300, "format": "gif"}, "at most 256"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(OptionError, match=message):
        quantize(photo(), **options)


def test_an_error_names_its_file(tmp_path):
    with pytest.raises(QuantizeError, match=r"absent\.png: "):
        quantize(tmp_path / "absent.png")


@pytest.mark.parametrize("kind", [np.int64, np.uint8])
def test_numpy_integers_are_whole_numbers(kind):
    options = {"k": 200, "seed": 3, "attempts": 2, "jobs": 2, "despeckle": 100}
    wrapped = {name: kind(value) for name, value in options.items()}
    assert quantize(photo(), **wrapped).encode() == quantize(photo(), **options).encode()


@pytest.mark.parametrize("dither", ["none", "diffusion"])
@pytest.mark.parametrize("end", [(147, 221, 160), (250, 130, 90), (99, 180, 255)])
@pytest.mark.parametrize("k", [200, 255, 256])
def test_no_entry_loses_all_its_pixels_to_ties(dither, end, k):
    pixels = (np.linspace(0, 1, 4900).reshape(70, 70, 1) * end).astype(np.uint8)
    assert len(np.unique(quantize(pixels, k, space="srgb", dither=dither).indices)) == k


@pytest.mark.parametrize(("k", "modes"), [(8, ("P", "P")), (300, ("RGB", "RGBA"))])
def test_a_result_as_a_pil_image_shows_its_pixels(k, modes):
    for pixels, mode in zip((photo(), badge()), modes, strict=True):
        result = quantize(pixels, k)
        assert result.to_image().mode == mode
        shown = np.asarray(result.to_image().convert("RGBA"))
        assert np.array_equal(shown, result.palette.rgba[result.indices])


def test_an_animation_as_a_pil_image_has_every_frame():
    result = quantize(noise(24, 8).reshape(3, 8, 8, 3), 5)
    frames = [np.asarray(it.convert("RGB")) for it in ImageSequence.Iterator(result.to_image())]
    assert np.array_equal(frames, result.to_array())


def test_colors_is_the_long_name_of_k():
    assert quantize(photo(), colors=5).encode() == quantize(photo(), k=5).encode()
    with pytest.raises(OptionError, match="same setting"):
        quantize(photo(), 4, colors=5)
