"""Single colors and lists of them, as people type them."""

import re
from collections.abc import Callable, Iterable, Sequence
from numbers import Integral
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from quantize.errors import QuantizeError, quoted

Color = tuple[int, int, int, int]
ColorSpec: TypeAlias = str | Sequence[float] | NDArray[Any]  # Text, or three or four numbers.
ParseColor = Callable[[str], Color]

# The alpha of a color that hides what is behind it.
OPAQUE = 255

# This matches a whole number. pandas saves 26 as "26.0" in a column that has an empty cell.
WHOLE = r"[0-9]+(?:\.0+)?"
# Short forms need their "#": without it, "255" would pass for #225555.
_HEX = r"(?:#|0x)?(?:[0-9a-f]{8}|[0-9a-f]{6})|#[0-9a-f]{3,4}"
_DECIMAL = r"([0-9]{1,3})[\s,;]+([0-9]{1,3})[\s,;]+([0-9]{1,3})"
# A CSS function is one word of a list, although it holds commas and spaces.
_WORD = r"[A-Za-z]+ ?\([^()]*\)?|[^\s,;]+"
# This is added before rounding down. It exceeds a half, since floats can fall just short of a tie.
_ROUND_HALF_UP = 0.5 + 1e-9


class Entry(NamedTuple):
    """One color of a palette file."""

    color: Color
    name: str = ""  # Empty for a color without a name.


def parse_color(color: ColorSpec) -> Color:
    """One color from hex, a CSS name or function, or three or four numbers."""
    if isinstance(color, str):
        return _parse_text(color)
    is_row = isinstance(color, Sequence) or (isinstance(color, np.ndarray) and color.ndim == 1)
    if is_row and len(color) in (3, 4):
        if all(isinstance(part, Integral) and 0 <= int(part) <= 255 for part in color):
            return _with_alpha([int(part) for part in color])
        if all(isinstance(part, float | np.floating) and 0 <= part <= 1 for part in color):
            return _with_alpha([round(float(part) * 255) for part in color])
    raise QuantizeError(
        f"{quoted(color)} is not a color; give 3 or 4 whole numbers from 0 to 255, "
        "or floats from 0 to 1"
    )


def parse_list(text: str) -> list[Color]:
    """Colors typed one after another, between commas, semicolons or spaces."""
    return [_parse_text(word) for word in re.findall(_WORD, text)]


def check_scale(channels: Sequence[str]) -> None:
    """Refuse whole numbers such as 1.0, 0.0 and 0.0, which could also be fractions of white."""
    if max(map(float, channels)) == 1 and any("." in channel for channel in channels):
        raise QuantizeError(
            f"{quoted(', '.join(channels[:3]))} may be out of 1 or 255; "
            "write whole numbers from 0 to 255, without a decimal point"
        )


def from_fractions(parts: Iterable[float]) -> Color:
    """Three or four values, clipped to 0..1, as a color. Ties round up, as they do in CSS."""
    return _with_alpha([int(min(max(part, 0), 1) * 255 + _ROUND_HALF_UP) for part in parts])


def to_hex(color: Sequence[int]) -> str:
    """`#rrggbb`, or `#rrggbbaa` when the color is not opaque."""
    return "#" + bytes(color[:3] if color[3] == OPAQUE else color).hex()


def _parse_text(text: str) -> Color:
    word = text.strip().lower()
    if re.fullmatch(_HEX, word):
        digits = word.removeprefix("#").removeprefix("0x")
        if len(digits) < 6:
            digits = "".join(digit * 2 for digit in digits)
        return _with_alpha(bytes.fromhex(digits))
    if match := re.fullmatch(_DECIMAL, word):
        return parse_color([int(part) for part in match.groups()])
    if "(" in word:
        from quantize.palettes.css import parse_function

        return from_fractions(parse_function(text))
    if word == "transparent":
        return (0, 0, 0, 0)

    from PIL import ImageColor

    if word in ImageColor.colormap:
        return _with_alpha(ImageColor.getrgb(word))
    raise QuantizeError(
        f"{quoted(text)} is not a color; write hex such as #ff8800, or a CSS name such as orange"
    )


def _with_alpha(parts: Sequence[int]) -> Color:
    return (parts[0], parts[1], parts[2], parts[3] if len(parts) == 4 else OPAQUE)
