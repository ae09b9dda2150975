"""What an animation's writers share: the part of a frame that changed, and whole-number delays."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from quantize.formats.picture import Indices


def bounds(mask: NDArray[np.bool_], align: int = 1) -> tuple[slice, slice]:
    """The rows and columns around all of `mask`; one pixel if it is empty, as no frame can be."""
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    if len(rows) == 0:
        return slice(0, 1), slice(0, 1)
    top, left = int(rows[0]) // align * align, int(columns[0]) // align * align
    return slice(top, int(rows[-1]) + 1), slice(left, int(columns[-1]) + 1)


def patches(indices: Indices, align: int = 1) -> Iterator[tuple[int, int, Indices]]:
    """(left, top, indices) of the first frame, then of the box in which each frame is new."""
    yield 0, 0, indices[0]
    for before, frame in pairwise(indices):
        rows, columns = bounds(frame != before, align)
        yield columns.start, rows.start, frame[rows, columns]


def ticks(durations: Sequence[float], tick: int) -> list[int]:
    """Durations in units of `tick` milliseconds. Rounding the end times prevents drift."""
    ends = [round(end / tick) for end in accumulate(durations, initial=0.0)]
    return [end - start for start, end in pairwise(ends)]
