"""Labels that trade color error against the length of outlines: a Potts energy, by mean field.

In each round a pixel scores every entry by its color error, less the share that the entry has among
the pixels around. Shares start soft and neighborhoods wide, and both narrow from round to round,
which escapes the ragged local optima of relabeling pixel by pixel.

A pixel remembers its RANKS best entries, and a tile tries only those that are nearest to some pixel
near it. So memory does not grow with the palette, and time grows slowly.
"""

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from quantize.color.cost import cheapest, cost_of
from quantize.color.gaussian import gaussian_taps
from quantize.engine.points import Points
from quantize.jit import (
    LANES,
    Blocks,
    Bytes2,
    Floats1,
    Floats2,
    Ints2,
    Ints3,
    Lanes,
    inline,
    kernel,
    lanes,
)
from quantize.jit.threads import run_slices

RANKS = 3
# A vote holds an entry in its low bits, and above them a share or, while ranking, a score.
ENTRY_BITS = 12
ENTRY_MASK = (1 << ENTRY_BITS) - 1
WHOLE_SHARE = 1 << 18
# Scores are in units of the pull of a unanimous neighborhood, in steps of one over this.
SCORE_STEPS = 1 << 14
MAX_SCORE = 30.0
NO_VOTE = (1 << 31) - 1  # Scores worse than any.
# The farthest that a neighborhood reaches, in pixels: half a vector.
MARGIN = LANES // 2
# A Gaussian is cut off at this many deviations.
GAUSSIAN_REACH = 2.2
# A tile's scratch space fits in the L2 cache.
TILE_HEIGHT, TILE_WIDTH = 64, 3 * LANES
TILE_GRAIN = 4  # Tiles that are worth waking a thread.
# Error is the distance to an entry, rounded off below this share of the typical one. Squared error
# would let any contrasting speck outweigh its neighbors.
ROUNDING = 0.5
# While tidying, error beyond the knee counts only by this slope, which evens out ragged outlines
# and leaves lettering.
TIDY_KNEE, TIDY_SLOPE = 0.22, 0.12
# And an entry with this much support costs no more than the knee. So much surrounds a speck of one
# or two pixels, but not a line of one.
SPECK_SUPPORT = 0.765
# The entry that a pixel had in the frame before scores this much better, so outlines hold still.
INERTIA = 0.35

Tile = tuple[int, int, int, int]  # Top, left, height and width.


class Round(NamedTuple):
    deviation: float  # Of the neighborhood, in pixels; 0 for none.
    softness: float  # An entry that scores this much worse than the best gets no share.
    tidies: bool = False  # Whether neighbors overrule a speck, however much it contrasts.


class Energy(NamedTuple):
    """The terms of the energy: the palette, and the weight of an outline."""

    rows: Floats2
    typical: float  # The usual distance from a pixel to its nearest entry.
    pull: float  # Of a unanimous neighborhood, as a multiple of that.
    hue_penalty: float = 0.0


class Evidence(NamedTuple):
    """What each pixel says for itself. Rows are padded to a multiple of LANES."""

    points: Blocks
    weights: Floats2  # How much its color counts.
    least: Floats2  # The cost of its best entry.
    previous: Ints2  # Its entry in the frame before. A first frame has no rows here.


class Pass(NamedTuple):
    """A round as the kernel takes it."""

    taps: Floats1  # Of the Gaussian, from the middle outward.
    softness: float
    tidies: int


class Scratch(NamedTuple):
    shares: Floats2  # One entry's, over a tile and its margins.
    blurred: Floats2  # The same, blurred down the columns.
    ranking: Ints3  # (RANKS, tile height, tile width)


class Field:
    """The votes of one frame's pixels."""

    def __init__(self, points: Points, weights: Floats2, previous: Ints2 | None = None) -> None:
        self._points, self._weights = points, weights
        self._previous = np.empty((0, 0), np.int32) if previous is None else previous
        height, width = weights.shape
        # (RANKS, H, W) within a margin, the best first.
        self.votes, self._spare = np.zeros(
            (2, RANKS, height + 2 * MARGIN, width + 2 * MARGIN), np.int32
        )

    @property
    def labels(self) -> Ints2:
        return np.asarray(self.votes[0, MARGIN:-MARGIN, MARGIN:-MARGIN] & ENTRY_MASK)

    def relax(self, energy: Energy, rounds: Iterable[Round]) -> None:
        shape = self._weights.shape
        found = cheapest(self._points, energy.rows, energy.hue_penalty)
        labels, least = found[0].reshape(shape), found[1].reshape(shape)
        evidence = Evidence(self._points.values, self._weights, least, self._previous)
        tiles = -(-shape[0] // TILE_HEIGHT) * -(-shape[1] // TILE_WIDTH)
        is_near = np.zeros((tiles, len(energy.rows)), np.uint8)
        run_slices(partial(_mark_entries, labels, is_near), tiles)

        def work(first: int, last: int) -> None:
            planes = np.zeros((2, TILE_HEIGHT + 2 * MARGIN, TILE_WIDTH + 2 * MARGIN), np.float32)
            ranking = np.empty((RANKS, TILE_HEIGHT, TILE_WIDTH), np.int32)
            scratch = Scratch(planes[0], planes[1], ranking)
            _relax(energy, evidence, step, is_near, self.votes, scratch, self._spare, first, last)

        for deviation, softness, tidies in rounds:
            reach = min(max(round(GAUSSIAN_REACH * deviation), 1), MARGIN)
            taps = gaussian_taps(deviation, reach) if deviation else np.zeros(1, np.float32)
            step = Pass(taps, softness, tidies)
            run_slices(work, tiles, TILE_GRAIN)
            self.votes, self._spare = self._spare, self.votes


@inline
def _tile(number: int, plane: Floats2 | Ints2) -> Tile:
    across = -(-plane.shape[1] // TILE_WIDTH)
    top, left = number // across * TILE_HEIGHT, number % across * TILE_WIDTH
    return top, left, min(TILE_HEIGHT, plane.shape[0] - top), min(TILE_WIDTH, plane.shape[1] - left)


@kernel
def _mark_entries(labels: Ints2, is_near: Bytes2, first: int, last: int) -> None:
    """For each tile, mark the labels in it and in half its margins."""
    reach = MARGIN // 2
    for number in range(first, last):
        top, left, height, width = _tile(number, labels)
        for y in range(max(top - reach, 0), min(top + height + reach, labels.shape[0])):
            for label in labels[y, max(left - reach, 0) : left + width + reach]:
                is_near[number, np.uint32(label)] = 1


@inline
def share_of(votes: Ints3, entry: int, y: int, x: int) -> Lanes:
    share = lanes.full(0)
    for rank in range(RANKS):
        vote = lanes.load(votes, rank, y, x)
        share |= lanes.where((vote & ENTRY_MASK) == entry, vote, 0)
    return (share >> ENTRY_BITS) * (1 / WHOLE_SHARE)


@inline
def _blur_down(votes: Ints3, taps: Floats1, entry: int, tile: Tile, scratch: Scratch) -> None:
    (top, left, height, width), shares, reach = tile, scratch.shares, taps.shape[0] - 1
    for y in range(MARGIN - reach, MARGIN + height + reach):
        for x in range(0, width + 2 * MARGIN, LANES):
            lanes.store(share_of(votes, entry, top + y, left + x), shares, y, x)
    for y in range(MARGIN, MARGIN + height):
        for x in range(0, width + 2 * MARGIN, LANES):
            total = lanes.load(shares, y, x) * taps[0]
            for tap in range(1, reach + 1):
                pair = lanes.load(shares, y - tap, x) + lanes.load(shares, y + tap, x)
                total += pair * taps[tap]
            lanes.store(total, scratch.blurred, y - MARGIN, x)


@inline
def _excess_error(energy: Energy, evidence: Evidence, entry: int, y: int, x: int) -> Lanes:
    """How much worse the entry is than the nearest, in units of the pull."""
    rounding = (ROUNDING * energy.typical) * (ROUNDING * energy.typical)
    block = (y * evidence.least.shape[1] + x) // LANES
    own = lanes.sqrt(
        cost_of(evidence.points, block, energy.rows, entry, energy.hue_penalty) + rounding
    )
    least = lanes.sqrt(lanes.load(evidence.least, y, x) + rounding)
    return (own - least) * (1 / (energy.pull * energy.typical))


@inline
def _rank(
    energy: Energy, evidence: Evidence, step: Pass, entry: int, tile: Tile, scratch: Scratch
) -> None:
    """Score the entry at each pixel of the tile, and put it in its place in the ranking."""
    (top, left, height, width), taps, blurred = tile, step.taps, scratch.blurred
    for y in range(height):
        for x in range(0, width, LANES):
            support = lanes.load(blurred, y, x + MARGIN) * taps[0]
            for tap in range(1, taps.shape[0]):
                before = lanes.load(blurred, y, x + MARGIN - tap)
                support += (before + lanes.load(blurred, y, x + MARGIN + tap)) * taps[tap]
            error = _excess_error(energy, evidence, entry, top + y, left + x)
            weight = lanes.load(evidence.weights, top + y, left + x)
            if step.tidies:
                error = min(error, error * TIDY_SLOPE + TIDY_KNEE) * weight
                error = lanes.where(support > SPECK_SUPPORT, lanes.minimum(error, TIDY_KNEE), error)
            else:
                error *= weight
            if evidence.previous.shape[0]:
                stays = lanes.load(evidence.previous, top + y, left + x) == entry
                support += lanes.where(stays, INERTIA, 0.0)
            score = lanes.minimum(error + (2.0 - support), MAX_SCORE)  # Adding 2 keeps it positive.
            vote = lanes.truncate(score * SCORE_STEPS) << ENTRY_BITS | entry
            for rank in range(RANKS):
                held = lanes.load(scratch.ranking, rank, y, x)
                lanes.store(min(held, vote), scratch.ranking, rank, y, x)
                vote = max(held, vote)


@inline
def _share_out(ranking: Ints3, softness: float, tile: Tile, votes: Ints3) -> None:
    """Turn a tile's scores into shares, which fall off linearly from the best and sum to one."""
    (top, left, height, width), slope = tile, 1 / (softness * SCORE_STEPS)
    for y in range(height):
        for x in range(0, width, LANES):
            best, total = lanes.load(ranking, 0, y, x), lanes.full(0.0)
            for rank in range(RANKS):
                total += _standing(lanes.load(ranking, rank, y, x), best, slope)
            scale = WHOLE_SHARE / total
            for rank in range(RANKS):
                vote = lanes.load(ranking, rank, y, x)
                share = lanes.truncate(_standing(vote, best, slope) * scale)
                vote = share << ENTRY_BITS | vote & ENTRY_MASK
                lanes.store(vote, votes, rank, MARGIN + top + y, MARGIN + left + x)


@inline
def _standing(vote: Lanes, best: Lanes, slope: float) -> Lanes:
    return lanes.maximum(1.0 - ((vote >> ENTRY_BITS) - (best >> ENTRY_BITS)) * slope, 0.0)


@kernel
def _relax(
    energy: Energy,
    evidence: Evidence,
    step: Pass,
    is_near: Bytes2,
    votes: Ints3,
    scratch: Scratch,
    new_votes: Ints3,  # out
    first: int,
    last: int,
) -> None:
    for number in range(first, last):
        tile = _tile(number, evidence.weights)
        scratch.ranking[:] = NO_VOTE
        for entry in range(is_near.shape[1]):
            if is_near[number, entry]:
                if step.taps[0]:
                    _blur_down(votes, step.taps, entry, tile, scratch)
                _rank(energy, evidence, step, entry, tile, scratch)
        _share_out(scratch.ranking, step.softness, tile, new_votes)
