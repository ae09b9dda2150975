"""What counts as an ink, in the cases that the plain graphics of other tests do not decide."""

import numpy as np
import pytest
from scenes import noise

from quantize import quantize

WHITE, BLACK, RED = (255, 255, 255), (0, 0, 0), (200, 30, 40)


def stripes(colors, widths, height=120):
    return np.tile(np.repeat(np.uint8(colors), widths, axis=0), (height, 1, 1))


def inks_of(pixels):
    return set(quantize(pixels, "auto").palette)


def test_a_faint_graphic_keeps_inks_that_are_close_together():
    colors = [(230, 210, 170), (224, 204, 164), (218, 198, 158)]
    assert inks_of(stripes(colors, 40)) == set(colors)


def test_faint_noise_makes_no_inks():
    assert inks_of(stripes([(230, 210, 170), (231, 211, 171)], [70, 50])) == {(230, 210, 170)}


def test_a_speck_is_no_ink():
    pixels = stripes([WHITE, BLACK], 100, 200)
    pixels[50:56, 50:56] = RED
    assert inks_of(pixels) == {WHITE, BLACK}


def test_a_gray_that_lies_mostly_along_edges_is_a_blend():
    gray = (128, 128, 128)
    pixels = stripes([WHITE, gray, BLACK, gray] * 5, [12, 1, 12, 1] * 5)
    pixels[50:62, 27:39] = gray
    assert inks_of(pixels) == {WHITE, BLACK}


def test_a_line_s_ink_is_the_far_end_of_its_blends():
    pixels = stripes([WHITE, (150, 150, 150), BLACK, (120, 120, 120)] * 6, [17, 1, 1, 1] * 6)
    pixels[20:, 18::20] = 150  # Most of each line is too thin to reach its ink.
    assert inks_of(pixels) == {WHITE, BLACK}


def test_a_wide_margin_does_not_make_a_graphic_of_shading():
    pixels = stripes([WHITE], 240, 240)
    pixels[:20, :60] = np.linspace((0, 0, 200), (0, 200, 0), 60)
    assert len(inks_of(pixels)) >= 6


def test_a_clean_fill_is_exact_and_a_noisy_one_is_its_mean():
    pixels = stripes([(240, 240, 240), RED, (208, 38, 48)], [60, 45, 15])
    pixels[:, :60] += noise(120, 60) // 32
    assert inks_of(pixels) - {RED} <= {
        (r, g, b) for r in (243, 244) for g in (243, 244) for b in (243, 244)
    }


@pytest.mark.parametrize(("channels", "width"), [(1, 90), (3, 40)], ids=["gray", "colored"])
def test_a_texture_beside_flat_areas_is_no_graphic(channels, width):
    pixels = stripes([WHITE, BLACK, WHITE], [15, 15, 90])
    pixels[:, -width:] = noise(120, width, channels)
    assert 6 <= len(inks_of(pixels)) <= 12
