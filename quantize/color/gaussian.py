"""The Gaussian blur of a plane, and its taps for kernels that blur as they go."""

from functools import lru_cache

import numpy as np

from quantize.jit import Floats1, Floats2, kernel

# A blur is cut off at this many deviations, which leaves out about 1% of its weight.
REACH = 2.5


def blurred(plane: Floats2, deviation: float) -> Floats2:
    """The plane under a Gaussian of `deviation` pixels, with its edge repeated."""
    plane, reach = np.ascontiguousarray(plane, np.float32), round(REACH * deviation)
    row, out = np.empty(plane.shape[1] + 2 * reach, np.float32), np.zeros_like(plane)
    _blur(plane, gaussian_taps(deviation, reach), row, out)
    return out


@lru_cache(maxsize=64)
def gaussian_taps(deviation: float, reach: int) -> Floats1:
    """The weights at 0 to `reach` pixels from the middle. Over both sides they sum to 1."""
    taps = np.exp(-0.5 * (np.arange(reach + 1) / deviation) ** 2)
    return np.asarray(taps / (2 * taps.sum() - taps[0]), np.float32)


@kernel
def _blur(plane: Floats2, taps: Floats1, row: Floats1, out: Floats2) -> None:
    """Blur down the columns into `row`, which has margins, and add its own blur to `out`."""
    (height, width), reach = plane.shape, taps.shape[0] - 1
    inside = row[reach:]
    for y in range(height):
        row[:] = 0
        for offset in range(-reach, reach + 1):
            tap, source = taps[abs(offset)], plane[min(max(y + offset, 0), height - 1)]
            for x in range(width):
                inside[x] += tap * source[x]
        for x in range(reach):
            row[x], inside[width + x] = inside[0], inside[width - 1]
        for offset in range(-reach, reach + 1):
            tap, source = taps[abs(offset)], row[reach + offset :]
            for x in range(width):
                out[y, x] += tap * source[x]
