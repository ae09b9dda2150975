"""Draw the frames of a GIF or APNG, each over what the earlier ones left."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum

from quantize.color.pixels import Colors


class Disposal(Enum):
    """What happens to a frame's box before the next frame is drawn."""

    KEEP = "keep"
    ERASE = "erase"
    RESTORE = "restore"


@dataclass
class PartialFrame:
    box: tuple[slice, slice]
    disposal: Disposal
    duration: float  # Milliseconds.

    def draw(self, target: Colors) -> None:
        """`target` is the part of the canvas within `box`."""
        raise NotImplementedError


def composite(frames: Sequence[PartialFrame], canvases: Iterator[Colors]) -> Iterator[Colors]:
    """Draw what a player shows for each frame on a clear canvas. One that is yielded may change."""
    canvas = next(canvases)
    for frame, following in zip(frames[:-1], canvases, strict=True):
        before = canvas[frame.box].copy() if frame.disposal is Disposal.RESTORE else 0
        frame.draw(canvas[frame.box])
        following[:] = canvas
        if frame.disposal is not Disposal.KEEP:
            following[frame.box] = before
        yield canvas
        canvas = following
    frames[-1].draw(canvas[frames[-1].box])
    yield canvas
