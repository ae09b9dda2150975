"""The best effort is never worse than the normal one, by what it optimizes."""

import numpy as np
import pytest
from batch_helpers import slow
from scenes import badge, photo

from quantize import quantize
from quantize.mapping.mapped import FittedPalette
from quantize.options import Options
from quantize.resolving import resolve
from quantize.search.best import hue_cost
from quantize.settings import read_job

PICTURES = [photo()[::6, ::6], photo("coffee")[::6, ::6], badge()[::4, ::4]]
SEEDS = [0, *slow(1, 2, 3)]


def both(pixels, k, **options):
    return [quantize(pixels, k, effort=effort, **options) for effort in ("normal", "best")]


def gains(k, dither, seed):
    return [np.diff([it.score for it in both(p, k, dither=dither, seed=seed)]) for p in PICTURES]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("k", "dither"), [(64, None), (4, "diffusion"), (8, "ordered")])
def test_the_score_is_no_lower(k, dither, seed):
    assert min(gains(k, dither, seed)) >= 0


@pytest.mark.slow
@pytest.mark.parametrize(("k", "dither"), [(64, None), (4, "diffusion")])
def test_the_score_is_higher_on_average(k, dither):
    assert np.mean([gains(k, dither, seed) for seed in range(4)]) > 0


@pytest.mark.parametrize("seed", SEEDS)
def test_the_squared_error_is_no_higher(seed):
    for pixels in PICTURES[:2]:
        normal, best = both(pixels, 5, space="srgb", seed=seed)
        assert best.mse <= normal.mse


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("k", [6, 24])
def test_the_hue_cost_is_no_higher(k, seed):
    gains = []
    for pixels in PICTURES:
        job = read_job(pixels, resolve(Options(k=k, effort="best")))
        palettes = [FittedPalette(it.palette.rgba, None, None) for it in both(pixels, k, seed=seed)]
        normal, best = (hue_cost(job.histogram(), job.fit, it) for it in palettes)
        gains.append(normal - best)
    assert min(gains) >= 0 and sum(gains) > 0
