"""Each part of the best effort improves what it is there for."""

import numpy as np
import pytest
from scenes import linear, photo

from quantize import quantize

pytestmark = pytest.mark.slow
PICTURE = photo()[::4, ::4]


@pytest.mark.parametrize("constants", [["ROUNDS"], ["PERSISTENCE_POWER", "SIZE_POWER"]])
def test_moving_entries_and_reweighting_fits_each_raise_the_score(constants, monkeypatch):
    def mean_score():
        return np.mean([quantize(PICTURE, 64, effort="best", seed=it).score for it in range(4)])

    usual = mean_score()
    for name in constants:
        monkeypatch.setattr(f"quantize.search.best.{name}", 0)
    assert usual > mean_score() + 0.1


def test_the_sparse_dots_of_a_pale_tone_are_not_removed():
    pixels = PICTURE.copy()
    pixels[:48] = 250
    shown = quantize(pixels, palette="black white", dither="diffusion", effort="best").to_array()
    assert 1 - linear(shown[8:40]).mean() == pytest.approx(1 - linear(250), rel=0.4)


def test_a_refined_dither_is_not_much_farther_from_each_pixel():
    normal, best = (
        quantize(PICTURE, 64, dither="diffusion", effort=it) for it in ("normal", "best")
    )
    assert best.score > normal.score + 1
    assert best.mse < 1.1 * normal.mse


def test_entries_that_overshoot_get_farther_in_few_rounds(monkeypatch):
    def mean_score():
        options = {"dither": "diffusion", "effort": "best"}
        return np.mean([quantize(PICTURE, 128, seed=it, **options).score for it in range(4)])

    usual = mean_score()
    monkeypatch.setattr("quantize.search.refinement.OVERSHOOT", 1)
    assert usual > mean_score() + 0.05
