"""Apply an MP4's edit list, which says what parts of a track play, in what order and how fast.

FFmpeg can apply it too, but with B-frames it misplaces the cuts by a few frames, and it ignores
the speeds. All times here are in seconds.
"""

import math
import struct
from collections.abc import Sequence
from typing import IO, NamedTuple

from quantize.read.animation.containers import movie_box
from quantize.read.animation.timeline import trimmed
from quantize.read.formats.boxes import children, find_box

# An entry's duration, start and speed, in versions 0 and 1 of the list.
_ENTRIES = struct.Struct(">Iii"), struct.Struct(">Qqi")
# The stored value of normal speed.
_NORMAL_SPEED = 1 << 16
# This exceeds the rounding error in a sum of times, which must not cut a last frame short.
_EPSILON = 1e-10


class Segment(NamedTuple):
    start: float = -math.inf  # Its time in the track.
    duration: float = math.inf  # How long it plays, at its speed.
    speed: float = 1
    pause: float = 0  # For how long its last frame then stays.

    def track_time(self, played: float) -> float:
        """The time in the track after the segment has played for so long."""
        return self.start + min(played, self.duration) * self.speed


class Playback(NamedTuple):
    frames: list[tuple[int, int]]  # The number of a segment, and that of a frame in the track.
    times: list[float]  # When each begins to play, then when the last ends.


def segments_of(file: IO[bytes], track_id: int, track_unit: float) -> list[Segment]:
    """Empty if the track has no edit list. A pause before the first segment is left out."""
    movie = movie_box(file)
    tracks = (box for name, box in children(movie) if name == b"trak")
    track = next((it for it in tracks if _after_dates(find_box(it, b"tkhd")) == track_id), None)
    if not track or not (table := find_box(track, b"edts", b"elst")):
        return []
    entry, ticks = _ENTRIES[table[0]], _after_dates(find_box(movie, b"mvhd")) or 1
    segments: list[Segment] = []
    entries = table[8:][: int.from_bytes(table[4:8]) * entry.size]
    for duration, start, speed in entry.iter_unpack(entries):
        if speed < 0:
            raise ValueError("its edit list plays backward")
        if start >= 0:
            segments.append(Segment(start * track_unit, duration / ticks, speed / _NORMAL_SPEED))
        elif segments:
            segments[-1] = segments[-1]._replace(pause=segments[-1].pause + duration / ticks)
    # A file in fragments has its list written before its length is known.
    if segments and (find_box(movie, b"mvex") or not segments[-1].duration):
        segments[-1] = segments[-1]._replace(duration=math.inf, speed=segments[-1].speed or 1)
    return [segment for segment in segments if segment.duration]


def play(segments: Sequence[Segment], times: Sequence[float]) -> Playback:
    """`times` has the start of each of the track's frames, then the end of the last."""
    frames, begins, clock, end = [], [], 0.0, 0.0
    for number, segment in enumerate(segments):
        if segment.start >= times[-1]:
            continue
        stop = min(segment.track_time(math.inf) + _EPSILON, times[-1])
        for frame, time in trimmed(times, segment.start, stop).items():
            frames.append((number, frame))
            begins.append(clock + (time - segment.start) / (segment.speed or 1))
        end = clock + (
            (stop - segment.start) / segment.speed if segment.speed else segment.duration
        )
        clock += segment.duration + segment.pause
    if not frames:
        raise EOFError("its edit list shows no frame")
    # Rounding errors must not decide on which side of a trim a frame falls.
    return Playback(frames, [round(time, 9) for time in (*begins, end)])


def _after_dates(header: memoryview) -> int:
    """A movie's ticks a second, or a track's ID. The dates before it are longer in version 1."""
    return int.from_bytes(header[20:24] if header[0] else header[12:16])
