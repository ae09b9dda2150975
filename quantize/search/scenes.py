"""Cut an animation into scenes, where a palette for each saves more than its color tables cost."""

from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from quantize.color.frames import runs_of
from quantize.color.pixels import pack, unpack
from quantize.engine.nearest import nearest
from quantize.fitting.choose import choose_colors, histogram_for
from quantize.jit import Ints1, Ints2
from quantize.job import Job
from quantize.options import MAX_COLORS

# Pixels that are followed through the frames: so many in all, within these limits for a frame.
SAMPLES, FRAME_SAMPLES = 400_000, (64, 8192)
# A palette is judged on at most this many of them.
JUDGED_SAMPLES = 30_000
# A sample that differs by more than this from the frame before, in some channel, will be drawn.
CHANGED_LEVELS = 3
# The bits that a pixel saves for each price of a bit by which its nearest entry comes closer.
BITS_PER_GAIN = 1.0
GOLDEN_RATIO = 1.6180339887  # Its multiples scatter evenly, in no pattern that a picture shares.
# Cuts are looked for in histograms with this many bits a channel.
CUT_BITS = 3


class Cut(NamedTuple):
    gain: float  # In bits.
    frame: int


def scenes_of(job: Job, price: float) -> list[slice]:
    """The frames of each scene. `job` has the k of one, and all fit in one `Palette`."""
    samples, count = _samples(job), job.options.color_count
    levels = unpack(samples).reshape(*samples.shape, 4).astype(np.int16)
    is_drawn = np.ones(samples.shape, bool)
    is_drawn[1:] = np.abs(np.diff(levels, axis=0)).max(axis=2) > CHANGED_LEVELS
    bits_per_miss = BITS_PER_GAIN * job.picture.pixels[0, ..., 0].size / samples.shape[1] / price
    table_bits, misses = 24 * count, {}

    def cost(start: int, stop: int) -> float:
        """In bits, of the distances to the palette of these frames."""
        if (start, stop) not in misses:
            drawn = samples[start:stop][is_drawn[start:stop]]
            misses[start, stop] = _mean_miss(job, samples[start:stop], drawn) * len(drawn)
        return float(misses[start, stop] * bits_per_miss)

    def best_cut(start: int, stop: int) -> Cut:
        if stop - start < 2:
            return Cut(0, start)
        frame = start + _most_different(samples[start:stop])
        # The longer side can have the global table, if the whole had it.
        is_whole = stop - start == len(samples)
        tables = table_bits * (min(frame - start, stop - frame) if is_whole else (stop - start) / 2)
        if cost(start, stop) <= tables:
            return Cut(0, start)
        return Cut(cost(start, stop) - cost(start, frame) - cost(frame, stop) - tables, frame)

    cuts = {(0, len(samples)): best_cut(0, len(samples))}
    while len(cuts) < MAX_COLORS // count:
        (start, stop), (gain, frame) = max(cuts.items(), key=lambda item: item[1].gain)
        if gain <= 0:
            break
        del cuts[start, stop]
        cuts |= {ends: best_cut(*ends) for ends in pairwise((start, frame, stop))}
    return [slice(*ends) for ends in sorted(cuts)]


def _samples(job: Job) -> Ints2:
    """The same places in every frame."""
    pixels = job.picture.pixels
    size = pixels[0, ..., 0].size
    count = min(int(np.clip(SAMPLES // len(pixels), *FRAME_SAMPLES)), size)
    places = (np.sort(np.arange(count) * GOLDEN_RATIO % 1) * size).astype(np.intp)
    return np.concatenate(
        [pack(pixels[run]).reshape(-1, size)[:, places] for run in runs_of(pixels)]
    )


def _mean_miss(job: Job, samples: Ints2, judged: Ints1) -> float:
    """The mean squared distance to a quick palette for the `samples`."""
    if not len(judged):
        return 0.0
    picture = replace(job.picture, pixels=unpack(samples).reshape(1, *samples.shape, 4))
    options = replace(job.options, effort="fast", mask=None, attempts=1, space="perceptual")
    palette = choose_colors(histogram_for(Job(picture, options, job.format)), options)
    points = palette.space.points(judged[:: -(-len(judged) // JUDGED_SAMPLES)].copy())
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
