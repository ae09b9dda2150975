"""Turn a video's frames into upright sRGB of the size that was asked for."""

import struct
import threading
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from av import VideoFrame, VideoStream
from av.video.reformatter import ColorRange, ColorTrc, Interpolation, VideoReformatter

from quantize.color.management.tags import ColorTags
from quantize.color.pixels import Colors
from quantize.read.metadata import TURNS, turned_pair, upright
from quantize.read.resize.background import flatten
from quantize.read.resize.geometry import Axis, Geometry, Size
from quantize.read.resize.resampling import resized
from quantize.read.settings import Background

# Bicubic rings less than Lanczos. Without the other flags, chroma is only repeated, levels are off
# by a few, and the bytes depend on the processor.
SCALER = (
    Interpolation.BICUBIC
    | Interpolation.FULL_CHR_H_INT
    | Interpolation.ACCURATE_RND
    | Interpolation.BITEXACT
)
# Players take untagged video up to this size for standard definition, and a larger one for BT.709.
STANDARD_DEFINITION = (1279, 576)
# A frame whose shape is within this share of the video's fills it, since encoders round sizes.
MAX_STRETCH = 0.01

# Each color tag, and its values that say nothing: "unspecified" and "reserved" in ITU-T H.273.
_UNSTATED = {
    "colorspace": (0, 2, 3),
    "color_primaries": (0, 2, 3),
    "color_trc": (0, 2, 3),
    "color_range": (0,),
}
# These are the code points of the matrices of high and of standard definition.
_BT709, _BT601 = 1, 6
# These codecs can state little or nothing of their color, so their decoders report a default.
_TAGGED_BY_CONTAINER = ("vp8", "vp9")
# These tags name NTSC and PAL, which players show like any other video, whatever the gamma.
_TELEVISION_CURVES = (ColorTrc.GAMMA22, ColorTrc.GAMMA28)
_HDR_CURVES = (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)
# The pixels outside the clean aperture: top, bottom, left and right.
_MARGINS = struct.Struct("<4I")
# The four numbers of a 3×3 display matrix that turn or flip the picture.
_DISPLAY_MATRIX = struct.Struct("=2i4x2i")


class Decoded(NamedTuple):
    frame: VideoFrame
    aspect: float  # The width of a pixel over its height.


class Display:
    """How a stream says that its frames are to be shown: cropped, then stretched, then turned."""

    def __init__(self, stream: VideoStream) -> None:
        codec = stream.codec_context
        self.stored_size = width, height = codec.width, codec.height
        self.orientation = _orientation_of(codec.coded_side_data.get("display_matrix"))
        margins = codec.coded_side_data.get("frame_cropping") or bytes(_MARGINS.size)
        top, bottom, left, right = _MARGINS.unpack_from(margins)
        self.aperture = slice(top, height - bottom), slice(left, width - right)
        self._aperture_size = width - left - right, height - top - bottom
        if min(self._aperture_size) <= 0:
            raise ValueError("its frames have no size")
        self.size = self.shown_size(self.stored_size, float(stream.sample_aspect_ratio or 1))
        self._container_tags = {name: getattr(codec, name) for name in _UNSTATED}
        self._container_wins = codec.name in _TAGGED_BY_CONTAINER

    def cropped_size(self, size: Size) -> Size:
        """The clean aperture was stated for one size of frame. Any other is shown whole."""
        return self._aperture_size if size == self.stored_size else size

    def shown_size(self, size: Size, aspect: float) -> Size:
        width, height = self.cropped_size(size)
        return turned_pair((max(round(width * aspect), 1), height), self.orientation)

    def settle_tags(self, frame: VideoFrame) -> None:
        """Give the frame each color tag from its own data or the container, as browsers choose."""
        for name, unstated in _UNSTATED.items():
            stated = self._container_tags[name]
            if stated not in unstated and (
                self._container_wins or getattr(frame, name) in unstated
            ):
                setattr(frame, name, stated)
        if frame.colorspace in _UNSTATED["colorspace"] and not frame.format.is_rgb:
            frame.colorspace = _untagged_matrix(frame)
        if frame.color_trc in _TELEVISION_CURVES:
            frame.color_trc = ColorTrc.BT709


class Converter:
    """`geometry` is that of the picture as it is displayed. Any thread may call it."""

    def __init__(self, geometry: Geometry, display: Display, background: Background) -> None:
        self._geometry, self._display, self._background = geometry, display, background
        self._local = threading.local()

    def __call__(self, decoded: Decoded) -> Colors:
        """A frame of another shape than the video's is fitted inside it, between bars."""
        frame, display = decoded.frame, self._display
        display.settle_tags(frame)
        size = frame.width, frame.height
        lengths = turned_pair(display.cropped_size(size), display.orientation)
        shares = _shares(display.shown_size(size, decoded.aspect), display.size)
        (across, side_bars), (down, end_bars) = map(_fitted, self._geometry, lengths, shares)
        pixels = self._resized(frame, Geometry(across, down))
        if not any((*side_bars, *end_bars)):
            return pixels
        canvas = np.zeros((*self._geometry.size[::-1], 4), np.uint8)
        canvas[..., 3] = 0 if _has_alpha(frame) else 255
        canvas[end_bars[0] :, side_bars[0] :][: down.pixels, : across.pixels] = pixels
        return flatten(canvas, self._background)

    def _resized(self, frame: VideoFrame, geometry: Geometry) -> Colors:
        display, size = self._display, (frame.width, frame.height)
        if not min(geometry.size):  # Only a bar is in view.
            return np.empty((*geometry.size[::-1], 4), np.uint8)
        is_cropped = display.cropped_size(size) != size
        # Scaling YUV before it is converted saves most of the time. But RGB is usually a lossless
        # drawing, alpha must weight the colors, margins must not bleed in, and enlarging the whole
        # frame for the sake of a part could take any amount of memory.
        is_plain_yuv = not (frame.format.is_rgb or frame.format.has_palette or _has_alpha(frame))
        if is_plain_yuv and not is_cropped and all(axis.step >= 1 for axis in geometry):
            width, height = (round(axis.length / axis.step) for axis in geometry)
            left, top = (int(axis.start / axis.step) for axis in geometry)
            scaled = self._to_srgb(frame, turned_pair((width, height), display.orientation))
            kept = upright(scaled, display.orientation)[top:, left:]
            return np.ascontiguousarray(kept[: geometry.down.pixels, : geometry.across.pixels])
        pixels = self._to_srgb(frame, size)
        if is_cropped:
            pixels = np.ascontiguousarray(pixels[display.aperture])
        return resized(flatten(upright(pixels, display.orientation), self._background), geometry)

    def _to_srgb(self, frame: VideoFrame, size: Size) -> Colors:
        if not hasattr(self._local, "scaler"):  # It keeps its filters from frame to frame.
            self._local.scaler = VideoReformatter()
        is_hdr = frame.color_trc in _HDR_CURVES
        samples = self._local.scaler.reformat(
            frame, *size, "rgba64le" if is_hdr else "rgba", interpolation=SCALER, threads=1
        ).to_ndarray()
        pixels: Colors = (samples >> 8).astype(np.uint8) if is_hdr else np.array(samples)
        ColorTags((frame.color_primaries, frame.color_trc)).to_srgb(
            pixels, samples if is_hdr else None
        )
        return pixels


def _has_alpha(frame: VideoFrame) -> bool:
    return any(component.is_alpha for component in frame.format.components)


def _shares(size: Size, canvas: Size) -> tuple[Fraction, Fraction]:
    """How much of the canvas's width and height a picture covers, once it is fitted inside."""
    stretch = Fraction(size[0] * canvas[1], size[1] * canvas[0])
    if abs(stretch - 1) <= MAX_STRETCH:
        stretch = Fraction(1)
    return min(stretch, Fraction(1)), min(1 / stretch, Fraction(1))


def _fitted(axis: Axis, length: int, share: Fraction) -> tuple[Axis, tuple[int, int]]:
    """The resize of `length` stored pixels that cover the middle `share` of `axis`'s source.

    Also returns how many pixels of the result are left empty before and after them.
    """
    margin, scale = axis.length * (1 - share) / 2, length / (axis.length * share)
    first, last = (
        min(max(round((edge - axis.start) / axis.step), 0), axis.pixels)
        for edge in (margin, axis.length - margin)
    )
    start, stop = ((axis.start + pixel * axis.step - margin) * scale for pixel in (first, last))
    fitted = Axis(length, max(start, Fraction(0)), min(stop, Fraction(length)), last - first)
    return fitted, (first, axis.pixels - last)


def _orientation_of(matrix: bytes | None) -> int:
    """The quarter turn and the flip that come nearest to a display matrix."""
    a, b, c, d = _DISPLAY_MATRIX.unpack_from(matrix) if matrix else (1, 0, 0, 1)
    swaps = abs(b) > abs(a)
    down, across = (-1 if number < 0 else 1 for number in ((b, c) if swaps else (d, a)))
    return {turn: orientation for orientation, turn in TURNS.items()}[swaps, down, across]


def _untagged_matrix(frame: VideoFrame) -> int:
    """Full range without a matrix comes from JPEG, as in a webcam, and that is always BT.601."""
    most_width, most_height = STANDARD_DEFINITION
    is_small = frame.width <= most_width and frame.height <= most_height
    is_jpeg = frame.color_range == ColorRange.JPEG
    return _BT601 if is_small or is_jpeg else _BT709
