"""The limits of `k="auto"`."""

import numpy as np
import pytest
from scenes import photo

from quantize import quantize


@pytest.mark.slow
def test_a_photo_of_few_tones_still_gets_six_colors():
    gray = photo()[::6, ::6, 1] // 4 + np.uint8(photo()[::6, ::6, 1] > 128) * 190
    assert len(quantize(gray, "auto").palette) >= 6
