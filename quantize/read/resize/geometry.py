"""Which part of a picture is kept, and at what size. Fractions keep every edge exact."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import NamedTuple

from quantize.color.picture import Dpi
from quantize.read.settings import Scaling

# The DPIs that every writer can store: from one dot a meter, which is the unit of PNG and BMP, to
# what the 32 bits of TIFF hold in hundredths.
WRITABLE_DPI = (0.0254, 4e7)

Size = tuple[int, int]  # Width and height.


class Axis(NamedTuple):
    """One direction of a resize: the source from `start` to `stop` becomes so many `pixels`."""

    length: int  # The source's pixels in this direction.
    start: Fraction
    stop: Fraction
    pixels: int

    @property
    def step(self) -> Fraction:
        """The number of source pixels that make one resized pixel."""
        return (self.stop - self.start) / self.pixels


class Geometry(NamedTuple):
    """A resize of upright pictures of one size."""

    across: Axis
    down: Axis

    @classmethod
    def of(cls, scaling: Scaling | None, width: int, height: int) -> Geometry:
        scaling = scaling or Scaling(1)
        if scaling.factor:
            scale = Fraction(scaling.factor).limit_denominator()
        else:
            sides = ((scaling.width, width), (scaling.height, height))
            scales = [Fraction(wanted, side) for wanted, side in sides if wanted]
            scale = max(scales) if scaling.covers else min(scales)
        if not scaling.may_enlarge:
            scale = min(scale, Fraction(1))
        if scaling.covers and scaling.width and scaling.height:
            return cls(_middle(width, scaling.width, scale), _middle(height, scaling.height, scale))
        return cls(_whole(width, scale), _whole(height, scale))

    @property
    def source_size(self) -> Size:
        return self.across.length, self.down.length

    @property
    def size(self) -> Size:
        return self.across.pixels, self.down.pixels

    @property
    def changes_nothing(self) -> bool:
        return self.size == self.source_size

    @property
    def shrinks(self) -> bool:
        """Whether it scales down or crops, and enlarges in neither direction."""
        return not self.changes_nothing and all(axis.step >= 1 for axis in self)

    def reduced(self, factor: int, reversals: tuple[bool, bool]) -> Geometry:
        """The same resize, of a source whose pixels were merged `factor` at a time each way.

        The last merged pixel may reach past the picture. In a reversed direction, it comes first.
        """
        axes = []
        for axis, is_reversed in zip(self, reversals, strict=True):
            length = math.ceil(axis.length / factor)
            overhang = length * factor - axis.length if is_reversed else 0
            start, stop = ((edge + overhang) / factor for edge in (axis.start, axis.stop))
            axes.append(Axis(length, start, stop, axis.pixels))
        return Geometry(*axes)

    def scaled_dpi(self, dpi: Dpi | None) -> Dpi | None:
        """The DPI at which what is kept prints as large as before, if a file can state that."""
        if dpi is None:
            return None
        across, down = (dots / axis.step for dots, axis in zip(dpi, self, strict=True))
        lowest, highest = WRITABLE_DPI
        is_writable = lowest <= across <= highest and lowest <= down <= highest
        return (across, down) if is_writable else None


def _whole(length: int, scale: Fraction) -> Axis:
    count = max(1, math.floor(length * scale + Fraction(1, 2)))
    return Axis(length, Fraction(0), Fraction(length), count)


def _middle(length: int, count: int, scale: Fraction) -> Axis:
    margin = (length * scale - count) / 2  # In resized pixels.
    if scale.denominator == 1:  # The two grids can line up, and half a pixel would only blur.
        margin = Fraction(math.floor(margin))
    return Axis(length, margin / scale, (margin + count) / scale, count)
