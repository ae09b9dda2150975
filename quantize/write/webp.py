"""Write lossless WebP.

Frames are coded one by one and joined here, because libwebp's animation encoder merges equal
frames and Pillow feeds it from a list of all of them.
"""

import io
import struct
from collections.abc import Iterator

from PIL import WebPImagePlugin

from quantize.choices import Compression
from quantize.color.buffers import shared_image
from quantize.color.picture import Details
from quantize.color.pixels import Colors, Indices, all_opaque, expand
from quantize.jit.streaming import map_streamed
from quantize.write.changes import Patch, ticks, versions

# These are libwebp's method and quality. In lossless coding, both only trade time for size.
SETTINGS = {"fast": (1, 25), "normal": (4, 75), "tight": (4, 75), "best": (6, 90)}

_RIFF_HEADER_BYTES = 12
_ANIMATED, _HAS_EXIF, _HAS_ALPHA = 0x02, 0x08, 0x10
_BLEND, _REPLACE = b"\x00", b"\x02"
_MAX_DURATION, _MAX_PLAYS = 0xFFFFFF, 0xFFFF


def encode(indices: Indices, colors: Colors, details: Details, compression: Compression) -> bytes:
    ways = versions(indices, colors, align=2)  # Offsets are stored halved.
    return min((_file(indices.shape, *way, details, compression) for way in ways), key=len)


def _file(
    shape: tuple[int, ...],
    colors: Colors,
    patches: Iterator[Patch],
    details: Details,
    compression: Compression,
) -> bytes:
    frames, height, width = shape
    if frames == 1:
        flags, parts = 0, [_bitstream(next(patches).indices, colors, compression)]
    else:
        flags = _ANIMATED
        parts = [_chunk(b"ANIM", struct.pack("<4xH", min(details.plays, _MAX_PLAYS)))]
        timed = zip(patches, ticks(details.timing(frames), 1), strict=True)
        parts += map_streamed(lambda it: _frame(*it, colors, compression), timed, frames, "writing")
    if details.dpi:
        flags |= _HAS_EXIF
        parts.append(_chunk(b"EXIF", _resolution(details.dpi)))
    if flags:
        flags |= 0 if all_opaque(colors) else _HAS_ALPHA
        parts.insert(0, _chunk(b"VP8X", struct.pack("<I", flags) + _fields(width - 1, height - 1)))
    return _chunk(b"RIFF", b"".join([b"WEBP", *parts]))


def _frame(patch: Patch, duration: int, colors: Colors, compression: Compression) -> bytes:
    left, top, indices, blends = patch
    box = _fields(left // 2, top // 2, indices.shape[1] - 1, indices.shape[0] - 1)
    control = box + _fields(min(duration, _MAX_DURATION)) + (_BLEND if blends else _REPLACE)
    return _chunk(b"ANMF", control + _bitstream(indices, colors, compression))


def _bitstream(indices: Indices, colors: Colors, compression: Compression) -> bytes:
    method, quality = SETTINGS[compression]
    file = io.BytesIO()
    image = shared_image(expand(indices, colors))
    name = WebPImagePlugin.WebPImageFile.format
    image.save(file, name, lossless=True, exact=True, method=method, quality=quality)
    return file.getvalue()[_RIFF_HEADER_BYTES:]


def _resolution(dpi: tuple[float, float]) -> bytes:
    """WebP has no field for DPI, so it goes in an EXIF block that holds nothing else."""
    from PIL.ExifTags import Base
    from PIL.Image import Exif

    exif = Exif()
    exif.update({Base.XResolution: dpi[0], Base.YResolution: dpi[1], Base.ResolutionUnit: 2})
    return exif.tobytes().removeprefix(b"Exif\0\0")


def _chunk(name: bytes, data: bytes) -> bytes:
    return name + struct.pack("<I", len(data)) + data + b"\0" * (len(data) % 2)


def _fields(*values: int) -> bytes:
    return b"".join(value.to_bytes(3, "little") for value in values)
