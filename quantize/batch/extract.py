"""The one palette of any number of images, found without remapping any of them."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import replace
from functools import reduce
from typing import Any, Unpack

import numpy as np

from quantize.color.pixels import CLEAR
from quantize.errors import QuantizeError, naming
from quantize.fitting.extraction.merging import MergedHistogram
from quantize.fitting.fit import fit
from quantize.fitting.histogram import Histogram, histogram_of
from quantize.jit import threads
from quantize.job import Job
from quantize.mapping.nearest import match
from quantize.options import Options
from quantize.options.conflicts import PALETTE_CONFLICTS, check_conflicts
from quantize.options.keywords import ColorCount, Keywords
from quantize.palettes.palette import Palette, named_like
from quantize.read.dispatch import is_list
from quantize.read.source import ImageSource, Source
from quantize.resolving import resolve
from quantize.settings import Settings, read_job

# The most frames of an animation that are searched for a backdrop, as a sample of all.
BACKDROP_FRAMES = 24


def extract_palette(
    images: ImageSource | Iterable[ImageSource],
    k: ColorCount | None = None,
    *,
    ignore_background: bool = False,
    **options: Unpack[Keywords],
) -> Palette:
    """The `k` colors that serve one image or a list of them best, most used first, with shares.

    Clear pixels count in neither the colors nor the shares. Nor, with `ignore_background`, do a
    plain backdrop and the shadows on it.
    """
    settings = palette_settings(Options.of(options, k=k))

    def named_survey(image: Any) -> MergedHistogram:
        with naming(image):
            return survey(image, settings, ignore_background)

    listed: Any = images if is_list(images) else [images]
    merged = reduce(MergedHistogram.merge, map(named_survey, listed), MergedHistogram())
    if not merged.parts and not len(merged.cells):
        raise QuantizeError("there are no images to take a palette from")
    matched = palette_of(merged, settings)
    return settings.recoloring.palette_for(matched.rgba, matched.shares)


def palette_settings(options: Options) -> Settings:
    check_conflicts(options, PALETTE_CONFLICTS)
    # No image is written, so no format's limits apply. PNG has none.
    return replace(resolve(options), format=options.format or "png")


def survey(source: Source, settings: Settings, ignore_background: bool = False) -> MergedHistogram:
    """The colors of one image, to be merged with those of others."""
    with threads.limit(settings.jobs):
        job = read_job(source, settings)
        subject = _subject_histogram(job) if ignore_background else None
        return MergedHistogram((subject or job.histogram(),))


def _subject_histogram(job: Job) -> Histogram | None:
    """The histogram without the backdrop, or None unless there are both backdrop and subject."""
    from quantize.fitting.extraction.backdrop import WORKING_SIDE, find_backdrop

    whole, mask = job.picture.pixels, job.mask
    step = math.ceil(max(whole.shape[1:3]) / WORKING_SIDE)
    pixels = whole[:: math.ceil(len(whole) / BACKDROP_FRAMES), ::step, ::step].copy()
    backdrop = np.array([find_backdrop(frame) for frame in pixels])
    pixels[backdrop] = CLEAR
    if not backdrop.any() or not pixels.any():
        return None
    if mask is not None:
        mask = mask[::step, ::step].copy()
        if not (mask * pixels[..., 3]).any():
            raise QuantizeError("the mask covers only the backdrop; leave out ignore-background")
    found = histogram_of(pixels, True, job.fit, mask)
    # Among other images, this one counts by its full size.
    return replace(found, weights=found.weights * (whole.size / pixels.size))


def palette_of(merged: MergedHistogram, settings: Settings, with_clear: bool = False) -> Palette:
    """The palette of the visible pixels. `with_clear`, the clear color counts toward k too."""
    with threads.limit(settings.jobs):
        histogram = merged.histogram()
        drops_clear = not with_clear and CLEAR in histogram.colors
        if drops_clear and (histogram.colors == CLEAR).all():
            raise QuantizeError("every pixel is clear, so there are no colors to list")
        wanted = settings.fit
        given = [it for it in (wanted.kept, wanted.offered) if it is not None]
        drops_clear_entry = drops_clear and all(it[:, 3].all() for it in given)
        # Clear takes part in the fit, or the faint edge of a shape would need a color of its own.
        if drops_clear_entry:
            wanted = replace(wanted, clear_is_extra=True)
        choice = fit(histogram, wanted)
        colors = choice.colors[choice.colors[:, 3] > 0] if drops_clear_entry else choice.colors
        counted = histogram.visible() if drops_clear else histogram
        labels = match(counted.colors, colors, choice.space)
    uses = np.bincount(labels, counted.pixels, len(colors))
    order = np.argsort(-uses, kind="stable")
    return named_like(settings.palette, colors[order], uses[order] / uses.sum())
