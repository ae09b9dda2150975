"""A result as a notebook shows it: its own file if that is small, and else a light, true copy.

A notebook stores every output, and a browser that scales a dither darkens it. So the picture is
scaled here, and the browser is told not to.
"""

import math
from collections.abc import Callable

from PIL import Image

from quantize.color.checkers import CHECKERS
from quantize.color.picture import Details
from quantize.color.pixels import Colors, Indices, all_opaque
from quantize.color.shrinking import shrink, size_within
from quantize.views.embedding import LOSSY_QUALITY, data_url, embed, encoded

BROWSER_FORMATS = ("png", "gif", "webp")
# In pixels: about the width of a notebook's cell.
LARGEST_SIDE = 800
# The most bytes of a file that is shown as it is.
MAX_FILE_BYTES = 2_000_000
# An animation with more pixels than this, over all frames, is not encoded only to be found larger.
MAX_FILE_PIXELS = 20_000_000
# A scaled still is lossless up to this many bytes, which graphics stay under.
LOSSLESS_BYTES = 200_000
# A scaled animation has at most this many frames, and lasts as long as before.
MAX_FRAMES = 100
# Those frames share this many pixels, which take about a megabyte.
ANIMATION_PIXELS = 8_000_000
# In pixels. An icon is enlarged up to this, by a whole number.
ICON_SIDE = 192
# In pixels: the scaled PNG for consoles and PDFs, which a notebook stores beside the HTML.
PLAIN_SIDE = 320


def picture_html(
    indices: Indices, colors: Colors, details: Details, format: str, file: Callable[[], bytes]
) -> str:
    """`file` gives the result in `format`, one of those that a browser shows."""
    frames, height, width = indices.shape
    facts = [f"{width}×{height}", f"{len(colors)} color{'s' * (len(colors) > 1)}"]
    if frames > 1:
        facts.append(f"{frames} frames")
    side, step = LARGEST_SIDE, 1
    if _fits(indices, file):
        url = data_url(file(), format)
    elif frames == 1:
        url = embed(shrink(indices[0], side, colors), LOSSLESS_BYTES)
    else:
        step = math.ceil(frames / MAX_FRAMES)
        scale = math.sqrt(ANIMATION_PIXELS / indices[::step].size)
        side = min(side, max(int(max(width, height) * scale), 1))
        url = _animation(indices, colors, details, side, step)

    zoom = max(ICON_SIDE // max(width, height), 1)
    shown = [length * zoom for length in size_within(width, height, side)]
    if shown != [width, height]:
        facts.append(f"shown at {max(shown) / max(width, height):.0%}")
    if step > 1:
        facts.append(f"1 frame in {step}")
    caption = ", ".join(facts)
    style = "max-width:none;margin:0"
    style += ";image-rendering:pixelated" * (max(width, height) <= side)
    style += f";background:{CHECKERS}" * (not all_opaque(colors))
    return (
        f'<div style="overflow-x:auto"><img src="{url}" alt="{caption}" width="{shown[0]}" '
        f'height="{shown[1]}" style="{style}"><div style="font-size:12px;opacity:.7">{caption}'
        "</div></div>"
    )


def still_png(indices: Indices, colors: Colors, file: Callable[[], bytes]) -> bytes:
    """For where there is no HTML. `file` gives the result as a PNG."""
    if len(indices) == 1 and _fits(indices, file):
        return file()
    return encoded(Image.fromarray(shrink(indices[0], PLAIN_SIDE, colors)), "png")


def _fits(indices: Indices, file: Callable[[], bytes]) -> bool:
    is_small = max(indices.shape[1:]) <= LARGEST_SIDE and indices.size <= MAX_FILE_PIXELS
    return is_small and len(file()) <= MAX_FILE_BYTES


def _animation(indices: Indices, colors: Colors, details: Details, side: int, step: int) -> str:
    first, *others = (Image.fromarray(shrink(frame, side, colors)) for frame in indices[::step])
    timing = details.timing(len(indices))
    durations = [round(sum(timing[start : start + step])) for start in range(0, len(timing), step)]
    options = {"duration": durations, "loop": details.plays, "quality": LOSSY_QUALITY, "method": 1}
    return data_url(encoded(first, "webp", save_all=True, append_images=others, **options), "webp")
