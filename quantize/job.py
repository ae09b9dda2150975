"""One picture, and the settings of every stage that will work on it."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from quantize.choices import Compression, FormatName
from quantize.color.picture import Details, Picture
from quantize.fitting.histogram import Histogram, histogram_of
from quantize.fitting.settings import FitSettings
from quantize.jit import Floats2
from quantize.mapping.dither import Dither
from quantize.palettes.recolor import Recoloring


class Shaping(NamedTuple):
    """How areas of one color are formed, where those are the aim and not single pixels."""

    smooth: float = 0.0
    min_island: int | None = None  # In pixels.
    is_paintable: bool = False  # Whether every region must have room for its number.


class Output(NamedTuple):
    """How indices and their colors become a file."""

    format: FormatName
    compression: Compression
    details: Details
    recoloring: Recoloring


@dataclass(frozen=True)
class Job:
    source: Picture  # As the user gave it. Every figure compares with this.
    picture: Picture  # What is fitted and mapped: the source, as far as the output can show it.
    mask: Floats2 | None  # How much each pixel of a frame counts, at most 1.
    fit: FitSettings
    output: Output
    dither: Dither | None = None
    shaping: Shaping | None = None
    may_mix: bool = False  # Whether a search may mix colors in a pattern of its own.
    has_given_cap: bool = False  # Whether the user limited the colors, over all frames together.
    has_rounded_alpha: bool = False  # Whether `picture` lost soft edges that the source has.

    @property
    def may_shimmer(self) -> bool:
        """Whether noise in still areas is to be expected, or would show more than in the source."""
        has_look = self.dither or self.shaping or self.output.recoloring.inks
        return len(self.picture.pixels) > 1 and bool(has_look or self.picture.details.is_video)

    def histogram(self) -> Histogram:
        return histogram_of(self.picture.pixels, self.picture.has_alpha, self.fit, self.mask)

    def with_count(self, count: int) -> "Job":
        return replace(self, fit=self.fit.with_count(count))

    def with_dither(self, dither: Dither | None) -> "Job":
        return replace(self, dither=dither, fit=replace(self.fit, for_mixing=dither is not None))
