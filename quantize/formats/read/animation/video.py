"""Read a video through PyAV.

The packets are listed first, which is quick. Their times say which frames are kept, so a video that
is cut or too large is refused before any decoding, and frames that are not kept cost little.

FFmpeg gets an open file and the name of one demuxer, and is allowed no protocol. So it cannot open
a file or an address that the video names.
"""

from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain, dropwhile
from typing import IO, Any, NamedTuple, cast

import av
from av.container import InputContainer
from av.stream import Discard, Disposition
from av.video.codeccontext import VideoCodecContext

from quantize.errors import QuantizeError
from quantize.formats.picture import Details, Header, Picture
from quantize.formats.read.animation.containers import CUT_SHORT, check_whole
from quantize.formats.read.animation.conversion import Converter, orientation_of
from quantize.formats.read.animation.gathering import gather, places_of
from quantize.formats.read.animation.timeline import edit
from quantize.formats.read.metadata import turned_pair
from quantize.formats.read.reading import check_size
from quantize.formats.resize.geometry import Geometry
from quantize.jit.threads import raise_if_abandoned, thread_count
from quantize.options import DEFAULT_FPS, MAX_VIDEO_FPS, Scaling, Timing

# `max_pixels` counts what is kept. A source frame has to fit it only if it is larger than 8K.
ALLOWED_FRAME_PIXELS = 8192 * 4352
# Each decoding thread holds frames of its own, and more than this many add little speed.
MAX_DECODING_THREADS = 8
# No codec stores a frame after more than this many that are shown later.
MAX_REORDERING = 16

# FFmpeg's own VP8 and VP9 decoders leave out the alpha plane.
_ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}
# These have packets that show nothing new, and so give no frame. So does a second field.
_HIDES_FRAMES = ("vp8", "mpeg4")
# Field orders: unknown, and progressive.
_WHOLE_FRAMES = (0, 1)


class _Index(NamedTuple):
    """The frames around the part that is wanted, in the stream's own unit of time."""

    stamps: list[int]  # In the order of display.
    end: int
    keyframes: list[int]


class VideoReader:
    def __init__(
        self,
        file: IO[bytes],
        demuxer: str,
        scaling: Scaling | None,
        timing: Timing,
        max_pixels: int,
    ) -> None:
        self._file, self._demuxer = file, demuxer
        self._frame_limit = max(max_pixels, ALLOWED_FRAME_PIXELS)
        with self._opened() as stream:
            codec = stream.codec_context
            check_size(codec.width, codec.height, 1, self._frame_limit)
            self._orientation = orientation_of(codec.coded_side_data.get("display_matrix"))
            width = max(round(codec.width * float(stream.sample_aspect_ratio or 1)), 1)
            displayed = turned_pair((width, codec.height), self._orientation)
            origin, unit = stream.start_time or 0, float(stream.time_base)
        if not min(displayed):
            raise ValueError("its frames have no size")
        self._index = self._list_packets(origin + timing.start / unit, origin + timing.end / unit)
        if not timing.start:
            origin = self._index.stamps[0]
        times = [(stamp - origin) * unit for stamp in (*self._index.stamps, self._index.end)]

        self.geometry = Geometry.of(scaling or Scaling(1), *displayed)
        check = partial(check_size, *self.geometry.size, max_pixels=max_pixels)
        self._edit = edit(times, timing, check, MAX_VIDEO_FPS)
        self.header = Header(*self.geometry.size, len(self._edit.numbers), None, is_footage=True)

    def read(self) -> Picture:
        places = places_of([self._index.stamps[number] for number in self._edit.numbers])
        with closing(self._wanted_frames(places)) as frames:
            picture = gather(frames, Converter(self.geometry, self._orientation), self.header)
        return replace(picture, details=Details(durations=self._edit.durations, is_video=True))

    @contextmanager
    def _opened(self) -> Iterator[av.VideoStream]:
        self._file.seek(0)
        options = {"protocol_whitelist": "none", "max_pixels": str(self._frame_limit)}
        with av.open(self._file, "r", self._demuxer, options) as container:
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
    def _packets(self, since: float) -> Iterator[tuple[av.VideoStream, Iterator[Any]]]:
        """The packets that can be decoded, from a keyframe no later than `since`, if any is."""
        for seeks in (True, False):  # An index goes by decoding time, so a seek may land too late.
            with self._opened() as stream:
                container = cast(InputContainer, stream.container)
                seeks &= since > (stream.start_time or 0) and len(stream.index_entries) > 1
                if seeks:
                    container.seek(min(int(since), 1 << 62), stream=stream)
                packets = (packet for packet in container.demux(stream) if packet.size)
                first = next(dropwhile(lambda packet: not packet.is_keyframe, packets), None)
                if first is not None and not (seeks and _stamp(first) > since):
                    # A frame that is shown before its keyframe refers to the one before that.
                    start = _stamp(first)
                    yield stream, chain([first], (it for it in packets if _stamp(it) >= start))
                    return
        raise EOFError("it has no keyframe")

    def _list_packets(self, since: float, until: float) -> _Index:
        lengths: dict[int, int] = {}  # By time.
        keyframes, later, first_byte, last_byte = [], 0, None, 0
        with self._packets(since) as (stream, packets):
            for packet in packets:
                raise_if_abandoned()
                if packet.is_corrupt:
                    raise EOFError(CUT_SHORT)
                stamp, position = _stamp(packet), packet.pos or last_byte
                first_byte, last_byte = first_byte or position, position + packet.size
                if packet.is_keyframe:
                    keyframes.append(stamp)
                if not packet.is_discard:  # An edit list hides it.
                    lengths[stamp] = packet.duration or 0
                if (later := later + (stamp > until)) > MAX_REORDERING:
                    break
            usual = 1 / (float(stream.guessed_rate or DEFAULT_FPS) * float(stream.time_base))
        used = range(first_byte or 0, last_byte)
        check_whole(self._file, self._demuxer, used, is_to_end=later <= MAX_REORDERING)
        if not (stamps := sorted(lengths)):
            raise EOFError("it has no frame")
        return _Index(stamps, stamps[-1] + (lengths[stamps[-1]] or max(round(usual), 1)), keyframes)

    def _wanted_frames(
        self, places: dict[int, list[int]]
    ) -> Generator[tuple[list[int], av.VideoFrame], None, None]:
        """Each frame whose time is in `places`, with its places."""
        waiting, keyframes = sorted(places, reverse=True), self._index.keyframes
        keyframe = max((it for it in keyframes if it <= waiting[-1]), default=keyframes[0])
        with self._packets(keyframe) as (stream, packets):
            codec, shown = stream.codec_context, None
            has_fields = codec.field_order not in _WHOLE_FRAMES
            may_lack_frames = has_fields or codec.name in _HIDES_FRAMES
            # Only in H.264 is it certain that no frame needs one that is marked as unreferenced.
            skips = codec.name == "h264" and not has_fields
            decoder = self._decoder(stream)
            for packet in chain(dropwhile(lambda it: _stamp(it) < keyframe, packets), [None]):
                raise_if_abandoned()
                if skips and packet is not None:
                    decoder.skip_frame = "DEFAULT" if _stamp(packet) in places else "NONREF"
                for frame in decoder.decode(packet):
                    stamp = _stamp(frame)
                    if (frame.is_corrupt or frame.decode_error_flags) and stamp >= keyframe:
                        raise ValueError("a frame has errors")
                    while waiting and waiting[-1] <= stamp:
                        is_missing = waiting[-1] < stamp
                        if is_missing and not may_lack_frames:
                            raise ValueError("a frame is missing")
                        yield places[waiting.pop()], (shown or frame) if is_missing else frame
                    if not waiting:
                        return
                    shown = frame
            if shown is None or not may_lack_frames:
                raise EOFError("its last frames are missing")
            yield [place for stamp in waiting for place in places[stamp]], shown

    def _decoder(self, stream: av.VideoStream) -> VideoCodecContext:
        decoder = stream.codec_context
        tags = {name.lower(): value for name, value in stream.metadata.items()}
        if tags.get("alpha_mode") == "1" and decoder.name in _ALPHA_DECODERS:
            stated, name = decoder, _ALPHA_DECODERS[decoder.name]
            decoder = cast(VideoCodecContext, av.CodecContext.create(name, "r"))
            for tag in ("colorspace", "color_range", "color_primaries", "color_trc"):
                setattr(decoder, tag, getattr(stated, tag))
        # H.264 marks the frames that it patched up, and would also stop at a harmless flaw.
        checks = "crccheck" if decoder.name == "h264" else "crccheck+explode"
        decoder.options = {"err_detect": checks, "max_pixels": self._frame_limit}
        decoder.thread_count = min(thread_count(), MAX_DECODING_THREADS)
        decoder.thread_type = "AUTO"
        return decoder


def _stamp(timed: Any) -> int:
    """When a packet or a frame is shown."""
    stamp: int | None = timed.dts if timed.pts is None else timed.pts
    if stamp is None:
        raise ValueError("a frame has no time")
    return stamp
