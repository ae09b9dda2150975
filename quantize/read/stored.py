"""What a file stores beyond the 8-bit sRGB that reading gives: its indices, and finer samples."""

from __future__ import annotations

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple, Protocol, cast

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.ExifTags import Base as Tag

from quantize.color.encodings import Encoding
from quantize.color.pillow_internals import restore_bmp_palette
from quantize.color.pixels import Colors, bands
from quantize.read.color_tags import ColorTags
from quantize.read.decoding import decode, deep_samples
from quantize.read.reading import Frames, opened

Loss = Literal["depth", "floats", "cmyk", "lab", "channels", "gamut"]

# A 16-bit sample that came from an 8-bit one is a multiple of this, its byte repeated.
WIDENING_FACTOR = 257
# A color this many 8-bit steps outside sRGB counts as inside. Rounding an sRGB color into a wider
# space moves it by half a step, and a screenshot has often been rounded twice.
GAMUT_STEPS = 1
# The same in linear light, for the rounding of a profile's matrix.
GAMUT_LIGHT = 0.001
# Under a profile made of lookup tables, a color is clipped if a round trip through sRGB moves it by
# more than this many steps. The tables' interpolation alone moves it by a few.
ROUND_TRIP_STEPS = 4

# The code points of the PQ and HLG curves, whose highlights are brighter than sRGB's white.
_HDR_TRANSFERS = (16, 18)
_LOSSY_MODES: dict[str, Loss] = {"F": "floats", "CMYK": "cmyk", "LAB": "lab"}


class StoredFrames(Frames, Protocol):
    """The reader of a PNG, GIF, WebP, TIFF or BMP file."""

    def stored_images(self) -> Iterator[tuple[Image.Image, ColorTags]]:
        """Each frame as it lies in the file: not yet converted, turned or drawn over another."""


class Indexed(NamedTuple):
    indices: NDArray[np.uint8]  # (height, width), as stored.
    table: Colors  # Whole, with its unused and repeated entries.


def loss_of(data: bytes, max_pixels: int) -> Loss | None:
    """What reading the file as 8-bit sRGB loses, if anything."""
    with _reader(data, max_pixels) as frames:
        for image, _ in frames.stored_images():
            if loss := _sample_loss(image):
                return loss
    # Measuring the depth has used up each image's decoder, so the file is opened again.
    with _reader(data, max_pixels) as frames:
        return "gamut" if any(_is_clipped(*it) for it in frames.stored_images()) else None


def indexed_frame(data: bytes, max_pixels: int) -> Indexed | None:
    """The first frame's indices and table, if the file is indexed."""
    with _reader(data, max_pixels) as frames:
        for image, _ in frames.stored_images():
            restore_bmp_palette(image)
            return _indexed(image)
    return None


@contextmanager
def _reader(data: bytes, max_pixels: int) -> Iterator[StoredFrames]:
    with opened(data, max_pixels, keeps_all=False) as frames:
        yield cast(StoredFrames, frames)


def _indexed(image: Image.Image) -> Indexed | None:
    if image.mode == "P":
        table = np.array(image.getpalette("RGBA"), np.uint8).reshape(-1, 4)
    # Pillow hides a BMP's table if it holds black and white, or the grays in order.
    elif image.mode == "1" or (image.mode, image.format) == ("L", "BMP"):
        grays = (0, 255) if image.mode == "1" else range(256)
        table = np.array([(gray, gray, gray, 255) for gray in grays], np.uint8)
    else:
        return None
    if isinstance(clear := image.info.get("transparency"), int):
        entry = int(clear > 0) if image.mode == "1" else clear
        table[entry : entry + 1, 3] = 0
    return Indexed(np.asarray(image).astype(np.uint8), table)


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
    """Whether some visible color lies outside sRGB."""
    if tags.is_empty:
        return False
    if tags.code_points and tags.code_points[1] in _HDR_TRANSFERS:
        return True
    frame = np.zeros((image.height, image.width, 4), np.uint8)
    decode(image, frame, ColorTags(), is_ours=True)
    profile, encoding = tags.meaning(frame)
    parts = (frame[band] for band in bands(image.height, image.width))
    visible = (part[part[..., 3] > 0][:, :3] for part in parts)
    if encoding:
        return encoding.matrix is not None and any(_is_outside(it, encoding) for it in visible)
    return profile is not None and any(_moves_in_round_trip(it, profile) for it in visible)


def _is_outside(colors: NDArray[np.uint8], encoding: Encoding) -> bool:
    assert encoding.matrix is not None
    ramp = np.linspace(0, 1, 256)
    tables = [curve(ramp) for curve in encoding.curves]

    def looked_up(tables: list[NDArray[Any]]) -> NDArray[Any]:
        return np.array([table.take(colors[:, channel]) for channel, table in enumerate(tables)])

    light = encoding.matrix @ looked_up(tables)
    steps = np.abs(encoding.matrix) @ looked_up([np.gradient(table) for table in tables])
    return bool((np.abs(light - light.clip(0, 1)) > GAMUT_STEPS * steps + GAMUT_LIGHT).any())


def _moves_in_round_trip(colors: NDArray[np.uint8], profile: bytes) -> bool:
    from PIL import ImageCms

    image, srgb = Image.fromarray(colors[None]), ImageCms.createProfile("sRGB")
    try:
        there = ImageCms.buildTransform(io.BytesIO(profile), srgb, "RGB", "RGB")
    except ImageCms.PyCMSError:  # Reading ignores a broken profile too.
        return False
    try:
        back = ImageCms.buildTransform(srgb, io.BytesIO(profile), "RGB", "RGB")
    except ImageCms.PyCMSError:  # A scanner's profile has no inverse, so nothing can be ruled out.
        return True
    returned = np.asarray(back.apply(there.apply(image)), int)
    return bool((np.abs(returned - colors) > ROUND_TRIP_STEPS).any())
