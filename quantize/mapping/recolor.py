"""Put other colors in place of those that the pixels were matched to."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from quantize.color.luma import LUMA
from quantize.color.pixels import Colors
from quantize.job import ResolvedOptions
from quantize.mapping.mapped import palette_order
from quantize.palette import Palette, entries_in, named_like, names_at


def written_palette(
    colors: Colors, options: ResolvedOptions, shares: ArrayLike | None = None
) -> Palette:
    """The palette that goes into the file, for pixels that were matched to `colors`."""
    inks = options.recolor
    if inks is None:
        return named_like(options.palette, colors, shares)
    if options.palette is None:
        entries = _by_lightness(colors, len(inks))
    else:
        entries = entries_in(options.palette, colors)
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
