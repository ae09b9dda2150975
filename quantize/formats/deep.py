"""Samples of more than 8 bits, which Pillow would clip or cut to their high byte."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.ExifTags import Base as Tag

from quantize.formats.buffers import bands

WHITE = 0xFFFF

# For each layout of 16-bit color, the layout that yields the low bytes, and where they land.
_OTHER_END = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}
_LOW_BYTES = {"LA;16B": ("RGBA", [1, 1, 1, 3])} | {
    f"{channels};16{end}": (f"{channels};16{other}", None)
    for channels in ("RGB", "RGBA", "RGBX", "R", "G", "B", "A")
    for end, other in _OTHER_END.items()
}
_WHITE_IS_ZERO, _UNSIGNED, _PLANAR = 0, (1,), 2


def deep_samples(
    image: Image.Image, reopen: Callable[[], Image.Image] | None
) -> NDArray[np.uint16] | None:
    """(height, width, channels) samples from 0 to `WHITE`, or None for an 8-bit image."""
    if image.mode[0] in "IF":
        samples = _gray(image)
    elif reopen and (layouts := raw_layouts(image)) and layouts[0] in _LOW_BYTES:
        samples = _color(image, reopen(), layouts)
    else:
        return None
    key = image.info.get("transparency")
    if isinstance(key, int | tuple) and samples.shape[2] in (1, 3):
        return _with_alpha(samples, (samples != key).any(axis=2))
    return samples


def _gray(image: Image.Image) -> NDArray[np.uint16]:
    values = np.asarray(image)
    tags = getattr(image, "tag_v2", {})
    if tags and image.mode == "I" and tags.get(Tag.SampleFormat, _UNSIGNED) == _UNSIGNED:
        values = values.view(np.uint32)
    known = np.isfinite(values)
    if image.mode.startswith("I;16") or (image.mode, image.format) == ("I", "PPM"):
        black, white = 0.0, 2.0 ** tags.get(Tag.BitsPerSample, (16,))[0] - 1
    else:
        black, white = _range(values[known])
    if tags.get(Tag.PhotometricInterpretation) == _WHITE_IS_ZERO:
        black, white = white, black

    samples = np.empty((*values.shape, 1), np.uint16)
    for band in bands(*values.shape):
        scaled = (values[band].astype(float) - black) * (WHITE / (white - black))
        samples[band, :, 0] = np.where(known[band], scaled + 0.5, 0)
    return samples if known.all() else _with_alpha(samples, known)  # NaN marks missing data.


def _range(values: NDArray[Any]) -> tuple[float, float]:
    """Black and white for floats and 32-bit integers, whose type does not tell them."""
    low, high = float(values.min(initial=0)), float(values.max(initial=0))
    if values.dtype.kind == "f" and high <= 1:
        return low, 1
    if low == 0 and (values.dtype.kind != "f" or (values == np.rint(values)).all()):
        return low, next(white for white in (0xFF, WHITE, high) if high <= white)
    return low, high


def _color(image: Image.Image, twin: Image.Image, layouts: list[str]) -> NDArray[np.uint16]:
    """Decode twice, once for each byte of a sample."""
    _set_layouts(image, layouts)
    samples = np.asarray(image).astype(np.uint16)
    samples <<= 8
    _set_layouts(twin, [_LOW_BYTES[layout][0] for layout in layouts])
    order = _LOW_BYTES[layouts[0]][1]
    samples |= np.asarray(twin)[..., order] if order else np.asarray(twin)
    return samples


def raw_layouts(image: Image.Image) -> list[str]:
    """Pillow's raw mode for each tile that it has yet to decode."""
    if image.format not in ("PNG", "TIFF"):
        return []
    tiles = getattr(image, "tile", [])
    layouts = [tile.args if isinstance(tile.args, str) else tile.args[0] for tile in tiles]
    tags: Any = getattr(image, "tag_v2", {})
    if tags.get(Tag.PlanarConfiguration) != _PLANAR or tags[Tag.BitsPerSample][0] != 16:
        return layouts
    if tiles[0].codec_name == "libtiff":  # It unpacks planes its own way, to their high bytes.
        return []
    # Pillow takes uncompressed 16-bit planes for 8-bit ones.
    return [f"{layout};16{'L' if tags.prefix == b'II' else 'B'}" for layout in layouts]


def _set_layouts(image: Any, layouts: list[str]) -> None:
    image.tile = [
        tile._replace(args=layout if isinstance(tile.args, str) else (layout, *tile.args[1:]))
        for tile, layout in zip(image.tile, layouts, strict=True)
    ]


def _with_alpha(samples: NDArray[np.uint16], visible: NDArray[Any]) -> NDArray[np.uint16]:
    return np.dstack([samples, visible * np.uint16(WHITE)])
