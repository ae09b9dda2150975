"""Cut an animation into scenes, where a palette for each saves more than its color tables cost."""

from dataclasses import replace
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from quantize.choices import MAX_COLORS
from quantize.color.frames import runs_of
from quantize.color.pixels import Colors, pack, palette_order, unpack
from quantize.engine.nearest import nearest
from quantize.fitting.fit import fit
from quantize.fitting.histogram import histogram_of
from quantize.jit import Ints1, Ints2
from quantize.jit.streaming import map_streamed
from quantize.job import Job
from quantize.mapping.nearest import match
from quantize.small.palettes import Palettes, ScenePalette

# So many pixels in all are followed through the frames, within these limits for one frame.
SAMPLES, FRAME_SAMPLES = 400_000, (64, 8192)
# A palette is judged on at most this many of them.
JUDGED_SAMPLES = 30_000
# A sample that differs by more than this from the frame before, in some channel, will be drawn.
CHANGED_LEVELS = 3
# A mean squared distance to the palette of up to this many lambdas costs nothing, since
# the coder gives up as much anyway.
FREE_ERROR = 0.7
# Each further lambda costs a pixel this many bits.
BITS_PER_ERROR = 2.0
# Each color takes this many bits in a table.
TABLE_BITS = 24
# A cut is not worth the time of a fit unless it saves this share of the cost.
MIN_GAIN = 0.012
GOLDEN_RATIO = 1.6180339887  # Its multiples scatter evenly, in no pattern that a picture shares.
# Cuts are looked for in histograms with this many bits a channel.
CUT_BITS = 3
# The scenes together have at most this many colors, which leaves some for touch-ups.
MAX_SCENE_COLORS = MAX_COLORS * 7 // 8


class Cut(NamedTuple):
    gain: float  # In bits.
    frame: int


def scenes_of(job: Job, rd_lambda: float) -> list[slice]:
    """The frames of each scene. `job` has the k of one."""
    samples, count = _samples(job), job.fit.count
    levels = unpack(samples).reshape(*samples.shape, 4).astype(np.int16)
    is_drawn = np.ones(samples.shape, bool)
    is_drawn[1:] = np.abs(np.diff(levels, axis=0)).max(axis=2) > CHANGED_LEVELS
    pixels_per_sample = job.picture.pixels[0, ..., 0].size / samples.shape[1]

    @cache
    def cost(start: int, stop: int) -> float:
        """The bits that the distances to their own palette cost these frames."""
        drawn = samples[start:stop][is_drawn[start:stop]]
        excess = max(_mean_error(job, drawn) / rd_lambda - FREE_ERROR, 0)
        return float(excess * BITS_PER_ERROR * len(drawn) * pixels_per_sample)

    @cache
    def best_cut(start: int, stop: int) -> Cut:
        if stop - start < 2:
            return Cut(0, start)
        frame = start + _most_different(samples[start:stop])
        return Cut(cost(start, stop) - cost(start, frame) - cost(frame, stop), frame)

    def tables(ends: list[int]) -> int:
        """Their bits. Each frame has a table of its own, except in the longest scene."""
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


def palettes_of(job: Job, parts: list[slice]) -> list[ScenePalette]:
    """One for each scene. They share their colors if they have more than a result can list."""

    def fit_part(part: slice) -> ScenePalette:
        return Palettes(job, part).scene(job.fit.count)

    scenes = list(map_streamed(fit_part, iter(parts), len(parts)))
    entries = np.concatenate([it.palette.colors for it in scenes])
    if len(np.unique(pack(entries))) <= MAX_SCENE_COLORS:
        return scenes
    flat = np.setdiff1d(np.concatenate([it.flat for it in scenes]), pack(job.fit.kept))
    pinned = unpack(flat[: MAX_SCENE_COLORS // 2])
    settings = replace(job.fit, count=MAX_SCENE_COLORS, pinned=pinned, effort="fast")
    pool = fit(histogram_of(entries[None, None], job.picture.has_alpha, settings), settings).colors
    return [snapped(it, pool) for it in scenes]


def snapped(scene: ScenePalette, pool: Colors) -> ScenePalette:
    """The scene with the nearest of the pool's colors in place of each of its own."""
    palette = scene.palette
    colors = unpack(np.unique(pack(pool)[match(pack(palette.colors), pool, palette.space)]))
    return scene._replace(palette=replace(palette, colors=colors[palette_order(colors)]))


def _samples(job: Job) -> Ints2:
    """The same places in every frame."""
    pixels = job.picture.pixels
    size = pixels[0, ..., 0].size
    count = min(int(np.clip(SAMPLES // len(pixels), *FRAME_SAMPLES)), size)
    places = (np.sort(np.arange(count) * GOLDEN_RATIO % 1) * size).astype(np.intp)
    return np.concatenate(
        [pack(pixels[run]).reshape(-1, size)[:, places] for run in runs_of(pixels)]
    )


def _mean_error(job: Job, samples: Ints1) -> float:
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
