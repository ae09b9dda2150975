"""The HTML report: one page that holds its own pictures."""

import json
import math
from base64 import b64encode
from io import BytesIO
from pathlib import Path
from typing import Any

from PIL import Image

from quantize.color.pixels import Colors
from quantize.formats.read.reading import read_picture
from quantize.options import Scaling
from quantize.result import Result

# The pixels that all the images' thumbnails share, so that a large batch's page still opens.
TOTAL_THUMBNAIL_PIXELS = 40_000_000
# In pixels. Under this, a thumbnail no longer shows what became of the picture.
SMALLEST_SIDE = 96
# In pixels. This fills a card of the page on a dense screen.
LARGEST_SIDE = 640
# High enough that WebP's own blur does not pass for the quantizer's error.
THUMBNAIL_QUALITY = 85
# Source pixels sampled along each side of a thumbnail pixel, enough to average a dither.
SAMPLES_PER_PIXEL = 4

_TEMPLATE = Path(__file__).with_name("page.html")
_PLACEHOLDER = b"ENTRIES"

Entry = dict[str, Any]  # What the page says of one input.


def page_of(entries: list[Entry]) -> bytes:
    worst_first = sorted(entries, key=lambda entry: (entry.get("score", math.inf), entry["input"]))
    # With every "<" escaped, no file name can end the script element that holds the data.
    data = json.dumps(worst_first, separators=(",", ":")).replace("<", "\\u003c")
    return _TEMPLATE.read_bytes().replace(_PLACEHOLDER, data.encode())


def read_entries(path: Path) -> dict[str, Entry]:
    """An earlier page's entries by input; none if the file is not such a page."""
    head, tail = _TEMPLATE.read_bytes().split(_PLACEHOLDER)
    try:
        page = path.read_bytes()
        is_ours = page.startswith(head) and page.endswith(tail)
        entries = json.loads(page[len(head) : -len(tail)]) if is_ours else []
        return {entry["input"]: entry for entry in entries}
    except (OSError, ValueError, TypeError, KeyError):
        return {}


def thumbnail_side(images: int) -> int:
    side = int((TOTAL_THUMBNAIL_PIXELS / max(images, 1)) ** 0.5)
    return min(max(side, SMALLEST_SIDE), LARGEST_SIDE)


def make_thumbnails(
    source: Path | bytes, result: Result, side: int, max_pixels: int, scaling: Scaling | None = None
) -> tuple[str, str]:
    """The first frame before and after, as data URLs."""
    # The step is odd, since an even one could sample only some cells of an ordered dither.
    step = (max(result.width, result.height) // (side * SAMPLES_PER_PIXEL)) | 1
    if scaling is None:
        picture = read_picture(source, max_pixels)
    else:
        from quantize.formats.read.resized import read_resized

        picture, _ = read_resized(source, scaling, max_pixels)
    before = picture.pixels[0, ::step, ::step]
    indices = result.indices.reshape(-1, result.height, result.width)[0, ::step, ::step]
    return _data_url(before, side), _data_url(result.palette.rgba[indices], side)


def _data_url(pixels: Colors, side: int) -> str:
    image = Image.fromarray(pixels)
    image.thumbnail((side, side))
    buffer = BytesIO()
    image.save(buffer, "webp", quality=THUMBNAIL_QUALITY, method=1)
    return f"data:image/webp;base64,{b64encode(buffer.getvalue()).decode()}"
