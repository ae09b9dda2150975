"""Fit each piece of border that is no line with a quadratic B-spline.

A piece is first split until each span is roughly a parabola. The control points then move to
minimize the distances along the curve's normals, and spans that are still too far are split again.
All spans are fitted together, so the curve is smooth and averages out the steps of the pixels.
"""

import math
from typing import NamedTuple

import numpy as np

from quantize.jit import Bytes1, Doubles1, Doubles2, Ints1, inline, kernel
from quantize.jit.threads import run_slices
from quantize.poster.vector.lines import distance_to_segment, find_lines
from quantize.poster.vector.pieces import Pieces

# A span may be this many tolerances from one sample, ...
SPAN_PEAK = 1.55
# ... and beyond this many from so many. Chasing each stray pixel would make it wobble.
STRAY, MAX_STRAYS = 0.88, 2
# A first span is within this many tolerances of a parabola, ...
ROUGHNESS = 2.5
# ... whose height is at most a tolerance plus this share of its chord. A taller one is too pointed.
MAX_HEIGHT = 0.12
# A fitted span of fewer samples is not split.
MIN_SPLIT = 4
# Both kinds of splitting stop after this many rounds, which keeps the time linear.
MAX_ROUNDS = 32
# Moves of the control points in each round.
PASSES = 6
# Each is this many times the safe step, which alone would converge slowly.
OVERRELAXATION = 1.7
# The resistance to sliding along the curve, against 1 for moving across it.
DAMPING = 0.06
# Spans whose lengths differ by less than this factor count as equal, which SVG writes shorter.
EVEN_RATIO = 1.3
# Pieces that are worth a thread.
GRAIN = 256

# The columns of a span: its control point, its length, and the share of the way to the next
# control point at which it ends.
X, Y, LENGTH, JOIN = range(4)
# The marks of a knot: whether its span has a control point yet.
GUESSED, NEW = 1, 2


class Spline(NamedTuple):
    """The one that is being fitted. Its spans count from 1, with a phantom at either end."""

    knots: Ints1  # Each span's first sample.
    spans: Doubles2
    sums: Doubles2  # Each control point's normal equations.
    parameters: Doubles1  # For each sample; span n runs from n to n + 1.
    errors: Doubles1  # For each sample, in tolerances.


def fit_splines(
    pieces: Pieces, samples: Doubles2, tolerances: Doubles1, nodes: Doubles2
) -> tuple[Doubles2, Ints1]:
    """All the spans, and how many each piece has. A line has none."""
    spans, is_knot = np.empty((len(samples), JOIN + 1)), np.zeros(len(samples), np.uint8)
    curved = np.flatnonzero(find_lines(pieces, samples, tolerances, nodes) == 0).astype(np.int32)
    lengths = np.diff(pieces.starts)[curved]

    def work(first: int, last: int) -> None:
        size = lengths[first:last].max(initial=0) + 2
        tables = np.empty((size, JOIN + 1)), np.empty((size, 5))
        spline = Spline(np.empty(size, np.int32), *tables, np.empty(size), np.empty(size))
        _fit(pieces, samples, tolerances, nodes, curved[first:last], spline, spans, is_knot)

    run_slices(work, len(curved), GRAIN)
    return spans[is_knot > 0], np.add.reduceat(is_knot, pieces.starts[:-1], dtype=np.int32)


@kernel
def _fit(
    pieces: Pieces,
    all_samples: Doubles2,
    all_tolerances: Doubles1,
    nodes: Doubles2,
    curved: Ints1,
    spline: Spline,
    all_spans: Doubles2,
    all_knots: Bytes1,
) -> None:
    """Mark the samples at which a span starts, and put it in their row of `all_spans`."""
    for piece in curved:
        first, stop = pieces.starts[piece], pieces.starts[piece + 1]
        samples, tolerances = all_samples[first:stop], all_tolerances[first:stop]
        spans, is_knot = all_spans[first:stop], all_knots[first:stop]
        start, end = nodes[pieces.nodes[piece, 0]], nodes[pieces.nodes[piece, 1]]
        start_held, end_held = (
            pieces.held[pieces.nodes[piece, 0]],
            pieces.held[pieces.nodes[piece, 1]],
        )
        is_loop = pieces.is_loop[piece] > 0
        is_knot[0] = NEW
        for number in range(MAX_ROUNDS):
            _guess_spans(samples, tolerances, spline.errors, spans, is_knot)
            count = _load(spline, spans, is_knot, is_loop)
            for moves in range(PASSES + 1):
                for axis in range(2):
                    if axis == start_held:
                        spline.spans[1, axis] = start[axis]
                    if axis == end_held:
                        spline.spans[count, axis] = end[axis]
                    spline.spans[0, axis] = spline.spans[count, axis] if is_loop else start[axis]
                    spline.spans[count + 1, axis] = spline.spans[1, axis] if is_loop else end[axis]
                _project(spline, count, is_loop, samples, tolerances)
                if moves < PASSES:
                    _move(spline, count, is_loop)
            for span in range(1, count + 1):
                for column in range(JOIN + 1):
                    spans[spline.knots[span], column] = spline.spans[span, column]
            if number == MAX_ROUNDS - 1 or not _split_far_spans(spline, count, is_knot):
                break


@inline
def _guess_spans(
    samples: Doubles2, tolerances: Doubles1, distances: Doubles1, spans: Doubles2, is_knot: Bytes1
) -> None:
    """Give each new span the parabola over its chord, splitting it until that is near enough."""
    first, length = 0, len(samples)
    while first < length:
        stop = first + 1
        while stop < length and not is_knot[stop]:
            stop += 1
        if is_knot[first] == GUESSED:
            first = stop
            continue
        x, y = _between(samples, first)
        end_x, end_y = _between(samples, stop)
        u, v = end_x - x, end_y - y
        chord = math.sqrt(u * u + v * v) + 1e-9
        moment, weight = 0.0, 1e-9
        for at in range(first, stop):
            arch, across = _over_chord(samples[at, 0] - x, samples[at, 1] - y, u, v, chord)
            moment, weight = moment + arch * across, weight + arch * arch
        height, is_near = moment / weight, True
        for at in range(first, stop):
            to_x, to_y = samples[at, 0] - x, samples[at, 1] - y
            arch, across = _over_chord(to_x, to_y, u, v, chord)
            distances[at] = distance_to_segment(to_x, to_y, u, v)
            miss = abs(across - height * arch) if arch else distances[at]
            is_near &= miss <= ROUGHNESS * tolerances[at]
            is_near &= distances[at] <= tolerances[at] + MAX_HEIGHT * chord
        if not is_near and stop - first > 2:
            is_knot[_split_point(distances, first, stop)] = NEW
            continue
        spans[first, X] = x + u / 2 - 2 * height * v / chord
        spans[first, Y] = y + v / 2 + 2 * height * u / chord
        spans[first, LENGTH], is_knot[first] = chord + abs(height), GUESSED
        first = stop


@inline
def _between(samples: Doubles2, knot: int) -> tuple[float, float]:
    before, after = max(knot - 1, 0), min(knot, len(samples) - 1)
    x, y = samples[before, 0] + samples[after, 0], samples[before, 1] + samples[after, 1]
    return x / 2, y / 2


@inline
def _over_chord(x: float, y: float, u: float, v: float, chord: float) -> tuple[float, float]:
    """The height there of a parabola that is 1 high over the chord (u, v), and that of (x, y)."""
    share = (x * u + y * v) / (chord * chord)
    return max(4 * share * (1 - share), 0.0), (y * u - x * v) / chord


@inline
def _split_point(errors: Doubles1, first: int, stop: int) -> int:
    """The centroid of the large errors, which is steadier than their peak, but not near an end."""
    moment, weight, margin = 0.0, 1e-30, max((stop - first) // 8, min((stop - first) // 2, 2))
    for at in range(first, stop):
        moment, weight = moment + (at + 0.5) * errors[at] ** 4, weight + errors[at] ** 4
    return min(max(round(moment / weight), first + margin), stop - margin)


@inline
def _load(spline: Spline, spans: Doubles2, is_knot: Bytes1, is_loop: bool) -> int:
    """Gather the spans and count them. The samples spread evenly over their spans."""
    knots, loaded, count = spline.knots, spline.spans, 0
    for at in range(len(is_knot)):
        if is_knot[at]:
            count += 1
            knots[count] = at
            for column in range(JOIN):
                loaded[count, column] = spans[at, column]
    knots[count + 1] = len(is_knot)
    loaded[0, LENGTH] = loaded[count, LENGTH] if is_loop else 0
    loaded[count + 1, LENGTH] = loaded[1, LENGTH] if is_loop else 0
    for span in range(count + 1):
        this, following = loaded[span, LENGTH], loaded[span + 1, LENGTH]
        is_even = max(this, following) < EVEN_RATIO * min(this, following)
        loaded[span, JOIN] = 0.5 if is_even else this / (this + following)
    for span in range(1, count + 1):
        for at in range(knots[span], knots[span + 1]):
            share = (at + 0.5 - knots[span]) / (knots[span + 1] - knots[span])
            spline.parameters[at] = span + share
    return count


@inline
def _project(
    spline: Spline, count: int, is_loop: bool, samples: Doubles2, tolerances: Doubles1
) -> None:
    """Slide each parameter toward its sample's foot on the curve, and fill the sums and errors."""
    spans, sums = spline.spans, spline.sums
    for span in range(count + 2):
        for column in range(5):
            sums[span, column] = 0
    for at in range(len(samples)):
        parameter = spline.parameters[at]
        if is_loop:
            parameter += count if parameter < 1 else -count if parameter >= count + 1 else 0
        parameter = min(max(parameter, 1.0), count + 1 - 1e-9)
        span = int(parameter)
        t, back, on = parameter - span, 1 - spans[span - 1, JOIN], spans[span, JOIN]
        back_x, back_y = spans[span - 1, X] - spans[span, X], spans[span - 1, Y] - spans[span, Y]
        on_x, on_y = spans[span + 1, X] - spans[span, X], spans[span + 1, Y] - spans[span, Y]
        before, after = back * (1 - t) ** 2, on * t * t  # The weights of the neighbors.
        x = samples[at, 0] - spans[span, X] - before * back_x - after * on_x
        y = samples[at, 1] - spans[span, Y] - before * back_y - after * on_y
        u = t * on * on_x - (1 - t) * back * back_x
        v = t * on * on_y - (1 - t) * back * back_y
        slowness = 1 / math.sqrt(u * u + v * v + 1e-9)
        u, v = u * slowness, v * slowness
        along, across = x * u + y * v, y * u - x * v
        spline.parameters[at] = parameter + min(max(along * slowness / 2, -0.25), 0.25)
        # As for a line, the distance is taken along a row or a column.
        spline.errors[at] = math.sqrt(x * x + y * y) / (max(abs(u), abs(v)) * tolerances[at] + 1e-9)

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
        spline.spans[span, X] += scale * (yy * x - xy * y)
        spline.spans[span, Y] += scale * (xx * y - xy * x)


@inline
def _split_far_spans(spline: Spline, count: int, is_knot: Bytes1) -> bool:
    """Whether there were any."""
    has_split = False
    for span in range(1, count + 1):
        first, stop = spline.knots[span], spline.knots[span + 1]
        peak, strays = 0.0, 0
        for at in range(first, stop):
            peak, strays = max(peak, spline.errors[at]), strays + (spline.errors[at] > STRAY)
        if (peak > SPAN_PEAK or strays > MAX_STRAYS) and stop - first >= MIN_SPLIT:
            is_knot[first] = is_knot[_split_point(spline.errors, first, stop)] = NEW
            has_split = True
    return has_split
