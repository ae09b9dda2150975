"""The figures compare with the source as it was given, and `background` removes its alpha."""

import base64
import io

import numpy as np
import pytest
from batch_helpers import cli_fixture, in_empty_folder_fixture, slow  # noqa: F401
from PIL import Image

from quantize import OptionError, QuantizeError, extract_palette, quantize, quantize_files, sweep

ON_OR_OFF = [{"format": "gif"}, {"palette": "bw"}, {"recolor": "black,white"}]


def shadow(side=128):
    """A black disc that fades out."""
    y, x = np.ogrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j]
    pixels = np.zeros((side, side, 4), np.uint8)
    pixels[..., 3] = np.clip(300 * (1 - np.hypot(x, y)), 0, 255)
    return pixels


def on(color, pixels):
    alpha = pixels[..., 3:] / 255
    return np.rint(pixels[..., :3] * alpha + np.multiply(color, 1 - alpha)).astype(np.uint8)


def decoded(data):
    return np.asarray(Image.open(io.BytesIO(data)).convert("RGBA"))


@pytest.mark.parametrize("options", ON_OR_OFF, ids=str)
def test_the_error_includes_the_soft_edges_that_the_file_lost(options):
    result = quantize(shadow(), **options)
    shown = decoded(result.encode())
    errors = [np.square(on(it, shadow()) - on(it, shown).astype(float)) for it in (0, 255)]
    assert result.mse == pytest.approx(3 * np.mean(errors), rel=0.01)
    assert result.score < 50
    assert np.array_equal(result.first_frames()[0], shadow())


def test_the_error_on_e_paper_includes_the_tones_that_the_panel_lacks():
    white = np.full((8, 8, 3), 255, np.uint8)
    assert quantize(white, palette="eink6").mse == 3 * (255 - 0xE8) ** 2


@pytest.mark.parametrize("budget", [{"quality": 80}, {"max_error": 0.5}], ids=str)
@pytest.mark.parametrize("frames", [1, *slow(3)])
def test_a_budget_that_alpha_misses_names_the_background(budget, frames):
    source = [np.roll(shadow(), 3 * number, axis=1) for number in range(frames)]
    with pytest.raises(QuantizeError, match="add --background"):
        quantize(source, format="gif", **budget)
    assert quantize(source, format="gif", background="white", **budget).score >= 80


def test_a_floor_that_the_colors_miss_does_not_blame_alpha():
    pixels = np.random.default_rng(0).integers(0, 256, (32, 32, 4), np.uint8)
    pixels[..., 3] = 255
    pixels[0, 0, 3] = 200
    with pytest.raises(QuantizeError, match="lower quality"):
        quantize(pixels, 2, format="gif", quality=90)


@pytest.mark.parametrize("resize", [None, "50%", "200%"])
@pytest.mark.parametrize("frames", [1, 2])
def test_a_background_is_the_same_as_flattening_the_source_first(resize, frames):
    color, source = (200, 120, 40), [shadow()] * frames
    result = quantize(source if frames > 1 else shadow(), 8, background=color, resize=resize)
    flat = quantize([on(color, it) for it in source], 8, resize=resize)
    assert np.array_equal(result.to_array(), flat.to_array())
    assert result.mse == flat.mse


def test_a_background_fills_the_margins_of_joined_stills():
    wide, tall = np.zeros((4, 8, 3), np.uint8), np.zeros((8, 4, 3), np.uint8)
    result = quantize([wide, tall], resize="8x8", background="red")
    assert result.palette.hex == ["#000000", "#ff0000"]


def test_palettes_and_sweeps_take_a_background():
    assert extract_palette(shadow(), 4, background="white").colors.shape == (4, 3)
    assert sweep(shadow(), [256], background="white", format="gif").rows[0].mse == 0


@pytest.mark.parametrize("color", ["#ffffff80", "transparent", "mauve-ish", 7])
def test_a_background_is_an_opaque_color(color):
    with pytest.raises(OptionError):
        quantize(shadow(), background=color)


def test_a_format_without_alpha_names_the_background(cli):
    Image.fromarray(shadow()).save("a.png")
    assert "--background" in cli("a.png -o a.bmp").err
    assert cli("a.png -o a.bmp --background red").status == 0
    assert Image.open("a.bmp").convert("RGB").getpixel((0, 0)) == (255, 0, 0)


def test_the_report_shows_the_source_with_its_soft_edges(tmp_path):
    Image.fromarray(shadow()).save(tmp_path / "a.png")
    (outcome,) = quantize_files(tmp_path / "a.png", format="gif", report=tmp_path / "r.html")
    before = decoded(base64.b64decode(outcome.thumbnails[0].partition(",")[2]))
    assert np.array_equal(before, shadow())


def test_reading_the_figures_leaves_the_source():
    result = quantize(shadow(), 4)
    assert result.mse and result.score
    assert np.array_equal(result.first_frames()[0], shadow())
