"""Whitening: the linear map after which plain distance is Mahalanobis distance."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from quantize.jit import Doubles1, Doubles2

# A direction with less than this share of the variance is the rounding error of a column that
# repeats others, and must not be blown up to the size of the real ones.
NEGLIGIBLE_VARIANCE = 1e-12


def covariance(rows: NDArray[Any], weights: NDArray[Any]) -> Doubles2:
    centered, shares = _centered(rows, weights)
    return np.asarray((centered.T * shares) @ centered)


def whitening(rows: NDArray[Any], weights: NDArray[Any], noise: float = 0.0) -> Doubles2:
    """W such that `rows @ W` has unit covariance, once `noise` is added to each variance.

    Directions in which the rows do not vary get no column.
    """
    # Correlations, so that no column is lost for being measured in a small unit.
    if len(rows) < rows.shape[1] and not noise:
        # So few rows span no more directions than they are many, and only those are sought.
        centered, shares = _centered(rows, weights)
        centered *= np.sqrt(shares)[:, None]
        units = _units(np.square(centered).sum(axis=0))
        axes, deviations, _ = np.linalg.svd((centered / units).T, full_matrices=False)
        variances = np.square(deviations)
    else:
        spread = covariance(rows, weights) + noise * np.eye(rows.shape[1])
        units = _units(spread.diagonal())
        variances, axes = np.linalg.eigh(spread / units / units[:, None])
    real = variances > NEGLIGIBLE_VARIANCE * variances.max()
    if rows.dtype.kind == "f":  # Narrow floats round more coarsely than that.
        steps = np.spacing(np.abs(rows).max(axis=0)) / units
        real &= variances > np.square(steps) @ np.square(axes)
    if not real.any():
        return np.zeros((len(units), 1))
    return np.asarray(axes[:, real] / np.sqrt(variances[real]) / units[:, None])


def _centered(rows: NDArray[Any], weights: NDArray[Any]) -> tuple[Doubles2, NDArray[Any]]:
    """The rows less their mean, and each one's share of the weight."""
    shares = weights / weights.sum(dtype=np.float64)
    # Taking off a row first leaves a constant column exactly zero.
    centered = rows - rows[0].astype(np.float64)
    centered -= shares @ centered
    return centered, shares


def _units(variances: Doubles1) -> Doubles1:
    return np.sqrt(np.where(variances == 0, 1, variances))
