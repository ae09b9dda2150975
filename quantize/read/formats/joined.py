"""Refuse a file that holds whole images, one after another.

`cat` and `ffmpeg -f image2pipe` make those, and a decoder stops silently after the first image.
Such a stream has no timing, so it cannot be read as an animation.
"""

import re
from typing import IO

from quantize.errors import QuantizeError
from quantize.read.signatures import SEARCH_BYTES, bytes_at, format_at

SEVERAL_IMAGES = (
    "the file holds several images, one after another; save each to a file of its own, "
    "or all as one animation (with ffmpeg: -f apng)"
)

# These formats do not state their length, but every frame of a stream repeats the header, which
# holds the size. The numbers are the header's length in bytes.
_REPEATED_HEADERS = {
    "JPEG2000": 12,
    "PCX": 12,
    "QOI": 14,
    "SGI": 12,
    "SUN": 16,
    "TGA": 18,
    "XBM": 24,
}
# What separates the fields of a PNM header: spaces and comments.
_PNM_GAP = rb"(?:\s|#[^\r\n]*+)++"
# How a JPEG's XMP announces further images that belong to the photo.
_ANNOUNCEMENT = rb"(?i)container|depth|gain.?map"


def format_after(file: IO[bytes], end: int) -> str | None:
    """The format of an image that follows the one ending at `end`."""
    return format_at(file, _skip_padding(file, end))


def check_single_image(file: IO[bytes], format: str | None) -> None:
    """This is for the formats that have no reader of our own."""
    position = file.tell()  # Some plugins decode from wherever they left the file.
    if format in _REPEATED_HEADERS:
        is_stream = _find(file, bytes_at(file, 0, _REPEATED_HEADERS[format]), 1) is not None
    elif format == "JPEG":
        is_stream = _is_jpeg_stream(file)
    else:
        end = _stated_length(bytes_at(file, 0), format)
        is_stream = bool(end and format_after(file, end))
    if is_stream:
        raise QuantizeError(SEVERAL_IMAGES)
    file.seek(position)


def _stated_length(head: bytes, format: str | None) -> int | None:
    if format == "BMP":
        return int.from_bytes(head[2:6], "little")
    if format == "WEBP":
        return 8 + int.from_bytes(head[4:8], "little")
    return _pnm_length(head) if format == "PPM" else None


def _pnm_length(head: bytes) -> int | None:
    fields = 2 if head.startswith(b"P4") else 3  # The width, the height and the level of white.
    header = re.match(rb"P([456f])" + (_PNM_GAP + rb"(\S+)") * fields + rb"\s", head)
    if not header:
        return None
    kind, width, height = header[1], int(header[2]), int(header[3])
    if kind == b"4":  # One bit a pixel, in rows of whole bytes.
        return header.end() + (width + 7) // 8 * height
    sample_bytes = 4 if kind == b"f" else 1 if int(header[4]) < 256 else 2
    return header.end() + width * height * sample_bytes * (3 if kind == b"6" else 1)


def _is_jpeg_stream(file: IO[bytes]) -> bool:
    """Cameras append JPEGs too: previews, second views, gain maps and depth maps."""
    from quantize.read.formats.jpeg import JpegWithoutExif

    file.seek(0)
    first = JpegWithoutExif(file)  # This leaves the file where the compressed pixels begin.
    if "mp" in first.info or re.search(_ANNOUNCEMENT, first.info.get("xmp", b"")):
        return False
    end = _find(file, b"\xff\xd9", file.tell())
    if end is None or format_after(file, end + 2) != "JPEG":
        return False
    file.seek(_skip_padding(file, end + 2))
    try:
        second = JpegWithoutExif(file)
    except Exception:  # No flaw in a trailer may cost the photo.
        return False
    # What a camera appends unannounced is smaller than the photo, or lacks the photo's EXIF.
    is_smaller = second.width * second.height < first.width * first.height
    return not is_smaller and ("exif" in second.info or "exif" not in first.info)


def _skip_padding(file: IO[bytes], start: int) -> int:
    """Where data resumes after zeros and line breaks."""
    tail = bytes_at(file, start)
    return start + len(tail) - len(tail.lstrip(b"\0\r\n"))


def _find(file: IO[bytes], wanted: bytes, start: int) -> int | None:
    pattern = re.compile(re.escape(wanted))  # Several times faster than `bytes.find` on two bytes.
    while len(block := bytes_at(file, start, SEARCH_BYTES)) >= len(wanted):
        if found := pattern.search(block):
            return start + found.start()
        start += len(block) - len(wanted) + 1
    return None
