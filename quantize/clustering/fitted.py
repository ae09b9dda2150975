"""Distances from new rows to fitted centers. Only `KMeans` needs this, and SciPy with it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist  # type: ignore[import-untyped]

from quantize.clustering.data import SAFE_MAGNITUDES, largest_coordinate
from quantize.clustering.precision import exact_cost, exceeds_float32
from quantize.engine.lloyd import total_cost
from quantize.engine.nearest import nearest_labels
from quantize.engine.points import Points
from quantize.engine.refine import gaps
from quantize.jit import Doubles1, Doubles2, Ints1
from quantize.jit.threads import run_slices

# Float32 serves for wider data when no two centers are closer than this share of the largest
# coordinate. Rounding then moves a boundary by about a ten-thousandth of their gap.
MIN_RELATIVE_GAP = 2.0**-10
# Distances taken at a time in float64, which bounds the memory for them.
BATCH_DISTANCES = 500_000


@dataclass(frozen=True)
class FittedCenters:
    centers: NDArray[Any]
    whitening: Doubles2 | None
    shapes: list[Doubles2]

    def squared_distances(self, rows: NDArray[Any]) -> Doubles2:
        """From each row to each center."""
        rows, centers = self._whitened(rows)
        if not self.shapes:
            return np.asarray(cdist(rows, centers, "sqeuclidean"))
        pairs = zip(centers, self.shapes, strict=True)
        return np.column_stack([np.square((rows - at) @ shape).sum(axis=1) for at, shape in pairs])

    def assign(self, rows: NDArray[Any], weights: Doubles1 | None = None) -> tuple[Ints1, float]:
        """The nearest center of each row, and the weighted sum of the squared distances."""
        # The engine's weights are float32, so they are made relative.
        unit = 1.0 if weights is None else float(weights.max())
        shares = None if weights is None else weights / unit
        if not self.shapes:
            white, centers = self._whitened(rows)
            with np.errstate(over="ignore"):
                points, narrow = Points.of(white, shares), centers.astype(np.float32, order="C")
            is_wide = exceeds_float32(white) or exceeds_float32(centers)
            magnitude = float(np.abs(centers).max())
            if (
                magnitude > SAFE_MAGNITUDES[0]
                and max(magnitude, largest_coordinate(points)) < SAFE_MAGNITUDES[1]
                and (not is_wide or gaps(narrow).min() >= MIN_RELATIVE_GAP * magnitude)
            ):
                labels = points.trim(nearest_labels(points, narrow))
                if not is_wide:
                    return labels, unit * total_cost(points, narrow, labels)
                return labels, unit * exact_cost(white, points.optional_weights, centers, labels)
        labels, distances = self._nearest_in_float64(rows)
        return labels, float(distances.sum() if weights is None else distances @ weights)

    def _whitened(self, rows: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        if self.whitening is None:
            return rows, self.centers
        origin = self.centers[0].astype(np.float64)
        return (rows - origin) @ self.whitening, (self.centers - origin) @ self.whitening

    def _nearest_in_float64(self, rows: NDArray[Any]) -> tuple[Ints1, Doubles1]:
        labels, distances = np.empty(len(rows), np.int32), np.empty(len(rows))
        size = BATCH_DISTANCES // len(self.centers) + 1

        def search(first: int, last: int) -> None:
            for start in range(first * size, last * size, size):
                batch = slice(start, start + size)
                each = self.squared_distances(rows[batch])
                labels[batch], distances[batch] = each.argmin(axis=1), each.min(axis=1)

        run_slices(search, -(-len(rows) // size))
        return labels, distances
