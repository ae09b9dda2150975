"""Read a GIF's frames as browsers show them.

Pillow supplies only the LZW decoder: its own reader loses transparency that begins after the
first frame, and gives a frame without a disposal that of the one before.
"""

import struct
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from typing import IO

import numpy as np
from PIL import Image

from quantize.color.management.tags import ColorTags
from quantize.color.picture import GIF_TICK, Details
from quantize.color.pixels import Colors, bands, words
from quantize.errors import QuantizeError
from quantize.read.formats.compositing import Disposal, PartialFrame, composite
from quantize.read.formats.joined import SEVERAL_IMAGES, format_after
from quantize.read.pillow_internals import decode_lzw
from quantize.read.signatures import bytes_at
from quantize.read.source import Header

# The start of the file: width, height and flags.
_SCREEN = struct.Struct("<6xHHB2x")
# The start of a frame: left, top, width, height and flags.
_DESCRIPTOR = struct.Struct("<4HB")
# The extension that comes before a frame: flags, delay and transparent index.
_CONTROL = struct.Struct("<xBHB")
# The flag of a screen or frame that is followed by a color table.
_HAS_TABLE = 0x80
# The flag of a frame whose rows are stored in four passes.
_INTERLACED = 0x40
# The disposal for each number in a frame's control flags. Any other number keeps the frame.
_DISPOSALS = {2: Disposal.ERASE, 3: Disposal.RESTORE}
# The color table of a file that has none.
_GRAYS = bytes(level for level in range(256) for _ in range(3))


@dataclass
class _Frame(PartialFrame):
    table: bytes
    interlaced: bool
    data: memoryview
    transparent: int | None

    def image(self) -> Image.Image:
        height, width = (side.stop - side.start for side in self.box)
        image = Image.fromarray(decode_lzw(self.data, (width, height), self.interlaced))
        image.putpalette(self.table)
        if self.transparent is not None:
            image.info["transparency"] = self.transparent
        return image

    def draw(self, target: Colors) -> None:
        height, width, _ = target.shape
        if target.size == 0:
            return
        indices = decode_lzw(self.data, (width, height), self.interlaced)
        colors = np.full((256, 4), 255, np.uint8)
        colors[:, :3] = np.frombuffer(self.table.ljust(len(_GRAYS), b"\0"), np.uint8).reshape(-1, 3)
        for band in bands(height, width):
            drawn = True if self.transparent is None else indices[band] != self.transparent
            np.copyto(words(target)[band], words(colors).take(indices[band]), where=drawn)


class GifFrames:
    orientation = 1

    def __init__(self, file: IO[bytes]) -> None:
        self._data = bytes_at(file, 0, -1)
        self._position = _SCREEN.size
        self._frames: list[_Frame] = []
        self._plays = 1
        self.blocks: list[slice] = []  # Where each extension and each frame lies in the file.
        width, height, flags = _SCREEN.unpack_from(self._data)
        self._scan(self._table(flags) or _GRAYS)
        if not self._frames:
            raise EOFError("no frame")
        # In an image2pipe stream, ffmpeg starts each later GIF at its first control extension.
        if format_after(file, self._position) or self._take(3) == b"!\xf9\x04":
            raise QuantizeError(SEVERAL_IMAGES)
        # Some writers state a screen that is too small for the frames, or of size zero.
        height = max(height, *(frame.box[0].stop for frame in self._frames))
        width = max(width, *(frame.box[1].stop for frame in self._frames))
        self.header = Header(width, height, len(self._frames), "gif")

    def decode(self, canvases: Iterator[Colors]) -> Generator[Colors, None, None]:
        yield from composite(self._frames, canvases)

    def stored_images(self) -> Iterator[tuple[Image.Image, ColorTags]]:
        drawn = (it for it in self._frames if all(side.stop > side.start for side in it.box))
        return ((frame.image(), ColorTags()) for frame in drawn)

    def details(self) -> Details:
        if len(self._frames) == 1:
            return Details("gif")
        return Details("gif", None, tuple(it.duration for it in self._frames), self._plays)

    def _scan(self, global_table: bytes) -> None:
        """Collect the frames. "!" starts an extension, "," starts a frame and ";" ends the file."""
        control = (0, 0, 0)
        while (marker := self._take(1)) not in (b"", b";"):
            start = self._position - 1
            if marker == b"!":
                label, blocks = self._take(1), self._blocks()
                if label == b"\xf9":
                    control = _CONTROL.unpack_from(blocks)
                elif label == b"\xff" and bytes(blocks[1:14]) == b"NETSCAPE2.0\x03\x01":
                    repeats = int.from_bytes(blocks[14:16], "little")
                    self._plays = repeats + 1 if repeats else 0
            elif marker == b",":
                left, top, width, height, layout = _DESCRIPTOR.unpack(self._take(_DESCRIPTOR.size))
                flags, delay, transparent = control
                frame = _Frame(
                    box=(slice(top, top + height), slice(left, left + width)),
                    table=self._table(layout) or global_table,
                    interlaced=bool(layout & _INTERLACED),
                    data=self._blocks(prefix=1),  # The first byte is the code size.
                    disposal=_DISPOSALS.get((flags >> 2) & 7, Disposal.KEEP),
                    duration=float(delay * GIF_TICK),
                    transparent=transparent if flags & 1 else None,
                )
                self._frames.append(frame)
                control = (0, 0, 0)
            self.blocks.append(slice(start, self._position))
        if not marker and control != (0, 0, 0):
            raise EOFError("a frame is missing")

    def _take(self, count: int) -> bytes:
        self._position += count
        return self._data[self._position - count : self._position]

    def _table(self, flags: int) -> bytes:
        """The color table that `flags` announce: 2 to 256 entries of 3 bytes."""
        return self._take(6 << (flags & 7)) if flags & _HAS_TABLE else b""

    def _blocks(self, prefix: int = 0) -> memoryview:
        """`prefix` bytes, then blocks that each begin with their length, up to an empty one."""
        start, end = self._position, self._position + prefix
        while end < len(self._data) and self._data[end]:
            end += self._data[end] + 1
        if end > len(self._data):
            raise EOFError("the file ends within a frame")
        self._position = end + 1
        return memoryview(self._data)[start : self._position]
