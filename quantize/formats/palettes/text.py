"""Palette files that are text: GIMP, JASC, Lospec, Paint.NET, JSON and CSS."""

import json
import re
from collections.abc import Callable
from typing import Any

from quantize.errors import QuantizeError
from quantize.formats.palettes.colors import HEX, OPAQUE, Color, parse_color, quoted, to_hex

Line = tuple[int, str]

# "#" also starts a color, so it starts a comment only where what follows cannot be meant as
# one: a space or sign, or a word with more words after it. A mistyped "#ff00zz" stays an error.
_COMMENT = re.compile(r";|//|#(?!\w)|#(?![0-9a-f]{6})[^\W\d]+:?\s", re.IGNORECASE)
_GIMP_HEADER = re.compile(r"#|gimp\s+palette|(name|columns|channels)\s*:", re.IGNORECASE)


def read_gimp(data: bytes) -> list[Color]:
    lines = _lines(data)
    # Aseprite's extension of the format. Without it, a fourth number is the color's name.
    has_alpha = any(re.fullmatch(r"(?i)channels\s*:\s*rgba", text) for _, text in lines)
    rows = [(number, text) for number, text in lines if not _GIMP_HEADER.match(text)]
    return _parse(rows, lambda text: [_decimal_color(text, 4 if has_alpha else 3)])


def write_gimp(colors: list[Color]) -> bytes:
    has_alpha = any(color[3] != OPAQUE for color in colors)
    header = ["GIMP Palette", "Channels: RGBA" if has_alpha else "Name: quantize", "#"]
    rows = [
        " ".join(f"{part:3}" for part in color[: 4 if has_alpha else 3]) + f"\t{to_hex(color)}"
        for color in colors
    ]
    return _join([*header, *rows])


def read_jasc(data: bytes) -> list[Color]:
    lines = [(number, text) for number, text in _lines(data) if not text.startswith("#")]
    if len(lines) < 3 or not lines[0][1].upper().startswith("JASC-PAL"):
        raise QuantizeError("a JASC palette starts with the lines JASC-PAL, 0100 and its count")
    # Aseprite writes alpha as a fourth number.
    colors = _parse(lines[3:], lambda text: [_decimal_color(text, 3, 4)])
    number, count = lines[2]
    if not re.match(rf"0*{len(colors)}\b", count):
        raise QuantizeError(
            f"line {number}: the count is {quoted(count)}, but {len(colors)} colors follow; "
            "correct the count or restore the colors"
        )
    return colors


def write_jasc(colors: list[Color]) -> bytes:
    rows = [f"{red} {green} {blue}" for red, green, blue, _ in colors]
    return _join(["JASC-PAL", "0100", str(len(colors)), *rows], "\r\n")


def read_hex(data: bytes) -> list[Color]:
    return _parse(_lines(data), lambda text: [parse_color(word) for word in _hex_words(text)])


def write_hex(colors: list[Color]) -> bytes:
    return _join([to_hex(color)[1:] for color in colors])


def read_paint_net(data: bytes) -> list[Color]:
    def parse(word: str) -> Color:
        alpha_first = re.fullmatch(r"(?i)(?:#|0x)?([0-9a-f]{2})([0-9a-f]{6})", word)
        return parse_color(alpha_first[2] + alpha_first[1] if alpha_first else word)

    return _parse(_lines(data), lambda text: [parse(word) for word in _hex_words(text)])


def write_paint_net(colors: list[Color]) -> bytes:
    rows = [bytes((alpha, *rgb)).hex().upper() for *rgb, alpha in colors]
    return _join(["; paint.net Palette File", "; Colors are aarrggbb", *rows], "\r\n")


def read_json(data: bytes) -> list[Color]:
    text = _decode(data)
    try:
        entries: Any = json.loads(text)
    except json.JSONDecodeError as error:
        raise QuantizeError(f"line {error.lineno}: not valid JSON ({error.msg})") from None
    except (ValueError, RecursionError):
        raise QuantizeError("the JSON holds a number too long or a list too deep") from None
    if isinstance(entries, dict):
        entries = entries.get("colors", entries.get("palette"))
    if not isinstance(entries, list):
        raise QuantizeError('expected a list of colors, such as {"colors": ["#ff8800"]}')
    return _parse(list(enumerate(entries, 1)), lambda entry: [parse_color(entry)], "color")


def write_json(colors: list[Color]) -> bytes:
    return _join([json.dumps({"colors": [to_hex(color) for color in colors]}, indent=2)])


def write_css(colors: list[Color]) -> bytes:
    rows = [f"  --color-{number}: {to_hex(color)};" for number, color in enumerate(colors, 1)]
    return _join([":root {", *rows, "}"])


def _decode(data: bytes) -> str:
    if b"\0" in data:
        raise QuantizeError("this is UTF-16 or binary data; save the palette as UTF-8 text")
    # Only names and comments hold anything but ASCII, and neither is kept.
    return data.decode("utf-8-sig", errors="replace")


def _lines(data: bytes) -> list[Line]:
    """The lines that are neither blank nor comments, with their numbers."""
    lines = enumerate((line.strip() for line in re.split(r"\r\n?|\n", _decode(data))), 1)
    return [(number, text) for number, text in lines if text and not _COMMENT.match(text)]


def _join(lines: list[str], ending: str = "\n") -> bytes:
    return "".join(line + ending for line in lines).encode()


def _parse(
    rows: list[tuple[int, Any]], parse: Callable[[Any], list[Color]], unit: str = "line"
) -> list[Color]:
    colors = []
    for number, row in rows:
        try:
            colors += parse(row)
        except QuantizeError as error:
            raise QuantizeError(f"{unit} {number}: {error}") from None
    return colors


def _decimal_color(text: str, fewest: int, most: int = 0) -> Color:
    """The numbers that start a line; what follows them is a name or a comment."""
    parts = []
    for word in re.split(r"[\s,;]+", text)[: most or fewest]:
        if not re.fullmatch(r"[0-9]{1,9}", word):
            break
        parts.append(int(word))
    if len(parts) < fewest or max(parts) > 255:
        raise QuantizeError(f"{quoted(text)} is not a color; write {fewest} numbers from 0 to 255")
    return parse_color(parts)


def _hex_words(text: str) -> list[str]:
    """The colors on a line: several of them, or one and then its name or a comment."""
    words = re.findall(r"[^\s,;\"']+", re.split(r"\s(?:;|//|#\s)", text)[0])
    is_list = any(re.fullmatch(HEX, word.lower()) for word in words[1:])
    return words if is_list else words[:1]
