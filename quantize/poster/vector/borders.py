"""Follow the cracks between pixels of different colors, from one junction to the next.

Each border is listed once, for both of its colors. Pixels of one color that meet at a corner are
connected, so that a thin slanted line is one shape and not a row of beads.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from quantize.color.pixels import Indices
from quantize.errors import TooIntricate
from quantize.jit import Bytes1, Ints1, Ints2, Shorts1, Shorts2, inline, kernel

# Beyond either, a file would take many megabytes and stall an editor. A textured photo of 0.4
# megapixels at k=16 is just within the first, and a plain one of 20 at k=8 is over the second.
MAX_BORDERS, MAX_CRACKS = 250_000, 2_000_000
# More borders than this for each pixel are noise, unless they are so few that it may be pixel art.
MAX_DENSITY, FEW_BORDERS = 0.75, 20_000
# The picture gets a frame this many pixels wide, which spares the kernels every test for an edge.
FRAME = 2

# Headings count clockwise from east. In `_around`, each is the number of the pixel ahead and left.
STEPS = np.array([(1, 0), (0, 1), (-1, 0), (0, -1)], np.int32)
AT_JUNCTION = -1
# The columns of the table of borders.
FIRST, LEFT, RIGHT, IS_LOOP = range(4)


class Borders(NamedTuple):
    """Chains of cracks. A crack is one side of a pixel."""

    tails: Ints2  # Where each crack starts, as (x, y).
    headings: Bytes1
    starts: Ints1  # Each border's first crack, and then the number of cracks.
    sides: Ints2  # Each border's labels, left and right.
    is_loop: Bytes1  # Whether it meets no junction.

    def ends(self, firsts: Ints1, lasts: Ints1) -> NDArray[np.int32]:
        """The two vertices of each stretch from one of the first cracks to one of the last."""
        return np.stack([self.tails[firsts], self.tails[lasts] + STEPS[self.headings[lasts]]], 1)

    def on_frame(self, points: NDArray[Any]) -> NDArray[np.bool_]:
        """Whether each coordinate is that of an edge of the picture."""
        return np.asarray((points == 0) | (points == self.size))

    @property
    def size(self) -> tuple[int, int]:
        return self.tails[:, 0].max(), self.tails[:, 1].max()


def framed(indices: Indices, outside: int) -> Shorts2:
    labels = np.full(np.add(indices.shape, 2 * FRAME), outside, np.uint16)
    labels[FRAME:-FRAME, FRAME:-FRAME] = indices
    return labels


def find_borders(labels: Shorts2) -> Borders:
    """The borders of `framed` labels, those along the frame included."""
    pixels, stride = labels.reshape(-1), labels.shape[1]
    cracks = sum(np.count_nonzero(pixels[step:] != pixels[:-step]) for step in (1, stride))
    if cracks > MAX_CRACKS:
        raise TooIntricate
    positions, headings = np.empty(cracks, np.int32), np.empty(cracks, np.uint8)
    most = min(max(int(MAX_DENSITY * len(pixels)), FEW_BORDERS), MAX_BORDERS)
    table = np.empty((most, IS_LOOP + 1), np.int32)
    count = _follow_all(pixels, stride, np.zeros(len(pixels), np.uint8), positions, headings, table)
    if count < 0:
        raise TooIntricate
    table = table[:count]
    return Borders(
        np.stack([positions % stride, positions // stride], axis=1) - np.int32(FRAME - 1),
        headings,
        np.append(table[:, FIRST], cracks).astype(np.int32),
        table[:, LEFT : RIGHT + 1].copy(),
        table[:, IS_LOOP].astype(np.uint8),
    )


def thicknesses(labels: Shorts2, borders: Borders, most: int) -> Ints1:
    """For each crack, the pixels from it to the next border, on the side that has fewer."""
    found = np.empty(len(borders.headings), np.int32)
    _measure_across(labels.reshape(-1), labels.shape[1], borders, most, found)
    return found


@kernel
def _follow_all(
    pixels: Shorts1, stride: int, followed: Bytes1, positions: Ints1, headings: Bytes1, table: Ints2
) -> int:
    """Fill the last three, and count the borders, or return -1 if the table is too short.

    A vertex has the position of the pixel to its northwest, and in `followed` a bit a heading.
    """
    count = cracks = 0
    for is_loop in range(2):  # What is left after the junctions' borders can only be loops.
        for start in range(stride, len(pixels) - 2 * stride):
            here = pixels[start]
            if (
                (here == pixels[start + 1])
                & (here == pixels[start + stride])
                & (here == pixels[start + stride + 1])
            ):
                continue
            for first_heading in range(4):
                left = _around(pixels, stride, start, first_heading)
                right = _around(pixels, stride, start, first_heading + 1)
                if left == right or followed[start] >> first_heading & 1:
                    continue
                if not is_loop and _turn(pixels, stride, start, first_heading ^ 2) != AT_JUNCTION:
                    break
                if count == len(table):
                    return -1
                table[count, FIRST], table[count, IS_LOOP] = cracks, is_loop
                table[count, LEFT], table[count, RIGHT] = left, right
                count += 1
                vertex, heading = start, first_heading
                while heading != AT_JUNCTION and not followed[vertex] >> heading & 1:
                    positions[cracks], headings[cracks] = vertex, heading
                    cracks += 1
                    followed[vertex] |= 1 << heading
                    vertex += _step(stride, heading)
                    followed[vertex] |= 1 << (heading ^ 2)
                    heading = _turn(pixels, stride, vertex, heading)
    return count


@inline
def _turn(pixels: Shorts1, stride: int, vertex: int, heading: int) -> int:
    """The heading on which a border leaves the vertex, or AT_JUNCTION."""
    ahead_left = _around(pixels, stride, vertex, heading)
    ahead_right = _around(pixels, stride, vertex, heading + 1)
    right = _around(pixels, stride, vertex, heading + 2)
    left = _around(pixels, stride, vertex, heading + 3)
    if ahead_left == left and ahead_right == right:
        return heading
    left_connects, right_connects = ahead_right == left, ahead_left == right
    if left_connects and right_connects:
        left_connects = _is_rarer(pixels, stride, vertex, left, right)
    elif not (left_connects or right_connects):
        return AT_JUNCTION
    if pixels[0] == (left if left_connects else right):  # A corner of the picture.
        return AT_JUNCTION
    return (heading + (1 if left_connects else 3)) & 3


@inline
def _is_rarer(pixels: Shorts1, stride: int, vertex: int, label: int, other: int) -> bool:
    """Where two diagonals cross, the color with fewer pixels nearby is the line."""
    surplus = 0
    for row in range(vertex - stride, vertex + 3 * stride, stride):
        for position in range(row - 1, row + 3):
            surplus += int(pixels[position] == label) - int(pixels[position] == other)
    return surplus < 0 or (surplus == 0 and label < other)


@inline
def _corner(stride: int, number: int) -> int:
    """From a vertex to its pixels, numbered clockwise from the northeast."""
    return (0 if number & 2 else 1) + (stride if (number + 1) & 2 else 0)


@inline
def _around(pixels: Shorts1, stride: int, vertex: int, number: int) -> int:
    return int(pixels[vertex + _corner(stride, number)])


@inline
def _step(stride: int, heading: int) -> int:
    return (stride if heading & 1 else 1) * (-1 if heading & 2 else 1)


@kernel
def _measure_across(
    pixels: Shorts1, stride: int, borders: Borders, most: int, found: Ints1
) -> None:
    for crack in range(len(found)):
        vertex = (
            (borders.tails[crack, 1] + FRAME - 1) * stride + borders.tails[crack, 0] + FRAME - 1
        )
        heading = borders.headings[crack]
        left, right = vertex + _corner(stride, heading), vertex + _corner(stride, heading + 1)
        depth = 1
        if pixels[left] != pixels[0] and pixels[right] != pixels[0]:
            while (
                depth < most
                and pixels[left + depth * (left - right)] == pixels[left]
                and pixels[right + depth * (right - left)] == pixels[right]
            ):
                depth += 1
        found[crack] = depth
