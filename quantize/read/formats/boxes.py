"""Walk the tree of boxes in an MP4 or an AVIF. Each is a size, a name and data (ISO 14496-12)."""

import struct
from collections.abc import Iterator

# Bytes of fixed fields that come before the children of these boxes.
_FIELD_BYTES = {b"meta": 4, b"stsd": 8, b"av01": 78}


def find_box(data: memoryview, *path: bytes) -> memoryview:
    """The data of the first box down a path of names; empty if there is none."""
    for wanted in path:
        data = next((box for name, box in children(data) if name == wanted), data[:0])
        data = data[_FIELD_BYTES.get(wanted, 0) :]
    return data


def children(data: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    while len(data) >= 8:
        (size, name), start = struct.unpack_from(">I4s", data), 8
        if size == 0:  # The box runs to the end.
            size = len(data)
        elif size == 1:  # A 64-bit size follows.
            size, start = int.from_bytes(data[8:16]), 16
        if size < start:
            return
        yield name, data[start:size]
        data = data[size:]
