"""Recognize what an earlier run wrote, so that a rerun neither reads it nor fears to replace it.

A name proves nothing, since originals may lie wherever outputs go. So the contents decide.
"""

import os
from collections.abc import Callable
from pathlib import Path

from PIL import Image

from quantize.color.picture import MAX_INDEXED_COLORS
from quantize.errors import QuantizeError
from quantize.palettes.palette import Palette
from quantize.poster.layers import is_layer
from quantize.poster.vector.markup import is_own_svg
from quantize.read.reading import read_picture
from quantize.settings import Settings

# A larger file is not decoded, since even a swatch PNG of 4096 random colors is under half of this.
MAX_SWATCH_BYTES = 200_000

_PNG_COLOR_TYPE_OFFSET = 25
_PNG_INDEXED = b"\x03"


def extras_in(swatches: Path | None, layers: Path | None = None) -> Callable[[Path], bool]:
    """A test for being a swatch PNG at or below `swatches`, or a layer below `layers`."""
    tests: list[tuple[Path, Callable[[Path], bool]]] = []
    if swatches and os.path.exists(swatches):  # noqa: PTH110 (never raises)
        tests.append((swatches.resolve(), _is_swatch))
    if layers and os.path.exists(layers):  # noqa: PTH110
        tests.append((layers.resolve(), is_layer))
    return lambda path: any(
        path.resolve().is_relative_to(place) and test(path) for place, test in tests
    )


def looks_quantized(path: Path, settings: Settings) -> bool:
    """Whether the image has no more colors than an indexed file or this run's results."""
    if is_own_svg(path):
        return True
    adds_clear = settings.palette is not None
    most_colors = max(MAX_INDEXED_COLORS, settings.fit.max_entries + adds_clear)
    try:
        with path.open("rb") as file:
            head = file.read(_PNG_COLOR_TYPE_OFFSET + 1)
        # The header is usually enough, and unlike a color count it tells a gray scan from a result.
        if head.startswith(b"GIF8"):
            return True
        if head.startswith(b"\x89PNG"):
            is_indexed = head.startswith(_PNG_INDEXED, _PNG_COLOR_TYPE_OFFSET)
            if is_indexed or most_colors == MAX_INDEXED_COLORS:
                return is_indexed
        first_frame = read_picture(path, settings.read.max_pixels).pixels[0]
    except (OSError, QuantizeError):
        return False
    return Image.fromarray(first_frame).getcolors(most_colors) is not None


def _is_swatch(path: Path) -> bool:
    """Whether the file is, byte for byte, the swatch PNG of its own colors."""
    try:
        if path.suffix.lower() != ".png" or path.stat().st_size > MAX_SWATCH_BYTES:
            return False
        return Palette.load(path).encode(".png") == path.read_bytes()
    except (OSError, QuantizeError):
        return False
