"""A PNG passes on the chunks that its specification calls safe to copy, text among them."""

import io
import re
import zlib
from contextlib import suppress

from quantize.batch.in_place.metadata.rules import HEAD_BYTES, check_trailer, is_exif_or_xmp
from quantize.batch.outcome import Skip
from quantize.read.formats.png import png_chunks
from quantize.write.png import SIGNATURE, chunk

# The offset of the byte that says whether a PNG is gray, indexed or in color.
_COLOR_TYPE = 25
# The chunks that say what the samples mean.
_COLOR = {b"iCCP", b"cICP", b"sRGB", b"gAMA", b"cHRM", b"mDCV", b"cLLI"}
# Those that hold the picture. No others are taken from the new file.
_PICTURE = {b"IHDR", b"PLTE", b"tRNS", b"pHYs", b"acTL", b"fcTL", b"IDAT", b"fdAT"} | _COLOR
# Those that are unsafe to copy only because they describe the table.
_ABOUT_TABLE = {b"sBIT", b"bKGD", b"hIST", b"sPLT"}
# The standard chunk for EXIF, and its two drafts.
_EXIF = {b"eXIf", b"exIf", b"zxIf"}
_TEXT = {b"tEXt", b"zTXt", b"iTXt"}
# The keywords of text that is EXIF, XMP or IPTC. ImageMagick also copies out each of their fields.
_METADATA_KEYWORD = rb"(?i)raw profile type |xml:com\.adobe\.xmp|(exif(ex)?|xmp|iptc|gps)(:|$)"


def carry(old: bytes, new: bytes, strip: bool, keeps_table: bool) -> bytes:
    old_chunks, picture = _chunks(old), [it for it in _chunks(new) if it[0] in _PICTURE]
    if _has_fallback(old_chunks) and not _has_fallback(picture):
        raise Skip("it has a still picture besides its frames, which the result cannot hold")
    written = {name for name, _ in picture}
    keeps_table &= old[_COLOR_TYPE] == new[_COLOR_TYPE]  # A 1-bit gray file had no table.
    # A chunk must stay on its side of the table and of the pixels.
    before_table: list[bytes] = []
    before_pixels: list[bytes] = []
    after_pixels: list[bytes] = []
    place, length = before_table, len(SIGNATURE)
    for name, whole in old_chunks:
        length += len(whole)
        if name in (b"PLTE", b"IDAT"):
            place = before_pixels if name == b"PLTE" else after_pixels
        elif name not in written and _is_kept(name, whole[8:-4], strip, keeps_table):
            place.append(whole)
    check_trailer(old[length:], strip)

    header, *rest = (whole for _, whole in picture)
    pixels = next(n for n, (name, _) in enumerate(picture[1:]) if name in (b"fcTL", b"IDAT"))
    parts = [header, *before_table, *rest[:pixels], *before_pixels, *rest[pixels:], *after_pixels]
    return b"".join([SIGNATURE, *parts, chunk(b"IEND", b"")])


def _chunks(data: bytes) -> list[tuple[bytes, bytes]]:
    """Each one's name, and all of its bytes."""
    file = io.BytesIO(data)
    return [(it.name, it.whole(file)) for it in png_chunks(file)]


def _has_fallback(chunks: list[tuple[bytes, bytes]]) -> bool:
    """Whether an APNG has a picture of its own for viewers that know no animation."""
    names = [name for name, _ in chunks if name in (b"fcTL", b"IDAT")]
    return b"fcTL" in names and names[0] == b"IDAT"


def _is_kept(name: bytes, data: bytes, strip: bool, keeps_table: bool) -> bool:
    # The writer records a resolution, but not a pHYs that gives only the shape of a pixel.
    if name == b"pHYs" or (keeps_table and name in _COLOR):
        return True
    if strip or name in _EXIF:
        return False
    if name in _TEXT:
        keyword, _, text = data.partition(b"\0")
        return not (re.match(_METADATA_KEYWORD, keyword) or is_exif_or_xmp(_head(name, text)))
    is_safe_to_copy = name[:1].islower() and name[3:].islower()
    return (is_safe_to_copy and not is_exif_or_xmp(data)) or (keeps_table and name in _ABOUT_TABLE)


def _head(name: bytes, data: bytes) -> bytes:
    """How the text begins, from what follows the chunk's keyword."""
    is_compressed = name == b"zTXt"
    if name == b"iTXt":  # A flag and a method, then a language and a translated keyword.
        is_compressed, data = data[:1] == b"\1", data[2:].split(b"\0", 2)[-1]
    elif is_compressed:
        data = data[1:]
    if is_compressed:
        with suppress(zlib.error):
            return zlib.decompressobj().decompress(data, HEAD_BYTES)
    return data[:HEAD_BYTES]
