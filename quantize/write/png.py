"""Write PNG and APNG."""

import struct
from collections.abc import Iterator

import deflate
import numpy as np
from numpy.typing import NDArray

from quantize.choices import Compression
from quantize.color.picture import MAX_INDEXED_COLORS, Details, Dpi
from quantize.color.pixels import Colors, Indices, all_opaque, expand
from quantize.jit.streaming import map_streamed
from quantize.write.changes import Patch, versions
from quantize.write.scanlines import compress_mask, compress_rows, depth_for, pack_rows

SIGNATURE = b"\x89PNG\r\n\x1a\n"
# A chunk's length must fit in 31 bits, and some readers hold a whole chunk in memory.
MAX_CHUNK_BYTES = 1 << 22

_GRAY, _RGB, _INDEXED, _RGBA = 0, 2, 3, 6
_METERS_PER_INCH = 0.0254
_MAX_DELAY = 0xFFFF


def encode(indices: Indices, colors: Colors, details: Details, compression: Compression) -> bytes:
    files = (_file(indices, *each, details, compression) for each in versions(indices, colors))
    return min(files, key=len)


def _file(
    indices: Indices,
    colors: Colors,
    patches: Iterator[Patch],
    details: Details,
    compression: Compression,
) -> bytes:
    frames, height, width = indices.shape
    if len(colors) <= MAX_INDEXED_COLORS:
        # FFmpeg 5.1 misplaces the frames of an animation that has under 8 bits a pixel.
        depth = 8 if frames > 1 else depth_for(indices[0], len(colors), compression)
        parts = [_header(width, height, depth, _INDEXED, details.dpi), *_palette(colors)]

        def compress(patch: Indices) -> bytes:
            return compress_rows(pack_rows(patch, depth), depth, compression)
    else:
        channels, kind = (3, _RGB) if all_opaque(colors) else (4, _RGBA)
        parts = [_header(width, height, 8, kind, details.dpi)]

        def compress(patch: Indices) -> bytes:
            rows = expand(patch, colors)[..., :channels].reshape(len(patch), -1)
            return compress_rows(rows, 8 * channels, compression)

    def coded(patch: Patch) -> tuple[tuple[int, ...], bool, bytes]:
        box = *patch.indices.shape[::-1], patch.left, patch.top
        return box, patch.blends, compress(patch.indices)

    if frames > 1:
        parts.append(chunk(b"acTL", struct.pack(">II", frames, details.plays)))
    sequence, durations = 0, details.timing(frames)
    for number, (box, blends, data) in enumerate(map_streamed(coded, patches, frames, "writing")):
        if frames > 1:
            control = struct.pack(">5I2Hx?", sequence, *box, *_delay(durations[number]), blends)
            parts.append(chunk(b"fcTL", control))
            sequence += 1
        for piece in _pieces(data):
            if number == 0:
                parts.append(chunk(b"IDAT", piece))
            else:
                parts.append(chunk(b"fdAT", struct.pack(">I", sequence) + piece))
                sequence += 1
    return b"".join([*parts, chunk(b"IEND", b"")])


def encode_bilevel(white: NDArray[np.bool_], dpi: Dpi | None) -> bytes:
    height, width = white.shape
    data = compress_mask(np.packbits(white, axis=1))
    pieces = [chunk(b"IDAT", piece) for piece in _pieces(data)]
    return b"".join([_header(width, height, 1, _GRAY, dpi), *pieces, chunk(b"IEND", b"")])


def chunk(name: bytes, data: bytes) -> bytes:
    checksum = deflate.crc32(data, deflate.crc32(name))
    return b"".join([struct.pack(">I", len(data)), name, data, struct.pack(">I", checksum)])


def dots_per_meter(dpi: Dpi) -> list[int]:
    return [round(dots / _METERS_PER_INCH) for dots in dpi]


def _header(width: int, height: int, depth: int, kind: int, dpi: Dpi | None) -> bytes:
    header = SIGNATURE + chunk(b"IHDR", struct.pack(">IIBB3x", width, height, depth, kind))
    if dpi:
        header += chunk(b"pHYs", struct.pack(">IIB", *dots_per_meter(dpi), 1))
    return header


def _palette(colors: Colors) -> Iterator[bytes]:
    yield chunk(b"PLTE", colors[:, :3].tobytes())
    if alphas := colors[:, 3].tobytes().rstrip(b"\xff"):  # Entries left out are opaque.
        yield chunk(b"tRNS", alphas)


def _pieces(data: bytes) -> Iterator[bytes]:
    return (data[start : start + MAX_CHUNK_BYTES] for start in range(0, len(data), MAX_CHUNK_BYTES))


def _delay(milliseconds: float) -> tuple[int, int]:
    """Seconds as a fraction of two 16-bit numbers, so that 1/30 stays exact."""
    from fractions import Fraction

    seconds = Fraction(min(milliseconds / 1000, _MAX_DELAY))
    return seconds.limit_denominator(_MAX_DELAY // max(1, -(-seconds // 1))).as_integer_ratio()
