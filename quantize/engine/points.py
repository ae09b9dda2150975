"""Weighted rows, laid out for SIMD.

Points are kept in blocks of LANES, axis by axis, so that one vector holds one coordinate of a
whole block. The last block is padded with weightless copies of the last point.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quantize.jit import LANES, Blocks, Floats1, Floats2, Lanes, inline, lanes
from quantize.threads import run_slices

# Numbers to copy that make it worth waking a thread.
COPY_GRAIN = 200_000


@dataclass(frozen=True)
class Points:
    values: Blocks  # (blocks, dimensions, LANES)
    weights: Floats1  # (blocks * LANES,)
    count: int

    @classmethod
    def of(cls, rows: NDArray[Any], weights: NDArray[Any] | None = None) -> "Points":
        return cls.of_blocks(to_blocks(rows), len(rows), weights)

    @classmethod
    def of_blocks(cls, values: Blocks, count: int, weights: NDArray[Any] | None) -> "Points":
        padded = np.zeros(len(values) * LANES, np.float32)
        padded[:count] = 1 if weights is None else weights
        return cls(values, padded, count)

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


@inline
def squared_distances(blocks: Blocks, block: int, rows: Floats2, row: int) -> Lanes:
    """From each point of one block to one row."""
    total = lanes.full(0.0)
    for axis in range(blocks.shape[1]):
        difference = lanes.load(blocks, block, axis) - rows[row, axis]
        total += difference * difference
    return total
