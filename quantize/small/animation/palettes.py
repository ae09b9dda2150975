"""The palette of a scene: fitted to what it draws, with no small thing left without its color."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from quantize.choices import MAX_COLORS
from quantize.color.frames import runs_of
from quantize.color.pixels import Colors, pack, palette_order, unpack, words
from quantize.fitting.fit import fit
from quantize.fitting.flat import flat_colors, is_graphic
from quantize.fitting.histogram import histogram_of
from quantize.jit import Floats2, Ints1
from quantize.job import Job
from quantize.mapping.mapped import FittedPalette
from quantize.mapping.nearest import match
from quantize.small.palettes import far_colors

# Every frame is looked through at this step, in pixels, so nothing this large goes unseen.
SURVEY_STEP = 3
# The scenes together have at most this many colors, which leaves some for touch-ups.
MAX_SCENE_COLORS = MAX_COLORS * 7 // 8


class ScenePalette(NamedTuple):
    palette: FittedPalette
    flat: Ints1  # The colors of backgrounds, which stay exact.


def fit_scene(job: Job, part: slice, weights: Floats2 | None) -> ScenePalette:
    """`weights` say how much each pixel of a frame counts, beside the user's mask."""
    pixels, has_alpha, mask = job.picture.pixels[part], job.picture.has_alpha, job.mask
    if weights is not None:
        mask = weights if mask is None else mask * weights
    histogram = histogram_of(pixels, has_alpha, job.fit, mask)
    settings = replace(job.fit, for_mixing=job.may_mix and not is_graphic(histogram))
    palette = fit(histogram, settings)
    if palette.is_fitted and job.mask is None:
        room = settings.count - len(settings.kept) - has_alpha
        if len(lost := far_colors(_survey(pixels), palette.colors, has_alpha, room)):
            palette = fit(histogram, replace(settings, pinned=lost))
    return ScenePalette(palette, flat_colors(histogram, settings.count))


def pooled(job: Job, scenes: list[ScenePalette]) -> list[ScenePalette]:
    """The same, but sharing their colors if they have more than a result can list."""
    entries = np.concatenate([it.palette.colors for it in scenes])
    if len(np.unique(pack(entries))) <= MAX_SCENE_COLORS:
        return scenes
    flat = np.setdiff1d(np.concatenate([it.flat for it in scenes]), pack(job.fit.kept))
    pinned = unpack(flat[: MAX_SCENE_COLORS // 2])
    settings = replace(job.fit, count=MAX_SCENE_COLORS, pinned=pinned, effort="fast")
    pool = fit(histogram_of(entries[None, None], job.picture.has_alpha, settings), settings).colors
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
