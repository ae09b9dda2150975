"""How many colors a picture calls for.

A graphic is made of a few inks, and blends of two of them along edges; it gets its inks.
Anything else gets the elbow of its error curve.
"""

from random import Random

import numpy as np
from numpy.typing import NDArray

from quantize.color.histogram import SMOOTH, Histogram
from quantize.color.pixels import Colors, unpack
from quantize.color.spaces import named_space
from quantize.engine.elbow import knee, warm_started
from quantize.engine.grid import Grid
from quantize.engine.nearest import nearest
from quantize.engine.points import Points
from quantize.jit import Doubles1, Floats1, Floats2

CELLS = 2048
MOST_INKS, MOST_LINE_INKS = 64, 6
# Distances in sRGB levels. Noise around an ink stays within the first, and an ink owns the second.
NOISE, TERRITORY = 8.0, 14.0
# An ink is a peak: at least this share of what lies within SURROUNDINGS is within NOISE.
SURROUNDINGS, PEAK_SHARE = 20.0, 0.6
# These distances hold for a picture that spans this many levels, and shrink with a fainter one.
FULL_SPAN, LEAST_SCALE = 300.0, 0.25
LEAST_INK_SHARE = 0.001
# A color between two inks is an ink itself only if this share of its pixels lie away from edges.
LEAST_INSIDE_SHARE = 0.4
# Text and lines have no smooth inside. They show as colors this far from every blend of two inks.
STRANGER, LEAST_STRANGER_SHARE = 60.0, 0.002
# In a graphic, inks cover at least the first share. Smooth areas farther from every ink than
# JPEG's ringing goes cover at most the second share of what is not the commonest ink.
LEAST_INKED_SHARE, MOST_SHADED_SHARE, SHADING = 0.5, 0.03, 30.0
# The curve is drawn up to the most; under the fewest, a poster loses its subject.
FEWEST_POSTER_COLORS, MOST_POSTER_COLORS = 6, 32


def poster_count(histogram: Histogram) -> int:
    values = named_space("perceptual", histogram.has_alpha).blocks(histogram.colors)
    points = Points.of_blocks(values, len(histogram.colors), histogram.pixels)
    cells = Grid.of(points).coarsened(CELLS).points
    costs = [found.cost for found in warm_started(cells, MOST_POSTER_COLORS, Random(0), rounds=0)]
    return max(knee(np.sqrt(costs)), FEWEST_POSTER_COLORS)


def with_inks(histogram: Histogram, known: Colors) -> Colors | None:
    """The `known` colors and the other inks of a graphic; None for any other picture."""
    visible, space = histogram.visible(), named_space("srgb", histogram.has_alpha)
    if not len(visible.colors):
        return known
    points = Points.of_blocks(space.blocks(visible.colors), len(visible.colors), visible.pixels)
    cells = Grid.of(points).coarsened(CELLS).points.rows()
    labels = nearest(points.values, cells)[0][: points.count]
    shares, smooth = (
        np.bincount(labels, weights, len(cells)) / visible.pixels.sum()
        for weights in (visible.pixels, visible.weights[SMOOTH])
    )
    clear = space.rows(known[known[:, 3] == 0])
    inks = _area_inks(cells, shares, smooth, clear)
    inks = None if inks is None else _with_line_inks(cells, shares, inks)
    if inks is None:
        return None

    found, rows = [known], points.rows()
    for ink in inks[len(clear) :]:
        if not (_distances(space.rows(known), ink) <= TERRITORY).any():
            # The commonest pixel near the ink, which is the exact color of a clean fill.
            distances = _distances(rows, ink)
            near = distances <= distances.min() + NOISE / 2
            colors, entries = np.unique(visible.colors[near], return_inverse=True)
            found.append(
                unpack(colors[np.bincount(entries, visible.pixels[near]).argmax(0, keepdims=True)])
            )
    return np.unique(np.concatenate(found), axis=0)


def _area_inks(
    cells: Floats2, shares: Doubles1, smooth: Doubles1, clear: Floats2
) -> Floats2 | None:
    """Clear, and the peaks among the smooth pixels, if those explain the picture."""
    span = float(np.linalg.norm(np.ptp(np.vstack([cells, clear]), axis=0)))
    scale = min(max(span / FULL_SPAN, LEAST_SCALE), 1.0)
    inks, inked, unclaimed = clear, [], smooth.copy()
    while unclaimed.max() > LEAST_INK_SHARE / 100:
        color = cells[unclaimed.argmax()]
        around = _distances(cells, color) <= TERRITORY * scale
        color = np.average(cells[around], axis=0, weights=unclaimed[around]).astype(np.float32)
        distances = _distances(cells, color) / scale
        own = around | (distances <= TERRITORY)
        share = unclaimed[own].sum()
        is_peak = (
            unclaimed[distances <= NOISE].sum()
            >= PEAK_SHARE * smooth[distances <= SURROUNDINGS].sum()
        )
        is_solid = share >= LEAST_INSIDE_SHARE * shares[own].sum()
        if (
            share >= LEAST_INK_SHARE
            and is_peak
            and (is_solid or _from_blends(color[None], inks)[0] > NOISE)
        ):
            inks = np.vstack([inks, color])
            inked.append(shares[own].sum())
        unclaimed[own] = 0
        if len(inks) > MOST_INKS:
            return None
    if sum(inked) < LEAST_INKED_SHARE:
        return None
    away = np.min([_distances(cells, ink) for ink in inks], axis=0) > SHADING * scale
    if smooth[away].sum() > MOST_SHADED_SHARE * max(1 - max(inked), LEAST_INK_SHARE):
        return None
    return inks


def _with_line_inks(cells: Floats2, shares: Doubles1, inks: Floats2) -> Floats2 | None:
    for _ in range(MOST_LINE_INKS + 1):
        distances = _from_blends(cells, inks)
        strangers = shares * (distances > STRANGER)
        if strangers.sum() < LEAST_STRANGER_SHARE:
            return inks
        # Most of a thin line is blended with its background; the ink is the far end of that.
        inks = np.vstack([inks, cells[(strangers * distances**8).argmax()]])
    return None


def _distances(rows: Floats2, color: Floats1) -> NDArray[np.floating]:
    return np.asarray(np.linalg.norm(rows - color, axis=1))


def _from_blends(rows: Floats2, inks: Floats2) -> NDArray[np.floating]:
    """The distance from each row to the nearest blend of two inks."""
    least = np.full(len(rows), np.inf)
    for number, ink in enumerate(inks):
        offsets, spans = rows - ink, inks[number:] - ink
        lengths, along = np.square(spans).sum(axis=1), offsets @ spans.T
        share = np.clip(along / (lengths + 1e-9), 0, 1)
        saved = (share * (2 * along - share * lengths)).max(axis=1)
        least = np.minimum(least, np.square(offsets).sum(axis=1) - saved)
    return np.asarray(np.sqrt(np.maximum(least, 0)))
