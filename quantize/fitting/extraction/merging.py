"""The histograms of many pictures as one, in bounded memory and whatever their order.

Sums are whole numbers, so their order cannot show. When there are too many colors, neighbors
share a cell; how coarse the cells end up depends only on the set of all colors.
"""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from quantize.color.pixels import pack, unpack
from quantize.fitting.histogram import FLAT, Histogram
from quantize.jit import Ints1

# At most this many colors are held, which is about 20 MB of sums.
MAX_CELLS = 1 << 18
# Histograms wait until they have this many entries, so that small ones do not each pay for a sort.
WAITING_ENTRIES = 1 << 19
# Weights are summed as whole numbers of these fractions of a pixel.
UNITS_PER_PIXEL = 256
# Flat pixels pull a cell's mean this much harder, so that it rounds to their exact color.
FLAT_PULL = 64
# A row of sums holds the four weights of a histogram, the pull, and the channels times the pull.
WEIGHTS, PULL, CHANNELS = slice(0, 4), 4, slice(5, 9)


@dataclass(frozen=True)
class MergedHistogram:
    parts: tuple[Histogram, ...] = ()  # Still waiting.
    cells: Ints1 = field(default_factory=lambda: np.empty(0, np.int32))
    sums: NDArray[np.int64] = field(default_factory=lambda: np.empty((0, 9), np.int64))
    dropped_bits: int = 0
    waiting: int = 0

    def merge(self, other: "MergedHistogram") -> "MergedHistogram":
        both = len(other.cells) > 0  # Otherwise the sums need no copy.
        merged = MergedHistogram(
            self.parts + other.parts,
            np.concatenate([self.cells, other.cells]) if both else self.cells,
            np.concatenate([self.sums, other.sums]) if both else self.sums,
            max(self.dropped_bits, other.dropped_bits),
            self.waiting + sum(len(part.colors) for part in other.parts) + len(other.cells),
        )
        return merged._summed() if merged.waiting > WAITING_ENTRIES else merged

    def histogram(self) -> Histogram:
        if len(self.parts) == 1 and not len(self.cells):
            return self.parts[0]
        sums = self._summed().sums
        colors = pack(np.rint(sums[:, CHANNELS] / sums[:, PULL, None]).astype(np.uint8))
        weights = np.ascontiguousarray(sums[:, WEIGHTS].T / UNITS_PER_PIXEL, np.float32)
        return Histogram(colors, weights, every_color=colors)

    def _summed(self) -> "MergedHistogram":
        cells = np.concatenate([self.cells, *(part.colors for part in self.parts)])
        sums = np.concatenate([self.sums, *map(_rows, self.parts)])
        for bits in range(self.dropped_bits, 8):
            keys = _cells(cells, bits)
            order = np.argsort(keys)
            starts = np.flatnonzero(np.diff(keys[order].astype(np.int64), prepend=1 << 32))
            cells, sums = keys[order[starts]], np.add.reduceat(sums[order], starts)
            if len(cells) <= MAX_CELLS:
                break
        return MergedHistogram((), cells, sums, bits)


def _rows(part: Histogram) -> NDArray[np.int64]:
    rows = np.empty((len(part.colors), 9), np.int64)
    rows[:, WEIGHTS] = np.ceil(part.weights.T * UNITS_PER_PIXEL)
    rows[:, PULL] = np.ceil(part.pixels + FLAT_PULL * part.weights[FLAT])
    rows[:, CHANNELS] = unpack(part.colors) * rows[:, PULL, None]
    return rows


def _cells(colors: Ints1, bits: int) -> Ints1:
    """Colors without their lowest bits. Clear and opaque ones never share a cell with others."""
    channels = unpack(colors)
    cells = channels & np.uint8((0xFF << bits) & 0xFF)
    alpha = channels[:, 3]
    cells[:, 3] = np.where(alpha % 255 == 0, alpha, np.maximum(cells[:, 3], 1))
    return pack(cells)
