"""Merge small islands of one color into a neighbor.

Islands are 4-connected sets of horizontal runs, held in a union-find. They merge in rounds, with
a size limit that doubles: the smallest go first, so a lone pixel does not recolor a larger
island, and each merge takes an island past the round's limit, so one visit a round is enough.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from quantize.color.pixels import Indices, is_opaque, pack
from quantize.color.regions import find_root
from quantize.engine.points import pair_distances
from quantize.errors import QuantizeError
from quantize.jit import Bytes1, Floats2, Ints1, Ints2, Shorts1, inline, kernel
from quantize.jit.threads import run_slices
from quantize.mapping.mapped import FittedPalette, Mapped

# A band's tables should fit in the cache, yet a band should be worth a call.
BAND_PIXELS = 1 << 18
# A band is at least this many times min_size high, since min_size rows at each cut are done twice.
BAND_HEIGHTS = 8
# A band has at most this many pixels, so that positions and the sum of two sizes fit in int32.
MAX_BAND_PIXELS = 1 << 30
# A band is framed in this color, which spares the kernels every test for an edge.
OUTSIDE = 0xFFFF

# The rows of the table of runs. NEXT links the runs of an island in a ring. SIZE counts only at
# an island's root, its first run, and stops at min_size.
START, COLOR, PARENT, NEXT, SIZE = range(5)


def merge_islands(mapped: Mapped, min_size: int) -> Mapped:
    palette = mapped.palette
    distances, protected = merge_distances(palette), (palette.colors[:, 3] == 0) | palette.is_kept
    for frame in mapped.indices:
        frame[:] = despeckle(frame, distances, protected, min_size)
    return replace(mapped, is_nearest=False, has_regions=True, drops_unused=True)


def merge_distances(palette: FittedPalette) -> Floats2:
    """Between the entries. A merge that would make a pixel clear, or no longer opaque, is inf."""
    distances = pair_distances(palette.space.rows(palette.colors))
    clear, opaque = palette.colors[:, 3] == 0, is_opaque(pack(palette.colors))
    distances[:, clear] = distances[np.ix_(opaque, ~opaque)] = np.inf
    return distances


def despeckle(
    indices: Indices, distances: Floats2, protected: NDArray[np.bool_], min_size: int
) -> Indices:
    """A copy of `indices` in which each island under `min_size` pixels has joined a neighbor.

    An island of entry `a` takes the adjacent entry `b` with the least `distances[a, b]`. Islands
    of a `protected` entry never change, and an infinite distance to one forbids joining it.
    """
    result = indices.copy()
    height, width = result.shape
    min_size = min(int(min_size), result.size)
    distances = np.ascontiguousarray(distances, np.float32)
    fixed = protected.astype(np.uint8)

    def clean(bands: list[tuple[int, int]]) -> None:
        def work(first: int, last: int) -> None:
            for top, bottom in bands[first:last]:
                _clean_band(
                    result[top:bottom], top > 0, bottom < height, distances, fixed, min_size
                )

        run_slices(work, len(bands))

    # The cuts depend on the image alone, so the result is the same on any number of threads.
    # An island that touches a cut waits for the second step, which sees the whole of it.
    step = max(BAND_PIXELS // width, BAND_HEIGHTS * min_size)
    clean([(top, top + step) for top in range(0, height, step)])
    clean([(cut - min_size, cut + min_size) for cut in range(step, height, step)])
    return result


def _clean_band(
    band: Indices,
    cut_above: bool,
    cut_below: bool,
    distances: Floats2,
    fixed: Bytes1,
    min_size: int,
) -> None:
    height, stride = band.shape[0], band.shape[1] + 1
    if band.size > MAX_BAND_PIXELS:
        raise QuantizeError(f"the image is too large to despeckle at {min_size}; use a lower size")
    framed = np.full((height + 2, stride), OUTSIDE, np.uint16)
    framed[1:-1, :-1] = band
    pixels = framed.reshape(-1)

    # Sized for one run a pixel; the pages that are never touched cost nothing.
    runs = np.empty((SIZE + 1, len(pixels) + 1), np.int32)
    run_at, queue = np.empty((2, len(pixels)), np.int32)
    neighbors = np.empty(4 * min_size, np.int32)
    free_start, free_stop = (1 + cut_above) * stride, (1 + height - cut_below) * stride

    count = _find_runs(pixels, fixed, free_start, free_stop, min_size, runs, run_at)
    _find_islands(pixels, stride, min_size, runs, run_at, queue)
    _merge_islands(pixels, stride, distances, min_size, count, runs, run_at, queue, neighbors)
    band[...] = framed[1:-1, :-1]


@kernel
def _find_runs(
    pixels: Shorts1,
    fixed: Bytes1,
    free_start: int,
    free_stop: int,
    min_size: int,
    runs: Ints2,
    run_at: Ints1,
) -> int:
    """Fill `runs` and `run_at`, and count the runs. One that must not change counts as large."""
    count, previous = 0, -1
    for position in range(len(pixels)):  # No branches: where a run ends cannot be predicted.
        runs[START, count] = position
        count += pixels[position] != previous
        run_at[position] = count - 1
        previous = pixels[position]
    runs[START, count] = len(pixels)

    for run in range(count):
        start = runs[START, run]
        color = pixels[start]
        free = color != OUTSIDE and free_start <= start < free_stop and not fixed[color]
        runs[COLOR, run], runs[PARENT, run], runs[NEXT, run] = color, run, run
        runs[SIZE, run] = min(runs[START, run + 1] - start, min_size) if free else min_size
    return count


@kernel
def _find_islands(
    pixels: Shorts1, stride: int, min_size: int, runs: Ints2, run_at: Ints1, contacts: Ints1
) -> None:
    """Unite each run with those of its color in the row above. `contacts` is scratch space."""
    count = 0
    below = pixels[stride:]
    for position in range(1, len(below)):  # Again no branches, and one contact for each overlap.
        contacts[count] = position
        color = pixels[position]
        begins = (pixels[position - 1] != color) | (below[position - 1] != color)
        count += (below[position] == color) & begins
    for position in contacts[:count]:
        _unite(runs, run_at[position], run_at[position + stride], min_size)


@kernel
def _merge_islands(
    pixels: Shorts1,
    stride: int,
    distances: Floats2,
    min_size: int,
    count: int,
    runs: Ints2,
    run_at: Ints1,
    queue: Ints1,
    neighbors: Ints1,
) -> None:
    """Recolor the small islands in `pixels`. `queue` and `neighbors` are scratch space."""
    for run in range(count):
        queue[run] = run
    limit = 1
    while limit < min_size:
        limit = min(2 * limit, min_size)
        waiting, count = count, 0
        for island in queue[:waiting]:
            queue[count] = island
            count += (runs[PARENT, island] == island) & (runs[SIZE, island] < min_size)
        for island in queue[:count]:
            if (runs[PARENT, island] != island) | (runs[SIZE, island] >= limit):
                continue
            found = _list_neighbors(runs, run_at, stride, island, neighbors)
            color = _closest_color(runs, distances, island, neighbors[:found])
            if color == OUTSIDE:
                continue
            _paint(pixels, runs, island, color)
            for neighbor in neighbors[:found]:
                if runs[COLOR, neighbor] == color:
                    _unite(runs, island, neighbor, min_size)


@inline
def _list_neighbors(runs: Ints2, run_at: Ints1, stride: int, island: int, found: Ints1) -> int:
    """Put the runs that touch the island's runs in `found`, and count them."""
    count, run = 0, island
    while count == 0 or run != island:
        first, last = runs[START, run], runs[START, run + 1] - 1
        found[count], found[count + 1] = run - 1, run + 1
        count += 2
        for shift in (-stride, stride):
            for neighbor in range(run_at[first + shift], run_at[last + shift] + 1):
                found[count] = neighbor
                count += 1
        run = runs[NEXT, run]
    return count


@inline
def _closest_color(runs: Ints2, distances: Floats2, island: int, neighbors: Ints1) -> int:
    """The lowest entry among the closest, or OUTSIDE if the island may join none."""
    own, closest, least = runs[COLOR, island], OUTSIDE, np.inf
    for neighbor in neighbors:
        color = runs[COLOR, neighbor]
        if color != OUTSIDE:
            distance = distances[own, color]
            better = (color != own) & (
                (distance < least) | ((distance == least) & (color < closest))
            )
            closest, least = (color, distance) if better else (closest, least)
    return closest if least < np.inf else OUTSIDE


@inline
def _paint(pixels: Shorts1, runs: Ints2, run: int, color: int) -> None:
    while runs[COLOR, run] != color:  # Once around the ring.
        runs[COLOR, run] = color
        for position in range(runs[START, run], runs[START, run + 1]):
            pixels[position] = color
        run = runs[NEXT, run]


@inline
def _unite(runs: Ints2, one: int, other: int, min_size: int) -> None:
    first, second = find_root(runs[PARENT], one), find_root(runs[PARENT], other)
    if first != second:
        root, child = min(first, second), max(first, second)
        runs[PARENT, child] = root
        runs[SIZE, root] = min(runs[SIZE, root] + runs[SIZE, child], min_size)
        runs[NEXT, root], runs[NEXT, child] = runs[NEXT, child], runs[NEXT, root]
