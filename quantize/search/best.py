"""What `effort="best"` adds in the perceptual space: trials that are judged by their score.

Palettes of equal squared error differ by several points, since what shows is the error that does
not average out between neighbors. So an undithered picture gets several fits, each weighted by
where that was so in the ones before. A diffused one gets a search over pixels and palette together.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from quantize.color.score import can_be_scored, score
from quantize.fitting.fit import fit
from quantize.fitting.histogram import SALIENCE, Histogram
from quantize.jit import Floats2, Floats3
from quantize.job import Job
from quantize.mapping.dither import Dither, map_pixels
from quantize.mapping.invariants import restore_invariants
from quantize.mapping.mapped import FittedPalette, Mapped
from quantize.mapping.nearest import map_to_nearest, unused_entries
from quantize.search.patches import PATCH, patch_errors
from quantize.search.refinement import refine

# Fits to try. With many colors each takes longer, and they differ less.
FEW_COLORS, FITS_FOR_FEW, FITS_FOR_MANY = 64, 14, 6
# A large picture gets as many as add up to this many pixels, and at least the reweighted ones.
TRIAL_PIXELS = 16_000_000
# The first fits, whose errors weight the later ones.
REWEIGHTINGS = 3
# A patch's weight is the share of its error that remains to this power, ...
PERSISTENCE_POWER = 0.75
# ... times the size of that remainder, over the picture's mean, to this one.
SIZE_POWER = 0.3
# Added to that share and to that size, so that no patch counts for nothing.
MIN_PERSISTENCE, MIN_SIZE = 0.05, 0.3
# The score hardly sees a wrong tint. A fit loses this many points for each unit by which the
# logarithm of its remaining error, as a 3-norm, is over that of the first fit.
ERROR_PENALTY = 100.0
# Times that the entries are moved, and sweeps over the pixels before each move.
ROUNDS, SWEEPS = 3, 2


class Scored(NamedTuple):
    score: float
    mapped: Mapped


def best_mapping(job: Job, histogram: Histogram) -> Mapped:
    pixels, palette, dither = job.picture.pixels, fit(histogram, job.fit), job.dither
    can_improve = job.fit.is_perceptual and not palette.is_exact and can_be_scored(pixels)
    if can_improve and dither is None and not palette.is_given:
        palette = best_palette(job, histogram, palette)
    mapped = map_pixels(pixels, palette, dither)
    # The search would erase any pattern but that of plain diffusion.
    return _best_dither(job, mapped) if can_improve and dither == Dither() else mapped


def _best_dither(job: Job, diffused: Mapped) -> Mapped:
    mapped = replace(diffused, indices=diffused.indices.copy())
    for number in range(ROUNDS + 1):
        mapped, moved = refine(mapped, SWEEPS)
        if number < ROUNDS and not mapped.palette.is_given:
            mapped = replace(mapped, palette=moved)
    return _better(_scored(job, diffused), _scored(job, restore_invariants(mapped))).mapped


def best_palette(job: Job, histogram: Histogram, first: FittedPalette) -> FittedPalette:
    has_few = len(first.colors) <= FEW_COLORS
    affordable = max(TRIAL_PIXELS // (job.picture.pixels.size // 4), REWEIGHTINGS + 1)
    fits = min(FITS_FOR_FEW if has_few else FITS_FOR_MANY, affordable)
    return better_palette(job, histogram, first, fits, moves=0 if has_few else ROUNDS)


def better_palette(
    job: Job, histogram: Histogram, first: FittedPalette, fits: int, moves: int
) -> FittedPalette:
    """The best of so many fits, the `first` among them, with its entries moved so many times."""
    pixels = job.picture.pixels
    latest = best = _scored(job, map_to_nearest(pixels, first))
    remaining, total = _errors(latest.mapped)
    first_norm, best_merit, factors = _norm(remaining), best.score, _factors(remaining, total)
    for number in range(1, fits):
        weighted = _reweighted(histogram, factors, pixels.shape[2])
        palette = fit(weighted, replace(job.fit, seed=job.fit.seed + number))
        latest = _scored(job, map_to_nearest(pixels, palette))
        remaining, total = _errors(latest.mapped)
        merit = latest.score - ERROR_PENALTY * max(np.log(_norm(remaining) / first_norm), 0)
        if merit > best_merit:
            best, best_merit = latest, merit
        if number < REWEIGHTINGS:
            factors = np.sqrt(factors * _factors(remaining, total))

    for _ in range(moves):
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


def _errors(mapped: Mapped) -> tuple[Floats2, Floats2]:
    return patch_errors(mapped.pixels, mapped.indices, mapped.palette.colors, mapped.palette.space)


def _norm(squares: Floats2) -> float:
    return float(np.cbrt(np.mean(squares * np.sqrt(squares)))) + 1e-12


def _factors(remaining: Floats2, total: Floats2) -> Floats2:
    remaining, total = _smoothed(np.stack([remaining, total]))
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
