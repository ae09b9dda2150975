"""TIFF tags, which EXIF uses too, and the two that any picture needs: orientation and DPI.

Pillow's parser is not used, since it warns of flaws in tags that do not matter here and also takes
an orientation from XMP. Editors leave that one behind when they turn a photo; browsers ignore it.
"""

import io
import re
import struct
import sys
from contextlib import suppress
from typing import IO, Any, NamedTuple

import numpy as np
from PIL import Image
from PIL.ExifTags import Base as Tag

from quantize.color.picture import Dpi
from quantize.color.pixels import Colors, words
from quantize.read.signatures import bytes_at

# A DPI must be above this. Writers that know no resolution often state 1.
MIN_DPI = 1
# A DPI must be below this, so that every output format can store it.
MAX_DPI = 1e6
# So many columns are turned at a time, since a whole row would miss the cache at every pixel.
TURN_COLUMNS = 128
# The key of the PNG text in which ImageMagick stores EXIF.
TEXT_EXIF = "Raw profile type exif"

# Each orientation may swap rows and columns, and gives the rows and the columns a direction.
TURNS = {
    1: (False, 1, 1),
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}
# Units in an inch, by ResolutionUnit: none, the inch, the centimeter.
_UNITS_PER_INCH = {1: 0, 2: 1, 3: 2.54}
# The `struct` code of one value of each TIFF type. A code of two numbers is a fraction.
_TYPE_CODES = {
    **{1: "B", 2: "B", 3: "H", 4: "I", 5: "II", 6: "b", 7: "B", 8: "h", 9: "i", 10: "ii"},
    **{11: "f", 12: "d", 13: "I", 16: "Q", 17: "q", 18: "Q"},
}


class Entry(NamedTuple):
    """One tag in a directory."""

    stored: bytes  # The entry as it stands in the file.
    code: str  # The `struct` code of one value.
    value_count: int
    start: int  # Where its values begin.
    end: int  # Where its values end.


class Directory:
    """The tags of one TIFF page or of an EXIF block: what TIFF calls an IFD."""

    def __init__(self, file: IO[bytes], start: int | None = None) -> None:
        """Without a `start`, the file's first directory. Entries that are cut off are left out."""
        header = bytes_at(file, 0, 16)
        self._file, self.order = file, {b"II": "<", b"MM": ">"}[header[:2]]
        # BigTIFF has 64 bits where TIFF has a 16-bit count or a 32-bit offset.
        self.is_big = b"+" in header[2:4]
        self.count_field = struct.Struct(self.order + ("Q" if self.is_big else "H"))
        self.offset_field = offset = struct.Struct(self.order + ("Q" if self.is_big else "I"))
        self.start: int = offset.unpack_from(header, offset.size)[0] if start is None else start
        self._length = file.seek(0, io.SEEK_END)

        (count,) = self.count_field.unpack(bytes_at(file, self.start, self.count_field.size))
        self.entry_fields = entry = struct.Struct(self.order + ("HHQQ" if self.is_big else "HHII"))
        first = self.start + self.count_field.size
        self.end = first + count * entry.size + offset.size
        table = bytes_at(file, first, min(self.end, self._length) - first)
        # Where the next directory starts: 0 if this is the last, None if this one is cut off.
        self.next: int | None = None
        if self.end <= self._length:
            (self.next,) = offset.unpack(table[-offset.size :])

        self.entries: dict[int, Entry] = {}
        for place in range(0, min(count, len(table) // entry.size) * entry.size, entry.size):
            tag, type, values, position = entry.unpack_from(table, place)
            if type in _TYPE_CODES and values:
                size = values * struct.calcsize("<" + _TYPE_CODES[type])
                if size <= offset.size:  # Values that fit take the place of their offset.
                    position = first + place + entry.size - offset.size
                stored = table[place : place + entry.size]
                self.entries.setdefault(
                    tag, Entry(stored, _TYPE_CODES[type], values, position, position + size)
                )

    def is_cut_off(self, tag: int) -> bool:
        """Whether the tag's values lie past the end of the file."""
        return tag in self.entries and self.entries[tag].end > self._length

    def values(self, tag: int, most: int = sys.maxsize) -> list[Any]:
        """The tag's numbers; none if it is missing or cut off."""
        if tag not in self.entries or self.is_cut_off(tag):
            return []
        entry = self.entries[tag]
        value = struct.Struct(self.order + entry.code)
        data = bytes_at(self._file, entry.start, min(entry.value_count, most) * value.size)
        values = value.iter_unpack(data)
        if len(entry.code) == 2:
            return [top / bottom if bottom else 0 for top, bottom in values]
        return [number for (number,) in values]

    def value(self, tag: int, default: Any = None) -> Any:
        """The tag's first number."""
        return next(iter(self.values(tag, 1)), default)

    @property
    def orientation(self) -> int:
        """From 1, which is upright, to 8."""
        orientation: int = self.value(Tag.Orientation)
        return orientation if orientation in TURNS else 1

    @property
    def dpi(self) -> Dpi | None:
        scale = _UNITS_PER_INCH.get(self.value(Tag.ResolutionUnit), 1)
        across = self.value(Tag.XResolution, 0)
        return _usable_dpi((across * scale, self.value(Tag.YResolution, across) * scale))


def orientation_of(image: Image.Image) -> int:
    exif = _exif_of(image)
    return exif.orientation if exif else 1


def dpi_of(image: Image.Image) -> Dpi | None:
    """Across and down, once the picture is upright."""
    exif, dpi = _exif_of(image), image.info.get("dpi")
    # Where a JPEG's own header has no DPI, Pillow makes up 72 or copies x to y.
    if not dpi or (image.format in ("JPEG", "MPO") and not image.info.get("jfif_unit")):
        dpi = exif.dpi if exif else None
    dpi = _usable_dpi(dpi)
    return dpi and turned_pair(dpi, exif.orientation if exif else 1)


def upright(pixels: Colors, orientation: int, out: Colors | None = None) -> Colors:
    """A frame or several. They are copied, to `out` if it is given, only if they must be turned."""
    if orientation == 1:
        return pixels
    swapped, row_step, column_step = TURNS[orientation]
    view = words(pixels).swapaxes(-1, -2) if swapped else words(pixels)
    view = view[..., ::row_step, ::column_step]
    out = np.empty((*view.shape, 4), np.uint8) if out is None else out
    step = TURN_COLUMNS if swapped else view.shape[-1]
    for left in range(0, view.shape[-1], step):
        words(out)[..., left : left + step] = view[..., left : left + step]
    return out


def reversed_axes(orientation: int) -> tuple[bool, bool]:
    """Whether the upright picture runs against the stored one, across and down."""
    _, row_step, column_step = TURNS[orientation]
    return column_step < 0, row_step < 0


def turned_pair(pair: tuple[Any, Any], orientation: int) -> tuple[Any, Any]:
    """A size or a resolution, once the picture is upright."""
    return pair[::-1] if TURNS[orientation][0] else pair


def _exif_of(image: Image.Image) -> Directory | None:
    data = image.info.get("exif")
    # Broken EXIF must not cost the picture.
    with suppress(KeyError, TypeError, ValueError, OverflowError, struct.error):
        if data is None:  # The text is hex, after three lines of header.
            data = bytes.fromhex(image.info[TEXT_EXIF].split("\n", 3)[-1])
        return Directory(io.BytesIO(re.sub(rb"\A(Exif\0\0)+", b"", data)))
    return None


def _usable_dpi(dpi: Any) -> Dpi | None:
    is_pair = isinstance(dpi, tuple | list) and len(dpi) == 2  # A PNG's text may have any key.
    if is_pair and all(MIN_DPI < dots < MAX_DPI for dots in dpi):
        return float(dpi[0]), float(dpi[1])
    return None
