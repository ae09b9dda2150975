"""A GIF or an APNG is read as browsers show it."""

import io
import struct
import zlib

import numpy as np
import pytest
from image_files import (
    DISPLAY_P3,
    chunk,
    distance,
    frame_of,
    noise,
    pillow_frames,
    png,
    read,
    rgb_profile,
    saved,
)
from PIL import Image

from quantize import QuantizeError

RED, BLUE, CLEAR = [255, 0, 0, 255], [0, 0, 255, 255], [0, 0, 0, 0]


def gif(*frames):
    """A 2×1 GIF from (left, indices, disposal, transparent index); 0 is red and 1 blue."""
    data = b"GIF89a" + struct.pack("<HHB2x", 2, 1, 0x81) + bytes(RED[:3] + BLUE[:3]) + bytes(6)
    for left, indices, disposal, transparent in frames:
        flags = disposal << 2 | (transparent is not None)
        data += struct.pack("<3sBHBx", b"!\xf9\x04", flags, 5, transparent or 0)
        data += struct.pack("<c4HxB", b",", left, 0, len(indices), 1, 8)
        data += Image.fromarray(np.array([indices], np.uint8)).tobytes("gif", "L") + b"\0"
    return data + b";"


@pytest.mark.parametrize(
    ("format", "options", "plays"),
    [("GIF", {}, 1), ("GIF", {"loop": 0}, 0), ("GIF", {"loop": 2}, 3)]
    + [(format, {"loop": loop}, loop) for format in ("PNG", "WEBP") for loop in (0, 2)],
)
def test_durations_and_loops_are_read_as_players_take_them(format, options, plays):
    frames = [noise(4, 4, 3, seed=seed) for seed in range(3)]
    details = read(saved(frames, format, duration=[30, 50, 70], **options)).details
    assert (details.durations, details.plays) == ((30, 50, 70), plays)


@pytest.mark.parametrize(
    ("frames", "shown"),
    [
        ([(0, [0, 0], 2, None), (0, [1, 2], 1, 2)], [[RED, RED], [BLUE, CLEAR]]),
        ([(0, [0, 0], 1, None), (0, [1], 3, None), (1, [1], 1, None)], [[RED, BLUE]]),
        ([(0, [0, 0], 2, None), (0, [1], 0, None), (1, [1], 0, None)], [[BLUE, BLUE]]),
        ([(1, [0], 1, None)], [[CLEAR, RED]]),
    ],
    ids=["late transparency", "restore", "disposal is not inherited", "undrawn is clear"],
)
def test_gif_disposal_is_that_of_browsers(frames, shown):
    assert read(gif(*frames)).pixels[-len(shown) :, 0].tolist() == shown


def test_gif_frames_may_be_interlaced_and_bring_their_own_colors():
    frames = [noise(20, 20, 3, seed=seed) for seed in range(3)]
    for data in (saved(frames, "GIF"), saved(frames[0], "GIF", interlace=True)):
        assert np.array_equal(read(data).pixels, pillow_frames(data))


def test_blending_over_an_opaque_apng_frame_stays_opaque():
    frames = [np.full((2, 2, 4), color, np.uint8) for color in (RED, [0, 0, 255, 128])]
    data = saved(frames, "PNG", blend=1)
    for source in (data, Image.open(io.BytesIO(data))):
        picture = read(source)
        assert not picture.has_alpha
        assert distance(picture.pixels[1], [127, 0, 128, 255]) <= 1


@pytest.mark.parametrize(("disposal", "left_behind"), [(0, BLUE), (1, CLEAR), (2, RED)])
def test_apng_disposal_is_followed(disposal, left_behind):
    frames = np.full((3, 8, 8, 4), RED, np.uint8)
    frames[1:, :3, :3] = frames[2, 6:, 6:] = BLUE
    data = saved(list(frames), "PNG")
    # Set here, since Pillow's versions differ in how they crop the frame after a disposal.
    start = data.index(b"fcTL", data.index(b"IDAT")) + 4
    control = data[start : start + 24] + bytes([disposal, 0])
    data = data[: start - 8] + chunk(b"fcTL", control) + data[start + 30 :]
    frames[2, :3, :3] = left_behind
    assert np.array_equal(read(data).pixels, frames)


def with_frame_count(data, count):
    start = data.index(b"acTL") - 4
    control = chunk(b"acTL", struct.pack(">I", count) + data[start + 12 : start + 16])
    return data[:start] + control + data[start + len(control) :]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("count", [0xFFFFFFFF, 0, 1], ids=["ffmpeg's", "zero", "one"])
def test_an_apng_written_to_a_pipe_keeps_its_frames(count):
    frames = noise(5, 4, 4, 4)
    picture = read(with_frame_count(saved(list(frames), "PNG", duration=40, loop=2), count))
    assert np.array_equal(picture.pixels, frames)
    assert (picture.details.durations, picture.details.plays) == ((40,) * 5, 2)


def test_a_piped_apng_that_pillow_opened_keeps_its_frames():
    frames = noise(5, 4, 4, 4)
    with pytest.warns(UserWarning, match="Invalid APNG"):
        image = Image.open(io.BytesIO(with_frame_count(saved(list(frames), "PNG"), 0xFFFFFFFF)))
    assert np.array_equal(read(image).pixels, frames)


@pytest.mark.parametrize("count", [3, 0xFFFFFFFF])
def test_an_apng_that_is_cut_before_its_last_frame_ends_is_refused(count):
    data = with_frame_count(saved(list(noise(3, 4, 4, 4)), "PNG"), count)
    for length in range(8, data.index(b"IEND") - 12):
        with pytest.raises(QuantizeError, match="cut short"):
            read(data[:length])


def test_apng_frames_keep_their_depth_and_their_color_key():
    samples = noise(2, 1, 4, 3, dtype=np.uint16)
    key = chunk(b"tRNS", samples[1, 0, 0].astype(">u2").tobytes())
    controls = [chunk(b"fcTL", struct.pack(">3I8x2H2x", number, 4, 1, 1, 10)) for number in (0, 1)]
    first = png(samples[0], 16, key, chunk(b"acTL", struct.pack(">2I", 2, 0)), controls[0])
    second = struct.pack(">I", 2) + zlib.compress(b"\0" + samples[1].astype(">u2").tobytes())
    data = first[:-12] + controls[1] + chunk(b"fdAT", second) + first[-12:]
    assert np.array_equal(read(data).pixels, [frame_of(png(each, 16, key)) for each in samples])


def test_every_frame_of_an_apng_follows_its_profile_and_orientation():
    exif = Image.Exif()
    exif[0x0112] = 6
    options = {"icc_profile": rgb_profile(DISPLAY_P3), "exif": exif}
    frames = list(noise(3, 4, 6, 3))
    stills = [frame_of(saved(frame, "PNG", **options)) for frame in frames]
    assert np.array_equal(read(saved(frames, "PNG", **options)).pixels, stills)


def test_the_fallback_picture_of_an_apng_is_no_frame():
    frames = noise(3, 4, 4, 4)
    assert np.array_equal(read(saved(list(frames), "PNG", default_image=True)).pixels, frames[1:])


@pytest.mark.parametrize("format", ["GIF", "PNG", "WEBP", "TIFF", "AVIF"])
@pytest.mark.parametrize("start", [0, 1])
def test_an_opened_animation_is_read_whole_and_left_on_its_frame(format, start):
    data = saved([noise(8, 8, 3, seed=seed) for seed in range(3)], format, duration=40)
    image = Image.open(io.BytesIO(data))
    image.seek(start)
    picture = read(image)
    assert np.array_equal(picture.pixels, pillow_frames(data))
    assert picture.details == read(data).details
    assert image.tell() == start
    assert np.array_equal(image.convert("RGBA"), picture.pixels[start])


def test_an_animation_whose_file_is_closed_is_not_cut_to_one_frame(tmp_path):
    (tmp_path / "a.png").write_bytes(saved(list(noise(2, 4, 4)), "PNG"))
    with Image.open(tmp_path / "a.png") as image:
        image.load()
    with pytest.raises(QuantizeError, match="closed"):
        read(image)
