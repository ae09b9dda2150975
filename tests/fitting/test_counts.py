"""The limits of `k="auto"`."""

import numpy as np
from scenes import noise, photo

from quantize import quantize


def test_a_photo_of_few_tones_still_gets_six_colors():
    gray = photo()[::6, ::6, 1] // 4 + np.uint8(photo()[::6, ::6, 1] > 128) * 190
    assert len(quantize(gray, "auto").palette) >= 6


def test_specks_of_every_color_on_white_are_detail_and_not_line_inks():
    pixels = np.full((200, 200, 3), 255, np.uint8)
    pixels[4::8, 4::8] = noise(25, 25)
    assert len(quantize(pixels, "auto").palette) <= 12
