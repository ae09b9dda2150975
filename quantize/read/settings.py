"""What is asked of a reader. The options import this, so it imports nothing slow."""

import math
from typing import NamedTuple

from quantize.choices import DEFAULT_MAX_PIXELS

Background = tuple[int, ...] | None  # Opaque RGBA.


class Scaling(NamedTuple):
    """What `resize` and `fit` ask for: a factor, or else at least one side."""

    factor: float | None = None
    width: int | None = None
    height: int | None = None
    covers: bool = False  # Crop to exactly both sides.
    may_enlarge: bool = True


class Timing(NamedTuple):
    """What `fps` and `trim` ask for."""

    fps: float | None = None
    start: float = 0.0  # In seconds.
    end: float = math.inf


class ReadSettings(NamedTuple):
    scaling: Scaling | None = None
    timing: Timing = Timing()
    max_pixels: int = DEFAULT_MAX_PIXELS  # Over all the frames that are kept.
    background: Background = None
