"""Recognize images and videos by their first bytes."""

import re
from typing import IO

# Enough for any signature, and for the header of a PNM file with comments.
HEAD_BYTES = 4096
# Bytes searched at a time, so that a search never holds a large file in memory.
SEARCH_BYTES = 1 << 16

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
