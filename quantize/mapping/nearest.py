"""Give every pixel its nearest palette entry."""

import threading
from functools import partial

import numpy as np
from numpy.typing import NDArray

from quantize.color.cost import least_cost
from quantize.color.frames import indices_by_runs
from quantize.color.pixels import (
    CHUNK,
    HASH_FACTOR,
    Colors,
    Indices,
    empty_indices,
    for_each_chunk,
    is_opaque,
    pack,
    solid_entries,
)
from quantize.color.spaces import CACHED_BLOCKS, Conversion, Space, convert
from quantize.engine.cells import SCRATCH, Cells, cells_around, nearest_in_cells
from quantize.engine.nearest import (
    PRUNE_MIN_CENTERS,
    Search,
    compare_narrow,
    nearest,
    prepare_search,
    search_among,
)
from quantize.jit import (
    LANES,
    Blocks,
    Floats1,
    Floats2,
    Ints1,
    Longs1,
    Shorts1,
    inline,
    kernel,
    lanes,
)
from quantize.jit.threads import run_slices, thread_count
from quantize.mapping.mapped import FittedPalette, Mapped

# Fewer pixels than this are not worth waking a thread.
MIN_PIECE = CHUNK // 2
# Looking at one index in this many finds every entry that is in common use.
SAMPLE_STEP = 61
# From this many entries, noticing that a color came up before is cheaper than searching again.
# So it is with any number where most pixels equal the one before, as in a graphic.
REUSE_MIN_COLORS = 32
# The table of recent colors has this many bits of index, so that it stays in the L2 cache.
RECENT_BITS = 14
RECENT_COLORS = 1 << RECENT_BITS
# Colors are sorted by the first 5 bits of green and red, and 4 of blue.
BUCKETS = 1 << 14
NO_LIFTS = np.empty(0, np.float32)


class Matcher:
    """Finds nearest entries, except that an opaque pixel always gets an opaque one."""

    def __init__(self, palette: Colors, space: Space, count: int) -> None:
        """`count` is about how many colors it will be given in all."""
        self.space, self.rows = space, space.rows(palette)
        self._cells = cells_around(self.rows, count) if len(palette) >= PRUNE_MIN_CENTERS else None
        self.solid = solid_entries(palette)
        self._mixed = not self.solid.all()

    def match(self, packed: Ints1) -> Ints1:
        """The entry of each color."""
        if len(self.rows) < REUSE_MIN_COLORS and not _is_repetitive(packed):
            return self.search(packed)
        fresh, labels = np.empty(len(packed) + 1, np.int32), np.empty(len(packed), np.int32)
        count = _skip_repeats(packed, np.zeros(RECENT_COLORS, np.int32), fresh, labels)
        _look_up(self.search(fresh[:count]), labels)
        return labels

    def search(self, packed: Ints1, lifts: Floats1 = NO_LIFTS) -> Ints1:
        """As `match`, color by color. Under a hue penalty, `lifts` are added to their lightness."""
        labels = np.empty(len(packed), np.int32)
        points = np.empty((CACHED_BLOCKS, self.space.dimensions, LANES), np.float32)
        shared = self.space.conversion, points
        if penalty := self.space.hue_penalty:
            _label_by_cost(packed, lifts, *shared, self.rows, penalty, labels)
        elif self._cells is None:
            _label(packed, *shared, search_among(self.rows), labels)
        else:  # A block of like colors has few entries to choose from.
            ordered, found = np.empty((2, len(packed)), np.int32)
            _sort_roughly(packed, np.zeros(BUCKETS, np.int32), ordered, labels)
            search, scratch = search_among(self.rows), np.empty(SCRATCH, np.int32)
            _label_by_cells(ordered, *shared, search, self._cells, scratch, found)
            _look_up(found, labels)
        if self._mixed:
            misled = np.flatnonzero(is_opaque(packed) & ~self.solid.take(labels))
            if len(misled):
                choices = nearest(self.space.points(packed[misled]), self.rows[self.solid])[0]
                labels[misled] = np.flatnonzero(self.solid)[choices]
        return labels


def _is_repetitive(packed: Ints1) -> bool:
    repeats = packed[1::SAMPLE_STEP] == packed[:-1:SAMPLE_STEP]
    return bool(2 * np.count_nonzero(repeats) > len(repeats))


def match(packed: Ints1, palette: Colors, space: Space) -> Ints1:
    """The entry of each color."""
    return Matcher(palette, space, len(packed)).match(packed)


def remap(pixels: Colors, palette: Colors, space: Space) -> Indices:
    matcher = Matcher(palette, space, pixels.size // 4)
    return indices_by_runs(pixels, len(palette), partial(_remap, matcher))


def piece_count(pixels: int) -> int:
    """As many for each thread, or a photo's last chunk would leave all but one idle."""
    threads = min(thread_count(), -(-pixels // MIN_PIECE))
    return -(-pixels // (CHUNK * threads)) * threads


def _remap(matcher: Matcher, pixels: Colors) -> Indices:
    packed = pack(pixels)
    indices = empty_indices(packed.shape, len(matcher.rows))

    pieces = piece_count(len(packed))

    def work(first: int, last: int) -> None:
        for number in range(first, last):
            piece = slice(len(packed) * number // pieces, len(packed) * (number + 1) // pieces)
            indices[piece] = matcher.match(packed[piece])

    run_slices(work, pieces)
    return indices.reshape(pixels.shape[:-1])


def map_to_nearest(pixels: Colors, palette: FittedPalette) -> Mapped:
    return Mapped(pixels, palette, remap(pixels, palette.colors, palette.space), is_nearest=True)


def count_uses(indices: Indices, color_count: int) -> NDArray[np.int64]:
    flat, uses, turn = indices.reshape(-1), np.zeros(color_count, np.int64), threading.Lock()

    def work(chunk: slice) -> None:
        found = np.zeros(color_count, np.int64)
        _count(np.ascontiguousarray(flat[chunk], np.uint16), found)
        with turn:
            uses[:] += found

    for_each_chunk(len(flat), work)
    return uses


def unused_entries(indices: Indices, color_count: int) -> NDArray[np.bool_]:
    unused = count_uses(indices.reshape(-1)[::SAMPLE_STEP], color_count) == 0
    return np.asarray(count_uses(indices, color_count) == 0 if unused.any() else unused)


@inline
def _converted(packed: Ints1, start: int, conversion: Conversion, points: Blocks) -> int:
    """Fill `points` from `start` on, and return the number of blocks. They stay in the cache."""
    count = min(points.shape[0], (packed.shape[0] - start + LANES - 1) // LANES)
    convert(packed[start:], conversion, points[:count])
    return int(count)


@kernel
def _label(
    packed: Ints1, conversion: Conversion, points: Blocks, search: Search, labels: Ints1
) -> None:
    for start in range(0, packed.shape[0], CACHED_BLOCKS * LANES):
        for block in range(_converted(packed, start, conversion, points)):
            label = compare_narrow(points, block, search, search.centers.shape[0])[0]
            lanes.store_part(label, labels, start + block * LANES)


@kernel
def _label_by_cost(
    packed: Ints1,
    lifts: Floats1,
    conversion: Conversion,
    points: Blocks,
    rows: Floats2,
    penalty: float,
    labels: Ints1,
) -> None:
    for start in range(0, packed.shape[0], CACHED_BLOCKS * LANES):
        for block in range(_converted(packed, start, conversion, points)):
            if lifts.shape[0]:
                lift = lanes.load_part(lifts, start + block * LANES)
                lanes.store(lanes.load(points, block, 0) + lift, points, block, 0)
            label = least_cost(points, block, rows, penalty)[0]
            lanes.store_part(label, labels, start + block * LANES)


@kernel
def _label_by_cells(
    packed: Ints1,
    conversion: Conversion,
    points: Blocks,
    search: Search,
    cells: Cells,
    scratch: Ints1,
    labels: Ints1,
) -> None:
    prepare_search(search)
    for start in range(0, packed.shape[0], CACHED_BLOCKS * LANES):
        for block in range(_converted(packed, start, conversion, points)):
            label = nearest_in_cells(points, block, search, cells, scratch)
            lanes.store_part(label, labels, start + block * LANES)


@kernel
def _skip_repeats(packed: Ints1, recent: Ints1, fresh: Ints1, places: Ints1) -> int:
    """List in `fresh` the colors not seen lately, and give each color its place in that list."""
    fresh[0], count = packed[0], 1
    for position in range(packed.shape[0]):  # No branches: a repeat cannot be predicted.
        color = packed[position]
        slot = ((color * HASH_FACTOR) >> (32 - RECENT_BITS)) & (RECENT_COLORS - 1)
        place = np.uint32(recent[slot])
        unseen = fresh[place] != color
        fresh[np.uint32(count)] = color
        places[position] = recent[slot] = np.uint32(count) if unseen else place
        count += unseen
    return count


@inline
def _bucket(color: int) -> np.uint32:
    return np.uint32((color >> 2 & 0x3E00) | (color << 1 & 0x1F0) | (color >> 20 & 0xF))


@kernel
def _sort_roughly(packed: Ints1, starts: Ints1, ordered: Ints1, places: Ints1) -> None:
    """A counting sort, which also gives each color its place in `ordered`."""
    for color in packed:
        starts[_bucket(color)] += 1
    total = 0
    for bucket in range(BUCKETS):
        starts[bucket], total = total, total + starts[bucket]
    for position in range(packed.shape[0]):
        color = packed[position]
        places[position] = place = starts[_bucket(color)]
        starts[_bucket(color)], ordered[np.uint32(place)] = place + 1, color


@kernel
def _look_up(table: Ints1, places: Ints1) -> None:
    for position in range(places.shape[0]):
        places[position] = table[np.uint32(places[position])]


@kernel
def _count(indices: Shorts1, uses: Longs1) -> None:
    """NumPy's `bincount` would hold the GIL."""
    for index in indices:
        uses[index] += 1
