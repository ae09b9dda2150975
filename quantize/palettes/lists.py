"""Lists of colors in plain text: Lospec's .hex and Paint.NET's .txt.

Both formats hold one hex value a line. People also type such files, or export them from a
spreadsheet, so a line may hold one color and its name, in either order, or several colors.
Where a heading says which column is which, `tables` goes by that.

A "code" is a color written with digits, as opposed to a CSS name. A name may look like a color
("Red", "DMC #310"), so the line's color is the code in the most explicit notation.
"""

import re
from itertools import islice

from quantize.errors import QuantizeError, quoted
from quantize.palettes.colors import (
    OPAQUE,
    WHOLE,
    Color,
    Entry,
    ParseColor,
    check_scale,
    parse_color,
    to_hex,
)
from quantize.palettes.lines import (
    all_lines,
    encode_lines,
    is_comment,
    numbered_lines,
    parse_rows,
    without_comment,
)
from quantize.palettes.tables import Table


def _notation(code: str) -> re.Pattern[str]:
    """A pattern that captures a code, and also consumes the brackets and quotes around it."""
    return re.compile(rf"[(\['`]{{0,2}}({code})[)\]'`]{{0,2}}", re.IGNORECASE)


# Hex has six or eight digits, and no more.
_HEX_DIGITS = r"[0-9a-f]{6}(?:[0-9a-f]{2})?(?!\w)"
# This matches "#ff8800", "0xff8800" or a CSS function.
_PREFIXED = _notation(rf"(?:#|\b0x){_HEX_DIGITS}|\b(?:rgb|hsl)a? ?\([^()]*\)")
# A capitalized word such as "Facade" is a name, although its letters are hex digits.
_BARE_HEX = _notation(rf"(?<![\w#.-])(?-i:(?![A-F][a-f]+\b)){_HEX_DIGITS}")
# A function such as hsv(10, 20, 30) is matched whole, so that its numbers do not pass for RGB.
_DECIMAL = _notation(
    rf"\b[a-z]+\( *[\d.][^()]*\)|(?<![\w#.+-]){WHOLE}(?:[\s,;]+{WHOLE}){{2,}}(?![\w.%])"
)
# Short hex comes last, since "#310" may also be the number of a thread or a paint.
_SHORT_HEX = _notation(r"#[0-9a-f]{3,4}(?!\w)")
# The notations run from the most explicit to the least.
_NOTATIONS = (_PREFIXED, _BARE_HEX, _DECIMAL, _SHORT_HEX)

# What stands between a name and its color: "Red: #f00", "Red - #f00", "--red: #f00;".
_PUNCTUATION = " \t,;|:=-–—'"
# The heading over a column of hex values has one of these words.
_HEX_HEADING = re.compile(r"\b(?:hex|rgb|colou?r)", re.IGNORECASE)
# Columns of numbers could also be HSL or BGR, so their heading must say that they are RGB.
_RGB_HEADING = re.compile(r"\br(?:ed)?\W*g(?:reen)?\W*b(?:lue)?\b", re.IGNORECASE)


def read_hex(data: bytes) -> list[Entry]:
    return _read(data, _parse_unless_numbers)


def read_csv(data: bytes) -> list[Entry]:
    return _read(data, _parse)


def write_hex(entries: list[Entry]) -> bytes:
    return encode_lines([to_hex(color).removeprefix("#") for color, _ in entries])


def read_paint_net(data: bytes) -> list[Entry]:
    return _read(data, _parse_alpha_first)


def write_paint_net(entries: list[Entry]) -> bytes:
    rows = [bytes((alpha, *rgb)).hex().upper() for (*rgb, alpha), _ in entries]
    return encode_lines(["; paint.net Palette File", "; Colors are aarrggbb", *rows], "\r\n")


def _read(data: bytes, parse: ParseColor) -> list[Entry]:
    if table := _table_in(all_lines(data)):
        return table.read(parse, lambda line: _read_line(_bare(line), parse))
    lines = [(number, _bare(text)) for number, text in numbered_lines(data)]
    lines = [(number, text) for number, text in lines if _fields(text)]
    if len(lines) > 1 and _has_heading([text for _, text in lines]):
        del lines[0]
    elif len(lines) == 1 and all(map(_is_color, items := lines[0][1].split(","))):
        # In a file of one line, "navy,#ff8800" is a typed list rather than one named color.
        return parse_rows(lines, lambda _: [Entry(parse(item.strip())) for item in items])
    return parse_rows(lines, lambda line: _read_line(line, parse))


def _bare(line: str) -> str:
    return without_comment(line).replace('"', "").strip()


def _table_in(lines: list[tuple[int, str]]) -> Table | None:
    """The table under a heading that comes before the first code. What is above it is a title."""
    table = None
    for place, (_, line) in enumerate(lines):
        if not is_comment(line) and (notation := _notation_of(line)):
            # "Red,Green,Blue" may also be three colors of a list.
            is_list = table and notation is not _DECIMAL and all(map(_is_color, table.headings))
            return None if is_list else table
        table = table or Table.under(line, islice(lines, place + 1, None))
    return None if table and all(map(_is_color, table.headings)) else table


def _read_line(line: str, parse: ParseColor) -> list[Entry]:
    notation = _notation_of(line)
    if notation is None:
        return _read_css_names(line)
    parts = notation.split(line)
    codes, texts = parts[1::2], parts[::2]
    colors = [parse(code) for code in codes]
    # A chart may give one color in several notations.
    if len(set(colors)) == 1 and len(set(codes)) == len(codes):
        del colors[1:]
        texts = [_without_color(text, colors[0]) for text in (texts[0], ",".join(texts[1:]))]

    # A space does not end a field, unless another color follows it.
    before, *after = (_fields(text.replace(" #", ",#")) for text in texts)
    others = [field for fields in (before, *after) for field in fields]
    # With one word for each code, as in "Red #d21e28", the words are names and not more colors.
    if all(map(_is_color, others)) and sum(map(str.isalpha, others)) != len(colors):
        listed = [parse(field) for field in before]
        for color, fields in zip(colors, after, strict=True):
            listed += [color, *map(parse, fields)]
        return [Entry(color) for color in listed]
    if len(colors) > 1:
        raise QuantizeError(f"{quoted(line)} mixes several colors with words; write one a line")
    return [Entry(colors[0], _name(texts))]


def _read_css_names(line: str) -> list[Entry]:
    """A line without a code: several CSS names, or one and then a name of the user's own."""
    words = " ".join(_fields(line)).split()
    if not words or not _is_color(words[0]) or any(map(str.isdigit, line)):
        raise QuantizeError(
            f"{quoted(line)} is not a color; write hex such as #ff8800, or three numbers "
            "from 0 to 255, and start any other line with ;"
        )
    if len(words) == 1 or not _is_color(words[1]):
        return [Entry(parse_color(words[0]), _name([line.partition(words[0])[2]]))]
    if len(words) == 2 and len(_fields(line)) == 1:  # Such as "navy blue".
        raise QuantizeError(f"{quoted(line)} may be one color or two; use hex, or add a comma")
    return [Entry(parse_color(word)) for word in words]


def _parse(text: str) -> Color:
    """As `parse_color`, and also the fourth number that some programs write for "opaque"."""
    numbers = _numbers(text)
    if len(numbers) < 3:
        return parse_color(text)
    check_scale(numbers[:3])
    numbers = [number.partition(".")[0] for number in numbers]
    if numbers[3:] not in ([], [str(OPAQUE)]):  # It could be an alpha, a row number or an ink.
        raise QuantizeError(
            f"{quoted(text)} has {len(numbers)} numbers; give only red, green and blue, "
            "or write the color as hex or rgb(...)"
        )
    return parse_color(" ".join(numbers[:3]))


def _parse_unless_numbers(text: str) -> Color:
    """In a .hex file, "10 20 30" could be either #102030 or rgb(10 20 30)."""
    if len(_numbers(text)) > 1:
        raise QuantizeError(
            f"{quoted(text)} may be hex or decimal; write hex without spaces, "
            "or name a file of decimal numbers .txt"
        )
    return parse_color(text)


def _parse_alpha_first(text: str) -> Color:
    """Paint.NET's aarrggbb. It never writes a "#", so hex with one keeps CSS's order."""
    match = re.fullmatch(r"(?i)(?:0x)?([0-9a-f]{2})([0-9a-f]{6})", text)
    return _parse(match[2] + match[1] if match else text)


def _numbers(text: str) -> list[str]:
    """The numbers of a text that holds nothing else."""
    words = re.findall(r"[^\s,;]+", text)
    return words if all(re.fullmatch(WHOLE, word) for word in words) else []


def _color_or_none(text: str) -> Color | None:
    try:
        return _parse(text)
    except QuantizeError:
        return None


def _is_color(text: str) -> bool:
    """Also true for a mistyped "#ff00zz", so that it is reported and not taken for a name."""
    return bool(_color_or_none(text) or re.fullmatch(r"(?i)#[0-9a-f]{3}\w*", text))


def _notation_of(line: str) -> re.Pattern[str] | None:
    return next((notation for notation in _NOTATIONS if notation.search(line)), None)


def _has_heading(lines: list[str]) -> bool:
    """Whether the first line labels the columns of a table, as "Name,Hex" does."""
    first = lines[0]
    notation = next(filter(None, map(_notation_of, lines)), None)
    if notation is None or _notation_of(first):
        return False
    if notation is _DECIMAL:
        return bool(_RGB_HEADING.search(first))
    return bool(_HEX_HEADING.search(first)) and not _is_color(re.split(r"\W", first)[0])


def _without_color(text: str, color: Color) -> str:
    for notation in _NOTATIONS:
        text = notation.sub(lambda code: "," if _color_or_none(code[1]) == color else code[0], text)
    return text


def _fields(text: str) -> list[str]:
    """The cells of a row that are not empty."""
    fields = (field.strip().strip(_PUNCTUATION) for field in re.split(r"[,;\t|]", text))
    return [field for field in fields if field]


def _name(texts: list[str]) -> str:
    """The text around a color as one name: the cells "310" and "Black" give "310 Black"."""
    joined = " ".join(text.strip(_PUNCTUATION) for text in texts)
    return " ".join(re.sub(r"\||[,;](?! )", " ", joined).split())
