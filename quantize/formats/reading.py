"""Read any input as a `Picture`. Errors leave it to the caller to name the file."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Protocol

import numpy as np
from PIL import Image

from quantize.errors import QuantizeError
from quantize.formats.arrays import ArrayFrames
from quantize.formats.buffers import settle_alpha
from quantize.formats.deep import raw_layouts
from quantize.formats.frames import PillowFrames
from quantize.formats.guard import check_size, guarded
from quantize.formats.opening import copy_of, head_of, open_file, open_image
from quantize.formats.picture import Details, Header, ImageSource, Picture, Pixels
from quantize.formats.png_chunks import leading_chunk

# What a folder scan takes for an image. A file that is named is read whatever its extension.
IMAGE_EXTENSIONS = frozenset(
    {".png", ".apng", ".gif", ".webp", ".avif", ".heic", ".heif", ".hif", ".tif", ".tiff"}
    | {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".jp2", ".j2k", ".bmp", ".dib", ".psd", ".qoi"}
    | {".pbm", ".pgm", ".ppm", ".pnm", ".pfm", ".ico", ".icns", ".dds", ".tga", ".pcx", ".sgi"}
    | {".ras", ".xbm", ".xpm"}
)


class Frames(Protocol):
    """An input whose size is known, and whose pixels are not yet decoded."""

    header: Header

    def read(self, pixels: Pixels) -> tuple[Pixels, Details]:
        """Fill `pixels`, and return them or a turned copy."""


def probe(source: ImageSource, max_pixels: int) -> Header:
    with _opened(source, max_pixels) as frames:
        return frames.header


def read_picture(source: ImageSource, max_pixels: int) -> Picture:
    with _opened(source, max_pixels) as frames:
        header = frames.header
        # A decoder may leave pixels of a damaged file unwritten; a copy from memory leaves none.
        allocate = np.empty if _is_in_memory(source) else np.zeros
        pixels, details = frames.read(
            allocate((header.frames, header.height, header.width, 4), np.uint8)
        )
    return Picture(pixels, settle_alpha(pixels), details)


def _is_in_memory(source: ImageSource) -> bool:
    return isinstance(source, np.ndarray) or type(source) is Image.Image


@contextmanager
def _opened(source: ImageSource, max_pixels: int) -> Iterator[Frames]:
    def checked(frames: Frames) -> Frames:
        check_size(frames.header.width, frames.header.height, frames.header.frames, max_pixels)
        return frames

    if isinstance(source, np.ndarray):
        yield checked(ArrayFrames(source))
        return
    with guarded(max_pixels):
        if isinstance(source, Image.Image):
            yield checked(_frames_of_image(source))
        else:
            with open_file(source) as file:
                yield checked(_frames_of_file(file))


def _frames_of_file(file: IO[bytes]) -> Frames:
    if head_of(file).startswith((b"GIF87a", b"GIF89a")):
        from quantize.formats.gif_frames import GifFrames

        return GifFrames(file)
    return PillowFrames(open_image(file), file)


def _frames_of_image(image: Image.Image) -> Frames:
    """A caller's image is read again from its file where Pillow alone would misread it."""
    state = vars(image)  # Asking a GIF whether it is animated would reload it.
    file = state.get("_fp") if image.format in ("GIF", "PNG", "TIFF") else None
    is_animated = state.get("is_animated") or (state.get("_n_frames") or 1) > 1
    is_pending = bool(state.get("tile"))
    if file is None:
        return PillowFrames(image)
    if not isinstance(file, io.IOBase) or file.closed:
        if is_animated or is_pending:
            raise QuantizeError("the image's file is closed; keep it open until the image is read")
    elif is_animated or (is_pending and _is_unusual(image, state["_fp"])):
        return _frames_of_file(copy_of(file))
    elif image.format == "GIF" and (frames := _frames_of_file(copy_of(file))).header.frames > 1:
        return frames
    return PillowFrames(image)


def _is_unusual(image: Image.Image, file: IO[bytes]) -> bool:
    """Whether samples have other than 8 bits, or a color tag that Pillow skips."""
    if any(";" in layout for layout in raw_layouts(image)):
        return True
    return image.format == "PNG" and leading_chunk(file, b"cICP") is not None
