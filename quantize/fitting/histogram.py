"""The colors of a picture, and how much each one matters.

A palette is decided by far fewer pixels than a photo has, so an even scatter of them stands for
all. Each is weighed by its surroundings, since error shows in smooth areas and hides in texture.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quantize.color.frames import runs_of
from quantize.color.pixels import (
    CLEAR,
    HASH_FACTOR,
    Colors,
    are_gray,
    contrast,
    is_opaque,
    pack,
    words,
)
from quantize.engine.points import load_block
from quantize.fitting.importance import importance_of
from quantize.fitting.objective import fitting_space
from quantize.fitting.settings import FitSettings
from quantize.jit import (
    LANES,
    Doubles1,
    Doubles2,
    Floats1,
    Floats2,
    Ints1,
    Ints2,
    Longs1,
    inline,
    kernel,
    lanes,
)
from quantize.jit.threads import run_slices

# A large picture gets at least one sample in this many pixels, so that small things are seen.
SPARSEST = 128
# An animation gets no more than this many on that account, since its small things last for frames.
MAX_SPARSE_SAMPLES = 1 << 18
# At full hue emphasis no fine grid is made, which spares this share of the samples.
SPARED_SAMPLES = 0.3
# Samples of flat areas say little. When they are most, sampling gets denser, up to this many.
MAX_SAMPLES = 1 << 20
# With more than this share of samples in flat areas, it pays to list each color only once.
MERGED_FLAT_SHARE = 0.1
SAMPLE_GRAIN = 256  # Blocks of samples that make it worth waking a thread.
# The neighbors that a sample is compared with, as (down, right): touching ones, then far ones.
NEIGHBORS = ((-1, 0), (0, -1), (0, 1), (1, 0), (-4, -3), (-3, 4), (3, -4), (4, 3))
TOUCHING = 4
# Contrast is a squared distance in sRGB levels. Texture starts to hide error at this mean contrast
# with the touching neighbors: about 3 levels in each channel.
NEAR_MASKING = 25.0
# The same for the far neighbors.
FAR_MASKING = 30.0
# No more than this, or text and outlines, which are all edge, would lose their entries.
MAX_MASKING = 4.0
# A pixel whose mean contrast with the touching ones is under this lies away from edges.
SMOOTH_CONTRAST = 150.0
# A pixel that differs this much from all that touch it is likely noise, and counts for half.
STRAY_CONTRAST = 3 * 40.0**2
# It still counts this much, since a picture may be all noise.
MIN_STRAY_WEIGHT = 1e-4
# The weight of a color that is known to be present, though no sample met it.
TRACE = 1e-5
# Positions are 32-bit, so of a larger picture only some rows are sampled.
MAX_POSITIONS = 1 << 30
# A picture with this share of flat area is a graphic. JPEG leaves one far more.
MIN_GRAPHIC_FLAT_SHARE = 0.1
# A photo's subject has less flat area than this. Even a drawn gradient has more.
MAX_PHOTO_FLAT_SHARE = 0.005
# At least this share of that subject lies away from edges. Text and lines are all edge.
MIN_SHADED_SHARE = 0.35
# The rows of weights: how many pixels an entry stands for; that, less where error hides; and how
# many of them equal all their neighbors, or lie away from edges and texture.
PIXELS, SALIENCE, FLAT, SMOOTH = range(4)


@dataclass(frozen=True)
class Histogram:
    colors: Ints1  # Packed. A color may be listed more than once.
    weights: Floats2  # The rows above, with a column for each color.
    every_color: Ints1 | None = None  # Known when there are few.
    positions: Ints1 | None = None  # Of each color's pixel, in a single picture.

    @property
    def pixels(self) -> Floats1:
        return self.weights[PIXELS]  # type: ignore[no-any-return]

    @property
    def has_alpha(self) -> bool:
        return not is_opaque(self.colors).all()

    @property
    def is_gray(self) -> bool:
        return are_gray(self.colors)

    @property
    def is_graphic(self) -> bool:
        return bool(self.weights[FLAT].sum() >= MIN_GRAPHIC_FLAT_SHARE * self.pixels.sum())

    @cached_property
    def is_photo(self) -> bool:
        """Unlike `is_graphic`, this looks past one flat backdrop, at what stands on it."""
        if not self.is_graphic:
            return True
        flat = np.flatnonzero(self.weights[FLAT])
        colors, entries = np.unique(self.colors[flat], return_inverse=True)
        backdrop = colors[np.bincount(entries, self.weights[FLAT, flat]).argmax()]
        rest, _, fills, shading = self.weights[:, self.colors != backdrop].sum(axis=1)
        return bool(fills < MAX_PHOTO_FLAT_SHARE * rest and shading > MIN_SHADED_SHARE * rest)

    def weights_for(self, settings: FitSettings) -> Floats1:
        is_salient = settings.is_perceptual and settings.work.weighs_texture
        return np.asarray(self.weights[SALIENCE if is_salient else PIXELS])

    def needs_opaque_beside(self, entries: Ints1) -> bool:
        """Whether there are opaque pixels, and none of these packed entries is opaque."""
        return bool(is_opaque(self.colors).any() and not is_opaque(entries).any())

    def visible(self) -> "Histogram":
        which = np.flatnonzero(self.colors != CLEAR)
        return Histogram(self.colors[which], self.weights.take(which, axis=1))


def histogram_of(
    pixels: Colors, has_alpha: bool, settings: FitSettings, mask: NDArray[Any] | None = None
) -> Histogram:
    """As many samples of the (frames, H, W, 4) `pixels` as a fit with these settings needs.

    It holds every color, or else more than the palette has, so that can always be filled.
    """
    samples = settings.work.samples.at(settings.count)
    samples -= int(samples * SPARED_SAMPLES * settings.hue_emphasis)
    count = settings.count + has_alpha  # Clear may be one of them, and may be an extra entry.
    present = _distinct_colors(pixels, count, has_alpha)
    thinning = -(-(pixels.size // 4) // MAX_POSITIONS)
    pixels, size = np.ascontiguousarray(pixels[:, ::thinning]), pixels[:, ::thinning].size // 4
    mask = None if mask is None else mask[::thinning]

    sparse = size // SPARSEST if len(pixels) == 1 else min(size // SPARSEST, MAX_SPARSE_SAMPLES)
    wanted = min(max(samples, sparse), size)
    colors, weights, positions = _sample(pixels, wanted, mask, present)
    flats = int(np.count_nonzero(weights[FLAT]))
    denser = min(wanted * samples // max(wanted - flats, 1), MAX_SAMPLES, size)
    if denser > 2 * wanted:
        colors, weights, positions = _sample(pixels, denser, mask, present)
    emphasis = settings.hue_emphasis if settings.work.weighs_texture and len(present) > count else 0
    if emphasis and Histogram(colors, weights).is_photo:
        space, (_, height, width, _) = fitting_space(1, has_alpha), pixels.shape
        shown = weights[PIXELS] * (colors != CLEAR) if has_alpha else weights[PIXELS]
        importance = importance_of(colors, shown, positions, height, width, space)
        weights[SALIENCE] *= 1 + emphasis * (importance - 1)
    if flats > wanted * MERGED_FLAT_SHARE:
        colors, weights, positions = _merged(colors, weights, positions)
    return Histogram(colors, weights, present if len(present) <= count else None, positions)


def _merged(colors: Ints1, weights: Floats2, positions: Ints1) -> tuple[Ints1, Floats2, Ints1]:
    """Each color once, at its first position."""
    slots = np.full(1 << (2 * len(colors)).bit_length(), -1, np.int32)
    found, sums = np.empty((2, len(colors)), np.int32), np.empty((len(colors), len(weights)))
    count = _merge_repeats(colors, np.ascontiguousarray(weights), positions, slots, found, sums)
    return found[0, :count], np.ascontiguousarray(sums[:count].T, np.float32), found[1, :count]


def _distinct_colors(pixels: Colors, most: int, has_alpha: bool) -> Ints1:
    """Every color, if there are at most `most`. Else more than `most` of them, which include
    clear and an opaque one if the picture has such."""
    found = np.empty(most + 1, np.int32)
    slots = np.full(1 << (8 * most).bit_length(), -1, np.int32)
    count = 0
    for run in runs_of(pixels):
        if (count := _first_distinct(pack(pixels[run]), slots, count, found)) > most:
            break
    if count <= most or not has_alpha:
        return found[:count]
    by_alpha = (words(pixels[run]) for run in runs_of(pixels))
    extremes = np.array([(it.min(), it.max()) for it in by_alpha])
    return np.append(found, np.array([extremes.min(), extremes.max()]).view(np.int32))


def _sample(
    pixels: Colors, count: int, mask: NDArray[Any] | None, present: Ints1
) -> tuple[Ints1, Floats2, Ints1]:
    """The colors, weights and places of `count` pixels, then a trace of each in `present`."""
    packed, (_, height, width, _) = pack(pixels), pixels.shape
    if count == len(packed):
        positions = np.arange(count, dtype=np.float64)
    elif mask is None:
        positions = _scatter(count) * len(packed)
    else:  # Samples are as dense as the mask is light.
        frames, within = np.divmod(_scatter(count) * (len(packed) // mask.size), 1)
        running = np.cumsum(mask, dtype=np.float64)
        positions = np.searchsorted(running, within * running[-1], "right") + frames * mask.size
    places = np.zeros(count + len(present), np.int32)
    places[:count] = positions
    offsets = np.array([down * min(width, MAX_POSITIONS // 8) + right for down, right in NEIGHBORS])
    total = count + len(present)
    colors = np.empty(total + LANES, np.int32)
    weights = np.empty((4, len(colors)), np.float32)
    weigh = partial(_weigh, packed, places[:count], offsets, len(packed) / count, colors, weights)
    firsts = places[:count:LANES]  # Of each block. They are in order.
    for run in runs_of(pixels):
        start, stop = firsts.searchsorted(
            [it * height * width for it in (run.start, run.stop)]
        ).tolist()
        run_slices(partial(weigh, start), stop - start, SAMPLE_GRAIN)
    if mask is not None and count == len(packed):
        weights[:, :count] *= np.resize(np.maximum(mask / mask.mean(), TRACE), count)
    colors[count:total], weights[:FLAT, count:total], weights[FLAT:, count:total] = (
        present,
        TRACE,
        0,
    )
    return colors[:total], weights[:, :total], places


@lru_cache(maxsize=4)
def _scatter(count: int) -> Doubles1:
    """One place in each of `count` equal parts of [0, 1), in no pattern a picture could share."""
    numbers = np.arange(count, dtype=np.uint32)
    hashed = numbers * np.uint32(HASH_FACTOR)
    hashed = (hashed ^ (hashed >> 15)) * np.uint32(0x85EBCA77)
    return np.asarray((numbers + (hashed >> 16) / 2**16) / count)


@kernel
def _weigh(
    packed: Ints1,
    positions: Ints1,
    offsets: Longs1,
    weight: float,
    colors: Ints1,  # out
    weights: Floats2,  # out
    skipped: int,  # The blocks before the one that `start` and `stop` count from.
    start: int,
    stop: int,
) -> None:
    for first in range((skipped + start) * LANES, (skipped + stop) * LANES, LANES):
        position = load_block(positions, first // LANES)
        own = lanes.gather(position, packed)
        near, far, isolation = lanes.full(0.0), lanes.full(0.0), lanes.full(np.inf)
        for neighbor in range(offsets.shape[0]):
            place = lanes.clip(position + offsets[neighbor], 0, packed.shape[0] - 1)
            difference = contrast(own, lanes.gather(place, packed))
            if neighbor < TOUCHING:
                near += difference * (1 / TOUCHING)
                isolation = min(difference * (1 / STRAY_CONTRAST), isolation)
            else:
                far += difference * (1 / (len(NEIGHBORS) - TOUCHING))
        # The fourth root of the near term, times the eighth root of the far one.
        far_term = lanes.sqrt(1.0 + far * (1 / FAR_MASKING))
        masking = lanes.sqrt(lanes.sqrt((1.0 + near * (1 / NEAR_MASKING)) * far_term))
        isolation *= isolation
        coherence = lanes.maximum(1.0 / (1.0 + isolation * isolation), MIN_STRAY_WEIGHT)
        lanes.store(own, colors, first)
        lanes.store(weight, weights, PIXELS, first)
        masking = lanes.minimum(masking, MAX_MASKING)
        lanes.store(weight * coherence / masking, weights, SALIENCE, first)
        lanes.store(lanes.where(near + far == 0.0, weight, 0.0), weights, FLAT, first)
        lanes.store(lanes.where(near < SMOOTH_CONTRAST, weight, 0.0), weights, SMOOTH, first)


@inline
def _slot_of(color: int, slots: Ints1, found: Ints1) -> int:
    """In a hash table of places in `found`: the color's slot, or the empty one where it belongs."""
    slot = ((color * HASH_FACTOR) >> 20) & (slots.shape[0] - 1)
    while slots[slot] >= 0 and found[slots[slot]] != color:
        slot = (slot + 1) & (slots.shape[0] - 1)
    return int(slot)


@kernel
def _merge_repeats(
    colors: Ints1, weights: Floats2, positions: Ints1, slots: Ints1, found: Ints2, sums: Doubles2
) -> int:
    count = 0
    for sample in range(colors.shape[0]):
        slot = _slot_of(colors[sample], slots, found[0])
        if slots[slot] < 0:
            slots[slot], found[0, count], found[1, count] = count, colors[sample], positions[sample]
            sums[count] = 0
            count += 1
        for row in range(weights.shape[0]):
            sums[slots[slot], row] += weights[row, sample]
    return count


@kernel
def _first_distinct(packed: Ints1, slots: Ints1, count: int, found: Ints1) -> int:
    """Add to the `count` in `found`, through a hash table of its positions, and return that."""
    for position in range(packed.shape[0]):
        color = packed[position]
        if position and color == packed[position - 1]:
            continue
        slot = _slot_of(color, slots, found)
        if slots[slot] < 0:
            slots[slot], found[count] = count, color
            count += 1
            if count == found.shape[0]:
                break
    return count
