"""Lay a frame on a color, as a browser does: in sRGB levels."""

import numpy as np
from PIL import Image

from quantize.color.buffers import shared_image
from quantize.color.pixels import Colors, all_opaque, bands
from quantize.read.settings import Background


def flatten(frame: Colors, background: Background) -> Colors:
    """The frame on the `background`, if there is one."""
    if background is None or all_opaque(frame):
        return frame
    flat = np.empty_like(frame)
    for band in bands(*frame.shape[:2]):
        above = shared_image(frame[band])
        below = Image.new("RGBA", above.size, background)
        flat[band] = np.asarray(Image.alpha_composite(below, above))
    return flat
