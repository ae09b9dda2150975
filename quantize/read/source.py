"""What can be read, and what is known of it before it is decoded."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import IO, TYPE_CHECKING, Any, NamedTuple, TypeAlias

from numpy.typing import NDArray
from PIL import Image

from quantize.choices import FormatName
from quantize.color.picture import Picture
from quantize.errors import QuantizeError

if TYPE_CHECKING:
    from quantize.read.resize.geometry import Geometry


@dataclass(frozen=True)
class OpenFile:
    """A source that is a seekable file of our own, which need not be copied."""

    file: IO[bytes]

    def __reduce__(self) -> tuple[Any, ...]:
        """To another process it goes as its contents."""
        self.file.seek(0)
        return bytes, (self.file.read(),)


ImageSource: TypeAlias = (
    "str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes] | Image.Image "
    "| NDArray[Any] | OpenFile"
)
Source: TypeAlias = "ImageSource | Iterable[ImageSource]"  # Several are an animation's frames.


@dataclass(frozen=True)
class Header:
    """The size of an input, known without decoding it. Turning it upright may swap the sides."""

    width: int
    height: int
    frames: int
    source_format: FormatName | None
    is_footage: bool = False  # Whether it is a video, or stills that were joined.

    def check_page(self, place: int, size: tuple[int, int]) -> None:
        """Refuse a page, counted from 0, whose size is not that of the first."""
        if size != (self.width, self.height):
            raise QuantizeError(
                f"its pages differ in size (page {place + 1} is {size[0]}×{size[1]}, "
                f"not {self.width}×{self.height}); split it into one file a page"
            )


class Reader(NamedTuple):
    """A source that has been checked as far as it can be without decoding."""

    header: Header  # It describes what is kept, after any resizing and trimming.
    read: Callable[[], Picture]
    geometry: "Geometry | None" = None  # None if the source is read as it is stored.
