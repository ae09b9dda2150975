"""The one form that every input takes once it is read."""

from dataclasses import dataclass
from typing import TypeAlias

from quantize.choices import DEFAULT_FPS, FormatName
from quantize.color.pixels import Colors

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
