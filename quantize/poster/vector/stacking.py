"""Stack the opaque colors so that no seam shows between them.

Two antialiased fills that abut each cover part of a screen pixel, and what lies behind shows
through the rest. So only the upper color of a border draws its curve, and the lower one reaches
under it. Nothing may lie under a clear or translucent color, so there both sides are exact.
"""

import numpy as np
from numpy.typing import NDArray

from quantize.jit import Bytes1, Ints1, Shorts2, kernel
from quantize.poster.vector.borders import FRAME, NORTH, SOUTH, Borders
from quantize.poster.vector.pieces import Pieces
from quantize.poster.vector.rings import Rings, link
from quantize.poster.vector.tracing import Curves, Tracing, starts_of
from quantize.poster.vector.underlap import Runs, underlap

# The level of what is not opaque, and of what is outside the picture.
UNSTACKED = -1


def stack_levels(tracing: Tracing, is_opaque: NDArray[np.bool_]) -> Ints1:
    """Each label's place in the stack, from 0 at the bottom. The last label is the outside."""
    lengths = np.diff(tracing.borders.starts).repeat(2)
    outlines = np.bincount(tracing.borders.sides.ravel(), lengths, len(is_opaque) + 1)
    opaque = np.flatnonzero(is_opaque)
    levels = np.full(len(outlines), UNSTACKED, np.int32)
    levels[opaque[np.argsort(-outlines[opaque], kind="stable")]] = np.arange(len(opaque))
    return levels


def stacked_rings(tracing: Tracing, levels: Ints1) -> tuple[Curves, Rings]:
    """Each label's shape, to be drawn in the order of `levels`."""
    left, right = tracing.sides.ravel(), tracing.sides[:, ::-1].ravel()
    # The bottom color backs all the others, so that even a thumbnail is opaque.
    own = np.flatnonzero(levels[left] != 0)
    backing = np.flatnonzero((levels[left] != UNSTACKED) & (levels[right] == UNSTACKED))
    is_covered = (levels[left[own]] != UNSTACKED) & (levels[right[own]] > levels[left[own]])
    is_inset = (levels[left[backing]] > 0) & (right[backing] != len(levels) - 1)

    shapes = np.append(left[own], np.full(len(backing), np.argmax(levels == 0)))
    sides = np.append(is_covered, -is_inset.astype(np.int32))
    rings, order = link(tracing, np.append(own, backing), shapes, sides != 0)
    rings, sides = _without_covered_holes(tracing, levels, rings, sides[order])
    return _with_underlaps(tracing, levels, rings, sides)


def _without_covered_holes(
    tracing: Tracing, levels: Ints1, rings: Rings, sides: Ints1
) -> tuple[Rings, Ints1]:
    """A hole that holds only higher colors need not be cut."""
    is_covered = np.logical_and.reduceat(sides > 0, rings.starts[:-1]).view(np.uint8)
    _keep_full_holes(tracing.labels, levels, tracing.borders, tracing.pieces, rings, is_covered)
    stays, lengths = is_covered == 0, np.diff(rings.starts)
    edges = stays.repeat(lengths)
    return Rings(rings.edges[edges], starts_of(lengths[stays]), rings.shapes[stays]), sides[edges]


def _with_underlaps(
    tracing: Tracing, levels: Ints1, rings: Rings, sides: Ints1
) -> tuple[Curves, Rings]:
    """Each run of hidden edges becomes one new curve."""
    curves, is_hidden = tracing.curves, sides != 0
    if not is_hidden.any():
        return curves, rings
    stays = ~(is_hidden & np.roll(is_hidden, 1))
    stays[rings.starts[:-1]] = True
    firsts = np.flatnonzero(stays & is_hidden)
    ring = np.searchsorted(rings.starts, firsts, "right") - 1
    runs = Runs(
        rings.edges[is_hidden],
        sides[is_hidden],
        starts_of(is_hidden)[np.append(firsts, len(sides))],
        levels[rings.shapes[ring]],
        (firsts == rings.starts[ring]).astype(np.int32),
    )
    vertices, counts = underlap(tracing, levels, runs)

    edges = rings.edges.copy()
    edges[firsts] = 2 * (len(curves.is_spline) + np.arange(len(firsts)))
    curves = Curves(
        np.concatenate([curves.points, vertices]),
        starts_of(np.append(np.diff(curves.starts), counts)),
        np.pad(curves.is_spline, (0, len(counts))),
        curves.units,
    )
    return curves, Rings(edges[stays], starts_of(stays)[rings.starts], rings.shapes)


@kernel
def _keep_full_holes(
    labels: Shorts2, levels: Ints1, borders: Borders, pieces: Pieces, rings: Rings, marked: Bytes1
) -> None:
    """Unmark each ring but the holes whose rows of higher colors add up to their whole area."""
    for ring in range(len(marked)):
        level, area, filled = levels[rings.shapes[ring]], 0, 0
        for scans in range(2 if marked[ring] else 0):
            for edge in rings.edges[rings.starts[ring] : rings.starts[ring + 1]]:
                piece = edge >> 1
                for crack in pieces.cracks[pieces.starts[piece] : pieces.starts[piece + 1]]:
                    heading = borders.headings[crack]
                    if heading != NORTH and heading != SOUTH:
                        continue
                    x = borders.tails[crack, 0] + FRAME
                    y = borders.tails[crack, 1] + FRAME - (heading == NORTH)
                    is_west_side = levels[labels[y, x]] > level
                    if not scans:
                        area += -x if is_west_side else x
                    while scans and area > 0 and levels[labels[y, x]] > level:
                        x, filled = x + 1, filled + 1
        marked[ring] = 0 < area == filled
