"""Weighted rows, laid out for SIMD.

Points are kept in blocks of LANES, axis by axis, so that one vector holds one coordinate of a
whole block. The last block is padded with weightless copies of the last point.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quantize.jit import LANES, Blocks, Floats1, Floats2, Ints1, Lanes, inline, lanes
from quantize.jit.threads import run_slices

# Copying fewer numbers than this is not worth waking a thread.
COPY_GRAIN = 200_000


@dataclass(frozen=True)
class Points:
    """Only kernels see the padding: `values` and `padded_weights` are for them."""

    values: Blocks  # (blocks, dimensions, LANES)
    count: int
    given_weights: NDArray[Any] | None = None  # None: each point weighs 1.

    @classmethod
    def of(cls, rows: NDArray[Any], weights: NDArray[Any] | None = None) -> "Points":
        return cls(to_blocks(rows), len(rows), weights)

    @cached_property
    def padded_weights(self) -> Floats1:
        return self.pad(1 if self.given_weights is None else self.given_weights)

    @property
    def weights(self) -> Floats1:
        return self.trim(self.padded_weights)

    @property
    def optional_weights(self) -> Floats1:
        """For `block_weights`: empty if each point weighs 1, which spares reading an array."""
        return np.empty(0, np.float32) if self.given_weights is None else self.padded_weights

    @property
    def total_weight(self) -> float:
        is_plain = self.given_weights is None
        return self.count if is_plain else float(self.weights.sum(dtype=np.float64))

    def padded(self, dtype: type, fill: float | None = None) -> NDArray[Any]:
        """A kernel's buffer, with an element for each point and for the padding."""
        size = len(self.values) * LANES
        return np.empty(size, dtype) if fill is None else np.full(size, fill, dtype)

    def pad(self, weights: NDArray[Any] | float) -> Floats1:
        padded = np.zeros(len(self.values) * LANES, np.float32)
        self.trim(padded)[:] = weights
        return padded

    def trim(self, padded: NDArray[Any]) -> NDArray[Any]:
        return padded[: self.count]

    @property
    def dimensions(self) -> int:
        return int(self.values.shape[1])

    def rows(self, which: NDArray[np.integer] | None = None) -> Floats2:
        """The points numbered in `which`, or all of them, as plain rows."""
        if which is None:
            return to_rows(self.values, self.count)
        return self.values[which // LANES, :, which % LANES]


def to_blocks(rows: NDArray[Any]) -> Blocks:
    count, dimensions = rows.shape
    whole, rest = divmod(count, LANES)
    blocks = np.empty((whole + (rest > 0), dimensions, LANES), np.float32)

    def copy(start: int, stop: int) -> None:
        part = rows[start * LANES : stop * LANES].reshape(stop - start, LANES, dimensions)
        blocks[start:stop] = part.transpose(0, 2, 1)

    run_slices(copy, whole, COPY_GRAIN // (LANES * dimensions))
    if rest:
        blocks[whole] = rows[-1][:, None]
        blocks[whole, :, :rest] = rows[whole * LANES :].T
    return blocks


def to_rows(blocks: Blocks, count: int) -> Floats2:
    return np.ascontiguousarray(blocks.transpose(0, 2, 1).reshape(-1, blocks.shape[1])[:count])


def pair_distances(rows: Floats2, others: Floats2 | None = None) -> Floats2:
    """The squared distance from each row to each of `others`, or to each row."""
    others = rows if others is None else others
    distances = np.zeros((len(rows), len(others)), np.float32)
    for own, theirs in zip(rows.T, others.T, strict=True):
        distances += np.square(own[:, None] - theirs)
    return distances


@inline
def squared_distances(blocks: Blocks, block: int, rows: Floats2, row: int) -> Lanes:
    """From each point of one block to one row."""
    total = lanes.full(0.0)
    for axis in range(blocks.shape[1]):
        difference = lanes.load(blocks, block, axis) - rows[row, axis]
        total += difference * difference
    return total


@inline
def block_weights(optional_weights: Floats1, count: int, block: int) -> Lanes:
    """The weights of one block, among `count` points."""
    if optional_weights.shape[0]:
        return lanes.load(optional_weights, block * LANES)
    return lanes.where(lanes.numbers() + block * LANES < count, 1.0, 0.0)


@inline
def load_block(array: Ints1, block: int) -> Lanes:
    """One block of an array that has no padding. Its last value stands in for the missing ones."""
    if (block + 1) * LANES <= array.shape[0]:
        return lanes.load(array, block * LANES)
    return lanes.gather(min(lanes.numbers() + block * LANES, array.shape[0] - 1), array)
