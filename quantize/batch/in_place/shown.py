"""What a file shows, found by decoding it. Only one frame is held at a time."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np

from quantize.batch.in_place.planning import digest_of
from quantize.choices import MAX_COLORS
from quantize.color.buffers import shared_image
from quantize.color.picture import Details
from quantize.color.pixels import Colors, expand, settle_alpha
from quantize.errors import QuantizeError
from quantize.read.metadata import turned_pair, upright
from quantize.read.reading import opened
from quantize.result import Result

# Milliseconds by which a frame may end early or late, since delays are stored rounded.
TIMING_TOLERANCE = 1

Color = tuple[int, ...]  # RGBA.
CLEAR: Color = (0, 0, 0, 0)


@dataclass(frozen=True)
class Shown:
    size: tuple[int, int]  # Width and height, upright.
    frames: tuple[bytes, ...]  # A digest of each one's pixels.
    details: Details
    colors: frozenset[Color] | None = None  # None if there are more than any result has.
    orientation: int = 1  # How the stored frames had to be turned.

    @classmethod
    def in_file(cls, data: bytes, max_pixels: int) -> "Shown":
        digests: list[bytes] = []
        colors: frozenset[Color] | None = frozenset()
        with opened(data, max_pixels, keeps_all=False) as reader:
            header = reader.header
            shape = header.height, header.width, 4
            for frame in reader.decode(np.zeros(shape, np.uint8) for _ in range(header.frames)):
                settle_alpha(frame)
                digests.append(digest_of(upright(frame, reader.orientation).data))
                if colors is not None:
                    colors = _with_colors_of(frame, colors)
            size = turned_pair((header.width, header.height), reader.orientation)
            return cls(size, tuple(digests), reader.details(), colors, reader.orientation)

    @classmethod
    def in_result(cls, result: Result, details: Details) -> "Shown":
        """What the result's file should show, with the timing of its source's `details`."""
        frames = result.indices.reshape(-1, result.height, result.width)
        table = result.palette.rgba.copy()
        settle_alpha(table)
        digests = (digest_of(expand(indices, table).data) for indices in frames)
        return cls((result.width, result.height), tuple(digests), details)

    def plays_like(self, other: "Shown") -> bool:
        """Whether both show the same pixels at the same times."""
        (frames, ends), (other_frames, other_ends) = self._timeline(), other._timeline()
        if (self.size, frames) != (other.size, other_frames):
            return False
        is_on_time = np.allclose(ends, other_ends, rtol=0, atol=TIMING_TOLERANCE)
        return len(frames) == 1 or (is_on_time and self.details.plays == other.details.plays)

    def _timeline(self) -> tuple[list[bytes], list[float]]:
        """Each run of equal frames and when it ends. A writer may store a run as one frame."""
        ends = np.cumsum(self.details.timing(len(self.frames))).tolist()
        following: Iterable[bytes | None] = [*self.frames[1:], None]
        last = [number for number, it in enumerate(following) if it != self.frames[number]]
        return [self.frames[number] for number in last], [ends[number] for number in last]


class Version(NamedTuple):
    """An original, or a file that may replace it."""

    data: bytes
    shown: Shown
    result: Result | None = None  # Only if it was quantized, and not just repacked.

    @classmethod
    def if_it_shows(cls, data: bytes, expected: Shown, max_pixels: int) -> "Version | None":
        """Decode new bytes, and accept them only if they show what is expected."""
        try:
            shown = Shown.in_file(data, max_pixels)
        except QuantizeError:
            return None
        return cls(data, shown) if shown.plays_like(expected) else None


def _with_colors_of(frame: Colors, known: frozenset[Color]) -> frozenset[Color] | None:
    counts = shared_image(frame).getcolors(MAX_COLORS)
    colors = known.union(cast(Color, color) for _, color in counts or ())
    return colors if counts and len(colors) <= MAX_COLORS else None
