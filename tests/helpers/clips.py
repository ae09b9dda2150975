"""Videos for the tests, made with PyAV, and what a written animation shows."""

import io
import struct
from fractions import Fraction

import numpy as np
from PIL import Image, ImageSequence

# The muxer, the codec and its options, for each kind of video.
KINDS = {
    "mp4": ("mp4", "libx264", {"crf": "12", "g": "12", "bf": "2", "x264-params": "b-adapt=0"}),
    "mov": ("mov", "libx265", {"crf": "8", "x265-params": "log-level=none:keyint=12"}),
    "mkv": ("matroska", "libx264", {"crf": "12", "g": "12", "x264-params": "open-gop=1"}),
    "webm": ("webm", "libvpx-vp9", {"lossless": "1", "g": "12"}),
    "y4m": ("yuv4mpegpipe", "wrapped_avframe", {}),
    "avi": ("avi", "libx264", {"crf": "12", "g": "12", "x264-params": "b-adapt=0:open-gop=1"}),
    "divx": ("avi", "mpeg4", {"qmax": "3", "g": "12", "bf": "2"}),
    "flv": ("flv", "libx264", {"crf": "12", "g": "12"}),
    "ts": ("mpegts", "libx264", {"crf": "12", "g": "12", "x264-params": "b-adapt=0"}),
    "vob": ("vob", "mpeg2video", {"qmax": "3", "g": "12", "bf": "2", "sc_threshold": "1000000"}),
    "wmv": ("asf", "wmv2", {"qmax": "3", "g": "12"}),
    "ogv": ("ogg", "libvpx", {"crf": "4", "b": "1M", "g": "12"}),
}
BITS, BIT_WIDTH = 8, 8  # A numbered frame has a stripe for each bit of its number.


def numbered(count, height=32):
    bits = np.arange(count)[:, None] >> np.arange(BITS) & 1
    stripes = (bits * 255).astype(np.uint8).repeat(BIT_WIDTH, axis=1)
    return np.tile(stripes[:, None, :, None], (1, height, 1, 3))


def numbers_in(result):
    """The numbers that the frames of a result show."""
    frames = result.to_array().reshape(result.frames, result.height, result.width, -1)
    columns = ((np.arange(BITS) + 0.5) * result.width / BITS).astype(int)
    return ((frames[:, result.height // 2, columns, 1] > 127) @ (1 << np.arange(BITS))).tolist()


def clip(
    frames, kind="mp4", rate=10, *, times=None, codec=None, pixels="yuv420p", prepare=None, **muxing
):
    """The bytes of a video of arrays or of PyAV's frames. `times` are in milliseconds."""
    import av

    muxer, usual, options = KINDS[kind]
    file = io.BytesIO()
    frames = [
        av.VideoFrame.from_ndarray(
            np.ascontiguousarray(it), "rgb24" if it.shape[2] == 3 else "rgba"
        )
        if isinstance(it, np.ndarray)
        else it
        for it in frames
    ]
    with av.open(file, "w", muxer, container_options=muxing) as container:
        stream = container.add_stream(codec or usual, rate, options={} if codec else options)
        encoder, unit = stream.codec_context, Fraction(1, 1000) if times else 1 / Fraction(rate)
        encoder.width, encoder.height, encoder.pix_fmt = frames[0].width, frames[0].height, pixels
        encoder.time_base = unit
        if prepare:
            prepare(stream)
        for number, frame in enumerate(frames):
            frame.pts, frame.time_base = times[number] if times else number, unit
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return file.getvalue()


def with_box(data, path, contents):
    """An MP4 whose index comes last, with a box replaced, or else added at its parent's end.

    `path` names the boxes from `moov` down.
    """
    starts = [data.rindex(b"moov") - 4]
    for name in path[1:-1]:
        starts.append(data.index(name, starts[-1]) - 4)
    sizes = [int.from_bytes(data[start : start + 4]) for start in starts]
    first = last = starts[-1] + sizes[-1]
    if (found := data.find(path[-1], starts[-1], last)) > 0:
        first, last = found - 4, found - 4 + int.from_bytes(data[found - 4 : found])
    box = (8 + len(contents)).to_bytes(4) + path[-1] + contents
    changed = bytearray(data[:first] + box + data[last:])
    for start, size in zip(starts, sizes, strict=True):
        changed[start : start + 4] = (size + len(changed) - len(data)).to_bytes(4)
    return bytes(changed)


def with_edits(data, parts):
    """An MP4 of 10 frames a second that plays each part in turn.

    A part is its first frame or None for a pause, its tenths of a second, and perhaps its speed.
    """
    table = data.rindex(b"elst")
    (delay,) = struct.unpack_from(">i", data, table + 16)
    (clock,) = struct.unpack_from(">I", data, data.rindex(b"mvhd") + 16)
    (ticks,) = struct.unpack_from(">I", data, data.rindex(b"mdhd") + 16)

    def entry(first, tenths, speed=1):
        start = -1 if first is None else delay + first * ticks // 10
        return struct.pack(">Iii", tenths * clock // 10, start, int(speed * 65536))

    entries = (entry(*part) for part in parts)
    path = b"moov", b"trak", b"edts", b"elst"
    return with_box(data, path, len(parts).to_bytes(8) + b"".join(entries))


def delays(data):
    """In milliseconds, as Pillow reads them."""
    found = []
    for frame in ImageSequence.Iterator(Image.open(io.BytesIO(data))):
        frame.load()
        found.append(frame.info["duration"])
    return found
