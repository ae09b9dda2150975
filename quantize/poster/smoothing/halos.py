"""Remove slivers of a third color that sharpening missed, as on the smeared edges of a JPEG.

Halfway from blue to yellow is a gray that may be nearest to red. Such a pixel is far closer to a
blend of the entries on its two sides than to its own, which is never so for a real red line.
"""

import numpy as np
from numpy.typing import NDArray

from quantize.color.pixels import Colors, Indices, bands

# Pairs of opposite neighbors, as (down, right) from the pixel to one of them.
DIRECTIONS = np.array([(0, 1), (1, 0), (1, 1), (1, -1)])
# A blend wins if the pixel's own entry is MIN_RATIO times as far from it, plus MIN_EXCESS sRGB
# levels. Those spare the middle tones of an eye.
MIN_RATIO, MIN_EXCESS = 1.5, 24.0

Places = NDArray[np.intp]


def remove_halos(frame: Colors, colors: Colors, indices: Indices) -> None:
    """Give each such pixel the nearer of those two entries, in place."""
    height, width = indices.shape
    for band in bands(height, width):
        rows = indices[max(band.start - 1, 0) : band.stop + 1]
        own = rows[1:-1, 1:-1]
        is_thin = (own != rows[1:-1, :-2]) & (own != rows[1:-1, 2:])
        is_thin |= (own != rows[:-2, 1:-1]) & (own != rows[2:, 1:-1])
        y, x = np.divmod(np.flatnonzero(is_thin), max(width - 2, 1))
        _relabel(frame, colors, indices, y + max(band.start, 1), x + 1)


def _relabel(frame: Colors, colors: Colors, indices: Indices, y: Places, x: Places) -> None:
    down, right = DIRECTIONS.T[..., None]
    own, one, other = indices[y, x], indices[y - down, x - right], indices[y + down, x + right]
    pixels, entries = frame[y, x, :3].astype(np.float32), colors[:, :3].astype(np.float32)
    offsets, ramps = pixels - entries[one], entries[other] - entries[one]
    shares = np.clip(np.vecdot(offsets, ramps) / np.maximum(np.vecdot(ramps, ramps), 1), 0, 1)
    misses = np.linalg.norm(offsets - shares[..., None] * ramps, axis=2)
    is_opaque = colors[:, 3] == 255
    misses[(one == own) | (other == own) | ~(is_opaque[one] & is_opaque[other])] = np.inf
    best = misses.argmin(axis=0), np.arange(len(own))
    wins = np.linalg.norm(pixels - entries[own], axis=1) > MIN_RATIO * misses[best] + MIN_EXCESS
    indices[y, x] = np.where(wins & is_opaque[own], np.where(shares < 0.5, one, other)[best], own)
