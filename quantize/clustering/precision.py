"""Cluster data that has more digits than the engine's float32, such as timestamps.

Clusters depend only on the differences between nearby rows. So the data is moved to the origin,
and any gap far too wide for a cluster to span is narrowed. Centers are then computed from the
caller's own rows, in float64.
"""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quantize.engine.points import COPY_GRAIN
from quantize.jit import Doubles1, Doubles2, Floats1, Ints1, kernel
from quantize.jit.threads import cut, run_parts

# The rows looked at to find where the data lies.
SAMPLE_ROWS = 1024
# A column is moved when its median is this many times its spread: float32 would lose 8 bits.
FAR_RATIO = 256
# Clusters are resolved well enough when their radius is this share of the largest coordinate,
# which is about a thousand steps of float32.
MIN_RELATIVE_RADIUS = 2.0**-14


def exceeds_float32(rows: NDArray[Any]) -> bool:
    return not np.can_cast(rows.dtype, np.float32)


def near_origin(rows: NDArray[Any]) -> NDArray[Any]:
    """The rows, with each column that lies far from the origin moved to it."""
    sample = rows[:: max(1, len(rows) // SAMPLE_ROWS)]
    # The median is a value of the data, so the subtraction is exact for the values near it.
    median = np.sort(sample, axis=0)[len(sample) // 2].astype(np.float64)
    with np.errstate(invalid="ignore", over="ignore"):  # The caller reports NaN and infinity.
        spread = np.sort(np.abs(sample - median), axis=0)[len(sample) // 2]
        is_far = np.abs(median) > FAR_RATIO * spread
        return rows - median * is_far if is_far.any() else rows


def without_wide_gaps(rows: NDArray[Any], weights: Floats1, cost: float) -> Doubles2:
    """The rows, closer together, with the same clusterings of at most this `cost`."""
    # Two rows this far apart in one cluster would alone cost twice the whole.
    widest = 2 * np.sqrt(cost / weights[weights > 0].min())
    order = np.argsort(rows, axis=0)
    gaps = np.diff(np.take_along_axis(rows.astype(np.float64), order, axis=0), axis=0)
    closer = np.zeros(rows.shape)
    np.put_along_axis(closer, order[1:], np.minimum(gaps, widest).cumsum(axis=0), axis=0)
    return closer


def exact_means(rows: NDArray[Any], weights: Floats1, labels: Ints1, count: int) -> Doubles2:
    """The weighted mean of each of `count` clusters. Empty `weights` are all 1."""
    parts = _parts(rows)
    anchors, offsets = np.zeros((2, len(parts), count, rows.shape[1]))
    totals = np.zeros((len(parts), count))

    def add_up(number: int) -> None:
        sums = anchors[number], offsets[number], totals[number]
        _sum_offsets(*_part(rows, weights, labels, *parts[number]), *sums)

    run_parts([partial(add_up, number) for number in range(len(parts))])
    anchor = anchors[totals.argmax(axis=0), np.arange(count)]
    offset = (offsets + (anchors - anchor) * totals[..., None]).sum(axis=0)
    return np.asarray(anchor + offset / totals.sum(axis=0)[:, None])


def exact_cost(rows: NDArray[Any], weights: Floats1, centers: Doubles2, labels: Ints1) -> float:
    """The weighted sum of the squared distances from the rows to their centers."""
    centers = np.ascontiguousarray(centers, np.float64)

    def add_up(start: int, stop: int) -> float:
        return _sum_squares(*_part(rows, weights, labels, start, stop), centers)

    return sum(run_parts([partial(add_up, *part) for part in _parts(rows)]))


def _parts(rows: NDArray[Any]) -> list[tuple[int, int]]:
    return cut(len(rows), COPY_GRAIN // rows.shape[1])


def _part(
    rows: NDArray[Any], weights: Floats1, labels: Ints1, start: int, stop: int
) -> tuple[Doubles2, Floats1, Ints1]:
    own = slice(start, stop)
    return np.ascontiguousarray(rows[own], np.float64), weights[own], labels[own]


@kernel
def _sum_offsets(
    rows: Doubles2,
    weights: Floats1,
    labels: Ints1,
    anchors: Doubles2,  # out: each cluster's first row
    offsets: Doubles2,  # out: the weighted sum of its rows' differences from that row
    totals: Doubles1,  # out: its weight
) -> None:
    """Summing differences keeps the digits that a sum of large values would round away."""
    for row in range(rows.shape[0]):
        cluster, weight = np.uint64(labels[row]), weights[row] if weights.shape[0] else 1.0
        if totals[cluster] == 0:
            for axis in range(rows.shape[1]):
                anchors[cluster, axis] = rows[row, axis]
        totals[cluster] += weight
        for axis in range(rows.shape[1]):
            offsets[cluster, axis] += weight * (rows[row, axis] - anchors[cluster, axis])


@kernel
def _sum_squares(rows: Doubles2, weights: Floats1, labels: Ints1, centers: Doubles2) -> float:
    cost = 0.0
    for row in range(rows.shape[0]):
        cluster, distance = np.uint64(labels[row]), 0.0
        for axis in range(rows.shape[1]):
            difference = rows[row, axis] - centers[cluster, axis]
            distance += difference * difference
        cost += distance * weights[row] if weights.shape[0] else distance
    return cost
