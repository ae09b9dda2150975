"""Images as palettes: reading the colors of any image, and drawing a swatch sheet."""

import io
import math
import os
import stat
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from quantize.choices import DEFAULT_MAX_PIXELS, MAX_COLORS
from quantize.color.picture import Details
from quantize.color.pixels import Colors, pack, unpack
from quantize.errors import QuantizeError
from quantize.palettes.colors import OPAQUE, Color, parse_color
from quantize.palettes.limits import read_limited
from quantize.read.reading import IMAGE_EXTENSIONS, opened, read_picture
from quantize.read.source import ImageSource
from quantize.write.writing import encode

# The side of a swatch in pixels, large enough to judge its color by eye.
SWATCH_SIZE = 32
# With this many swatches in a row, a full table of 256 colors is a square.
SWATCHES_PER_ROW = 16
# Pixels searched for new colors at a time: few enough that a photo is refused after one step.
SEARCH_STEP = 1 << 18
# A pipe or device may never end. This holds an uncompressed RGBA image of 60 megapixels.
MAX_STREAM_BYTES = 250_000_000

# Formats whose color table has a power of two entries. Writers fill the spare ones with black.
_PADDED_FORMATS = ("gif", "tiff")
_BLACK = (0, 0, 0, OPAQUE)


def read_image(source: Any) -> list[Color]:
    """An indexed still image's color table, or else the image's colors in reading order."""
    if _is_stream(source):  # The image is opened twice, and a stream can be read only once.
        stream = source if hasattr(source, "read") else Path(source)
        source = read_limited(
            stream, MAX_STREAM_BYTES, "a pipe or device; give the palette as a file"
        )
    pixels = _pixels_of(source)
    # The frames of an animation may each have a table of their own.
    table = _stored_table(source, pixels) if len(pixels) == 1 else []
    return table or _distinct_colors(pixels)


def color_table(image: Image.Image) -> Colors:
    """The color of each index of an image in mode "P", "1" or "L"."""
    count = {"1": 2, "L": 256}.get(image.mode) or len(image.getpalette() or ()) // 3
    # Pillow applies a table and its transparency only to pixels, so it gets one for each entry.
    entries = image.crop((0, 0, count, 1))
    entries.putdata((0, 255) if image.mode == "1" else range(count))
    return np.array(entries.convert("RGBA")).reshape(-1, 4)


def write_swatches(colors: list[Color]) -> bytes:
    columns = min(len(colors), SWATCHES_PER_ROW)
    rows = math.ceil(len(colors) / columns)
    # The last color is repeated to fill its row, since a background would add a color.
    grid = np.arange(rows * columns).clip(max=len(colors) - 1).reshape(1, rows, columns)
    indices = grid.astype(np.min_scalar_type(len(colors) - 1))
    indices = indices.repeat(SWATCH_SIZE, axis=1).repeat(SWATCH_SIZE, axis=2)
    return encode(indices, np.array(colors, np.uint8), Details(), "png")


def _pixels_of(source: Any) -> Colors:
    try:
        return read_picture(source, DEFAULT_MAX_PIXELS).pixels
    except QuantizeError as error:
        is_file = isinstance(source, str | os.PathLike) and os.path.isfile(source)  # noqa: PTH113
        if not is_file or Path(source).suffix.lower() in IMAGE_EXTENSIONS:
            raise
        # It is probably a palette in a format that we lack, or under the wrong extension.
        raise QuantizeError(f"{error}, or a palette named .gpl, .ase or .txt") from None


def _is_stream(source: Any) -> bool:
    """Whether a path or an open binary file is a pipe or a device, and so has no known length."""
    if isinstance(source, io.TextIOBase) or getattr(source, "closed", False):
        return False  # The image reader explains what is wrong with these.
    is_path = isinstance(source, str | os.PathLike)
    with suppress(AttributeError, OSError, ValueError):
        mode = os.stat(source if is_path else source.fileno()).st_mode  # noqa: PTH116
        return not (stat.S_ISREG(mode) or stat.S_ISDIR(mode))
    return hasattr(source, "read") and not (hasattr(source, "seekable") and source.seekable())


def _stored_table(source: ImageSource, pixels: Colors) -> list[Color]:
    """Empty unless the image is indexed."""
    with opened(source, DEFAULT_MAX_PIXELS) as frames:
        image, _ = next(frames.stored_images(), (None, None))
        if image is None or image.mode != "P":
            return []
        table = [parse_color(color) for color in color_table(image)]
    is_padded = frames.header.source_format in _PADDED_FORMATS
    return _without_padding(table, pixels) if is_padded else table


def _without_padding(table: list[Color], pixels: Colors) -> list[Color]:
    """Drop the blacks that end a table, but keep one if the image needs it."""
    colors = list(table)
    while colors and colors[-1] == _BLACK:
        colors.pop()
    is_black_missing = len(colors) < len(table) and _BLACK not in colors
    if is_black_missing and (pack(pixels) == pack(np.array(_BLACK, np.uint8))).any():
        colors.append(_BLACK)
    return colors


def _distinct_colors(pixels: Colors) -> list[Color]:
    packed = pack(pixels)
    found = packed[:0]
    for start in range(0, len(packed), SEARCH_STEP):
        found = np.concatenate([found, packed[start : start + SEARCH_STEP]])
        _, first_positions = np.unique(found, return_index=True)
        found = found[np.sort(first_positions)]
        if len(found) > MAX_COLORS:
            raise QuantizeError(
                f"the image has more than {MAX_COLORS} colors; "
                "make a palette of it first, with `quantize palette`"
            )
    return [parse_color(color) for color in unpack(found)]
