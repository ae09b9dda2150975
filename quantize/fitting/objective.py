"""What a fit in the perceptual space minimizes, and how that changes with the number of colors.

With many colors, or a dither, every hue is near enough, and shades are what shows. With few, least
squares spends them all on shades, so that foliage shades a face. The hue emphasis, from 0 to 1,
passes from the one case to the other: chroma counts for more, a large error in it counts to the
fourth power, and the subject gets more weight.
"""

import math
from dataclasses import replace
from functools import lru_cache

import numpy as np

from quantize.color.spaces import Space, named_space

# The emphasis is 1 up to the first number of colors, and 0 from the second.
FEW_COLORS, MANY_COLORS = 16, 64

# Factors for the red-green and the blue-yellow axis in the fit, without emphasis and with it. The
# first pair gives each hue some entries at no cost in score, and the second is near CIELAB's.
CHROMA_SCALES = np.array([(1.55, 1.35), (3.3, 2.3)])
# The same in the mapping. They are lower, so that a thing keeps its shading.
MAPPING_CHROMA_SCALES = np.array([(1.0, 1.0), (2.8, 1.95)])
# Vivid colors differ less than their coordinates say, as in CIEDE2000. This halves a pure red.
CHROMA_COMPRESSION = 1.9
# At this error in chroma, where black to white is 0.82, the fourth power equals the square.
HUE_KNEE = 0.056


def hue_emphasis(count: int) -> float:
    return min(max(math.log(MANY_COLORS / count, MANY_COLORS / FEW_COLORS), 0), 1)


def fitting_space(emphasis: float, has_alpha: bool) -> Space:
    return _space(*_between(CHROMA_SCALES, emphasis), emphasis, has_alpha)


def mapping_space(emphasis: float, has_alpha: bool) -> Space:
    return _space(*_between(MAPPING_CHROMA_SCALES, emphasis), emphasis, has_alpha)


def _between(scales: np.ndarray, emphasis: float) -> tuple[float, float]:
    red_green, blue_yellow = scales[0] + emphasis * (scales[1] - scales[0])
    return red_green, blue_yellow


@lru_cache(maxsize=64)
def _space(red_green: float, blue_yellow: float, emphasis: float, has_alpha: bool) -> Space:
    space = named_space("perceptual", has_alpha)
    return replace(
        space,
        second=np.diag([1, red_green, blue_yellow]) @ space.second,
        compression=emphasis * CHROMA_COMPRESSION,
        hue_penalty=emphasis / HUE_KNEE**2,
    )
