"""Decode the current frame of a Pillow image, of any mode, into an RGBA buffer."""

from collections.abc import Callable
from typing import IO

from PIL import Image, _imaging
from PIL.ExifTags import Base as Tag

from quantize.formats.arrays import copy_samples
from quantize.formats.buffers import bands, copy_image, make_opaque
from quantize.formats.color_tags import ColorTags
from quantize.formats.deep import deep_samples
from quantize.formats.picture import Pixels

# These plugins decode into whatever storage an image already has.
_DIRECT_FORMATS = ("PNG", "JPEG", "WEBP", "AVIF", "BMP", "PPM", "TIFF")
# Pillow scales 2- and 4-bit gray to 8 bits, but not the gray that stands for transparent.
_KEY_SCALES = {"L;2": 85, "L;4": 17}


def decode(
    image: Image.Image,
    frame: Pixels,
    file: IO[bytes] | None = None,
    reopen: Callable[[], Image.Image] | None = None,
) -> None:
    """Fill `frame` with sRGB. With its `file`, the image is ours to change; a caller's is not."""
    tags = ColorTags.of(image, file)
    deep = deep_samples(image, reopen)
    if deep is not None:
        copy_samples(deep, frame)
    elif not (file and _decode_directly(image, frame)):
        if file:
            scale_color_key(image)
        _convert(image, frame, tags.profile)
    if image.mode not in ("CMYK", "LAB"):  # These had to be converted to become RGB at all.
        tags.to_srgb(frame, deep)


def scale_color_key(image: Image.Image) -> None:
    """Call once, before the image is loaded."""
    if image.format == "PNG" and image.mode == "L" and "transparency" in image.info:
        image.info["transparency"] *= _KEY_SCALES.get(vars(image)["tile"][0].args, 1)


def _is_plain(image: Image.Image) -> bool:
    return image.mode == "RGBA" or (image.mode == "RGB" and "transparency" not in image.info)


def _decode_directly(image: Image.Image, frame: Pixels) -> bool:
    """Make `frame` the image's storage before it is loaded, so that there is nothing to copy."""
    if not _is_plain(image) or image.format not in _DIRECT_FORMATS:
        return False
    if getattr(image, "is_animated", False):
        return False
    if getattr(image, "tag_v2", {}).get(Tag.Orientation, 1) != 1:  # Pillow turns these itself.
        return False
    # `Image.frombuffer` would copy an RGB buffer, though Pillow's core can share one.
    storage = _imaging.map_buffer(frame, image.size, "raw", 0, (image.mode, 0, 1))
    image.im = storage
    image.load()
    if image.mode == "RGB":
        make_opaque(frame)
    return image.im is storage


def _convert(image: Image.Image, frame: Pixels, profile: bytes | None) -> None:
    image.load()
    if image.size != frame.shape[1::-1]:
        raise ValueError("its size is not the one in its header")
    if _is_plain(image):
        copy_image(image, frame)
        return
    for band in bands(image.height, image.width):
        part = image.crop((0, band.start, image.width, band.stop))
        copy_image(_to_color(part, profile), frame[band])


def _to_color(image: Image.Image, profile: bytes | None) -> Image.Image:
    if image.mode == "CMYK" and profile:
        from quantize.formats.profiles import convert_cmyk

        return convert_cmyk(image, profile)
    if image.mode == "La":  # Pillow converts it to nothing else.
        image = image.convert("LA")
    return image.convert("RGBA" if image.has_transparency_data else "RGB")
