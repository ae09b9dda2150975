"""Read the pages of a TIFF.

Pillow sees one page at a time, with only the tags that decide its pixels. Given the whole file, it
drops pages silently at a cut, misreads uncompressed YCbCr, and warns of flaws in any metadata.
"""

import io
from collections.abc import Generator, Iterator
from typing import IO, Any, cast

import numpy as np
from PIL import Image, TiffTags
from PIL.ExifTags import Base as Tag
from PIL.TiffImagePlugin import TiffImageFile

from quantize.color.management.tags import ColorTags
from quantize.color.picture import Details
from quantize.color.pixels import Colors
from quantize.errors import QuantizeError
from quantize.read.decoding import PLANAR, decode, is_planar
from quantize.read.formats.joined import SEVERAL_IMAGES, format_after
from quantize.read.metadata import Directory, turned_pair, upright
from quantize.read.source import Header

# The tags that decide a page's pixels, in the ascending order that a directory must have.
_PIXEL_TAGS = (
    *(Tag.ImageWidth, Tag.ImageLength, Tag.BitsPerSample, Tag.Compression),
    *(Tag.PhotometricInterpretation, Tag.FillOrder, Tag.StripOffsets, Tag.SamplesPerPixel),
    *(Tag.RowsPerStrip, Tag.StripByteCounts, Tag.PlanarConfiguration, Tag.ColorMap),
    *(Tag.TileWidth, Tag.TileLength, Tag.TileOffsets, Tag.TileByteCounts, Tag.ExtraSamples),
    *(Tag.SampleFormat, Tag.JPEGTables, Tag.InterColorProfile),
)
# The tags among them that hold one number.
_SINGLE_VALUED = frozenset(
    {tag for tag in _PIXEL_TAGS if TiffTags.lookup(tag).length == 1}
    - {Tag.JPEGTables, Tag.InterColorProfile}
)
# The tags that say where a page's pixels lie.
_OFFSET_TAGS = (Tag.StripOffsets, Tag.TileOffsets)
# The bit of NewSubfileType that marks a smaller copy of another page.
_THUMBNAIL = 1
# The PhotometricInterpretation of luma and chroma, which ffmpeg writes for video frames.
_YCBCR = 6
# A Compression that Pillow leaves to libtiff.
_PACKBITS = 32773
# The Compression of a page that has none. Pillow decodes those itself, and the rest with libtiff.
_UNCOMPRESSED = 1

# The Compressions that every Pillow decodes: none, fax, LZW, JPEG, Deflate and PackBits.
_COMMON_COMPRESSIONS = (1, 2, 3, 4, 5, 6, 7, 8, 32773, 32946)
# Names for messages, by Compression.
_COMPRESSIONS = {
    **dict.fromkeys((33003, 33005, 34712), "JPEG 2000"),
    **dict.fromkeys((34676, 34677), "LogLuv"),
    **dict.fromkeys((50002, 52546), "JPEG XL"),
    **{34661: "JBIG", 34887: "LERC", 34925: "LZMA", 50000: "Zstandard", 50001: "WebP"},
}
# The name for messages and the number of channels, by PhotometricInterpretation.
_COLOR_MODELS = {
    0: ("inverted gray", 1),
    1: ("gray", 1),
    2: ("RGB", 3),
    3: ("indexed color", 1),
    4: ("transparency mask", 1),
    5: ("CMYK", 4),
    6: ("YCbCr", 3),
    **dict.fromkeys((8, 9, 10), ("Lab", 3)),
    32803: ("camera raw", 1),
    32844: ("LogL", 1),
    32845: ("LogLuv", 3),
    34892: ("camera raw", 3),
}
# Words for messages, by SampleFormat.
_SAMPLE_FORMATS = {2: "signed", 3: "floating-point", 5: "complex", 6: "complex"}


class TiffFrames:
    orientation = 1  # Each page has its own, and is turned as it is decoded.

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._directories = file, _directories(file)
        self.pages = _pages(self._directories)
        self.header = Header(*_upright_size(self.pages[0]), len(self.pages), "tiff")

    def decode(self, canvases: Iterator[Colors]) -> Generator[Colors, None, None]:
        # Only a TIFF counts, since a JPEG at that place would be an EXIF thumbnail.
        if format_after(self._file, max(map(_end_of, self._directories))) == "TIFF":
            raise QuantizeError(SEVERAL_IMAGES)
        for place, page in enumerate(self.pages):
            self.header.check_page(place, _upright_size(page))
        for page, frame in zip(self.pages, canvases, strict=True):
            if page.orientation == 1:
                self._decode(page, frame)
            else:
                stored = np.zeros((*turned_pair(frame.shape[:2], page.orientation), 4), np.uint8)
                self._decode(page, stored)
                upright(stored, page.orientation, frame)
            yield frame

    def stored_images(self) -> Iterator[tuple[Image.Image, ColorTags]]:
        return ((image, ColorTags.of(image)) for image in map(self._open, self.pages))

    def details(self) -> Details:
        first = self.pages[0]
        return Details("tiff", first.dpi and turned_pair(first.dpi, first.orientation))

    def _open(self, page: Directory) -> Image.Image:
        return TiffImageFile(cast(IO[bytes], _SinglePage(self._file, page)))

    def _decode(self, page: Directory, frame: Colors) -> None:
        """Name the page's variant if that is why it fails, rather than call the file damaged."""
        try:
            image = self._open(page)
            if is_planar(image) and image.mode == "LAB":
                raise ValueError("Pillow misreads these planes")
            decode(image, frame, ColorTags.of(image), is_ours=True)
        except (SyntaxError, ValueError, OSError) as error:
            has_pixels = 0 < _end_of_pixels(page) <= self._file.seek(0, io.SEEK_END)
            # Pillow raises OSError for bad data, and the other two for a layout that it lacks.
            is_common = page.value(Tag.Compression, _UNCOMPRESSED) in _COMMON_COMPRESSIONS
            if not has_pixels or (isinstance(error, OSError) and is_common):
                raise
            raise QuantizeError(
                f"a TIFF in {_variant(page)} is not supported; "
                "save it as PNG, or as an 8- or 16-bit RGB TIFF"
            ) from error


class _SinglePage:
    """A view of a TIFF whose only directory is that of one page, cut down to `_PIXEL_TAGS`.

    libtiff gets the true file through `fileno` or `getvalue`, and finds the page at the same place.
    """

    def __init__(self, file: IO[bytes], page: Directory) -> None:
        entries = [_entry_for_pillow(page, tag) for tag in _PIXEL_TAGS if tag in page.entries]
        offset = page.offset_field
        directory = b"".join([page.count_field.pack(len(entries)), *entries, offset.pack(0)])
        self._file, self.seek, self.tell = file, file.seek, file.tell
        # Bytes that replace the file's, by position. The header ends in the first page's offset.
        self._changes = {offset.size: offset.pack(page.start), page.start: directory}
        file.seek(0)

    def read(self, size: int = -1) -> bytes:
        start, data = self._file.tell(), self._file.read(size)
        for position, change in self._changes.items():
            if position - len(data) < start < position + len(change):
                first = max(position - start, 0)
                part = change[max(start - position, 0) : start + len(data) - position]
                data = data[:first] + part + data[first + len(part) :]
        return data

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)


def _entry_for_pillow(page: Directory, tag: int) -> bytes:
    if tag not in _SINGLE_VALUED:
        return page.entries[tag].stored
    value = page.value(tag)  # Pillow would warn of several values, and then take the first.
    # Pillow's own decoder ignores YCbCr's subsampling and range. Any compression makes it call
    # libtiff, which goes by the true file.
    is_ycbcr = page.value(Tag.PhotometricInterpretation) == _YCBCR
    if is_ycbcr and (tag, value) == (Tag.Compression, _UNCOMPRESSED):
        value = _PACKBITS
    return page.entry_fields.pack(tag, TiffTags.LONG8 if page.is_big else TiffTags.LONG, 1, value)


def _directories(file: IO[bytes]) -> list[Directory]:
    """Follow the chain of directories to its end, and refuse a file that is cut off."""
    length = file.seek(0, io.SEEK_END)
    found: dict[int, Directory] = {}
    directory, total_bytes = Directory(file), 0
    while True:
        found[directory.start] = directory
        offsets = [directory.entries[tag] for tag in _OFFSET_TAGS if tag in directory.entries]
        total_bytes += directory.end - directory.start + sum(it.value_count for it in offsets)
        if directory.next is None or any(map(directory.is_cut_off, _PIXEL_TAGS)):
            raise EOFError(f"the file ends within page {len(found)}")
        if total_bytes > length:  # Reading on could take time quadratic in the file's size.
            raise ValueError("its pages overlap")
        if directory.next == 0 or directory.next in found:
            return list(found.values())
        if directory.next + directory.count_field.size > length:
            raise EOFError(f"the file ends within page {len(found) + 1}")
        directory = Directory(file, directory.next)


def _pages(directories: list[Directory]) -> list[Directory]:
    pages = [it for it in directories if not it.value(Tag.NewSubfileType, 0) & _THUMBNAIL]
    if not pages and Tag.SubIFDs in directories[0].entries:
        raise QuantizeError(
            "this is camera raw, or another TIFF whose only page is a thumbnail; "
            "export it as PNG first"
        )
    return pages or directories


def _upright_size(page: Directory) -> tuple[int, int]:
    size = page.value(Tag.ImageWidth), page.value(Tag.ImageLength)
    if not all(isinstance(side, int) and side > 0 for side in size):
        raise ValueError("a page has no size")
    return turned_pair(size, page.orientation)


def _end_of(page: Directory) -> int:
    """Where the last of the page's directory, values and pixels ends."""
    values = (entry.end for tag, entry in page.entries.items() if not page.is_cut_off(tag))
    return max(page.end, _end_of_pixels(page), *values)


def _end_of_pixels(page: Directory) -> int:
    starts = page.values(Tag.StripOffsets) or page.values(Tag.TileOffsets)
    count = len(starts)
    sizes = page.values(Tag.StripByteCounts, count) or page.values(Tag.TileByteCounts, count)
    return max((int(start + size) for start, size in zip(starts, sizes, strict=False)), default=0)


def _variant(page: Directory) -> str:
    """Such as "16-bit Lab" or "8-bit CMYK with alpha"."""
    channels = page.value(Tag.SamplesPerPixel, 1)
    unknown = ("color of an unknown model", 1)
    model, model_channels = _COLOR_MODELS.get(page.value(Tag.PhotometricInterpretation), unknown)
    depths = dict.fromkeys(page.values(Tag.BitsPerSample, model_channels) or [1])
    words = [
        "/".join(map(str, depths)) + "-bit",
        _SAMPLE_FORMATS.get(page.value(Tag.SampleFormat)),
        model,
    ]
    extras, compression = page.values(Tag.ExtraSamples), page.value(Tag.Compression, _UNCOMPRESSED)
    features = {
        "alpha": any(extras),  # An extra channel of kind 0 is not alpha.
        f"{channels} channels": channels != model_channels + any(extras),
        "separate planes": page.value(Tag.PlanarConfiguration) == PLANAR,
        "reversed bit order": page.value(Tag.FillOrder, 1) != 1,
        "big-endian byte order": page.order == ">",
        f"{_COMPRESSIONS.get(compression, f'type {compression}')} compression": (
            compression not in _COMMON_COMPRESSIONS
        ),
    }
    present = " and ".join(name for name, is_present in features.items() if is_present)
    return " ".join(filter(None, words)) + (f" with {present}" if present else "")
