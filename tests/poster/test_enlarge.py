"""The blur that enlarges a poster's shapes trades the length of outlines against error."""

import numpy as np
import pytest
from scenes import photo

from quantize import quantize

pytestmark = pytest.mark.slow


def poster():
    return quantize(photo()[:200, 150:350], 6, smooth=True)


def outline_length(result):
    labels = result.indices.squeeze()
    return sum(np.count_nonzero(np.diff(labels, axis=axis)) for axis in (0, 1))


def test_the_blur_takes_the_ripples_out_of_outlines(monkeypatch):
    length = outline_length(poster())
    monkeypatch.setattr("quantize.poster.smoothing.enlarge.DEVIATION", 0.3)
    assert length < 0.97 * outline_length(poster())


def test_small_cells_are_blurred_less_and_keep_more_detail(monkeypatch):
    error = poster().mse
    monkeypatch.setattr("quantize.poster.smoothing.enlarge.DEVIATION_PER_PIXEL", np.inf)
    assert error < 0.98 * poster().mse
