"""Read a PNG, or the frames of an APNG.

Each frame of an APNG goes to Pillow as a still PNG of its own. Pillow's APNG reader blends alpha
as if it were a color, and trusts a frame count that a writer to a pipe cannot fill in.
"""

import io
import struct
from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import takewhile
from typing import IO, NamedTuple

import numpy as np
from PIL import Image

from quantize.color.buffers import shared_image
from quantize.color.management.tags import ColorTags
from quantize.color.picture import Details
from quantize.color.pixels import Colors
from quantize.errors import QuantizeError
from quantize.read.decoding import decode
from quantize.read.formats.compositing import Disposal, PartialFrame, composite
from quantize.read.formats.joined import SEVERAL_IMAGES, format_after
from quantize.read.metadata import TEXT_EXIF, dpi_of, orientation_of
from quantize.read.signatures import bytes_at
from quantize.read.source import Header

# What comes before a chunk's data: its size and name.
_CHUNK_HEAD = struct.Struct(">I4s")
# A file starts with a signature, and each chunk ends with a checksum.
_SIGNATURE_BYTES, _CHECKSUM_BYTES = 8, 4
# An `fcTL` chunk holds a size, a position, a delay as a fraction of seconds, and two modes.
_FRAME_CONTROL = struct.Struct(">4x4I2H2B")
# A count of frames outside this range is a placeholder. ffmpeg writes all ones to a pipe.
_FRAME_COUNTS = range(1, 1 << 31)
# The disposal for each number in an `fcTL` chunk. Any other number keeps the frame.
_DISPOSALS = {1: Disposal.ERASE, 2: Disposal.RESTORE}
# Chunks that make a PNG an animation.
_ANIMATION = (b"acTL", b"fcTL", b"fdAT")
# Chunks that do not affect the picture. They are the first to go when one chunk is broken.
_COMMENTS = (b"tEXt", b"zTXt", b"iTXt", b"tIME", b"bKGD", b"sBIT")
# Chunks that affect the picture, though it can be shown without them.
_TAGS = (b"iCCP", b"eXIf", b"gAMA", b"cHRM", b"sRGB", b"pHYs")


class Chunk(NamedTuple):
    name: bytes
    start: int  # Where its data begins.
    size: int

    @property
    def end(self) -> int:
        return self.start + self.size + _CHECKSUM_BYTES

    def data(self, file: IO[bytes]) -> bytes:
        return bytes_at(file, self.start, self.size)

    def whole(self, file: IO[bytes]) -> bytes:
        """With its head and checksum."""
        first = self.start - _CHUNK_HEAD.size
        return bytes_at(file, first, self.end - first)


@dataclass
class _Frame(PartialFrame):
    file: IO[bytes]
    header: bytes  # The data of an `IHDR` chunk with the frame's size.
    colors: bytes  # The whole chunks of the palette and of its transparency.
    blends: bool
    chunks: list[Chunk] = field(default_factory=list)

    def image(self) -> Image.Image:
        from quantize.write.png import SIGNATURE, chunk

        # An `fdAT` chunk is an `IDAT` chunk with a sequence number in front.
        data = (it.data(self.file)[4 if it.name == b"fdAT" else 0 :] for it in self.chunks)
        pixels = (chunk(b"IDAT", part) for part in data)
        parts = [SIGNATURE, chunk(b"IHDR", self.header), self.colors, *pixels, chunk(b"IEND", b"")]
        return open_png(io.BytesIO(b"".join(parts)))

    def draw(self, target: Colors) -> None:
        patch = np.zeros(target.shape, np.uint8)
        decode(self.image(), patch, ColorTags(), is_ours=True)
        if self.blends:
            below = shared_image(np.ascontiguousarray(target))
            patch = np.asarray(Image.alpha_composite(below, shared_image(patch)))
        target[:] = patch


class PngFrames:
    def __init__(self, file: IO[bytes]) -> None:
        self._frames, self._plays = list[_Frame](), 0
        chunks = list(png_chunks(file))
        if chunks and format_after(file, chunks[-1].end):
            raise QuantizeError(SEVERAL_IMAGES)
        head = list(_before_pixels(chunks))
        if any(chunk.name == b"acTL" for chunk in head):
            self._frames, self._plays = _animation(file, chunks)
            file = _without(file, _ANIMATION)
        elif any(_is_exif(file, chunk) for chunk in chunks[len(head) :]):
            file = _without(file, ())  # Pillow would report the orientation only after decoding.
        self._image = open_png(file)
        self.header = Header(*self._image.size, len(self._frames) or 1, "png")
        self.orientation = orientation_of(self._image)

    def decode(self, canvases: Iterator[Colors]) -> Generator[Colors, None, None]:
        tags = ColorTags.of(self._image)
        if self._frames:
            for canvas in composite(self._frames, canvases):
                tags.to_srgb(canvas)
                yield canvas
        else:
            canvas = next(canvases)
            decode(self._image, canvas, tags, is_ours=True)
            yield canvas

    def stored_images(self) -> Iterator[tuple[Image.Image, ColorTags]]:
        images = (frame.image() for frame in self._frames) if self._frames else [self._image]
        return ((image, ColorTags.of(self._image)) for image in images)

    def details(self) -> Details:
        if len(self._frames) <= 1:
            return Details("png", dpi_of(self._image))
        durations = tuple(frame.duration for frame in self._frames)
        return Details("png", dpi_of(self._image), durations, self._plays)


def open_png(file: IO[bytes]) -> Image.Image:
    """One broken chunk makes Pillow refuse a file, so it is tried again with less metadata."""
    with suppress(SyntaxError, ValueError):
        return _open_unchanged(file)
    with suppress(SyntaxError, ValueError):
        return _open_unchanged(_without(file, _COMMENTS))
    return _open_unchanged(_without(file, _COMMENTS + _TAGS))


def png_code_points(file: IO[bytes]) -> tuple[int, int] | None:
    """The primaries and the transfer curve in the `cICP` chunk, which Pillow skips."""
    for chunk in _before_pixels(png_chunks(file)):
        if chunk.name == b"cICP" and chunk.size >= 2:
            primaries, transfer = chunk.data(file)[:2]
            return primaries, transfer
    return None


def _open_unchanged(file: IO[bytes]) -> Image.Image:
    from PIL.PngImagePlugin import PngImageFile

    code_points = png_code_points(file)
    file.seek(0)
    image = PngImageFile(file)
    image.info["code_points"] = code_points
    return image


def _animation(file: IO[bytes], chunks: list[Chunk]) -> tuple[list[_Frame], int]:
    """The frames that the file holds, and how often they play."""
    first = {chunk.name: chunk for chunk in reversed(chunks)}
    count, plays = struct.unpack_from(">2I", first[b"acTL"].data(file))
    header = first[b"IHDR"].data(file)
    colors = b"".join(first[name].whole(file) for name in (b"PLTE", b"tRNS") if name in first)
    frames: list[_Frame] = []
    for chunk in chunks:
        if chunk.name == b"fcTL":
            frames.append(_frame(file, chunk.data(file), header, colors))
        # Pixels before the first `fcTL` are a picture for viewers that know no animation.
        elif chunk.name in (b"IDAT", b"fdAT") and frames:
            frames[-1].chunks.append(chunk)
    is_whole = len(frames) >= count if count in _FRAME_COUNTS else b"IEND" in first
    if not is_whole or not all(frame.chunks for frame in frames):
        raise EOFError("a frame is missing")
    return frames, plays


def _frame(file: IO[bytes], control: bytes, header: bytes, colors: bytes) -> _Frame:
    width, height, left, top, delay, unit, disposal, blending = _FRAME_CONTROL.unpack_from(control)
    canvas_width, canvas_height = struct.unpack_from(">2I", header)
    if left + width > canvas_width or top + height > canvas_height:
        raise ValueError("a frame lies outside the image")
    return _Frame(
        file=file,
        header=struct.pack(">2I", width, height) + header[8:],
        colors=colors,
        box=(slice(top, top + height), slice(left, left + width)),
        duration=delay / (unit or 100) * 1000,  # A denominator of 0 stands for 100.
        disposal=_DISPOSALS.get(disposal, Disposal.KEEP),
        blends=bool(blending),
    )


def _without(file: IO[bytes], names: tuple[bytes, ...]) -> IO[bytes]:
    """A copy without the chunks of these `names`, and with all metadata before the pixels."""
    chunks = sorted(png_chunks(file), key=lambda chunk: chunk.name in (b"IDAT", b"IEND"))
    kept = (chunk.whole(file) for chunk in chunks if chunk.name not in names)
    return io.BytesIO(b"".join([bytes_at(file, 0, _SIGNATURE_BYTES), *kept]))


def png_chunks(file: IO[bytes]) -> Iterator[Chunk]:
    """The chunks up to `IEND`, or up to where the file is cut short or damaged."""
    length, position, name = file.seek(0, io.SEEK_END), _SIGNATURE_BYTES, b""
    while name != b"IEND" and position + _CHUNK_HEAD.size <= length:
        size, name = _CHUNK_HEAD.unpack(bytes_at(file, position, _CHUNK_HEAD.size))
        chunk = Chunk(name, position + _CHUNK_HEAD.size, size)
        if chunk.start + size > length or not name.isalnum():
            return
        yield chunk
        position = chunk.end


def _before_pixels(chunks: Iterable[Chunk]) -> Iterator[Chunk]:
    return takewhile(lambda chunk: chunk.name != b"IDAT", chunks)


def _is_exif(file: IO[bytes], chunk: Chunk) -> bool:
    is_text = chunk.name in _COMMENTS
    return chunk.name == b"eXIf" or (is_text and chunk.data(file).startswith(TEXT_EXIF.encode()))
