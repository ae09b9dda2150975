"""What `effort="best"` adds: more trials, judged on the picture, and `normal`'s among them.

Where the score is the judge, palettes of equal squared error differ by several points, since what
shows is the error that does not average out between neighbors. So an undithered picture gets
several fits, each weighted by where that was so in the ones before. A diffused one gets a search
over pixels and palette together.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from quantize.color.cost import cheapest
from quantize.color.pixels import Colors
from quantize.color.score import can_be_scored, score
from quantize.color.spaces import Space
from quantize.fitting.fit import fit, suited_to
from quantize.fitting.histogram import SALIENCE, Histogram
from quantize.fitting.objective import fitting_space
from quantize.fitting.settings import FitSettings
from quantize.jit import Floats2, Floats3
from quantize.job import Job
from quantize.mapping.dither import Dither, map_pixels
from quantize.mapping.invariants import restore_invariants
from quantize.mapping.mapped import FittedPalette, Mapped
from quantize.mapping.nearest import map_to_nearest, remap, unused_entries
from quantize.search.patches import PATCH, patch_errors
from quantize.search.refinement import refine

# Fits that are judged by their hue cost. Each is quick, since no pixel is mapped.
HUE_FITS = 12
# Fits that are judged by their score.
SCORED_FITS = 5
# The next fit weights a patch by the share of its error that does not average out, to this power.
PERSISTENCE_POWER = 0.75
# It also weights it by the size of that remainder, over the picture's mean, to this power.
SIZE_POWER = 0.3
# These are added to that share and to that size, so that no patch counts for nothing.
MIN_PERSISTENCE, MIN_SIZE = 0.05, 0.3
# Times that the entries are moved, and sweeps over a dither's pixels before each move.
ROUNDS, SWEEPS = 3, 2


class Scored(NamedTuple):
    score: float
    mapped: Mapped


def choose_palette(job: Job, histogram: Histogram) -> FittedPalette:
    settings, pixels = job.fit, job.picture.pixels
    first = fit(histogram, settings)
    if first.is_exact or settings.takes_all_offered:
        return first
    normal = replace(job, fit=replace(settings, effort="normal"))
    palettes = [first, fit(normal.histogram(), normal.fit)]
    if settings.hue_emphasis and first.is_fitted:
        seeds = range(settings.seed + 1, settings.seed + HUE_FITS)
        palettes += [fit(histogram, replace(settings, seed=seed)) for seed in seeds]
        return min(palettes, key=partial(hue_cost, histogram, settings))
    if not settings.is_perceptual or not can_be_scored(pixels):
        return min(palettes, key=lambda it: _squared_error(pixels, it.colors, first.space))
    first = max(palettes, key=lambda it: _scored(job, map_pixels(pixels, it, job.dither)).score)
    return better_palette(job, histogram, first) if first.is_fitted and not job.dither else first


def hue_cost(histogram: Histogram, settings: FitSettings, palette: FittedPalette) -> float:
    """What a fit with hue emphasis minimizes."""
    space = fitting_space(suited_to(histogram, settings).hue_emphasis, histogram.has_alpha)
    rows = space.rows(palette.colors)
    costs = cheapest(space.points(histogram.colors), rows, space.hue_penalty)[1]
    return float(costs @ histogram.weights_for(settings))


def _squared_error(pixels: Colors, colors: Colors, space: Space) -> float:
    indices = remap(pixels, colors, space)
    return float(patch_errors(pixels, indices, colors, space)[1].sum(dtype=np.float64))


def improve_dither(job: Job, diffused: Mapped) -> Mapped:
    """Only plain diffusion is improved, since the search would erase any other pattern."""
    is_plain = job.dither == Dither() and job.fit.is_perceptual
    if not is_plain or diffused.palette.is_exact or not can_be_scored(diffused.pixels):
        return diffused
    mapped = replace(diffused, indices=diffused.indices.copy())
    for number in range(ROUNDS + 1):
        mapped, moved = refine(mapped, SWEEPS)
        if number < ROUNDS and not mapped.palette.is_given:
            mapped = replace(mapped, palette=moved)
    return _better(_scored(job, diffused), _scored(job, restore_invariants(mapped))).mapped


def better_palette(job: Job, histogram: Histogram, first: FittedPalette) -> FittedPalette:
    """The best of several fits, the `first` among them, with its entries then moved."""
    pixels = job.picture.pixels
    best = latest = _scored(job, map_to_nearest(pixels, first))
    factors = _factors(latest.mapped)
    for number in range(1, SCORED_FITS):
        weighted = _reweighted(histogram, factors, pixels.shape[2])
        palette = fit(weighted, replace(job.fit, seed=job.fit.seed + number))
        latest = _scored(job, map_to_nearest(pixels, palette))
        best, factors = _better(best, latest), np.sqrt(factors * _factors(latest.mapped))
    for _ in range(ROUNDS):
        moved = refine(best.mapped, sweeps=0)[1]
        best = _better(best, _scored(job, map_to_nearest(pixels, moved.in_order()[0])))
    return best.mapped.palette


def _scored(job: Job, mapped: Mapped) -> Scored:
    found = score(mapped.pixels, mapped.indices, mapped.palette.colors, job.picture.has_alpha)
    assert found is not None
    return Scored(found, mapped)


def _better(safe: Scored, other: Scored) -> Scored:
    """A moved entry can lose all its pixels, which no score makes up for."""
    palette = other.mapped.palette
    unused = unused_entries(other.mapped.indices, len(palette.colors)) & ~palette.is_kept
    return other if other.score > safe.score and (palette.is_given or not unused.any()) else safe


def _factors(mapped: Mapped) -> Floats2:
    pixels, palette = mapped.pixels, mapped.palette
    errors = patch_errors(pixels, mapped.indices, palette.colors, palette.space)
    remaining, total = _smoothed(np.stack(errors))
    persistence = remaining / (total + 1e-12) + MIN_PERSISTENCE
    size = remaining / (remaining.mean() + 1e-12) + MIN_SIZE
    return np.asarray(persistence**PERSISTENCE_POWER * size**SIZE_POWER, np.float32)


def _smoothed(maps: Floats3) -> Floats3:
    """The sums over squares of three patches a side."""
    padded = np.pad(maps, ((0, 0), (1, 1), (1, 1)), "edge")
    across = padded[..., :-2] + padded[..., 1:-1] + padded[..., 2:]
    return np.asarray(across[:, :-2] + across[:, 1:-1] + across[:, 2:])


def _reweighted(histogram: Histogram, factors: Floats2, width: int) -> Histogram:
    assert histogram.positions is not None
    row, column = np.divmod(histogram.positions, width)
    weights = histogram.weights.copy()
    weights[SALIENCE] *= factors[row // PATCH, column // PATCH]
    return replace(histogram, weights=weights)
