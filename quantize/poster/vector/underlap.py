"""Replace the hidden edges of a shape by a rough polygon that runs under the colors above it.

The polygon must neither uncover the shape nor reach a color below. So it follows the centers of the
largest discs that touch the edge and hold only higher colors (their medial axis), and takes every
shortcut that those discs prove safe.
"""

import math
from typing import NamedTuple

import numpy as np

from quantize.jit import Doubles2, Ints1, Ints2, inline, kernel
from quantize.jit.threads import run_slices
from quantize.poster.vector.lines import distance_to_segment
from quantize.poster.vector.segments import (
    FLOOR,
    SPACING,
    Grid,
    Polylines,
    X,
    Y,
    file_segments,
    flatten,
    rows_near,
    segments_near,
)
from quantize.poster.vector.tracing import Tracing

# A disc's radius is at most this many pixels. Half of it covers a screen pixel at a third the size.
REACH = 6.0
# Lower colors are looked for up to this many reaches away.
SIGHT = 3.0
# A shortcut may retreat toward the edge by this share of a disc's radius.
RETREAT = 0.55
# It may advance beyond a disc's center by this share of the way to a lower color.
ADVANCE = 0.7
# Either may be exceeded by this many pixels, which rounding the vertices does anyway.
MIN_SLACK = 1 / 16
# The next disc is this share of a radius further on. Closer ones would only take time.
DISC_SPACING = 0.3
# A vertex that turns outward by more than the angle with this cosine gets a disc of its own.
TIP_COSINE = 0.7
# Ever longer shortcuts are tried, until this many in a row fail.
MAX_FAILURES = 3
# This many runs are worth a thread.
GRAIN = 256

# The columns of a disc, after X and Y. CLEARANCE is the distance to a lower color.
RADIUS, CLEARANCE = 2, 3


class Runs(NamedTuple):
    """Stretches of consecutive hidden edges."""

    edges: Ints1
    sides: Ints1  # For each edge, 1 if the higher color is to its right, or else -1.
    starts: Ints1  # Each run's first place in those, and then the length.
    levels: Ints1  # Of each run's shape.
    is_ring: Ints1  # Whether it is a whole ring, which has no visible end to hold on to.


class Scene(NamedTuple):
    lines: Polylines
    grid: Grid
    reach: float
    units: int


def underlap(tracing: Tracing, levels: Ints1, runs: Runs) -> tuple[Ints2, Ints1]:
    """The vertices of all the polygons, in the curves' units, and how many each run has."""
    lines, reach = flatten(tracing.curves), REACH * tracing.scale
    grid = file_segments(lines, levels[tracing.sides].min(axis=1), reach / 2)
    scene = Scene(lines, grid, reach, tracing.curves.units)
    # Two discs for each segment at most, and the ends.
    most = 2 * np.add.reduceat(np.diff(lines.starts)[runs.edges // 2], runs.starts[:-1])
    counts, found = np.empty(len(most), np.int32), dict[int, Ints2]()

    def work(first: int, last: int) -> None:
        discs = np.empty((most[first:last].max(), CLEARANCE + 1))
        vertices = np.empty((most[first:last].sum(), 2), np.int32)
        found[first] = vertices[: _draw(scene, runs, first, last, discs, vertices, counts)]

    run_slices(work, len(most), GRAIN)
    return np.concatenate([found[first] for first in sorted(found)]), counts


@kernel
def _draw(
    scene: Scene,
    runs: Runs,
    first_run: int,
    last_run: int,
    discs: Doubles2,
    vertices: Ints2,
    counts: Ints1,
) -> int:
    """Fill the last two, and count the vertices. `discs` is scratch space."""
    total = 0
    for run in range(first_run, last_run):
        last = _place_discs(scene, runs, run, discs) - 1
        at, before = 0, total
        while True:
            vertices[total, 0] = round(discs[at, X] * scene.units)
            vertices[total, 1] = round(discs[at, Y] * scene.units)
            total += 1
            if at == last:
                break
            at = _farthest_shortcut(discs, at, last)
        counts[run] = total - before
    return total


@inline
def _place_discs(scene: Scene, runs: Runs, run: int, discs: Doubles2) -> int:
    """Fill `discs`, and count them. The first and the last are the ends of the polygon."""
    lines, level, is_ring = scene.lines, runs.levels[run], runs.is_ring[run]
    first_place, length = runs.starts[run], runs.starts[run + 1] - runs.starts[run]
    count, wait, radius = 0, 0.0, scene.reach
    x = y = last_u = last_v = 0.0
    for number in range(length + is_ring):  # A ring goes on to the tip at which it began.
        place = first_place + number % length
        curve, side = runs.edges[place] >> 1, runs.sides[place]
        first, last, step = lines.starts[curve], lines.starts[curve + 1] - 1, 1
        if runs.edges[place] & 1:
            first, last, step = last, first, -1
        x, y = lines.vertices[first, 0], lines.vertices[first, 1]
        if number == 0 and not is_ring:
            count = _add_disc(discs, count, x, y, 0.0, 0.0)
        for at in range(first + step, (last if number < length else first + step) + step, step):
            run_x, run_y = lines.vertices[at, 0] - x, lines.vertices[at, 1] - y
            size = math.sqrt(run_x * run_x + run_y * run_y)
            if size == 0:
                continue
            u, v = run_x / size, run_y / size
            is_outward = side * (last_u * v - last_v * u) < 0
            has_tip = is_outward and last_u * u + last_v * v < TIP_COSINE
            wait -= size
            is_due = has_tip or wait <= 0
            for is_middle in range(0 if has_tip else 1, 2 if is_due and number < length else 1):
                foot_x, foot_y = x + is_middle * run_x / 2, y + is_middle * run_y / 2
                out_x, out_y = (-side * v, side * u) if is_middle else _unit(last_u - u, last_v - v)
                radius = _largest_disc(scene, level, foot_x, foot_y, out_x, out_y, radius)
                center_x, center_y = foot_x + radius * out_x, foot_y + radius * out_y
                clearance = _clearance(scene, level, center_x, center_y, radius)
                count = _add_disc(discs, count, center_x, center_y, radius, clearance)
                wait = DISC_SPACING * radius
            x, y, last_u, last_v = lines.vertices[at, 0], lines.vertices[at, 1], u, v
    if is_ring and count:
        x, y = discs[0, X], discs[0, Y]
    return _add_disc(discs, count, x, y, 0.0, 0.0)


@inline
def _unit(u: float, v: float) -> tuple[float, float]:
    size = math.sqrt(u * u + v * v)
    return u / size, v / size


@inline
def _add_disc(
    discs: Doubles2, count: int, x: float, y: float, radius: float, clearance: float
) -> int:
    discs[count, X], discs[count, Y] = x, y
    discs[count, RADIUS], discs[count, CLEARANCE] = radius, clearance
    return count + 1


@inline
def _largest_disc(
    scene: Scene, level: int, x: float, y: float, out_x: float, out_y: float, guess: float
) -> float:
    """The radius of the one that touches (x, y) from that direction, with only higher colors."""
    grid, segments = scene.grid, scene.grid.segments
    radius = limit = guess / 2 + SPACING / 2
    while radius == limit and limit < scene.reach + SPACING:  # Search no wider than needed.
        radius = limit = min(2 * limit, scene.reach + SPACING)
        first_row, stop_row = rows_near(grid, y + limit * out_y, limit)
        for row in range(first_row, stop_row):
            first, stop = segments_near(grid, row, x + limit * out_x, limit)
            for at in range(first, stop):
                to_x, to_y = segments[at, X] - x, segments[at, Y] - y
                ahead, square = to_x * out_x + to_y * out_y, to_x * to_x + to_y * to_y
                # The edge's own segment is not ahead, but for rounding.
                if segments[at, FLOOR] <= level and ahead > 0.01 and square < 2 * ahead * radius:
                    radius = square / (2 * ahead)
    return min(radius, scene.reach)


@inline
def _clearance(scene: Scene, level: int, x: float, y: float, radius: float) -> float:
    """How far a disc's center is from a lower color, or from what is not opaque."""
    grid, segments = scene.grid, scene.grid.segments
    limit = radius + SPACING
    nearest = limit * limit
    while nearest == limit * limit and limit < SIGHT * scene.reach:
        limit = min(2 * limit, SIGHT * scene.reach)
        nearest = limit * limit
        first_row, stop_row = rows_near(grid, y, limit)
        for row in range(first_row, stop_row):
            first, stop = segments_near(grid, row, x, limit)
            for at in range(first, stop):
                square = (segments[at, X] - x) ** 2 + (segments[at, Y] - y) ** 2
                nearest = min(nearest, square if segments[at, FLOOR] < level else np.inf)
    return max(math.sqrt(max(nearest - (SPACING / 2) ** 2, 0.0)), radius) if radius else 0.0


@inline
def _farthest_shortcut(discs: Doubles2, start: int, last: int) -> int:
    best = end = start + 1
    failures = 0
    while end < last and failures < MAX_FAILURES:
        end = min(end + 1 + (end - start) // 6, last)
        x, y = discs[start, X], discs[start, Y]
        u, v = discs[end, X] - x, discs[end, Y] - y
        is_safe = True
        for at in range(start + 1, end):
            to_x, to_y = discs[at, X] - x, discs[at, Y] - y
            is_covered = u * to_y - v * to_x < 0
            slack = ADVANCE * discs[at, CLEARANCE] if is_covered else RETREAT * discs[at, RADIUS]
            if distance_to_segment(to_x, to_y, u, v) > slack + MIN_SLACK:
                is_safe = False
                break
        best, failures = (end, 0) if is_safe else (best, failures + 1)
    return best
