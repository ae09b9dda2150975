"""Tell the true corners of a border from the steps of its pixels.

A corner is where two arms meet sharply. An arm is a straight stretch that leads away from a vertex.
"""

import math

import numpy as np
from numpy.typing import NDArray

from quantize.jit import Doubles1, Doubles2, inline, kernel
from quantize.jit.threads import run_slices
from quantize.poster.vector.borders import Borders

# A run of this many cracks is the side of something upright, and no step of a slope.
MIN_SIDE = 4
# An arm is straight while its distance from its least-squares line, as a root mean square, is
# within this share of the tolerance. The cracks of an exact line are 0.29 pixels from it at most.
STRAIGHTNESS = 0.49
# One stray crack can spoil a short arm and not a longer one, so the search goes on to this share.
CROOKEDNESS = 0.7
# At a corner, the arms' length in tolerances times the turn between them is at least this. No
# circle reaches it, since a wider one has longer arms but turns less.
MIN_SHARPNESS = 17
# The length is the shorter arm's, plus this share of what the other has more, up to twice as much.
# A circle's arms are equal, while the blunt end of a letter's stroke has a short and a long one.
LONG_ARM_SHARE = 0.2
# An arm is at most this many tolerances long. Longer ones tell little more.
MAX_ARM = 100
# A vertex is at most this many pixels from where upright arms meet, or it is a rounded corner.
# Slanted arms and thin tips lose more to the pixel grid, and get more.
MAX_GAP = 0.78
# Arms with a cosine over this, within 15 degrees, are the sides of a line, which has a blunt end.
PARALLEL_COSINE = 0.965
# Of the vertices within this many cracks, only the best is a corner.
MIN_SPACING = 5
# This many borders are worth a thread.
GRAIN = 256


def find_corners(borders: Borders, samples: Doubles2, tolerances: Doubles1) -> NDArray[np.bool_]:
    """Whether each crack starts at a corner."""
    # From each vertex to where its arms meet: inf where there is no corner, and -1 for a sure one.
    gaps = np.full(len(samples), np.inf)

    def work(first: int, last: int) -> None:
        _mark_upright(borders, first, last, gaps)
        _mark_slanted(borders, samples, tolerances, first, last, gaps)
        _keep_best(borders, first, last, gaps)

    run_slices(work, len(borders.sides), GRAIN)
    return (gaps < 0) | _cut_off_boxes(borders)


def _cut_off_boxes(borders: Borders) -> NDArray[np.bool_]:
    """The corners of rectangles at the picture's edge, whose sides there may be of any length."""
    firsts, lasts = borders.starts[:-1], borders.starts[1:] - 1
    turns = (borders.headings - np.roll(borders.headings, 1)) & 3
    turns[firsts] = 0
    rights, lefts = (np.add.reduceat(turns == it, firsts, dtype=np.int32) for it in (1, 3))
    is_box = (rights * lefts == 0) & (rights + lefts <= 2)
    is_box &= np.all(borders.on_frame(borders.ends(firsts, lasts)).any(axis=2), axis=1)
    return np.asarray((turns > 0) & is_box.repeat(lasts + 1 - firsts))


@kernel
def _mark_upright(borders: Borders, first_border: int, last_border: int, gaps: Doubles1) -> None:
    """Set the gap to -1 between two sides, which are long runs or the ends of a bar."""
    headings = borders.headings
    for border in range(first_border, last_border):
        first, stop = borders.starts[border], borders.starts[border + 1]
        count, is_loop = stop - first, borders.is_loop[border]
        run_start, last_turn, follows_side = 0, 0, False
        for place in range(1, 3 * count if is_loop else count + 1):  # A loop's runs wrap around.
            before, after = first + (place - 1) % count, first + place % count
            turn = (headings[after] + 4 - headings[before]) & 3
            if place == count and not is_loop:
                turn = -1
            if turn == 0:
                continue
            is_side = turn == last_turn or place - run_start >= MIN_SIDE
            if is_side and follows_side:
                gaps[first + run_start % count] = -1
            run_start, last_turn, follows_side = place, turn, is_side


@kernel
def _mark_slanted(
    borders: Borders,
    samples: Doubles2,
    tolerances: Doubles1,
    first_border: int,
    last_border: int,
    gaps: Doubles1,
) -> None:
    """Where two straight arms meet sharply, set the gap from that point to the vertex."""
    for border in range(first_border, last_border):
        first, stop = borders.starts[border], borders.starts[border + 1]
        is_loop = borders.is_loop[border]
        tolerance = 0.0
        for crack in range(first, stop):
            tolerance = max(tolerance, tolerances[crack])
        shortest = MIN_SHARPNESS * tolerance / math.pi
        longest = min(int(MAX_ARM * tolerance), (stop - first) // 2 if is_loop else stop - first)
        for crack in range(first if is_loop else first + 1, stop):
            before = crack - 1 if crack > first else stop - 1
            if gaps[crack] < 0 or borders.headings[crack] == borders.headings[before]:
                continue
            most = longest if is_loop else min(longest, crack - first)
            back, x0, y0, u0, v0 = straight_arm(samples, first, stop, before, -1, most, tolerance)
            if back < shortest:
                continue
            most = longest if is_loop else min(longest, stop - crack)
            ahead, x1, y1, u1, v1 = straight_arm(samples, first, stop, crack, 1, most, tolerance)
            cosine, sine = u0 * u1 + v0 * v1, u0 * v1 - v0 * u1
            slant0, slant1 = abs(u0) + abs(v0), abs(u1) + abs(v1)  # Cracks to a pixel of length.
            one, other = back / slant0, ahead / slant1
            length = min(one, other)
            length += LONG_ARM_SHARE * min(abs(one - other), 2 * length)
            if ahead < shortest or length * _chord(-cosine) < MIN_SHARPNESS * tolerance:
                continue
            if cosine > PARALLEL_COSINE:
                gaps[crack] = -1
                continue
            along = ((x1 - x0) * v1 - (y1 - y0) * u1) / sine
            x = x0 + along * u0 - borders.tails[crack, 0]
            y = y0 + along * v0 - borders.tails[crack, 1]
            gap = math.sqrt(x * x + y * y)
            if gap * _chord(cosine) / 2 <= MAX_GAP * (slant0 + slant1) / 2:
                gaps[crack] = gap


@inline
def straight_arm(
    samples: Doubles2, first: int, stop: int, start: int, step: int, most: int, tolerance: float
) -> tuple[int, float, float, float, float]:
    """The longest arm from `start`, as its count of samples, its centroid and its direction.

    It takes up to `most` samples, and wraps around within `first:stop`.
    """
    origin_x, origin_y = samples[start, 0], samples[start, 1]
    sum_x = sum_y = sum_xx = sum_xy = sum_yy = 0.0
    found, center_x, center_y, along_x, along_y = 1, 0.0, 0.0, 0.0, 0.0
    at, next_check, farthest = start, 2, 0.0
    for count in range(2, most + 1):
        at += step
        at = first if at == stop else stop - 1 if at < first else at
        x, y = samples[at, 0] - origin_x, samples[at, 1] - origin_y
        if x * x + y * y < farthest:  # Around the end of a thin line, and back along it.
            break
        farthest = x * x + y * y
        sum_x, sum_y = sum_x + x, sum_y + y
        sum_xx, sum_xy, sum_yy = sum_xx + x * x, sum_xy + x * y, sum_yy + y * y
        if count < min(next_check, most):
            continue
        next_check = count + 1 + count // 4
        mean_x, mean_y = sum_x / count, sum_y / count
        xx, yy = sum_xx / count - mean_x * mean_x, sum_yy / count - mean_y * mean_y
        xy = sum_xy / count - mean_x * mean_y
        # The eigenvalues of the covariance are (xx + yy) / 2, plus and minus this.
        spread = math.sqrt((xx - yy) ** 2 / 4 + xy * xy)
        variance = (xx + yy) / 2 - spread
        if variance > (CROOKEDNESS * tolerance) ** 2:
            break
        if variance > (STRAIGHTNESS * tolerance) ** 2:
            continue
        found, center_x, center_y = count, mean_x, mean_y
        if xx > yy:
            along_x, along_y = (xx - yy) / 2 + spread, xy
        else:
            along_x, along_y = xy, (yy - xx) / 2 + spread
    length = math.sqrt(along_x * along_x + along_y * along_y) + 1e-12
    if along_x * center_x + along_y * center_y < 0:
        length = -length
    return found, origin_x + center_x, origin_y + center_y, along_x / length, along_y / length


@inline
def _chord(cosine: float) -> float:
    """The chord of the angle with this cosine, which is close to that angle in radians."""
    return math.sqrt(max(2 - 2 * cosine, 0.0))


@kernel
def _keep_best(borders: Borders, first_border: int, last_border: int, gaps: Doubles1) -> None:
    """Set the gap to -1 where it is the least nearby."""
    for border in range(first_border, last_border):
        first, stop = borders.starts[border], borders.starts[border + 1]
        for crack in range(first, stop):
            if not 0 <= gaps[crack] < np.inf:
                continue
            least = np.inf
            for other in range(crack - MIN_SPACING, crack + MIN_SPACING + 1):
                if borders.is_loop[border] or first <= other < stop:
                    least = min(least, gaps[first + (other - first) % (stop - first)])
            if gaps[crack] == least:
                gaps[crack] = -1
