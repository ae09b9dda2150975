"""Choose the reader for a source: an image, a video or a list of stills."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from quantize.color.frames import is_long
from quantize.errors import QuantizeError
from quantize.read.opening import open_file
from quantize.read.reading import explaining, opened, read_frames
from quantize.read.settings import ReadSettings, Timing
from quantize.read.signatures import demuxer_at
from quantize.read.source import OpenFile, Reader, Source

_NO_PYAV = "video needs an extra decoder; run: pip install 'quantize-image[video]'"


def is_list(source: object) -> bool:
    """Whether the source is several images. Bytes, arrays and files are iterable too."""
    is_one = isinstance(source, str | bytes | bytearray | memoryview | np.ndarray)
    return isinstance(source, Iterable) and not is_one and not hasattr(source, "read")


def is_video(path: Path) -> bool:
    with open_file(path) as file:
        return demuxer_at(file) is not None


@contextmanager
def reader_of(source: Source, settings: ReadSettings) -> Iterator[Reader]:
    """Whatever a decoder raises within the block becomes one line."""
    image: Any = source
    with ExitStack() as stack:
        stack.enter_context(explaining("image", settings.max_pixels))
        if is_list(source):
            from quantize.read.animation.stills import stills_reader

            yield stills_reader(_listed(image), settings)
            return
        if not isinstance(source, np.ndarray | Image.Image):
            file = stack.enter_context(open_file(source))
            if demuxer := demuxer_at(file):
                try:
                    import av  # noqa: F401
                except ImportError:
                    raise QuantizeError(_NO_PYAV) from None
                from quantize.read.animation.video import video_reader

                with explaining("video", settings.max_pixels):
                    yield video_reader(file, demuxer, settings)
                return
            image = OpenFile(file)
        is_edited = settings.scaling is not None or settings.timing != Timing()
        frames = stack.enter_context(opened(image, settings.max_pixels, keeps_all=not is_edited))
        header = frames.header
        spools = isinstance(image, OpenFile) and is_long(header.frames, header.height, header.width)
        if is_edited or settings.background or spools:
            from quantize.read.edited import edited_reader

            yield edited_reader(frames, settings)
        else:
            yield Reader(header, lambda: read_frames(frames, image))


def _listed(images: Iterable[Any]) -> list[Any]:
    """A generator may draw each frame on the same array or image, so those are copied."""
    if isinstance(images, Sequence):
        return list(images)
    return [it.copy() if isinstance(it, np.ndarray | Image.Image) else it for it in images]
