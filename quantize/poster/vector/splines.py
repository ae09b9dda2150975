"""Fit each piece of border that is no line with a uniform quadratic B-spline.

A piece is first halved until each span is a shallow parabola. The control points then move to
minimize the distances along the curve's normals, and spans that are still too far are halved again.
All spans are fitted together, so the curve is smooth and averages out the steps of the pixels.
Spans meet halfway between their control points, so SVG needs only each one's end.
"""

import math
from typing import NamedTuple

import numpy as np

from quantize.jit import Bytes1, Doubles1, Doubles2, Ints1, inline, kernel
from quantize.jit.threads import run_slices
from quantize.poster.vector.lines import distance_to_segment, find_lines
from quantize.poster.vector.pieces import Pieces

# A span is split if more than MAX_STRAYS samples are over STRAY tolerances from it. Chasing each
# stray pixel would make it wobble.
STRAY, MAX_STRAYS = 0.88, 2
# A new span bulges from its chord by at most a tolerance plus this share of the chord. A taller
# parabola is too pointed for a round shape.
MAX_HEIGHT = 0.12
# Splitting stops after this many rounds, which keeps the time linear.
MAX_ROUNDS = 32
# The control points move this many times in each round.
PASSES = 6
# Each move is this many times the safe step, which alone would converge slowly.
OVERRELAXATION = 1.7
# A control point resists sliding along the curve this much, against 1 for moving across it.
DAMPING = 0.06
# This many pieces are worth a thread.
GRAIN = 256

# A sample that starts a span has one of these marks: whether the span has a control point yet.
GUESSED, NEW = 1, 2


class Spline(NamedTuple):
    """The one that is being fitted. Its spans count from 1, with a phantom at either end."""

    knots: Ints1  # Each span's first sample.
    controls: Doubles2  # Each span's control point.
    sums: Doubles2  # Each control point's normal equations.
    parameters: Doubles1  # For each sample; span n runs from n to n + 1.
    is_stray: Bytes1  # For each sample.


def fit_splines(
    pieces: Pieces, samples: Doubles2, tolerances: Doubles1, nodes: Doubles2
) -> tuple[Doubles2, Ints1]:
    """All the control points, and how many each piece has. A line has none."""
    controls, marks = np.empty_like(samples), np.zeros(len(samples), np.uint8)
    curved = np.flatnonzero(find_lines(pieces, samples, tolerances, nodes) == 0).astype(np.int32)
    lengths = np.diff(pieces.starts)[curved]

    def work(first: int, last: int) -> None:
        size = lengths[first:last].max(initial=0) + 2
        tables = np.empty((size, 2)), np.empty((size, 5)), np.empty(size)
        spline = Spline(np.empty(size, np.int32), *tables, np.empty(size, np.uint8))
        _fit(pieces, samples, tolerances, nodes, curved[first:last], spline, controls, marks)

    run_slices(work, len(curved), GRAIN)
    return controls[marks > 0], np.add.reduceat(marks, pieces.starts[:-1], dtype=np.int32)


@kernel
def _fit(
    pieces: Pieces,
    all_samples: Doubles2,
    all_tolerances: Doubles1,
    nodes: Doubles2,
    curved: Ints1,
    spline: Spline,
    all_controls: Doubles2,
    all_marks: Bytes1,
) -> None:
    """Mark the samples at which a span starts, and put its control point in their row."""
    for piece in curved:
        first, stop = pieces.starts[piece], pieces.starts[piece + 1]
        samples, tolerances = all_samples[first:stop], all_tolerances[first:stop]
        controls, marks = all_controls[first:stop], all_marks[first:stop]
        is_loop = pieces.is_loop[piece] > 0
        marks[0] = NEW
        for number in range(MAX_ROUNDS):
            _guess_controls(samples, tolerances, controls, marks)
            count = _load(spline, controls, marks)
            for moves in range(PASSES + 1):
                _set_ends(spline.controls, count, pieces, piece, nodes)
                _project(spline, count, is_loop, samples, tolerances)
                if moves < PASSES:
                    _move(spline, count, is_loop)
            for span in range(1, count + 1):
                for axis in range(2):
                    controls[spline.knots[span], axis] = spline.controls[span, axis]
            if number == MAX_ROUNDS - 1 or not _split_far_spans(spline, count, marks):
                break


@inline
def _guess_controls(
    samples: Doubles2, tolerances: Doubles1, controls: Doubles2, marks: Bytes1
) -> None:
    """Give each new span the best parabola over its chord, halving it until that is shallow."""
    first, length = 0, len(samples)
    while first < length:
        stop = first + 1
        while stop < length and not marks[stop]:
            stop += 1
        if marks[first] == GUESSED:
            first = stop
            continue
        x, y = _between(samples, first)
        end_x, end_y = _between(samples, stop)
        u, v = end_x - x, end_y - y
        chord = math.sqrt(u * u + v * v) + 1e-9
        moment, weight, is_shallow = 0.0, 1e-9, True
        for at in range(first, stop):
            to_x, to_y = samples[at, 0] - x, samples[at, 1] - y
            share = (to_x * u + to_y * v) / (chord * chord)
            arch = max(4 * share * (1 - share), 0.0)  # The height here of a parabola 1 high.
            moment, weight = moment + arch * (to_y * u - to_x * v) / chord, weight + arch * arch
            bulge = distance_to_segment(to_x, to_y, u, v)
            is_shallow &= bulge <= tolerances[at] + MAX_HEIGHT * chord
        if not is_shallow and stop - first > 2:
            marks[(first + stop) // 2] = NEW
            continue
        controls[first, 0] = x + u / 2 - 2 * moment / weight * v / chord
        controls[first, 1] = y + v / 2 + 2 * moment / weight * u / chord
        marks[first], first = GUESSED, stop


@inline
def _between(samples: Doubles2, knot: int) -> tuple[float, float]:
    before, after = max(knot - 1, 0), min(knot, len(samples) - 1)
    x, y = samples[before, 0] + samples[after, 0], samples[before, 1] + samples[after, 1]
    return x / 2, y / 2


@inline
def _load(spline: Spline, controls: Doubles2, marks: Bytes1) -> int:
    """Gather the spans and count them. The samples spread evenly over their spans."""
    knots, count = spline.knots, 0
    for at in range(len(marks)):
        if marks[at]:
            count += 1
            knots[count] = at
            spline.controls[count, 0], spline.controls[count, 1] = controls[at, 0], controls[at, 1]
    knots[count + 1] = len(marks)
    for span in range(1, count + 1):
        for at in range(knots[span], knots[span + 1]):
            share = (at + 0.5 - knots[span]) / (knots[span + 1] - knots[span])
            spline.parameters[at] = span + share
    return count


@inline
def _set_ends(controls: Doubles2, count: int, pieces: Pieces, piece: int, nodes: Doubles2) -> None:
    """Put the phantoms on the nodes, or wrap a loop's around. A curve leaves a flat along it."""
    start, end, is_loop = pieces.nodes[piece, 0], pieces.nodes[piece, 1], pieces.is_loop[piece]
    for axis in range(2):
        if axis == pieces.held[start]:
            controls[1, axis] = nodes[start, axis]
        if axis == pieces.held[end]:
            controls[count, axis] = nodes[end, axis]
        controls[0, axis] = controls[count, axis] if is_loop else nodes[start, axis]
        controls[count + 1, axis] = controls[1, axis] if is_loop else nodes[end, axis]


@inline
def _project(
    spline: Spline, count: int, is_loop: bool, samples: Doubles2, tolerances: Doubles1
) -> None:
    """Slide each parameter toward its sample's foot on the curve, fill the sums and mark strays."""
    controls, sums = spline.controls, spline.sums
    for span in range(count + 2):
        for column in range(5):
            sums[span, column] = 0
    for at in range(len(samples)):
        parameter = spline.parameters[at]
        if is_loop:
            parameter += count if parameter < 1 else -count if parameter >= count + 1 else 0
        parameter = min(max(parameter, 1.0), count + 1 - 1e-9)
        span = int(parameter)
        t, own_x, own_y = parameter - span, controls[span, 0], controls[span, 1]
        # A span reaches halfway to the control points beside it, or all the way to a node.
        back, on = 0.5 if is_loop or span > 1 else 1.0, 0.5 if is_loop or span < count else 1.0
        back_x, back_y = controls[span - 1, 0] - own_x, controls[span - 1, 1] - own_y
        on_x, on_y = controls[span + 1, 0] - own_x, controls[span + 1, 1] - own_y
        before, after = back * (1 - t) ** 2, on * t * t  # The weights of the neighbors.
        x = samples[at, 0] - own_x - before * back_x - after * on_x
        y = samples[at, 1] - own_y - before * back_y - after * on_y
        u = t * on * on_x - (1 - t) * back * back_x
        v = t * on * on_y - (1 - t) * back * back_y
        slowness = 1 / math.sqrt(u * u + v * v + 1e-9)
        u, v = u * slowness, v * slowness
        along, across = x * u + y * v, y * u - x * v
        spline.parameters[at] = parameter + min(max(along * slowness / 2, -0.25), 0.25)
        spline.is_stray[at] = x * x + y * y > (STRAY * tolerances[at]) ** 2

        for row, weight in ((span - 1, before), (span, 1 - before - after), (span + 1, after)):
            sums[row, 0] += weight * (v * v + DAMPING)
            sums[row, 1] -= weight * u * v
            sums[row, 2] += weight * (u * u + DAMPING)
            sums[row, 3] -= weight * across * v
            sums[row, 4] += weight * across * u


@inline
def _move(spline: Spline, count: int, is_loop: bool) -> None:
    sums = spline.sums
    for column in range(5 if is_loop else 0):  # Its phantoms are copies.
        sums[count, column] += sums[0, column]
        sums[1, column] += sums[count + 1, column]
    for span in range(1, count + 1):
        xx, xy, yy = sums[span, 0] + DAMPING, sums[span, 1], sums[span, 2] + DAMPING
        x, y = sums[span, 3], sums[span, 4]
        scale = OVERRELAXATION / (xx * yy - xy * xy)
        spline.controls[span, 0] += scale * (yy * x - xy * y)
        spline.controls[span, 1] += scale * (xx * y - xy * x)


@inline
def _split_far_spans(spline: Spline, count: int, marks: Bytes1) -> bool:
    """Halve the spans that have too many strays, and tell whether there were any."""
    has_split = False
    for span in range(1, count + 1):
        first, stop, strays = spline.knots[span], spline.knots[span + 1], 0
        for at in range(first, stop):
            strays += spline.is_stray[at]
        if strays > MAX_STRAYS:
            marks[first] = marks[(first + stop) // 2] = NEW
            has_split = True
    return has_split
