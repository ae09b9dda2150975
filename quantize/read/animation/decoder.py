"""Decode the frames of a video that are kept. Any damage that the decoder meets is an error."""

import math
from bisect import bisect_right
from collections import deque
from collections.abc import Generator, Iterator
from itertools import chain, dropwhile
from typing import cast

import av
from av.video.codeccontext import VideoCodecContext

from quantize.jit.threads import thread_count
from quantize.read.animation.conversion import Decoded
from quantize.read.animation.demuxing import Demuxer, Index, Packets, decodable

# Each decoding thread holds frames of its own, and more than this many add little speed.
MAX_DECODING_THREADS = 8
# So many keyframes are tried as a start, before decoding starts from the beginning of the file.
KEYFRAME_ATTEMPTS = 3

# FFmpeg's own VP8 and VP9 decoders leave out the alpha plane.
_ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}
# These codecs have packets that show nothing new, and so give no frame.
_SKIPPING_CODECS = ("vp8", "mpeg4")
# These field orders are "unknown" and "progressive".
_NOT_INTERLACED = (0, 1)

Placed = Generator[tuple[list[int], Decoded], None, None]


class _MissingStartError(ValueError):
    """Decoding from this keyframe does not give the first frame that is wanted."""


def decode(demuxer: Demuxer, index: Index, places: dict[int, list[int]]) -> Placed:
    """Each frame whose time is in `places`, with its places.

    What a container calls a keyframe may not be a whole picture. With intra refresh, it only
    begins one. So if the nearest keyframe fails, an earlier one is tried.
    """
    earlier = index.keyframes[: bisect_right(index.keyframes, min(places))]
    for keyframe in [*reversed(earlier[-KEYFRAME_ATTEMPTS:]), None]:
        with demuxer.packets(-math.inf if keyframe is None else keyframe) as (stream, packets):
            try:
                yield from _Decoder(demuxer, stream, index, places).run(packets, keyframe)
                return
            except _MissingStartError:
                if keyframe is None:
                    raise


class _Decoder:
    def __init__(
        self, demuxer: Demuxer, stream: av.VideoStream, index: Index, places: dict[int, list[int]]
    ) -> None:
        self._times, self._places = index.times, places
        self._has_presentation_times = demuxer.has_presentation_times
        stated = stream.codec_context
        self._is_h264 = stated.name == "h264"
        # A second field is a packet of its own, but gives no frame.
        self._has_frame_per_packet = (
            demuxer.has_presentation_times
            and stated.field_order in _NOT_INTERLACED
            and stated.name not in _SKIPPING_CODECS
        )
        # The container's pixel aspect wins if it overrides the codec's, which may change midway.
        aspect = float(stream.sample_aspect_ratio or 1)
        self._fixed_aspect = aspect if aspect != float(stated.sample_aspect_ratio or 1) else None
        self._aspects = {(stated.width, stated.height): aspect}  # The key is a frame's size.
        self._codec = _codec_for(stream, demuxer.max_frame_pixels)

    def run(self, packets: Packets, keyframe: int | None) -> Placed:
        """Decode from `keyframe`, or else from the first packet."""
        if keyframe is not None:
            packets = dropwhile(lambda packet: packet.pts != keyframe, packets)
        frames = self._frames(packets)
        if (first := next(frames, None)) is None:
            raise _MissingStartError("no frame can be decoded")
        waiting, (time, shown) = deque(sorted(self._places)), first
        is_late, is_whole = time > waiting[0], shown.frame.key_frame
        # Without a whole picture to start from, H.264 holds frames back, and others show gray.
        if keyframe is not None and (is_late or not (is_whole or self._is_h264)):
            raise _MissingStartError
        if is_late and is_whole and self._has_frame_per_packet:
            raise ValueError("its first frames are missing")
        # A file that was cut during an intra refresh starts with the first picture that it has.
        while waiting and waiting[0] < time:
            yield self._places[waiting.popleft()], shown
        for time, decoded in chain([first], frames):
            while waiting and waiting[0] <= time:
                is_missing = waiting[0] < time
                if is_missing and self._has_frame_per_packet:
                    raise ValueError("a frame is missing")
                yield self._places[waiting.popleft()], shown if is_missing else decoded
            if not waiting and not self._has_frame_per_packet:
                return
            shown = decoded
        if waiting and self._has_frame_per_packet:
            raise EOFError("its last frames are missing")
        for time in waiting:
            yield self._places[time], shown

    def _frames(self, packets: Packets) -> Iterator[tuple[int, Decoded]]:
        """Each frame with its time."""
        time = self._times[0] - 1
        for packet in chain(self._prepared(packets), [None]):
            for frame in self._codec.decode(packet):
                if frame.is_corrupt or frame.decode_error_flags:
                    raise ValueError("a frame has errors")
                stated = frame.pts if self._has_presentation_times else frame.dts
                time = self._time_after(time) if stated is None else stated
                yield time, Decoded(frame, self._aspect_of(frame))

    def _prepared(self, packets: Packets) -> Packets:
        """The packets up to the last one that is needed, with the codec set up for each."""
        unread = set(self._places)
        recent_times: deque[int] = deque(maxlen=self._codec.reorder_depth + 1)
        for packet in decodable(packets):
            if packet.is_corrupt:
                raise ValueError("a part of a frame is missing")
            if not self._has_presentation_times:
                # The frame that a packet pushes out of the codec gets that packet's `dts`. Frames
                # come out in presentation order, but late by the depth of reordering.
                recent_times.append(packet.pts)
                packet.dts = recent_times[0]
            elif self._is_h264 and self._has_frame_per_packet:
                # Only in H.264 is it certain that no frame needs one marked as unreferenced.
                self._codec.skip_frame = "DEFAULT" if packet.pts in self._places else "NONREF"
            unread.discard(packet.pts)
            yield packet
            if not unread and self._has_frame_per_packet:
                return

    def _time_after(self, time: int) -> int:
        return self._times[min(bisect_right(self._times, time), len(self._times) - 1)]

    def _aspect_of(self, frame: av.VideoFrame) -> float:
        """PyAV has no aspect for a frame, so the codec's is noted when a new size first appears."""
        aspect = float(self._fixed_aspect or self._codec.sample_aspect_ratio or 1)
        return self._aspects.setdefault((frame.width, frame.height), aspect)


def _codec_for(stream: av.VideoStream, max_frame_pixels: int) -> VideoCodecContext:
    codec = stream.codec_context
    tags = {name.lower(): value for name, value in stream.metadata.items()}
    if tags.get("alpha_mode") == "1" and codec.name in _ALPHA_DECODERS:
        codec = cast(VideoCodecContext, av.CodecContext.create(_ALPHA_DECODERS[codec.name], "r"))
    # H.264 marks the frames that it conceals errors in, and `explode` would stop at harmless flaws.
    checks = "crccheck" if codec.name == "h264" else "crccheck+explode"
    codec.options = {"err_detect": checks, "max_pixels": max_frame_pixels}
    codec.thread_count = min(thread_count(), MAX_DECODING_THREADS)
    codec.thread_type = "AUTO"
    return codec
