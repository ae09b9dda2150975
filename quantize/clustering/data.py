"""A caller's array as the engine's points, checked, with a way back to the caller's rows."""

import math
from dataclasses import dataclass
from functools import partial
from random import Random
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from quantize.clustering.precision import MIN_RELATIVE_RADIUS, exceeds_float32, near_origin
from quantize.clustering.rows import checked_weights
from quantize.engine.grid import Grid
from quantize.engine.merged import Merged
from quantize.engine.nearest import PRUNE_MAX_DIMENSIONS, nearest
from quantize.engine.points import COPY_GRAIN, Points, block_weights
from quantize.engine.seeding import uniform
from quantize.engine.whitening import whitening
from quantize.errors import QuantizeError
from quantize.jit import LANES, Blocks, Doubles2, Floats1, Floats2, Ints1, kernel, lanes
from quantize.jit.threads import cut, run_parts

LARGEST = math.sqrt(np.finfo(np.float32).max)  # Its square still fits in float32.
# Outside these magnitudes, sums of squares could overflow or vanish, so the data is rescaled.
SAFE_MAGNITUDES = (1e-6, 1e9)
# Lighter rows count as weightless: 64-bit sums could not hold them beside the heaviest.
MIN_WEIGHT = 1e-12
# Sorting rows and merging repeats pays from this many rows on.
MIN_ROWS_TO_SORT = 1024
FRAME_ROWS = 1024  # Rows that fix the rotation of whitened data.


@dataclass(frozen=True)
class Data:
    rows: NDArray[Any]  # As given.
    everything: Points  # Every row, in the engine's units.
    points: Points  # The rows that have weight.
    merged: Merged | None  # The same with repeats merged, if that was asked for and can be done.
    scale: float  # The caller's units times this are the engine's.
    weight_unit: float  # The engine's weights times this are the caller's.
    magnitude: float  # The largest coordinate, before scaling.
    whitening: Doubles2 | None  # The map from the caller's units to the engine's.

    @classmethod
    def of(
        cls,
        rows: NDArray[Any],
        weights: ArrayLike | None,
        least: int,
        whiten: bool = False,
        merge: bool = False,
    ) -> "Data":
        """`least` is the number of clusters. Fewer points than that are an error.

        With `merge`, points in few dimensions are sorted and their repeats merged.
        """
        given = None if weights is None else checked_weights(weights, len(rows))
        unit = 1.0 if given is None else float(given.max())
        shares = None if given is None else np.where(given < MIN_WEIGHT * unit, 0, given / unit)
        moved = near_origin(rows) if exceeds_float32(rows) else rows
        with np.errstate(over="ignore"):
            everything = Points.of(moved, shares)
        magnitude, scale, white_map = _checked_magnitude(everything, rows), 1.0, None
        if magnitude < SAFE_MAGNITUDES[0]:  # Float32 may have rounded it to zero.
            magnitude = float(np.abs(moved).max())
        if whiten:
            white, white_map = _whitened(rows, everything.weights)
            everything = Points.of(white, shares)
        elif magnitude and not SAFE_MAGNITUDES[0] < magnitude < SAFE_MAGNITUDES[1]:
            # A power of two loses nothing.
            scale = 2.0 ** -max(math.frexp(magnitude)[1], np.finfo(float).minexp)
            everything = Points.of(moved * np.float64(scale), shares)

        points, merged = everything, None
        if shares is not None and not shares.all():
            heavy = np.flatnonzero(shares)
            points = Points.of(everything.rows(heavy), shares[heavy])
        if points.count < least:
            weighted = " with weight" * (points.count < len(rows))
            raise QuantizeError(
                f"K={least} needs at least {least} points{weighted}, not {points.count}"
            )
        if merge and points.dimensions <= PRUNE_MAX_DIMENSIONS and len(rows) >= MIN_ROWS_TO_SORT:
            distinct, owners = Grid.of(points).distinct()
            merged = Merged(points, distinct, owners) if distinct.count >= least else None
        return cls(rows, everything, points, merged, scale, unit, magnitude, white_map)

    @property
    def fewest(self) -> Points:
        """The merged points if there are any, which cost what `points` cost."""
        return self.merged.distinct if self.merged else self.points

    def with_weight(self, labels: Ints1) -> Ints1:
        """Of a label for each row, those of the rows that have weight."""
        return labels if self.points is self.everything else labels[self.everything.weights > 0]

    def labels(self, own: Ints1, centers: Floats2) -> Ints1:
        """Every row's label, from those of `points`. A weightless row takes its nearest center."""
        if len(own) == len(self.rows):
            return own
        labels = nearest(self.everything, centers)[0]
        labels[np.flatnonzero(self.everything.weights)] = own
        return labels

    def cost(self, engine_cost: float) -> float:
        return engine_cost * self.weight_unit / self.scale / self.scale

    def resolves(self, engine_cost: float) -> bool:
        """Whether float32 is fine enough for clusters of this cost."""
        if not exceeds_float32(self.rows):
            return True
        radius = math.sqrt(engine_cost / self.points.total_weight) / self.scale
        return radius >= MIN_RELATIVE_RADIUS * self.magnitude

    def variance(self) -> float:
        """The mean of the columns' variances, in the engine's units."""
        points = self.fewest
        # Differences from a point keep the digits that large coordinates would lose.
        origin = points.rows(np.array([0]))[0]
        parts = _parts(points)
        sums = np.zeros((len(parts), 2, points.dimensions))
        inputs = points.values, points.optional_weights, points.count, origin
        run_parts(
            [_moments.bind(*inputs, own, *part) for own, part in zip(sums, parts, strict=True)]
        )
        means, squares = sums.sum(axis=0) / points.total_weight
        return max(float((squares - means * means).mean()), 0.0)


def largest_coordinate(points: Points) -> float:
    """In magnitude; NaN if any is."""

    def largest(start: int, stop: int) -> float:
        return float(np.maximum(-points.values[start:stop].min(), points.values[start:stop].max()))

    return float(np.max(run_parts([partial(largest, *part) for part in _parts(points)])))


def _parts(points: Points) -> list[tuple[int, int]]:
    return cut(len(points.values), COPY_GRAIN // (LANES * points.dimensions))


def _checked_magnitude(points: Points, rows: NDArray[Any]) -> float:
    magnitude = largest_coordinate(points)
    if math.isnan(magnitude):
        raise QuantizeError("data contains NaN; drop or fill those rows")
    if magnitude > LARGEST and np.isinf(rows).any():
        raise QuantizeError("data contains infinity; drop or fill those rows")
    if magnitude > LARGEST:
        raise QuantizeError(f"data is too large: squares overflow past {LARGEST:.1e}; rescale it")
    return magnitude


def _whitened(rows: NDArray[Any], weights: NDArray[Any]) -> tuple[Doubles2, Doubles2]:
    """The rows with unit covariance, the same whatever their units were, and the map to them."""
    centered = rows - np.average(rows, axis=0, weights=weights.astype(np.float64))
    white_map = whitening(rows, weights)
    # Any rotation of whitened data is white too. Fixed blends of the rows define one set of axes.
    some = centered[:: max(1, len(rows) // FRAME_ROWS)] @ white_map
    blends = uniform(Random(0), some.size).reshape(some.shape) - 0.5
    rotation, triangle = np.linalg.qr(some.T @ blends)
    white_map = white_map @ (rotation * np.where(triangle.diagonal() < 0, -1, 1))
    return centered @ white_map, white_map


@kernel
def _moments(
    values: Blocks,
    weights: Floats1,  # Empty if each point weighs 1.
    count: int,
    origin: Floats1,
    sums: Doubles2,  # out: for each axis, the weighted differences from the origin, and the squares
    start: int,
    stop: int,
) -> None:
    for block in range(start, stop):
        weight = block_weights(weights, count, block)
        for axis in range(values.shape[1]):
            difference = lanes.load(values, block, axis) - origin[axis]
            sums[0, axis] += lanes.total(weight * difference)
            sums[1, axis] += lanes.total(weight * difference * difference)
