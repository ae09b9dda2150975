"""RGBA buffers that NumPy and Pillow share, so that the pixels exist only once."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from PIL import Image

from quantize.color.pillow_internals import paste_unconverted, shares_memory
from quantize.color.pixels import Colors, make_opaque


def shared_image(frame: Colors, mode: str = "RGBA") -> Image.Image:
    """A Pillow image of the memory of `frame`."""
    return Image.frombuffer(mode, (frame.shape[1], frame.shape[0]), frame, "raw", mode, 0, 1)


@contextmanager
def drawing_on(frame: Colors, mode: str = "RGBA") -> Iterator[Image.Image]:
    """An image whose changes end up in `frame`, even if Pillow makes them to a copy."""
    image = shared_image(frame, mode)
    yield image
    if not shares_memory(image, frame):
        frame[:] = np.asarray(image)


def copy_image(image: Image.Image, frame: Colors) -> None:
    """Copy a loaded RGB or RGBA image into `frame`."""
    with drawing_on(frame) as target:
        paste_unconverted(image, target)
    if image.mode != "RGBA":
        make_opaque(frame)
