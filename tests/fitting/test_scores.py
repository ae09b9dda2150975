"""Wherever the score is the aim, it stays where it is."""

import numpy as np
import pytest
from scenes import badge, photo

from quantize import quantize

pytestmark = pytest.mark.slow

# Each is under the measured mean by about what another seed or CPU can change.
FLOORS = {
    (64, "none", "normal"): 65.6,
    (256, "none", "normal"): 83.5,
    (16, "diffusion", "normal"): 40.4,
    (64, "diffusion", "normal"): 72.3,
    (256, "diffusion", "normal"): 84.8,
    (16, "ordered", "normal"): 32.9,
    (64, "blue-noise", "normal"): 68.2,
    (256, "none", "best"): 85.2,
    (16, "diffusion", "best"): 44.0,
    (256, "diffusion", "best"): 87.7,
}


@pytest.mark.parametrize(("k", "method", "effort"), FLOORS)
def test_scores_stay_above_their_floors(k, method, effort):
    pictures = photo(), photo("coffee"), photo()[::-1, :, ::-1], badge()
    scores = [quantize(it, k, dither=method, effort=effort).score for it in pictures]
    assert np.mean(scores) > FLOORS[k, method, effort]
