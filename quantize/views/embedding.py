"""Pictures as data URLs, so that a page needs no other file."""

import math
from base64 import b64encode
from io import BytesIO
from typing import Any

from PIL import Image

from quantize.color.pixels import Colors

# High enough that WebP's own blur does not pass for the quantizer's error.
LOSSY_QUALITY = 85


def data_url(data: bytes, format: str) -> str:
    return f"data:image/{format};base64,{b64encode(data).decode()}"


def encoded(image: Image.Image, format: str, **options: Any) -> bytes:
    file = BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def embed(pixels: Colors, lossless_bytes: float = math.inf) -> str:
    """A lossless WebP if that takes at most `lossless_bytes`, as graphics do; else a lossy one."""
    image = Image.fromarray(pixels)
    data = encoded(image, "webp", lossless=True, quality=0, method=1)
    if len(data) > lossless_bytes:
        data = encoded(image, "webp", quality=LOSSY_QUALITY, method=1)
    return data_url(data, "webp")
