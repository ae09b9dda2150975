"""The one form that every input takes once it is read."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import IO, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from quantize.options import FormatName

ImageSource: TypeAlias = (
    "str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes] | Image.Image "
    "| NDArray[Any]"
)
Pixels: TypeAlias = NDArray[np.uint8]  # (..., 4) RGBA with straight alpha.
Indices: TypeAlias = NDArray[np.uint8] | NDArray[np.uint16]

# The most colors that an indexed file holds.
MAX_INDEXED_COLORS = 256
# Milliseconds a frame when pages or arrays, which have no timing, become an animation.
DEFAULT_DURATION = 100.0


@dataclass(frozen=True)
class Details:
    """What is carried from an input to its output beside the pixels."""

    source_format: FormatName | None = None  # Only a format that can be written.
    dpi: tuple[float, float] | None = None
    durations: tuple[float, ...] | None = None  # Milliseconds, one for each frame.
    plays: int = 0  # How many times an animation runs; 0 is forever.

    def timing(self, frames: int) -> tuple[float, ...]:
        return self.durations or (DEFAULT_DURATION,) * frames


@dataclass
class Picture:
    """Upright sRGB pixels that share no memory with the input."""

    pixels: Pixels  # (frames, height, width, 4), contiguous; a clear pixel is (0, 0, 0, 0).
    has_alpha: bool  # True only if some pixel is not opaque.
    details: Details


@dataclass(frozen=True)
class Header:
    """The size of an input as it is stored, known without decoding it."""

    width: int
    height: int
    frames: int
    source_format: FormatName | None
