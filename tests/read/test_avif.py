"""An AVIF's color tags and loop count, which Pillow does not report."""

import io
import struct

import numpy as np
import pytest
from image_files import DISPLAY_P3, distance, frame_of, noise, read, rgb_profile, saved
from PIL import Image

from quantize import QuantizeError

RGB = noise(16, 16, 3)
FRAMES = [RGB, 255 - RGB]
SRGB_TAG, P3_TAG = b"nclx\0\x01\0\x0d", b"nclx\0\x0c\0\x0d"


def box(name, data):
    return struct.pack(">I", 8 + len(data)) + name + data


def with_meta_last(data, change=lambda meta: meta):
    """A free box takes the old place, so that the offsets of the pixels still hold."""
    start = data.index(b"meta") - 4
    end = start + int.from_bytes(data[start : start + 4])
    free = box(b"free", bytes(end - start - 8))
    return data[:start] + free + data[end:] + box(b"free", bytes(9000)) + change(data[start:end])


def with_a_first_property(meta, property):
    """One more property that the primary image does not use, as that of a gain map."""
    meta = bytearray(meta)
    places = meta.index(b"ipma") + 15
    for place in range(places, places + meta[places - 1]):
        meta[place] += 1
    for name in (b"meta", b"iprp", b"ipco"):
        start = meta.index(name) - 4
        struct.pack_into(">I", meta, start, int.from_bytes(meta[start : start + 4]) + len(property))
    return bytes(meta.replace(b"ipco", b"ipco" + property))


def assert_is_display_p3(data):
    stored = Image.open(io.BytesIO(data))
    expected = frame_of(saved(np.asarray(stored), "PNG", icc_profile=rgb_profile(DISPLAY_P3)))
    assert distance(expected[..., :3], stored) > 20
    for source in (data, Image.open(io.BytesIO(data))):
        assert distance(read(source).pixels[0], expected) <= 2


@pytest.mark.parametrize("move", [bytes, with_meta_last])
def test_code_points_are_applied_wherever_they_lie(move):
    assert_is_display_p3(move(saved(RGB, "AVIF").replace(SRGB_TAG, P3_TAG)))


def test_the_code_points_are_those_of_the_primary_image():
    other = box(b"colr", SRGB_TAG + b"\0\x06\x80")
    data = saved(RGB, "AVIF").replace(SRGB_TAG, P3_TAG)
    assert_is_display_p3(with_meta_last(data, lambda meta: with_a_first_property(meta, other)))


def test_an_animation_has_the_code_points_of_its_track():
    assert_is_display_p3(P3_TAG.join(saved(FRAMES, "AVIF").rsplit(SRGB_TAG, 1)))


@pytest.mark.parametrize(("width", "height"), [(16385, 16384), (32769, 1)])
def test_a_size_over_the_decoders_limit_is_named(width, height):
    data = bytearray(saved(RGB, "AVIF"))
    struct.pack_into(">2I", data, data.index(b"ispe") + 8, width, height)
    with pytest.raises(QuantizeError, match=f"{width}×{height} is more than the AVIF decoder"):
        read(data)


def looping(repeats, plays):
    """An animation whose track lasts `plays` times its edit list."""
    data = bytearray(saved(FRAMES, "AVIF", duration=50))
    edits, header = data.index(b"elst") + 4, data.index(b"tkhd") + 4
    data[edits + 3] = repeats
    (one_play,) = struct.unpack_from(">Q", data, edits + 8)
    struct.pack_into(">Q", data, header + 28, int(one_play * plays))
    return bytes(data)


@pytest.mark.parametrize(
    ("data", "plays"),
    [
        (looping(False, 1), 1),
        (looping(True, 3), 3),
        (looping(True, 2.5), 3),
        (looping(True, 10**6), 0),
        (saved(FRAMES, "AVIF", duration=50), 0),
        (looping(True, 3).replace(b"edts", b"free"), 0),
    ],
    ids=["once", "thrice", "rounded up", "countless", "endless", "not stated"],
)
def test_the_loop_count_is_read(data, plays):
    for source in (data, Image.open(io.BytesIO(data))):
        details = read(source).details
        assert (details.durations, details.plays) == ((50, 50), plays)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("junk", [b"junkjunk\0\0", b"MM\0*\0\0\0\x08\xff\xff"])
def test_broken_exif_costs_neither_the_picture_nor_its_orientation(junk):
    exif = Image.Exif()
    exif.update({0x010F: "Camera", 0x0112: 6})
    data = saved(RGB[:8], "AVIF", exif=exif)
    start = data.index(b"MM\0*")
    broken = data[:start] + junk + data[start + len(junk) :]
    assert frame_of(broken).shape == (16, 8, 4)
    assert np.array_equal(frame_of(broken), frame_of(data))
