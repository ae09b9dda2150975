"""Read a video's packets, and list when each frame is shown. Times are in the stream's own unit.

FFmpeg gets an open file and the name of one demuxer, and is allowed no protocol. So it cannot open
a file or an address that the video names.
"""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, dropwhile
from typing import IO, Any, NamedTuple, cast

import av
from av.container import InputContainer
from av.stream import Discard, Disposition

from quantize.choices import DEFAULT_FPS
from quantize.errors import QuantizeError
from quantize.jit.threads import raise_if_abandoned
from quantize.read.animation.containers import check_whole

# No codec stores a frame after more than this many that are shown later.
MAX_REORDERING = 16
# Packets are listed from this many seconds early, so that decoding can start a keyframe sooner.
PREROLL_SECONDS = 10
# In an MPEG stream, a gap of more seconds than this is a new clock and not a pause, as in FFmpeg.
MAX_GAP_SECONDS = 10

# These demuxers have no presentation time for every frame, so their decoding times stand in.
_IN_DECODING_ORDER = ("avi", "asf", "mpeg", "mpegvideo")
# These streams may be joined end to end, and the clock then restarts.
_MPEG_STREAMS = ("mpegts", "mpeg", "mpegvideo")
# These containers have an index that gives a packet the same time after a seek as without one.
_SEEKABLE = ("mov", "matroska", "avi", "yuv4mpegpipe")

Packets = Iterator[Any]


class Index(NamedTuple):
    """The times of the frames around the part that is wanted, in presentation order."""

    times: list[int]
    end: int
    keyframes: list[int]


@dataclass(frozen=True)
class Demuxer:
    file: IO[bytes]
    name: str
    max_frame_pixels: int

    @property
    def has_presentation_times(self) -> bool:
        return self.name not in _IN_DECODING_ORDER

    @contextmanager
    def opened(self) -> Iterator[av.VideoStream]:
        self.file.seek(0)
        options = {
            "protocol_whitelist": "none",
            "max_pixels": str(self.max_frame_pixels),
            "ignore_editlist": "1",  # `edit_lists` applies it.
        }
        with av.open(self.file, "r", self.name, options) as container:
            stream = container.streams.best("video")
            if not isinstance(stream, av.VideoStream) or (
                stream.disposition & Disposition.attached_pic
            ):
                raise QuantizeError("the file has no video track; give a video or an image")
            if stream.cctx is None:
                raise QuantizeError("its codec cannot be decoded; convert the video to H.264")
            for other in container.streams:
                other.discard = Discard.default if other is stream else Discard.all
            yield stream

    @contextmanager
    def packets(self, since: float) -> Iterator[tuple[av.VideoStream, Packets]]:
        """The packets from a keyframe no later than `since`, or else from the first keyframe."""
        for may_seek in (True, False):  # A seek may land too late.
            with self.opened() as stream:
                has_sought = may_seek and self.name in _SEEKABLE and _seek(stream, since)
                packets = self._timed(stream)
                first = next(dropwhile(lambda packet: not packet.is_keyframe, packets), None)
                if first is not None and not (has_sought and first.pts > since):
                    yield stream, chain([first], packets)
                    return
        raise EOFError("it has no keyframe")

    def index(self, since: float, until: float) -> Index:
        """List the frames from `since` to `until`, and check that the container is whole."""
        durations: dict[int, int] = {}  # The key is a frame's time.
        keyframes = []
        later_frames = first_byte = last_byte = 0
        with self.packets(since) as (stream, packets):
            for packet in decodable(packets):
                position = packet.pos or last_byte
                last_byte = position + packet.size
                if packet.is_keyframe:
                    keyframes.append(packet.pts)
                    if packet.pts <= since:
                        first_byte = position
                durations[packet.pts] = packet.duration or 0
                later_frames += packet.pts > until
                if later_frames > MAX_REORDERING:
                    break
            usual_duration = _ticks(stream, 1 / float(stream.guessed_rate or DEFAULT_FPS))
            is_to_end = later_frames <= MAX_REORDERING
            check_whole(self.file, self.name, range(first_byte, last_byte), is_to_end)
            if self.name == "mov" and is_to_end:
                _check_sample_table(stream, last_byte)
        times = sorted(durations)
        return Index(times, times[-1] + (durations[times[-1]] or usual_duration), sorted(keyframes))

    def _timed(self, stream: av.VideoStream) -> Packets:
        """The packets that hold data, each with a time in `pts`."""
        packets: Packets = cast(InputContainer, stream.container).demux(stream)
        packets = (packet for packet in packets if packet.size)
        if self.name in _MPEG_STREAMS:
            packets = self._on_one_clock(stream, packets)
        if self.name == "mpegts":
            packets = _with_joints_unmarked(packets)
        for packet in packets:
            raise_if_abandoned()
            if packet.pts is None or not self.has_presentation_times:
                packet.pts = packet.dts
            if packet.pts is None:
                raise ValueError("a frame has no time")
            yield packet

    def _on_one_clock(self, stream: av.VideoStream, packets: Packets) -> Packets:
        """Wherever the clock restarts, shift the times so that they go on from the last frame."""
        longest_gap = _ticks(stream, MAX_GAP_SECONDS)
        # Where most times are FFmpeg's estimates, a small step back is only its error.
        longest_step_back = 0 if self.has_presentation_times else longest_gap
        end, shift, previous, duration = stream.start_time or 0, 0, None, 0
        for packet in packets:
            dts = (previous or 0) + duration if packet.dts is None else packet.dts
            pts = packet.pts if self.has_presentation_times and packet.pts is not None else dts
            if previous is None or not -longest_step_back <= dts - previous <= longest_gap:
                shift = end - pts
            packet.pts, packet.dts = pts + shift, dts + shift
            if not self.has_presentation_times and packet.dts <= end - duration:
                packet.pts = packet.dts = end
            previous, duration = dts, packet.duration or duration or 1
            end = max(end, packet.pts + duration)
            yield packet


def decodable(packets: Packets) -> Packets:
    """Leave out the frames that are shown before the first, since they refer to earlier ones."""
    start = None
    for packet in packets:
        start = packet.pts if start is None else start
        if packet.pts >= start:
            yield packet


def _with_joints_unmarked(packets: Packets) -> Packets:
    """Where transport streams were joined, a counter restarts, which FFmpeg takes for a loss.

    It then marks one of the two packets before the next stream's first keyframe as corrupt.
    """
    held: deque[Any] = deque()
    for packet in packets:
        if packet.is_keyframe:
            for earlier in held:
                earlier.is_corrupt = False
        held.append(packet)
        if len(held) > 2:
            yield held.popleft()
    yield from held


def _check_sample_table(stream: av.VideoStream, last_byte: int) -> None:
    """FFmpeg silently ends an MP4 at the first entry of this table that makes no sense."""
    samples = stream.index_entries
    last = samples[len(samples) - 1]
    if len(samples) < stream.frames or (last.size and last.pos + last.size != last_byte):
        raise ValueError("its index lists frames that it does not hold")


def _seek(stream: av.VideoStream, time: float) -> bool:
    """Go to a keyframe well before `time`, if there may be one. Returns whether it did."""
    target = min(time, 1 << 62) - _ticks(stream, PREROLL_SECONDS)
    if target <= (stream.start_time or 0) or len(stream.index_entries) < 2:
        return False
    cast(InputContainer, stream.container).seek(int(target), stream=stream)
    return True


def _ticks(stream: av.VideoStream, seconds: float) -> int:
    return max(round(seconds / float(stream.time_base)), 1)
