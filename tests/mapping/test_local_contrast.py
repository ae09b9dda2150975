"""Faint features survive few shades, without halos or noise."""

import numpy as np
import pytest
from scenes import noise, photo

from quantize import quantize

SHADES = ["#3c3c3c", "#787878", "#b4b4b4"]


def mapped(levels):
    """To three shades, of which the last is fitted to the picture's lower third."""
    grain = noise(*levels.shape, 1)[..., 0] // 86
    bands = [levels + grain, 180 + grain[: len(levels) // 2]]
    result = quantize(np.vstack(bands).astype(np.uint8), 3, keep=SHADES[:2])
    return result.indices[: len(levels)]


@pytest.mark.parametrize("scale", [1, 5])
def test_a_faint_line_survives_at_any_resolution(scale):
    levels = np.full((120, 180), 118)
    levels[60:62, 30:150] = 98  # It is still nearer to the shade around it.
    indices = mapped(levels.repeat(scale, 0).repeat(scale, 1))[scale // 2 :: scale, ::scale]
    assert (indices[60:62, 34:146] == 0).all()
    assert (indices[:58] == 1).all() and (indices[64:110] == 1).all()


def test_a_strong_edge_gets_no_halo():
    levels = np.full((120, 180), 138)
    levels[:, 90:] = 55
    indices = mapped(levels)[:110]
    assert (indices[:, :90] == 1).all() and (indices[:, 90:] == 0).all()


def test_a_pixel_of_a_graphic_depends_on_its_color_alone():
    pixels = noise(24, 24).repeat(12, 0).repeat(12, 1) // 3 + 80
    indices = quantize(pixels, 8).indices
    assert np.array_equal(indices, indices[::12, ::12].repeat(12, 0).repeat(12, 1))


def test_a_photo_s_backdrop_stays_exact_up_to_its_edge():
    pixels = photo()[::2, ::2].copy()
    pixels[:, :100] = 150
    assert (quantize(pixels, 16).to_array()[:, :100] == 150).all()


def test_what_moves_leaves_its_still_surroundings_alone():
    frames = np.stack([photo()[::4, ::4]] * 2)
    frames[1, 40:50, 40:50] //= 2
    before, after = quantize(frames, 8).indices
    after = after.copy()
    after[40:50, 40:50] = before[40:50, 40:50]
    assert np.array_equal(before, after)
