"""Read an input at another size. Frames are resized as they are decoded, to spare memory."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from quantize.color.pixels import Colors, settle_alpha
from quantize.formats.picture import Header, ImageSource, Picture
from quantize.formats.read.metadata import reversed_axes, turned_pair, upright
from quantize.formats.read.pillow_frames import PillowFrames
from quantize.formats.read.reading import Frames, check_size, opened
from quantize.formats.resize.geometry import Geometry
from quantize.formats.resize.resampling import has_few_colors, may_be_pixel_art, resize_frame
from quantize.jit.threads import run_slices
from quantize.options import Scaling

# A JPEG that is decoded at a reduced size stays at least this many times as wide as the result,
# since the decoder's own filter is a soft one.
REDUCING_GAP = 2
# Source pixels that are decoded before they are resized: enough small frames to occupy the threads.
GROUP_PIXELS = 1 << 21


def probe_resized(source: ImageSource, scaling: Scaling, max_pixels: int) -> tuple[Header, bool]:
    """The size of an input once it is resized, and whether that changes it, without decoding it."""
    with opened(source, max_pixels) as frames:
        geometry = _geometry(frames.header, frames.orientation, scaling, max_pixels)
        return _resized(frames.header, geometry), not geometry.changes_nothing


def read_resized(
    source: ImageSource,
    scaling: Scaling,
    max_pixels: int,
    check: Callable[[Header], object] = lambda header: None,
) -> tuple[Picture, Geometry]:
    """The picture, and how it was resized. `check` may refuse its size before any decoding."""
    with opened(source, max_pixels) as frames:
        header = frames.header
        geometry = _geometry(header, frames.orientation, scaling, max_pixels)
        check(_resized(header, geometry))
        most = min(axis.step for axis in geometry) // REDUCING_GAP
        factor = frames.reduce(most) if isinstance(frames, PillowFrames) else 1

        with closing(frames.decode(_canvases(frames))) as decoded:
            stored = chain([next(decoded)], decoded)
            orientation = frames.orientation  # Only now is it certain.
            geometry = _geometry(header, orientation, scaling, max_pixels)
            pixels = _resize_all(
                (upright(frame, orientation) for frame in stored),
                header.frames,
                geometry.reduced(factor, reversed_axes(orientation)),
            )
        details = frames.details()
    details = replace(details, dpi=geometry.scaled_dpi(details.dpi))
    return Picture(pixels, settle_alpha(pixels), details), geometry


def _geometry(header: Header, orientation: int, scaling: Scaling, max_pixels: int) -> Geometry:
    geometry = Geometry.of(scaling, *turned_pair((header.width, header.height), orientation))
    check_size(*geometry.size, header.frames, max_pixels, "once resized, ")
    return geometry


def _resized(header: Header, geometry: Geometry) -> Header:
    width, height = geometry.size
    return replace(header, width=width, height=height)


def _canvases(frames: Frames) -> Iterator[Colors]:
    header = frames.header
    return (np.zeros((header.height, header.width, 4), np.uint8) for _ in range(header.frames))


def _resize_all(frames: Iterator[Colors], count: int, geometry: Geometry) -> Colors:
    pixel_art = False
    if may_be_pixel_art(geometry):  # All frames decide together, or the look would flicker.
        listed = list(frames)
        pixel_art, frames = has_few_colors(listed), iter(listed)

    (width, height), (source_width, source_height) = geometry.size, geometry.source_size
    pixels = np.empty((count, height, width, 4), np.uint8)
    pairs = zip(frames, pixels, strict=True)
    group_size = max(1, GROUP_PIXELS // (source_width * source_height))

    def work(first: int, last: int) -> None:
        for frame, out in group[first:last]:
            resize_frame(frame, geometry, out, pixel_art)

    while group := list(islice(pairs, group_size)):
        run_slices(work, len(group))
    return pixels
