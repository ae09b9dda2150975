"""The names and limits that options share with the stages. It imports nothing slow."""

from typing import Literal

SpaceName = Literal["perceptual", "srgb", "lab", "mahalanobis"]
EffortName = Literal["fast", "normal", "best"]
# How hard a file is compressed: as the effort says, or "tight" when size is the aim.
Compression = Literal[EffortName, "tight"]
DitherMethod = Literal["diffusion", "atkinson", "ordered", "blue-noise"]  # Without the aliases.
FormatName = Literal["png", "gif", "webp", "tiff", "bmp", "svg"]

DEFAULT_COLORS = 16
MAX_COLORS = 4096
DEFAULT_MAX_PIXELS = 500_000_000
# Frames a second for stills, pages and arrays, which have no timing.
DEFAULT_FPS = 10
# The highest rate that is kept of a video, unless one is given. A frame is then four GIF ticks.
MAX_VIDEO_FPS = 25
