"""Read a GIF's frames as browsers show them.

Pillow supplies only the LZW decoder: its own reader loses transparency that begins after the
first frame, and lets a frame inherit the disposal of the one before.
"""

import struct
from dataclasses import dataclass
from typing import IO

import numpy as np
from PIL import Image

from quantize.formats.buffers import bands, words
from quantize.formats.gif import ERASE, RESTORE, TICK
from quantize.formats.picture import Details, Header, Pixels

_SCREEN, _DESCRIPTOR, _CONTROL = struct.Struct("<6xHHB2x"), struct.Struct("<4HB"), "<xBHB"
_HAS_TABLE, _INTERLACED = 0x80, 0x40
_GRAYS = bytes(level for level in range(256) for _ in range(3))  # For a file with no colors.


@dataclass(frozen=True)
class _Frame:
    rows: slice
    columns: slice
    table: bytes
    interlaced: bool
    data: memoryview
    disposal: int
    delay: int
    transparent: int | None


class GifFrames:
    """Finds the frames when it is made, and decodes them on demand."""

    def __init__(self, file: IO[bytes]) -> None:
        self._data = file.read()
        self._position = _SCREEN.size
        self._frames: list[_Frame] = []
        self._plays = 1
        width, height, flags = _SCREEN.unpack_from(self._data)
        self._scan(self._table(flags) or _GRAYS)
        if not self._frames:
            raise EOFError("no frame")
        # Some writers give a screen that is too small, or none.
        width = max(width, *(frame.columns.stop for frame in self._frames))
        height = max(height, *(frame.rows.stop for frame in self._frames))
        self.header = Header(width, height, len(self._frames), "gif")

    def read(self, pixels: Pixels) -> tuple[Pixels, Details]:
        """Draw the frames on `pixels`, which start clear."""
        canvases = words(pixels)
        for number, frame in enumerate(self._frames):
            box = frame.rows, frame.columns
            if following := number + 1 < len(canvases):
                before = canvases[number][box].copy()
            _draw(frame, pixels[number][box])
            if following:
                canvases[number + 1] = canvases[number]
                if frame.disposal in (ERASE, RESTORE):
                    canvases[number + 1][box] = 0 if frame.disposal == ERASE else before
        if len(pixels) == 1:
            return pixels, Details("gif")
        durations = tuple(float(frame.delay * TICK) for frame in self._frames)
        return pixels, Details("gif", None, durations, self._plays)

    def _scan(self, global_table: bytes) -> None:
        control = (0, 0, 0)
        while (marker := self._take(1)) not in (b"", b";"):
            if marker == b"!":
                label, blocks = self._take(1), self._blocks()
                if label == b"\xf9":
                    control = struct.unpack_from(_CONTROL, blocks)
                elif label == b"\xff" and bytes(blocks[1:14]) == b"NETSCAPE2.0\x03\x01":
                    repeats = int.from_bytes(blocks[14:16], "little")
                    self._plays = repeats + 1 if repeats else 0
            elif marker == b",":
                left, top, width, height, layout = _DESCRIPTOR.unpack(self._take(_DESCRIPTOR.size))
                flags, delay, transparent = control
                frame = _Frame(
                    rows=slice(top, top + height),
                    columns=slice(left, left + width),
                    table=self._table(layout) or global_table,
                    interlaced=bool(layout & _INTERLACED),
                    data=self._blocks(after=1),  # The first byte is the code size.
                    disposal=flags >> 2 & 7,
                    delay=delay,
                    transparent=transparent if flags & 1 else None,
                )
                self._frames.append(frame)
                control = (0, 0, 0)
        if not marker and control != (0, 0, 0):
            raise EOFError("a frame is missing")

    def _take(self, count: int) -> bytes:
        self._position += count
        return self._data[self._position - count : self._position]

    def _table(self, flags: int) -> bytes:
        return self._take(6 << (flags & 7)) if flags & _HAS_TABLE else b""

    def _blocks(self, after: int = 0) -> memoryview:
        """A run of blocks that each begin with their length, up to an empty one."""
        start, end = self._position, self._position + after
        while end < len(self._data) and self._data[end]:
            end += self._data[end] + 1
        if end > len(self._data):
            raise EOFError("the file ends within a frame")
        self._position = end + 1
        return memoryview(self._data)[start : self._position]


def _draw(frame: _Frame, target: Pixels) -> None:
    height, width, _ = target.shape
    if target.size == 0:
        return
    arguments = (frame.data[0], frame.interlaced, -1)
    indices = np.asarray(Image.frombytes("L", (width, height), frame.data[1:], "gif", arguments))
    colors = np.full((256, 4), 255, np.uint8)
    colors[:, :3] = np.frombuffer(frame.table.ljust(len(_GRAYS), b"\0"), np.uint8).reshape(-1, 3)
    for band in bands(height, width):
        drawn = True if frame.transparent is None else indices[band] != frame.transparent
        np.copyto(words(target)[band], words(colors).take(indices[band]), where=drawn)
