"""How much an error shows at each pixel: fully in smooth areas, and less in texture."""

import numpy as np
from numpy.typing import NDArray

from quantize.color.pixels import CHUNK, Colors, pack
from quantize.color.spaces import named_space
from quantize.jit import LANES, Blocks, Floats2, kernel, lanes
from quantize.jit.threads import run_slices

# Texture starts to hide error at this variance of lightness, which is that of 2 levels of noise.
MASKING_VARIANCE = 0.00005
# The variance is taken under this filter, across and down: two boxes of three, one spaced by two.
TAPS = (1 / 9, 1 / 9, 2 / 9, 1 / 9, 2 / 9, 1 / 9, 1 / 9)
REACH = len(TAPS) // 2
# The black parts of a mask still have this weight. With none, any color at all would do there.
MIN_MASK = 0.05
# A band has at least this many rows, so that those around it add little work.
MIN_BAND_ROWS = 24


def visibility_of(pixels: Colors, has_alpha: bool, mask: Floats2 | None) -> NDArray[np.uint8]:
    """From 1 to 255, for each pixel of each frame."""
    frames, height, width, _ = pixels.shape
    packed = pack(pixels).reshape(frames, height, width)
    space = named_space("perceptual", has_alpha)
    visibility, step = np.empty(packed.shape, np.uint8), max(CHUNK // width, MIN_BAND_ROWS)
    stride = -(-(width + 2 * REACH) // LANES) * LANES  # Each row starts a block.
    bands = [(frame, top) for frame in range(frames) for top in range(0, height, step)]

    def run(first: int, last: int) -> None:
        for frame, top in bands[first:last]:
            bottom = min(top + step, height)
            rows = np.arange(top - REACH, bottom + REACH).clip(0, height - 1)
            around = np.empty((len(rows), stride), np.int32)
            around[:, REACH : REACH + width] = inner = packed[frame, rows]
            around[:, :REACH], around[:, REACH + width :] = inner[:, :1], inner[:, -1:]
            shown = np.empty((bottom - top, width), np.float32)
            sums = np.zeros((2, stride + LANES), np.float32)
            _unmasked(space.points(around.reshape(-1)).values, sums, shown)
            if mask is not None:
                shown *= masked(mask[top:bottom])
            visibility[frame, top:bottom] = np.ceil(shown)

    run_slices(run, len(bands))
    return visibility


def masked(mask: Floats2) -> Floats2:
    """What squared error counts for under a mask."""
    return MIN_MASK + (1 - MIN_MASK) * mask


@kernel
def _unmasked(points: Blocks, sums: Floats2, shown: Floats2) -> None:
    """`points` are rows with REACH more pixels on each side than `shown`. `sums` is scratch."""
    blocks = points.shape[0] // (shown.shape[0] + 2 * REACH)  # In a row.
    for y in range(shown.shape[0]):
        for block in range(blocks):
            mean = square = lanes.full(0.0)
            for tap in range(len(TAPS)):
                lightness = lanes.load(points, (y + tap) * blocks + block, 0)
                mean += lightness * TAPS[tap]
                square += lightness * lightness * TAPS[tap]
            lanes.store(mean, sums, 0, block * LANES)
            lanes.store(square, sums, 1, block * LANES)
        for x in range(0, shown.shape[1], LANES):
            mean = square = lanes.full(0.0)
            for tap in range(len(TAPS)):
                mean += lanes.load(sums, 0, x + tap) * TAPS[tap]
                square += lanes.load(sums, 1, x + tap) * TAPS[tap]
            variance = lanes.maximum(square - mean * mean, 0.0)
            lanes.store_part(
                255.0 / lanes.sqrt(1.0 + variance * (1 / MASKING_VARIANCE)), shown, y, x
            )
