"""Read an image at another size or rate, or on a background, finishing each frame as it comes."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from quantize.color.picture import Details, Picture
from quantize.color.pixels import Colors
from quantize.errors import NotAnimated
from quantize.read.animation.gathering import gather, places_of
from quantize.read.animation.timeline import edit, edit_untimed, times_of
from quantize.read.formats.pillow import PillowFrames
from quantize.read.metadata import reversed_axes, turned_pair, upright
from quantize.read.reading import Frames, check_size
from quantize.read.resize.background import flatten
from quantize.read.resize.geometry import Geometry
from quantize.read.resize.resampling import has_few_colors, may_be_pixel_art, resized
from quantize.read.settings import ReadSettings, Timing
from quantize.read.source import Reader

# A JPEG that is decoded at a reduced size stays at least this many times as wide as the result,
# since the decoder's own filter is a soft one.
REDUCING_GAP = 2


def edited_reader(frames: Frames, settings: ReadSettings, pixel_art: bool | None = None) -> Reader:
    """Whether the image is enlarged as `pixel_art` depends on its colors, unless that is given."""
    scaling, timing, max_pixels, background = settings
    stored, orientation = frames.header, frames.orientation
    geometry = Geometry.of(scaling, *turned_pair((stored.width, stored.height), orientation))
    width, height = geometry.size
    when = "once resized, " if scaling else ""
    check = partial(check_size, width, height, max_pixels=max_pixels, when=when)
    numbers, timed = list(range(stored.frames)), None
    check(stored.frames if timing == Timing() else 1)
    if timing != Timing():
        details = _details_ahead(frames)
        if details.durations is None:
            numbers, durations = edit_untimed(stored.frames, timing, check)
        else:
            numbers, durations = edit(times_of(details.durations), timing, check)
        timed = replace(details, durations=durations)
    header = replace(stored, width=width, height=height, frames=len(numbers))

    def read() -> Picture:
        most = min(axis.step for axis in geometry) // REDUCING_GAP
        factor = frames.reduce(most) if isinstance(frames, PillowFrames) else 1
        rest, places = geometry.reduced(factor, reversed_axes(orientation)), places_of(numbers)
        with closing(frames.decode(_canvases(frames))) as decoded:
            kept: Iterator[tuple[list[int], Colors]] = (
                (places[number], flatten(frame, background))
                for number, frame in enumerate(islice(decoded, max(places) + 1))
                if number in places
            )
            repeats = bool(pixel_art)
            if pixel_art is None and may_be_pixel_art(rest):
                listed = list(kept)  # All frames decide together, or the look would flicker.
                repeats, kept = has_few_colors(frame for _, frame in listed), iter(listed)

            def finish(frame: Colors) -> Colors:
                return resized(upright(frame, orientation), rest, repeats)

            picture = gather(kept, finish, header)
        details = timed or frames.details()
        return replace(picture, details=replace(details, dpi=geometry.scaled_dpi(details.dpi)))

    return Reader(header, read, geometry)


def _canvases(frames: Frames) -> Iterator[Colors]:
    header = frames.header
    return (np.zeros((header.height, header.width, 4), np.uint8) for _ in range(header.frames))


def _details_ahead(frames: Frames) -> Details:
    if frames.header.frames == 1:
        raise NotAnimated(
            "fps and trim are for a video or an animation, and this is a still image; "
            "leave them out, or join several with --animate"
        )
    if isinstance(frames, PillowFrames):  # It learns a frame's delay by decoding it.
        for _ in frames.decode(_canvases(frames)):
            pass
    return frames.details()
