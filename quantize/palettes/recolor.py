"""Put other colors in place of those that the pixels were matched to."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from quantize.color.luma import LUMA
from quantize.color.pixels import Colors, palette_order
from quantize.palettes.palette import Palette, entries_in, named_like, names_at


class Recoloring(NamedTuple):
    given: Palette | None = None  # The palette that was matched against, which lends its names.
    inks: Palette | None = None  # What is written in place of each entry.

    @property
    def may_change_alpha(self) -> bool:
        return self.inks is not None and any((it.rgba[:, 3] < 255).any() for it in self if it)

    def palette_for(self, colors: Colors, shares: ArrayLike | None = None) -> Palette:
        """The palette that goes into the file, for pixels that were matched to `colors`."""
        given, inks = self
        if inks is None:
            return named_like(given, colors, shares)
        entries = _by_lightness(colors, len(inks)) if given is None else entries_in(given, colors)
        replaced = np.where(entries[:, None] < 0, colors, inks.rgba[entries])
        return Palette(replaced, shares, names_at(inks, entries))


def _by_lightness(colors: Colors, count: int) -> NDArray[np.intp]:
    """For each color one of `count` inks, from dark to light; -1 for a clear one.

    With inks to spare, each color takes the one nearest its own place between black and white.
    """
    order = palette_order(colors)
    order = order[colors[order, 3] > 0]
    ranks = np.arange(len(order))
    places = np.rint(colors[order, :3] @ LUMA / 255 * (count - 1)).astype(np.intp)
    entries = np.full(len(colors), -1, np.intp)
    entries[order] = ranks + np.maximum.accumulate(np.clip(places - ranks, 0, count - len(order)))
    return entries
