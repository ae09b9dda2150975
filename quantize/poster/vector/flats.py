"""Find where an upright side runs into a curve without a corner, as in a rounded rectangle.

One spline through both would bulge along the side and wobble at its ends. So the border is cut
there, the side becomes a line, and the curve leaves it along that line.
"""

import numpy as np
from numpy.typing import NDArray

from quantize.jit import Bytes1, Doubles1, inline, kernel
from quantize.poster.vector.borders import Borders

# A flat is a run of cracks that is at least this many tolerances long, unlike a small disc's top.
MIN_FLAT = 16
# It is this many times as long as the next run, rounded up, which a circle's top very seldom is.
MIN_RATIO = 5
# `_overhang` gives one of these where no curve begins.
AT_CORNER, NOT_FLAT = 0, -1


def find_tangents(
    borders: Borders, tolerances: Doubles1, is_corner: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """Whether each crack starts at a point where a flat and a curve meet."""
    is_tangent = np.zeros(len(is_corner), bool)
    _mark_tangents(borders, tolerances, is_corner.view(np.uint8), is_tangent.view(np.uint8))
    return is_tangent


@kernel
def _mark_tangents(
    borders: Borders, tolerances: Doubles1, is_corner: Bytes1, is_tangent: Bytes1
) -> None:
    for border in range(len(borders.sides)):
        first, stop = borders.starts[border], borders.starts[border + 1]
        count, is_loop = stop - first, borders.is_loop[border] > 0
        headings, corners = borders.headings[first:stop], is_corner[first:stop]
        start = 0  # A loop starts at a turn, so no run wraps around.
        for end in range(1, count + 1):
            if end < count and headings[end] == headings[start]:
                continue
            length = end - start
            if length >= MIN_FLAT * tolerances[first + start + length // 2]:
                before = _overhang(headings, corners, is_loop, start, -1, length)
                after = _overhang(headings, corners, is_loop, end - 1, 1, length)
                if min(before, after) != NOT_FLAT and before + after < length:
                    is_tangent[first + start + before] = before != AT_CORNER
                    is_tangent[first + end - max(after, 1)] = after != AT_CORNER
            start = end


@inline
def _overhang(
    headings: Bytes1, is_corner: Bytes1, is_loop: bool, last: int, step: int, length: int
) -> int:
    """How many cracks at the end of a run belong to the curve that follows its `last` one."""
    count = len(headings)
    aside, next_run = headings[(last + step) % count], 0
    for distance in range(length // MIN_RATIO + 1):
        at = last + step * (distance + 1)
        if not (is_loop or 0 <= at < count) or is_corner[(at + (step < 0)) % count]:
            return NOT_FLAT if distance else AT_CORNER
        heading = headings[at % count]
        if heading == headings[last]:
            next_run += 1
        elif heading != aside:
            break
        elif distance and (next_run + 1) * MIN_RATIO <= length:  # The second step aside.
            return 1 + max(next_run, 1)  # A circle leaves its tangent about that far back.
    return NOT_FLAT
