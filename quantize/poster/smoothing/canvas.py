"""A frame at the size where shapes are decided, so that a poster looks the same at any size."""

from functools import cached_property

import numpy as np

from quantize.color.buffers import shared_image
from quantize.color.pixels import Colors, pack, settle_alpha
from quantize.color.spaces import Space
from quantize.jit import Floats2, Ints2
from quantize.poster.smoothing.attention import Attention, attention_of, scaled
from quantize.poster.smoothing.edges import sharpen
from quantize.poster.smoothing.potts import Field
from quantize.read.resize.geometry import Geometry
from quantize.read.resize.resampling import resized
from quantize.read.settings import Scaling

# A larger frame is scaled down to this many pixels.
MAX_PIXELS = 400_000
# On the way, pixels are merged in squares, down to no less than this many times the final width.
REDUCING_GAP = 2
# A detail's own color counts this much more than others, and this much more again on the subject.
DETAIL_WEIGHT, SUBJECT_DETAIL_WEIGHT = 1.5, 4.0
# The subject's details gain this many times their difference in lightness from their surroundings,
# so that a mouth or an eyelid gets a line even among four colors.
RELIEF_GAIN = 4.0
# The most by which that difference counts, in typical errors: darker, and lighter.
RELIEF_LIMITS = (-1.2, 0.4)
# With a mask, a pixel counts as its weight over the mean, to this power, within these limits.
MASK_POWER, MASK_LIMITS = 0.7, (0.25, 4.0)


class Canvas:
    def __init__(self, frame: Colors, has_alpha: bool) -> None:
        self.pixels, self._has_alpha = _shrunk(frame, has_alpha), has_alpha
        self.height, self.width, _ = self.pixels.shape
        self.sharpened = sharpen(self.pixels, has_alpha)

    @cached_property
    def attention(self) -> Attention:
        return attention_of(self.pixels, self._has_alpha)

    def field(
        self, space: Space, relief: float, mask: Floats2 | None, previous: Ints2 | None
    ) -> Field:
        """`relief` is the typical error, or 0 if the space's first axis is not lightness."""
        _, subject, detail, _, lightness = self.attention
        weights = 1 + detail * (DETAIL_WEIGHT + SUBJECT_DETAIL_WEIGHT * subject)
        weights = self._spread(weights) * self.sharpened.certainty
        if mask is not None:
            weights *= np.clip(self._spread(mask / mask.mean()) ** MASK_POWER, *MASK_LIMITS)
        points = space.points(pack(self.sharpened.pixels))
        if relief:
            own = points.values[:, 0]
            differences = own - self._spread(lightness).reshape(own.shape)
            np.clip(differences, *(relief * limit for limit in RELIEF_LIMITS), out=differences)
            own += differences * self._spread(RELIEF_GAIN * subject * detail).reshape(own.shape)
        return Field(points, weights, previous)

    def _spread(self, plane: Floats2) -> Floats2:
        """The plane over the canvas and its padding."""
        padding = self.sharpened.certainty.shape[1] - self.width
        spread = scaled(plane, self.pixels.shape)
        return np.pad(spread, ((0, 0), (0, padding)), "edge") if padding else spread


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
