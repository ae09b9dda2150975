"""Join a list of still images into an animation. They are decoded on all threads."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from quantize.color.picture import Details, Picture
from quantize.color.pixels import Colors
from quantize.errors import FrameError, QuantizeError
from quantize.read.animation.gathering import gather, places_of
from quantize.read.animation.timeline import edit_untimed
from quantize.read.edited import edited_reader
from quantize.read.metadata import turned_pair
from quantize.read.opening import copy_of
from quantize.read.reading import check_size, opened, read_picture
from quantize.read.resize.background import flatten
from quantize.read.resize.geometry import Geometry
from quantize.read.resize.resampling import has_few_colors, may_be_pixel_art
from quantize.read.settings import ReadSettings, Timing
from quantize.read.source import Header, ImageSource, Reader


def stills_reader(stills: list[Any], settings: ReadSettings) -> Reader:
    scaling, timing, max_pixels, background = settings
    if not stills:
        raise QuantizeError("the list has no images; give at least one frame")
    numbers, durations = edit_untimed(len(stills), timing, lambda count: None)
    geometries: dict[int, Geometry] = {}
    for number in numbers:
        with _naming(stills, number):
            if hasattr(stills[number], "read"):  # It is read again, on another thread.
                stills[number] = copy_of(stills[number]).read()
            size = _upright_size(stills[number], max_pixels)
            geometries[number] = Geometry.of(scaling, *size)
            # Frames that are fitted to a size may differ in shape. Each is then centered.
            first = geometries[numbers[0]].source_size
            if size != first and (scaling is None or scaling.factor):
                raise QuantizeError(
                    "it is {}×{} but the first frame is {}×{}; ".format(*size, *first)
                    + "add --resize {}x{} to fit them all to one size".format(*first)
                )
    width, height = np.max([it.size for it in geometries.values()], axis=0).tolist()
    check_size(width, height, len(numbers), max_pixels)
    header = Header(width, height, len(numbers), None, is_footage=True)

    def unresized(number: int) -> Colors:
        with _naming(stills, number):
            frame: Colors = read_picture(stills[number], max_pixels).pixels[0]
        return frame

    def finished(number: int, pixel_art: bool) -> Colors:
        if scaling is None:
            return flatten(unresized(number), background)
        with _naming(stills, number), opened(stills[number], max_pixels) as frames:
            reader = edited_reader(frames, settings._replace(timing=Timing()), pixel_art)
            frame = reader.read().pixels[0]
        spare = height - frame.shape[0], width - frame.shape[1], 0
        return flatten(np.pad(frame, [(it // 2, it - it // 2) for it in spare]), background)

    def read() -> Picture:
        # All frames decide together, or the look would flicker.
        is_enlarged = all(map(may_be_pixel_art, geometries.values()))
        pixel_art = is_enlarged and has_few_colors(map(unresized, geometries))
        frames = ((places, number) for number, places in places_of(numbers).items())
        picture = gather(frames, lambda number: finished(number, pixel_art), header)
        return replace(picture, details=Details(durations=durations))

    return Reader(header, read, geometries[numbers[0]])


def _upright_size(still: ImageSource, max_pixels: int) -> tuple[int, int]:
    with opened(still, max_pixels) as frames:
        header = frames.header
    if header.frames > 1:
        raise QuantizeError(
            f"it has {header.frames} frames, and only stills are joined; leave it out"
        )
    return turned_pair((header.width, header.height), frames.orientation)


@contextmanager
def _naming(stills: list[ImageSource], number: int) -> Iterator[None]:
    try:
        yield
    except QuantizeError as error:
        still = stills[number]
        name = still if isinstance(still, str | os.PathLike) else f"frame {number + 1}"
        raise FrameError(number, str(name), str(error)) from error.__cause__
