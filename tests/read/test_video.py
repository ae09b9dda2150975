"""Video input: every container, its timing, its geometry and its color."""

import io
import os
import pickle
import struct
import subprocess
import sys
import threading
from fractions import Fraction
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from batch_helpers import (  # noqa: F401
    cli_fixture,
    contents,
    in_empty_folder_fixture,
    picture,
    spawn,
)
from clips import KINDS, clip, delays, numbered, numbers_in, with_box, with_edits

from quantize import OptionError, QuantizeError, extract_palette, quantize, sweep
from quantize.options import Options
from quantize.read.dispatch import reader_of
from quantize.read.opening import drained
from quantize.resolving import resolve

av = pytest.importorskip("av")


def read(source, **options):
    with reader_of(source, resolve(Options(**options)).read) as reader:
        return reader.read()


def slow(*cases):
    return [pytest.param(case, marks=pytest.mark.slow) for case in cases]


def kinds(*quick):
    return [*quick, *slow(*sorted(KINDS.keys() - set(quick)))]


def distance(first, second):
    return np.abs(np.asarray(first, int) - second).max()


@pytest.mark.parametrize("kind", KINDS)
def test_every_container_becomes_a_gif_of_all_its_frames(kind):
    result = quantize(clip(numbered(30), kind), 4)
    assert (result.format, numbers_in(result)) == ("gif", list(range(30)))
    assert delays(result.encode()) == [100] * 30


@pytest.mark.parametrize(
    ("kind", "codec", "pixels"),
    [
        ("avi", "mjpeg", "yuvj420p"),
        ("avi", "rawvideo", "bgr24"),
        ("avi", "utvideo", "yuv422p"),
        ("avi", "msmpeg4", "yuv420p"),
        ("flv", "flv", "yuv420p"),
        ("ts", "mpeg2video", "yuv420p"),
        ("vob", "libx264", "yuv420p"),
    ],
)
def test_a_container_may_hold_any_codec(kind, codec, pixels):
    result = quantize(clip(numbered(15), kind, codec=codec, pixels=pixels), 4)
    assert (numbers_in(result), delays(result.encode())) == (list(range(15)), [100] * 15)


def test_a_camcorders_transport_stream_is_read():
    data = clip(numbered(15), "ts", mpegts_m2ts_mode="1")
    assert data[4::192].strip(b"G") == b""
    assert numbers_in(quantize(data, 4)) == list(range(15))


@pytest.mark.parametrize("kind", ["ts", "vob"])
def test_joined_mpeg_streams_play_one_after_the_other(kind):
    frames = numbered(30)
    result = quantize(clip(frames[:17], kind) + clip(frames[17:], kind), 4)
    assert (numbers_in(result), delays(result.encode())) == (list(range(30)), [100] * 30)


@pytest.mark.parametrize("kind", ["mp4", *slow("webm", "y4m", "avi", "ts")])
def test_a_path_a_file_a_pipe_and_any_threads_give_the_same_bytes(kind, tmp_path):
    data = clip(numbered(20), kind)
    (path := tmp_path / "no extension").write_bytes(data)
    expected = quantize(data, 8, resize="40x").encode()
    with path.open("rb") as file:
        file.seek(5)
        assert quantize(file, 8, resize="40x", jobs=1).encode() == expected
        assert file.tell() == 5
    assert quantize(path, 8, resize="40x", jobs=7).encode() == expected
    assert spawn("-", "-k", "8", "--resize", "40x", input=data).stdout == expected


def test_a_piped_video_goes_to_another_process_as_its_bytes():
    data = clip(numbered(3))
    piped = drained(io.BytesIO(data))
    with piped.file:
        assert pickle.loads(pickle.dumps(piped)) == data


# Timing


@cache
def ninety_frames(kind):
    return clip(numbered(90), kind, 30)


@pytest.mark.parametrize("kind", kinds("mp4", "divx"))
@pytest.mark.parametrize(
    ("options", "numbers"),
    [
        ({"fps": 10}, range(0, 90, 3)),
        ({"fps": 30}, range(90)),
        ({"trim": "1:2", "fps": 30}, range(30, 60)),
        ({"trim": (1.5, None), "fps": 10}, range(45, 90, 3)),
        ({"trim": "2.3:9"}, range(69, 88, 2)),
        ({"trim": ":0.4"}, range(0, 12, 2)),
    ],
)
def test_fps_and_trim_keep_the_frames_of_those_times(kind, options, numbers):
    assert numbers_in(quantize(ninety_frames(kind), 4, **options)) == list(numbers)


@pytest.mark.parametrize("kind", ["mkv", *slow("mp4", "mov", "avi", "divx", "ts", "vob")])
def test_a_trim_may_start_at_any_frame_between_two_keyframes(kind):
    data = clip(numbered(40), kind)
    whole = read(data).pixels
    for first in range(9, 27):
        assert np.array_equal(read(data, trim=(first / 10, None)).pixels, whole[first:])


@pytest.mark.parametrize("kind", kinds("mp4", "vob"))
def test_a_trim_far_into_a_video_finds_its_frames(kind):
    assert numbers_in(quantize(clip(numbered(130), kind, 5), 4, trim="24:25")) == [*range(120, 125)]


def with_x264(frames, parameters):
    options = {"crf": "20", "g": "12", "x264-params": f"b-adapt=0:scenecut=0:{parameters}"}
    return clip(frames, prepare=lambda it: setattr(it.codec_context, "options", options))


def test_a_trim_may_start_anywhere_in_an_intra_refresh():
    data = with_x264(noisy(40), "intra-refresh=1")
    whole = read(data).pixels
    for first in range(9, 38, 2):
        assert np.array_equal(read(data, trim=(first / 10, None)).pixels, whole[first:])


@pytest.mark.parametrize(
    "parameters", ["open-gop=1", *slow("bframes=0", "bframes=3", "intra-refresh=1")]
)
def test_an_edit_list_plays_exactly_its_parts(parameters):
    data, random = with_x264(noisy(40), parameters), np.random.default_rng(0)
    whole = read(data).pixels
    for count in (1, 2, 2, 3, 3, 4):
        parts = random.integers((0, 3), (30, 11), (count, 2)).tolist()
        expected = np.concatenate([whole[first : first + length] for first, length in parts])
        found = read(edited := with_edits(data, parts))
        assert np.array_equal(found.pixels, expected)
        assert set(found.details.durations) == {100}
        trim = (len(expected) // 3 / 10, (len(expected) - 1) / 10)
        assert np.array_equal(read(edited, trim=trim).pixels, expected[len(expected) // 3 : -1])


def test_an_edit_list_may_pause_and_change_speed():
    parts = [(None, 5), (2, 2), (None, 3), (10, 4, 0.5), (20, 2, 0), (25, 1, 2)]
    result = quantize(with_edits(clip(numbered(30)), parts), 4)
    assert numbers_in(result) == [2, 3, 10, 11, 20, 25, 26]
    assert delays(result.encode()) == [100, 400, 200, 200, 200, 50, 50]


@pytest.mark.parametrize("parts", [[(5, 10)], [(20, 4), (0, 6)]])
@pytest.mark.parametrize("trim", ["1:", "1.4:2", "60:"])
def test_a_trim_past_the_end_of_an_edit_list_says_how_long_that_is(parts, trim):
    with pytest.raises(QuantizeError, match=r"1\.00 seconds long.*--trim"):
        quantize(with_edits(clip(numbered(60)), parts), trim=trim)


@pytest.mark.parametrize(
    ("rate", "step"), [(24, 1), (25, 1), (Fraction(30000, 1001), 2), (50, 2), (60, 3), (120, 5)]
)
def test_a_fast_video_is_thinned_evenly_and_keeps_its_length(rate, step):
    result = quantize(clip(numbered(120), "mkv", rate), 4)
    assert numbers_in(result) == list(range(0, 120, step))
    assert sum(delays(result.encode())) == pytest.approx(120_000 / rate, abs=6)


@pytest.mark.parametrize("kind", ["mp4", "mkv", "webm"])
def test_a_variable_rate_keeps_each_frame_at_its_time(kind):
    data = clip(numbered(6), kind, times=[0, 100, 150, 900, 1000, 1300])
    assert delays(quantize(data, 4).encode())[:5] == [100, 50, 750, 100, 300]
    assert numbers_in(quantize(data, 4, fps=5, trim=":1.3"))[:6] == [0, 2, 2, 2, 2, 4]


def test_only_kept_frames_are_converted(monkeypatch):
    from quantize.read.animation.conversion import Converter

    calls, convert = [], Converter.__call__
    monkeypatch.setattr(Converter, "__call__", lambda *given: calls.append(1) or convert(*given))
    assert quantize(clip(numbered(60), rate=30), fps=5).frames == len(calls) == 10


def test_a_trim_past_the_end_says_how_long_the_video_is():
    with pytest.raises(QuantizeError, match=r"3\.00 seconds long.*--trim"):
        quantize(clip(numbered(30)), trim="60:")


def test_the_pixel_limit_counts_what_is_kept():
    data, options = clip(numbered(60), rate=30), {"fps": 5, "resize": "16x"}
    assert quantize(data, max_pixels=16 * 8 * 10, **options).frames == 10
    with pytest.raises(QuantizeError, match=r"16×8 in 10 frames.*--resize, --fps or --trim"):
        quantize(data, max_pixels=16 * 8 * 10 - 1, **options)


# Geometry


def quarters():
    frame = np.zeros((32, 64, 3), np.uint8)
    frame[:16, :32], frame[:16, 32:], frame[16:, :32] = (220, 30, 30), (30, 200, 30), (30, 30, 220)
    return frame


def corners(frame):
    return frame[[2, 2, -3, -3], [2, -3, 2, -3], :3]


@pytest.mark.parametrize("kind", ["mp4", *slow("mkv")])
@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("flips", [False, True])
@pytest.mark.parametrize("resize", [None, "50%", "300%"])
def test_rotation_and_flips_are_applied(kind, turns, flips, resize):
    data = clip([quarters()], kind, prepare=lambda it: it.set_display_rotation(90 * turns, flips))
    expected = np.rot90(quarters(), turns)[:, :: -1 if flips else 1]
    (frame,) = read(data, resize=resize).pixels
    assert frame.shape[0] / frame.shape[1] == expected.shape[0] / expected.shape[1]
    assert distance(corners(frame), corners(expected)) <= 4


@pytest.mark.parametrize(
    ("aspect", "degrees", "options", "size"),
    [
        (2, 0, {}, (128, 32)),
        (Fraction(1, 2), 0, {}, (32, 32)),
        (2, 90, {}, (32, 128)),
        (2, 0, {"resize": "64x"}, (64, 16)),
        (2, 0, {"resize": "20x20", "fit": "cover"}, (20, 20)),
    ],
)
def test_pixels_become_square(aspect, degrees, options, size):
    def prepare(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(aspect)
        stream.set_display_rotation(degrees)

    (frame,) = read(clip([quarters()], prepare=prepare), **options).pixels
    assert frame.shape[1::-1] == size
    assert distance(corners(frame), corners(np.rot90(quarters(), degrees // 90))) <= 4


def test_cover_takes_the_middle():
    data = clip(numbered(1) | numbered(25)[24:])  # Stripes 3 and 4 are white.
    assert read(data, resize="6x16", fit="cover").pixels.min() > 230


@pytest.mark.parametrize(("aspect", "turns"), [(1, 0), (1, 1), (2, 0), (2, 3), (1, 2)])
@pytest.mark.parametrize(("resize", "scale"), [(None, 1), ("50%", 0.5)])
def test_only_the_clean_aperture_is_shown(aspect, turns, resize, scale):
    def prepare(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(aspect)
        stream.codec_context.options = {"qp": "0"}
        stream.set_display_rotation(90 * turns)

    framed = np.pad(quarters(), [(4, 12), (24, 8), (0, 0)], constant_values=255)
    data = clip([framed], "mov", codec="libx264", pixels="yuv444p", prepare=prepare)
    aperture = struct.pack(">8i", 64, 1, 32, 1, 8, 1, -4, 1)  # Its size, then its center's offset.
    path = b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd", b"avc1", b"clap"
    (frame,) = read(with_box(data, path, aperture), resize=resize).pixels
    expected = np.rot90(quarters().repeat(aspect, axis=1), turns)
    assert frame.shape[:2] == tuple(side * scale for side in expected.shape[:2])
    at_corners = np.ix_([0, -1], [0, -1], range(3))
    assert distance(frame[at_corners], expected[at_corners]) <= 2


@pytest.mark.parametrize(
    ("size", "aspect", "options", "lit"),
    [
        ((32, 32), 1, {}, (16, 0, 48, 32)),
        ((128, 32), 1, {}, (0, 8, 64, 24)),
        ((32, 16), 1, {}, (0, 0, 64, 32)),
        ((32, 32), 2, {}, (0, 0, 64, 32)),
        ((32, 32), 1, {"resize": "50%"}, (8, 0, 24, 16)),
        ((16, 32), 1, {"resize": "32x32", "fit": "cover"}, (8, 0, 24, 32)),
    ],
)
def test_a_frame_of_another_size_keeps_its_proportions(size, aspect, options, lit):
    def prepare(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(aspect)

    first = clip(np.full((30, 32, 64, 3), 255, np.uint8), "ts")
    second = clip(np.full((5, *size[::-1], 3), 255, np.uint8), "ts", prepare=prepare)
    pixels = read(first + second, **options).pixels
    expected, (left, top, right, bottom) = np.full_like(pixels[0], (0, 0, 0, 255)), lit
    expected[top:bottom, left:right] = 255
    assert len(pixels) == 35
    assert pixels[:30].min() == 255
    assert distance(pixels[30:], expected) == 0


def test_a_frame_of_nearly_the_same_shape_gets_no_bars():
    first, second = (np.full((*it, 3), 255, np.uint8) for it in ((30, 32, 64), (2, 128, 254)))
    assert read(clip(first, "ts") + clip(second, "ts"), resize="256x").pixels.min() == 255


# Color

# The weights of red and blue in luma, by the matrix's code point.
MATRICES = {1: (0.2126, 0.0722), 6: (0.299, 0.114), 9: (0.2627, 0.0593)}
COLOR = (200, 60, 110)


def coded(color, matrix, is_full=False, bits=8, size=(64, 32), codec="ffv1", **tags):
    """A video of one color, coded by the definition of the matrix and the range."""
    (red, green, blue), (kr, kb) = np.divide(color, 255), MATRICES[matrix]
    luma = kr * red + (1 - kr - kb) * green + kb * blue
    chroma = np.array([(blue - luma) / (2 - 2 * kb), (red - luma) / (2 - 2 * kr)])
    levels = (
        (luma * 255, *chroma * 255 + 128) if is_full else (luma * 219 + 16, *chroma * 224 + 128)
    )
    pixels = "yuv420p" if bits == 8 else f"yuv420p{bits}le"
    frame = av.VideoFrame(*size, pixels)
    for plane, level in zip(frame.planes, levels, strict=True):
        np.frombuffer(plane, "u1" if bits == 8 else "<u2")[:] = round(level * 2 ** (bits - 8))

    def prepare(stream):
        for name, value in tags.items():
            setattr(stream.codec_context, name, value)
            setattr(frame, name, value)

    return clip([frame], "mkv", codec=codec, pixels=pixels, prepare=prepare)


@pytest.mark.parametrize("matrix", MATRICES)
@pytest.mark.parametrize(("is_full", "bits"), [(False, 8), (True, 8), (False, 10)])
@pytest.mark.parametrize("resize", [None, "20x"])
def test_the_matrix_and_the_range_are_applied(matrix, is_full, bits, resize):
    tags = {"colorspace": matrix, "color_range": 1 + is_full}
    for color, slack in ((COLOR, 1), ((0, 0, 0), 0), ((255, 255, 255), 0)):
        pixels = read(coded(color, matrix, is_full, bits, **tags), resize=resize).pixels
        assert distance(pixels, (*color, 255)) <= slack


@pytest.mark.parametrize(("size", "matrix"), [((720, 576), 6), ((1280, 720), 1)])
def test_an_untagged_matrix_goes_by_the_size(size, matrix):
    assert distance(read(coded(COLOR, matrix, size=size), resize="8x").pixels[..., :3], COLOR) <= 2


def test_untagged_video_of_full_range_has_jpegs_matrix():
    data = coded(COLOR, 6, is_full=True, size=(1280, 8), color_range=2)
    assert distance(read(data).pixels[..., :3], COLOR) <= 2


def retagged(data, muxer, **tags):
    """The same coded frames, in a container with other color tags."""
    with av.open(io.BytesIO(data)) as source, av.open(file := io.BytesIO(), "w", muxer) as copy:
        stream = copy.add_stream_from_template(source.streams.video[0], opaque=True)
        for name, value in tags.items():
            setattr(stream.codec_context, name, value)
        for packet in filter(lambda it: it.size, source.demux()):
            packet.stream, packet.dts = stream, packet.pts
            copy.mux(packet)
    return file.getvalue()


@pytest.mark.parametrize(
    ("codec", "muxer", "in_frames", "in_container", "is_full"),
    [
        ("libvpx", "webm", 2, 1, True),
        ("libvpx", "webm", 2, 1, False),
        ("libvpx-vp9", "webm", 6, 1, False),
        ("libx264", "mp4", 2, 1, False),
        ("libx264", "mp4", 1, 6, False),
        ("libx264", "matroska", 1, 6, False),
        ("mpeg2video", "mov", 2, 1, False),
    ],
)
def test_a_codecs_own_tags_win_except_in_vp8_and_vp9(
    codec, muxer, in_frames, in_container, is_full
):
    data = coded(COLOR, 1, is_full, codec=codec, colorspace=in_frames)
    tags = {"color_range": 1 + is_full, "color_primaries": 1, "color_trc": 1}
    pixels = read(retagged(data, muxer, colorspace=in_container, **tags)).pixels
    assert distance(pixels[..., :3], COLOR) <= 3


def test_prores_may_be_tagged_only_in_its_container():
    data = clip(
        [np.full((32, 64, 3), COLOR, np.uint8)], "mov", codec="prores", pixels="yuv422p10le"
    )
    as_601 = read(data).pixels[0, 0, 0, :3]
    as_709 = read(retagged(data, "mov", colorspace=1, color_primaries=1, color_trc=1)).pixels
    assert distance(as_601, COLOR) <= 2
    assert distance(as_709[..., :3], read(coded(COLOR, 6, colorspace=1)).pixels[..., :3]) <= 2


@pytest.mark.parametrize("curve", [4, 5])
def test_ntsc_and_pal_are_shown_like_other_video(curve):
    pixels = read(coded((32, 64, 128), 6, colorspace=5, color_primaries=5, color_trc=curve)).pixels
    assert distance(pixels[..., :3], (32, 64, 128)) <= 1


@pytest.mark.parametrize("color", [(16, 16, 16), (64, 64, 64), (128, 128, 128), (140, 60, 90)])
def test_hlg_gives_back_the_srgb_color_that_it_was_made_of(color):
    """The way there is BT.2408's: white at 203 of 1000 cd/m², then BT.2100's inverse EOTF."""
    to_2020 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]
    display = 0.203 * (to_2020 @ ((np.divide(color, 255) + 0.055) / 1.055) ** 2.4)
    scene = display * (display @ (0.2627, 0.6780, 0.0593)) ** (1 / 1.2 - 1)
    signal = np.sqrt(3 * scene)
    assert signal.max() <= 0.5  # Above that, the curve is a logarithm.
    tags = {"colorspace": 9, "color_range": 1, "color_primaries": 9, "color_trc": 18}
    assert distance(read(coded(signal * 255, 9, bits=10, **tags)).pixels[..., :3], color) <= 1


@pytest.mark.parametrize("curve", [16, 18])
def test_hdr_is_tone_mapped(curve):
    """By ITU-R BT.2408, a gray card is at 38% in both PQ and HLG. In sRGB it is about 118."""
    tags = {"colorspace": 9, "color_range": 1, "color_primaries": 9, "color_trc": curve}
    gray, peak = (read(coded([it * 255] * 3, 9, bits=10, **tags)).pixels for it in (0.38, 1))
    assert distance(gray[..., :3], 110) <= 12
    assert peak.min() >= 250


@pytest.mark.parametrize(
    ("kind", "codec", "pixels"),
    [("webm", None, "yuva420p"), ("mov", "qtrle", "argb"), ("mov", "prores_ks", "yuva444p10le")],
)
@pytest.mark.parametrize("resize", [None, "50%"])
def test_alpha_is_kept(kind, codec, pixels, resize):
    frames = np.full((3, 32, 64, 4), (*COLOR, 255), np.uint8)
    frames[:, :, :16, 3], frames[:, :, 16:32, 3] = 0, 128
    found = read(clip(frames, kind, codec=codec, pixels=pixels), resize=resize)
    row = found.pixels[-1, 5, found.pixels.shape[2] // 8 :: found.pixels.shape[2] // 4]
    assert found.has_alpha
    assert distance(row, [(0, 0, 0, 0), (*COLOR, 128), (*COLOR, 255), (*COLOR, 255)]) <= 3


@pytest.mark.parametrize("resize", [None, "50%"])
def test_a_background_shows_through_alpha(resize):
    frames = np.full((3, 32, 64, 4), (200, 0, 0, 128), np.uint8)
    found = read(
        clip(frames, "mov", codec="qtrle", pixels="argb"), resize=resize, background="blue"
    )
    assert not found.has_alpha
    assert (found.pixels == (100, 0, 127, 255)).all()


def test_lossless_rgb_is_read_as_its_frames_would_be():
    frames = np.random.default_rng(0).integers(0, 256, (3, 32, 48, 3), np.uint8)
    data = clip(frames, "mkv", codec="ffv1", pixels="bgr0")
    for resize in (None, "20x"):
        assert np.array_equal(read(data, resize=resize).pixels, read(frames, resize=resize).pixels)


# Damage


def noisy(count=30):
    return numbered(count) // 2 + np.random.default_rng(0).integers(0, 64, (count, 32, 64, 3), "u1")


@pytest.mark.parametrize(
    ("kind", "muxing"),
    [
        *((kind, {}) for kind in KINDS if kind != "vob"),  # It does not state its length.
        ("mp4", {"movflags": "frag_keyframe+empty_moov"}),
        ("webm", {"live": "1"}),
    ],
)
def test_a_cut_video_is_an_error(kind, muxing):
    data = clip(noisy(), kind, **muxing)
    assert quantize(data).frames == 30
    for length in range(41 if kind != "ts" else 601, len(data) - 200, len(data) // 7):
        with pytest.raises(QuantizeError, match="the video is damaged, cut short"):
            quantize(data[:length])


def test_a_cut_mp4_with_its_index_first_is_an_error(tmp_path):
    with (
        av.open(io.BytesIO(clip(noisy()))) as source,
        av.open(path := tmp_path / "a.mp4", "w", options={"movflags": "faststart"}) as copy,
    ):
        stream, ends = copy.add_stream_from_template(source.streams.video[0]), []
        for packet in filter(lambda it: it.size, source.demux()):
            packet.stream = stream
            copy.mux(packet)
    with av.open(path) as copy:
        ends = [packet.pos + packet.size for packet in copy.demux() if packet.size]
    for length in (ends[10], ends[10] + 3, ends[-2], ends[-1] - 1):
        with pytest.raises(QuantizeError, match="cut short"):
            quantize(path.read_bytes()[:length])


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "y4m"])
@pytest.mark.parametrize("jobs", [*slow(1), 4])
def test_a_hole_in_a_video_is_an_error(kind, jobs):
    data = clip(noisy(), kind)
    for start in range(len(data) // 4, len(data) * 3 // 4, len(data) // 9):
        size = len(data) // 8
        with pytest.raises(QuantizeError, match="the video is damaged"):
            quantize(data[:start] + bytes(size) + data[start + size :], jobs=jobs)


@pytest.mark.parametrize("sample", [3, 29])
@pytest.mark.parametrize("size", [1 << 30, 1 << 20])
def test_a_wrong_size_in_an_mp4s_index_is_an_error(sample, size):
    data = bytearray(clip(noisy()))
    struct.pack_into(">I", data, data.rindex(b"stsz") + 16 + 4 * sample, size)
    with pytest.raises(QuantizeError, match="the video is damaged"):
        quantize(data)


@pytest.mark.parametrize("jobs", [1, 4])
def test_an_error_that_is_concealed_in_a_frame_that_is_not_shown_is_an_error(jobs):
    data = bytearray(clip(noisy()))
    with av.open(io.BytesIO(data)) as video:
        keyframe = [packet for packet in video.demux() if packet.is_keyframe][1]
    half, end = keyframe.size // 2, keyframe.pos + keyframe.size
    data[end - half : end] = bytes(half)
    for source, trim in ((bytes(data), "1.5:2"), (with_edits(bytes(data), [(15, 5)]), None)):
        with pytest.raises(QuantizeError, match="the video is damaged"):
            quantize(source, trim=trim, jobs=jobs)
    assert quantize(data, trim="2.4:", jobs=jobs).frames == 6


def packets_of(data):
    with av.open(io.BytesIO(data)) as video:
        return [packet for packet in video.demux() if packet.size]


def test_a_changed_byte_in_a_file_with_checksums_is_an_error():
    data = bytearray(clip(noisy(3), "mkv", codec="rawvideo"))
    data[packets_of(data)[1].pos + 100] ^= 1
    with pytest.raises(QuantizeError, match="checksum"):
        read(data)


def test_a_whole_frame_that_is_lost_from_a_transport_stream_is_an_error():
    data = clip(noisy(12), "ts", codec="mpeg2video")
    lost, following = packets_of(data)[5:7]
    with pytest.raises(QuantizeError, match="a part of a frame is missing"):
        read(data[: lost.pos] + data[following.pos :])


@pytest.mark.parametrize("codec", ["mjpeg", "mpeg2video", "mpeg4"])
def test_damage_that_a_decoder_would_conceal_is_an_error(codec):
    data = bytearray(
        clip(noisy(3), "mov", codec=codec, pixels="yuvj420p" if codec == "mjpeg" else "yuv420p")
    )
    first = packets_of(data)[0]
    data[first.pos + first.size - 60 : first.pos + first.size - 20] = b"\xff\0" * 20
    with pytest.raises(QuantizeError, match="the video is damaged"):
        read(data)


def test_a_vp8_frame_that_is_not_shown_holds_the_one_before():
    data = bytearray(clip(numbered(6), "webm", codec="libvpx", write_crc32="0"))
    data[data.index(bytes(packets_of(data)[3]))] &= ~0x10  # This is the flag to show a frame.
    assert numbers_in(quantize(data, 4)) == [0, 1, 2, 2, 4, 5]


def test_a_lost_fragment_is_an_error():
    data = clip(noisy(), movflags="frag_keyframe+empty_moov")
    start = data.rindex(b"moof") - 4
    with pytest.raises(QuantizeError, match="the video is damaged"):
        quantize(data[:start] + bytes(8) + data[start + 8 :])


def test_what_a_camera_appends_is_no_damage():
    assert quantize(clip(noisy()) + b"\xff\1\2\3 a trailer of its own").frames == 30


def test_sound_alone_is_refused():
    with av.open(file := io.BytesIO(), "w", "mp4") as container:
        stream, silence = container.add_stream("aac", 8000), np.zeros((2, 2048), np.float32)
        frame = av.AudioFrame.from_ndarray(silence, "fltp")
        frame.sample_rate = 8000
        container.mux([*stream.encode(frame), *stream.encode()])
    with pytest.raises(QuantizeError, match="no video track"):
        quantize(file.getvalue())


# Files that name other files


def with_data_in(name, data):
    """A MOV whose data reference says that its frames are in the file `name`."""
    alias = bytes(10) + bytes(28) + bytes(12) + bytes([len(name)]) + name.ljust(63, b"\0")
    path = name + b"\0" * (len(name) % 2)
    alias += bytes(16) + b"\0\1\0\1" + bytes(16) + b"\0\2" + len(path).to_bytes(2) + path
    entry = (len(alias) + 16).to_bytes(4) + b"alis" + bytes(4) + alias + b"\xff\xff\0\0"
    start = data.rindex(b"dref") + 12
    changed = bytearray(data[:start] + entry + data[start + 12 :])
    for box in (b"moov", b"trak", b"mdia", b"minf", b"dinf", b"dref"):
        at = data.rindex(box, 0, start) - 4
        changed[at : at + 4] = (int.from_bytes(data[at : at + 4]) + len(entry) - 12).to_bytes(4)
    return bytes(changed)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs a named pipe")
@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        (
            "a.m3u8",
            "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nb.mp4\n#EXT-X-ENDLIST\n",
            "playl",
        ),
        ("a.mp4", "ffconcat version 1.0\nfile b.mp4\n", "playlist"),
        ("a.mpd", '<?xml version="1.0"?><MPD><BaseURL>b.mp4</BaseURL></MPD>', "playlist"),
        ("a.mp4", "\0\0\0\x08free\nffconcat version 1.0\nfile b.mp4\n", "damaged"),
        ("a.mov", None, "damaged"),
    ],
)
def test_a_file_that_another_names_is_never_opened(cli, name, text, message):
    os.mkfifo("b.mp4")  # Opening it to write returns as soon as anyone opens it to read.
    bait = threading.Thread(target=lambda: Path("b.mp4").write_bytes(b""), daemon=True)
    bait.start()
    Path(name).write_bytes(text.encode() if text else with_data_in(b"b.mp4", clip(noisy(), "mov")))
    run = cli(name)
    bait.join(0.05)
    assert bait.is_alive()
    Path("b.mp4").read_bytes()
    assert (run.status, message in run.err) == (1, True), run.err


def test_a_name_is_never_taken_for_a_protocol(cli):
    Path("b.mp4").write_bytes(clip(numbered(3)))
    assert "no such file" in cli("concat:b.mp4|b.mp4").err


def test_another_container_is_refused_by_name():
    with pytest.raises(QuantizeError, match="MXF is not supported; convert it to MP4"):
        quantize(b"\x06\x0e\x2b\x34\2\5\1\1" + bytes(64))


# The commands


def test_without_pyav_the_message_gives_the_install_command(cli, monkeypatch):
    Path("a.mp4").write_bytes(clip(numbered(3)))
    monkeypatch.setitem(sys.modules, "av", None)
    run = cli("a.mp4")
    assert (run.status, run.err.count("\n")) == (1, 1)
    assert (
        "a.mp4: video needs an extra decoder; run: pip install 'quantize-image[video]'" in run.err
    )


def test_a_video_is_taken_only_by_name_and_never_replaced(cli):
    picture("in/a.png")
    data = clip(noisy())
    for name in ("in/b.mp4", "c.gif"):
        Path(name).write_bytes(data)
    assert [it["input"] for it in cli("in --json").records] == [str(Path("in/a.png"))]
    assert cli("in/b.mp4 c.gif --in-place -k 2").status == 0
    assert Path("in/b.mp4").read_bytes() == Path("c.gif").read_bytes() == data


def test_videos_go_through_batches_reports_palettes_and_sweeps(cli):
    for name in ("a.mp4", "b.webm"):
        Path(name).write_bytes(clip(numbered(20), name[2:]))
    run = cli("a.mp4 b.webm -k 4 --fps 5 --trim 1: --json --report r.html")
    assert [(it["output"], it["frames"]) for it in run.records] == [
        ("a-k4.gif", 5),
        ("b-k4.gif", 5),
    ]
    assert Path("r.html").exists()
    assert cli("a.mp4 -o a.webp --json").records[0]["frames"] == 20
    assert cli("palette a.mp4 -k 1 --trim :0.1 --json").records[0]["palette"] == ["#000000"]
    assert extract_palette("a.mp4", 1, trim=":0.1").hex == ["#000000"]
    (row,) = cli("sweep a.mp4 -k 4 --fps 5 --trim 1: --json").records
    assert row["bytes"] == Path("a-k4.gif").stat().st_size
    assert sweep("a.mp4", [4], fps=5, trim="1:").rows[0].bytes == row["bytes"]


@pytest.mark.parametrize("flags", ["--fps 60", "-k 300", "--format svg", "--outline a.svg"])
def test_what_a_gif_of_a_video_cannot_be_is_wrong_usage(cli, flags):
    Path("a.mp4").write_bytes(clip(numbered(5)))
    assert cli(f"a.mp4 {flags}").status == 2
    assert list(contents(".")) == ["a.mp4"]


def test_a_video_is_no_mask():
    with pytest.raises(OptionError, match="it is a video"):
        quantize(quarters(), mask=clip([quarters()]))


@pytest.mark.slow
def test_an_image_does_not_load_pyav():
    script = (
        "import sys, numpy, quantize; quantize.quantize(numpy.eye(9)); print('av' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
