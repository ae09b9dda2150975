"""Decode one frame of a Pillow image, of any mode and depth, into RGBA.

Pillow would clip samples of more than 8 bits or keep only their high byte. They are scaled here,
and stay at 16 bits until their color tags have been applied.
"""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.ExifTags import Base as Tag

from quantize.color.management.tags import ColorTags
from quantize.color.pixels import Colors, bands, make_opaque
from quantize.read import pillow_internals
from quantize.read.formats.arrays import copy_samples

# The largest 16-bit sample.
WHITE = 0xFFFF
# TIFF's PlanarConfiguration for channels that are stored one after another.
PLANAR = 2

# The opposite of big-endian, little-endian and native, by their letters in Pillow's raw modes.
_OTHER_ORDER = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}
# For each raw mode of 16-bit color, the raw mode that yields the low bytes instead of the high
# ones, and the channels to take them from if they land out of order.
_LOW_BYTES = {"LA;16B": ("RGBA", [1, 1, 1, 3])} | {
    f"{channels};16{order}": (f"{channels};16{other}", None)
    for channels in ("RGB", "RGBA", "RGBX", "R", "G", "B", "A")
    for order, other in _OTHER_ORDER.items()
}
# TIFF's PhotometricInterpretation for gray that runs from white to black.
_WHITE_IS_ZERO = 0
# TIFF's SampleFormat for unsigned integers, which is the default.
_UNSIGNED = (1,)


def decode(image: Image.Image, frame: Colors, tags: ColorTags, *, is_ours: bool) -> None:
    """Fill `frame` with sRGB. An image that `is_ours` may be changed; a caller's is only loaded."""
    if is_ours:
        pillow_internals.restore_bmp_palette(image)
    deep = deep_samples(image, is_ours=is_ours)
    if deep is not None:
        copy_samples(deep, frame)
    else:
        _decode_bytes(image, frame, tags.profile, is_ours)
    if image.mode not in ("CMYK", "LAB"):  # `_to_color` has made these sRGB already.
        tags.to_srgb(frame, deep)


def deep_samples(image: Image.Image, *, is_ours: bool) -> NDArray[np.uint16] | None:
    """(height, width, channels) at 16 bits, if the image has over 8 and they can be had."""
    if image.mode[0] in "IF":
        return _with_color_key(_deep_gray(image), image)
    if is_ours and _has_deep_color(image):
        return _with_color_key(_deep_color(image), image)
    return None


def is_planar(image: Image.Image) -> bool:
    """Whether the image is a TIFF that stores each channel by itself."""
    return getattr(image, "tag_v2", {}).get(Tag.PlanarConfiguration) == PLANAR


def _decode_bytes(image: Image.Image, frame: Colors, profile: bytes | None, is_ours: bool) -> None:
    """Fill `frame` from 8-bit samples, and make no other whole copy of them."""
    is_our_still = is_ours and not getattr(image, "is_animated", False)
    can_load_into = is_our_still and image.format in pillow_internals.DECODES_IN_PLACE
    if not can_load_into:
        image.load()  # An icon may change its size and mode here.
    if image.size != frame.shape[1::-1]:
        raise ValueError("its size is not the one in its header")
    has_alpha = image.has_transparency_data
    if image.mode != ("RGBA" if has_alpha else "RGB"):
        for band in bands(image.height, image.width):
            rows = image.crop((0, band.start, image.width, band.stop))
            _decode_bytes(_to_color(rows, profile), frame[band], None, is_ours=False)
        return
    (pillow_internals.load_into if can_load_into else pillow_internals.copy_into)(image, frame)
    if not has_alpha:
        make_opaque(frame)


def _to_color(image: Image.Image, profile: bytes | None) -> Image.Image:
    if image.mode == "CMYK" and profile:
        from quantize.color.management.profiles import convert_cmyk

        return convert_cmyk(image, profile)
    if image.mode == "La":  # Pillow converts premultiplied gray only to "LA".
        image = image.convert("LA")
    return image.convert("RGBA" if image.has_transparency_data else "RGB")


def _deep_gray(image: Image.Image) -> NDArray[np.uint16]:
    """(height, width, 1) samples from 0 to `WHITE`, with a second channel if any value is NaN."""
    values = np.asarray(image)
    tags = getattr(image, "tag_v2", {})
    if tags and image.mode == "I" and tags.get(Tag.SampleFormat, _UNSIGNED) == _UNSIGNED:
        values = values.view(np.uint32)
    finite = np.isfinite(values)
    if image.mode.startswith("I;16") or (image.mode, image.format) == ("I", "PPM"):
        black, white = 0.0, 2.0 ** tags.get(Tag.BitsPerSample, (16,))[0] - 1
    else:
        black, white = _guess_range(values[finite])
    if tags.get(Tag.PhotometricInterpretation) == _WHITE_IS_ZERO:
        black, white = white, black

    samples = np.empty((*values.shape, 1), np.uint16)
    for band in bands(*values.shape):
        scaled = (values[band].astype(float) - black) * (WHITE / (white - black))
        samples[band, :, 0] = np.where(finite[band], scaled + 0.5, 0)
    return samples if finite.all() else _with_alpha(samples, finite)  # NaN marks missing data.


def _guess_range(values: NDArray[Any]) -> tuple[float, float]:
    """Black and white for floats and 32-bit integers, whose type does not fix them."""
    low, high = float(values.min(initial=0)), float(values.max(initial=0))
    if values.dtype.kind == "f" and high <= 1:
        return low, 1
    if low == 0 and (values.dtype.kind != "f" or (values == np.rint(values)).all()):
        return low, next(white for white in (0xFF, WHITE, high) if high <= white)
    return low, high


def _has_deep_color(image: Image.Image) -> bool:
    """Whether the samples have 16 bits, and Pillow can be made to yield their low bytes."""
    if is_planar(image) and image.info["compression"] != "raw":  # These ignore the raw mode.
        return False
    modes = pillow_internals.raw_modes(image)
    return bool(modes) and all(mode in _LOW_BYTES for mode in modes)


def _deep_color(image: Any) -> NDArray[np.uint16]:
    """Pillow keeps one byte of each sample, so the file is decoded twice, once for each byte."""
    image.fp.seek(0)
    modes, twin = pillow_internals.raw_modes(image), type(image)(image.fp)
    pillow_internals.set_raw_modes(twin, [_LOW_BYTES[mode][0] for mode in modes])
    samples = np.asarray(image).astype(np.uint16)
    samples <<= 8
    order = _LOW_BYTES[modes[0]][1]
    samples |= np.asarray(twin)[..., order] if order else np.asarray(twin)
    return samples


def _with_color_key(samples: NDArray[np.uint16], image: Image.Image) -> NDArray[np.uint16]:
    """Pillow would compare the transparent color with the high bytes alone."""
    key = image.info.get("transparency")
    if isinstance(key, int | tuple) and samples.shape[2] in (1, 3):
        return _with_alpha(samples, (samples != key).any(axis=2))
    return samples


def _with_alpha(samples: NDArray[np.uint16], visible: NDArray[Any]) -> NDArray[np.uint16]:
    return np.dstack([samples, visible * np.uint16(WHITE)])
