"""The palette that the options ask for: fitted, given, or the best of a given one."""

import numpy as np

from quantize.color.pixels import CLEAR, Colors, is_opaque, pack, unpack
from quantize.color.spaces import Space, named_space, whitened
from quantize.errors import QuantizeError
from quantize.fitting.effort import effort_for
from quantize.fitting.emphasis import stretched
from quantize.fitting.fit import FitSettings, fit
from quantize.fitting.histogram import Histogram, histogram_of
from quantize.job import Job, ResolvedOptions
from quantize.mapping.mapped import FittedPalette, palette_order

CLEAR_ENTRY = np.zeros((1, 4), np.uint8)
# `auto` takes a picture with more inks than this for a photo.
MAX_INKS = 64
# A poster stretches the axes of chroma by these factors. A large patch of the wrong hue, such as a
# blue shadow on a cheek, shows far more than scattered pixels do.
POSTER_STRETCH = (1.3, 1.5)
# E-paper has no gray. Undithered, it takes this much for gray to go black or white, and not green.
PANEL_STRETCH = (7.0, 7.0)


def histogram_for(job: Job) -> Histogram:
    options, picture = job.options, job.picture
    count = options.color_count
    effort = effort_for(options.effort if options.fits_palette else "fast", options.space, count)
    samples = effort.samples.at(count)
    return histogram_of(picture.pixels, picture.has_alpha, samples, count, options.mask)


def choose_colors(histogram: Histogram, options: ResolvedOptions, extra: int = 0) -> FittedPalette:
    """`extra` entries are fitted beyond the number that the options ask for."""
    has_alpha = histogram.has_alpha
    space = working_space(histogram, options)
    kept = np.array(options.keep, np.uint8).reshape(-1, 4)
    has_clear = has_alpha and CLEAR in histogram.colors

    # Like a given palette, given inks gain an entry for the clear pixels.
    count = options.color_count + (extra or (has_clear and options.inks_fitted_colors))
    locked = _with_clear(kept) if has_clear and (count > 1 or len(kept)) else kept
    if options.k == "auto":
        count, locked = _natural_count(histogram, locked)

    def settings(locked: Colors) -> FitSettings:
        perceptual = options.space == "perceptual"
        effort = effort_for(options.effort, options.space, count)
        return FitSettings(
            space, perceptual, effort, options.attempts, options.seed, locked, options.dithers
        )

    if options.palette is not None:
        colors = options.palette.rgba
        if options.fits_palette:
            from quantize.fitting.subset import best_subset

            colors = best_subset(histogram, colors, count, settings(kept))
        return FittedPalette(
            _with_clear(colors) if has_clear else colors, kept, space, is_given=True
        )

    if histogram.every_color is not None:
        colors = unpack(np.unique(np.concatenate([pack(locked), histogram.every_color])))
        if len(colors) <= count:
            return FittedPalette(colors[palette_order(colors)], kept, space, is_exact=True)
    if len(locked) > count:
        raise QuantizeError(f"k={count} leaves no entry for the clear pixels; raise k")
    colors, locked = fit(histogram, count, settings(locked))
    return FittedPalette(colors, kept, space, locked=locked)


def working_space(histogram: Histogram, options: ResolvedOptions) -> Space:
    space = named_space(options.space, histogram.has_alpha)
    if options.space == "mahalanobis":
        return whitened(space, unpack(histogram.colors), histogram.pixels)
    if options.space != "perceptual" or options.dithers:
        return space
    if options.for_panel:
        return stretched(space, PANEL_STRETCH)
    if options.smooth:
        return stretched(space, POSTER_STRETCH)
    # Given colors may be far off in hue, which must then count.
    return space if options.palette is None else stretched(space)


def _natural_count(histogram: Histogram, locked: Colors) -> tuple[int, Colors]:
    """A graphic's inks are locked, since a fit would pull them toward their blends."""
    from quantize.fitting.count import poster_count
    from quantize.fitting.inks import find_inks

    inks = find_inks(histogram, locked, MAX_INKS + len(locked))
    if inks is None:
        return max(poster_count(histogram), len(locked) + 1), locked
    lacks_opaque = is_opaque(histogram.colors).any() and not is_opaque(pack(inks)).any()
    return len(inks) + bool(lacks_opaque), inks


def _with_clear(colors: Colors) -> Colors:
    return colors if 0 in colors[:, 3] else np.concatenate([colors, CLEAR_ENTRY])
