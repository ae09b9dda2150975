"""How many colors a photo calls for: the elbow of its error curve."""

from random import Random

import numpy as np

from quantize.color.spaces import named_space
from quantize.engine.driver import knee, warm_started
from quantize.engine.grid import Grid
from quantize.fitting.histogram import Histogram

# The curve is measured on this many cells, which is plenty for so few colors.
CELLS = 2048
# With fewer colors than this, a poster loses its subject.
MIN_COLORS = 6
# The curve is measured up to this count.
MAX_COLORS = 32


def poster_count(histogram: Histogram) -> int:
    space = named_space("perceptual", histogram.has_alpha)
    points = space.points(histogram.colors, histogram.pixels)
    cells = Grid.of(points).coarsened(CELLS).points
    costs = [found.cost for found in warm_started(cells, MAX_COLORS, Random(0), rounds=0)]
    return max(knee(np.sqrt(costs)), MIN_COLORS)
