"""A GIF passes on its comments, and the extensions of other programs."""

import io

from quantize.batch.in_place.metadata.rules import check_trailer, is_exif_or_xmp
from quantize.read.formats.gif import GifFrames
from quantize.write.gif import END, SIGNED_END

_APPLICATION = b"!\xff\x0b"
# How the blocks begin that hold the picture: a frame, its control, and the two loop counts.
_PICTURE = (b",", b"!\xf9", _APPLICATION + b"NETSCAPE2.0", _APPLICATION + b"ANIMEXTS1.0")
# Reading does not apply a GIF's color profile, so it holds for the result as well.
_PROFILE = _APPLICATION + b"ICCRGBG1"
# XMP, and ImageMagick's blocks for Photoshop's resources and for IPTC.
_DROPPED = tuple(_APPLICATION + name for name in (b"XMP Data", b"MGK8BIM", b"MGKIPTC"))
_SIGNATURE = SIGNED_END.removesuffix(END)


def carry(old: bytes, new: bytes, strip: bool) -> bytes:
    _, old_blocks, rest = _split(old)
    check_trailer(rest.removeprefix(END), strip)
    kept = [it for it in old_blocks if _is_kept(it, strip)]
    head, blocks, _ = _split(new)
    picture = [it for it in blocks if it.startswith(_PICTURE)]
    # Readers look for the loop count first, and for comments before the first frame.
    first = next(n for n, it in enumerate(picture) if not it.startswith(_APPLICATION))
    end = SIGNED_END if _SIGNATURE in old_blocks or _SIGNATURE in blocks else END
    return b"".join([head, *picture[:first], *kept, *picture[first:], end])


def is_signed(data: bytes) -> bool:
    """Whether the GIF is marked as the result of a budget."""
    return data.endswith(SIGNED_END)


def signed(data: bytes) -> bytes:
    return data if is_signed(data) else data.removesuffix(END) + SIGNED_END


def _split(data: bytes) -> tuple[bytes, list[bytes], bytes]:
    """The header with its table, the blocks, and what follows them."""
    places = GifFrames(io.BytesIO(data)).blocks
    return data[: places[0].start], [data[it] for it in places], data[places[-1].stop :]


def _is_kept(block: bytes, strip: bool) -> bool:
    if block.startswith(_PROFILE):
        return True
    is_extension = block.startswith(b"!") and not block.startswith(_PICTURE)
    if strip or not is_extension or block == _SIGNATURE or block.startswith(_DROPPED):
        return False
    # The contents follow a label and a length, and in an application's block its name as well.
    return not is_exif_or_xmp(block[15:] if block.startswith(_APPLICATION) else block[3:])
