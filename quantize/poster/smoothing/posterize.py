"""Map every frame to flat shapes, at a strength that follows how well the palette fits."""

from dataclasses import replace

import numpy as np

from quantize.color.cost import cheapest
from quantize.color.frames import frames_of
from quantize.color.pixels import Colors, empty_indices, pack
from quantize.fitting.flat import flat_colors
from quantize.fitting.histogram import Histogram
from quantize.job import Job
from quantize.mapping.mapped import FittedPalette, Mapped
from quantize.mapping.nearest import count_uses, remap
from quantize.poster.smoothing.canvas import MAX_PIXELS, Canvas, scaled
from quantize.poster.smoothing.edges import sharpen
from quantize.poster.smoothing.halos import remove_halos
from quantize.poster.smoothing.shapes import Shaper

# The palette's fit is judged on this many frames of an animation.
SAMPLE_FRAMES = 4
# A large graphic is examined at full resolution, in evenly spaced strips of this height.
STRIP_ROWS = 32
# Figures for the palette are taken from one pixel in this many. It is prime, to fall in no columns.
SAMPLE_STEP = 11
# An entry that keeps less than this share of its pixels once edges are sharpened was only a blend.
MIN_SURVIVING_SHARE = 0.4
# The least typical error, as a share of the distance from black to white: about one sRGB level.
MIN_TYPICAL = 0.004


def make_poster(job: Job, smooth: float, palette: FittedPalette, histogram: Histogram) -> Mapped:
    pixels, has_alpha = job.picture.pixels, job.picture.has_alpha
    numbers = np.unique(np.linspace(0, len(pixels) - 1, SAMPLE_FRAMES).astype(int)).tolist()
    canvases = {number: Canvas(pixels[number], has_alpha) for number in numbers}
    mask = None if job.mask is None else scaled(job.mask, canvases[0].pixels.shape)

    # Thin lines and small holes have colors that only the full picture shows.
    if histogram.is_graphic or has_alpha:
        fills = flat_colors(histogram, len(palette.colors))
        plain = np.concatenate([_strips(pixels[number]) for number in numbers])
        sharp = sharpen(plain, has_alpha).pixels[:, : plain.shape[1]]
        palette = _without_blends(palette, plain, sharp)
    else:
        fills, sharp = None, np.concatenate([it.sharpened.pixels for it in canvases.values()])
    shaper = Shaper(palette, _typical_error(sharp, palette), smooth, mask, fills)

    indices, labels = empty_indices(pixels.shape[:3], len(palette.colors)), None
    for number, frame in frames_of(pixels, "mapping"):
        canvas = canvases.get(number) or Canvas(frame, has_alpha)
        indices[number], labels = shaper.shape(frame, canvas, labels)
        remove_halos(frame, palette.colors, indices[number])
    return Mapped(pixels, palette, indices, drops_unused=True)


def _strips(frame: Colors) -> Colors:
    """Rows of the frame with about as many pixels as a canvas."""
    rows = np.arange(len(frame))
    return frame.compress(rows // STRIP_ROWS % max(frame.size // 4 // MAX_PIXELS, 1) == 0, axis=0)


def _without_blends(palette: FittedPalette, plain: Colors, sharp: Colors) -> FittedPalette:
    """Drop the entries that were fitted to antialiasing, which could only make halos."""
    if palette.is_given:
        return palette
    colors, space = palette.colors, palette.space
    before, after = (count_uses(remap(it, colors, space), len(colors)) for it in (plain, sharp))
    stays = (after >= MIN_SURVIVING_SHARE * before) | palette.is_kept | (colors[:, 3] == 0)
    return replace(palette, colors=colors[stays])


def _typical_error(pixels: Colors, palette: FittedPalette) -> float:
    """The median distance to the best entry, away from flat fills, which need no smoothing."""
    packed, space = pack(pixels), palette.space
    step = SAMPLE_STEP if len(packed) > SAMPLE_STEP**4 else 1
    samples = packed[1::step][packed[1::step] != packed[:-1:step]]
    least = MIN_TYPICAL * 2 * space.gray_axis[1]
    if not len(samples):
        return least
    costs = cheapest(space.points(samples), space.rows(palette.colors), space.hue_penalty)[1]
    return max(float(np.sqrt(np.median(costs))), least)
