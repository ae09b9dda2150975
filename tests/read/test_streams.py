"""Several files joined into one are refused, and what cameras append to a photo is not."""

import struct

import numpy as np
import pytest
from image_files import chunk, frame_of, noise, png, read, saved
from PIL import Image

from quantize import QuantizeError
from quantize.read.formats import joined

FIRST, SECOND = noise(16, 24, 3), noise(16, 24, 3, seed=1)
FORMATS = ["PNG", "JPEG", "GIF", "WEBP", "TIFF", "BMP", "PPM"]
# These state no length, so only frames of one size are recognized.
OPEN_ENDED = ["QOI", "TGA", "PCX", "SGI", "JPEG2000"]
CAMERA = Image.Exif()
CAMERA[0x010F] = "Camera"


def assert_refused(data):
    with pytest.raises(QuantizeError, match="several images"):
        read(data)


@pytest.mark.parametrize("format", FORMATS + OPEN_ENDED)
def test_frames_in_a_row_are_refused(format, tmp_path):
    (tmp_path / "stream").write_bytes(saved(FIRST, format) + saved(SECOND, format))
    assert_refused(tmp_path / "stream")
    assert read(saved(FIRST, format)).pixels.shape == (1, 16, 24, 4)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("padding", [b"", b"\0" * 5, b"\r\n"])
def test_the_second_image_may_be_padded_and_larger(format, padding):
    assert_refused(saved(FIRST, format) + padding + saved(noise(20, 30, 3), format))


@pytest.mark.parametrize(
    "first",
    [
        saved(noise(5, 11) > 127, "PPM"),
        saved(noise(5, 11), "PPM"),
        saved(noise(5, 11, dtype=np.uint16), "PPM"),
        saved(np.ones((5, 11), np.float32), "PPM"),
        b"P6 # A comment.\n2 1\n255\n" + b"P6 1 1",
        saved([FIRST, SECOND], "PNG"),
        saved([FIRST, SECOND], "TIFF", compression="tiff_lzw"),
    ],
    ids=range(7),
)
def test_the_end_of_each_kind_of_file_is_found(first):
    read(first)
    assert_refused(first + first)


def test_the_second_image_may_have_another_format():
    assert_refused(saved(FIRST, "PNG") + saved(SECOND, "JPEG"))


def test_ffmpeg_leaves_out_the_header_of_later_gifs():
    data = saved(FIRST, "GIF", duration=50)
    assert_refused(data + data[data.index(b"!\xf9\x04") :])


@pytest.mark.parametrize("block", range(20, 24))
def test_the_end_of_a_jpeg_is_found_across_blocks(block, monkeypatch):
    monkeypatch.setattr(joined, "SEARCH_BYTES", block)
    for seed in range(20):
        assert_refused(saved(noise(8, 8, seed=seed), "JPEG", progressive=True) * 2)


def test_joined_photos_are_refused_despite_their_thumbnails():
    thumbnail = saved(noise(8, 8), "JPEG")
    assert_refused(saved(FIRST, "JPEG", exif=CAMERA.tobytes() + thumbnail) * 2)


@pytest.mark.parametrize(
    ("options", "trailer"),
    [
        ({}, saved(SECOND[:8, :12], "JPEG")),
        ({"xmp": b'<rdf:li Item:Semantic="GainMap"/><Container:Item/>'}, saved(SECOND, "JPEG")),
        ({"exif": CAMERA}, saved(SECOND, "JPEG")),
        ({}, saved(SECOND, "PNG")),
        ({}, struct.pack(">I4s4s", 24, b"ftyp", b"mp42") + saved(SECOND, "JPEG") * 2),
    ],
    ids=["preview", "gain map", "unblurred portrait", "mask", "motion photo"],
)
def test_what_a_camera_appends_is_ignored(options, trailer):
    photo = saved(FIRST, "JPEG", **options)
    assert np.array_equal(frame_of(photo + trailer), frame_of(photo))


@pytest.mark.parametrize("format", [*FORMATS, "QOI"])
@pytest.mark.parametrize("trailer", [b"\n", bytes(9000), b"PK\x03\x04 an archive"], ids=range(3))
def test_a_trailer_that_is_no_image_is_ignored(format, trailer):
    data = saved(FIRST, format)
    assert np.array_equal(frame_of(data + trailer), frame_of(data))


def test_an_image_inside_a_chunk_is_no_second_image():
    data = png(FIRST, 8, chunk(b"prVw", saved(SECOND, "PNG") * 2))
    assert np.array_equal(frame_of(data)[..., :3], FIRST)
