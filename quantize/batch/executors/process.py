"""Settings for a whole process, which only the command and its worker processes may make."""

import ctypes
import logging
import warnings
from contextlib import suppress

import numpy as np
from PIL import Image, _imaging

# The allocator is to keep freed blocks up to this size, which exceeds the arrays of any chunk.
RETAINED_BYTES = 12 << 20


def set_up_process(pillow_limit: int | None) -> None:
    Image.MAX_IMAGE_PIXELS = pillow_limit
    # Each failure gets one line of our own, so other libraries must not print.
    logging.disable()  # Pillow logs a bad TIFF, and Dask a traceback for a lost scheduler.
    warnings.filterwarnings("ignore", module=r"PIL\.")
    with suppress(OSError, AttributeError):  # Some builds of Pillow do not export the function.
        ctypes.CDLL(_imaging.__file__).TIFFSetErrorHandler(None)  # Pillow has no call for this.
    # glibc returns freed memory to the system, to be faulted in again for the next chunk, until it
    # has seen a larger block freed. This one is never touched, so it costs nothing.
    np.empty(RETAINED_BYTES, np.uint8)
