"""What all formats agree on: EXIF and XMP are dropped, and data after the image is not lost."""

import re

from quantize.batch.outcome import Skip

# Enough of a chunk to recognize its contents.
HEAD_BYTES = 256

# How EXIF, XMP and Photoshop's resources, which wrap both, begin.
_EXIF_OR_XMP = (
    rb"Exif\0\0|II\*\0|MM\0\*|8BIM|Photoshop 3\.0\0|http://ns\.adobe\.com/xap/"
    rb"|(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*)?(<\?xpacket|<x:x[am]pmeta)"
)


def is_exif_or_xmp(contents: bytes) -> bool:
    """They may hold a location, whatever the name of the chunk that they are in."""
    return re.match(_EXIF_OR_XMP, contents) is not None


def check_trailer(trailer: bytes, strip: bool) -> None:
    """Bytes after the image may be an archive, which cannot be moved, or a camera's metadata."""
    if trailer.strip(b"\0 \r\n") and not strip:
        raise Skip("other data follows its image; add --strip to drop that")
