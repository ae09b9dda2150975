"""The legend of an outline sheet: each color's swatch, number, name, hex and share."""

import textwrap
import unicodedata
from typing import NamedTuple

from quantize.color.pixels import Colors
from quantize.poster.outline.page import CELL_HEIGHT, DIGIT_HEIGHT, DIGIT_WIDTH, MARGIN, Page
from quantize.poster.vector.markup import fill, number, text

# In millimeters: the side of a swatch, and the space between the parts of an entry.
SWATCH, SPACE = 6.5, 1.5
# Font sizes, in millimeters.
NUMBER_FONT, NAME_FONT, DETAIL_FONT = 3.4, 2.8, 2.3
# A name that is too long for one line gets two of this size, and then an ellipsis.
SMALL_FONT = 1.9
# The mean width of a letter, in font sizes, with a little to spare.
LETTER_WIDTH = 0.54


class Entry(NamedTuple):
    number: int
    color: Colors  # RGBA.
    hex: str
    name: str
    share: float


def legend(entries: list[Entry], page: Page, top: float) -> list[str]:
    width = (page.width - 2 * MARGIN) / page.columns
    digits, lines = max((len(str(entry.number)) for entry in entries), default=1), []
    for place, entry in enumerate(entries):
        row, column = divmod(place, page.columns)
        origin = f"{number(MARGIN + column * width)} {number(top + row * CELL_HEIGHT)}"
        lines.append(f'<g transform="translate({origin})">{_cell(entry, digits, width)}</g>')
    return ['<g id="legend">', *lines, "</g>"]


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
    # Capitals are wider than the mean, and the letters of East Asia are square.
    wide = sum(unicodedata.east_asian_width(letter) in "WF" for letter in name)
    length = LETTER_WIDTH * (len(name) + 0.8 * wide + 0.25 * sum(map(str.isupper, name)))
    if (size := min(NAME_FONT, width / length)) >= SMALL_FONT:
        return _line(name, left, SWATCH / 4, size)
    letters = max(int(len(name) * size / SMALL_FONT), 2)
    first, *others = textwrap.wrap(name, letters)
    rest = name[len(first) :].strip() if others else ""
    lines = first, rest if len(rest) <= letters else rest[: letters - 1] + "…"
    shown = (
        _line(line, left, SMALL_FONT * (row + 0.5), SMALL_FONT) for row, line in enumerate(lines)
    )
    return f"<title>{text(name)}</title>{''.join(shown)}"


def _line(words: str, left: float, middle: float, size: float, more: str = "") -> str:
    place = f'x="{number(left)}" y="{number(middle + size * DIGIT_HEIGHT / 2)}"'
    return f'<text {place} font-size="{number(size)}"{more}>{text(words)}</text>'
