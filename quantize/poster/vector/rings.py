"""Link curves into the closed rings that bound shapes."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from quantize.jit import Bytes1, Ints1, kernel
from quantize.poster.vector.tracing import Tracing, starts_of


class Rings(NamedTuple):
    """Chains of edges. Edge 2n is curve n, and 2n + 1 its reverse. A shape lies to the left."""

    edges: Ints1
    starts: Ints1  # Each ring's first place in `edges`, and then the length.
    shapes: Ints1  # The shape of each ring, ascending.


def exact_rings(tracing: Tracing) -> Rings:
    """Each label's own shape."""
    left = tracing.sides.ravel()
    return link(tracing, np.arange(len(left)), left, np.zeros(len(left), bool))[0]


def border_lines(tracing: Tracing, is_drawn: NDArray[np.bool_]) -> Rings:
    """These borders, each once and from end to end, as one shape."""
    border = tracing.pieces.border
    edges = 2 * np.flatnonzero(is_drawn[border]).astype(np.int32)
    lengths = np.bincount(border)[is_drawn]
    return Rings(edges, starts_of(lengths), np.zeros(len(lengths), np.int32))


def link(
    tracing: Tracing, edges: NDArray[Any], shapes: NDArray[Any], is_hidden: NDArray[np.bool_]
) -> tuple[Rings, Ints1]:
    """The rings of these edges of those shapes, and the place that each edge had in `edges`.

    A ring with both kinds of edges ends with its hidden ones.
    """
    nodes, keys = tracing.pieces.nodes.ravel(), shapes.astype(np.int64) << 32
    arriving = np.argsort(keys | nodes[edges ^ 1], kind="stable")
    leaving = np.argsort(keys | nodes[edges], kind="stable")
    following, order = np.empty((2, len(edges)), np.int32)
    following[arriving] = leaving
    seeds = np.argsort(shapes, kind="stable").astype(np.int32)
    starts = np.empty(len(edges) + 1, np.int32)
    starts = starts[: _follow(following, seeds, is_hidden.view(np.uint8), order, starts) + 1]
    ring_shapes = shapes[order[starts[:-1]]]
    return Rings(edges[order].astype(np.int32), starts, ring_shapes.astype(np.int32)), order


@kernel
def _follow(following: Ints1, seeds: Ints1, is_hidden: Bytes1, order: Ints1, starts: Ints1) -> int:
    """Fill the last two, and count the rings. `following` is used up."""
    count = place = 0
    for seed in seeds:
        if following[seed] < 0:
            continue
        last = seed
        while following[last] != seed and is_hidden[last] <= is_hidden[following[last]]:
            last = following[last]
        starts[count], edge = place, following[last]
        count += 1
        while following[edge] >= 0:
            order[place] = edge
            following[edge], edge = -1, following[edge]
            place += 1
    starts[count] = place
    return count
