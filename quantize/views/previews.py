"""What the report shows of one image: all of it, scaled down, and a part of it exactly."""

import math
from typing import NamedTuple

import numpy as np

from quantize.color.pixels import Colors, Indices, expand
from quantize.color.shrinking import shrink
from quantize.views.embedding import embed

# The pixels that all the images' thumbnails share, so that a large batch's page still opens.
TOTAL_THUMBNAIL_PIXELS = 40_000_000
# In pixels. Under this, a thumbnail no longer shows what became of the picture.
SMALLEST_SIDE = 96
# In pixels. This fills a card of the page on a dense screen.
LARGEST_SIDE = 640
# A thumbnail is lossless if that takes this many bytes for each pixel of its square, which is
# about twice what a lossy photo takes. Graphics fit, and dithers of few colors.
LOSSLESS_BYTES = 0.35
# The pixels that all the close-ups share. They are lossless, so each costs ten of a thumbnail's.
TOTAL_CLOSE_UP_PIXELS = 4_000_000
# In pixels. A close-up this wide still holds six periods of an ordered dither.
SMALLEST_CLOSE_UP = 48
# In pixels. This fills the narrowest card.
LARGEST_CLOSE_UP = 336
# Width over height, of a card's picture and so of a close-up.
ASPECT = 3 / 2


class PreviewSizes(NamedTuple):
    thumbnail_side: int
    close_up_width: int

    @classmethod
    def for_batch(cls, images: int) -> "PreviewSizes":
        side = math.sqrt(TOTAL_THUMBNAIL_PIXELS / max(images, 1))
        width = math.sqrt(TOTAL_CLOSE_UP_PIXELS / max(images, 1) * ASPECT)
        return cls(
            int(min(max(side, SMALLEST_SIDE), LARGEST_SIDE)),
            int(min(max(width, SMALLEST_CLOSE_UP), LARGEST_CLOSE_UP)),
        )


class Previews(NamedTuple):
    """Of the first frame. Each pair is before and after, as data URLs."""

    thumbnails: tuple[str, str]
    close_ups: tuple[str, str] | None  # None when the thumbnails are exact.
    corner: tuple[int, int]  # The left and top of the close-ups.
    for_panel: bool


def make_previews(
    source: Colors,
    indices: Indices,
    colors: Colors,
    sizes: PreviewSizes,
    inks: Colors | None = None,
) -> Previews:
    """Of one frame. For a panel, the thumbnail shows the `inks` that its colors stand for."""
    for_panel, side, size = inks is not None, sizes.thumbnail_side, indices.shape[::-1]
    before, after = shrink(source, side), shrink(indices, side, colors if inks is None else inks)
    width = min(sizes.close_up_width, size[0])
    height = min(round(sizes.close_up_width / ASPECT), size[1])
    if (width, height) == size and not for_panel:
        return Previews((embed(before), embed(after)), None, (0, 0), for_panel)

    left, top = _worst_corner(before, after, (width, height), size)
    window = np.s_[top : top + height, left : left + width]
    allowance = LOSSLESS_BYTES * side * side
    return Previews(
        (embed(before, allowance), embed(after, allowance)),
        (embed(source[window]), embed(expand(indices[window], colors))),
        (left, top),
        for_panel,
    )


def _worst_corner(
    before: Colors, after: Colors, window: tuple[int, int], size: tuple[int, ...]
) -> tuple[int, int]:
    """Where in a picture of `size` the `window` covers the most difference between thumbnails."""
    difference = np.abs(before.astype(np.int16) - after).sum(axis=2)
    errors = difference * np.maximum(before[..., 3], after[..., 3])
    scales = np.divide(size, errors.shape[::-1])
    width, height = np.maximum(np.divide(window, scales).astype(int), 1)
    table = np.pad(errors, (1, 0)).cumsum(axis=0).cumsum(axis=1)
    strips = table[height:] - table[:-height]
    sums = strips[:, width:] - strips[:, :-width]
    place = np.unravel_index(sums.argmax(), sums.shape)[::-1]
    left, top = np.minimum(scales * place, np.subtract(size, window)).astype(int).tolist()
    return left, top
