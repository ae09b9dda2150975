"""What an animation's writers share: the part of a frame that changed, and whole-number delays."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quantize.color.picture import MAX_INDEXED_COLORS
from quantize.color.pixels import Colors, Indices

Box = tuple[slice, slice]  # Rows and columns.


class Patch(NamedTuple):
    left: int
    top: int
    indices: Indices
    blends: bool  # Whether it is drawn over the frame before, or replaces that part of it.


def bounds(mask: NDArray[np.bool_], align: int = 1) -> Box:
    """The rows and columns around all of `mask`; one pixel if it is empty, as no frame can be."""
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    if len(rows) == 0:
        return slice(0, 1), slice(0, 1)
    top, left = int(rows[0]) // align * align, int(columns[0]) // align * align
    return slice(top, int(rows[-1]) + 1), slice(left, int(columns[-1]) + 1)


def versions(
    indices: Indices, colors: Colors, align: int = 1
) -> Iterator[tuple[Colors, Iterator[Patch]]]:
    """Ways to store the same frames, as (colors, patches). Which is smallest takes a trial."""
    yield colors, _patches(indices, colors, align, None)
    if len(indices) == 1:
        return
    if colors[:, 3].min() > 0:
        if len(colors) == MAX_INDEXED_COLORS:  # No room for a clear entry.
            return
        colors = np.pad(colors, ((0, 1), (0, 0)))
    yield colors, _patches(indices, colors, align, int(colors[:, 3].argmin()))


def _patches(indices: Indices, colors: Colors, align: int, clear: int | None) -> Iterator[Patch]:
    """The first frame, then the box in which each frame is new, `clear` where it is not."""
    yield Patch(0, 0, indices[0], blends=False)
    for before, frame in pairwise(indices):
        changed = frame != before
        rows, columns = box = bounds(changed, align)
        # Blending gives the exact color only for pixels that are opaque.
        if clear is not None and (colors[frame[changed], 3] == 255).all():
            holed = np.where(changed[box], frame[box], clear)
            yield Patch(columns.start, rows.start, holed, blends=True)
        else:
            yield Patch(columns.start, rows.start, frame[box], blends=False)


def ticks(durations: Sequence[float], tick: int) -> list[int]:
    """Durations in units of `tick` milliseconds. Rounding the end times prevents drift."""
    ends = [round(end / tick) for end in accumulate(durations, initial=0.0)]
    return [end - start for start, end in pairwise(ends)]
