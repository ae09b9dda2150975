"""Bad or huge input gives one clear line, and no global setting ever changes."""

import io
import struct
import subprocess
import sys
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from image_files import DISPLAY_P3, noise, png, profile_chunk, read, rgb_profile, saved, tiff
from PIL import Image, ImageFile

from quantize import QuantizeError
from quantize.batch.executors.pools import ProcessPool
from quantize.read.reading import probe, read_picture

RGB = noise(24, 24, 3)
FRAMES = [RGB, 255 - RGB, RGB // 2]
FILES = [saved(RGB, format) for format in ("PNG", "JPEG", "GIF", "WEBP", "TIFF", "BMP", "AVIF")]
FILES += [saved(FRAMES, format) for format in ("PNG", "GIF", "WEBP", "TIFF")]
FILES += [png(RGB * np.uint16(257), 16, profile_chunk(rgb_profile(DISPLAY_P3))), tiff(RGB)]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"Just some words.\n", "not an image"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "PostScript"),
        (b'<?xml version="1.0"?>\n<svg/>', "SVG"),
        (b"%PDF-1.7", "PDF"),
    ],
)
def test_a_file_that_is_no_raster_image_is_named(data, cause):
    with pytest.raises(QuantizeError, match=cause):
        read(data)


def test_a_missing_file_and_a_folder_are_refused(tmp_path):
    with pytest.raises(QuantizeError, match="no such file"):
        read(tmp_path / "missing.png")
    with pytest.raises(QuantizeError, match="cannot open"):
        read(tmp_path)


def test_heic_without_its_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(QuantizeError, match=r"pip install 'quantize-image\[heic\]'"):
        read(b"\0\0\0\x18ftypheic\0\0\0\0mif1heic")


@pytest.mark.parametrize("data", FILES, ids=range(len(FILES)))
def test_a_truncated_file_is_refused(data):
    with pytest.raises(QuantizeError, match="damaged"):
        read(data[: len(data) * 3 // 5])


@settings(max_examples=150)
@given(st.integers(0, len(FILES) - 1), st.data())
def test_damage_gives_a_picture_or_one_clear_line(number, draws):
    data = bytearray(FILES[number])
    places = st.integers(0, 200) | st.integers(0, len(data) - 1)
    for place, bits in draws.draw(st.lists(st.tuples(places, st.integers(1, 255)), max_size=4)):
        data[place] ^= bits
    data = data[: draws.draw(st.none() | places)]
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            assert read_picture(data, 10**6).pixels.shape[3] == 4
        except QuantizeError as error:
            assert str(error).isprintable() and "; " in str(error)
    assert not caught


@pytest.mark.parametrize("data", [*FILES, RGB, Image.fromarray(RGB)], ids=range(len(FILES) + 2))
def test_the_limit_counts_all_frames(data):
    count = read(data).pixels[..., 0].size
    header = probe(data, count)
    assert header.width * header.height * header.frames == count
    for reader in (probe, read_picture):
        with pytest.raises(QuantizeError, match="--max-pixels"):
            reader(data, count - 1)


def test_a_huge_image_is_refused_from_its_header():
    with pytest.raises(QuantizeError, match=r"1000000×1000000 .* limit of 500,000,000"):
        read(png(RGB, 8, size=(10**6, 10**6)))


def test_a_huge_webp_is_refused_before_its_canvas_is_allocated():
    data = bytearray(saved(FRAMES, "WEBP"))
    data[24:30] = (60_000 - 1).to_bytes(3, "little") * 2
    with pytest.raises(QuantizeError, match=r"60000×60000 .* limit of 500,000,000"):
        read(data)


LIMITED = {format: saved(RGB, format) for format in ("JPEG", "WEBP", "TIFF", "AVIF", "TGA", "PCX")}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("format", LIMITED)
def test_over_pillows_limit_the_error_says_how_to_lift_it(format, monkeypatch):
    expected = read(LIMITED[format]).pixels
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    with pytest.raises(QuantizeError, match=r"set PIL\.Image\.MAX_IMAGE_PIXELS = None"):
        read(LIMITED[format])
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", None)
    assert np.array_equal(read(LIMITED[format]).pixels, expected)


def test_an_avif_may_have_half_of_pillows_limit(monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 2 * 24 * 24)
    read(LIMITED["AVIF"])
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 2 * 24 * 24 - 1)
    with pytest.raises(QuantizeError, match="MAX_IMAGE_PIXELS"):
        read(LIMITED["AVIF"])


def jpeg_claiming(width, height):
    data = bytearray(LIMITED["JPEG"])
    struct.pack_into(">2H", data, data.index(b"\xff\xc0") + 5, height, width)
    return bytes(data)


def test_the_command_knows_only_its_own_limit(tmp_path):
    sizes = {
        "warned.jpg": (10_000, 10_000),
        "refused.jpg": (40_000, 40_000),
        "all.jpg": (65_000,) * 2,
    }
    for name, size in sizes.items():
        (tmp_path / name).write_bytes(jpeg_claiming(*size))
    command = [sys.executable, "-m", "quantize", str(tmp_path), "--max-pixels", "1000", "-q"]
    lines = subprocess.run(command, capture_output=True, text=True).stderr.splitlines()
    assert sum("limit of 1,000" in line and "raise --max-pixels" in line for line in lines) == 3
    assert not any("Warning" in line for line in lines)


def test_a_worker_process_has_the_limit_of_its_parent(monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 12345)
    with ProcessPool(1) as pool:
        assert pool.submit(eval, "__import__('PIL.Image').Image.MAX_IMAGE_PIXELS").result() == 12345


@pytest.mark.parametrize("data", FILES, ids=range(len(FILES)))
def test_no_global_state_changes_even_during_a_read(data):
    def state():
        return list(warnings.filters), dict(vars(Image)), dict(vars(ImageFile))

    def compare(frame, event, argument):
        if event == "call" and state() != before:
            changed_in.append(frame.f_code.co_name)

    read(data)  # Imports the plugin.
    before, changed_in = state(), []
    sys.setprofile(compare)
    try:
        read(data)
    finally:
        sys.setprofile(None)
    assert not changed_in


def test_the_command_prints_no_message_of_pillows_or_libtiffs(tmp_path):
    exif = Image.Exif()
    exif[0x010F] = "Camera"
    data = saved(RGB, "AVIF", exif=exif).replace(b"MM\0*\0\0\0\x08\0", b"MM\0*\0\0\0\x08\xff")
    with pytest.warns(UserWarning, match="EXIF"):
        Image.open(io.BytesIO(data))
    (tmp_path / "a.avif").write_bytes(data)
    (tmp_path / "b.tif").write_bytes(tiff(RGB, tags={259: [8]}))  # It is not Deflate, as it says.
    command = [sys.executable, "-m", "quantize", str(tmp_path), "-q"]
    (line,) = subprocess.run(command, capture_output=True, text=True).stderr.splitlines()
    assert "b.tif: the image is damaged" in line
