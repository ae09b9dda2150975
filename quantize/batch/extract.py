"""The one palette of any number of images, found without remapping any of them."""

from __future__ import annotations

from collections.abc import Iterable
from functools import reduce
from typing import Any, Unpack

import numpy as np

from quantize.color.pixels import CLEAR
from quantize.errors import OptionError, QuantizeError, naming
from quantize.fitting.choose import choose_colors, histogram_for
from quantize.fitting.merging import MergedHistogram
from quantize.formats.picture import ImageSource
from quantize.jit import threads
from quantize.job import ResolvedOptions, read_job, resolve
from quantize.mapping.nearest import Matcher
from quantize.mapping.recolor import written_palette
from quantize.options import ColorCount, Keywords, Options
from quantize.palette import Palette, named_like


def extract_palette(
    images: ImageSource | Iterable[ImageSource],
    k: ColorCount | None = None,
    **options: Unpack[Keywords],
) -> Palette:
    """The `k` colors that serve one image or a list of them best, most used first, with shares.

    Clear pixels count in neither the colors nor the shares.
    """
    settings = resolve(Options.of(k=k, **options))
    if settings.has_budget or settings.shapes_regions:
        raise OptionError(
            "smooth, despeckle and budgets such as quality need a remapped image; use quantize"
        )
    single = isinstance(images, str | bytes | bytearray | memoryview | np.ndarray)
    many = isinstance(images, Iterable) and not single and not hasattr(images, "read")

    def named_survey(image: Any) -> MergedHistogram:
        with naming(image):
            return survey(image, settings)

    listed: Any = images if many else [images]
    merged = reduce(MergedHistogram.merge, map(named_survey, listed), MergedHistogram())
    if not merged.parts and not len(merged.cells):
        raise QuantizeError("there are no images to take a palette from")
    matched = palette_of(merged, settings)
    return written_palette(matched.rgba, settings, matched.shares)


def survey(source: ImageSource, options: ResolvedOptions) -> MergedHistogram:
    """The colors of one image, to be merged with those of others."""
    with threads.limit(options.jobs):
        return MergedHistogram((histogram_for(read_job(source, options)),))


def palette_of(
    merged: MergedHistogram, options: ResolvedOptions, with_clear: bool = False
) -> Palette:
    """The palette of the visible pixels, or one to remap to, in which clear counts toward k."""
    with threads.limit(options.jobs):
        histogram = merged.histogram()
        drops_clear = not with_clear and CLEAR in histogram.colors
        if drops_clear and (histogram.colors == CLEAR).all():
            raise QuantizeError("every pixel is clear, so there are no colors to list")
        asked = [*options.keep, *(() if options.palette is None else options.palette.rgba.tolist())]
        drops_clear_entry = drops_clear and all(alpha for *_, alpha in asked)
        # Clear takes part in the fit, or the faint edge of a shape would need a color of its own.
        extra = drops_clear_entry and options.palette is None
        choice = choose_colors(histogram, options, extra)
        colors = choice.colors[choice.colors[:, 3] > 0] if drops_clear_entry else choice.colors
        counted = histogram.visible() if drops_clear else histogram
        labels = Matcher(colors, choice.space).match(counted.colors)
    uses = np.bincount(labels, counted.pixels, len(colors))
    order = np.argsort(-uses, kind="stable")
    return named_like(options.palette, colors[order], uses[order] / uses.sum())
