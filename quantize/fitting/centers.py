"""Cluster a histogram.

The search for good centers runs on a coarse grid, where an iteration takes microseconds, and a
last run of Lloyd's algorithm on a fine one recovers the precision.
"""

from random import Random
from typing import NamedTuple

import numpy as np

from quantize.color.pixels import Colors
from quantize.color.spaces import Space
from quantize.engine.driver import best_of, search
from quantize.engine.grid import Grid
from quantize.engine.lloyd import Clustering, lloyd
from quantize.engine.points import Points
from quantize.fitting.emphasis import search_with_accents, stretched, vivid
from quantize.fitting.flat import with_flat_colors, with_inks, with_steps
from quantize.fitting.histogram import Histogram
from quantize.fitting.settings import FitSettings
from quantize.fitting.spread import spread
from quantize.jit import Floats2

# A grid with fewer cells than this for each color leaves k-means no choice to make.
MIN_CELLS_PER_COLOR = 2
# With more colors than this, no entry is shared by enough hues to be drab.
MAX_DRAB_COLORS = 48


class Centers(NamedTuple):
    centers: Floats2  # The locked ones come first.
    locked: Colors  # Those that were required, then a graphic's inks and flat colors.
    space: Space
    histogram: Histogram  # The visible samples, which were clustered.
    points: Points  # Those samples in the space.


def find_centers(
    histogram: Histogram, locked: Colors, space: Space, settings: FitSettings
) -> Centers:
    count, work = settings.count, settings.work
    if settings.is_perceptual:
        space, locked = stretched(space), with_inks(histogram, locked, count)
    if space.alpha:
        histogram = histogram.visible()
    points = space.points(histogram.colors, histogram.weights_for(settings))
    least = MIN_CELLS_PER_COLOR * count
    grid = Grid.of(points).coarsened(work.fine_cells.at(count), least)
    if len(locked) == count:
        centers = space.rows(locked)
    elif grid.points.count < count:  # Too few to cluster. The repeats are replaced when settled.
        rows = np.concatenate([space.rows(locked), grid.points.rows()])
        centers = np.resize(rows, (count, space.dimensions))
    else:
        coarse = grid.coarsened(work.coarse_cells.at(count), least).points
        if settings.is_perceptual:
            locked = with_flat_colors(histogram, coarse, locked, count, space)
            locked = with_steps(histogram, locked, count)
        centers = _cluster(coarse, grid.points, space.rows(locked), settings)
    return Centers(centers, locked, space, histogram, points)


def _cluster(coarse: Points, fine: Points, locked: Floats2, settings: FitSettings) -> Floats2:
    count, work, random = settings.count, settings.work, Random(settings.seed)

    def attempt(_: int) -> Clustering:
        if settings.is_perceptual:
            return search_with_accents(coarse, count, work.rounds, work.search_stop, random, locked)
        return search(coarse, count, work.rounds, work.search_stop, random, locked, len(locked))

    found = lloyd(fine, best_of(settings.attempts, attempt).centers, work.final_stop, len(locked))
    if settings.for_mixing:
        return spread(coarse, found.centers, len(locked), work.spread_steps)
    if settings.is_perceptual and work.weighs_texture and count <= MAX_DRAB_COLORS:
        return vivid(coarse, found.centers)
    return found.centers
