"""How far a result is from its source."""

from dataclasses import dataclass

import numpy as np

from quantize.color.frames import RUN_PIXELS, release
from quantize.color.pixels import CHUNK, Colors, Indices, for_each_chunk, pack
from quantize.color.spaces import named_space
from quantize.engine.lloyd import residuals


@dataclass(frozen=True)
class Distortion:
    mse: float  # The mean squared sRGB distance.
    delta_e: float  # The mean Oklab distance, times 100.


def measure(pixels: Colors, indices: Indices, palette: Colors, has_alpha: bool) -> Distortion:
    packed, flat = pack(pixels), indices.reshape(-1)
    srgb, oklab = named_space("srgb", has_alpha), named_space("oklab", has_alpha)
    srgb_rows, oklab_rows = srgb.rows(palette), oklab.rows(palette)
    sums = np.empty((-(-len(packed) // CHUNK), 2))

    def work(chunk: slice) -> None:
        source, labels = packed[chunk], flat[chunk].astype(np.int32)
        squares = residuals(srgb.points(source), srgb_rows, labels)
        distances = np.sqrt(residuals(oklab.points(source), oklab_rows, labels))
        sums[chunk.start // CHUNK] = squares.sum(dtype=np.float64), distances.sum()
        if chunk.start % RUN_PIXELS < CHUNK:
            release(pixels)

    for_each_chunk(len(packed), work)
    mse, distance = sums.sum(axis=0) / len(packed)
    return Distortion(float(mse), 100 * float(distance))
