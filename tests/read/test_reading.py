"""Every kind of input, format and sample type becomes the same RGBA pixels."""

import io
import os
import struct
import subprocess
import sys
import tempfile
import tracemalloc

import numpy as np
import pytest
from image_files import chunk, distance, frame_of, noise, png, read, rgba, saved, tiff
from PIL import Image, PngImagePlugin

from quantize import QuantizeError, extract_palette, quantize
from quantize.read.reading import probe

RGB = noise(9, 13, 3)
OPAQUE = rgba(Image.fromarray(RGB))


class Unseekable:
    def __init__(self, data):
        self.read = io.BytesIO(data).read


def test_every_kind_of_source_gives_the_same_pixels(tmp_path):
    data = saved(RGB, "PNG")
    path = tmp_path / "named wrongly.jpg"
    path.write_bytes(data)
    sources = [path, str(path), data, bytearray(data), memoryview(data), io.BytesIO(data)]
    sources += [Unseekable(data), Image.open(io.BytesIO(data)), Image.fromarray(RGB), RGB, OPAQUE]
    for source in sources:
        picture = read(source)
        assert np.array_equal(picture.pixels, [OPAQUE])
        assert not picture.has_alpha
        assert picture.pixels.flags.c_contiguous and picture.pixels.flags.writeable
        assert not np.shares_memory(picture.pixels, OPAQUE)


def test_a_file_object_stays_open_and_where_it_was():
    file = io.BytesIO()
    Image.fromarray(RGB).save(file, "PNG")
    end = file.tell()
    assert np.array_equal(frame_of(file), OPAQUE)
    assert file.tell() == end


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="needs /dev/fd")  # noqa: PTH112
def test_a_path_may_name_a_pipe():
    output, input = os.pipe()
    os.write(input, saved(RGB, "PNG"))
    os.close(input)
    assert np.array_equal(frame_of(f"/dev/fd/{output}"), OPAQUE)
    os.close(output)


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize(
    "change",
    [
        np.asfortranarray,
        lambda array: array[::-1, ::-1].copy()[::-1, ::-1],
        lambda array: array.astype(np.int64),
        lambda array: array * np.uint16(257),
        lambda array: (array * np.uint16(257)).astype(">u2"),
        lambda array: array / 255,
        lambda array: (array / 255).astype(np.float32),
        lambda array: (array / 255).astype(np.float16),
    ],
)
def test_arrays_of_any_type_and_layout_mean_the_same(channels, change):
    array = noise(7, 5, channels)
    changed = change(array.copy())
    changed.flags.writeable = False
    assert np.array_equal(frame_of(changed), rgba(Image.fromarray(array.squeeze())))


def test_arrays_may_be_flat_boolean_or_many_frames():
    assert frame_of(np.array([[True, False]])).tolist() == [[[255] * 4, [0, 0, 0, 255]]]
    frames = noise(3, 4, 5, 4)
    assert np.array_equal(read(frames).pixels, frames)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (np.zeros((4, 4, 5), np.uint8), "channels"),
        (np.zeros(4, np.uint8), "shape"),
        (np.zeros((0, 4, 3), np.uint8), "no pixels"),
        (np.zeros((4, 4), complex), "complex"),
        (np.full((4, 4), np.nan), "NaN"),
        (np.full((4, 4), 200.0), "from 0 to 1"),
        (np.full((4, 4), 300), "from 0 to 255"),
        (Image.new("RGB", (0, 3)), "no pixels"),
        (io.StringIO("text"), "binary"),
        (None, "give a path"),
    ],
)
def test_what_is_no_image_is_refused_with_its_cause(source, cause):
    with pytest.raises(QuantizeError, match=cause):
        read(source)


@pytest.mark.parametrize("columns", [3, 4])
def test_a_list_of_pixels_is_refused_with_a_reshape_for_each_meaning(columns):
    rows = np.full((9, columns), (200, 30, 90, 255)[:columns], np.uint8)
    with pytest.raises(QuantizeError, match=rf"\(1, -1, {columns}\).*\(-1, {columns}, 1\)"):
        extract_palette(rows)
    assert extract_palette(rows.reshape(1, -1, columns)).hex == ["#c81e5a"]
    assert np.array_equal(frame_of(rows.reshape(-1, columns, 1))[..., 0], rows)
    assert np.array_equal(frame_of(rows[:8])[..., 0], rows[:8])


def test_a_narrow_mask_is_no_list_of_pixels():
    image = np.full((20, 3, 3), 200, np.uint8)
    image[:5] = 10
    mask = np.zeros((20, 3))
    mask[:5] = 1
    assert quantize(image, k=1, mask=mask).palette.hex == ["#0a0a0a"]


def test_hidden_colors_are_erased_in_our_copy_only():
    array = np.array([[[9, 8, 7, 0], [9, 8, 7, 1]]], np.uint8)
    for source in (array, Image.fromarray(array), saved(array, "PNG")):
        picture = read(source)
        assert picture.has_alpha
        assert picture.pixels.tolist() == [[[[0, 0, 0, 0], [9, 8, 7, 1]]]]
    assert array[0, 0, 0] == 9


@pytest.mark.parametrize("format", ["PNG", "GIF", "TIFF"])
def test_what_a_caller_drew_on_an_opened_image_is_read(format):
    image = Image.open(io.BytesIO(saved(noise(4, 4), format, optimize=False)))
    image.putpixel((0, 0), 0)
    assert frame_of(image)[0, 0].tolist() == [0, 0, 0, 255]
    assert image.getpixel((0, 0)) == 0


def test_the_unused_byte_of_an_rgb_image_is_not_alpha():
    assert not read(Image.merge("RGB", Image.fromarray(RGB).split())).has_alpha


@pytest.mark.parametrize(
    "format",
    [
        "PNG",
        "JPEG",
        "GIF",
        "WEBP",
        "AVIF",
        "TIFF",
        "BMP",
        "PPM",
        "TGA",
        "PCX",
        "QOI",
        "SGI",
        "DDS",
        "JPEG2000",
        "ICO",
    ],
)
def test_formats_are_recognized_by_content(format):
    data = saved(noise(16, 16, 3), format)
    assert np.array_equal(frame_of(data), rgba(Image.open(io.BytesIO(data))))
    header = probe(data, 256)
    assert (header.width, header.height, header.frames) == (16, 16, 1)


@pytest.mark.parametrize(
    "mode", ["1", "L", "P", "PA", "LA", "RGBA", "RGBa", "RGBX", "CMYK", "YCbCr", "HSV", "LAB"]
)
def test_every_mode_is_read_across_bands(mode, monkeypatch):
    monkeypatch.setattr("quantize.color.pixels.BAND_PIXELS", 30)
    image = Image.fromarray(noise(9, 13, 4))
    image = (image if mode[-1] in "Aa" else image.convert("RGB")).convert(mode)
    assert np.array_equal(frame_of(image), rgba(image))


@pytest.mark.parametrize("shape", [(1, 70_000, 3), (70_000, 1, 3), (1, 1, 3)])
def test_a_single_row_or_column_works(shape):
    assert np.array_equal(frame_of(saved(noise(*shape), "PNG"))[..., :3], noise(*shape))


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_16_bit_png_is_rounded_like_an_array(channels):
    samples = noise(8, 8, channels, dtype=np.uint16) | 256
    expected = rgba(Image.fromarray(np.rint(samples / 257).astype(np.uint8).squeeze()))
    data = png(samples, 16)
    for source in (data, Image.open(io.BytesIO(data)), samples):
        assert np.array_equal(frame_of(source), expected)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("planar", [False, True])
@pytest.mark.parametrize("deflate", [False, True])
def test_16_bit_tiff_is_scaled(order, planar, deflate, tmp_path):
    samples = noise(8, 8, 3, dtype=np.uint16)
    path = tmp_path / "deep.tif"
    path.write_bytes(tiff(samples, order, planar=planar, deflate=deflate))
    assert distance(frame_of(path)[..., :3], samples / 257) <= (1 if planar and deflate else 0.5)


RAMP = np.arange(256).reshape(16, 16)


@pytest.mark.parametrize(
    "source",
    [
        saved((RAMP * 257).astype(np.uint16), "TIFF"),
        saved((RAMP * 257).astype(np.uint16), "PPM"),
        saved((RAMP * 257).astype(np.int32), "TIFF"),
        saved((RAMP / 255).astype(np.float32), "TIFF"),
        saved((RAMP / 100).astype(np.float32), "TIFF"),
        saved((RAMP * 3.5 - 200).astype(np.float32), "TIFF"),
        tiff(65535 - RAMP[..., None] * 257, photometric=0),
        Image.fromarray(RAMP.astype(np.uint8)).convert("F"),
        Image.fromarray(RAMP.astype(np.uint8)).convert("I"),
    ],
    ids=range(9),
)
def test_a_deep_gray_ramp_is_scaled_not_clipped(source):
    assert np.array_equal(frame_of(source)[..., 0], RAMP)


@pytest.mark.parametrize("format", ["PNG", "TIFF", "PPM"])
def test_a_dark_16_bit_image_stays_dark(format):
    assert frame_of(saved(RAMP.astype(np.uint16), format))[..., 0].max() == 1


def test_missing_data_in_a_float_file_is_clear():
    frame = frame_of(saved(np.array([[np.nan, 1]], np.float32), "TIFF"))
    assert frame.tolist() == [[[0] * 4, [255] * 4]]


@pytest.mark.parametrize(
    ("depth", "channels"), [(1, 1), (2, 1), (4, 1), (8, 1), (16, 1), (8, 3), (16, 3)]
)
def test_a_transparent_color_hits_exactly_its_pixels(depth, channels):
    # At 16 bits, some of these share the key's high byte, and one has the key as its high byte.
    levels = np.array([0, 1, 2, 3, 256, 257]) % (1 << depth)
    samples = np.repeat(levels[None, :, None], channels, axis=2)
    data = png(samples, depth, chunk(b"tRNS", struct.pack(">H", 1) * channels))
    for source in (data, Image.open(io.BytesIO(data))):
        assert np.array_equal(frame_of(source)[0, :, 3], np.where(levels == 1, 0, 255))


@pytest.mark.parametrize("depth", [4, 8])
@pytest.mark.parametrize("grays", [[0], [0, 255], [255, 0], range(16), range(0, 256, 17)])
def test_a_bmp_of_grays_has_those_of_its_table(depth, grays):
    indices = noise(3, 8) % len(grays)
    rows = indices if depth == 8 else indices[:, ::2] << 4 | indices[:, 1::2]
    table = b"".join(bytes([gray, gray, gray, 0]) for gray in grays)
    start = 54 + len(table)
    header = struct.pack("<I4x4I2H16xI4x", start + rows.size, start, 40, 8, 3, 1, depth, len(grays))
    data = b"BM" + header + table + rows[::-1].tobytes()
    for source in (data, Image.open(io.BytesIO(data))):
        assert np.array_equal(frame_of(source)[..., 0], np.array(grays)[indices])


def test_palette_alpha_is_read():
    image = Image.frombytes("P", (3, 1), bytes([0, 1, 2]))
    image.putpalette(bytes(range(9)))
    frame = frame_of(saved(image, "PNG", transparency=bytes([0, 99])))
    assert frame.tolist() == [[[0, 0, 0, 0], [3, 4, 5, 99], [6, 7, 8, 255]]]


UPRIGHT_TO_STORED = {
    1: lambda array: array,
    2: np.fliplr,
    3: lambda array: np.rot90(array, 2),
    4: np.flipud,
    5: lambda array: array.swapaxes(0, 1),
    6: np.rot90,
    7: lambda array: np.rot90(array, 2).swapaxes(0, 1),
    8: lambda array: np.rot90(array, -1),
}


@pytest.mark.parametrize("format", ["PNG", "WEBP", "TIFF", "JPEG", "AVIF"])
@pytest.mark.parametrize("orientation", UPRIGHT_TO_STORED)
def test_orientation_is_applied_once(format, orientation):
    upright = np.kron(noise(2, 18), np.ones((8, 8), np.uint8))
    exif = Image.Exif()
    exif[0x0112] = orientation
    stored = Image.fromarray(UPRIGHT_TO_STORED[orientation](upright)).convert("RGB")
    data = saved(
        stored, format, exif=exif, lossless=True, **{"quality": 100} if format != "TIFF" else {}
    )
    loaded = Image.open(io.BytesIO(data))
    loaded.load()
    for source in (data, loaded):
        assert distance(frame_of(source)[..., 0], upright) <= 2


@pytest.mark.parametrize("format", ["PNG", "WEBP", "TIFF", "JPEG", "AVIF"])
@pytest.mark.parametrize("orientation", [3, 6])
def test_an_orientation_in_xmp_is_ignored(format, orientation):
    xmp = b'<rdf:Description tiff:Orientation="%d"/>' % orientation
    text = PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", xmp.decode())
    data = saved(RGB, format, xmp=xmp, pnginfo=text, tiffinfo={700: xmp})
    assert xmp in data
    for source in (data, Image.open(io.BytesIO(data))):
        assert np.array_equal(frame_of(source), frame_of(saved(RGB, format)))


def test_exif_is_found_in_a_pngs_text_and_after_its_pixels():
    exif = Image.Exif()
    exif[0x0112] = 6
    block, plain = exif.tobytes(), png(np.rot90(RGB), 8)
    text = f"Raw profile type exif\0\nexif\n{len(block):8}\n{block.hex()}\n".encode()
    for tag in (chunk(b"tEXt", text), chunk(b"eXIf", block[6:])):
        assert np.array_equal(frame_of(plain[:-12] + tag + plain[-12:]), OPAQUE)


@pytest.mark.parametrize("format", ["PNG", "WEBP", "JPEG"])
@pytest.mark.parametrize(
    "junk", [b"junk" * 9, b"II*\0\x08\0\0\0\xff\xff", b"MM\0*\xff\xff\xff\xff"]
)
def test_junk_exif_costs_neither_the_picture_nor_a_warning(format, junk, recwarn):
    data = saved(RGB, format, exif=b"Exif\0\0" + junk)
    assert np.array_equal(frame_of(data), frame_of(saved(RGB, format)))
    assert read(data).details.dpi is None
    assert not recwarn


def test_dpi_turns_with_the_picture_and_is_not_made_up():
    exif = Image.Exif()
    exif[0x0112] = 6
    assert read(saved(RGB, "JPEG", dpi=(300, 150), exif=exif)).details.dpi == (150, 300)
    assert read(saved(RGB, "JPEG", exif=exif)).details.dpi is None
    assert read(saved(RGB, "TIFF")).details.dpi is None


@pytest.mark.parametrize("format", ["JPEG", "WEBP", "TIFF"])
@pytest.mark.parametrize(("unit", "dpi"), [(1, None), (2, (100, 50)), (3, (254, 127))])
def test_dpi_in_exif_follows_its_unit(format, unit, dpi):
    exif = Image.Exif()
    exif.update({0x011A: 100, 0x011B: 50, 0x0128: unit})
    assert read(saved(RGB, format, exif=exif)).details.dpi == dpi


@pytest.mark.filterwarnings("error")
def test_an_icon_may_be_larger_than_its_directory_can_state():
    samples = noise(300, 300, 4)
    data = saved(samples, "PNG")
    icon = struct.pack("<3H4x2H2I", 0, 1, 1, 1, 32, len(data), 22) + data
    assert np.array_equal(frame_of(icon), samples)


def test_an_image_may_be_opened_on_any_file_object():
    with tempfile.NamedTemporaryFile() as file:
        file.write(saved(RGB, "PNG"))
        assert np.array_equal(frame_of(Image.open(file)), OPAQUE)


def test_an_mpo_is_one_photo():
    data = saved([RGB, 255 - RGB], "MPO")
    image = Image.open(io.BytesIO(data))
    assert image.is_animated
    for source in (data, image):
        assert np.array_equal(frame_of(source), rgba(image))


@pytest.mark.parametrize("format", ["PNG", "JPEG"])
def test_a_file_is_decoded_into_the_one_buffer(format):
    data = saved(Image.new("RGB", (1000, 1000), "red"), format)
    read(data)
    images_before = Image.core.get_stats()["allocated_blocks"]
    tracemalloc.start()
    read(data)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert Image.core.get_stats()["allocated_blocks"] == images_before
    assert peak < 4_500_000


def test_png_to_png_loads_one_plugin_and_no_color_engine():
    script = (
        "import sys, quantize.read.reading as reading, quantize.write.writing\n"
        "reading.read_picture(sys.stdin.buffer, 999)\n"
        "print(*[name for name in sys.modules if name.endswith(('Plugin', 'Cms'))])"
    )
    output = subprocess.check_output([sys.executable, "-c", script], input=saved(RGB, "PNG"))
    assert output.split() == [b"PIL.PngImagePlugin"]


def test_floats_may_overshoot_a_little():
    assert frame_of(np.array([[-0.003, 1.003]]))[0, :, 0].tolist() == [0, 255]


@pytest.mark.parametrize("dots", [1, 2_000_000])
def test_a_dpi_that_means_nothing_is_dropped(dots):
    assert read(saved(RGB, "TIFF", dpi=(dots, dots))).details.dpi is None
