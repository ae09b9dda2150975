"""A TIFF passes on each page's text fields. Its other tags describe the pixels, or are EXIF."""

import io
import struct

from PIL.ExifTags import Base as Tag
from PIL.TiffTags import ASCII

from quantize.batch.in_place.metadata.rules import is_exif_or_xmp
from quantize.batch.outcome import Skip
from quantize.read.formats.tiff import TiffFrames
from quantize.read.metadata import Directory

_TEXT = (
    *(Tag.DocumentName, Tag.ImageDescription, Tag.PageName, Tag.Software, Tag.DateTime),
    *(Tag.Artist, Tag.HostComputer, Tag.Copyright),
)
# Tags that make a TIFF more than its pages, with the words for the reason to skip it.
_NOT_HELD = {
    Tag.SubIFDs: "further images",
    37724: "Photoshop layers",
    **dict.fromkeys((33550, 33922, 34264, 34735), "map coordinates"),  # GeoTIFF.
}


def carry(old: bytes, new: bytes, strip: bool) -> bytes:
    old_pages = TiffFrames(io.BytesIO(old)).pages
    for tag, what in _NOT_HELD.items():
        if any(tag in page.entries for page in old_pages):
            raise Skip(f"it has {what}, which the result cannot hold")
    texts = [] if strip else [_texts(old, page) for page in old_pages]
    if not any(texts):
        return new

    # A directory cannot grow where it lies, so each page gets a new one at the end of the file.
    file, link = bytearray(new), 4
    for page, fields in zip(TiffFrames(io.BytesIO(new)).pages, texts, strict=True):
        entries = {tag: entry.stored for tag, entry in page.entries.items()}
        for tag, text in fields.items():
            value = text
            if len(text) > 4:  # A shorter one takes the place of its offset.
                value = struct.pack("<I", len(file))
                file += text + bytes(len(text) % 2)
            entries[tag] = struct.pack("<HHI4s", tag, ASCII, len(text), value)
        struct.pack_into("<I", file, link, len(file))
        file += struct.pack("<H", len(entries)) + b"".join(entries[tag] for tag in sorted(entries))
        link = len(file)
        file += bytes(4)
    return bytes(file)


def _texts(data: bytes, page: Directory) -> dict[int, bytes]:
    found = {
        tag: data[entry.start : entry.end]
        for tag, entry in page.entries.items()
        if tag in _TEXT and entry.code == "B" and not page.is_cut_off(tag)
    }
    return {tag: text for tag, text in found.items() if not is_exif_or_xmp(text)}
