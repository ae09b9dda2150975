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
from quantize.read.settings import ReadSettings
from quantize.read.source import Header, Reader

# `max_pixels` counts what is kept. A source frame has to fit it only if it is larger than 8K.
ALLOWED_FRAME_PIXELS = 8192 * 4352


def video_reader(file: IO[bytes], demuxer_name: str, settings: ReadSettings) -> Reader:
    scaling, timing, max_pixels, background = settings
    demuxer = Demuxer(file, demuxer_name, max(max_pixels, ALLOWED_FRAME_PIXELS))
    with demuxer.opened() as stream:
        display, unit = Display(stream), float(stream.time_base)
        first_time = (stream.start_time or 0) * unit
        segments = segments_of(file, stream.id, unit) if demuxer_name == "mov" else []
    check_size(*display.stored_size, 1, demuxer.max_frame_pixels)
    segments = [it._replace(start=max(it.start, first_time)) for it in segments or [Segment()]]
    since, until = -math.inf, math.inf
    if len(segments) == 1:  # Several segments may take their frames from anywhere.
        since, until = (segments[0].track_time(it) for it in (timing.start, timing.end))
    index = demuxer.index(since / unit, until / unit)
    seconds = [time * unit for time in (*index.times, index.end)]
    if not timing.start:  # The first frames may lack their keyframe.
        segments[0] = segments[0]._replace(start=max(segments[0].start, seconds[0]))
    playback = play(segments, seconds)

    geometry = Geometry.of(scaling, *display.size)
    check = partial(check_size, *geometry.size, max_pixels=max_pixels)
    numbers, durations = edit(playback.times, timing, check, MAX_VIDEO_FPS)
    header = Header(*geometry.size, len(numbers), None, is_footage=True)

    def decoded() -> Placed:
        """Each segment of an edit list is decoded by itself."""
        by_segment: dict[int, dict[int, list[int]]] = defaultdict(dict)
        for number, places in places_of(numbers).items():
            segment, frame = playback.frames[number]
            by_segment[segment][index.times[frame]] = places
        for places_by_time in by_segment.values():
            yield from decode(demuxer, index, places_by_time)

    def read() -> Picture:
        with closing(decoded()) as frames:
            picture = gather(frames, Converter(geometry, display, background), header)
        return replace(picture, details=Details(durations=durations, is_video=True))

    return Reader(header, read, geometry)
