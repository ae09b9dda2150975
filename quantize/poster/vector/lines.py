"""Find the pieces of border that are straight lines."""

import math

import numpy as np

from quantize.jit import Bytes1, Doubles1, Doubles2, inline, kernel
from quantize.poster.vector.pieces import FREE, Pieces

# A line is within these many tolerances of every sample, and of all as a root mean square.
LINE_PEAK, LINE_MEAN = 1.6, 0.56


def find_lines(pieces: Pieces, samples: Doubles2, tolerances: Doubles1, nodes: Doubles2) -> Bytes1:
    """Whether each piece is a line."""
    is_line = np.zeros(len(pieces.nodes), np.uint8)
    _mark_lines(pieces, samples, tolerances, nodes, is_line)
    return is_line


@kernel
def _mark_lines(
    pieces: Pieces, samples: Doubles2, tolerances: Doubles1, nodes: Doubles2, is_line: Bytes1
) -> None:
    for piece in range(len(is_line)):
        first, stop = pieces.starts[piece], pieces.starts[piece + 1]
        start, end = pieces.nodes[piece, 0], pieces.nodes[piece, 1]
        if max(pieces.held[start], pieces.held[end]) != FREE:  # It is a flat, or a flat's curve.
            across = abs(samples[stop - 1, 0] - samples[first, 0])
            down = abs(samples[stop - 1, 1] - samples[first, 1])
            is_line[piece] = max(across, down) == stop - first - 1
            continue
        x, y = nodes[start, 0], nodes[start, 1]
        u, v = nodes[end, 0] - x, nodes[end, 1] - y
        peak = squares = 0.0
        for at in range(first, stop):
            distance = distance_to_segment(samples[at, 0] - x, samples[at, 1] - y, u, v)
            error = distance / tolerances[at]
            peak, squares = max(peak, error), squares + error * error
        is_close = peak <= LINE_PEAK and squares <= LINE_MEAN**2 * (stop - first)
        is_line[piece] = start != end and is_close


@inline
def distance_to_segment(x: float, y: float, u: float, v: float) -> float:
    """From (x, y) to the segment between the origin and (u, v)."""
    share = min(max((x * u + y * v) / (u * u + v * v + 1e-12), 0.0), 1.0)
    return math.sqrt((x - share * u) ** 2 + (y - share * v) ** 2)
