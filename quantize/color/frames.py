"""Go through an animation a few frames at a time, and keep no more than those in memory.

The frames of a long one lie in a temporary file that is mapped into memory. They read as any array
does, but each page that was read stays resident until it is released.
"""

import mmap
from collections.abc import Iterator

import numpy as np

from quantize.color.pixels import Colors

# A run has about this many pixels: enough to occupy every thread.
RUN_PIXELS = 1 << 22


def runs_of(pixels: Colors) -> Iterator[slice]:
    """Runs of the (frames, H, W, 4) pixels. Each is released when the next is asked for."""
    frames, height, width, _ = pixels.shape
    step = max(RUN_PIXELS // (height * width), 1)
    for start in range(0, frames, step):
        yield slice(start, min(start + step, frames))
        release(pixels)


def release(pixels: Colors) -> None:
    """Let go of the pages of pixels that lie in a file. They can still be read afterward."""
    owner: object = pixels
    while isinstance(owner, np.ndarray | memoryview):
        owner = owner.base if isinstance(owner, np.ndarray) else owner.obj
    if isinstance(owner, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
        owner.madvise(mmap.MADV_DONTNEED)
