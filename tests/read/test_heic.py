"""A HEIC is its primary image: upright, with its alpha and in its true colors."""

import io
import subprocess
import sys

import numpy as np
import pytest
from image_files import DISPLAY_P3, distance, frame_of, read, rgb_profile
from PIL import Image

pillow_heif = pytest.importorskip("pillow_heif")

COLORS = [[[200, 30, 30, 255], [30, 200, 30, 255]], [[30, 30, 200, 255], [0, 0, 0, 0]]]
QUARTERS = np.array(COLORS, np.uint8).repeat(32, axis=0).repeat(48, axis=1)
# The most that the codec may move a sample, in levels.
LOSS = 3
RED_IN_P3, RED_IN_SRGB = (200, 60, 40), (217, 42, 23)


def heic(*images, **options):
    container, file = pillow_heif.HeifFile(), io.BytesIO()
    for samples in images:
        mode = "RGBA"[: samples.shape[2]] + (";16" if samples.itemsize == 2 else "")
        container.add_frombytes(mode, samples.shape[1::-1], samples.tobytes())
    container.save(file, quality=90, chroma=444, **options)
    return file.getvalue()


def test_libheif_has_its_fix_for_an_out_of_bounds_write():
    assert tuple(map(int, pillow_heif.libheif_version().split("."))) >= (1, 23, 2)


def test_orientation_is_applied_once_and_alpha_is_kept():
    exif = Image.Exif()
    exif[0x0112] = 6
    assert distance(frame_of(heic(QUARTERS, exif=exif.tobytes())), np.rot90(QUARTERS, -1)) <= LOSS


def test_ten_bit_samples_are_scaled():
    rgb = QUARTERS[..., :3]
    assert distance(frame_of(heic(rgb * np.uint16(257)))[..., :3], rgb) <= LOSS


@pytest.mark.parametrize("other", [255 - QUARTERS, QUARTERS[:, :64]], ids=["view", "size"])
@pytest.mark.parametrize("primary", [0, 1])
def test_only_the_primary_image_is_read(other, primary):
    images = [other, QUARTERS] if primary else [QUARTERS, other]
    data = heic(*images, primary_index=primary)
    for source in (data, pillow_heif.HeifImageFile(io.BytesIO(data))):
        assert read(source).pixels.shape == (1, *QUARTERS.shape)
        assert distance(frame_of(source), QUARTERS) <= LOSS


@pytest.mark.parametrize(
    "tags",
    [
        {"color_primaries": 12, "transfer_characteristics": 13},
        {"icc_profile": rgb_profile(DISPLAY_P3)},
    ],
    ids=["code points", "profile"],
)
def test_the_color_tags_of_the_primary_image_are_applied(tags):
    container, file = pillow_heif.HeifFile(), io.BytesIO()
    container.add_from_pillow(Image.new("RGB", (64, 64)))  # Its sRGB tag comes first in the file.
    primary = container.add_from_pillow(Image.new("RGB", (64, 64), RED_IN_P3))
    nclx = {"matrix_coefficients": 6, "full_range_flag": 1, **tags}
    primary.info |= tags if "icc_profile" in tags else {"nclx_profile": nclx}
    container.save(file, quality=90, chroma=444, primary_index=1)
    for source in (file, pillow_heif.HeifImageFile(file)):
        assert distance(frame_of(source)[..., :3], RED_IN_SRGB) <= LOSS


def test_reading_does_not_register_the_format_with_pillow():
    script = (
        "import sys, PIL.Image, quantize.read.reading as reading\n"
        "reading.read_picture(sys.stdin.buffer, 10**6)\n"
        "print('HEIF' in PIL.Image.OPEN)"
    )
    output = subprocess.check_output([sys.executable, "-c", script], input=heic(QUARTERS))
    assert output.strip() == b"False"
