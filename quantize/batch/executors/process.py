"""Settings for a whole process, which only the command and its worker processes may make."""

import logging
import warnings

import numpy as np

from quantize.color.pillow_internals import silence_libtiff

# This size exceeds the temporary arrays of any chunk of pixels.
RETAINED_BYTES = 12 << 20


def set_up_process() -> None:
    # Each failure gets one line of our own, so other libraries must not print.
    logging.disable()  # Pillow logs a bad TIFF, and Dask a traceback for a lost scheduler.
    warnings.filterwarnings("ignore", module=r"PIL\.")
    silence_libtiff()
    # glibc returns freed memory to the system, to be faulted in again for the next chunk, until it
    # has seen a larger block freed. This one is never touched, so it costs nothing.
    np.empty(RETAINED_BYTES, np.uint8)
