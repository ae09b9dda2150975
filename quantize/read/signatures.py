"""Recognize images by their first bytes: a file's format, and whether a second image follows.

`cat` and `ffmpeg -f image2pipe` join whole files, and a decoder stops silently after the first.
Such a stream has no timing, so it is refused rather than read as an animation.
"""

import re
from typing import IO

from quantize.errors import QuantizeError

# Enough for any signature, and for the header of a PNM file with comments.
HEAD_BYTES = 4096
# Bytes searched at a time, so that a search never holds a large file in memory.
SEARCH_BYTES = 1 << 16

# The refusal, which the PNG, GIF and TIFF readers give too.
SEVERAL_IMAGES = (
    "the file holds several images, one after another; save each to a file of its own, "
    "or all as one animation (with ffmpeg: -f apng)"
)

# The first bytes of the common formats, by Pillow's names for them. The first match wins.
_SIGNATURES = {
    "PNG": rb"\x89PNG",
    "JPEG": rb"\xff\xd8\xff",
    "GIF": rb"GIF8[79]a",
    "WEBP": rb"RIFF....WEBP",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "BMP": rb"BM.{12}.\0\0\0",
    "AVIF": rb"....ftyp(avi[fs]|(mif1|msf1).{0,32}avi[fs])",
    "HEIF": rb"....ftyp(hei[cxms]|hev[cxms]|mif1|msf1)",
    "PPM": rb"P[1-6f]\s+[#\d]",
}
# The first bytes of the video containers, by FFmpeg's names for their demuxers. AVIF, HEIF and
# Canon's raw files start as an MP4 does.
_DEMUXERS = {
    "mov": rb"....(ftyp(?!crx )|moov|mdat|wide|free|skip)",
    "matroska": rb"\x1a\x45\xdf\xa3",
    "yuv4mpegpipe": rb"YUV4MPEG2 ",
    "avi": rb"RIFF....AVI ",
    "asf": rb"\x30\x26\xb2\x75",
    "flv": rb"FLV\x01",
    "ogg": rb"OggS",
    "mpeg": rb"\0\0\x01\xba",
    "mpegvideo": rb"\0\0\x01\xb3",
    "mpegts": rb"(G.{187}){3}|(....G.{187}){3}",
}
# These formats do not state their length, but every frame of a stream repeats the header, which
# holds the size. The header's length in bytes:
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
# The marker of a JPEG's first scan, after which come the compressed pixels.
_START_OF_SCAN = b"\xff\xda"
# How a JPEG announces images that belong to it: an MPF segment, or a container in its XMP.
_ANNOUNCEMENT = rb"MPF\0|http://ns\.adobe\.com/.*(?i:container|depth|gain.?map)"
# The markers that start a JPEG's frame header, which holds the size.
_FRAME_MARKERS = rb"\xff[\xc0-\xc3\xc5-\xc7\xc9-\xcb\xcd-\xcf]"
# Those of baseline, extended and progressive frames.
_LOSSY_FRAMES = (b"\xff\xc0", b"\xff\xc1", b"\xff\xc2")


def bytes_at(file: IO[bytes], start: int, count: int = HEAD_BYTES) -> bytes:
    file.seek(start)
    return file.read(count)


def format_at(file: IO[bytes], start: int = 0) -> str | None:
    """The format of the image that begins at `start`, if it is a common one."""
    return first_match(_SIGNATURES, bytes_at(file, start))


def demuxer_at(file: IO[bytes]) -> str | None:
    """What reads the file, if it is a video."""
    return demuxer_for(bytes_at(file, 0))


def demuxer_for(head: bytes) -> str | None:
    return None if first_match(_SIGNATURES, head) else first_match(_DEMUXERS, head)


def first_match(signatures: dict[str, bytes], head: bytes) -> str | None:
    matches = (name for name, pattern in signatures.items() if re.match(pattern, head, re.DOTALL))
    return next(matches, None)


def format_after(file: IO[bytes], end: int) -> str | None:
    """The format of an image that follows the one ending at `end`."""
    start = _skip_padding(file, end)
    return format_at(file, start) if start is not None else None


def check_single_image(file: IO[bytes], format: str | None) -> None:
    """Refuse a stream of images, for the formats that have no reader of our own."""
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


def is_lossy_jpeg(file: IO[bytes]) -> bool:
    """Whether the file is a JPEG of cosine blocks. Only those can be decoded at a reduced size."""
    if format_at(file) != "JPEG":
        return False
    markers = (marker for marker, _ in _jpeg_header(file, 0)[0])
    return next((it for it in markers if re.match(_FRAME_MARKERS, it)), None) in _LOSSY_FRAMES


def _is_jpeg_stream(file: IO[bytes]) -> bool:
    """Cameras append JPEGs too: previews, second views, gain maps and depth maps."""
    first, scan = _jpeg_header(file, 0)
    end = _find(file, b"\xff\xd9", scan)
    start = None if end is None else _skip_padding(file, end + 2)
    if start is None or format_at(file, start) != "JPEG":
        return False
    if any(re.match(_ANNOUNCEMENT, data, re.DOTALL) for _, data in first):
        return False
    second, _ = _jpeg_header(file, start)
    # What a camera appends unannounced is smaller than the photo, or lacks the photo's EXIF.
    return _jpeg_area(second) >= _jpeg_area(first) > 0 and _has_exif(second) >= _has_exif(first)


def _jpeg_header(file: IO[bytes], start: int) -> tuple[list[tuple[bytes, bytes]], int]:
    """The marker and data of each segment before the first scan, and where that scan begins."""
    segments, position = [], start + 2
    while re.match(rb"\xff[^\xff]..", head := bytes_at(file, position, 4), re.DOTALL):
        marker, length = head[:2], int.from_bytes(head[2:])
        if marker == _START_OF_SCAN or length < 2:
            break
        segments.append((marker, file.read(length - 2)))
        position += 2 + length
    return segments, position


def _jpeg_area(segments: list[tuple[bytes, bytes]]) -> int:
    header = next((data for marker, data in segments if re.match(_FRAME_MARKERS, marker)), b"")
    return int.from_bytes(header[1:3]) * int.from_bytes(header[3:5])


def _has_exif(segments: list[tuple[bytes, bytes]]) -> bool:
    return any(data.startswith(b"Exif\0") for _, data in segments)


def _skip_padding(file: IO[bytes], start: int) -> int | None:
    """Where data resumes after zeros and line breaks, or None if nothing else follows."""
    tail = bytes_at(file, start)
    rest = tail.lstrip(b"\0\r\n")
    return start + len(tail) - len(rest) if rest else None


def _find(file: IO[bytes], wanted: bytes, start: int) -> int | None:
    pattern = re.compile(re.escape(wanted))  # Several times faster than `bytes.find` on two bytes.
    while len(block := bytes_at(file, start, SEARCH_BYTES)) >= len(wanted):
        if found := pattern.search(block):
            return start + found.start()
        start += len(block) - len(wanted) + 1
    return None
