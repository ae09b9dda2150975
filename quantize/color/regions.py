"""The connected regions of one color, and the room that they have for a circle.

Distances are exact and take linear time (Meijster, Roerdink and Hesselink's two passes).
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quantize.color.pixels import Indices
from quantize.jit import Floats1, Floats2, Ints1, Ints2, Shorts1, inline, kernel
from quantize.jit.threads import run_slices

# The center of a pixel at a region's edge is this far from a traced border that runs diagonally.
EDGE_ROOM = 0.35
# This many pixels are worth a thread.
GRAIN = 1 << 16


class Regions(NamedTuple):
    ids: Ints2  # Each pixel's region. Pixels that meet only at a corner are not connected.
    room: Floats2  # The radius of the largest circle around each pixel that is inside its region.
    centers: Ints1  # Each region's pixel with the most room, as a flat position.
    labels: Indices  # Of each region.

    @property
    def radii(self) -> NDArray[np.float32]:
        return self.room.take(self.centers)


def region_ids(indices: Indices) -> tuple[Ints2, int]:
    """Each pixel's region, numbered in reading order, and their count."""
    pixels, ids = np.ascontiguousarray(indices, np.uint16), np.empty(indices.shape, np.int32)
    return ids, _number_regions(pixels.reshape(-1), indices.shape[1], ids.reshape(-1))


def find_regions(indices: Indices) -> Regions:
    ids, count = region_ids(indices)
    height, width = ids.shape
    room = np.empty((height, width), np.float32)

    def work(first: int, last: int) -> None:
        _room_along_rows(room[first:last], np.empty((3, width), np.int32))

    _distances_along_columns(ids, room)
    run_slices(work, height, GRAIN // width)
    centers = np.full(count, -1, np.int32)
    _find_centers(ids.reshape(-1), room.reshape(-1), centers)
    return Regions(ids, room, centers, indices.take(centers))


@kernel
def _number_regions(pixels: Shorts1, width: int, ids: Ints1) -> int:
    """Fill `ids` and count the regions. It is first a union-find, in which parents come earlier."""
    for start in range(0, len(pixels), width):
        for at in range(start, start + width):
            joins_left = at > start and pixels[at] == pixels[at - 1]
            ids[at] = ids[at - 1] if joins_left else at
            if start and pixels[at] == pixels[at - width]:
                if joins_left and pixels[at] == pixels[at - width - 1]:
                    continue
                one, other = find_root(ids, at), find_root(ids, at - width)
                ids[max(one, other)] = min(one, other)
    count = 0
    for at in range(len(ids)):
        is_root = ids[at] == at
        ids[at] = count if is_root else ids[ids[at]]
        count += is_root
    return count


@inline
def find_root(parents: Ints1, start: int) -> int:
    """The root of a set in a union-find, where a root is its own parent."""
    at = start
    while parents[at] != at:
        parents[at] = parents[parents[at]]  # Halve the path for next time.
        at = parents[at]
    return at


@kernel
def _distances_along_columns(ids: Ints2, distances: Floats2) -> None:
    """Measure up and down to the nearest pixel that is at the edge of its region."""
    height, width = ids.shape
    for y in range(height):
        for x in range(width):
            distances[y, x] = 0
        for x in range(1, width - 1 if 0 < y < height - 1 else 0):
            own = ids[y, x]
            is_inside = (ids[y, x - 1] == own) & (ids[y, x + 1] == own)
            is_inside &= (ids[y - 1, x] == own) & (ids[y + 1, x] == own)
            distances[y, x] = distances[y - 1, x] + 1 if is_inside else 0
    for y in range(height - 2, 0, -1):
        for x in range(width):
            distances[y, x] = min(distances[y, x], distances[y + 1, x] + np.float32(1))


@kernel
def _room_along_rows(rows: Floats2, envelope: Ints2) -> None:
    """Turn distances along columns into room, by the lower envelope of each row's parabolas."""
    columns, heights, starts = envelope[0], envelope[1], envelope[2]
    for y in range(len(rows)):
        top = -1
        for x in range(len(columns)):
            height, start = int(rows[y, x]), 0
            while top >= 0:
                rise = x * x + height * height - columns[top] ** 2 - heights[top] ** 2
                start = int(rise / (2 * (x - columns[top])) + 1)  # Where this one gets lower.
                if start > starts[top]:
                    break
                top, start = top - 1, 0
            if start < len(columns):
                top += 1
                columns[top], heights[top], starts[top] = x, height, start
        for x in range(len(columns) - 1, -1, -1):
            rows[y, x] = math.sqrt((x - columns[top]) ** 2 + heights[top] ** 2) + EDGE_ROOM
            top -= x == starts[top]


@kernel
def _find_centers(ids: Ints1, room: Floats1, centers: Ints1) -> None:
    for at in range(len(ids)):
        if centers[ids[at]] < 0 or room[at] > room[centers[ids[at]]]:
            centers[ids[at]] = at
