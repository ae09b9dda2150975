"""Write BMP: indexed, or 24-bit above 256 colors."""

import struct

import numpy as np

from quantize.choices import Compression
from quantize.color.picture import MAX_INDEXED_COLORS, Details
from quantize.color.pixels import Colors, Indices, expand
from quantize.write.png import dots_per_meter

_FILE_HEADER = struct.Struct("<2sI4xI")
_INFO_HEADER = struct.Struct("<IiiHH4xI2iI4x")


def encode(indices: Indices, colors: Colors, details: Details, compression: Compression) -> bytes:
    _, height, width = indices.shape
    bottom_up = indices[0, ::-1]
    if len(colors) > MAX_INDEXED_COLORS:
        depth, rows = 24, expand(bottom_up, colors)[..., 2::-1].reshape(height, -1)
        colors = colors[:0]
    elif len(colors) <= 2:
        depth, rows = 1, np.packbits(bottom_up, axis=1)
    else:
        depth, rows = 8, bottom_up.astype(np.uint8)
    table = np.pad(colors[:, 2::-1], ((0, 0), (0, 1))).tobytes()
    data = np.pad(rows, ((0, 0), (0, -rows.shape[1] % 4))).tobytes()
    start = _FILE_HEADER.size + _INFO_HEADER.size + len(table)
    density = dots_per_meter(details.dpi or (0, 0))
    info = (_INFO_HEADER.size, width, height, 1, depth, len(data), *density, len(colors))
    return (
        _FILE_HEADER.pack(b"BM", start + len(data), start) + _INFO_HEADER.pack(*info) + table + data
    )
