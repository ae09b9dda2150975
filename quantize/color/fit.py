"""From a histogram to a palette.

The search for good centers runs on a coarse grid, where an iteration takes microseconds, and a
last run of Lloyd on a fine one recovers the precision.
"""

from dataclasses import dataclass
from random import Random

import numpy as np

from quantize.color.effort import Effort
from quantize.color.emphasis import rescue_accents, with_flat_colors
from quantize.color.histogram import PIXELS, SALIENCE, Histogram
from quantize.color.opacity import snap_to_opaque
from quantize.color.pixels import Colors, is_opaque, pack, unpack
from quantize.color.remap import Matcher
from quantize.color.spaces import Space
from quantize.color.spread import spread
from quantize.engine.driver import best_of, search
from quantize.engine.grid import Grid
from quantize.engine.lloyd import Clustering, lloyd, residuals
from quantize.engine.points import Points
from quantize.jit import Floats2

# A grid with fewer cells than this for each color leaves k-means no choice to make.
LEAST_CELLS_PER_COLOR = 2
# Entries that the first of this many samples for each color use need no further proof of use.
QUICK_PROOF_PER_COLOR = 48


@dataclass(frozen=True)
class Recipe:
    space: Space
    perceptual: bool  # Weigh pixels by how much they show, and protect flat colors and accents.
    effort: Effort
    attempts: int
    seed: int
    locked: Colors  # Entries that must be there as they are.
    dithered: bool

    def points(self, histogram: Histogram) -> Points:
        salient = self.perceptual and self.effort.weighs_texture
        weights = histogram.weights[SALIENCE if salient else PIXELS]
        return Points.of_blocks(self.space.blocks(histogram.colors), len(weights), weights)


def fit(histogram: Histogram, count: int, recipe: Recipe) -> Colors:
    """Exactly `count` distinct colors: the locked ones, then ones that some pixel is nearest to.

    The histogram and the locked colors together must hold more colors than that.
    """
    space, locked = recipe.space, recipe.locked
    if len(locked) == count:
        return locked
    if space.alpha:
        histogram = histogram.visible()
    points, least = recipe.points(histogram), LEAST_CELLS_PER_COLOR * count
    grid = Grid.of(points).coarsened(recipe.effort.fine_cells, least)
    if grid.points.count < count:  # Too few to cluster. The repeats are replaced below.
        rows = np.concatenate([space.rows(locked), grid.points.rows()])
        centers = np.resize(rows, (count, space.dimensions))
    else:
        coarse = grid.coarsened(recipe.effort.coarse_cells, least).points
        if recipe.perceptual:
            locked = with_flat_colors(histogram, coarse, locked, count, space)
        centers = _cluster(coarse, grid.points, count, space.rows(locked), recipe)

    palette = space.colors(centers)
    palette[: len(locked)] = locked
    if space.alpha:
        snap_to_opaque(palette, len(locked), points, is_opaque(histogram.colors), space)
    if not ((histogram.colors ^ histogram.colors >> 8) & 0xFFFF).any():
        palette[len(locked) :, :3] = palette[len(locked) :, 1:2]  # Rounding must not tint grays.
    _replace_unused(palette, len(recipe.locked), histogram, points.weights[: points.count], space)
    return palette


def _cluster(coarse: Points, fine: Points, count: int, locked: Floats2, recipe: Recipe) -> Floats2:
    effort, random = recipe.effort, Random(recipe.seed)

    def attempt(_: int) -> Clustering:
        return search(coarse, count, effort.rounds, effort.settle, random, locked, len(locked))

    found = best_of(recipe.attempts, attempt)
    centers, fixed = found.centers, len(locked)
    if recipe.perceptual:
        centers, fixed = rescue_accents(coarse, found, recipe.space, effort.settle, fixed)
    centers = lloyd(fine, centers, effort.polish, fixed).centers
    return spread(coarse, centers, fixed) if recipe.dithered else centers


def _replace_unused(
    palette: Colors, locked: int, histogram: Histogram, weights: np.ndarray, space: Space
) -> None:
    """Rounding can leave an entry a repeat, or nobody's nearest. The worst-served color takes it.

    A pixel's own color stays in use for good, so this ends.
    """
    colors = histogram.colors
    step = max(1, len(colors) // (QUICK_PROOF_PER_COLOR * len(palette)))
    while True:
        sample = np.ascontiguousarray(colors[::step])
        labels = Matcher(palette, space).match(sample)
        unused = np.flatnonzero(np.bincount(labels, minlength=len(palette))[locked:] == 0) + locked
        if not len(unused):
            return
        if step == 1:
            distances = residuals(space.blocks(colors), space.rows(palette), labels)
            missing = ~np.isin(colors, pack(palette))
            wanting, entries = np.unique(colors[missing], return_inverse=True)
            errors = np.bincount(entries, (distances[: len(colors)] * weights)[missing])
            worst = wanting[np.argsort(-errors, kind="stable")[: len(unused)]]
            if not len(worst):  # Every pixel already has its own color.
                return
            palette[unused[: len(worst)]] = unpack(worst)
        step = 1
