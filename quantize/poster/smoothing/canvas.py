"""A frame at the size where shapes are decided, so that a poster looks the same at any size."""

import numpy as np
from PIL import Image

from quantize.color.buffers import shared_image
from quantize.color.gaussian import blurred
from quantize.color.pixels import Colors, pack, settle_alpha
from quantize.color.spaces import named_space
from quantize.jit import LANES, Floats2, Ints2
from quantize.mapping.local_contrast import LocalContrast
from quantize.mapping.mapped import FittedPalette
from quantize.poster.smoothing.edges import sharpen
from quantize.poster.smoothing.potts import Field
from quantize.read.resize.geometry import Geometry
from quantize.read.resize.resampling import resized
from quantize.read.settings import Scaling

# A larger frame is scaled down to this many pixels.
MAX_PIXELS = 400_000
# On the way, pixels are merged in squares, down to no less than this many times the final width.
REDUCING_GAP = 2
# Details are looked for on a grid of about this many cells, whatever the picture's size.
CELLS = 128 * 128
# Contrast is a cell's difference from its surroundings, which reach this many cells.
SURROUNDINGS = 1.75
# Eyes, lips and lettering have more of it than the mean over this many cells. Foliage has not.
CONTEXT = 5.0
# This share of the whole picture's is added to that mean, or noise in a plain sky would stand out.
CONTEXT_FLOOR = 0.3
# A cell with this many times the contrast of its context is half a detail.
HALF_RATIO = 2.0
# A detail's own color counts this much more against its neighbors'.
DETAIL_WEIGHT = 2.5
# Local contrast is raised only this share as much as without smoothing, or skin would be blotchy.
CONTRAST_FACTOR = 0.45
# With a mask, a pixel counts as its weight over the mean, to this power, within these limits.
MASK_POWER, MASK_LIMITS = 0.7, (0.25, 4.0)


class Canvas:
    def __init__(self, frame: Colors, has_alpha: bool) -> None:
        self.pixels, self._has_alpha = _shrunk(frame, has_alpha), has_alpha
        self.height, self.width, _ = self.pixels.shape
        self.sharpened = sharpen(self.pixels, has_alpha)

    def field(self, palette: FittedPalette, mask: Floats2 | None, previous: Ints2 | None) -> Field:
        detail = _details(self.pixels, self._has_alpha)
        weights = 1 + DETAIL_WEIGHT * detail
        weights = self._spread(weights) * self.sharpened.certainty
        if mask is not None:
            weights *= np.clip(self._spread(mask / mask.mean()) ** MASK_POWER, *MASK_LIMITS)
        packed = pack(self.sharpened.pixels)
        points = palette.space.points(packed)
        if palette.contrast:
            lifts = LocalContrast(packed.reshape(weights.shape), palette).lifts(0, self.height)
            points.values[:, 0] += CONTRAST_FACTOR * lifts.reshape(-1, LANES)
        return Field(points, weights, previous)

    def _spread(self, plane: Floats2) -> Floats2:
        """The plane over the canvas and its padding."""
        padding = self.sharpened.certainty.shape[1] - self.width
        spread = scaled(plane, self.pixels.shape)
        return np.pad(spread, ((0, 0), (0, padding)), "edge") if padding else spread


def scaled(plane: Floats2, shape: tuple[int, ...]) -> Floats2:
    """The plane, stretched to the height and width in `shape`."""
    image = Image.fromarray(np.ascontiguousarray(plane, np.float32))
    return np.asarray(image.resize((shape[1], shape[0]), Image.Resampling.BILINEAR))


def _details(frame: Colors, has_alpha: bool) -> Floats2:
    """From 0 to 1, on a coarse grid: how much each place stands out."""
    height, width, _ = frame.shape
    shrink = min(np.sqrt(CELLS / (height * width)), 1)
    columns, rows = (max(round(side * shrink), 1) for side in (width, height))
    cells = np.asarray(Image.fromarray(frame).resize((columns, rows), Image.Resampling.BOX))
    axes = named_space("perceptual", has_alpha).rows(cells).T.reshape(-1, rows, columns)
    contrast = np.square([axis - blurred(axis, SURROUNDINGS) for axis in axes]).sum(axis=0)
    context = blurred(contrast, CONTEXT) + CONTEXT_FLOOR * contrast.mean() + 1e-12
    ratio = np.square(blurred(contrast, 0.7) / context)
    return np.asarray(ratio / (ratio + HALF_RATIO**2))


def _shrunk(frame: Colors, has_alpha: bool) -> Colors:
    height, width, _ = frame.shape
    if height * width <= MAX_PIXELS:
        return frame
    scale = (MAX_PIXELS / (height * width)) ** 0.5
    geometry = Geometry.of(Scaling(scale), width, height)
    if (factor := int(1 / (scale * REDUCING_GAP))) > 1:
        mode = "RGBA" if has_alpha else "RGBX"
        frame = np.asarray(shared_image(frame, mode).reduce(factor))
        geometry = geometry.reduced(factor, (False, False))
    shrunk = resized(frame, geometry).copy()  # It may be the frame itself.
    settle_alpha(shrunk)
    return shrunk
