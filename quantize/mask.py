"""From a mask, as the user gave it, to a weight for each pixel of the picture."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from quantize.color.luma import LUMA
from quantize.errors import QuantizeError
from quantize.jit import Floats2
from quantize.read.reading import read_picture
from quantize.read.source import ImageSource

if TYPE_CHECKING:
    from quantize.read.resize.geometry import Geometry


def load_mask(source: ImageSource, max_pixels: int) -> Floats2:
    """Any (H, W) numbers as they are; of an image its lightness, where clear counts as black."""
    if isinstance(source, np.ndarray) and source.ndim == 2 and source.dtype.kind in "biuf":
        if not source.size or not 0 <= source.min() <= source.max() < np.inf:
            raise QuantizeError("mask weights must be finite and not negative")
        return _normalized(source)
    frames = read_picture(source, max_pixels).pixels
    if len(frames) > 1:
        raise QuantizeError(f"the mask has {len(frames)} frames; give a still image")
    luma = sum(frames[0, ..., channel] * np.float32(LUMA[channel]) for channel in range(3))
    return _normalized(luma * frames[0, ..., 3])


def resized_mask(mask: Floats2, geometry: "Geometry | None", width: int, height: int) -> Floats2:
    """The mask at the picture's size. It may be given at the size before or after resizing."""
    before = ""
    if geometry is not None and not geometry.changes_nothing:
        from quantize.read.resize.resampling import resize_weights

        before = "{}×{}, resized to ".format(*geometry.source_size)
        if mask.shape[::-1] == geometry.source_size:
            mask = _normalized(resize_weights(mask, geometry), " in the part that is kept")
    if mask.shape != (height, width):
        raise QuantizeError(
            f"the mask is {mask.shape[1]}×{mask.shape[0]} but the image is "
            f"{before}{width}×{height}; give a mask of the same size"
        )
    return mask


def _normalized(weights: NDArray[Any], where: str = "") -> Floats2:
    if not weights.any():
        raise QuantizeError(
            f"the mask is all black{where}, so no pixel counts; paint what matters white"
        )
    return np.ascontiguousarray(weights / np.float64(weights.max()), np.float32)
