"""Where a viewer looks: at the middle, at skin, and at details that stand out.

Eyes, lips and lettering are such details, while foliage, hair and fabric are busy all over. These
are guesses from color and contrast, on a coarse grid; nothing here recognizes a face.
"""

from typing import NamedTuple

import numpy as np
from PIL import Image

from quantize.color.gaussian import blurred
from quantize.color.pixels import Colors
from quantize.color.spaces import named_space
from quantize.jit import Floats2

# The grid has about this many cells, whatever the picture's size. Distances below are in cells.
CELLS = 128 * 128
# Contrast is a cell's difference from its surroundings, which reach this far.
SURROUNDINGS = 1.75
# A detail's contrast is compared with the mean over this reach.
CONTEXT = 5.0
# To which this share of the whole picture's is added, or noise in a plain sky would stand out.
CONTEXT_FLOOR = 0.3
# At this ratio a detail stands out by half.
HALF_RATIO = 2.0
# An accent is redder than the mean over this reach, and counts half at this much redder.
ACCENT_REACH, HALF_ACCENT = 8.0, 0.055
# Skin of every tone has about this hue, in degrees from red toward yellow, give or take the second.
SKIN_HUE = (18.0, 18.0)
# And this saturation.
SKIN_SATURATION = (0.38, 0.2)
# Levels added to each channel, so that the noise in near-black has no saturation.
DARK_LEVELS = 8
# Skin draws the eye this far around, which takes in the eyes and the mouth.
SKIN_REACH = 3.0
# The deviation of the pull of the middle, as a share of the way to the edge.
MIDDLE_REACH = 0.5
# The middle lies this share of the way to the top, where heads tend to be.
MIDDLE_RISE = 0.25


class Attention(NamedTuple):
    """Planes on the grid. The first four are from 0 to 1."""

    middle: Floats2
    subject: Floats2  # Skin near the middle.
    detail: Floats2
    accent: Floats2  # Red amid skin: lips.
    lightness: Floats2  # Of the surroundings: the first axis of the perceptual space.


def attention_of(frame: Colors, has_alpha: bool) -> Attention:
    height, width, _ = frame.shape
    shrink = min(np.sqrt(CELLS / (height * width)), 1)
    columns, rows = (max(round(side * shrink), 1) for side in (width, height))
    cells = np.asarray(Image.fromarray(frame).resize((columns, rows), Image.Resampling.BOX))

    axes = named_space("perceptual", has_alpha).rows(cells).T.reshape(-1, rows, columns)
    around = np.array([blurred(axis, SURROUNDINGS) for axis in axes])
    contrast = np.square(axes - around).sum(axis=0)
    context = blurred(contrast, CONTEXT) + CONTEXT_FLOOR * contrast.mean() + 1e-12
    ratio = np.square(blurred(contrast, 0.7) / context)

    down, across = (np.linspace(-1, 1, side, dtype=np.float32) for side in (rows, columns))
    middle = np.exp(((down[:, None] + MIDDLE_RISE) ** 2 + across**2) / (-2 * MIDDLE_REACH**2))
    skin = _skin(cells)
    subject = blurred(skin, SKIN_REACH) * middle
    accent = _redder(axes[1]) * (1 - skin) * blurred(skin, ACCENT_REACH) ** 2 * middle
    return Attention(middle, subject, ratio / (ratio + HALF_RATIO**2), accent, around[0])


def scaled(plane: Floats2, shape: tuple[int, ...]) -> Floats2:
    """The plane, stretched to the height and width in `shape`."""
    image = Image.fromarray(np.ascontiguousarray(plane, np.float32))
    return np.asarray(image.resize((shape[1], shape[0]), Image.Resampling.BILINEAR))


def _redder(redness: Floats2) -> Floats2:
    excess = np.maximum(redness - blurred(redness, ACCENT_REACH), 0) / HALF_ACCENT
    return np.asarray(1 - 1 / (1 + np.square(np.square(excess))))


def _skin(cells: Colors) -> Floats2:
    red, green, blue, alpha = np.moveaxis(cells, -1, 0).astype(np.float32)
    hue = np.degrees(np.arctan2(3**0.5 * (green - blue), 2 * red - green - blue))
    saturation = (red - blue) / (red + DARK_LEVELS)
    misses = [
        (it - mean) / spread
        for it, (mean, spread) in ((hue, SKIN_HUE), (saturation, SKIN_SATURATION))
    ]
    return np.asarray(np.exp(-np.square(misses[0] ** 2 + misses[1] ** 2)) * alpha / 255)
