"""Every format reads back, in Pillow and here, to exactly the colors that were written."""

import io
import struct
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from image_files import noise, pillow_frames, read, rgba
from PIL import Image

from quantize import QuantizeError, quantize
from quantize.color.picture import Details
from quantize.write import png, scanlines
from quantize.write.writing import default_format, encode, format_of_path, to_pil, with_binary_alpha

FORMATS = ["png", "gif", "webp", "tiff", "bmp"]


def result(count, height=11, width=13, alphas=()):
    colors = noise(count, 4)
    colors[:, 3] = [*alphas, *[255] * count][:count]
    colors[colors[:, 3] == 0] = 0
    indices = noise(1, height, width, dtype=np.uint16) % count
    return indices.astype(np.uint8 if count <= 256 else np.uint16), colors


def chunks_of(data):
    position, found = 8, {}
    while position < len(data):
        size, name = struct.unpack_from(">I4s", data, position)
        found[name] = data[position + 8 : position + 8 + size]
        position += size + 12
    return found


@pytest.mark.parametrize("format", FORMATS)
@given(
    count=st.sampled_from([1, 2, 3, 4, 5, 16, 17, 255, 256, 257, 4096]),
    height=st.integers(1, 20),
    width=st.integers(1, 20),
    alphas=st.lists(st.sampled_from([0, 1, 128, 255]), max_size=3),
    effort=st.sampled_from(["fast", "normal", "best"]),
)
@settings(max_examples=25)
def test_colors_read_back_exactly(format, count, height, width, alphas, effort):
    if format == "gif":
        count, alphas = min(count, 256), [255 * (alpha > 1) for alpha in alphas]
    indices, colors = result(count, height, width, () if format == "bmp" else alphas)
    data = encode(indices, colors, Details(), format, effort)
    assert np.array_equal(pillow_frames(data), colors[indices])
    assert np.array_equal(read(data).pixels, colors[indices])


@pytest.mark.parametrize("format", ["png", "gif", "tiff", "bmp"])
def test_indices_and_unused_entries_keep_their_order(format):
    indices, colors = result(9)
    indices[indices == 2] = 5
    image = Image.open(io.BytesIO(encode(indices, colors, Details(), format)))
    assert np.array_equal(image, indices[0])
    assert image.getpalette()[:27] == colors[:, :3].ravel().tolist()
    assert "interlace" not in image.info


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("levels", [[0, 255], [255, 0], [0, 1, 2]])
def test_gray_palettes_are_not_mistaken_for_gray_images(format, levels):
    indices, colors = result(len(levels))
    colors[:, :3] = np.array(levels)[:, None]
    assert np.array_equal(
        pillow_frames(encode(indices, colors, Details(), format)), colors[indices]
    )


@pytest.mark.parametrize("format", ["png", "tiff"])
def test_a_large_image_spans_chunks_and_strips(format, monkeypatch):
    monkeypatch.setattr(png, "MAX_CHUNK_BYTES", 1000)
    indices, colors = result(3, 900, 701)
    indices = np.concatenate([indices, 2 - indices])
    data = encode(indices, colors, Details(), format, "fast")
    assert np.array_equal(pillow_frames(data), colors[indices])


@pytest.mark.parametrize(
    ("count", "depth"), [(1, 1), (2, 1), (3, 2), (4, 2), (5, 4), (16, 4), (17, 8)]
)
def test_an_opaque_png_has_the_smallest_depth_and_nothing_else(count, depth):
    chunks = chunks_of(encode(*result(count), Details(), "png"))
    assert list(chunks) == [b"IHDR", b"PLTE", b"IDAT", b"IEND"]
    assert (chunks[b"IHDR"][8], len(chunks[b"PLTE"])) == (depth, 3 * count)


def test_png_lists_alpha_only_up_to_the_last_translucent_entry():
    chunks = chunks_of(encode(*result(9, alphas=[0, 255, 7]), Details(), "png"))
    assert chunks[b"tRNS"] == bytes([0, 255, 7])


@pytest.mark.parametrize("axis", [0, 1])
def test_best_effort_filters_rows_where_that_pays(axis):
    ramps = (np.cumsum(noise(200, 200) % 2, axis) + noise(200, 200).take([0], axis)).astype(
        np.uint8
    )
    _, colors = result(256)
    normal, best = (encode(ramps[None], colors, Details(), "png", e) for e in ("normal", "best"))
    assert len(best) < 0.6 * len(normal)
    assert np.array_equal(pillow_frames(best)[0], colors[ramps])


@pytest.mark.parametrize("format", ["png", "webp", "tiff", "bmp"])
def test_dpi_is_kept_and_no_profile_is_written(format):
    data = encode(*result(5), Details(dpi=(300, 150)), format)
    assert read(data).details.dpi == pytest.approx((300, 150), abs=0.02)
    assert "icc_profile" not in Image.open(io.BytesIO(data)).info
    assert read(encode(*result(5), Details(), format)).details.dpi is None


def test_white_in_a_tiff_is_full_white():
    data = encode(np.zeros((1, 1, 1), np.uint8), np.full((1, 4), 255, np.uint8), Details(), "tiff")
    assert Image.open(io.BytesIO(data)).tag_v2[320][0] == 65535


@pytest.mark.parametrize(
    ("format", "needs"),
    [
        ("gif", {"colors": 257}),
        ("gif", {"colors": 2, "width": 65536}),
        ("webp", {"colors": 2, "height": 16384}),
        ("bmp", {"colors": 2, "has_alpha": True}),
        ("bmp", {"colors": 2, "frames": 2}),
    ],
)
def test_a_refusal_names_a_format_that_can(format, needs):
    needs = {"frames": 1, "height": 1, "width": 1, "has_alpha": False} | needs
    indices = np.zeros((needs["frames"], needs["height"], needs["width"]), np.uint16)
    colors = np.full((needs["colors"], 4), 0 if needs["has_alpha"] else 255, np.uint8)
    with pytest.raises(QuantizeError, match=r"use .*PNG"):
        encode(indices, colors, Details(), format)
    assert encode(indices, colors, Details(), "png").startswith(b"\x89PNG")


@pytest.mark.parametrize("format", ["gif", "bmp"])
def test_alpha_is_never_dropped_silently(format):
    with pytest.raises(QuantizeError, match="transparen"):
        encode(*result(3, alphas=[128]), Details(), format)


def test_the_format_follows_the_name_or_else_the_source():
    assert [format_of_path(name) for name in ("a.PNG", "b.x.tif")] == ["png", "tiff"]
    for name, cause in (("a.jpg", "JPEG cannot"), ("a.xyz", "a.xyz"), ("a", "end it with")):
        with pytest.raises(QuantizeError, match=cause):
            format_of_path(name)
    sources = [("gif", 1), ("webp", 1), ("webp", 2), ("tiff", 1), ("tiff", 2), (None, 2)]
    assert [default_format(*each) for each in sources] == [
        "gif",
        "png",
        "webp",
        "png",
        "tiff",
        "png",
    ]


def test_alpha_is_on_or_off_before_a_gif_is_fitted():
    picture = read(np.array([[[9, 127], [9, 128]]], np.uint8))
    assert with_binary_alpha(picture).pixels.tolist() == [[[[0, 0, 0, 0], [9, 9, 9, 255]]]]
    assert picture.pixels[..., 3].tolist() == [[[127, 128]]]
    assert not with_binary_alpha(read(np.array([[[9, 200]]], np.uint8))).has_alpha


@pytest.mark.parametrize("count", [5, 300])
@pytest.mark.parametrize("alphas", [(), (0, 9)])
def test_a_pil_image_shows_the_colors(count, alphas):
    (indices,), colors = result(count, alphas=alphas)
    image = to_pil(indices, colors)
    assert np.array_equal(rgba(image), colors[indices])
    assert image.has_transparency_data == bool(alphas)


@pytest.mark.parametrize("side", [300, 1500])
def test_a_soft_shadow_is_filtered_by_default(side):
    y, x = np.abs(np.mgrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j])
    alpha = 255 * np.clip(1.2 - 1.2 * x, 0, 1) * np.clip(3 - 3 * y, 0, 1)
    result = quantize(np.dstack([np.zeros((side, side, 3)), alpha]).astype(np.uint8), 256)
    unfiltered = zlib.compress(np.pad(result.indices, ((0, 0), (1, 0))).tobytes(), 9)
    assert len(result.encode()) - 4 * len(result.palette) < 0.8 * len(unfiltered)
    assert np.array_equal(Image.open(io.BytesIO(result.encode())), result.indices)


def test_whole_bytes_are_used_where_they_compress_better():
    """Each row comes again one pixel over, which at 4 bits a pixel gives other bytes."""
    text = np.concatenate(
        [np.stack([np.roll(it, shift) for shift in (0, 1)]) for it in noise(40, 200) % 16]
    )
    _, colors = result(16)
    for indices, depth in ((text, 8), (noise(80, 200) % 16, 4)):
        assert (
            chunks_of(encode(indices[None], colors, Details(), "png", "tight"))[b"IHDR"][8] == depth
        )


def test_a_filter_that_barely_wins_on_a_sample_is_not_used(monkeypatch):
    monkeypatch.setattr(scanlines, "SMALL_BYTES", 1000)
    rows = np.zeros((384, 2000), np.uint8)
    # The sample is rows 192 to 223. Only there does "Up" pay, on six columns of the thirty.
    rows[:, :30] = noise(384, 30) % 2
    rows[192:224, :30] = noise(32, 30)
    rows[192:224, :6] = noise(6) + np.arange(32, dtype=np.uint8)[:, None]
    assert zlib.decompress(scanlines.compress_rows(rows, 8, "normal"))[0] == 0
    monkeypatch.setattr(scanlines, "SAMPLE_MARGIN", 1)
    assert zlib.decompress(scanlines.compress_rows(rows, 8, "normal"))[0] == 2
