"""What a file stores beyond the 8-bit sRGB that reading gives: its indices, and finer samples."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.ExifTags import Base as Tag

from quantize.color.management.tags import ColorTags
from quantize.color.pixels import Colors
from quantize.palettes.images import color_table
from quantize.read.decoding import decode, deep_samples
from quantize.read.pillow_internals import restore_bmp_palette
from quantize.read.reading import opened

Loss = Literal["depth", "floats", "cmyk", "lab", "channels", "gamut"]

# A 16-bit sample that came from an 8-bit one is a multiple of this, its byte repeated.
WIDENING_FACTOR = 257

_LOSSY_MODES: dict[str, Loss] = {"F": "floats", "CMYK": "cmyk", "LAB": "lab"}


class Indexed(NamedTuple):
    indices: NDArray[np.uint8]  # (height, width), as stored.
    table: Colors  # Whole, with its unused and repeated entries.


def loss_of(data: bytes, max_pixels: int) -> Loss | None:
    """What reading the file as 8-bit sRGB loses, if anything."""
    with opened(data, max_pixels, keeps_all=False) as frames:
        for image, _ in frames.stored_images():
            if loss := _sample_loss(image):
                return loss
    # Measuring the depth has used up each image's decoder, so the file is opened again.
    with opened(data, max_pixels, keeps_all=False) as frames:
        return "gamut" if any(_is_clipped(*it) for it in frames.stored_images()) else None


def indexed_frame(data: bytes, max_pixels: int) -> Indexed | None:
    """The first frame's indices and table, if the file is indexed."""
    with opened(data, max_pixels, keeps_all=False) as frames:
        for image, _ in frames.stored_images():
            restore_bmp_palette(image)
            return _indexed(image)
    return None


def _indexed(image: Image.Image) -> Indexed | None:
    # Pillow hides a BMP's table if it holds black and white, or the grays in order.
    if image.mode not in ("P", "1") and (image.mode, image.format) != ("L", "BMP"):
        return None
    return Indexed(np.asarray(image).astype(np.uint8), color_table(image))


def _sample_loss(image: Image.Image) -> Loss | None:
    if image.mode in _LOSSY_MODES:
        return _LOSSY_MODES[image.mode]
    tags = getattr(image, "tag_v2", {})
    if tags.get(Tag.SamplesPerPixel, 1) > len(image.getbands()):
        return "channels"
    if image.mode == "I":  # Reading guesses the range of these, and keeps only bytes as they are.
        values = np.asarray(image)
        return None if 0 <= values.min() <= values.max() <= 255 else "depth"
    if (deep := deep_samples(image, is_ours=True)) is not None:
        return "depth" if (deep % WIDENING_FACTOR).any() else None
    # Of some 16-bit TIFFs only the high bytes can be decoded, so the low ones must be assumed used.
    return "depth" if max(tags.get(Tag.BitsPerSample, (1,))) > 8 else None


def _is_clipped(image: Image.Image, tags: ColorTags) -> bool:
    if tags.is_empty:
        return False
    frame = np.zeros((image.height, image.width, 4), np.uint8)
    decode(image, frame, ColorTags(), is_ours=True)
    return tags.clips(frame)
