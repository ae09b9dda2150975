"""Read an image as it is stored. Errors leave it to the caller to name the file.

A module of `formats` finds the frames and their metadata, and `decoding` turns each frame into
sRGB. The less common formats are imported late.
"""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import IO, Protocol

import numpy as np
from PIL import Image

from quantize.color.management.tags import ColorTags
from quantize.color.picture import Details, Picture
from quantize.color.pixels import Colors, settle_alpha
from quantize.errors import QuantizeError
from quantize.read import pillow_internals
from quantize.read.formats.arrays import ArrayFrames
from quantize.read.formats.pillow import PillowFrames
from quantize.read.formats.plugins import bmp_profile, open_image, webp_canvas
from quantize.read.formats.png import PngFrames, png_code_points
from quantize.read.metadata import upright
from quantize.read.opening import copy_of, open_file
from quantize.read.signatures import format_at
from quantize.read.source import Header, ImageSource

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
    orientation: int  # EXIF's number for how to turn the frames upright.

    def decode(self, canvases: Iterator[Colors]) -> Generator[Colors, None, None]:
        """Fill one clear canvas for each frame, and yield it as soon as it is finished."""

    def details(self) -> Details:
        """These are complete only once every frame is decoded."""

    def stored_images(self) -> Iterator[tuple[Image.Image, ColorTags]]:
        """Each frame as it lies in the file: not yet converted, turned or drawn over another."""


def probe(source: ImageSource, max_pixels: int) -> Header:
    """The size of an input, without decoding it."""
    with opened(source, max_pixels) as frames:
        return frames.header


def read_picture(source: ImageSource, max_pixels: int) -> Picture:
    with opened(source, max_pixels) as frames:
        return read_frames(frames, source)


def read_frames(frames: Frames, source: ImageSource) -> Picture:
    header = frames.header
    # A decoder may leave pixels unwritten. A copy from memory writes all, so it needs no zeros.
    is_in_memory = isinstance(source, np.ndarray) or type(source) is Image.Image
    allocate = np.empty if is_in_memory else np.zeros
    pixels = allocate((header.frames, header.height, header.width, 4), np.uint8)
    list(frames.decode(iter(pixels)))
    pixels = upright(pixels, frames.orientation)
    return Picture(pixels, settle_alpha(pixels), frames.details())


@contextmanager
def opened(source: ImageSource, max_pixels: int, keeps_all: bool = True) -> Iterator[Frames]:
    """The reader of `source`. Whatever it raises within the block becomes one line.

    Unless the caller `keeps_all` frames as they are, only one has to fit `max_pixels`.
    """

    def checked(frames: Frames) -> Frames:
        header = frames.header
        check_size(header.width, header.height, header.frames if keeps_all else 1, max_pixels)
        return frames

    # A broken profile or gamma can overflow. NumPy's setting is local to the thread.
    with explaining("image", max_pixels), np.errstate(all="ignore"):
        if isinstance(source, np.ndarray):
            yield checked(ArrayFrames(source))
        elif isinstance(source, Image.Image):
            yield checked(_frames_of_image(source))
        else:
            with open_file(source) as file:
                if canvas := webp_canvas(file):  # libwebp allocates it as it opens the file.
                    check_size(*canvas, 1, max_pixels)
                yield checked(_frames_of_file(file))


def _frames_of_file(file: IO[bytes]) -> Frames:
    format = format_at(file)
    if format == "PNG":
        return PngFrames(file)
    if format == "GIF":
        from quantize.read.formats.gif import GifFrames

        return GifFrames(file)
    if format == "TIFF":
        from quantize.read.formats.tiff import TiffFrames

        return TiffFrames(file)
    return PillowFrames(open_image(file, format), file)


def _frames_of_image(image: Image.Image) -> Frames:
    """A caller's image is read again from its file where Pillow alone would misread it."""
    is_undecoded = bool(getattr(image, "tile", None))
    has_own_reader = image.format in ("GIF", "PNG", "TIFF")
    is_animation = has_own_reader and pillow_internals.is_known_animation(image)
    file = pillow_internals.file_of(image)
    if file is None:
        if is_animation or (is_undecoded and (has_own_reader or image.format == "JPEG")):
            raise QuantizeError("the image's file is closed; keep it open until the image is read")
    elif is_animation or image.format == "AVIF" or (is_undecoded and _misreads(image, file)):
        return _frames_of_file(copy_of(file))
    # Pillow has not counted a GIF's frames yet, and takes an APNG from a pipe for a still.
    elif image.format == "GIF" or (image.format == "PNG" and "bbox" in image.info):
        frames = _frames_of_file(copy_of(file))
        if frames.header.frames > 1:
            return frames
    return PillowFrames(image)


def _misreads(image: Image.Image, file: IO[bytes]) -> bool:
    """Whether samples are other than plain bytes, or Pillow could skip or misapply a tag."""
    if image.format == "TIFF" or any(";" in mode for mode in pillow_internals.raw_modes(image)):
        return True
    if image.format == "PNG":
        return png_code_points(file) is not None
    return image.format == "BMP" and bool(bmp_profile(file))


def check_size(width: int, height: int, frames: int, max_pixels: int, when: str = "") -> None:
    if width * height * frames > max_pixels:
        size = f"{when}{width}×{height}" + (f" in {frames} frames" if frames > 1 else "")
        or_less = ", or keep less with --resize, --fps or --trim" if frames > 1 else ""
        raise QuantizeError(
            f"{size} is {width * height * frames:,} pixels, over the limit of {max_pixels:,}; "
            f"raise --max-pixels to allow it{or_less}"
        )


@contextmanager
def explaining(noun: str, max_pixels: int) -> Iterator[None]:
    """Turn whatever a decoder raises into one line."""
    try:
        yield
    except QuantizeError:
        raise
    except MemoryError as error:
        raise QuantizeError(f"not enough memory to decode the {noun}; scale it down") from error
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        if (Image.MAX_IMAGE_PIXELS or 0) // 2 >= max_pixels:  # No format is allowed less than half.
            raise QuantizeError(
                f"it is over the limit of {max_pixels:,} pixels; raise --max-pixels to allow it"
            ) from error
        raise QuantizeError(
            "the image is over Pillow's own pixel limit; in your program or on the Dask workers, "
            "set PIL.Image.MAX_IMAGE_PIXELS = None"
        ) from error
    except Warning as error:
        raise QuantizeError(
            f"warnings are set to be errors, and the decoder gave one ({_one_line(error)}); "
            "allow it, or save the image as PNG"
        ) from error
    except Exception as error:  # Decoders answer damage with a dozen unrelated types.
        raise QuantizeError(
            f"the {noun} is damaged, cut short or of a variant that cannot be decoded "
            f"({_one_line(error)}); get a whole copy or export it again"
        ) from error


def _one_line(error: Exception) -> str:
    """A decoder's message may quote bytes of the file."""
    text = getattr(error, "strerror", None) or str(error)  # Without a number and a file's name.
    text = " ".join(text.split()).encode("ascii", "replace").decode()
    return text or type(error).__name__
