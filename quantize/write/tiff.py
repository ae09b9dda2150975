"""Write TIFF, a page for each frame, compressed by libdeflate.

Pillow's writer stores white as 65280 in the 16-bit color map, which readers that scale show as
254, and it drops a palette's alpha.
"""

import struct
from collections.abc import Sequence

import deflate
import numpy as np
from PIL.ExifTags import Base as Tag

from quantize.choices import Compression
from quantize.color.picture import MAX_INDEXED_COLORS, Details
from quantize.color.pixels import Colors, Indices, all_opaque, bands, expand
from quantize.write.scanlines import LEVELS

# Resolution is a fraction; this denominator keeps a hundredth of a dot.
DPI_DENOMINATOR = 100

_SHORT, _LONG, _RATIONAL = 3, 4, 5
_DEFLATE, _RGB, _INDEXED, _INCH, _STRAIGHT_ALPHA = 8, 2, 3, 2, 2

Fields = dict[int, tuple[int, Sequence[int]]]


def encode(indices: Indices, colors: Colors, details: Details, compression: Compression) -> bytes:
    _, height, width = indices.shape
    # The format's palettes have no alpha.
    channels = 4 if not all_opaque(colors) else 3 if len(colors) > MAX_INDEXED_COLORS else 1
    strips = list(bands(height, width))
    fields: Fields = {
        Tag.ImageWidth: (_LONG, [width]),
        Tag.ImageLength: (_LONG, [height]),
        Tag.BitsPerSample: (_SHORT, [8] * channels),
        Tag.Compression: (_SHORT, [_DEFLATE]),
        Tag.PhotometricInterpretation: (_SHORT, [_INDEXED if channels == 1 else _RGB]),
        Tag.SamplesPerPixel: (_SHORT, [channels]),
        Tag.RowsPerStrip: (_LONG, [strips[0].stop]),
    }
    if channels == 1:
        color_map = np.zeros((3, MAX_INDEXED_COLORS), int)
        color_map[:, : len(colors)] = colors[:, :3].T
        fields[Tag.ColorMap] = (_SHORT, (color_map * 257).ravel().tolist())
    elif channels == 4:
        fields[Tag.ExtraSamples] = (_SHORT, [_STRAIGHT_ALPHA])
    if details.dpi:
        fields[Tag.ResolutionUnit] = (_SHORT, [_INCH])
        for tag, dots in zip((Tag.XResolution, Tag.YResolution), details.dpi, strict=True):
            fields[tag] = (_RATIONAL, [round(dots * DPI_DENOMINATOR), DPI_DENOMINATOR])

    file = bytearray(b"II*\0\0\0\0\0")
    for page in indices:
        link = len(file) - 4  # The header and each directory end with the next one's offset.
        offsets, sizes = [], []
        for strip in strips:
            samples = page[strip] if channels == 1 else expand(page[strip], colors)[..., :channels]
            data = deflate.zlib_compress(
                samples.astype(np.uint8).tobytes(), LEVELS[compression].photo
            )
            offsets.append(_append(file, data))
            sizes.append(len(data))
        fields |= {Tag.StripOffsets: (_LONG, offsets), Tag.StripByteCounts: (_LONG, sizes)}
        struct.pack_into("<I", file, link, _append_directory(file, fields))
    return bytes(file)


def _append_directory(file: bytearray, fields: Fields) -> int:
    entries = []
    for tag, (kind, values) in sorted(fields.items()):
        data = np.array(values, "<u2" if kind == _SHORT else "<u4").tobytes()
        if len(data) > 4:
            data = struct.pack("<I", _append(file, data))
        entries.append(
            struct.pack("<HHI4s", tag, kind, 1 if kind == _RATIONAL else len(values), data)
        )
    return _append(file, struct.pack("<H", len(entries)) + b"".join(entries) + bytes(4))


def _append(file: bytearray, data: bytes) -> int:
    """Add `data` at an even offset, as the format demands, and return that offset."""
    file += bytes(len(file) % 2)
    file += data
    return len(file) - len(data)
