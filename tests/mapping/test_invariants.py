"""The repairs behind what always holds, each on an input that needs it."""

from typing import get_args

import numpy as np
import pytest
from scenes import noise, photo

from quantize import quantize
from quantize.choices import DitherMethod
from quantize.color.spaces import named_space
from quantize.fitting.histogram import histogram_of
from quantize.fitting.settings import FitSettings
from quantize.fitting.settle import with_every_entry_used
from quantize.mapping.invariants import restore_invariants
from quantize.mapping.mapped import FittedPalette, Mapped

SRGB = named_space("srgb", False)


def grays(*levels):
    return np.array([(level, level, level, 255) for level in levels], np.uint8).reshape(-1, 4)


def restored(levels, indices, palette, kept=(), **flags):
    pixels = np.array([grays(*frame) for frame in levels])[:, None]
    palette = FittedPalette(grays(*palette), grays(*kept), SRGB, **flags)
    mapped = restore_invariants(Mapped(pixels, palette, np.array(indices, np.uint8)[:, None]))
    return mapped.indices[:, 0].tolist()


def test_unused_and_repeated_entries_go_to_the_worst_served_colors():
    histogram = histogram_of(grays(0, 10, 100, 103, 200)[None, None], False, FitSettings(4))
    palette = with_every_entry_used(
        grays(255, 2, 2, 102, 240), 1, histogram.colors, histogram.pixels, SRGB
    )
    assert palette[:, 0].tolist() == [2, 10, 102, 200, 255]  # 255 is locked.


def test_an_entry_that_a_dither_passed_over_takes_back_its_pixels():
    assert restored([[0, 90, 110, 200]], [[0, 0, 2, 2]], (0, 100, 200)) == [[0, 1, 1, 2]]
    # Taking them back can empty another entry in turn.
    assert restored([[0, 90, 200]], [[0, 2, 0]], (0, 100, 200)) == [[0, 1, 2]]
    assert restored([[0, 90, 200]], [[0, 0, 2]], (0, 100, 200), is_given=True) == [[0, 0, 2]]


def test_kept_colors_and_still_pixels_are_restored_after_any_method():
    assert restored([[0, 100, 99]], [[0, 0, 0]], (0, 100), kept=[100]) == [[0, 1, 0]]
    assert restored([[40, 50], [40, 60]], [[0, 1], [1, 0]], (0, 100)) == [[0, 1], [0, 0]]


def test_despeckling_renumbers_the_entries_that_are_left():
    colors = np.unique(noise(1, 300)[0], axis=0)
    pixels = colors[:40].repeat(4, axis=0)[None].repeat(8, axis=0)
    speckled = pixels.copy()
    speckled[2, 1::4], speckled[5, 2::4] = colors[40:80], colors[80:120]
    result = quantize(speckled, 300, despeckle=2)
    assert np.array_equal(result.to_array(), pixels)
    assert (len(result.palette), result.indices.max()) == (40, 39)


def test_indices_narrow_once_despeckling_leaves_few_colors():
    pixels = np.full((60, 60, 3), 255, np.uint8)
    pixels[1::3, 1::3] = noise(20, 20)
    result = quantize(pixels, 500, despeckle=2)
    assert (result.palette.hex, result.indices.dtype) == (["#ffffff"], np.uint8)


@pytest.mark.parametrize(
    "method",
    [{"quality": 70}, {"max_size": 2500}, *({"dither": name} for name in get_args(DitherMethod))],
)
@pytest.mark.parametrize("translucent", ["#00000000", "#80808080"])
@pytest.mark.parametrize("pixels", [photo()[::6, ::6], photo()[::11, ::11, 1]], ids=["rgb", "gray"])
def test_an_opaque_picture_never_takes_a_translucent_entry(pixels, translucent, method):
    assert (quantize(pixels, 200, keep=translucent, **method).to_array()[..., 3] == 255).all()
