"""A TIFF is read whole and right, or refused with its cause."""

import io
import struct

import numpy as np
import pytest
from image_files import (
    DISPLAY_P3,
    distance,
    frame_of,
    noise,
    pillow_frames,
    read,
    rgb_profile,
    saved,
    tiff,
)
from PIL import Image, TiffImagePlugin

from quantize import QuantizeError, quantize

pytestmark = pytest.mark.filterwarnings("error")

PAGES = [noise(4, 6, 3, seed=seed) for seed in range(3)]
SUBFILE_TYPE, COMPRESSION, ORIENTATION, EXTRA_SAMPLES = 254, 259, 274, 338
ALPHA = {EXTRA_SAMPLES: [2]}


def joined(*pages):
    """A TIFF from an array and Pillow's options for each page."""
    file = io.BytesIO()
    with TiffImagePlugin.AppendingTiffWriter(file) as writer:
        for samples, options in pages:
            Image.fromarray(samples).save(writer, "TIFF", **options)
            writer.newFrame()
    return file.getvalue()


@pytest.mark.parametrize(
    "write",
    [
        lambda: saved(PAGES, "TIFF"),
        lambda: saved(PAGES, "TIFF", compression="tiff_adobe_deflate"),
        lambda: saved(PAGES, "TIFF", big_tiff=True),
        lambda: quantize(np.array(PAGES), k=256, format="tiff").encode(),
    ],
    ids=["plain", "compressed", "BigTIFF", "ours"],
)
@pytest.mark.parametrize("step", [11, pytest.param(1, marks=pytest.mark.slow)])
def test_a_cut_anywhere_is_refused_unless_all_pixels_are_there(write, step):
    data = write()
    assert np.array_equal(read(data).pixels[..., :3], PAGES)
    for length in range(4, len(data), step):
        try:
            pixels = read(data[:length]).pixels
        except QuantizeError as error:
            assert "cut short" in str(error), length
        else:
            assert np.array_equal(pixels[..., :3], PAGES), length


def test_pages_may_differ_in_mode_but_not_in_size():
    data = saved([noise(4, 4, 3), noise(4, 4), noise(4, 4, 4)], "TIFF")
    assert np.array_equal(read(data).pixels, pillow_frames(data))
    with pytest.raises(QuantizeError, match="page 2 is 5×4, not 4×4"):
        read(saved([noise(4, 4), noise(4, 5)], "TIFF"))


def test_each_page_has_its_own_orientation_and_profile():
    turned = {"tiffinfo": {ORIENTATION: 6}, "dpi": (300, 150)}
    tagged = {"icc_profile": rgb_profile(DISPLAY_P3)}
    picture = read(joined((np.rot90(PAGES[0]), turned), (PAGES[1], tagged), (PAGES[2], {})))
    assert np.array_equal(picture.pixels[::2, ..., :3], PAGES[::2])
    assert np.array_equal(picture.pixels[1], frame_of(saved(PAGES[1], "PNG", **tagged)))
    assert picture.details.dpi == (150, 300)


@pytest.mark.parametrize("step", [1, -1])
def test_a_thumbnail_is_no_page(step):
    pages = [(PAGES[0], {}), (noise(2, 2), {"tiffinfo": {SUBFILE_TYPE: 1}})]
    assert np.array_equal(frame_of(joined(*pages[::step]))[..., :3], PAGES[0])


def test_the_thumbnail_of_camera_raw_does_not_pass_for_the_photo():
    with pytest.raises(QuantizeError, match="camera raw"):
        read(tiff(PAGES[0], tags={SUBFILE_TYPE: [1], 330: [8]}))


def test_pages_that_overlap_are_refused():
    """Each would have the same long table of strips read again."""
    strips, pages = 5000, 200
    start = 8 + 4 * strips
    entries = struct.pack("<H" + "HHII" * 3, 3, 256, 4, 1, 1, 257, 4, 1, 1, 273, 4, strips, 8)
    chain = [start + (len(entries) + 4) * page for page in range(1, pages)] + [0]
    directories = b"".join(entries + struct.pack("<I", following) for following in chain)
    with pytest.raises(QuantizeError, match="overlap"):
        read(b"II*\0" + struct.pack("<I", start) + bytes(4 * strips) + directories)


def test_a_broken_tag_costs_no_page():
    data = bytearray(saved(PAGES, "TIFF", software="A long name"))
    entry = data.index(struct.pack("<HHI", 305, 2, 12))
    data[entry + 8 : entry + 12] = struct.pack("<I", 10**6)
    assert np.array_equal(read(data).pixels[..., :3], PAGES)


@pytest.mark.parametrize(
    "tags",
    [{COMPRESSION: [1, 1, 1]}, {282: [72, 72]}, {ORIENTATION: [1, 1]}, {34665: [60_000]}],
    ids=["compression", "resolution", "orientation", "EXIF"],
)
def test_flawed_tags_give_no_warning(tags):
    assert np.array_equal(frame_of(tiff(PAGES[0], dtype="u1", tags=tags))[..., :3], PAGES[0])


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("deflate", [False, True])
@pytest.mark.parametrize("dtype", ["f4", "i2", "i4"])
def test_deep_gray_is_read_in_either_byte_order(dtype, deflate, order):
    ramp = np.arange(256).reshape(16, 16, 1)
    data = tiff(ramp * 3 - 200, order, dtype=dtype, deflate=deflate, photometric=1)
    assert np.array_equal(frame_of(data)[..., :1], ramp)


def test_an_opened_image_with_16_bit_planes_is_read_like_its_file():
    data = tiff(PAGES[0] * np.uint16(256), planar=True)
    assert np.array_equal(frame_of(Image.open(io.BytesIO(data))), frame_of(data))


@pytest.mark.parametrize("deflate", [False, True])
@pytest.mark.parametrize(
    ("channels", "options"),
    [
        (1, {"dtype": "u1", "photometric": 0}),
        (1, {"dtype": "u2", "photometric": 1}),
        (1, {"dtype": "f4", "photometric": 1}),
        (2, {"dtype": "u1", "photometric": 1, "tags": ALPHA}),
        (4, {"dtype": "u1", "tags": ALPHA}),
    ],
)
def test_separate_planes_and_byte_order_change_nothing(channels, options, deflate):
    samples = noise(4, 6, channels)
    planes = tiff(samples, ">", planar=True, deflate=deflate, **options)
    assert np.array_equal(frame_of(planes), frame_of(tiff(samples, **options)))


def test_a_big_endian_bigtiff_is_read():
    gray = noise(4, 6)
    data = saved((gray * np.uint16(257)).astype(">u2"), "TIFF", big_tiff=True)
    assert data.startswith(b"MM\0+")
    assert np.array_equal(frame_of(data)[..., 0], gray)


@pytest.mark.parametrize("deflate", [False, True])
def test_subsampled_ycbcr_is_read(deflate):
    # Each 2×2 block is four lumas, then the two chromas.
    blocks = np.tile([100] * 4 + [94, 199], (4, 6, 1))
    tags = {256: [12], 257: [8], 258: [8] * 3, 277: [3], 278: [8], 530: [2, 2]}
    frame = frame_of(tiff(blocks, dtype="u1", deflate=deflate, photometric=6, tags=tags))
    assert frame.shape == (8, 12, 4)
    assert distance(frame[..., :3], (200, 61, 40)) <= 1


@pytest.mark.parametrize(
    ("channels", "options", "name"),
    [
        (5, {"dtype": "u1", "photometric": 5, "tags": ALPHA}, "8-bit CMYK with alpha"),
        (3, {"photometric": 8}, "16-bit Lab"),
        (3, {"dtype": "f4"}, "32-bit floating-point RGB"),
        (1, {"dtype": "f8", "photometric": 1}, "64-bit floating-point gray"),
        (2, {"photometric": 1, "tags": ALPHA}, "16-bit gray with alpha"),
        (8, {"photometric": 1, "tags": {EXTRA_SAMPLES: [0] * 7}}, "16-bit gray with 8 channels"),
        (3, {"tags": {COMPRESSION: [34712]}}, "16-bit RGB with JPEG 2000 compression"),
        (4, {"photometric": 5, "planar": True}, "16-bit CMYK with separate planes"),
        (3, {"dtype": "u1", "photometric": 8, "planar": True}, "8-bit Lab with separate planes"),
    ],
)
def test_a_variant_that_cannot_be_decoded_is_named(channels, options, name):
    with pytest.raises(QuantizeError, match=f"^a TIFF in {name} is not supported; save it"):
        read(tiff(noise(4, 4, channels), **options))
