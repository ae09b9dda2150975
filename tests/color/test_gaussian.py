"""The Gaussian blur, against its definition."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from quantize.color.gaussian import REACH, blurred


@pytest.mark.parametrize("shape", [(1, 1), (3, 70), (45, 37)])
@pytest.mark.parametrize("deviation", [0.1, 0.7, 3])
def test_a_blur_is_the_weighted_mean_with_the_edge_repeated(shape, deviation):
    plane, reach = np.random.default_rng(0).random(shape).T, round(REACH * deviation)
    squares = np.arange(-reach, reach + 1) ** 2
    weights = np.exp(-(squares[:, None] + squares) / (2 * deviation**2))
    windows = sliding_window_view(np.pad(plane, reach, "edge"), weights.shape)
    expected = (windows * weights).sum(axis=(2, 3)) / weights.sum()
    np.testing.assert_allclose(blurred(plane, deviation), expected, atol=1e-5)
