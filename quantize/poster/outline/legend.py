"""The legend of an outline sheet: each color's swatch, number, name, hex and share."""

import textwrap
import unicodedata
from collections.abc import Iterator
from html import escape
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quantize.color.pixels import Colors
from quantize.palettes.palette import Palette
from quantize.poster.outline.page import DIGIT_HEIGHT, DIGIT_WIDTH, Page
from quantize.poster.vector.markup import fill, number

# Lengths and font sizes are in millimeters. A swatch is this wide, and parts are this far apart.
SWATCH, SPACE = 6.5, 1.5
NUMBER_FONT, NAME_FONT, DETAIL_FONT = 3.4, 2.8, 2.3
# A name that is too long for one line gets two of this size, and then an ellipsis.
SMALL_FONT = 1.9
# The mean letter is a little under this many font sizes wide.
LETTER_WIDTH = 0.54
# A capital, and a square letter of East Asia, are wider than that by these shares.
CAPITAL_EXTRA, SQUARE_EXTRA = 0.25, 0.8


class Entry(NamedTuple):
    number: int
    color: Colors  # RGBA.
    hex: str
    name: str
    share: float


def legend_entries(palette: Palette, shares: NDArray[np.float64]) -> dict[int, Entry]:
    """The visible colors that are used, by their labels. They are numbered as layers are."""
    colors, hexes, names = palette.rgba, palette.hex, palette.names or [""] * len(palette)
    visible = np.flatnonzero(colors[:, 3]).tolist()
    painted = shares[visible].sum()
    return {
        label: Entry(place, colors[label], hexes[label], names[label], shares[label] / painted)
        for place, label in enumerate(visible, 1)
        if shares[label]
    }


def legend(entries: list[Entry], page: Page) -> Iterator[str]:
    digits = max((len(str(entry.number)) for entry in entries), default=1)
    for place, entry in enumerate(entries):
        left, top, width = page.cell(place)
        origin = f"{number(left)} {number(top)}"
        yield f'<g transform="translate({origin})">{_cell(entry, digits, width)}</g>'


def _cell(entry: Entry, digits: int, width: float) -> str:
    left = SWATCH + 2 * SPACE + digits * DIGIT_WIDTH * NUMBER_FONT
    share = f"{entry.share:.1%}" if entry.share >= 0.0005 else "<0.1%"
    parts = [
        f'<rect width="{SWATCH}" height="{SWATCH}" {fill(entry.color)} stroke="#000" '
        'stroke-width=".15"/>',
        _line(str(entry.number), SWATCH + SPACE, SWATCH / 2, NUMBER_FONT, ' font-weight="bold"'),
    ]
    if entry.name:
        parts.append(_name(entry.name, left, width - left - SPACE))
    middle = SWATCH - DETAIL_FONT * DIGIT_HEIGHT / 2 if entry.name else SWATCH / 2
    return "".join([*parts, _line(f"{entry.hex} · {share}", left, middle, DETAIL_FONT)])


def _name(name: str, left: float, width: float) -> str:
    squares = sum(unicodedata.east_asian_width(letter) in "WF" for letter in name)
    extra = SQUARE_EXTRA * squares + CAPITAL_EXTRA * sum(map(str.isupper, name))
    length = LETTER_WIDTH * (len(name) + extra)
    if (size := min(NAME_FONT, width / length)) >= SMALL_FONT:
        return _line(name, left, SWATCH / 4, size)
    letters = max(int(len(name) * size / SMALL_FONT), 2)
    first, *others = textwrap.wrap(name, letters)
    rest = name[len(first) :].strip() if others else ""
    lines = first, rest if len(rest) <= letters else rest[: letters - 1] + "…"
    shown = (
        _line(line, left, SMALL_FONT * (row + 0.5), SMALL_FONT) for row, line in enumerate(lines)
    )
    return f"<title>{escape(name, quote=False)}</title>{''.join(shown)}"


def _line(words: str, left: float, middle: float, size: float, more: str = "") -> str:
    place = f'x="{number(left)}" y="{number(middle + size * DIGIT_HEIGHT / 2)}"'
    return f'<text {place} font-size="{number(size)}"{more}>{escape(words, quote=False)}</text>'
