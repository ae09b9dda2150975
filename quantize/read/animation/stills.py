"""Join a list of still images into an animation. They are decoded on all threads."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import numpy as np

from quantize.color.picture import Details, Picture
from quantize.color.pixels import Colors
from quantize.errors import FrameError, QuantizeError
from quantize.read.animation.gathering import gather, places_of
from quantize.read.animation.timeline import edit_untimed
from quantize.read.edited import EditedReader
from quantize.read.metadata import turned_pair
from quantize.read.opening import copy_of
from quantize.read.reading import check_size, opened, read_picture
from quantize.read.resize.background import flatten
from quantize.read.resize.geometry import Geometry, Size
from quantize.read.resize.resampling import has_few_colors, may_be_pixel_art
from quantize.read.settings import ReadSettings, Scaling, Timing
from quantize.read.source import Header, ImageSource


class StillsReader:
    def __init__(self, stills: Sequence[ImageSource], settings: ReadSettings) -> None:
        scaling, timing, max_pixels, _ = settings
        if not stills:
            raise QuantizeError("the list has no images; give at least one frame")
        self._stills, self._scaling, self._max_pixels = list(stills), scaling, max_pixels
        self._settings = settings
        self._edit = edit_untimed(len(stills), timing, lambda count: None)
        numbers = self._edit.numbers
        self._geometries = {number: self._geometry_of(number) for number in numbers}
        self.geometry = self._geometries[numbers[0]]
        # Fitted to a size, frames may still differ in shape. Each is then centered.
        if scaling is None or scaling.factor:
            for number, geometry in self._geometries.items():
                with self._naming(number):
                    self._check_size(geometry.source_size)
        width, height = np.max([it.size for it in self._geometries.values()], axis=0).tolist()
        check_size(width, height, len(numbers), max_pixels)
        self.header = Header(width, height, len(numbers), None, is_footage=True)

    def read(self) -> Picture:
        # All frames decide together, or the look would flicker.
        pixel_art = all(map(may_be_pixel_art, self._geometries.values())) and has_few_colors(
            map(self._unresized, self._geometries)
        )
        frames = ((places, number) for number, places in places_of(self._edit.numbers).items())
        picture = gather(frames, partial(self._frame, pixel_art), self.header)
        return replace(picture, details=Details(durations=self._edit.durations))

    def _geometry_of(self, number: int) -> Geometry:
        with self._naming(number):
            if hasattr(self._stills[number], "read"):  # It is read again, on another thread.
                self._stills[number] = copy_of(self._stills[number]).read()
            with opened(self._stills[number], self._max_pixels) as frames:
                header, orientation = frames.header, frames.orientation
            if header.frames > 1:
                raise QuantizeError(
                    f"it has {header.frames} frames, and only stills are joined; leave it out"
                )
        size = turned_pair((header.width, header.height), orientation)
        return Geometry.of(self._scaling or Scaling(1), *size)

    def _check_size(self, size: Size) -> None:
        if size != (first := self.geometry.source_size):
            raise QuantizeError(
                "it is {}×{} but the first frame is {}×{}; ".format(*size, *first)
                + "add --resize {}x{} to fit them all to one size".format(*first)
            )

    def _unresized(self, number: int) -> Colors:
        with self._naming(number):
            frame: Colors = read_picture(self._stills[number], self._max_pixels).pixels[0]
        return frame

    def _frame(self, pixel_art: bool, number: int) -> Colors:
        if self._scaling is None:
            frame = self._unresized(number)
        else:
            with self._naming(number), opened(self._stills[number], self._max_pixels) as frames:
                reader = EditedReader(frames, self._settings._replace(timing=Timing()))
                frame = reader.read(pixel_art).pixels[0]
        height, width, _ = frame.shape
        if (width, height) != self._geometries[number].size:  # A PNG may state a turn at its end.
            with self._naming(number):
                raise QuantizeError("a tag after its pixels turns it; save it again, upright")
        spare = self.header.height - height, self.header.width - width, 0
        if any(spare):
            frame = np.pad(frame, [(it // 2, it - it // 2) for it in spare])
        return flatten(frame, self._settings.background)

    @contextmanager
    def _naming(self, number: int) -> Iterator[None]:
        try:
            yield
        except QuantizeError as error:
            still = self._stills[number]
            name = still if isinstance(still, str | os.PathLike) else f"frame {number + 1}"
            raise FrameError(number, str(name), str(error)) from error.__cause__
