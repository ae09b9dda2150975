"""A PNG's rows: packed, filtered, and compressed by libdeflate.

libdeflate's levels from 10 up parse optimally, which saves 7% and takes longer than all the rest of
a plain run. So each setting gives its higher levels to drawings, where they save the most.
"""

from typing import Any, NamedTuple

import deflate
import numpy as np
from numpy.typing import NDArray

from quantize.choices import Compression
from quantize.color.pixels import Indices, bands


class Levels(NamedTuple):
    """libdeflate's level for each kind of data."""

    photo: int
    large_drawing: int
    small_drawing: int


LEVELS: dict[Compression, Levels] = {
    "fast": Levels(2, 2, 2),
    "normal": Levels(7, 9, 9),
    "tight": Levels(10, 10, 12),
    "best": Levels(12, 12, 12),
}
# Trials use this level. It is quick, yet ranks filters as the strongest level does.
TRIAL_LEVEL = 7
# Layers use this quick level, since there are many of them.
MASK_LEVEL = 6
# Data of more bytes than this is large, and its trials take only a sample.
SMALL_BYTES = 1 << 20
# The sample is one band of `SAMPLE_ROWS` rows in every `SAMPLE_STEP` bands.
SAMPLE_ROWS, SAMPLE_STEP = 32, 12
# A sample can mislead, so there a filter must beat no filter by this factor.
SAMPLE_MARGIN = 1.15
# Data that a trial shrinks this many times is a drawing or a screenshot, where filters can pay.
# A large photo is smoother than a small one, so large data must shrink more.
SMALL_DRAWING_RATIO, LARGE_DRAWING_RATIO = 7, 20
# Large data is compressed in pieces of at least this size. Each starts with an empty window.
PIECE_BYTES = 1 << 20

_UNFILTERED, _LEFT, _UP = 0, 1, 2


def depth_for(indices: Indices, color_count: int, compression: Compression) -> int:
    """The fewest bits an index, unless 8 compress better, since a match starts at a whole byte."""
    least = next(bits for bits in (1, 2, 4, 8) if color_count <= 1 << bits)
    if least == 8 or compression not in ("tight", "best"):
        return least

    def size(depth: int) -> int:
        return len(
            _deflate(_filter(pack_rows(_sample(indices), depth), _UNFILTERED, 1), TRIAL_LEVEL)
        )

    return min((least, 8), key=size)


def pack_rows(indices: Indices, depth: int) -> NDArray[np.uint8]:
    """Rows of `depth` bits an index, the leftmost in the high bits."""
    small = indices.astype(np.uint8, copy=False)
    if depth == 8:
        return small
    if depth == 1:
        return np.packbits(small, axis=1)
    height, width = small.shape
    per_byte = 8 // depth
    packed = np.empty((height, -(-width // per_byte)), np.uint8)
    # Read the indices of one byte as one word. A product then moves each to its place in the
    # word's top byte, which is many times faster than shifting strided columns.
    top = 8 * (per_byte - 1)
    gather = sum(1 << (top + 8 - depth * (place + 1) - 8 * place) for place in range(per_byte))
    for band in bands(height, width):
        padded = np.zeros((band.stop - band.start, packed.shape[1] * per_byte), np.uint8)
        padded[:, :width] = small[band]
        packed[band] = (padded.view(f"<u{per_byte}") * gather) >> top
    return packed


def compress_rows(rows: NDArray[np.uint8], pixel_bits: int, compression: Compression) -> bytes:
    """Few colors repeat exactly, so no filter is nearly always best. Smooth ramps differ."""
    levels, pixel_bytes = LEVELS[compression], max(pixel_bits // 8, 1)
    if compression == "fast":
        return _deflate(_filter(rows, _UNFILTERED, pixel_bytes), levels.photo)

    sample = rows if compression == "best" else _sample(rows)
    method, level = _UNFILTERED, levels.photo
    trials = {method: _deflate(_filter(sample, method, pixel_bytes), TRIAL_LEVEL)}
    is_small, ratio = sample is rows, sample.size / len(trials[method])
    if is_drawing := ratio > (SMALL_DRAWING_RATIO if is_small else LARGE_DRAWING_RATIO):
        level = levels.small_drawing if is_small else levels.large_drawing
    if is_drawing or compression == "best":
        for other in (_LEFT, _UP):
            trials[other] = _deflate(_filter(sample, other, pixel_bytes), TRIAL_LEVEL)
        margin = 1 if is_small else SAMPLE_MARGIN
        method = min(trials, key=lambda it: len(trials[it]) * (1 if it == _UNFILTERED else margin))
    if is_small and level == TRIAL_LEVEL:
        return trials[method]
    return _deflate(_filter(rows, method, pixel_bytes), level)


def compress_mask(rows: NDArray[np.uint8]) -> bytes:
    """Rows of one bit a pixel, for which trials would take longer than they are worth."""
    return _deflate(_filter(rows, _UNFILTERED, 1), MASK_LEVEL)


def _sample(rows: NDArray[Any]) -> NDArray[Any]:
    if rows.size <= SMALL_BYTES:
        return rows
    numbers = np.arange(len(rows)) // min(SAMPLE_ROWS, max(len(rows) // SAMPLE_STEP, 1))
    return np.compress(numbers % SAMPLE_STEP == min(SAMPLE_STEP // 2, numbers[-1]), rows, axis=0)


def _filter(rows: NDArray[np.uint8], method: int, pixel_bytes: int) -> NDArray[np.uint8]:
    lines = np.empty((len(rows), 1 + rows.shape[1]), np.uint8)
    lines[:, 0] = method
    lines[:, 1:] = rows
    if method == _LEFT:
        lines[:, 1 + pixel_bytes :] -= rows[:, :-pixel_bytes]
    elif method == _UP:
        lines[1:, 1:] -= rows[:-1]
    return lines


def _deflate(lines: NDArray[np.uint8], level: int) -> bytes:
    if lines.size >= 2 * PIECE_BYTES:
        from quantize.write.splicing import compress_in_pieces

        return compress_in_pieces(lines.reshape(-1), lines.size // PIECE_BYTES, level)
    return bytes(deflate.zlib_compress(lines.reshape(-1).data, level))
