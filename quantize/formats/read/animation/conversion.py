"""Turn a video's frames into upright sRGB of the size that was asked for."""

import struct
import threading
from fractions import Fraction

import numpy as np
from av import VideoFrame
from av.video.reformatter import ColorRange, Colorspace, ColorTrc, Interpolation, VideoReformatter

from quantize.color.pixels import Colors
from quantize.formats.read.color_tags import ColorTags
from quantize.formats.read.metadata import turned_pair, upright
from quantize.formats.resize.geometry import Axis, Geometry
from quantize.formats.resize.resampling import resized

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

# The code point for a matrix that the writer did not know.
_UNSPECIFIED = 2
_HDR_CURVES = (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)
# The first four numbers of a display matrix that turn or flip, skipping one that does neither.
_DISPLAY_MATRIX = struct.Struct("=2i4x2i")
# EXIF's orientation, by whether the axes swap and by the signs of the two numbers that are not 0.
_ORIENTATIONS = {
    (False, 1, 1): 1,
    (False, -1, 1): 2,
    (False, -1, -1): 3,
    (False, 1, -1): 4,
    (True, 1, 1): 5,
    (True, 1, -1): 6,
    (True, -1, -1): 7,
    (True, -1, 1): 8,
}


def orientation_of(matrix: bytes | None) -> int:
    """The quarter turn and the flip that come nearest to a display matrix."""
    a, b, c, d = _DISPLAY_MATRIX.unpack_from(matrix) if matrix else (1, 0, 0, 1)
    swaps = abs(b) > abs(a)
    first, second = (-1 if number < 0 else 1 for number in ((b, c) if swaps else (a, d)))
    return _ORIENTATIONS[swaps, first, second]


class Converter:
    """`geometry` is that of the picture as it is displayed. Any thread may call it."""

    def __init__(self, geometry: Geometry, orientation: int) -> None:
        self._geometry, self._orientation = geometry, orientation
        self._local = threading.local()

    def __call__(self, frame: VideoFrame) -> Colors:
        stored = turned_pair((frame.width, frame.height), self._orientation)
        geometry = Geometry(*map(_over, self._geometry, stored))
        # Scaling YUV before it is converted saves most of the time. But RGB is usually a lossless
        # drawing, alpha must weigh the colors, and a crop may be enlarged far more than the whole.
        is_yuv = not (frame.format.is_rgb or frame.format.has_palette)
        has_alpha = any(part.is_alpha for part in frame.format.components)
        if is_yuv and not has_alpha and all(axis.step >= 1 for axis in geometry):
            width, height = (round(axis.length / axis.step) for axis in geometry)
            left, top = (int(axis.start / axis.step) for axis in geometry)
            kept = self._to_srgb(frame, width, height)[top:, left:]
            return np.ascontiguousarray(kept[: geometry.down.pixels, : geometry.across.pixels])
        return resized(self._to_srgb(frame, *stored), geometry)

    def _to_srgb(self, frame: VideoFrame, width: int, height: int) -> Colors:
        if not hasattr(self._local, "scaler"):  # It keeps its filters from frame to frame.
            self._local.scaler = VideoReformatter()
        is_hdr = frame.color_trc in _HDR_CURVES
        samples = self._local.scaler.reformat(
            frame,
            *turned_pair((width, height), self._orientation),
            "rgba64le" if is_hdr else "rgba",
            src_colorspace=_untagged_matrix(frame) if frame.colorspace == _UNSPECIFIED else None,
            interpolation=SCALER,
            threads=1,
        ).to_ndarray()
        pixels = (samples >> 8).astype(np.uint8) if is_hdr else np.array(samples)
        ColorTags((frame.color_primaries, frame.color_trc)).to_srgb(
            pixels, samples if is_hdr else None
        )
        return upright(pixels, self._orientation)


def _over(axis: Axis, length: int) -> Axis:
    """The same resize of a side that is stored in `length` pixels, which need not be square."""
    scale = Fraction(length, axis.length)
    return Axis(length, axis.start * scale, axis.stop * scale, axis.pixels)


def _untagged_matrix(frame: VideoFrame) -> Colorspace:
    """Full range without a matrix comes from JPEG, as in a webcam, and that is always BT.601."""
    most_width, most_height = STANDARD_DEFINITION
    is_small = frame.width <= most_width and frame.height <= most_height
    is_jpeg = frame.color_range == ColorRange.JPEG
    return Colorspace.ITU601 if is_small or is_jpeg else Colorspace.ITU709
