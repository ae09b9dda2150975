"""Whitening: the linear map after which plain distance is Mahalanobis distance."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from quantize.jit import Doubles2

# A direction with less than this share of the variance is the rounding error of a column that
# repeats others, and must not be blown up to the size of the real ones.
NEGLIGIBLE_VARIANCE = 1e-12


def covariance(rows: NDArray[Any], weights: NDArray[Any]) -> Doubles2:
    shares = weights / weights.sum(dtype=np.float64)
    # Taking off a row first leaves a constant column exactly zero.
    centered = rows - rows[0].astype(np.float64)
    centered -= shares @ centered
    return np.asarray((centered.T * shares) @ centered)


def whitening(rows: NDArray[Any], weights: NDArray[Any], noise: float = 0.0) -> Doubles2:
    """W such that `rows @ W` has unit covariance, once `noise` is added to each variance.

    Directions in which the rows do not vary get no column.
    """
    spread = covariance(rows, weights) + noise * np.eye(rows.shape[1])
    # Correlations, so that no column is lost for being measured in a small unit.
    units = np.sqrt(spread.diagonal())
    units[units == 0] = 1
    variances, axes = np.linalg.eigh(spread / units / units[:, None])
    real = variances > NEGLIGIBLE_VARIANCE * variances[-1]
    if rows.dtype.kind == "f":  # Narrow floats round more coarsely than that.
        steps = np.spacing(np.abs(rows).max(axis=0)) / units
        real &= variances > np.square(steps) @ np.square(axes)
    if not real.any():
        return np.zeros((len(units), 1))
    return np.asarray(axes[:, real] / np.sqrt(variances[real]) / units[:, None])
