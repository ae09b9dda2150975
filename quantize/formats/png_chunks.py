"""The parts of a PNG file that Pillow does not report, or gives up on."""

import io
import struct
from collections.abc import Iterator
from typing import IO

_SIGNATURE_BYTES = 8
_START = struct.Struct(">I4s")
_CHECKSUM_BYTES = 4
# A picture is the same without these, and is still a picture without those of the second row.
_DISPENSABLE = (
    (b"tEXt", b"zTXt", b"iTXt", b"tIME", b"bKGD", b"sBIT"),
    (b"iCCP", b"eXIf", b"gAMA", b"cHRM", b"sRGB", b"pHYs"),
)


def leading_chunk(file: IO[bytes], wanted: bytes) -> bytes | None:
    """The data of the chunk named `wanted`, if one comes before the pixels."""
    position = file.tell()
    found = next((file.read(size) for name, size in _leading(file) if name == wanted), None)
    file.seek(position)
    return found


def repairs(file: IO[bytes]) -> Iterator[IO[bytes]]:
    """Copies of the file with less and less metadata, since one bad chunk makes Pillow stop."""
    dropped: tuple[bytes, ...] = ()
    for names in _DISPENSABLE:
        dropped += names
        file.seek(0)
        parts = [file.read(_SIGNATURE_BYTES)]
        for name, size in _leading(file):
            if name not in dropped:
                parts += [_START.pack(size, name), file.read(size + _CHECKSUM_BYTES)]
        yield io.BytesIO(b"".join([*parts, file.read()]))


def _leading(file: IO[bytes]) -> Iterator[tuple[bytes, int]]:
    """Each chunk's name and size with `file` at its data. Leaves `file` at the first IDAT."""
    end = file.seek(0, io.SEEK_END)
    position = _SIGNATURE_BYTES
    while position + _START.size <= end:
        file.seek(position)
        size, name = _START.unpack(file.read(_START.size))
        if name == b"IDAT" or position + size > end:
            break
        yield name, size
        position += _START.size + size + _CHECKSUM_BYTES
    file.seek(position)
