"""Tell motion from noise, so that what stands still is mapped alike in every frame.

A pixel is still while its change is no more than noise makes. That change is measured mostly on the
mean of 3×3 pixels, in which noise cancels and motion or a fade does not. It is measured from a
reference, the color that the pixel had when it last moved, so the slowest change adds up.
"""

from itertools import pairwise

import numpy as np

from quantize.color.frames import changed, frames_of
from quantize.color.pixels import Colors, Indices, contrast, pack, words
from quantize.jit import LANES, Ints2, Ints3, Lanes, inline, kernel, lanes

# A pixel's own change counts for this share of its square, beside that of the mean around it.
OWN_SHARE = 1 / 16
# The change that is taken for a camera's noise, in squared sRGB levels: about 4 in each channel.
CAMERA_NOISE = 56.0
# A frame whose mean has drifted by this many levels is taken whole. A fade would get mottled.
MAX_DRIFT = 0.6
# The mean is taken over every so many rows.
DRIFT_STEP = 4
# From this many colors on, both limits shrink as the distance between the colors does.
FEW_COLORS = 16

Sums = tuple[Lanes, Lanes]


def steadied(pixels: Colors, color_count: int) -> Colors:
    """The frames, in which still pixels keep their reference color.

    Noise of a few levels would move an outline back and forth, and redraw a dither from scratch.
    """
    scale = min(FEW_COLORS / color_count, 1) ** (1 / 3)
    references: Colors = pixels[0].copy()
    packed = pack(references).reshape(references.shape[:2])

    def steady(frame: Colors) -> Colors:
        _follow_motion(window_of(packed, frame[None]), CAMERA_NOISE * scale**2, packed)
        # Alpha is the same in both by now, so the difference is that of three channels of four.
        drift = (frame[::DRIFT_STEP].mean() - references[::DRIFT_STEP].mean()) * 4 / 3
        if abs(drift) > MAX_DRIFT * scale:
            references[:] = frame
        return references

    return changed(pixels, steady)


def hold_still_pixels(pixels: Colors, indices: Indices) -> None:
    """A pixel that keeps its color keeps its index, or a dither would flicker near any motion."""
    for (_, before), (number, frame) in pairwise(frames_of(pixels)):
        np.copyto(indices[number], indices[number - 1], where=words(frame) == words(before))


def window_of(references: Ints2, frames: Colors) -> Ints3:
    """The references and then the frames, packed, with a margin of one pixel."""
    count, height, width, _ = frames.shape
    window = np.zeros((count + 1, height + 2, width + 2 + LANES), np.int32)
    window[0, 1:-1, 1 : width + 1] = references
    window[1:, 1:-1, 1 : width + 1] = pack(frames).reshape(count, height, width)
    return window


@inline
def add_pixels(sums: Sums, pixels: Lanes) -> Sums:
    """Red and blue are summed in the halves of one number, and green and alpha in another."""
    return sums[0] + (pixels & 0xFF00FF), sums[1] + ((pixels >> 8) & 0xFF00FF)


@inline
def sums_around(window: Ints3, frame: int, y: int, x: int) -> Sums:
    sums = lanes.full(0), lanes.full(0)
    for down in range(3):
        for right in range(3):
            sums = add_pixels(sums, lanes.load(window, frame, y + down, x + right))
    return sums


@inline
def change_from(window: Ints3, frame: int, y: int, x: int, own: Lanes, around: Sums) -> Lanes:
    """How far the `own` pixels are from those of a frame: infinitely, if their alpha differs."""
    other, others = lanes.load(window, frame, y + 1, x + 1), sums_around(window, frame, y, x)
    red = ((around[0] & 0xFFFF) - (others[0] & 0xFFFF)) * 1.0
    green = ((around[1] & 0xFFFF) - (others[1] & 0xFFFF)) * 1.0
    blue = ((around[0] >> 16) - (others[0] >> 16)) * 1.0
    change = (red * red + green * green + blue * blue) * (1 / 81) + contrast(own, other) * OWN_SHARE
    return lanes.where(own >> 24 == other >> 24, change, np.inf)


@kernel
def _follow_motion(window: Ints3, noise: float, references: Ints2) -> None:
    """Give the `references` the colors of the pixels that move in the window's first frame."""
    for y in range(references.shape[0]):
        for x in range(0, references.shape[1], LANES):
            own, reference = (
                lanes.load(window, 1, y + 1, x + 1),
                lanes.load(window, 0, y + 1, x + 1),
            )
            change = change_from(window, 0, y, x, own, sums_around(window, 1, y, x))
            lanes.store_part(lanes.where(change > noise, own, reference), references, y, x)
