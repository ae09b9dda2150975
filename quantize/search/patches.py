"""Error patch by patch. What averages out between neighbors hardly shows, and what remains does."""

import numpy as np

from quantize.color.frames import release
from quantize.color.pixels import CHUNK, Colors, Indices, pack
from quantize.color.spaces import Space
from quantize.jit import LANES, Blocks, Floats2, Floats3, Ints2, kernel
from quantize.jit.threads import run_slices

# The side of a patch, in pixels: the smallest thing whose color can be told.
PATCH = 4


def patch_errors(
    pixels: Colors, indices: Indices, colors: Colors, space: Space
) -> tuple[Floats2, Floats2]:
    """For each patch of the frames, stacked: the square of its mean error, and its mean square."""
    width, entries = pixels.shape[2], space.rows(colors)
    packed, labels = pack(pixels).reshape(-1, width), indices.reshape(-1, width)
    rows, columns, step = -(-len(packed) // PATCH), -(-width // PATCH), -(-CHUNK // (width * PATCH))
    remaining, total = np.empty((2, rows, columns), np.float32)

    def run(first: int, last: int) -> None:
        for top in range(first * step, last * step, step):
            band, part = slice(top, top + step), slice(top * PATCH, (top + step) * PATCH)
            sums = np.zeros((*total[band].shape, space.dimensions + 1), np.float32)
            points = space.points(packed[part].ravel()).values
            _sum_errors(points, entries, labels[part].astype(np.int32), sums)
            means = sums / PATCH**2
            remaining[band] = sum(np.square(means[..., axis]) for axis in range(space.dimensions))
            total[band] = means[..., -1]
            release(pixels)

    run_slices(run, -(-rows // step))
    return remaining, total


@kernel
def _sum_errors(points: Blocks, entries: Floats2, labels: Ints2, sums: Floats3) -> None:
    """Add each pixel's error on each axis to its patch, and then its square."""
    dimensions, (height, width) = points.shape[1], labels.shape
    for y in range(height):
        for x in range(width):
            place, entry, squared = np.uint64(y * width + x), np.uint32(labels[y, x]), np.float32(0)
            block, lane = place // np.uint64(LANES), place % np.uint64(LANES)
            for axis in range(dimensions):
                error = points[block, axis, lane] - entries[entry, axis]
                sums[y // PATCH, x // PATCH, axis] += error
                squared += error * error
            sums[y // PATCH, x // PATCH, dimensions] += squared
