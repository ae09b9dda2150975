"""Cut the borders at their corners, and place the nodes at which the pieces meet.

A corner or a junction goes where the straight arms of its pieces come closest to meeting, which is
seldom a vertex of the pixel grid, and so a slanted edge runs on without a kink. The third kind of
node is a tangent, where a flat runs into a curve. It stays on the flat.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quantize.jit import Bytes1, Doubles1, Doubles2, Ints1, Ints2, kernel
from quantize.poster.vector.borders import Borders
from quantize.poster.vector.corners import MAX_ARM, straight_arm

# A node is drawn to its vertex as strongly as by an arm of this many cracks.
VERTEX_PULL = 0.5
# A junction moves at most this many pixels along either axis, since another may be one pixel away.
MAX_JUNCTION_SHIFT = 0.5
# A corner may move this many, since it may be a tip that was too thin to get a pixel.
MAX_CORNER_SHIFT = 1.25
# `Pieces.held` has this for a node that is no tangent.
FREE = -1


class Pieces(NamedTuple):
    """Stretches of border without a corner. A smooth loop is one piece."""

    cracks: Ints1  # The borders' cracks, in the order of the pieces.
    starts: Ints1  # Each piece's first place in that, and then the length.
    border: Ints1
    nodes: Ints2  # At each piece's start and end.
    held: Ints1  # For each node that is a tangent, the axis that is constant along its flat.
    is_loop: Bytes1


def cut_borders(
    borders: Borders, is_corner: NDArray[np.bool_], is_tangent: NDArray[np.bool_]
) -> Pieces:
    is_cut = is_corner | is_tangent
    firsts, lengths = borders.starts[:-1], np.diff(borders.starts)
    is_loop, places = borders.is_loop > 0, np.arange(len(is_cut), dtype=np.int32)
    has_cut = np.logical_or.reduceat(is_cut, firsts)
    # A loop is turned so that it starts at a cut.
    first_cut = np.minimum.reduceat(np.where(is_cut, places, len(places)), firsts)
    shifts = np.where(is_loop & has_cut, first_cut - firsts, 0)
    base = firsts.repeat(lengths)
    cracks = base + (places - base + shifts.repeat(lengths)) % lengths.repeat(lengths)

    begins = is_cut[cracks]
    begins[firsts] = True
    starts = np.append(np.flatnonzero(begins), len(cracks))
    border = np.searchsorted(firsts, starts[:-1], "right") - 1

    # A junction is known by its vertex, and any other node by the place of the crack after it.
    bounds = np.stack([starts[:-1], starts[1:]], axis=1)
    is_outer = bounds == np.stack([firsts, borders.starts[1:]], axis=1)[border]
    keys = np.where(is_outer, firsts[border, None], bounds)
    vertices = borders.ends(cracks[starts[:-1]], cracks[starts[1:] - 1]).astype(np.int64)
    at_junction = is_outer & ~is_loop[border, None]
    keys = np.where(at_junction, ~(vertices[..., 1] << 32 | vertices[..., 0]), keys)
    nodes = np.unique(keys, return_inverse=True)[1].reshape(-1, 2)
    is_smooth_loop = (is_loop & ~has_cut)[border].view(np.uint8)
    held, leading = np.full(nodes.max() + 1, FREE), cracks[starts[:-1]]
    tangents = np.flatnonzero(is_tangent[leading])
    held[nodes[tangents, 0]] = 1 - borders.headings[leading[tangents]] % 2
    return Pieces._make([*map(np.int32, (cracks, starts, border, nodes, held)), is_smooth_loop])


def place_nodes(
    borders: Borders, pieces: Pieces, samples: Doubles2, tolerances: Doubles1
) -> Doubles2:
    """Each node's position. The last two arguments are in the order of the pieces."""
    vertices = np.empty((len(pieces.held), 2))
    firsts, lasts = pieces.cracks[pieces.starts[:-1]], pieces.cracks[pieces.starts[1:] - 1]
    vertices[pieces.nodes] = borders.ends(firsts, lasts)
    sums = np.zeros((len(vertices), 5))
    _add_arms(pieces, samples, tolerances, vertices, sums)
    xx, xy, yy, x, y = (sums + np.array([VERTEX_PULL, 0, VERTEX_PULL, 0, 0])).T
    shifts = (np.stack([yy * x - xy * y, xx * y - xy * x]) / (xx * yy - xy * xy)).T

    is_corner = np.bincount(pieces.nodes.ravel())[:, None] == 2
    most = np.where(is_corner, MAX_CORNER_SHIFT, MAX_JUNCTION_SHIFT)
    most[pieces.held != FREE] = 0
    vertices += np.where(borders.on_frame(vertices), 0, np.clip(shifts, -most, most))
    return vertices.clip(0, borders.size)


@kernel
def _add_arms(
    pieces: Pieces, samples: Doubles2, tolerances: Doubles1, vertices: Doubles2, sums: Doubles2
) -> None:
    """Add up the normal equations of each node's squared distances from its arms."""
    for piece in range(len(pieces.nodes)):
        first, stop = pieces.starts[piece], pieces.starts[piece + 1]
        tolerance = 0.0
        for place in range(first, stop):
            tolerance = max(tolerance, tolerances[place])
        most = min(stop - first, int(MAX_ARM * tolerance))
        for end in range(2):
            start, step = (stop - 1, -1) if end else (first, 1)
            count, x, y, u, v = straight_arm(samples, first, stop, start, step, most, tolerance)
            node = pieces.nodes[piece, end]
            offset = (y - vertices[node, 1]) * u - (x - vertices[node, 0]) * v
            sums[node, 0] += count * v * v
            sums[node, 1] -= count * u * v
            sums[node, 2] += count * u * u
            sums[node, 3] -= count * offset * v
            sums[node, 4] += count * offset * u
