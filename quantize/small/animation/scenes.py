"""Cut an animation into scenes, where a palette for each saves more than its color tables cost."""

from dataclasses import replace
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from quantize.color.frames import runs_of
from quantize.color.picture import Picture
from quantize.color.pixels import pack, unpack, words
from quantize.engine.nearest import nearest
from quantize.fitting.fit import fit
from quantize.fitting.histogram import histogram_of
from quantize.jit import Floats2, Ints1, Ints2
from quantize.job import Job

# Pixels that are followed through the frames: so many in all, within these limits for a frame.
SAMPLES, FRAME_SAMPLES = 400_000, (64, 8192)
# A palette is judged on at most this many of them.
JUDGED_SAMPLES = 30_000
# A sample that differs by more than this from the frame before, in some channel, will be drawn.
CHANGED_LEVELS = 3
# A mean squared distance to the palette of up to this many prices of a bit costs nothing, since
# the coder gives up as much anyway.
FREE_MISS = 0.7
# Each further price costs a pixel this many bits.
BITS_PER_MISS = 2.0
TABLE_BITS = 24  # For each color.
# A cut is not worth the time of a fit unless it saves this share of the cost.
MIN_GAIN = 0.012
GOLDEN_RATIO = 1.6180339887  # Its multiples scatter evenly, in no pattern that a picture shares.
# So many frames of a scene are compared with the one before it.
COMPARED_FRAMES = 8
# A pixel that changes in none of them still counts for this much, as it may in the others.
MIN_SHARE = 0.01
# Cuts are looked for in histograms with this many bits a channel.
CUT_BITS = 3


class Cut(NamedTuple):
    gain: float  # In bits.
    frame: int


def scenes_of(job: Job, price: float) -> list[slice]:
    """The frames of each scene. `job` has the k of one."""
    samples, count = _samples(job), job.fit.count
    levels = unpack(samples).reshape(*samples.shape, 4).astype(np.int16)
    is_drawn = np.ones(samples.shape, bool)
    is_drawn[1:] = np.abs(np.diff(levels, axis=0)).max(axis=2) > CHANGED_LEVELS
    pixels_per_sample = job.picture.pixels[0, ..., 0].size / samples.shape[1]

    @cache
    def cost(start: int, stop: int) -> float:
        """In bits, of the distances to the palette of these frames."""
        drawn = samples[start:stop][is_drawn[start:stop]]
        excess = max(_mean_miss(job, drawn) / price - FREE_MISS, 0)
        return float(excess * BITS_PER_MISS * len(drawn) * pixels_per_sample)

    @cache
    def best_cut(start: int, stop: int) -> Cut:
        if stop - start < 2:
            return Cut(0, start)
        frames = [start + _most_different(samples[start:stop])]
        if not start:  # The first frame draws what stands still. The rest need no colors for that.
            frames.append(1)
        return max(Cut(cost(start, stop) - cost(start, it) - cost(it, stop), it) for it in frames)

    def tables(ends: list[int]) -> int:
        """In bits. Each frame has a table of its own, but in the longest scene."""
        return TABLE_BITS * count * int(len(samples) - np.diff(ends).max())

    def total(ends: list[int]) -> float:
        return tables(ends) + sum(cost(*scene) for scene in pairwise(ends))

    # The first cuts cost most of the tables, so they may pay only together with later ones.
    best = ends = [0, len(samples)]
    while tables(ends) < total(best):
        gain, frame = max(best_cut(*scene) for scene in pairwise(ends))
        if gain <= MIN_GAIN * total(best):
            break
        ends = sorted([*ends, frame])
        best = min(best, ends, key=total)
    return [slice(*scene) for scene in pairwise(best)]


def drawn_share(picture: Picture, part: slice) -> Floats2 | None:
    """For each pixel, the share of a scene's frames in which it shows that scene's palette.

    Until it changes, it shows what was drawn before. None if all is drawn anew.
    """
    if not part.start or picture.has_alpha:  # Erasing takes whole boxes.
        return None
    before = picture.pixels[part.start - 1].astype(np.int16)
    numbers = np.unique(np.linspace(part.start, part.stop - 1, COMPARED_FRAMES).astype(int))
    has_changed, share = np.zeros(before.shape[:2], bool), np.zeros(before.shape[:2], np.float32)
    for number in numbers:
        has_changed |= words(np.abs(picture.pixels[number] - before) > CHANGED_LEVELS) != 0
        share += has_changed
    return np.maximum(share / len(numbers), MIN_SHARE)


def _samples(job: Job) -> Ints2:
    """The same places in every frame."""
    pixels = job.picture.pixels
    size = pixels[0, ..., 0].size
    count = min(int(np.clip(SAMPLES // len(pixels), *FRAME_SAMPLES)), size)
    places = (np.sort(np.arange(count) * GOLDEN_RATIO % 1) * size).astype(np.intp)
    return np.concatenate(
        [pack(pixels[run]).reshape(-1, size)[:, places] for run in runs_of(pixels)]
    )


def _mean_miss(job: Job, samples: Ints1) -> float:
    """The mean squared distance to a quick palette for the `samples`."""
    if not len(samples):
        return 0.0
    settings = replace(job.fit, effort="fast", attempts=1, space="perceptual")
    histogram = histogram_of(unpack(samples)[None, None], job.picture.has_alpha, settings)
    palette = fit(histogram, settings)
    points = palette.space.points(samples[:: -(-len(samples) // JUDGED_SAMPLES)].copy())
    return float(nearest(points, palette.space.rows(palette.colors))[1].mean())


def _most_different(samples: Ints2) -> int:
    """The cut at which the histograms of the two sides differ most, as in Otsu's method."""
    cells = unpack(samples)[:, :3] >> (8 - CUT_BITS)
    bins, frames = 1 << 3 * CUT_BITS, len(samples)
    numbers = (cells @ (1 << CUT_BITS * np.arange(3))).reshape(samples.shape)
    numbers += np.arange(frames)[:, None] * bins
    roots = np.sqrt(np.bincount(numbers.ravel(), minlength=frames * bins)).reshape(frames, bins)
    before = np.arange(1, frames)
    excess = np.square(np.cumsum(roots - roots.mean(axis=0), axis=0)[:-1]).sum(axis=1)
    return int(before[(excess / (before * (frames - before))).argmax()])
