"""Choose an output format, check that it can hold the result, and encode it."""

import os
from importlib import import_module
from pathlib import PurePath

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from quantize.errors import OptionError, QuantizeError
from quantize.formats import png
from quantize.formats.buffers import bands, expand, is_opaque, make_opaque, words
from quantize.formats.picture import MAX_INDEXED_COLORS, Details, Indices, Picture, Pixels
from quantize.options import EffortName, FormatName

# In a GIF, a pixel with at least this alpha becomes opaque and any other clear.
GIF_ALPHA_THRESHOLD = 128

_EXTENSIONS: dict[str, FormatName] = {
    ".png": "png",
    ".apng": "png",
    ".gif": "gif",
    ".webp": "webp",
    ".tif": "tiff",
    ".tiff": "tiff",
    ".bmp": "bmp",
}
_JPEG_EXTENSIONS = (".jpg", ".jpeg", ".jpe", ".jfif")
_MAX_SIDES = {"gif": 65535, "webp": 16383}


def format_of_path(path: str | os.PathLike[str]) -> FormatName:
    extension = PurePath(path).suffix.lower()
    if extension in _JPEG_EXTENSIONS:
        raise OptionError("JPEG cannot hold a palette, it would blur the colors; write a .png")
    if extension not in _EXTENSIONS:
        raise OptionError(
            f"cannot tell a format from the name {PurePath(path).name!r}; "
            "end it with .png, .gif, .webp, .tiff or .bmp"
        )
    return _EXTENSIONS[extension]


def default_format(source_format: FormatName | None, frames: int) -> FormatName:
    """PNG, except that a GIF stays a GIF and an animation or a set of pages keeps its format."""
    if source_format and (source_format == "gif" or frames > 1):
        return source_format
    return "png"


def check_format(
    format: FormatName,
    *,
    colors: int,
    has_alpha: bool = False,
    frames: int = 1,
    width: int = 1,
    height: int = 1,
) -> None:
    """Refuse what `format` cannot hold. Too many colors is wrong whatever the input."""
    if format == "gif" and colors > MAX_INDEXED_COLORS:
        raise OptionError(f"GIF holds at most 256 colors, not {colors}; use PNG or WebP")
    if format == "bmp" and frames > 1:
        raise QuantizeError(f"BMP holds one frame, not {frames}; use GIF, PNG, WebP or TIFF")
    if format == "bmp" and has_alpha:
        raise QuantizeError("BMP cannot hold transparency; use PNG or WebP")
    if format in _MAX_SIDES and max(width, height) > _MAX_SIDES[format]:
        raise QuantizeError(
            f"{format.upper()} holds at most {_MAX_SIDES[format]} pixels a side, "
            f"not {width}×{height}; use PNG"
        )


def prepare(picture: Picture, format: FormatName) -> Picture:
    """The picture as `format` can show it, so that no color is fitted to what would be lost."""
    if format != "gif" or not picture.has_alpha:
        return picture
    pixels = picture.pixels.copy()
    rows = pixels.reshape(-1, 4)
    has_alpha = False
    for band in bands(len(rows), 1):
        visible = rows[band, 3] >= GIF_ALPHA_THRESHOLD
        make_opaque(rows[band])
        words(rows)[band] *= visible
        has_alpha |= not visible.all()
    return Picture(pixels, has_alpha, picture.details)


def encode(
    indices: Indices,
    colors: Pixels,
    details: Details,
    format: FormatName,
    effort: EffortName = "normal",
) -> bytes:
    """The file that shows `colors[indices]`, for (frames, height, width) indices."""
    frames, height, width = indices.shape
    has_alpha = not is_opaque(colors)
    check_format(
        format, colors=len(colors), has_alpha=has_alpha, frames=frames, width=width, height=height
    )
    if format == "gif" and not np.isin(colors[:, 3], (0, 255)).all():
        raise QuantizeError(
            "GIF cannot hold partly transparent colors; use PNG or WebP, "
            "or quantize with the format set to gif"
        )
    writer = import_module(f"quantize.formats.{format}")
    data: bytes = writer.encode(indices, colors, details, effort)
    return data


def encode_layer(covered: NDArray[np.bool_], dpi: tuple[float, float] | None) -> bytes:
    """A 1-bit PNG that is black where `covered` is true."""
    return png.encode_bilevel(~covered, dpi)


def to_pil(indices: Indices, colors: Pixels) -> Image.Image:
    """One frame as a palette image, or as RGB or RGBA above 256 colors."""
    mode = "RGB" if is_opaque(colors) else "RGBA"
    if len(colors) > MAX_INDEXED_COLORS:
        return Image.fromarray(expand(indices, colors)).convert(mode)
    image = Image.fromarray(indices.astype(np.uint8))
    image.putpalette(colors[:, : len(mode)].tobytes(), mode)
    return image
