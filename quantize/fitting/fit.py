"""From a histogram to a palette.

The search for good centers runs on a coarse grid, where an iteration takes microseconds, and a
last run of Lloyd on a fine one recovers the precision.
"""

from dataclasses import dataclass
from random import Random

import numpy as np

from quantize.color.pixels import Colors, is_opaque, pack, unpack
from quantize.color.spaces import Space
from quantize.engine.driver import best_of, search
from quantize.engine.grid import Grid
from quantize.engine.lloyd import Clustering, lloyd, residuals
from quantize.engine.points import Points
from quantize.fitting.effort import Effort
from quantize.fitting.emphasis import search_with_accents, stretched, vivid
from quantize.fitting.flat import with_flat_colors, with_inks, with_steps
from quantize.fitting.histogram import PIXELS, SALIENCE, Histogram
from quantize.fitting.opacity import snap_to_opaque
from quantize.fitting.spread import spread
from quantize.jit import Floats1, Floats2, Ints1
from quantize.mapping.mapped import palette_order
from quantize.mapping.nearest import match

# A grid with fewer cells than this for each color leaves k-means no choice to make.
MIN_CELLS_PER_COLOR = 2
# With more colors than this, no entry is shared by enough hues to be drab.
MAX_DRAB_COLORS = 48
# Unused entries are rare, so only this many samples for each color are checked at first.
FIRST_CHECK_PER_COLOR = 48


@dataclass(frozen=True)
class FitSettings:
    space: Space
    perceptual: bool  # Weigh pixels by how much they show, and protect flat colors and accents.
    effort: Effort
    attempts: int
    seed: int
    locked: Colors  # Entries that must be there as they are.
    dithered: bool

    def weights(self, histogram: Histogram) -> Floats1:
        salient = self.perceptual and self.effort.weighs_texture
        return np.asarray(histogram.weights[SALIENCE if salient else PIXELS])


def fit(histogram: Histogram, count: int, settings: FitSettings) -> tuple[Colors, Colors]:
    """Exactly `count` distinct colors, each locked or some pixel's nearest, and the locked ones.

    The histogram and the locked colors together must hold more colors than that.
    """
    locked = settings.locked
    space = stretched(settings.space) if settings.perceptual else settings.space
    if len(locked) == count:
        return locked[palette_order(locked)], locked
    if settings.perceptual:
        locked = with_inks(histogram, locked, count)
    if space.alpha:
        histogram = histogram.visible()
    weights = settings.weights(histogram)
    points, least = space.points(histogram.colors, weights), MIN_CELLS_PER_COLOR * count
    grid = Grid.of(points).coarsened(settings.effort.fine_cells.at(count), least)
    if len(locked) == count:
        centers = space.rows(locked)
    elif grid.points.count < count:  # Too few to cluster. The repeats are replaced below.
        rows = np.concatenate([space.rows(locked), grid.points.rows()])
        centers = np.resize(rows, (count, space.dimensions))
    else:
        coarse = grid.coarsened(settings.effort.coarse_cells.at(count), least).points
        if settings.perceptual:
            locked = with_flat_colors(histogram, coarse, locked, count, space)
            locked = with_steps(histogram, locked, count)
        centers = _cluster(coarse, grid.points, count, space.rows(locked), settings)

    palette = space.colors(centers)
    palette[: len(locked)] = locked
    if space.alpha:
        snap_to_opaque(palette, len(locked), points, is_opaque(histogram.colors), space)
    if not ((histogram.colors ^ (histogram.colors >> 8)) & 0xFFFF).any():
        palette[len(locked) :, :3] = palette[len(locked) :, 1:2]  # Rounding must not tint grays.
    kept = len(settings.locked)
    return with_every_entry_used(palette, kept, histogram.colors, weights, settings.space), locked


def _cluster(
    coarse: Points, fine: Points, count: int, locked: Floats2, settings: FitSettings
) -> Floats2:
    effort, random = settings.effort, Random(settings.seed)

    def attempt(_: int) -> Clustering:
        if settings.perceptual:
            return search_with_accents(
                coarse, count, effort.rounds, effort.search_stop, random, locked
            )
        return search(coarse, count, effort.rounds, effort.search_stop, random, locked, len(locked))

    found = lloyd(fine, best_of(settings.attempts, attempt).centers, effort.final_stop, len(locked))
    if settings.dithered:
        return spread(coarse, found.centers, len(locked), effort.spread_steps)
    if settings.perceptual and effort.weighs_texture and count <= MAX_DRAB_COLORS:
        return vivid(coarse, found.centers)
    return found.centers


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
