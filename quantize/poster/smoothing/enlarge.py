"""From the votes on a canvas to the labels of a larger picture.

Each pixel takes the entry with the largest share, interpolated by a Gaussian. Shares
change gradually across an outline, so it comes out as a smooth curve, and not in steps.
"""

from typing import NamedTuple

import numpy as np

from quantize.color.pixels import Colors, pack
from quantize.jit import LANES, Floats2, Ints1, Ints2, Ints3, inline, kernel, lanes
from quantize.poster.smoothing.potts import ENTRY_MASK, MARGIN, share_of

# The Gaussian's deviation, in cells. Less leaves ripples one cell long, and more loses thin lines.
DEVIATION = 0.8
# Ripples hardly show in small cells, so it is at most this much for each pixel along a cell.
DEVIATION_PER_PIXEL = 0.52
REACH = 2  # Cells to either side that it takes in.
TAPS = 2 * REACH + 1
TILE_SIDE = LANES
# The most cells that a tile's side can need.
MAX_CELLS = TILE_SIDE + TAPS


class Taps(NamedTuple):
    """For each pixel along one side, padded to a multiple of LANES."""

    cells: Ints1  # The first one that counts, in the votes with their margin.
    weights: Floats2  # (TAPS, pixels)

    @classmethod
    def between(cls, cells: int, pixels: int) -> "Taps":
        numbers = np.minimum(np.arange(pixels + -pixels % LANES), pixels - 1)
        places = (numbers + 0.5) * (cells / pixels)
        middle = places.astype(np.int32)
        offsets = np.arange(-REACH, REACH + 1)[:, None] + (middle + 0.5 - places)
        deviation = min(DEVIATION, DEVIATION_PER_PIXEL * pixels / cells)
        weights = np.exp(-0.5 * (offsets / deviation) ** 2)
        return cls(middle + (MARGIN - REACH), (weights / weights.sum(axis=0)).astype(np.float32))

    @property
    def middles(self) -> Ints1:
        """The cell that each pixel lies in, on the canvas itself."""
        return self.cells - (MARGIN - REACH)


class Scratch(NamedTuple):
    shares: Floats2  # One entry's, in a row of cells.
    widened: Floats2  # For each row of cells, the share at each column of pixels.
    best: Floats2  # The largest share so far, for each pixel of the tile.
    tried: Ints1  # For each entry, the last tile that tried it.


def enlarge(
    votes: Ints3, down: Taps, across: Taps, colors: Colors, band: Colors, top: int
) -> Ints2:
    """The labels for a `band` of the picture, whose first row is `top`."""
    height, width, _ = band.shape
    labels = np.empty((height, len(across.cells)), np.int32)
    scratch = Scratch(
        np.empty((1, 2 * LANES), np.float32),
        np.empty((MAX_CELLS, LANES), np.float32),
        np.empty((TILE_SIDE, LANES), np.float32),
        np.full(len(colors), -1, np.int32),
    )
    _enlarge(
        votes, down, across, pack(colors), pack(band).reshape(height, width), top, scratch, labels
    )
    return labels[:, :width]


@inline
def _widen(
    votes: Ints3, across: Taps, entry: int, first: int, last: int, x: int, scratch: Scratch
) -> None:
    left = min(across.cells[x], votes.shape[2] - LANES)
    second = min(left + LANES, votes.shape[2] - LANES)  # A vector that ends within the row.
    offsets = lanes.load(across.cells, x) - left
    for cell in range(first, last):
        lanes.store(share_of(votes, entry, cell, left), scratch.shares, 0, 0)
        if across.cells[x + LANES - 1] + TAPS > left + LANES:
            lanes.store(share_of(votes, entry, cell, second), scratch.shares, 0, second - left)
        share = lanes.full(0.0)
        for tap in range(TAPS):
            share += lanes.gather(offsets, scratch.shares, 0, tap) * lanes.load(
                across.weights, tap, x
            )
        lanes.store(share, scratch.widened, cell - first, 0)


@kernel
def _enlarge(
    votes: Ints3,
    down: Taps,
    across: Taps,
    colors: Ints1,
    pixels: Ints2,
    top: int,
    scratch: Scratch,
    labels: Ints2,  # out
) -> None:
    for start in range(0, labels.shape[0], TILE_SIDE):
        rows = min(TILE_SIDE, labels.shape[0] - start)
        first, last = down.cells[top + start], down.cells[top + start + rows - 1] + TAPS
        for x in range(0, labels.shape[1], LANES):
            scratch.best[:] = -np.inf
            tile = start * labels.shape[1] + x
            for cell in range(first, last):
                for vote in votes[0, cell, across.cells[x] : across.cells[x + LANES - 1] + TAPS]:
                    entry = vote & ENTRY_MASK
                    if vote == 0 or scratch.tried[entry] == tile:  # The margin has no votes.
                        continue
                    scratch.tried[entry] = tile
                    _widen(votes, across, entry, first, last, x, scratch)
                    for y in range(start, start + rows):
                        share, own = lanes.full(0.0), down.cells[top + y] - first
                        for tap in range(TAPS):
                            share += (
                                lanes.load(scratch.widened, own + tap, 0)
                                * down.weights[tap, top + y]
                            )
                        if colors[entry] >> 24 == 0:  # An opaque pixel takes any entry before this.
                            share -= lanes.where(
                                lanes.load_part(pixels, y, x) >> 24 == 255, 2.0, 0.0
                            )
                        best = lanes.load(scratch.best, y - start, 0)
                        lanes.store(
                            lanes.where(share > best, entry, lanes.load(labels, y, x)), labels, y, x
                        )
                        lanes.store(max(share, best), scratch.best, y - start, 0)
