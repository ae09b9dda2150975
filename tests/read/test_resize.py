"""A resized picture has the size that was asked for, and no color or alpha that it never had."""

import io
import struct
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from image_files import chunk, distance, noise, read, saved
from PIL import Image, ImageOps
from PIL.JpegImagePlugin import JpegImageFile
from scenes import badge, distinct, photo

from quantize import QuantizeError, extract_palette, quantize, sweep
from quantize.jit import threads
from quantize.options import Options
from quantize.read.dispatch import reader_of
from quantize.read.resize import resampling
from quantize.resolving import resolve
from quantize.settings import read_job
from quantize.views.previews import PreviewSizes, make_previews

LANCZOS = Image.Resampling.LANCZOS
ORANGE = (250, 120, 10)
sides = st.integers(1, 40)


def resized(source, resize, fit=None):
    with reader_of(source, resolve(Options(resize=resize, fit=fit)).read) as reader:
        return reader.read()


def frame(source, resize, fit=None):
    (pixels,) = resized(source, resize, fit).pixels
    return pixels


def job_of(source, **options):
    return read_job(source, resolve(Options(**options)))


def rms(first, second):
    return np.sqrt(np.mean((first[..., :3].astype(float) - second[..., :3]) ** 2))


def exif(orientation):
    tags = Image.Exif()
    tags[0x0112] = orientation
    return tags.tobytes()


def blocks(pixels, side):
    return pixels.repeat(side, axis=-3).repeat(side, axis=-2)


def disc(color, alpha=255, hidden=(0, 255, 0), size=90):
    y, x = np.mgrid[:size, :size] + 0.5 - size / 2
    inside = np.hypot(x, y)[..., None] < size / 3
    return np.where(inside, (*color, alpha), (*hidden, 0)).astype(np.uint8)


# Sizes


@pytest.mark.parametrize(
    ("resize", "fit", "size"),
    [
        ("25%", None, (10, 8)),
        ("35%", None, (14, 11)),  # 10.5, which floats would put a little lower.
        ("250%", None, (100, 75)),
        ("0.00001%", None, (1, 1)),
        ("20x", None, (20, 15)),
        ("x60", None, (80, 60)),
        ("20x20", None, (20, 15)),
        ("100x15", "inside", (20, 15)),
        ("20x20", "cover", (20, 20)),
        ("1x300", "cover", (1, 300)),
    ],
)
def test_the_size_is_what_was_asked_for(resize, fit, size):
    result = quantize(noise(30, 40, 3), 4, resize=resize, fit=fit)
    assert (result.width, result.height) == size


@given(sides, sides, sides, sides, st.sampled_from(["inside", "cover"]), st.integers(3, 4))
def test_a_result_fills_its_box_and_a_second_resize_changes_nothing(
    width, height, box_width, box_height, fit, channels
):
    box = (box_width, box_height)
    once = resized(noise(height, width, channels), box, fit)
    slack = np.subtract(box, once.pixels.shape[2:0:-1])
    assert slack.min() == 0
    assert fit == "inside" or slack.max() == 0
    assert np.array_equal(resized(once.pixels, box, fit).pixels, once.pixels)


@pytest.mark.parametrize("resize", ["100%", "384x", "384x999", "100.01%"])
def test_the_same_size_gives_the_same_file(resize):
    source = saved(badge(), "PNG", dpi=(300, 150))
    assert quantize(source, 8, resize=resize).encode() == quantize(source, 8).encode()


def test_cover_at_full_scale_is_a_plain_crop():
    source = noise(20, 31, 4)
    assert np.array_equal(frame(source, "20x20", "cover"), source[:, 5:25])


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("format", ["PNG", "TIFF", "WEBP"])
def test_sizes_apply_to_the_upright_picture(format, orientation):
    source = saved(noise(30, 50, 3), format, exif=exif(orientation))
    assert np.array_equal(frame(source, "17x"), frame(read(source).pixels, "17x"))
    with reader_of(source, resolve(Options(resize="30x")).read) as reader:
        header, is_changed = reader.header, not reader.geometry.changes_nothing
    assert (header.height, is_changed) == ((50, False) if orientation > 4 else (18, True))


def test_an_orientation_after_the_pixels_of_a_png_counts():
    plain = saved(noise(30, 50, 3), "PNG")
    source = plain[:-12] + chunk(b"eXIf", exif(6).removeprefix(b"Exif\0\0")) + plain[-12:]
    assert frame(source, "15x").shape == (25, 15, 4)


# Limits. These files have no pixels, so any attempt to decode them would give another error.


def header_only(width, height):
    header = chunk(b"IHDR", struct.pack(">IIBB3x", width, height, 8, 2))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", b"") + chunk(b"IEND", b"")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"resize": "900000000%"}, "once resized, 900000000×450000000"),
        ({"resize": "200%", "max_pixels": 19_999}, "once resized, 200×100 is 20,000 pixels"),
        ({"resize": "10%", "max_pixels": 4_999}, "^100×50 is 5,000 pixels"),
        ({"resize": "16384x", "format": "webp"}, "WebP holds at most 16383 pixels a side"),
    ],
)
def test_a_size_past_a_limit_is_refused_before_decoding(options, message):
    with pytest.raises(QuantizeError, match=message):
        quantize(header_only(100, 50), **options)


def test_the_pixel_limit_counts_every_resized_frame():
    with pytest.raises(QuantizeError, match="once resized, 20×20 in 3 frames"):
        quantize(noise(3, 10, 10, 3), resize="200%", max_pixels=1199)


def test_the_longest_side_of_a_format_does_not_apply_to_the_source():
    assert quantize(noise(2, 17000, 3), 4, resize="10%", format="webp").width == 1700


# The filter


@pytest.mark.parametrize("size", [(51, 51), (256, 256), (450, 450), (1100, 1100), (300, 77)])
def test_a_photo_stays_close_to_lanczos(size):
    expected = np.asarray(ImageOps.fit(Image.fromarray(photo()), size, LANCZOS))
    picture = resized(photo(), size, "cover")
    assert rms(picture.pixels[0], expected) < 1.5
    assert not picture.has_alpha


@given(sides, sides, st.integers(1, 300), st.tuples(*[st.integers(1, 255)] * 4))
def test_a_flat_fill_keeps_its_exact_color(width, height, percent, color):
    source = np.full((height, width, 4), color, np.uint8)
    assert (frame(source, f"{percent}%") == color).all()


@pytest.mark.parametrize("resize", ["23%", "50%", "90%", "150%"])
def test_an_edge_does_not_ring(resize):
    source = np.full((40, 101, 3), 60, np.uint8)
    source[:, 47:] = 190
    row = frame(source, resize)[3, :, 0].astype(int)
    assert (np.diff(row) >= 0).all()
    assert (row[0], row[-1]) == (60, 190)
    assert np.isin(row, [60, 190], invert=True).sum() <= 2


@pytest.mark.parametrize("channels", [3, 4])
def test_shrinking_undoes_repeated_pixels(channels):
    source = noise(9, 12, channels)
    assert np.array_equal(frame(blocks(source, 4), "25%"), read(source).pixels[0])


# Pillow orders its two passes by a tile's shape and clips between them, so the photo is kept dull.
@pytest.mark.parametrize("source", [photo() // 2 + 64, badge()], ids=["opaque", "translucent"])
@pytest.mark.parametrize("resize", ["31%", "170%"])
def test_tiles_leave_no_seams(source, resize, monkeypatch):
    monkeypatch.setattr(resampling, "TILE_SIDE", 10_000)
    whole = frame(source, resize)
    monkeypatch.setattr(resampling, "TILE_SIDE", 1)
    tiled = frame(source, resize)
    assert distance(tiled[..., 3], whole[..., 3]) <= 1
    assert distance(tiled[whole[..., 3] > 1], whole[whole[..., 3] > 1]) <= 2


@pytest.mark.parametrize("shape", [(1, 1100, 1200, 4), (40, 50, 60, 3)])
def test_any_number_of_threads_gives_the_same_pixels(shape):
    with threads.limit(1):
        alone = resized(noise(*shape), "61%").pixels
    with threads.limit(5):
        assert np.array_equal(resized(noise(*shape), "61%").pixels, alone)


# Pixel art


def sprite(frames=1):
    colors = np.array([(0, 0, 0, 0), (*ORANGE, 255), (20, 30, 90, 255), (255, 255, 255, 99)], "u1")
    return colors[noise(frames, 12, 16) % 4]


@pytest.mark.parametrize("factor", [2, 3, 4, 7])
def test_an_enlarged_sprite_repeats_its_pixels(factor):
    assert np.array_equal(resized(sprite(3), f"{factor}00%").pixels, blocks(sprite(3), factor))


def test_a_sprite_gains_no_color_at_any_large_size():
    assert np.array_equal(distinct(frame(sprite(), "75x75", "cover")), distinct(sprite()))


def test_hidden_colors_do_not_count_against_a_sprite():
    clean = blocks(sprite(), 3)
    dirty = np.where(clean[..., 3:], clean, noise(*clean.shape) * np.uint8([1, 1, 1, 0]))
    assert np.array_equal(resized(dirty, "200%").pixels, blocks(clean, 2))


def test_a_gray_photo_is_not_taken_for_pixel_art():
    gray = Image.fromarray(photo()).convert("L")
    expected = np.asarray(gray.resize((1024, 1024), LANCZOS).convert("RGB"))
    assert rms(frame(gray, "200%"), expected) < 1.5


def test_all_frames_decide_together_whether_they_are_pixel_art():
    frames = np.concatenate([sprite(), noise(1, 12, 16, 4)])
    assert len(distinct(resized(frames, "400%").pixels[0])) > 4


# Transparency


@pytest.mark.parametrize("alpha", [255, 3])
@pytest.mark.parametrize("resize", ["13%", "50%", "77%", "160%"])
def test_an_edge_has_the_color_of_its_shape_and_no_halo(resize, alpha):
    pixels = frame(disc(ORANGE, alpha), resize)
    size, alphas = len(pixels), pixels[..., 3]
    y, x = np.mgrid[:size, :size] + 0.5 - size / 2
    past_edge = np.hypot(x, y) - size / 3
    blur = 0.71 * (1 + size / 90) + 0.5 * (size > 90)  # Half the diagonals of both pixels.
    assert (pixels[alphas > 0, :3] == ORANGE).all()
    assert (pixels[alphas == 0] == 0).all()
    assert (alphas[past_edge > blur] == 0).all()
    assert (alphas[past_edge < -blur] == alpha).all()
    assert np.isin(alphas, [0, alpha], invert=True).any()


def test_colors_are_weighted_by_alpha():
    stripes = np.tile(np.uint8([(200, 0, 0, 6), (0, 0, 200, 2)]), (40, 20, 1))
    assert (frame(stripes, "50%")[:, 4:-4] == (150, 0, 50, 4)).all()


@pytest.mark.parametrize("resize", ["7x7", "20x20", "33x33", "50x50"])
def test_cropping_the_clear_part_away_leaves_an_opaque_picture(resize):
    source = np.zeros((20, 40, 4), np.uint8)
    source[:, 10:30] = read(noise(20, 20, 3)).pixels[0]
    picture = resized(source, resize, "cover")
    assert not picture.has_alpha
    assert (picture.pixels[..., 3] == 255).all()


# JPEG


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(("resize", "fit"), [("25x", None), ("40x20", "cover"), ("20%", None)])
def test_a_reduced_decode_agrees_with_the_full_one(resize, fit, orientation, monkeypatch):
    # One pixel past a block each way, which makes the reduced image overhang the most.
    source = saved(photo()[:409, :505], "JPEG", quality=95, exif=exif(orientation))
    expected = frame(read(source).pixels, resize, fit)
    widths, load = [], JpegImageFile.load
    monkeypatch.setattr(JpegImageFile, "load", lambda it: widths.append(it.width) or load(it))
    pixels = frame(source, resize, fit)
    assert max(widths) <= 253
    assert pixels.shape == expected.shape
    assert rms(pixels, expected) < 3


@pytest.mark.parametrize(
    ("mode", "settings"), [("L", {}), ("CMYK", {}), ("RGB", {"progressive": 1})]
)
def test_every_kind_of_jpeg_is_reduced(mode, settings):
    source = saved(Image.fromarray(photo()).convert(mode), "JPEG", **settings)
    assert 0 < rms(frame(source, "60x"), frame(read(source).pixels, "60x")) < 3


def test_a_lossless_jpeg_is_decoded_in_full():
    def segment(marker, data):
        return bytes([0xFF, marker]) + struct.pack(">H", len(data) + 2) + data

    size = segment(0xC3, struct.pack(">BHH4B", 8, 64, 64, 1, 1, 0x11, 0))
    one_code = segment(0xC4, bytes([0, 1]) + bytes(16))  # A 0 bit repeats the previous sample.
    scan = segment(0xDA, bytes([1, 1, 0, 1, 0, 0])) + bytes(64 * 64 // 8)
    source = b"\xff\xd8" + size + one_code + scan + b"\xff\xd9"
    assert (frame(source, "4x") == (128, 128, 128, 255)).all()


def test_a_callers_jpeg_keeps_its_size():
    image = Image.open(io.BytesIO(saved(photo(), "JPEG")))
    assert frame(image, "32x").shape == (32, 32, 4)
    assert image.size == (512, 512)


# Animation


@pytest.mark.parametrize("format", ["GIF", "PNG", "WEBP", "TIFF"])
def test_every_frame_is_resized_and_keeps_its_timing(format):
    frames = [np.roll(disc(ORANGE, size=45), 4 * step, axis=1) for step in range(4)]
    source = saved(frames, format, duration=[30, 70, 110, 50], loop=3, disposal=1)
    whole, picture = read(source), resized(source, "20x11", "cover")
    assert np.array_equal(picture.pixels, [frame(it, "20x11", "cover") for it in whole.pixels])
    assert len(picture.pixels) == 4
    assert picture.details == whole.details


@pytest.mark.parametrize(
    "format", ["PNG", *(pytest.param(it, marks=pytest.mark.slow) for it in ("GIF", "WEBP"))]
)
def test_a_shrunk_animation_is_never_in_memory_at_full_size(format):
    frames = [np.full((300, 300), 4 * level, np.uint8) for level in range(64)]
    source = saved(frames, format, lossless=True)
    tracemalloc.start()
    try:
        with threads.limit(2):
            assert len(resized(source, "10%").pixels) == 64
        assert tracemalloc.get_traced_memory()[1] < 64 * 300 * 300 * 4 / 2
    finally:
        tracemalloc.stop()


def test_a_callers_animation_is_left_on_its_frame():
    image = Image.open(io.BytesIO(saved(list(noise(3, 20, 20, 3)), "WEBP")))
    image.seek(1)
    assert len(resized(image, "50%").pixels) == 3
    assert image.tell() == 1


# Masks


def test_a_mask_follows_the_scale_and_the_crop():
    weights = noise(6, 10) / 255
    options = resolve(Options(resize="6x6", fit="cover", mask=weights.repeat(4, 0).repeat(4, 1)))
    kept = weights[:, 2:8]
    assert np.allclose(read_job(noise(24, 40, 3), options).mask, kept / kept.max())
    assert options.mask.shape == (24, 40)  # The next image of a batch needs it.


@given(sides, sides, sides, sides)
def test_a_white_mask_stays_white(width, height, new_width, new_height):
    source, mask = noise(height, width, 3), np.ones((height, width))
    job = job_of(source, resize=(new_width, new_height), fit="cover", mask=mask)
    assert np.allclose(job.mask, np.ones((new_height, new_width)))


def test_a_mask_may_have_the_resized_size():
    weights = noise(12, 20) / np.float32(255)
    job = job_of(noise(24, 40, 3), resize="50%", mask=weights)
    assert np.allclose(job.mask, weights / weights.max())


def test_a_mask_of_a_third_size_is_refused():
    with pytest.raises(QuantizeError, match="mask is 9×5 but the image is 40×24, resized to 20×12"):
        quantize(noise(24, 40, 3), resize="50%", mask=np.ones((5, 9)))


def test_a_mask_whose_white_is_cropped_away_is_refused():
    mask = np.zeros((24, 40))
    mask[:, :8] = 1
    with pytest.raises(QuantizeError, match="mask is all black in the part that is kept"):
        quantize(noise(24, 40, 3), resize="10x10", fit="cover", mask=mask)


# DPI


@pytest.mark.parametrize("format", ["png", "webp", "tiff", "bmp"])
@pytest.mark.parametrize(
    ("resize", "fit", "dpi"),
    [("50%", None, (150, 100)), ("80x", None, (600, 400)), ("5x5", "cover", (75, 50))],
)
def test_the_printed_size_is_kept(resize, fit, dpi, format):
    source = saved(noise(20, 40, 3), "TIFF", dpi=(300, 200))
    result = quantize(source, 4, resize=resize, fit=fit, format=format)
    assert read(result.encode()).details.dpi == pytest.approx(dpi, abs=0.02)


@pytest.mark.parametrize(
    ("dpi", "resize", "expected"),
    [
        (2, "1x", None),
        (72, "1x", (0.72, 72)),
        (900_000, "4000x", (36e6, 36e6)),
        (900_000, "5000x", None),
    ],
)
def test_an_extreme_dpi_is_written_or_dropped(dpi, resize, expected):
    result = quantize(saved(noise(1, 100), "TIFF", dpi=(dpi, dpi)), 2, resize=resize)
    for format in ("png", "tiff", "bmp", "webp"):
        assert result.encode(format)
    written = Image.open(io.BytesIO(result.encode("png"))).info.get("dpi")
    assert written == (expected and pytest.approx(expected, abs=0.02))


# What reads the source


COVER = {"resize": "60x40", "fit": "cover"}


@pytest.mark.parametrize("options", [{"k": 5}, {"quality": 60}, {"max_size": 1500}])
def test_a_result_and_its_figures_are_those_of_the_resized_source(options):
    result = quantize(photo(), **COVER, **options)
    expected = quantize(frame(photo(), **COVER), **options)
    assert result.encode() == expected.encode()
    assert (result.mse, result.score) == (expected.mse, expected.score)


def test_sweeps_and_palettes_see_the_resized_source():
    small = frame(photo(), **COVER)
    assert sweep(photo(), [4], **COVER).rows[0].mse == quantize(small, 4).mse
    assert extract_palette(photo(), 4, **COVER).hex == extract_palette(small, 4).hex


def test_the_thumbnail_before_shows_the_resized_source():
    source, small = saved(photo(), "PNG"), saved(frame(photo(), **COVER), "PNG")
    sizes = PreviewSizes.for_batch(1)
    results = quantize(source, 4, **COVER), quantize(small, 4)
    assert len({make_previews(*it.first_frames(), it.palette.rgba, sizes) for it in results}) == 1
