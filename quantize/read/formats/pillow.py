"""The frames of an image that Pillow has opened: most formats, and any image of a caller's."""

from collections.abc import Generator, Iterator
from dataclasses import replace
from typing import IO, Any, cast, get_args

from PIL import Image

from quantize.choices import FormatName
from quantize.color.management.tags import ColorTags
from quantize.color.picture import Details
from quantize.color.pixels import Colors
from quantize.errors import QuantizeError
from quantize.read.decoding import decode
from quantize.read.formats.joined import check_single_image
from quantize.read.metadata import dpi_of, orientation_of
from quantize.read.source import Header

# Formats of which only the current frame is read. What Pillow calls frames are other views in MPO
# and HEIF, and layers in PSD. A GIF with several frames goes to a reader of its own.
_ONE_PICTURE = ("MPO", "HEIF", "PSD", "GIF")


class PillowFrames:
    """Given its `file`, the image is ours to change. A caller's image is left as it was."""

    def __init__(self, image: Image.Image, file: IO[bytes] | None = None) -> None:
        self._image, self._file = image, file
        if image.width < 1 or image.height < 1:
            raise QuantizeError("the image has no pixels")
        is_still = image.format in _ONE_PICTURE or not getattr(image, "is_animated", False)
        self._numbers = [image.tell()] if is_still else range(cast(Any, image).n_frames)
        name = (image.format or "").lower()
        format = cast(FormatName, name) if name in get_args(FormatName) else None
        self.header = Header(image.width, image.height, len(self._numbers), format)
        self._durations: list[Any] = []
        self.orientation = orientation_of(image)

    def reduce(self, most: int) -> int:
        """Decode up to `most` times smaller, if the format can. Returns the factor it takes."""
        image, (width, height) = self._image, self._image.size
        if most < 2 or not self._file or image.format != "JPEG":
            return 1
        drafted = image.draft(None, (width // most, height // most))
        self.header = replace(self.header, width=image.width, height=image.height)
        # The box is the whole picture in reduced pixels, the last of which may be partial.
        return round(width / drafted[1][2]) if drafted else 1

    def decode(self, canvases: Iterator[Colors]) -> Generator[Colors, None, None]:
        image, start = self._image, self._image.tell()
        if self._file:
            check_single_image(self._file, image.format)
        try:
            for place, (canvas, (_, tags)) in enumerate(
                zip(canvases, self.stored_images(), strict=True)
            ):
                self.header.check_page(place, image.size)
                decode(image, canvas, tags, is_ours=self._file is not None)
                # WebP and AVIF report a frame's duration only once it is decoded.
                self._durations.append(image.info.get("duration"))
                yield canvas
        finally:
            if not self._file and image.tell() != start:
                image.seek(start)

    def stored_images(self) -> Iterator[tuple[Image.Image, ColorTags]]:
        for number in self._numbers:
            if number != self._image.tell():
                self._image.seek(number)
            yield self._image, ColorTags.of(self._image)

    def details(self) -> Details:
        details = Details(self.header.source_format, dpi_of(self._image))
        if len(self._durations) == 1 or None in self._durations:
            return details
        plays = int(self._image.info.get("loop", 0))
        return replace(details, durations=tuple(map(float, self._durations)), plays=plays)
