"""Stack the opaque colors so that no seam shows between them.

Two antialiased fills that abut each cover part of a screen pixel, and what lies behind shows
through the rest. So only the upper color of a border draws its curve, and the lower one reaches
under it. Nothing may lie under a clear or translucent color, so there both sides are exact.
"""

import numpy as np
from numpy.typing import NDArray

from quantize.jit import Ints1
from quantize.poster.vector.rings import Rings, link
from quantize.poster.vector.tracing import Curves, Tracing, starts_of
from quantize.poster.vector.underlap import Runs, underlap

# What is not opaque has this level, and so has what is outside the picture.
UNSTACKED = -1


def stack_levels(tracing: Tracing, is_opaque: NDArray[np.bool_]) -> Ints1:
    """Each label's place in the stack, from 0 at the bottom. The last label is the outside.

    Colors with longer outlines lie lower, since a hidden edge takes fewer bytes than a curve.
    """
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
    # Beside what is not opaque it retreats under the upper color, or it would tint that edge.
    is_inset = (levels[left[backing]] > 0) & (right[backing] != len(levels) - 1)

    shapes = np.append(left[own], np.full(len(backing), np.argmax(levels == 0)))
    sides = np.append(is_covered, -is_inset.astype(np.int32))
    rings, order = link(tracing, np.append(own, backing), shapes, sides != 0)
    return _with_underlaps(tracing, levels, rings, sides[order])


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
