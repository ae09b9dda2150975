"""Choose pixels that are strings of GIF's dictionary.

Every code costs the same, so at each pixel the dictionary's tree is searched, level by level, for
the string that saves most. An ordinary compressor would cut the same pixels into other strings and
lose the gain, so the codes themselves are handed on.
"""

from typing import Any, NamedTuple

import numpy as np

from quantize.engine.points import squared_distances
from quantize.jit import LANES, Floats1, Floats2, Floats3, Ints1, Ints2, inline, kernel, lanes
from quantize.small.coding.rows import (
    FREE,
    Band,
    Baseline,
    Diffusion,
    Entries,
    Row,
    new_row,
    pass_on,
    start_row,
)
from quantize.write.lzw import MAX_CODES, code_size

NONE = -1
BASELINE = Baseline(bits=2.0, error_factor=2.5)
# A string is followed while it costs less than this many bits more than the best one so far.
SLACK_BITS = 6.0
# Its first pixel must be within this many bits of the best choice for that pixel.
FIRST_SLACK_BITS = 1.0
# At most so many strings are followed at once.
BEAM = 64

# The columns of a node, which is a string and has its code as its number.
SYMBOL, CHILD, SIBLING, PARENT = range(4)
# The coder's state: the next free code, the codes written, and the string not yet written.
FREE_CODE, WRITTEN, OPEN = range(3)
# The columns of a string that is being followed, after the three of its last error.
COST = 3


class Dictionary(NamedTuple):
    nodes: Ints2
    clear_code: int  # Also the number of symbols.
    state: Ints1
    codes: Ints1  # out


class Scratch(NamedTuple):
    colors: Floats2  # Of each symbol at the pixel in question.
    firsts: Floats1  # The cost of each entry for a first pixel.
    strings: Ints2  # Those followed, for an even and for an odd pixel.
    standings: Floats3  # The last error and the cost of each of them.


class LzwCoder:
    """Maps one strip of a frame, band by band. GIF's alpha is on or off, so it needs no axis."""

    def __init__(
        self, entries: Entries, height: int, width: int, rd_lambda: float, diffusion: Diffusion
    ) -> None:
        self._entries, self._width, bits = entries, width, code_size(len(entries.exact))
        self._row = new_row(width, entries.exact.shape[1], rd_lambda, diffusion, BASELINE)
        nodes = np.full((MAX_CODES, 4), NONE, np.int32)
        nodes[:, SYMBOL] = np.arange(MAX_CODES)
        self._dictionary = Dictionary(
            nodes,
            1 << bits,
            np.array([(1 << bits) + 2, 0, NONE], np.int32),
            np.empty(2 * height * width, np.int32),
        )
        colors = np.zeros((1 << bits, 4), np.float32)
        colors[: len(entries.rounded), :3] = entries.rounded[:, :3]
        self._scratch = Scratch(
            colors,
            np.empty(entries.penalties.shape[1], np.float32),
            np.empty((2, BEAM + 1), np.int32),
            np.empty((2, BEAM + 1, 4), np.float32),
        )

    def choose(self, band: Band) -> Ints2:
        """The symbols of the band's pixels."""
        labels = np.empty((len(band.nearest) - 1, self._width), np.int32)
        _choose(self._dictionary, self._row, band, self._entries, self._scratch, labels)
        return labels

    def codes(self) -> Ints1:
        """The codes of all the bands. They are to follow a clear code."""
        _, _, state, codes = self._dictionary
        return np.append(codes[: state[WRITTEN]], state[OPEN])


@kernel
def _choose(
    dictionary: Dictionary, row: Row, band: Band, entries: Entries, scratch: Scratch, labels: Ints2
) -> None:
    nodes, state, width = dictionary.nodes, dictionary.state, labels.shape[1]
    for y in range(labels.shape[0]):
        start_row(row, band, y + 1, width, entries)
        x, goes_on = 0, state[OPEN] != NONE  # A row's last string may go on for free.
        while x < width:
            if goes_on:
                count = _put(scratch, 0, 0, state[OPEN], 0.0, 0.0, 0.0, 0.0, True)
            else:
                count = _start_strings(row, entries, scratch, x)
            node, end = _follow(nodes, row, entries.keep, scratch, count, x + (not goes_on), width)
            _settle(nodes, row, entries.keep, scratch.colors, node, x, end, labels[y])
            if not goes_on and state[OPEN] != NONE:
                _write(dictionary, labels[y, x], end - x)
            state[OPEN], x, goes_on = node, end, False


@inline
def _put(
    scratch: Scratch,
    side: int,
    count: int,
    node: Any,
    a: Any,
    b: Any,
    c: Any,
    cost: Any,
    stays: bool,
) -> int:
    """Add a string to those that are followed, if it `stays`, and return their number."""
    place = np.uint64(count)  # No branch: which strings stay cannot be predicted.
    scratch.strings[side, place] = node
    scratch.standings[side, place, 0], scratch.standings[side, place, 1] = a, b
    scratch.standings[side, place, 2], scratch.standings[side, place, COST] = c, cost
    return count + (stays & (count < BEAM))


@inline
def _show(row: Row, keep: int, colors: Floats2, x: Any) -> None:
    if keep != FREE:
        for axis in range(3):
            colors[keep, axis] = row.shown[axis, x]


@inline
def _start_strings(row: Row, entries: Entries, scratch: Scratch, x: int) -> int:
    """Follow the symbols that suit the pixel, and return their number."""
    for axis in range(entries.blocks.shape[1]):
        row.asked[0, axis] = row.wanted[axis, x] + row.errors[axis, x] * row.carries[x]
    _show(row, entries.keep, scratch.colors, x)
    count = 0 if entries.keep == FREE else _start(row, scratch, entries.keep, x, 0)
    if row.forced[x] != FREE:
        return (
            count
            if row.forced[x] == entries.keep
            else _start(row, scratch, row.forced[x], x, count)
        )
    lowest = lanes.full(np.inf)
    for block in range(entries.blocks.shape[0]):
        cost = squared_distances(entries.blocks, block, row.asked, 0) * row.weights[x]
        cost += lanes.load(entries.penalties, 1, block * LANES)
        lanes.store(cost, scratch.firsts, block * LANES)
        lowest = min(cost, lowest)
    least = lanes.lowest(lowest)
    for block in range(entries.blocks.shape[0]):
        costs = lanes.load(scratch.firsts, block * LANES)
        near = lanes.bits(costs <= least + np.float32(FIRST_SLACK_BITS * row.rd_lambda))
        while near:
            entry = block * LANES + lanes.first_bit(near)
            # However many are near, the last place is left for the nearest.
            if count < BEAM - 1 or scratch.firsts[entry] == least:
                count = _start(row, scratch, entry, x, count)
            near &= near - 1
    return count


@inline
def _start(row: Row, scratch: Scratch, symbol: Any, x: int, count: int) -> int:
    asked, colors = row.asked, scratch.colors
    a, b = asked[0, 0] - colors[symbol, 0], asked[0, 1] - colors[symbol, 1]
    c = asked[0, 2] - colors[symbol, 2]
    cost = (a * a + b * b + c * c) * row.weights[x] - row.baselines[x]
    return _put(scratch, (x + 1) & 1, count, symbol, a, b, c, cost, True)


@inline
def _follow(
    nodes: Ints2, row: Row, keep: int, scratch: Scratch, count: int, start: int, width: int
) -> tuple[Any, int]:
    """The best string that grows from those that reach `start`, and the pixel where it ends."""
    colors, strings, standings = scratch.colors, scratch.strings, scratch.standings
    least, best, end, x = np.float32(np.inf), np.int32(NONE), start, start
    slack = np.float32(SLACK_BITS * row.rd_lambda)
    for place in range(count):
        if standings[x & 1, place, COST] < least:
            least, best = standings[x & 1, place, COST], strings[x & 1, place]
    while count and x < width:
        side, column, longer = x & 1, np.uint64(x), 0
        carry, weight, baseline = row.carries[column], row.weights[column], row.baselines[column]
        _show(row, keep, colors, column)
        x += 1
        for place in range(count):
            so_far = standings[side, place, COST]
            child = (
                nodes[np.uint32(strings[side, place]), CHILD] if so_far < least + slack else NONE
            )
            first = row.wanted[0, column] + standings[side, place, 0] * carry
            second = row.wanted[1, column] + standings[side, place, 1] * carry
            third = row.wanted[2, column] + standings[side, place, 2] * carry
            while child != NONE:
                symbol = np.uint32(nodes[np.uint32(child), SYMBOL])
                a, b = first - colors[symbol, 0], second - colors[symbol, 1]
                c = third - colors[symbol, 2]
                cost = (a * a + b * b + c * c) * weight + (so_far - baseline)
                best, end = (np.int32(child), x) if cost < least else (best, end)
                least = min(cost, least)
                longer = _put(scratch, 1 - side, longer, child, a, b, c, cost, cost < least + slack)
                child = nodes[np.uint32(child), SIBLING]
        count = longer
    return best, end


@inline
def _settle(
    nodes: Ints2,
    row: Row,
    keep: int,
    colors: Floats2,
    node: Any,
    start: int,
    end: int,
    labels: Ints1,
) -> None:
    """Give the pixels from `start` to `end` the last symbols of a string."""
    step = node
    for x in range(end - 1, start - 1, -1):
        labels[x], step = nodes[step, SYMBOL], nodes[step, PARENT]
    for x in range(start, end):
        _show(row, keep, colors, x)
        for axis in range(3):
            pass_on(row, x, axis, colors[labels[x], axis])


@inline
def _write(dictionary: Dictionary, symbol: Any, length: int) -> None:
    """Write the open string, and enter it with the next one's first symbol, as a decoder does."""
    nodes, clear_code, state, codes = dictionary
    parent, new = state[OPEN], state[FREE_CODE]
    codes[state[WRITTEN]] = parent
    state[WRITTEN] += 1
    if new < MAX_CODES:
        nodes[new, SYMBOL], nodes[new, PARENT], nodes[new, CHILD] = symbol, parent, NONE
        nodes[new, SIBLING], nodes[parent, CHILD] = nodes[parent, CHILD], new
        state[FREE_CODE] += 1
    elif length == 1:  # A full dictionary goes stale. It is emptied once the next string allows.
        codes[state[WRITTEN]] = clear_code
        state[WRITTEN] += 1
        nodes[:clear_code, CHILD] = NONE
        state[FREE_CODE] = clear_code + 2
