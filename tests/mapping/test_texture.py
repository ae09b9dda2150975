"""Diffusion keeps the tone of texture."""

import numpy as np

from quantize import quantize


def test_a_small_error_is_passed_on_in_texture():
    pixels = (101 + np.indices((64, 64)).sum(axis=0) % 2 * 20).astype(np.uint8)
    shown = quantize(pixels, palette="#646464 #666666 #787878 #7a7a7a", dither="diffusion")
    assert abs(shown.to_array()[8:, 8:-8].mean() - 111) < 0.3
