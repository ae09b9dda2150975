"""The two pieces of metadata that matter to a picture: which way is up, and its DPI."""

from dataclasses import replace
from typing import Any

import numpy as np
from PIL import Image
from PIL.ExifTags import Base as Tag

from quantize.formats.buffers import words
from quantize.formats.picture import Details, Pixels

# Pillow reports 1 for a TIFF without a resolution; beyond a million, no format can store it.
DPI_RANGE = (1, 1e6)
# Columns turned at a time: a whole-frame transpose would miss the cache at every pixel.
TURN_COLUMNS = 128

# By EXIF orientation: whether rows and columns swap, then the steps through rows and columns.
_TURNS = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}
_CENTIMETERS = 3


def dpi_of(image: Image.Image) -> tuple[float, float] | None:
    dpi, scale = image.info.get("dpi"), 1.0
    # Where JPEG's own header has none, Pillow makes up 72 or copies x to y.
    if not dpi or (image.format in ("JPEG", "MPO") and not image.info.get("jfif_unit")):
        exif = _exif(image)
        dpi = exif.get(Tag.XResolution), exif.get(Tag.YResolution, exif.get(Tag.XResolution))
        scale = 2.54 if exif.get(Tag.ResolutionUnit) == _CENTIMETERS else 1.0
    try:
        across, down = (float(dots or 0) * scale for dots in dpi)
    except (TypeError, ValueError):
        return None
    low, high = DPI_RANGE
    return (across, down) if low < across < high and low < down < high else None


def upright(image: Image.Image, pixels: Pixels, details: Details) -> tuple[Pixels, Details]:
    """The pixels and DPI of a loaded `image`, turned as its EXIF orientation says."""
    orientation = _exif(image).get(Tag.Orientation)
    if not isinstance(orientation, int) or orientation not in _TURNS:
        return pixels, details
    swapped, row_step, column_step = _TURNS[orientation]
    view = words(pixels).swapaxes(1, 2) if swapped else words(pixels)
    view = view[:, ::row_step, ::column_step]
    turned = np.empty((*view.shape, 4), np.uint8)
    step = TURN_COLUMNS if swapped else view.shape[2]
    for left in range(0, view.shape[2], step):
        words(turned)[..., left : left + step] = view[..., left : left + step]
    if swapped and details.dpi:
        details = replace(details, dpi=details.dpi[::-1])
    return turned, details


def _exif(image: Image.Image) -> dict[int, Any]:
    if image.format == "TIFF":  # Pillow has applied its tags already.
        return {}
    wanted = (Tag.Orientation, Tag.XResolution, Tag.YResolution, Tag.ResolutionUnit)
    try:
        exif = image.getexif()
        return {tag: exif[tag] for tag in wanted if tag in exif} if exif else {}
    except Exception:  # Junk here must not cost the picture, whatever error it leads to.
        return {}
