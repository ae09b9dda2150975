"""Open an AVIF (ISO/IEC 23008-12), and add its color code points and its loop count."""

import io
import re
import struct
from contextlib import suppress
from typing import IO

from PIL import Image
from PIL.AvifImagePlugin import AvifImageFile

from quantize.errors import QuantizeError
from quantize.read.formats.boxes import children, find_box
from quantize.read.signatures import bytes_at

# These boxes lead from the top of the file to the description of an animation's frames.
_TO_FRAME_PROPERTIES = (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd", b"av01")
# An `infe` box that declares EXIF: version 2 or 3, flags, the item's number and protection, a type.
_EXIF_ITEM = rb"(infe(?:\x02.{7}|\x03.{9}))Exif"
# The most plays that GIF and WebP can store. More than that is as good as forever.
_MAX_PLAYS = 0xFFFF
# The most pixels that libavif decodes in a frame.
_MAX_PIXELS = 16384**2
# The longest side that libavif decodes.
_MAX_SIDE = 32768


def open_avif(file: IO[bytes]) -> Image.Image:
    try:
        image = AvifImageFile(file)
    except (SyntaxError, ValueError, Warning):
        _check_decoder_limits(memoryview(bytes_at(file, 0, -1)))
        # Broken EXIF stops the decoder. The orientation has boxes of its own, so it is not lost.
        renamed = re.sub(_EXIF_ITEM, rb"\1skip", bytes_at(file, 0, -1), flags=re.DOTALL)
        image = AvifImageFile(io.BytesIO(renamed))
    # The plugin allows half of Pillow's limit, and reports a larger frame as a damaged one.
    if Image.MAX_IMAGE_PIXELS and image.width * image.height > Image.MAX_IMAGE_PIXELS // 2:
        raise Image.DecompressionBombError
    data = memoryview(bytes_at(file, 0, -1))
    with suppress(struct.error, IndexError):  # The decoder has accepted the file, so read it.
        if not image.info.get("icc_profile"):
            image.info["code_points"] = _code_points(data)
        image.info["loop"] = _plays(data)
    return image


def _check_decoder_limits(data: memoryview) -> None:
    """libavif reports an image over its limits as a damaged one."""
    if size := dict(_primary_properties(find_box(data, b"meta"))).get(b"ispe"):
        width, height = struct.unpack_from(">2I", size, 4)
        if width * height > _MAX_PIXELS or max(width, height) > _MAX_SIDE:
            raise QuantizeError(
                f"{width}×{height} is more than the AVIF decoder takes; save it as PNG or TIFF"
            )


def _code_points(data: memoryview) -> tuple[int, int] | None:
    """The frames' or the primary image's code points. A thumbnail or gain map may have others."""
    frames = find_box(data, *_TO_FRAME_PROPERTIES)
    for name, box in [*children(frames), *_primary_properties(find_box(data, b"meta"))]:
        if name == b"colr" and bytes(box[:4]) == b"nclx":
            return struct.unpack_from(">2H", box, 4)
    return None


def _primary_properties(meta: memoryview) -> list[tuple[bytes, memoryview]]:
    """`ipco` lists the properties of all images, and `ipma` gives each image's places in it."""
    primary = int.from_bytes(find_box(meta, b"pitm")[4:])
    properties = list(children(find_box(meta, b"iprp", b"ipco")))
    for name, table in children(find_box(meta, b"iprp")):
        if name != b"ipma":
            continue
        # The version sets the size of an image's number, and a flag that of a place.
        item = struct.Struct(">IB" if table[0] else ">HB")
        place, mask = ("H", 0x7FFF) if table[3] & 1 else ("B", 0x7F)
        position = 8
        while position < len(table):
            number, count = item.unpack_from(table, position)
            places = struct.Struct(f">{count}{place}")
            position += item.size
            if number == primary:  # Places count from 1, and their top bit is a flag.
                found = [value & mask for value in places.unpack_from(table, position)]
                return [properties[value - 1] for value in found if value]
            position += places.size
    return []


def _plays(data: memoryview) -> int:
    """A repeating edit list plays until the track's duration is over. 0 is forever."""
    track = find_box(data, b"moov", b"trak")
    edits, header = find_box(track, b"edts", b"elst"), find_box(track, b"tkhd")
    if not edits:  # Browsers loop a file that does not say.
        return 0
    if not edits[3] & 1:  # The flag for repeating.
        return 1
    # Version 1 of each box has 64-bit times.
    one_play = int.from_bytes(edits[8:16] if edits[0] else edits[8:12])
    total = bytes(header[28:36] if header[0] else header[20:24])
    if not one_play or not total.strip(b"\xff"):  # All ones mean an endless track.
        return 0
    plays = -(-int.from_bytes(total) // one_play)
    return plays if plays <= _MAX_PLAYS else 0
