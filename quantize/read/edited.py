"""Read an image at another size or rate. Each frame is resized as soon as it is decoded."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from quantize.color.picture import Details, Picture
from quantize.color.pixels import Colors
from quantize.errors import NotAnimated
from quantize.read.animation.gathering import gather, places_of
from quantize.read.animation.timeline import Edit, edit, edit_untimed, times_of
from quantize.read.formats.pillow import PillowFrames
from quantize.read.metadata import reversed_axes, turned_pair, upright
from quantize.read.reading import Frames, check_size
from quantize.read.resize.background import flatten
from quantize.read.resize.geometry import Geometry
from quantize.read.resize.resampling import has_few_colors, may_be_pixel_art, resized
from quantize.read.settings import ReadSettings, Scaling, Timing

# A JPEG that is decoded at a reduced size stays at least this many times as wide as the result,
# since the decoder's own filter is a soft one.
REDUCING_GAP = 2


class EditedReader:
    def __init__(self, frames: Frames, settings: ReadSettings) -> None:
        scaling, timing, max_pixels, background = settings
        self._frames, self._scaling, self._max_pixels = frames, scaling, max_pixels
        self._stored, self._background = frames.header, background
        self._details: Details | None = None
        self._numbers = list(range(frames.header.frames))
        self._measure(len(self._numbers) if timing == Timing() else 1)
        if timing != Timing():
            details = self._details_ahead()
            self._numbers, durations = self._edit(details, timing)
            self._details = replace(details, durations=durations)

    def read(self, pixel_art: bool | None = None) -> Picture:
        """Whether it is enlarged as `pixel_art` depends on its colors, unless that is given."""
        frames, places = self._frames, places_of(self._numbers)
        most = min(axis.step for axis in self.geometry) // REDUCING_GAP
        factor = frames.reduce(most) if isinstance(frames, PillowFrames) else 1

        with closing(frames.decode(self._canvases())) as decoded:
            stored = islice(chain([next(decoded)], decoded), max(places) + 1)
            self._measure(len(self._numbers))  # Only now is the orientation certain.
            orientation = frames.orientation
            geometry = self.geometry.reduced(factor, reversed_axes(orientation))
            kept: Iterator[tuple[list[int], Colors]] = (
                (places[number], flatten(frame, self._background))
                for number, frame in enumerate(stored)
                if number in places
            )
            if pixel_art is None and may_be_pixel_art(geometry):
                listed = list(kept)  # All frames decide together, or the look would flicker.
                pixel_art, kept = has_few_colors(frame for _, frame in listed), iter(listed)

            def finish(frame: Colors) -> Colors:
                return resized(upright(frame, orientation), geometry, bool(pixel_art))

            picture = gather(kept, finish, self.header)
        details = self._details or frames.details()
        return replace(picture, details=replace(details, dpi=self.geometry.scaled_dpi(details.dpi)))

    def _measure(self, count: int) -> None:
        """Set the geometry and the header for so many frames, if they are within the limit."""
        size = turned_pair((self._stored.width, self._stored.height), self._frames.orientation)
        self.geometry = Geometry.of(self._scaling or Scaling(1), *size)
        width, height = self.geometry.size
        check_size(width, height, count, self._max_pixels, "once resized, " * bool(self._scaling))
        self.header = replace(self._stored, width=width, height=height, frames=count)

    def _canvases(self) -> Iterator[Colors]:
        header = self._frames.header
        return (np.zeros((header.height, header.width, 4), np.uint8) for _ in range(header.frames))

    def _details_ahead(self) -> Details:
        if self._stored.frames == 1:
            raise NotAnimated(
                "fps and trim are for a video or an animation, and this is a still image; "
                "leave them out, or join several with --animate"
            )
        if isinstance(self._frames, PillowFrames):  # It learns a frame's delay by decoding it.
            for _ in self._frames.decode(self._canvases()):
                pass
        return self._frames.details()

    def _edit(self, details: Details, timing: Timing) -> Edit:
        if details.durations is None:
            return edit_untimed(self._stored.frames, timing, self._measure)
        return edit(times_of(details.durations), timing, self._measure)
