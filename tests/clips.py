"""Videos for the tests, made with PyAV, and what a written animation shows."""

import io
from fractions import Fraction

import numpy as np
from PIL import Image, ImageSequence

# The muxer, the codec and its options, for each extension.
KINDS = {
    "mp4": ("mp4", "libx264", {"crf": "12", "g": "12", "bf": "2", "x264-params": "b-adapt=0"}),
    "mov": ("mov", "libx265", {"crf": "8", "x265-params": "log-level=none:keyint=12"}),
    "mkv": ("matroska", "libx264", {"crf": "12", "g": "12", "x264-params": "open-gop=1"}),
    "webm": ("webm", "libvpx-vp9", {"lossless": "1", "g": "12"}),
    "y4m": ("yuv4mpegpipe", "wrapped_avframe", {}),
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


def delays(data):
    """In milliseconds, as Pillow reads them."""
    found = []
    for frame in ImageSequence.Iterator(Image.open(io.BytesIO(data))):
        frame.load()
        found.append(frame.info["duration"])
    return found
