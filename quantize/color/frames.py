"""Go through an animation a few frames at a time, and keep no more than those in memory.

The frames of a long one lie in a temporary file that is mapped into memory. They read as any array
does, but each page that was read stays resident until it is released.
"""

import math
import mmap
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from quantize.color.pixels import Colors, Indices, empty_indices
from quantize.errors import QuantizeError
from quantize.progress import report

# A run has about this many pixels: enough to occupy every thread.
RUN_PIXELS = 1 << 22
# An animation with more pixels than this, which is 64 MB, lies in a file.
MAX_HELD_PIXELS = 1 << 24


def is_long(frames: int, height: int, width: int) -> bool:
    return frames > 1 and frames * height * width > MAX_HELD_PIXELS


class Spool:
    """(frames, H, W, 4) pixels in the making. Any thread may set any frame, and gives it away."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._shape, self._turn = shape, threading.Lock()
        self._held: Colors | None = None
        if is_long(*shape[:3]):
            from tempfile import TemporaryFile

            with needing_room():
                self._file = TemporaryFile()  # noqa: SIM115 (it has no name, and ends with us)
        else:
            self._held = np.empty(shape, np.uint8)

    def __setitem__(self, number: int, frame: Colors) -> None:
        if self._held is None:
            # Written, not mapped: a full disk is then an error, and not a crash.
            with self._turn, needing_room():
                self._file.seek(number * frame.nbytes)
                self._file.write(frame.data)
        elif len(self._held) == 1:
            self._held = frame[None]
        else:
            self._held[number] = frame

    def pixels(self) -> Colors:
        """Call it once, when every frame is set."""
        if self._held is not None:
            return self._held
        with needing_room(), self._file:
            self._file.flush()
            mapped = mmap.mmap(self._file.fileno(), math.prod(self._shape))
        return np.frombuffer(mapped, np.uint8).reshape(self._shape)


def runs_of(pixels: Colors) -> Iterator[slice]:
    """Runs of the (frames, H, W, 4) pixels. Each is released when the next is asked for."""
    frames, height, width, _ = pixels.shape
    step = max(RUN_PIXELS // (height * width), 1)
    for start in range(0, frames, step):
        yield slice(start, min(start + step, frames))
        release(pixels)


def frames_of(pixels: Colors, stage: str | None = None) -> Iterator[tuple[int, Colors]]:
    """Each frame with its number, in runs. With a `stage`, the progress is reported."""
    for run in runs_of(pixels):
        for number in range(run.start, run.stop):
            if stage:
                report(stage, number, len(pixels))
            yield number, pixels[number]


def changed(pixels: Colors, change: Callable[[Colors], Colors]) -> Colors:
    """The new frames that `change` makes of the old ones, which it is given in order."""
    spool = Spool(pixels.shape)
    for number, frame in frames_of(pixels):
        spool[number] = change(frame)
    return spool.pixels()


def indices_by_runs(
    pixels: Colors, color_count: int, method: Callable[[Colors], Indices]
) -> Indices:
    """What `method` gives for the pixels, where it takes each frame by itself."""
    if pixels.ndim < 4 or len(pixels) == 1:
        return method(pixels)
    indices = empty_indices(pixels.shape[:3], color_count)
    for run in runs_of(pixels):
        report("mapping", run.start, len(pixels))
        indices[run] = method(pixels[run])
    return indices


def release(pixels: Colors) -> None:
    """Let go of the pages of pixels that lie in a file. They can still be read afterward."""
    owner: object = pixels
    while isinstance(owner, np.ndarray | memoryview):
        owner = owner.base if isinstance(owner, np.ndarray) else owner.obj
    if isinstance(owner, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
        owner.madvise(mmap.MADV_DONTNEED)


@contextmanager
def needing_room() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise QuantizeError(
            f"its frames cannot be put in a temporary file: {error.strerror}; "
            "set TMPDIR to a folder with room, or keep less with --resize, --fps or --trim"
        ) from error
