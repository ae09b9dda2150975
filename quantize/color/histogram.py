"""The colors of a picture, and how much each one matters.

A palette is decided by far fewer pixels than a photo has, so an even scatter of them stands for
all. Each is weighed by its surroundings, since error shows in smooth areas and hides in texture.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quantize.color.pixels import CLEAR, Colors, contrast, is_opaque, pack
from quantize.jit import LANES, Doubles1, Floats1, Ints1, Ints2, Longs1, kernel, lanes
from quantize.threads import run_slices

# A large picture gets at least one sample in this many pixels, so that small things are seen.
SPARSEST = 128
# Samples of flat areas say little. When they are most, sampling gets denser, up to this many.
MOST_SAMPLES = 1 << 20
SAMPLE_GRAIN = 256  # Blocks of samples that make it worth waking a thread.
# The neighbors that a sample is compared with, as (down, right): the eight that touch it first.
NEIGHBORS = [(y, x) for y in (-1, 0, 1) for x in (-1, 0, 1) if y or x]
TOUCHING = len(NEIGHBORS)
NEIGHBORS += [(-6, -4), (-4, 6), (4, -6), (6, 4)]
# Texture of this mean contrast starts to hide error; more hides it by this power.
MASKING_CONTRAST = 100.0
MASKING_POWER = 0.35
# A pixel that differs this much from all that touch it is likely noise, and counts for half.
STRAY_CONTRAST = 3 * 40.0**2
LEAST_STRAY_WEIGHT = 0.02
# The weight of a color that is known to be present, though no sample met it.
TRACE = 1e-5


@dataclass(frozen=True)
class Histogram:
    colors: Ints1  # Packed. A color may be listed more than once.
    pixels: Floats1  # How many pixels each entry stands for.
    salience: Floats1  # The same, discounted where error hides.
    flat: Floats1  # The same, for pixels whose neighbors are all equal to them; else zero.
    smooth: Floats1  # The same, for pixels away from edges and texture; else zero.
    every_color: Ints1 | None = None  # Known when there are few.

    @property
    def has_alpha(self) -> bool:
        return not is_opaque(self.colors).all()

    def visible(self) -> "Histogram":
        which = np.flatnonzero(self.colors != CLEAR)
        columns = self.colors, self.pixels, self.salience, self.flat, self.smooth
        return Histogram(*(column[which] for column in columns))  # type: ignore[arg-type]


def histogram_of(
    pixels: Colors, has_alpha: bool, samples: int, count: int, mask: NDArray[Any] | None = None
) -> Histogram:
    """About `samples` of the (frames, H, W, 4) `pixels`.

    It holds every color, or else more than `count` of them, so a palette can always be filled.
    """
    packed, width = pack(pixels), pixels.shape[2]
    present = _distinct_colors(packed, count, has_alpha)
    wanted = min(max(samples, len(packed) // SPARSEST), len(packed))
    colors, weights, activity, isolation = _sample(packed, width, wanted, mask)
    telling = int(np.count_nonzero(activity))
    denser = min(wanted * samples // max(telling, 1), MOST_SAMPLES, len(packed))
    if denser > 2 * wanted:
        colors, weights, activity, isolation = _sample(packed, width, denser, mask)

    # Flat samples are many copies of few colors, so each run of them becomes one entry.
    flat = activity == 0
    repeats = flat[1:] & flat[:-1] & (colors[1:] == colors[:-1])
    if np.count_nonzero(repeats) > len(colors) // 8:
        starts = np.flatnonzero(np.concatenate([[True], ~repeats]))
        weights = np.add.reduceat(weights, starts)
        colors, flat = colors[starts], flat[starts]
        activity, isolation = activity[starts], isolation[starts]

    masking = (1 + activity / MASKING_CONTRAST) ** -MASKING_POWER
    coherence = np.maximum(1 / (1 + (isolation / STRAY_CONTRAST) ** 2), LEAST_STRAY_WEIGHT)
    trace, none = np.full(len(present), TRACE, np.float32), np.zeros(len(present), np.float32)
    return Histogram(
        np.concatenate([colors, present]),
        np.concatenate([weights, trace]),
        np.concatenate([weights * masking * coherence, trace * LEAST_STRAY_WEIGHT]),
        np.concatenate([weights * flat, none]),
        np.concatenate([weights * (activity < MASKING_CONTRAST), none]),
        present if len(present) <= count else None,
    )


def _distinct_colors(packed: Ints1, most: int, has_alpha: bool) -> Ints1:
    """Every color, if there are at most `most`. Else more than `most` of them, which include
    clear and an opaque one if the picture has such."""
    found = np.empty(most + 1, np.int32)
    slots = np.full(1 << (8 * most).bit_length(), -1, np.int32)
    count = _first_distinct(packed, slots, found)
    if count <= most or not has_alpha:
        return found[:count]
    by_alpha = packed.view(np.uint32)
    return np.append(found, np.array([by_alpha.min(), by_alpha.max()]).view(np.int32))


def _sample(
    packed: Ints1, width: int, count: int, mask: NDArray[Any] | None
) -> tuple[Ints1, Floats1, Floats1, Floats1]:
    """Colors, weights, and the mean and the least contrast with their neighbors."""
    weights = np.full(count, len(packed) / count, np.float32)
    if count == len(packed):
        positions = np.arange(count)
        if mask is not None:
            weights *= np.resize(np.maximum(mask / mask.mean(), TRACE), count)
    elif mask is None:
        positions = (_scatter(count) * len(packed)).astype(np.int64)
    else:  # Samples are as dense as the mask is light.
        frames, within = np.divmod(_scatter(count) * (len(packed) // mask.size), 1)
        running = np.cumsum(mask, dtype=np.float64)
        positions = np.searchsorted(running, within * running[-1], "right")
        positions += frames.astype(np.int64) * mask.size

    offsets = np.array([0] + [down * width + right for down, right in NEIGHBORS])
    blocks = -(-count // LANES)
    colors = np.empty(blocks * LANES, np.int32)
    activity, isolation = np.empty((2, len(colors)), np.float32)

    def look(start: int, stop: int) -> None:
        around = np.empty((len(offsets), LANES), np.int32)
        _look_around(packed, positions, offsets, around, colors, activity, isolation, start, stop)

    run_slices(look, blocks, SAMPLE_GRAIN)
    return colors[:count], weights, activity[:count], isolation[:count]


@lru_cache(maxsize=4)
def _scatter(count: int) -> Doubles1:
    """One place in each of `count` equal parts of [0, 1), in no pattern a picture could share."""
    numbers = np.arange(count, dtype=np.uint32)
    hashed = numbers * np.uint32(0x9E3779B1)
    hashed = (hashed ^ hashed >> 15) * np.uint32(0x85EBCA77)
    return np.asarray((numbers + (hashed >> 16) / 2**16) / count)


@kernel
def _look_around(
    packed: Ints1,
    positions: Longs1,
    offsets: Longs1,
    around: Ints2,  # scratch
    colors: Ints1,  # out
    activity: Floats1,  # out
    isolation: Floats1,  # out
    start: int,
    stop: int,
) -> None:
    for block in range(start, stop):
        first = block * LANES
        for lane in range(LANES):
            position = positions[min(first + lane, positions.shape[0] - 1)]
            for neighbor in range(offsets.shape[0]):
                place = position + offsets[neighbor]
                around[neighbor, lane] = packed[place if 0 <= place < packed.shape[0] else position]
        own, total, least = lanes.load(around, 0), lanes.full(0.0), lanes.full(np.inf)
        for neighbor in range(1, offsets.shape[0]):
            difference = contrast(own, lanes.load(around, neighbor))
            total += difference
            if neighbor <= TOUCHING:
                least = lanes.minimum(difference, least)
        lanes.store(own, colors, first)
        lanes.store(total / (offsets.shape[0] - 1), activity, first)
        lanes.store(least, isolation, first)


@kernel
def _first_distinct(packed: Ints1, slots: Ints1, found: Ints1) -> int:
    """Fill `found` through a hash table of its positions, and return how many there are."""
    count, last = 0, slots.shape[0] - 1
    for position in range(packed.shape[0]):
        color = packed[position]
        if position and color == packed[position - 1]:
            continue
        slot = color * 0x9E3779B1 >> 20 & last
        while slots[slot] >= 0 and found[slots[slot]] != color:
            slot = slot + 1 & last
        if slots[slot] < 0:
            slots[slot], found[count] = count, color
            count += 1
            if count == found.shape[0]:
                break
    return count
