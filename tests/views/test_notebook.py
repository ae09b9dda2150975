"""Results, palettes and sweeps as NumPy and a notebook take them."""

import re
from html.parser import HTMLParser
from io import BytesIO

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from image_files import noise
from PIL import Image, ImageSequence
from scenes import badge, photo
from shown import decoded

from quantize import Palette, QuantizeError, quantize, sweep
from quantize.color.shrinking import shrink
from quantize.color.srgb import from_srgb, to_srgb
from quantize.views import notebook

INKS = Palette(["red", "#00ff0080", "blue"], [0.5, 0.3, 0.2], ["<b>$1 & $2", None, '"Sea"'])


def shown(result):
    return decoded(re.search(r'src="(.*?)"', result._repr_html_())[1])


def parsed(html):
    """The names of its tags, and its pieces of text."""
    parser, tags, texts = HTMLParser(), set(), []
    parser.handle_starttag = lambda tag, _: tags.add(tag)
    parser.handle_data = texts.append
    parser.feed(html)
    return tags, texts


@given(st.integers(1, 40), st.integers(1, 40), st.integers(1, 40))
def test_shrinking_is_a_tent_filter_on_light_weighted_by_alpha(height, width, side):
    pixels = np.random.default_rng(side).integers(1, 256, (height, width, 4), np.uint8)
    small = shrink(pixels, side)
    assert max(small.shape[:2]) == min(side, max(height, width))

    def filtered(plane):
        image = Image.fromarray(plane.astype(np.float32))
        return np.asarray(image.resize(small.shape[1::-1], Image.Resampling.BILINEAR))

    alpha = pixels[..., 3]
    lights = [filtered(from_srgb(pixels[..., it] / 255) * alpha) for it in range(3)]
    expected = np.dstack(
        [255 * to_srgb(lights / filtered(alpha)).transpose(1, 2, 0), filtered(alpha)]
    )
    assert np.abs(small - expected).max() < 0.51


@pytest.mark.parametrize("format", ["png", "gif", "tiff", "svg"])
@pytest.mark.parametrize("scene", [photo, badge])
def test_a_small_result_is_shown_exactly(scene, format):
    result = quantize(scene(), 5, format=format)
    expected = result.palette.rgba[result.indices]
    assert np.array_equal(shown(result).convert("RGBA"), expected)
    assert np.array_equal(Image.open(BytesIO(result._repr_png_())).convert("RGBA"), expected)


def test_a_large_dither_is_shown_smaller_and_as_bright():
    result = quantize(np.full((300, 3200), 90, np.uint8), palette="bw", dither="diffusion")
    assert shown(result).size == (800, 75)
    assert "shown at 25%" in result._repr_html_()
    for image in (shown(result), Image.open(BytesIO(result._repr_png_()))):
        light = from_srgb(np.asarray(image.convert("L")) / 255).mean()
        assert light == pytest.approx(result.shares[1], rel=0.02)


def test_an_icon_is_enlarged_by_a_whole_number():
    assert 'width="180" height="90"' in quantize(noise(10, 20))._repr_html_()


def test_a_scaled_photo_is_lossy_and_a_scaled_graphic_is_not():
    result = quantize(noise(120, 900, 3), 16, effort="fast")
    assert b"VP8L" not in shown(result).fp.getvalue()[:16]
    assert b"VP8L" in shown(quantize(np.zeros((120, 900), np.uint8))).fp.getvalue()[:16]


def test_a_long_animation_is_not_encoded_only_to_be_found_too_large(monkeypatch):
    result = quantize(noise(3, 9, 9, 3), format="gif")
    monkeypatch.setattr(notebook, "MAX_FILE_PIXELS", 3 * 9 * 9 - 1)
    assert shown(result).format == "WEBP"


def test_a_short_animation_is_its_own_file():
    result = quantize(np.stack([noise(9, 9, 3) + it for it in range(3)]), format="gif")
    assert shown(result).fp.getvalue() == result.encode()


def test_a_long_animation_drops_frames_and_lasts_as_long(monkeypatch):
    monkeypatch.setattr(notebook, "MAX_FILE_BYTES", 0)
    monkeypatch.setattr(notebook, "ANIMATION_PIXELS", 84 * 10 * 10)
    frames = np.arange(250, dtype=np.uint8)[:, None, None, None].repeat(20, 1).repeat(20, 2)
    image = shown(quantize(frames, 256))
    durations = [it.load() and it.info["duration"] for it in ImageSequence.Iterator(image)]
    assert (image.size, sum(durations)) == ((10, 10), 250 * 100)
    assert 1 < len(durations) <= notebook.MAX_FRAMES


def test_swatches_state_hex_share_and_name_as_text():
    assert parsed(INKS._repr_html_()) == (
        {"div"},
        ["#ff0000", "50.0%", "<b>$1 & $2", "#00ff0080", "30.0%", "#0000ff", "20.0%", '"Sea"'],
    )
    long = Palette([(level, 0, 0) for level in range(256)], names=['"><b>'] * 256)
    assert parsed(long._repr_html_()) == ({"div", "i"}, [])


def test_a_sweep_shows_its_sheet_with_true_thumbnails():
    swept = sweep(np.full((90, 1200), 90, np.uint8), [2], palette="bw", dither="ordered")
    assert np.array_equal(Image.open(BytesIO(swept._repr_png_())), swept.sheet())
    assert np.mean(swept.rows[0].thumbnail.convert("L")) == pytest.approx(90, abs=4)


@pytest.mark.parametrize("scene", [photo, badge])
def test_numpy_and_matplotlib_take_a_result(scene):
    result = quantize(scene(), 4)
    assert np.array_equal(result, np.asarray(result.palette)[result.indices])
    assert (np.asarray(result).dtype, np.asarray(result, float).dtype) == (np.uint8, float)
    with pytest.raises(ValueError, match="copy"):
        np.asarray(result, copy=False)
    axes = pytest.importorskip("matplotlib.figure").Figure().add_subplot()
    assert np.array_equal(axes.imshow(result).get_array(), result.to_array())


def test_a_palette_is_indexed_as_the_list_of_its_colors():
    colors = list(INKS)
    assert [INKS[0], INKS[np.uint8(1)], INKS[-1]] == colors == list(reversed(INKS))[::-1]
    assert (INKS[::2].hex, INKS[::2].names) == (INKS.hex[::2], INKS.names[::2])
    assert INKS[1:].shares.tolist() == [0.3, 0.2]
    with pytest.raises(IndexError):
        INKS[3]
    with pytest.raises(TypeError, match=r"palette\.colors"):
        INKS[np.zeros((2, 2), int)]


def test_a_palette_still_serves_as_a_list_of_colors():
    palette = Palette("red lime blue")
    assert Palette(palette) == Palette(np.asarray(palette)) == palette
    assert set(palette) < set(quantize(photo(), 5, keep=palette).palette)
    assert palette[0] in quantize(photo(), 5, keep=palette[0]).palette
    np.array(palette)[:] = 0
    assert palette[0] == (255, 0, 0)


@pytest.mark.parametrize(
    ("shape", "mended"),
    [
        ((3, 20, 30), (20, 30, 3)),
        ((1, 20, 30), (20, 30, 1)),
        ((5, 3, 20, 30), (5, 20, 30, 3)),
        ((20, 30, 13), (20, 30, 3)),
        ((13, 20, 30), (20, 30, 3)),
    ],
)
def test_the_error_for_an_arrays_layout_has_the_code_that_mends_it(shape, mended):
    array = np.zeros(shape, np.uint8)
    with pytest.raises(QuantizeError) as caught:
        quantize(array)
    code = re.search(r"with (.*?)(, or |$)", str(caught.value))[1]
    assert eval(code, {"np": np, "array": array}).shape == mended
