"""Trace a map of indices: find the borders, cut them at corners, and fit each piece once."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from quantize.color.pixels import Indices
from quantize.jit import Bytes1, Doubles1, Doubles2, Ints1, Ints2, Shorts2
from quantize.poster.vector.borders import STEPS, Borders, find_borders, framed, thicknesses
from quantize.poster.vector.corners import find_corners
from quantize.poster.vector.flats import find_tangents
from quantize.poster.vector.pieces import Pieces, cut_borders, place_nodes
from quantize.poster.vector.splines import fit_splines

# Coordinates are whole numbers of this many to a pixel, which need no decimal point.
FINE_UNITS = 8
# A picture with more borders than this is mostly texture, which looks the same in coarser units.
# Those take an eighth fewer bytes, but would leave a logo's circles a little uneven.
MANY_BORDERS, COARSE_UNITS = 4000, 4
# A curve may stray this many pixels from a crack: a little over the half that rasterizing leaves.
TOLERANCE = 0.64
# A larger picture is seen reduced, so lengths grow with its side from this many pixels on.
FULL_SIZE_SIDE = 1400
# So that thin shapes survive, the tolerance is at most this many pixels plus this share of the
# distance to the next border.
THIN_TOLERANCE, THICKNESS_SHARE = 0.5, 0.07


class Curves(NamedTuple):
    """In a spline, every other point is the control point of a parabola."""

    points: Ints2
    starts: Ints1  # Each curve's first point, and then the number of points.
    is_spline: Bytes1
    units: int  # Of the points, to a pixel.


@dataclass(frozen=True)
class Tracing:
    labels: Shorts2  # `framed`, with the number of colors as the label outside.
    borders: Borders
    pieces: Pieces
    curves: Curves  # One for each piece.
    scale: float  # How many times coarser than at full size the picture is traced.

    @property
    def sides(self) -> Ints2:
        """The labels to the left and right of each curve."""
        return self.borders.sides[self.pieces.border]


def trace(indices: Indices, colors: int) -> Tracing:
    """The curves between the colors of one frame. Raises `TooIntricate`."""
    labels = framed(indices, colors)
    borders = find_borders(labels)
    scale = max(math.sqrt(indices.size) / FULL_SIZE_SIDE, 1)
    samples = borders.tails + STEPS[borders.headings] / 2
    tolerances = _tolerances(labels, borders, scale)

    is_corner = find_corners(borders, samples, tolerances)
    pieces = cut_borders(borders, is_corner, find_tangents(borders, tolerances, is_corner))
    samples, tolerances = samples[pieces.cracks], tolerances[pieces.cracks]
    units = COARSE_UNITS if len(borders.sides) > MANY_BORDERS else FINE_UNITS
    nodes = np.rint(place_nodes(borders, pieces, samples, tolerances) * units) / units
    controls, counts = fit_splines(pieces, samples, tolerances, nodes)
    return Tracing(labels, borders, pieces, _curves(pieces, nodes, controls, counts, units), scale)


def _tolerances(labels: Shorts2, borders: Borders, scale: float) -> Doubles1:
    most = TOLERANCE * scale
    thickness = thicknesses(labels, borders, math.ceil((most - THIN_TOLERANCE) / THICKNESS_SHARE))
    # A bump within the tolerance is no thin shape, so cracks take their neighbors' thickness.
    is_joined = np.ones(len(thickness) - 1, bool)
    is_joined[borders.starts[1:-1] - 1] = False
    for _ in range(int(2 * most)):
        before, after = thickness[:-1] * is_joined, thickness[1:] * is_joined
        np.maximum(thickness[1:], before, out=thickness[1:])
        np.maximum(thickness[:-1], after, out=thickness[:-1])
    return np.minimum(THIN_TOLERANCE + THICKNESS_SHARE * thickness, most)


def _curves(
    pieces: Pieces, nodes: Doubles2, controls: Doubles2, counts: Ints1, units: int
) -> Curves:
    starts = starts_of(np.maximum(2 * counts + 1, 2))
    points, is_spline = np.empty((starts[-1], 2), np.int32), counts > 0
    firsts = starts_of(counts)
    following = np.arange(1, len(controls) + 1)
    following[firsts[1:][is_spline] - 1] = firsts[:-1][is_spline]
    # Control points are even, so that a join halfway between two is exact.
    halves = np.rint(controls * units / 2)
    places = (starts - 2 * firsts)[:-1].repeat(counts) + 2 * np.arange(len(controls)) + 1
    points[places], points[places + 1] = 2 * halves, halves + halves[following]

    ends, is_loop = np.stack([starts[:-1], starts[1:] - 1], axis=1), pieces.is_loop > 0
    points[ends[~is_loop]] = nodes[pieces.nodes[~is_loop]] * units
    points[ends[is_loop, 0]] = points[ends[is_loop, 1]]
    return Curves(points, starts, is_spline.view(np.uint8), units)


def starts_of(lengths: NDArray[Any]) -> Ints1:
    """Where each of consecutive lists with these lengths starts, and then their total."""
    return np.append(0, np.cumsum(lengths)).astype(np.int32)
