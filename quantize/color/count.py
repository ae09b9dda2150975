"""How many colors a picture calls for.

A graphic is made of a few inks, and blends of two of them along edges; it gets its inks.
Anything else gets the elbow of its error curve.
"""

from random import Random

import numpy as np
from numpy.typing import NDArray

from quantize.color.histogram import SMOOTH, Histogram
from quantize.color.pixels import CLEAR, Colors
from quantize.color.spaces import Space, named_space
from quantize.engine.elbow import knee, warm_started
from quantize.engine.grid import Grid
from quantize.engine.nearest import nearest
from quantize.engine.points import Points
from quantize.jit import Floats1, Floats2

CELLS = 2048
MOST_INKS = 64
# Distances in sRGB levels. Noise around an ink stays within the first, and an ink owns the second.
NOISE, TERRITORY = 8.0, 14.0
# An ink is a peak: at least this share of what lies within SURROUNDINGS is within NOISE.
SURROUNDINGS, PEAK_SHARE = 20.0, 0.7
LEAST_INK_SHARE = 0.001
# A color between two inks is an ink itself only if this share of its pixels lie away from edges.
LEAST_INSIDE_SHARE = 0.4
# Text and lines have no smooth inside. They show as colors this far from every blend of two inks.
STRANGER = 60.0
LEAST_STRANGER_SHARE = 0.002
# A graphic's inks cover at least this share of it.
LEAST_INKED_SHARE = 0.5
# The curve is drawn up to the most; under the fewest, a poster loses its subject.
FEWEST_POSTER_COLORS, MOST_POSTER_COLORS = 6, 32


def natural_count(histogram: Histogram, kept: Colors) -> int:
    space = named_space("srgb", histogram.has_alpha)
    has_clear = CLEAR in histogram.colors
    inks = _inks(histogram.visible(), has_clear, space)
    if inks is None:
        return max(_poster_count(histogram), len(kept) + has_clear + 1)
    strangers = (
        sum(_distances(inks, color).min() > TERRITORY for color in space.rows(kept))
        if len(kept)
        else 0
    )
    return max(len(inks) + int(strangers), len(kept) + has_clear)


def _poster_count(histogram: Histogram) -> int:
    values = named_space("perceptual", histogram.has_alpha).blocks(histogram.colors)
    cells = (
        Grid.of(Points.of_blocks(values, len(histogram.colors), histogram.pixels))
        .coarsened(CELLS)
        .points
    )
    costs = [found.cost for found in warm_started(cells, MOST_POSTER_COLORS, Random(0), rounds=0)]
    return max(knee(np.sqrt(costs)), FEWEST_POSTER_COLORS)


def _inks(visible: Histogram, has_clear: bool, space: Space) -> Floats2 | None:
    """The inks of a graphic, clear among them; None for any other picture."""
    if not len(visible.colors):
        return np.zeros((1, 4), np.float32)
    points = Points.of_blocks(space.blocks(visible.colors), len(visible.colors), visible.pixels)
    cells = Grid.of(points).coarsened(CELLS).points
    rows, labels = cells.rows(), nearest(points.values, cells.rows())[0][: points.count]
    shares, smooth = (
        np.bincount(labels, weights, cells.count) / visible.pixels.sum()
        for weights in (visible.pixels, visible.weights[SMOOTH])
    )

    inks, peaks, unclaimed = rows[: int(has_clear)] * 0, [], smooth.copy()
    while len(inks) <= MOST_INKS and unclaimed.any():
        color = rows[unclaimed.argmax()]
        distances = _distances(rows, color)
        share = unclaimed[distances <= TERRITORY].sum()
        if share < LEAST_INK_SHARE / 4:
            break
        own = share >= LEAST_INSIDE_SHARE * shares[distances <= TERRITORY].sum()
        if share >= LEAST_INK_SHARE and (own or _from_blends(color[None], inks)[0] > STRANGER / 2):
            inks = np.vstack([inks, color])
            peaks.append(
                smooth[distances <= NOISE].sum() / unclaimed[distances <= SURROUNDINGS].sum()
            )
        unclaimed[distances <= TERRITORY] = 0
    if not peaks or len(inks) > MOST_INKS or np.median(peaks) < PEAK_SHARE:
        return None
    if (
        shares[nearest(cells.values, inks)[1][: cells.count] <= TERRITORY**2].sum()
        < LEAST_INKED_SHARE
    ):
        return None

    for _ in range(FEWEST_POSTER_COLORS):
        distances = _from_blends(rows, inks)
        strangers = shares * (distances > STRANGER)
        if strangers.sum() < LEAST_STRANGER_SHARE:
            return inks
        inks = np.vstack([inks, rows[(strangers * distances**2).argmax()]])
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
