"""Three unrelated formats share the extension .pal: JASC text, Microsoft's RIFF, and raw RGB."""

import string
import struct

from quantize.errors import QuantizeError
from quantize.palettes.colors import OPAQUE, Entry
from quantize.palettes.text import read_jasc

_RIFF_HEADER_BYTES = 12  # "RIFF", the file's length and "PAL ".
_RIFF_CHUNK_HEADER = struct.Struct("<4sI")  # Name and length.
_RIFF_DATA_HEADER = struct.Struct("<2xH")  # Version, then the count of colors.
_RIFF_COLOR_BYTES = 4  # Red, green, blue, and flags that are not alpha.

# Data with more than this share of printable ASCII is text. Raw colors have about 0.4.
_TEXT_SHARE = 0.9
# The highest level of a VGA card, whose 6-bit palettes DOS programs saved as they were.
_VGA_WHITE = 63
# The smallest VGA palette. Fewer colors could all be that dark on purpose.
_VGA_MIN_COLORS = 16


def read_pal(data: bytes) -> list[Entry]:
    if data.startswith(b"RIFF"):
        return _read_riff(data)
    return read_jasc(data) if _is_text(data) else _read_raw(data)


def rgb_entries(data: bytes, format: str = "3B") -> list[Entry]:
    """Opaque colors from records of red, green and blue bytes, laid out as `format` says."""
    return [Entry((r, g, b, OPAQUE)) for r, g, b in struct.iter_unpack(format, data)]


def _is_text(data: bytes) -> bool:
    # Without its zeros, UTF-16 counts as text too, and so is refused rather than read as colors.
    nonzero = data.replace(b"\0", b"")
    printable = len(nonzero) - len(nonzero.translate(None, string.printable.encode()))
    return b"JASC" in nonzero.upper() or printable > _TEXT_SHARE * len(nonzero)


def _read_riff(data: bytes) -> list[Entry]:
    position = _RIFF_HEADER_BYTES
    while data[8:12] == b"PAL " and position + _RIFF_CHUNK_HEADER.size <= len(data):
        name, length = _RIFF_CHUNK_HEADER.unpack_from(data, position)
        position += _RIFF_CHUNK_HEADER.size
        start = position + _RIFF_DATA_HEADER.size
        if name == b"data" and start <= len(data):
            (count,) = _RIFF_DATA_HEADER.unpack_from(data, position)
            end = start + count * _RIFF_COLOR_BYTES
            if end <= len(data):
                return rgb_entries(data[start:end], "3Bx")
        position += length + length % 2  # Chunks are padded to an even length.
    raise QuantizeError("the RIFF file is cut short or holds no palette; export it again")


def _read_raw(data: bytes) -> list[Entry]:
    if len(data) % 3:
        raise QuantizeError(
            f"neither a JASC nor a RIFF palette, and its {len(data)} bytes are not raw RGB, "
            "3 to a color; export it as JASC or .gpl"
        )
    if len(data) >= 3 * _VGA_MIN_COLORS and max(data) <= _VGA_WHITE:
        data = bytes(round(level * 255 / _VGA_WHITE) for level in data)
    return rgb_entries(data)
