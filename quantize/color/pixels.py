"""Arrays of RGBA colors, and the same memory with each color packed into one 32-bit number."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quantize.color.luma import LUMA
from quantize.jit import LANES, Ints1, Lanes, inline, lanes
from quantize.jit.threads import run_slices

Colors = NDArray[np.uint8]  # (..., 4): red, green, blue and straight alpha.
Indices = NDArray[np.uint8] | NDArray[np.uint16]

CLEAR = 0  # Every packed pixel of alpha 0, since readers erase hidden colors.
# Kernels get this many pixels at a time, which stay in the cache and make calls rare.
CHUNK = 3072 * LANES
# NumPy and Pillow get this many pixels at a time, so that their temporary copies stay small.
BAND_PIXELS = 1 << 19
HASH_FACTOR = 0x9E3779B1  # 2**32 over the golden ratio, which spreads near colors far apart.

# The smallest packed pixel that is opaque.
_OPAQUE = np.uint32(0xFF << 24)
# The smallest packed pixel that is not clear.
_FAINTEST = np.uint32(1 << 24)


def words(colors: Colors) -> NDArray[np.uint32]:
    """A view with each color as one number: red in the lowest byte, alpha in the highest."""
    return colors.view(np.uint32)[..., 0]


def pack(colors: Colors) -> Ints1:
    """`words` as kernels take them: flat and signed."""
    return words(np.ascontiguousarray(colors)).view(np.int32).reshape(-1)


def unpack(packed: Ints1) -> Colors:
    return np.ascontiguousarray(packed).view(np.uint8).reshape(-1, 4)


def is_opaque(packed: Ints1) -> NDArray[np.bool_]:
    return packed.view(np.uint32) >= _OPAQUE


def all_opaque(colors: Colors) -> bool:
    return bool(is_opaque(pack(colors)).all())


def are_gray(packed: Ints1) -> bool:
    return not ((packed ^ (packed >> 8)) & 0xFFFF).any()


def solid_entries(palette: Colors) -> NDArray[np.bool_]:
    """Those that an opaque pixel may take: the opaque ones, or all if there is none."""
    opaque = is_opaque(pack(palette))
    return opaque if opaque.any() else ~opaque


def palette_order(colors: Colors) -> NDArray[np.intp]:
    """Opaque entries last, which keeps a PNG's alpha table short; then from dark to light."""
    whole_weights = np.rint(np.multiply(LUMA, 1000))  # So that ties are exact.
    return np.lexsort((pack(colors), colors[:, :3] @ whole_weights, colors[:, 3]))


def make_opaque(pixels: Colors) -> None:
    packed = words(pixels)
    packed |= _OPAQUE


def settle_alpha(pixels: Colors) -> bool:
    """Erase the colors hidden under alpha 0, and tell whether any pixel is not opaque."""
    packed = words(pixels).reshape(-1)
    lowest = packed.min()
    if lowest < _FAINTEST:
        for band in bands(len(packed), 1):
            packed[band] *= packed[band] >= _FAINTEST
    return bool(lowest < _OPAQUE)


def expand(indices: NDArray[np.integer], colors: Colors) -> Colors:
    """The RGBA pixels of (height, width) indices."""
    frame = np.empty((*indices.shape, 4), np.uint8)
    table = words(np.ascontiguousarray(colors))
    for band in bands(*indices.shape):
        words(frame)[band] = table.take(indices[band])
    return frame


def bands(height: int, width: int) -> Iterator[slice]:
    """Runs of whole rows that cover a frame."""
    rows = max(1, BAND_PIXELS // width)
    return (slice(top, min(top + rows, height)) for top in range(0, height, rows))


def empty_indices(shape: tuple[int, ...], color_count: int) -> NDArray[Any]:
    return np.empty(shape, np.uint8 if color_count <= 256 else np.uint16)


def for_each_chunk(count: int, work: Callable[[slice], object]) -> None:
    """Call `work` on each CHUNK of `count` pixels, on all threads."""

    def run(first: int, last: int) -> None:
        for start in range(first * CHUNK, last * CHUNK, CHUNK):
            work(slice(start, min(start + CHUNK, count)))

    run_slices(run, -(-count // CHUNK))


@inline
def contrast(first: Lanes, second: Lanes) -> Lanes:
    """The squared difference of packed colors, summed over the channels."""
    total = lanes.full(0.0)
    for shift in range(0, 32, 8):
        difference = (((first >> shift) & 255) - ((second >> shift) & 255)) * 1.0
        total += difference * difference
    return total
