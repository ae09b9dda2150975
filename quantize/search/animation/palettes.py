"""The palette of a scene: fitted to what it draws, with no small thing left without its color."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from quantize.color.frames import runs_of
from quantize.color.pixels import Colors, pack, unpack, words
from quantize.fitting.choose import choose_colors, histogram_for
from quantize.fitting.flat import flat_colors, is_graphic
from quantize.jit import Floats2, Ints1
from quantize.job import Job
from quantize.mapping.mapped import FittedPalette, palette_order
from quantize.mapping.nearest import match
from quantize.options import MAX_COLORS
from quantize.search.palettes import Palettes, far_colors

# Every frame is looked through at this step, in pixels, so nothing this large goes unseen.
SURVEY_STEP = 3
# The scenes together have at most this many colors, which leaves some for touch-ups.
MAX_SCENE_COLORS = MAX_COLORS * 7 // 8


class ScenePalette(NamedTuple):
    palette: FittedPalette
    flat: Ints1  # The colors of backgrounds, which stay exact.


def fit_scene(job: Job, part: slice, weights: Floats2 | None) -> ScenePalette:
    """`weights` say how much each pixel of a frame counts, beside the user's mask."""
    options, picture = job.options, replace(job.picture, pixels=job.picture.pixels[part])
    mask = options.mask
    if weights is not None:
        mask = weights if mask is None else mask * weights
    histogram = histogram_for(Job(picture, replace(options, mask=mask), job.format))
    # A photo's palette is made to be mixed.
    is_mixed = options.dither is None and not is_graphic(histogram)
    options = replace(options, dither="diffusion" if is_mixed else "none")
    palette = choose_colors(histogram, options)
    if Palettes.is_free(palette) and options.mask is None:
        room = options.color_count - len(options.keep) - picture.has_alpha
        lost = far_colors(_survey(picture.pixels), palette.colors, picture.has_alpha, room)
        if lost:  # They need not stay exact, as kept colors do.
            refitted = choose_colors(histogram, replace(options, keep=options.keep + lost))
            palette = replace(refitted, kept=palette.kept)
    return ScenePalette(palette, flat_colors(histogram, options.color_count))


def pooled(job: Job, scenes: list[ScenePalette]) -> list[ScenePalette]:
    """The same, but sharing their colors if they have more than a result can list."""
    entries = np.concatenate([it.palette.colors for it in scenes])
    if len(np.unique(pack(entries))) <= MAX_SCENE_COLORS:
        return scenes
    exact = np.concatenate([pack(scenes[0].palette.kept), *(it.flat for it in scenes)])
    keep = tuple(dict.fromkeys(map(tuple, unpack(exact).tolist())))[: MAX_SCENE_COLORS // 2]
    options = replace(
        job.options, k=MAX_SCENE_COLORS, keep=keep, mask=None, effort="fast", format=None
    )
    whole = Job(replace(job.picture, pixels=entries[None, None]), options, job.format)
    pool = choose_colors(histogram_for(whole), options).colors
    return [snapped(it, pool) for it in scenes]


def snapped(scene: ScenePalette, pool: Colors) -> ScenePalette:
    """With the nearest of the pool's colors in place of each of its own."""
    palette = scene.palette
    colors = unpack(np.unique(pack(pool)[match(pack(palette.colors), pool, palette.space)]))
    return scene._replace(palette=replace(palette, colors=colors[palette_order(colors)]))


def _survey(pixels: Colors) -> Colors:
    """A color from each cell that the frames reach, in a grid with 5 bits a channel."""
    found = np.full(1 << 15, words(pixels)[0, 0, 0])
    for run in runs_of(pixels):
        colors = words(pixels)[run, ::SURVEY_STEP, ::SURVEY_STEP].ravel()
        found[colors >> 3 & 0x1F | colors >> 6 & 0x3E0 | colors >> 9 & 0x7C00] = colors
    return unpack(np.unique(found).view(np.int32))
