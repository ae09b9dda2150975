"""Read a video through PyAV.

The packets are listed first, which is quick. Their times say which frames are kept, so a video that
is cut or too large is refused before any decoding, and frames that are not kept cost little.
"""

import math
from collections import defaultdict
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import IO

from quantize.choices import MAX_VIDEO_FPS
from quantize.color.picture import Details, Picture
from quantize.read.animation.conversion import Converter, Display
from quantize.read.animation.decoder import Placed, decode
from quantize.read.animation.demuxing import Demuxer
from quantize.read.animation.edit_lists import Segment, play, segments_of
from quantize.read.animation.gathering import gather, places_of
from quantize.read.animation.timeline import edit
from quantize.read.reading import check_size
from quantize.read.resize.geometry import Geometry
from quantize.read.settings import ReadSettings, Scaling
from quantize.read.source import Header

# `max_pixels` counts what is kept. A source frame has to fit it only if it is larger than 8K.
ALLOWED_FRAME_PIXELS = 8192 * 4352


class VideoReader:
    def __init__(self, file: IO[bytes], demuxer: str, settings: ReadSettings) -> None:
        scaling, timing, max_pixels, self._background = settings
        self._demuxer = Demuxer(file, demuxer, max(max_pixels, ALLOWED_FRAME_PIXELS))
        with self._demuxer.opened() as stream:
            self._display, unit = Display(stream), float(stream.time_base)
            first_time = (stream.start_time or 0) * unit
            segments = segments_of(file, stream.id, unit) if demuxer == "mov" else []
        check_size(*self._display.stored_size, 1, self._demuxer.max_frame_pixels)
        segments = [it._replace(start=max(it.start, first_time)) for it in segments or [Segment()]]
        since, until = -math.inf, math.inf
        if len(segments) == 1:  # Several segments may take their frames from anywhere.
            since, until = (segments[0].track_time(it) for it in (timing.start, timing.end))
        self._index = self._demuxer.index(since / unit, until / unit)
        seconds = [time * unit for time in (*self._index.times, self._index.end)]
        if not timing.start:  # The first frames may lack their keyframe.
            segments[0] = segments[0]._replace(start=max(segments[0].start, seconds[0]))
        self._playback = play(segments, seconds)

        self.geometry = Geometry.of(scaling or Scaling(1), *self._display.size)
        check = partial(check_size, *self.geometry.size, max_pixels=max_pixels)
        self._edit = edit(self._playback.times, timing, check, MAX_VIDEO_FPS)
        self.header = Header(*self.geometry.size, len(self._edit.numbers), None, is_footage=True)

    def read(self) -> Picture:
        with closing(self._frames()) as frames:
            picture = gather(
                frames, Converter(self.geometry, self._display, self._background), self.header
            )
        return replace(picture, details=Details(durations=self._edit.durations, is_video=True))

    def _frames(self) -> Placed:
        """Each segment of an edit list is decoded by itself."""
        segments: dict[int, dict[int, list[int]]] = defaultdict(dict)
        for number, places in places_of(self._edit.numbers).items():
            segment, frame = self._playback.frames[number]
            segments[segment][self._index.times[frame]] = places
        for places_by_time in segments.values():
            yield from decode(self._demuxer, self._index, places_by_time)
