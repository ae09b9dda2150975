"""From a histogram to a palette: the picture's own colors, given ones, or k-means centers."""

from dataclasses import replace

import numpy as np

from quantize.color.pixels import CLEAR, Colors, is_opaque, pack, palette_order, unpack
from quantize.color.spaces import Space, named_space, whitened
from quantize.errors import QuantizeError
from quantize.fitting.centers import find_centers
from quantize.fitting.histogram import Histogram
from quantize.fitting.objective import fitting_space, mapping_space
from quantize.fitting.settings import FitSettings
from quantize.fitting.settle import settle, with_every_entry_used, with_opaque_entries
from quantize.mapping.contrast import keeping_gray
from quantize.mapping.mapped import FittedPalette

CLEAR_ENTRY = np.zeros((1, 4), np.uint8)
# When the picture decides the count, one with more inks than this is taken for a photo.
MAX_INKS = 64
# A graphic gets only this share of the hue emphasis, or its black text would lose its entry.
GRAPHIC_HUE_WEIGHT = 0.15


def fit(histogram: Histogram, settings: FitSettings) -> FittedPalette:
    settings = suited_to(histogram, settings)
    space, kept = working_space(histogram, settings), settings.kept
    has_clear = histogram.has_alpha and CLEAR in histogram.colors
    locked = np.concatenate([kept, settings.pinned])

    if settings.offered is not None:
        colors = settings.offered
        if not settings.takes_all_offered:
            from quantize.fitting.subset import best_subset

            if settings.finds_count:
                count = _natural_count(histogram, _with_clear(locked) if has_clear else locked)[0]
                settings = settings.with_count(count)
            colors = best_subset(histogram, colors, locked, space, settings)
        colors = _with_clear(colors) if has_clear else colors
        contrast = _contrast(histogram, settings) if settings.offered_was_fitted else 0
        return FittedPalette(colors, kept, space, is_given=True, contrast=contrast)

    count = settings.count + (has_clear and settings.clear_is_extra)
    if has_clear and (count > 1 or len(locked)):
        locked = _with_clear(locked)
    if settings.finds_count:
        count, locked = _natural_count(histogram, locked)
    if histogram.every_color is not None:
        colors = unpack(np.unique(np.concatenate([pack(locked), histogram.every_color])))
        if len(colors) <= count:
            return FittedPalette(colors[palette_order(colors)], kept, space, is_exact=True)
    if len(locked) > count:
        raise QuantizeError(f"k={count} leaves no entry for the clear pixels; raise k")
    if len(locked) == count:
        return FittedPalette(locked[palette_order(locked)], kept, space)
    return _clustered(histogram, locked, space, settings.with_count(count))


def suited_to(histogram: Histogram, settings: FitSettings) -> FitSettings:
    if not settings.hue_emphasis or histogram.is_photo:
        return settings
    return replace(settings, hue_weight=GRAPHIC_HUE_WEIGHT)


def working_space(histogram: Histogram, settings: FitSettings) -> Space:
    """The space in which each pixel takes its nearest entry."""
    space = named_space(settings.space, histogram.has_alpha)
    if settings.space == "mahalanobis":
        return whitened(space, unpack(histogram.colors), histogram.pixels)
    if not settings.is_perceptual or settings.for_mixing:
        return space
    if settings.offered is None or (settings.offered_was_fitted and settings.hue_emphasis):
        return mapping_space(settings.hue_emphasis, space.alpha)
    # Given colors may be far off in hue, which must then count.
    return keeping_gray(fitting_space(0, space.alpha), settings.offered)


def _clustered(
    histogram: Histogram, required: Colors, space: Space, settings: FitSettings
) -> FittedPalette:
    """Exactly `count` distinct entries, each of them `required` or some pixel's nearest."""
    if settings.is_perceptual:  # The count is certain only now, and the space follows it.
        space = working_space(histogram, settings)
    found = find_centers(histogram, required, space, settings)
    samples, locked = found.histogram, found.locked
    colors = settle(found.centers, found.space, samples.is_gray)
    colors[: len(locked)] = locked
    if space.alpha:
        opaque = is_opaque(samples.colors)
        colors = with_opaque_entries(colors, len(locked), found.points, opaque, found.space)
    weights = samples.weights_for(settings)
    colors = with_every_entry_used(colors, len(required), samples.colors, weights, space)
    contrast = _contrast(histogram, settings)
    return FittedPalette(colors, settings.kept, space, locked=locked, contrast=contrast)


def _contrast(histogram: Histogram, settings: FitSettings) -> float:
    """A graphic has no faint detail to bring out, and an entry of a flat fill must stay whole."""
    return settings.hue_emphasis if settings.effort != "fast" and histogram.is_photo else 0


def _natural_count(histogram: Histogram, locked: Colors) -> tuple[int, Colors]:
    """A graphic's inks are locked, since a fit would pull them toward their blends."""
    from quantize.fitting.count import poster_count
    from quantize.fitting.inks import find_inks

    inks = find_inks(histogram, locked, MAX_INKS + len(locked))
    if inks is None:
        return max(poster_count(histogram), len(locked) + 1), locked
    return len(inks) + histogram.needs_opaque_beside(pack(inks)), inks


def _with_clear(colors: Colors) -> Colors:
    return colors if 0 in colors[:, 3] else np.concatenate([colors, CLEAR_ENTRY])
