"""ICC profiles. One that is broken, or meant for other channels, is ignored as browsers do."""

import io
import struct
from functools import lru_cache
from typing import Any

import numpy as np
from PIL import Image

from quantize.color.buffers import shared_image, shares_memory
from quantize.color.management.encodings import Curve, Encoding, matrix_to_srgb, power
from quantize.color.pixels import BAND_PIXELS, Colors
from quantize.color.srgb import from_srgb
from quantize.jit import threads

# Profiles kept ready. A batch tends to come from a few cameras, and each takes milliseconds.
CACHED_PROFILES = 8
# Under a profile made of lookup tables, a color is outside sRGB if a round trip through sRGB moves
# it by more than this many steps. The tables' interpolation alone moves it by a few.
ROUND_TRIP_STEPS = 4

# Where the table of tags begins, after the header.
_TAG_TABLE = 128
# The value 1 in a profile's fixed-point numbers.
_FIXED_POINT = 65536


def color_space_of(profile: bytes) -> bytes:
    """One of b"RGB", b"GRAY" and b"CMYK" for the profiles that images carry."""
    return profile[16:20].strip()


@lru_cache(CACHED_PROFILES)
def encoding_of(profile: bytes) -> Encoding | None:
    """The profile's curves and matrix, or None if it needs lookup tables or is broken."""
    try:
        (count,) = struct.unpack_from(">I", profile, _TAG_TABLE)
        table = struct.iter_unpack(">4sII", profile[_TAG_TABLE + 4 :][: 12 * count])
        tags = {name: memoryview(profile)[start : start + size] for name, start, size in table}
        if b"A2B0" in tags or profile[20:24] != b"XYZ ":
            return _sampled_gray(profile) if color_space_of(profile) == b"GRAY" else None
        if color_space_of(profile) == b"GRAY":
            return Encoding((_curve(tags[b"kTRC"]),) * 3)
        names = (b"r", b"g", b"b")
        colorants = np.array([struct.unpack_from(">3i", tags[name + b"XYZ"], 8) for name in names])
        curves = tuple(_curve(tags[name + b"TRC"]) for name in names)
        return Encoding(curves, matrix_to_srgb(colorants.T / _FIXED_POINT))
    except (KeyError, IndexError, ValueError, ZeroDivisionError, struct.error):
        return None


def convert_rgb(frame: Colors, profile: bytes) -> None:
    """Convert `frame` to sRGB in place. Alpha is not touched."""
    if transform := _transform(profile, "RGBA"):

        def convert(top: int, bottom: int) -> None:
            image = transform.apply_in_place(shared_image(frame[top:bottom]))
            if not shares_memory(image, frame[top:bottom]):  # Pillow may work on a copy.
                frame[top:bottom] = np.asarray(image)

        threads.run_slices(convert, len(frame), BAND_PIXELS // frame.shape[1])


def convert_cmyk(image: Image.Image, profile: bytes) -> Image.Image:
    transform = _transform(profile, "CMYK")
    return transform.apply(image) if transform else image.convert("RGB")


def clips(colors: Colors, profile: bytes) -> bool:
    """Whether any of the (N, 3) colors lies outside sRGB."""
    from PIL import ImageCms

    if not (there := _transform(profile, "RGB")):
        return False
    srgb = ImageCms.createProfile("sRGB")
    try:
        back = ImageCms.buildTransform(srgb, io.BytesIO(profile), "RGB", "RGB")
    except ImageCms.PyCMSError:  # A scanner's profile has no inverse, so nothing can be ruled out.
        return True
    returned = np.asarray(back.apply(there.apply(Image.fromarray(colors[None]))), int)
    return bool((np.abs(returned - colors) > ROUND_TRIP_STEPS).any())


@lru_cache(CACHED_PROFILES)
def _transform(profile: bytes, mode: str) -> Any:
    """A LittleCMS transform from `mode` to sRGB, or None if the profile is unusable."""
    from PIL import ImageCms

    source, srgb = io.BytesIO(profile), ImageCms.createProfile("sRGB")
    try:
        # Without LittleCMS's one-pixel cache, a transform can be shared among threads.
        target = "RGBA" if mode == "RGBA" else "RGB"
        return ImageCms.buildTransform(source, srgb, mode, target, flags=ImageCms.Flags.NOCACHE)
    except ImageCms.PyCMSError:
        return None


def _sampled_gray(profile: bytes) -> Encoding | None:
    """The curve of a gray profile, measured by passing a ramp through LittleCMS."""
    if not (transform := _transform(profile, "L")):
        return None
    ramp = Image.frombytes("L", (256, 1), bytes(range(256)))
    return Encoding((_table(from_srgb(np.asarray(transform.apply(ramp))[0, :, 1] / 255)),) * 3)


def _curve(tag: memoryview) -> Curve:
    """A tone curve: a table, a single exponent, or one of ICC's parametric forms."""
    kind = bytes(tag[:4])
    if kind == b"curv":
        (count,) = struct.unpack_from(">I", tag, 8)
        points = np.frombuffer(tag, ">u2", count, 12)
        if count > 1:
            return _table(points / 0xFFFF)
        return power(points[0] / 256 if count else 1)
    if kind != b"para":
        raise ValueError("not a curve")

    # The five forms are special cases of the last. The letters are those of the ICC specification.
    (form,) = struct.unpack_from(">H", tag, 8)
    given = (np.frombuffer(tag, ">i4", (1, 3, 4, 5, 7)[form], 12) / _FIXED_POINT).tolist()
    gamma, a, b, c, d, e, f = given + [1, 1, 0, 0, 0, 0, 0][len(given) :]
    if form in (1, 2):
        c, d, e, f = 0, -b / a, c, c
    return lambda x: np.where(x >= d, np.maximum(a * x + b, 0) ** gamma + e, c * x + f)


def _table(light: Any) -> Curve:
    return lambda samples: np.interp(samples, np.linspace(0, 1, len(light)), light)
