"""What a fit is asked for."""

from dataclasses import dataclass, field, replace

import numpy as np

from quantize.choices import DEFAULT_COLORS, EffortName, SpaceName
from quantize.color.pixels import Colors
from quantize.fitting.effort import Effort, effort_for
from quantize.fitting.objective import hue_emphasis


def _no_colors() -> Colors:
    return np.empty((0, 4), np.uint8)


@dataclass(frozen=True)
class FitSettings:
    count: int = DEFAULT_COLORS
    finds_count: bool = False  # The picture decides the number of entries, and `count` is the most.
    space: SpaceName = "perceptual"
    effort: EffortName = "normal"
    attempts: int = 1
    seed: int = 0
    # Entries that stay as they are, and to which the pixels of exactly their color are mapped.
    kept: Colors = field(default_factory=_no_colors)
    # More entries that stay as they are, but which the mapping treats like any other.
    pinned: Colors = field(default_factory=_no_colors)
    offered: Colors | None = None  # A given palette, from which the entries are chosen.
    takes_all_offered: bool = False  # That palette is used whole, whatever the `count`.
    clear_is_extra: bool = False  # The entry for clear pixels does not count.
    for_mixing: bool = False  # The entries will be mixed, as by a dither, so they must enclose.
    hue_weight: float = 0.0  # Up to 1 where they will be seen as flat areas, in which hue shows.
    offered_was_fitted: bool = False  # The given palette is mapped to as a fitted one is.

    @property
    def hue_emphasis(self) -> float:
        """From 0 to 1; see `objective.py`. Where the picture decides the count, that is low."""
        if not self.is_perceptual:
            return 0
        return self.hue_weight * (1 if self.finds_count else hue_emphasis(self.max_entries))

    @property
    def is_perceptual(self) -> bool:
        """Whether pixels are weighted by how much they show, and flat colors are protected."""
        return self.space == "perceptual"

    @property
    def work(self) -> Effort:
        return effort_for("fast" if self.takes_all_offered else self.effort, self.space, self.count)

    @property
    def max_entries(self) -> int:
        """The most entries of the palette, apart from an extra one for clear pixels."""
        if self.offered is None:
            return self.count
        offered = len(self.offered) + len(self.kept)
        return offered if self.takes_all_offered else min(self.count, offered)

    def with_count(self, count: int) -> "FitSettings":
        return replace(self, count=count, finds_count=False, takes_all_offered=False)
