"""From centers, which may lie anywhere, to entries that a file can hold."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from quantize.color.pixels import Colors, are_gray, is_opaque, pack, palette_order, unpack
from quantize.color.spaces import Space
from quantize.engine.lloyd import residuals
from quantize.engine.nearest import nearest
from quantize.engine.points import Points
from quantize.jit import Floats1, Floats2, Ints1
from quantize.mapping.mapped import FittedPalette
from quantize.mapping.nearest import match

# Unused entries are rare, so only this many samples for each color are checked at first.
FIRST_CHECK_PER_COLOR = 48


def settle(centers: Floats2, space: Space, is_gray: bool) -> Colors:
    """The color that stands for each center. Every fitted entry gets its value here."""
    colors = space.colors(centers)
    if is_gray:  # Rounding must not tint a gray picture.
        colors[:, :3] = colors[:, 1:2]
    return colors


def moved_to(palette: FittedPalette, centers: Floats2, space: Space) -> FittedPalette:
    """The palette with its free opaque entries at these `centers`, as far as they stay distinct."""
    old = pack(palette.colors)
    new = pack(settle(centers, space, are_gray(old)))
    firsts = np.unique(np.concatenate([old, new]), return_index=True)[1]
    is_unclaimed = np.isin(len(old) + np.arange(len(old)), firsts)
    moves = is_unclaimed & is_opaque(old) & ~palette.is_locked
    return replace(palette, colors=unpack(np.where(moves, new, old)))


def with_opaque_entries(
    palette: Colors, locked: int, points: Points, opaque: NDArray[np.bool_], space: Space
) -> Colors:
    """Make each entry opaque whose opaque pixels would lose more by leaving than the rest do.

    Opaque pixels may only take opaque entries, but a cluster that mixes them with translucent
    ones has a translucent mean.
    """
    if not opaque.any():
        return palette
    palette, solid = palette.copy(), palette.copy()
    solid[locked:, 3] = 255
    labels = nearest(points, space.rows(palette))[0]
    weights = points.weights

    def cost(colors: Colors) -> np.ndarray:
        return nearest(points, space.rows(colors))[1] * weights

    def by_entry(amounts: np.ndarray) -> np.ndarray:
        return np.bincount(labels, amounts, len(palette))

    shares = by_entry(weights * opaque) / np.maximum(by_entry(weights), 1e-30)
    palette[shares > 0.5] = solid[shares > 0.5]
    if not is_opaque(pack(palette)).any():
        chosen = locked + shares[locked:].argmax()
        palette[chosen] = solid[chosen]
    leaving = by_entry(cost(palette[is_opaque(pack(palette))]) * opaque + cost(palette) * ~opaque)
    staying = by_entry(residuals(points, space.rows(solid), labels) * weights)
    worth = (staying < leaving) & (shares > 0)
    palette[worth] = solid[worth]
    return palette


def with_every_entry_used(
    palette: Colors, locked: int, colors: Ints1, weights: Floats1, space: Space
) -> Colors:
    """The palette in its final order, with the worst-served colors in place of unused entries.

    Rounding can leave an entry a repeat, or nobody's nearest. Ties go to the earlier entry, so use
    is checked in the final order. A pixel's own color stays in use for good, so this ends.
    """
    is_free = np.arange(len(palette)) >= locked
    step = max(1, len(colors) // (FIRST_CHECK_PER_COLOR * len(palette)))
    while True:
        order = palette_order(palette)
        palette, is_free = palette[order], is_free[order]
        labels = match(np.ascontiguousarray(colors[::step]), palette, space)
        unused = np.flatnonzero(is_free & (np.bincount(labels, minlength=len(palette)) == 0))
        if not len(unused):
            return palette
        if step == 1:
            distances = residuals(space.points(colors), space.rows(palette), labels)
            missing = ~np.isin(colors, pack(palette))
            wanting, entries = np.unique(colors[missing], return_inverse=True)
            errors = np.bincount(entries, (distances * weights)[missing])
            worst = wanting[np.argsort(-errors, kind="stable")[: len(unused)]]
            if not len(worst):  # Every pixel already has its own color.
                return palette
            palette[unused[: len(worst)]] = unpack(worst)
        step = 1
