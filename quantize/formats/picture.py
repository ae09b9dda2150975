"""The one form that every input takes once it is read."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import IO, TYPE_CHECKING, Any, TypeAlias

from numpy.typing import NDArray
from PIL import Image

from quantize.color.pixels import Colors
from quantize.errors import QuantizeError
from quantize.options import DEFAULT_FPS, FormatName

if TYPE_CHECKING:
    from quantize.formats.read.opening import OpenFile

ImageSource: TypeAlias = (
    "str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes] | Image.Image "
    "| NDArray[Any] | OpenFile"
)
Source: TypeAlias = "ImageSource | Iterable[ImageSource]"  # Several are an animation's frames.
Dpi: TypeAlias = tuple[float, float]  # Across and down.

# The most colors that an indexed file holds.
MAX_INDEXED_COLORS = 256
# Milliseconds a frame when pages or arrays, which have no timing, become an animation.
DEFAULT_DURATION = 1000 / DEFAULT_FPS
# Milliseconds in a unit of a GIF's delays.
GIF_TICK = 10


@dataclass(frozen=True)
class Details:
    """What an output keeps of its input, apart from the pixels."""

    source_format: FormatName | None = None  # None if the format cannot be written.
    dpi: Dpi | None = None
    durations: tuple[float, ...] | None = None  # Milliseconds, one for each frame.
    plays: int = 0  # How many times an animation runs; 0 is forever.
    is_video: bool = False  # Whether still areas have the noise of a camera or a codec.

    def timing(self, frames: int) -> tuple[float, ...]:
        return self.durations or (DEFAULT_DURATION,) * frames


@dataclass
class Picture:
    """Upright sRGB pixels that share no memory with the input."""

    pixels: Colors  # (frames, height, width, 4), contiguous; a clear pixel is (0, 0, 0, 0).
    has_alpha: bool  # True only if some pixel is not opaque.
    details: Details


@dataclass(frozen=True)
class Header:
    """The size of an input, known without decoding it. Turning it upright may swap the sides."""

    width: int
    height: int
    frames: int
    source_format: FormatName | None
    is_footage: bool = False  # Whether it is a video, or stills that were joined.

    def check_page(self, place: int, size: tuple[int, int]) -> None:
        """Refuse a page, counted from 0, whose size is not that of the first."""
        if size != (self.width, self.height):
            raise QuantizeError(
                f"its pages differ in size (page {place + 1} is {size[0]}×{size[1]}, "
                f"not {self.width}×{self.height}); split it into one file a page"
            )
