"""Choose the format's way to carry metadata. BMP has none."""

from quantize.batch.in_place.metadata import gif, png, tiff, webp
from quantize.choices import FormatName


def carry(
    old: bytes, new: bytes, format: FormatName, strip: bool, keeps_table: bool = False
) -> bytes:
    """`new` with the metadata that `old` passes on. Raises `Skip` for what it cannot take.

    If `new` `keeps_table`, then whatever describes the entries still holds too.
    """
    if format == "png":
        return png.carry(old, new, strip, keeps_table)
    carriers = {"gif": gif.carry, "webp": webp.carry, "tiff": tiff.carry}
    return carriers[format](old, new, strip) if format in carriers else new


def without_dropped(data: bytes, format: FormatName, strip: bool) -> bytes:
    """The file with its compressed pixels as they are, where metadata can be cut out of it."""
    return carry(data, data, format, strip, keeps_table=True) if format in ("png", "gif") else data
