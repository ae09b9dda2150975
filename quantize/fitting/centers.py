"""Cluster a histogram.

The search for good centers runs on a coarse grid, where an iteration takes microseconds, and a
last run of Lloyd's algorithm on a fine one recovers the precision.
"""

from random import Random
from typing import NamedTuple

import numpy as np

from quantize.color.pixels import Colors
from quantize.color.spaces import Space
from quantize.engine.driver import best_of
from quantize.engine.grid import Grid
from quantize.engine.lloyd import Clustering, Stop, lloyd
from quantize.engine.points import Points
from quantize.engine.refine import refine
from quantize.engine.seeding import seed
from quantize.fitting.accents import with_accents
from quantize.fitting.descent import descend
from quantize.fitting.flat import with_flat_colors, with_inks, with_steps
from quantize.fitting.histogram import Histogram
from quantize.fitting.objective import fitting_space
from quantize.fitting.settings import FitSettings
from quantize.fitting.spread import spread
from quantize.fitting.vividness import vivid
from quantize.jit import Floats2

# A grid with fewer cells than this for each color leaves k-means no choice to make.
MIN_CELLS_PER_COLOR = 2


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
        space = fitting_space(settings.hue_emphasis, space.alpha)
        locked = with_inks(histogram, locked, count)
    if space.alpha:
        histogram = histogram.visible()
    points = space.points(histogram.colors, histogram.weights_for(settings))
    least = MIN_CELLS_PER_COLOR * count
    # Entries that will be made vivid need no fine grid.
    cells = work.coarse_cells if settings.hue_emphasis else work.fine_cells
    grid = Grid.of(points).coarsened(cells.at(count), least)
    if len(locked) == count:
        centers = space.rows(locked)
    elif grid.points.count < count:  # Too few to cluster. The repeats are replaced when settled.
        rows = np.concatenate([space.rows(locked), grid.points.rows()])
        centers = np.resize(rows, (count, space.dimensions))
    else:
        is_coarse = cells is work.coarse_cells
        coarse = (grid if is_coarse else grid.coarsened(work.coarse_cells.at(count), least)).points
        if settings.is_perceptual:
            locked = with_flat_colors(histogram, coarse, locked, count, space)
            locked = with_steps(histogram, locked, count)
        centers = _cluster(coarse, grid.points, space.rows(locked), space.hue_penalty, settings)
    return Centers(centers, locked, space, histogram, points)


def _cluster(
    coarse: Points, fine: Points, locked: Floats2, penalty: float, settings: FitSettings
) -> Floats2:
    work, random, held = settings.work, Random(settings.seed), len(locked)

    def improve(
        centers: Floats2, held: int = held, points: Points = coarse, stop: Stop = work.search_stop
    ) -> Clustering:
        if penalty:
            return descend(points, centers, stop, held, penalty)
        return lloyd(points, centers, stop, held)

    def attempt(_: int) -> Clustering:
        start = improve(seed(coarse, settings.count, random, locked))
        return refine(coarse, start, work.rounds, improve, random, len(locked))

    found = best_of(settings.attempts, attempt)
    if settings.is_perceptual and work.rounds:
        found, held = with_accents(coarse, found, held, improve, bool(penalty))
    if settings.hue_emphasis:
        centers = vivid(coarse, found, settings.hue_emphasis)
        centers[:held] = found.centers[:held]
        return centers
    centers = improve(found.centers, held, fine, work.final_stop).centers
    return spread(coarse, centers, held, work.spread_steps) if settings.for_mixing else centers
