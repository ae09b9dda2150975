"""Curves as short straight segments, filed in a grid to find those near a point."""

import math
from typing import NamedTuple

import numpy as np

from quantize.jit import Doubles2, Floats2, Ints1, inline, kernel
from quantize.poster.vector.tracing import Curves

# A segment is at most about this many pixels long.
SPACING = 1.0
# A filed segment has these columns: its middle, and its floor.
X, Y, FLOOR = range(3)


class Polylines(NamedTuple):
    vertices: Doubles2  # In pixels.
    starts: Ints1  # Each curve's first vertex, and then the number of vertices.


class Grid(NamedTuple):
    segments: Floats2  # By cell, row after row.
    starts: Ints1  # Each cell's first segment, and then the number of segments.
    columns: int
    rows: int
    cell: float  # Its side, in pixels.


def flatten(curves: Curves) -> Polylines:
    starts = np.empty_like(curves.starts)
    vertices = np.empty((_flatten(curves, np.empty((0, 2)), starts), 2))
    _flatten(curves, vertices, starts)
    return Polylines(vertices, starts)


def file_segments(lines: Polylines, floors: Ints1, cell: float) -> Grid:
    """A grid in which each segment has its curve's floor: the lower level of its two sides."""
    columns, rows = (lines.vertices.max(axis=0) / cell + 1).astype(int).tolist()
    segments = np.empty((len(lines.vertices) - len(floors), FLOOR + 1), np.float32)
    grid = Grid(segments, np.zeros(columns * rows + 1, np.int32), columns, rows, cell)
    _file(lines, floors, grid)
    return grid


@inline
def rows_near(grid: Grid, y: float, radius: float) -> tuple[int, int]:
    return _cells(y, radius + SPACING / 2, grid.cell, grid.rows)


@inline
def segments_near(grid: Grid, row: int, x: float, radius: float) -> tuple[int, int]:
    first, stop = _cells(x, radius + SPACING / 2, grid.cell, grid.columns)
    return grid.starts[row * grid.columns + first], grid.starts[row * grid.columns + stop]


@inline
def _cells(middle: float, radius: float, cell: float, count: int) -> tuple[int, int]:
    first, last = int((middle - radius) / cell), int((middle + radius) / cell)
    return min(max(first, 0), count - 1), min(max(last, 0), count - 1) + 1


@kernel
def _flatten(curves: Curves, vertices: Doubles2, starts: Ints1) -> int:
    """Count the vertices, and fill them in if there is room."""
    points, count = curves.points, 0
    for curve in range(len(curves.is_spline)):
        last, is_spline = curves.starts[curve + 1] - 1, curves.is_spline[curve]
        starts[curve] = count
        for at in range(curves.starts[curve], last, 1 + is_spline):
            x, u, bend_u = _parabola(curves, at, is_spline, 0)
            y, v, bend_v = _parabola(curves, at, is_spline, 1)
            speed = math.sqrt(max(u * u + v * v, (u + 2 * bend_u) ** 2 + (v + 2 * bend_v) ** 2))
            steps = max(math.ceil(speed / SPACING), 1 + is_spline)
            for step in range(steps if len(vertices) else 0):
                t = step / steps
                vertices[count + step, 0] = x + t * (u + t * bend_u)
                vertices[count + step, 1] = y + t * (v + t * bend_v)
            count += steps
        if len(vertices):
            vertices[count, 0] = points[last, 0] / curves.units
            vertices[count, 1] = points[last, 1] / curves.units
        count += 1
    starts[len(curves.is_spline)] = count
    return count


@inline
def _parabola(curves: Curves, at: int, is_spline: int, axis: int) -> tuple[float, float, float]:
    """The coefficients of 1, t and t² in one coordinate of a span or a line, in pixels."""
    points, units = curves.points, curves.units
    start, end = points[at, axis] / units, points[at + 1 + is_spline, axis] / units
    control = points[at + 1, axis] / units if is_spline else (start + end) / 2
    return start, 2 * (control - start), start - 2 * control + end


@kernel
def _file(lines: Polylines, floors: Ints1, grid: Grid) -> None:
    """A counting sort: the first pass sizes the cells, and the second fills each from its end."""
    vertices, starts, segments = lines.vertices, grid.starts, grid.segments
    for fills in range(2):
        for curve in range(len(floors)):
            for at in range(lines.starts[curve], lines.starts[curve + 1] - 1):
                x = (vertices[at, 0] + vertices[at + 1, 0]) / 2
                y = (vertices[at, 1] + vertices[at + 1, 1]) / 2
                column = _cells(x, 0.0, grid.cell, grid.columns)[0]
                cell = _cells(y, 0.0, grid.cell, grid.rows)[0] * grid.columns + column
                starts[cell] += -1 if fills else 1
                if fills:
                    row = starts[cell]
                    segments[row, X], segments[row, Y], segments[row, FLOOR] = x, y, floors[curve]
        for cell in range(1, 0 if fills else len(starts)):
            starts[cell] += starts[cell - 1]
