"""Choose pixels that repeat earlier ones, for the compressors of PNG, WebP and TIFF.

At each pixel, the choices are any entry as a literal, or a match of any length from nearby or from
where the source looked alike. Each costs its error plus lambda times its bits, and the one that
saves most is taken. Only the pixels are handed on: the compressor finds the matches by itself.
"""

from typing import Any, NamedTuple

import numpy as np

from quantize.color.pixels import HASH_FACTOR
from quantize.jit import LANES, Ints1, Ints2, Lanes, inline, kernel, lanes
from quantize.small.coding.deflate import (
    MAX_MATCH,
    MIN_MATCH,
    WINDOW,
    BitCostModel,
    BitCosts,
    SymbolCounts,
    distance_codes,
)
from quantize.small.coding.rows import (
    AFTER,
    BEFORE,
    FREE,
    Band,
    Baseline,
    Diffusion,
    Entries,
    Row,
    cheapest_entry,
    commit,
    errors_before,
    new_row,
    start_row,
    try_colors,
)

BASELINE = Baseline(bits=6.0, error_factor=1.5)
# The places that are always tried, as (up, left). They fill one vector.
NEARBY = (
    *((0, left) for left in range(1, 9)),
    *((1, left) for left in range(-7, 8)),
    *((2, left) for left in range(-3, 4)),
    (3, 0),
    (4, 0),
)
# A pixel's context is the mean and slope in lightness, and the mean chroma, of the four pixels that
# start at it. Those are hashed in steps of these sizes, where black to white is 1.
LIGHTNESS_STEP, CHROMA_STEP = 0.028, 0.016
# This is added before rounding down. It makes those numbers positive, and centers a step on 0.
STEP_OFFSET = 1000.5
# The context hash has this many bits. Each bucket holds a vector of the latest places.
HASH_BITS = 12
# A match is followed until it costs this many bits more than the best choice so far.
SLACK_BITS = 2
# Its distance is paid for before it can save anything, so it gets this many more bits for each
# pixel that it is shorter than this length.
GRACE_BITS, GRACE_LENGTH = 2, 7
# A run of this many pixels with one forced index is not searched, but for this margin at its ends.
LONG_RUN, RUN_MARGIN = 16, 4
# A distance and a length travel in one number, with the length in this many bits.
LENGTH_BITS = 9


class History(NamedTuple):
    """The pixels so far. As in a PNG, one more byte stands between the rows."""

    labels: Ints1
    words: Ints2  # Those of each label's entry.
    nearby: Ints1  # NEARBY as distances.
    hashes: Ints1  # The context hash of each pixel in the row.
    places: Ints2  # A bucket for each hash.
    arrivals: Ints1  # How many places each bucket has taken in.


class Lz77Coder:
    """Maps one strip of a frame, band by band."""

    def __init__(
        self, entries: Entries, height: int, width: int, rd_lambda: float, diffusion: Diffusion
    ) -> None:
        self._entries, self._width, self._start = entries, width, 0
        self._row = new_row(width, entries.exact.shape[1], rd_lambda, diffusion, BASELINE)
        self._model, size = BitCostModel(len(entries.exact)), height * (width + 1)
        self._history = History(
            labels=np.zeros(size, np.int32),
            words=np.zeros((entries.exact.shape[1] - 2, size), np.int32),
            nearby=np.array([up * (width + 1) + left for up, left in NEARBY], np.int32),
            hashes=np.zeros(width + AFTER, np.int32),
            places=np.zeros((1 << HASH_BITS, LANES), np.int32),
            arrivals=np.zeros(1 << HASH_BITS, np.int32),
        )

    def choose(self, band: Band) -> Ints2:
        """The entries of the band's pixels."""
        start, row, model = self._start, self._row, self._model
        bit_costs = model.next_costs(row.rd_lambda)
        _choose(
            self._history, row, band, self._entries, bit_costs, model.counts, start, self._width
        )
        self._start += (len(band.nearest) - 1) * (self._width + 1)
        return self._history.labels[start : self._start].reshape(-1, self._width + 1)[:, :-1]


@kernel
def _choose(
    history: History,  # in and out
    row: Row,  # in and out
    band: Band,
    entries: Entries,
    bit_costs: BitCosts,
    counts: SymbolCounts,  # in and out
    start: int,
    width: int,
) -> None:
    for y in range(1, band.nearest.shape[0]):
        start_row(row, band, y, width, entries)
        _hash_contexts(history.hashes, band, y, width)
        x = end = 0
        while x < width:
            if x == end:
                x = _skip_run(history, row, entries, start, x, width)
                end = _next_run(row.forced, x, width)
                continue
            cost, literal = cheapest_entry(row, x, entries, bit_costs.literals)
            most = min(MAX_MATCH, end - x)
            distance, length = _best_match(history, row, entries, bit_costs, start, x, most, cost)
            if distance:
                counts.lengths[length] += 1
                counts.distance_codes[int(lanes.lowest(distance_codes(lanes.full(distance))))] += 1
            else:
                counts.literals[literal] += 1
            step = 0  # A match that overlaps itself repeats its source, whatever is forced later.
            for column in range(x, x + length):
                place = start + column
                entry = history.labels[start + x - distance + step] if distance else literal
                step = 0 if step + 1 == distance else step + 1
                _record(history, entries, place, commit(row, column, entry, entries))
                if row.forced[column] == FREE:
                    hashed = history.hashes[column]
                    history.places[hashed, history.arrivals[hashed] & (LANES - 1)] = place
                    history.arrivals[hashed] += 1
            x += length
        _record(history, entries, start + width, entries.first_solid)
        start += width + 1


@inline
def _record(history: History, entries: Entries, place: int, entry: Any) -> None:
    history.labels[place] = entry
    for word in range(entries.blocks.shape[1] - 2):
        history.words[word, place] = entries.words[word, entry]


@inline
def _mixed_in(hashed: Lanes, steps: Lanes) -> Lanes:
    return (hashed + lanes.truncate(steps + STEP_OFFSET)) * HASH_FACTOR


@inline
def _hash_contexts(hashes: Ints1, band: Band, y: int, width: int) -> None:
    for x in range(BEFORE, BEFORE + width, LANES):
        hashed = lanes.full(0)
        for axis in range(3):
            near = lanes.load(band.points, axis, y, x) + lanes.load(band.points, axis, y, x + 1)
            far = lanes.load(band.points, axis, y, x + 2) + lanes.load(band.points, axis, y, x + 3)
            hashed = _mixed_in(
                hashed, (near + far) * (0.25 / (CHROMA_STEP if axis else LIGHTNESS_STEP))
            )
            if axis == 0:
                hashed = _mixed_in(hashed, (near - far) * (0.25 / LIGHTNESS_STEP))
        lanes.store(hashed >> (32 - HASH_BITS), hashes, x - BEFORE)


@inline
def _skip_run(history: History, row: Row, entries: Entries, start: int, x: int, width: int) -> int:
    """Settle the pixels from `x` on with one forced index, and return where to go on."""
    index, end = row.forced[x], x
    while index != FREE and end < width and row.forced[end] == index:
        end += 1
    end = width if end == width else max(end - RUN_MARGIN, x)
    for column in range(x, end):
        _record(history, entries, start + column, index)
    for axis in range(entries.blocks.shape[1]):
        row.errors[axis, x + 1 : end + 1] = 0
    return end


@inline
def _next_run(forced: Ints1, x: int, width: int) -> int:
    """The place just inside the next long run of one forced index, or the end of the row."""
    run = 1
    for column in range(x + 1, width):
        run = run + 1 if forced[column] != FREE and forced[column] == forced[column - 1] else 1
        if run == LONG_RUN:
            return column + 1 - LONG_RUN + RUN_MARGIN
    return width


@inline
def _best_match(
    history: History,
    row: Row,
    entries: Entries,
    bit_costs: BitCosts,
    start: int,
    x: int,
    most: int,
    to_beat: Any,
) -> tuple[int, int]:
    """The distance and length of the cheapest match, or (0, 1) if none costs under `to_beat`."""
    place, choice, lead = start + x, 1, 0
    # Forced pixels have the same context everywhere, so what follows them is looked up.
    while lead < most - 1 and row.forced[x + lead] != FREE:
        lead += 1
    for group in range(2 if most >= MIN_MATCH and place else 0):
        distances = lanes.load(history.nearby, 0)
        if group:
            distances = place + lead - lanes.load(history.places, history.hashes[x + lead])
        distances = lanes.where((distances > 0) & (distances <= min(place, WINDOW)), distances, 1)

        origins = sources = place - distances
        totals = lanes.gather(distance_codes(distances), bit_costs.distance_codes)
        errors = errors_before(row, x)
        least, lengths, lowest = lanes.full(np.inf), lanes.full(0), to_beat
        for length in range(1, most + 1):
            costs, errors = try_colors(row, x + length - 1, errors, sources, history.words, entries)
            totals += costs
            sources = lanes.where(sources + 1 == place, origins, sources + 1)  # It overlaps itself.
            if length >= MIN_MATCH:
                costs = totals + bit_costs.lengths[length]
                lengths, least = lanes.where(costs < least, length, lengths), min(costs, least)
                if lanes.bits(costs < lowest):
                    lowest = lanes.lowest(least)
                slack = SLACK_BITS + GRACE_BITS * max(GRACE_LENGTH - length, 0)
                if not lanes.bits(totals < lowest + slack * row.rd_lambda):
                    break
        if lowest < to_beat:
            choices = (distances << LENGTH_BITS) | lengths
            choice = int(lanes.lowest(lanes.where(least == lowest, choices, 1 << 30)))
            to_beat = lowest
    return choice >> LENGTH_BITS, choice & ((1 << LENGTH_BITS) - 1)
