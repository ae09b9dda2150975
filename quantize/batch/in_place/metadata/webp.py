"""A WebP passes on the chunks that its specification leaves to other programs."""

import struct
from collections.abc import Iterator

from quantize.batch.in_place.metadata.rules import check_trailer, is_exif_or_xmp

# A chunk's name and the size of its data. The whole file is one chunk, whose data starts "WEBP".
_HEAD = struct.Struct("<4sI")
_FIRST_CHUNK = _HEAD.size + len(b"WEBP")
_PICTURE = {b"VP8X", b"VP8 ", b"VP8L", b"ALPH", b"ANIM", b"ANMF", b"ICCP"}
# Photoshop's resources and content credentials hold EXIF too.
_DROPPED = {b"EXIF", b"XMP ", b"PSAI", b"C2PA"}
# The bits of each side, less one, in a lossless bitstream's header. A bit for alpha follows them.
_SIDE_BITS = 14
_HAS_ALPHA = 0x10


def carry(old: bytes, new: bytes, strip: bool) -> bytes:
    end = _HEAD.size + _HEAD.unpack_from(old)[1]
    check_trailer(old[end:], strip)
    kept = [
        chunk
        for chunk in _chunks(old[:end])
        if chunk[:4] not in _PICTURE | _DROPPED and not is_exif_or_xmp(chunk[_HEAD.size :])
    ]
    if strip or not kept:
        return new
    chunks = new[_FIRST_CHUNK:]
    if chunks.startswith(b"VP8L"):  # Only the extended layout may have other chunks.
        chunks = _extended_header(chunks) + chunks
    body = b"".join([b"WEBP", chunks, *kept])
    return _HEAD.pack(b"RIFF", len(body)) + body


def _chunks(data: bytes) -> Iterator[bytes]:
    """Each one whole, padded to an even size."""
    start = _FIRST_CHUNK
    while start + _HEAD.size <= len(data):
        size = _HEAD.size + _HEAD.unpack_from(data, start)[1]
        if start + size <= len(data):
            yield data[start : start + size] + bytes(size % 2)
        start += size + size % 2


def _extended_header(lossless: bytes) -> bytes:
    (bits,) = struct.unpack_from("<xI", lossless, _HEAD.size)
    bits, width = divmod(bits, 1 << _SIDE_BITS)
    bits, height = divmod(bits, 1 << _SIDE_BITS)
    flags = struct.pack("<I", _HAS_ALPHA * (bits & 1))
    data: bytes = flags + width.to_bytes(3, "little") + height.to_bytes(3, "little")
    return _HEAD.pack(b"VP8X", len(data)) + data
