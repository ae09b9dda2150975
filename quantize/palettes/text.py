"""Text palettes with a fixed structure: GIMP, JASC, JSON and CSS."""

import json
import re
from collections import Counter
from typing import Any

from quantize.errors import QuantizeError, quoted
from quantize.palettes.colors import OPAQUE, Entry, parse_color, to_hex
from quantize.palettes.lines import (
    decode,
    encode_lines,
    numbered_lines,
    parse_rows,
    without_comment,
)

_GIMP_HEADER = re.compile(r"#|gimp\s+palette|(name|columns|channels)\s*:", re.IGNORECASE)
# Where a JSON object such as {"name": "Red", "hex": "#f00"} may have its color.
_JSON_COLOR_KEYS = ("hex", "color", "rgb")


def read_gimp(data: bytes) -> list[Entry]:
    lines = numbered_lines(data)
    # Aseprite adds this line to mark a fourth number as alpha. Without it, that number is a name.
    has_alpha = any(re.fullmatch(r"(?i)channels\s*:\s*rgba", text) for _, text in lines)
    channels = 4 if has_alpha else 3
    rows = [(number, text) for number, text in lines if not _GIMP_HEADER.match(text)]
    return parse_rows(rows, lambda text: [_numbers_and_name(text, channels, channels)])


def write_gimp(entries: list[Entry]) -> bytes:
    has_alpha = any(color[3] != OPAQUE for color, _ in entries)
    lines = ["GIMP Palette", "Channels: RGBA" if has_alpha else "Name: quantize", "#"]
    for color, name in entries:
        numbers = " ".join(f"{part:3}" for part in (color if has_alpha else color[:3]))
        lines.append(f"{numbers}\t{name or to_hex(color)}")
    return encode_lines(lines)


def read_jasc(data: bytes) -> list[Entry]:
    lines = [(number, text) for number, text in numbered_lines(data) if not text.startswith("#")]
    if len(lines) < 3 or not lines[0][1].upper().startswith("JASC-PAL"):
        raise QuantizeError(
            "a JASC palette starts with the lines JASC-PAL, 0100 and its count; "
            "add them, or name a plain list of colors .txt"
        )
    # Aseprite writes alpha as a fourth number.
    entries = parse_rows(lines[3:], lambda text: [_numbers_and_name(without_comment(text), 3, 4)])
    number, count = lines[2]
    if not re.match(rf"0*{len(entries)}\b", count):
        raise QuantizeError(
            f"line {number}: the count is {quoted(count)}, but {len(entries)} colors follow; "
            "correct the count or restore the colors"
        )
    return entries


def write_jasc(entries: list[Entry]) -> bytes:
    rows = [f"{red} {green} {blue}" for (red, green, blue, _), _ in entries]
    return encode_lines(["JASC-PAL", "0100", str(len(entries)), *rows], "\r\n")


def read_json(data: bytes) -> list[Entry]:
    document = _parse_json(decode(data))
    colors, names = document, None
    if isinstance(document, dict):
        colors = document.get("colors", document.get("palette", document))
        names = document.get("names")
    if isinstance(colors, dict) and all(isinstance(it, str | list) for it in colors.values()):
        colors, names = list(colors.values()), list(colors)
    if not isinstance(colors, list):
        raise QuantizeError('expected a list of colors, such as {"colors": ["#ff8800"]}')
    if names is None:
        names = [None] * len(colors)
    if not isinstance(names, list) or len(names) != len(colors):
        raise QuantizeError(f'"names" must list one name for each of the {len(colors)} colors')
    rows = enumerate(zip(colors, names, strict=True), 1)
    # pandas saves 26 as 26.0. One such channel above 1 shows that the others are no fractions.
    channels = (it.get(key) for it in colors if isinstance(it, dict) for key in "rgb")
    has_levels = any(isinstance(it, float) and it > 1 for it in channels)
    return parse_rows(rows, lambda row: [_json_entry(*row, has_levels)], "color")


def write_json(entries: list[Entry]) -> bytes:
    document = {"colors": [to_hex(color) for color, _ in entries]}
    # Names get a list of their own, so that programs that read only "colors" keep working.
    if any(name for _, name in entries):
        document["names"] = [name for _, name in entries]
    return encode_lines([json.dumps(document, indent=2, ensure_ascii=False)])


def write_css(entries: list[Entry]) -> bytes:
    rows = [f"  --color-{number}: {to_hex(it.color)};" for number, it in enumerate(entries, 1)]
    return encode_lines([":root {", *rows, "}"])


def _numbers_and_name(line: str, fewest: int, most: int) -> Entry:
    """A line that starts with `fewest` to `most` numbers. The rest of it is the color's name."""
    more = rf"(?:[\s,;]+[0-9]{{1,9}}){{{fewest - 1},{most - 1}}}"
    match = re.match(rf"([0-9]{{1,9}}{more})(?:[\s,;]|$)", line)
    numbers = [int(number) for number in re.findall("[0-9]+", match[1])] if match else []
    if not match or max(numbers) > 255:
        raise QuantizeError(f"{quoted(line)} is not a color; write {fewest} numbers from 0 to 255")
    return Entry(parse_color(numbers), line[match.end() :].strip())


def _parse_json(text: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_json_object)
    except json.JSONDecodeError as error:
        raise QuantizeError(
            f"line {error.lineno}: not valid JSON ({error.msg}); "
            "look for a comment, a comma too many or a missing bracket"
        ) from None
    except QuantizeError:
        raise
    except (ValueError, RecursionError):
        raise QuantizeError("the JSON holds a number too long or a list too deep") from None


def _json_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Of two colors under one name, `json` would keep only the last."""
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise QuantizeError(f"{quoted(key)} is given {count} times; rename or remove one")
    return dict(pairs)


def _json_entry(color: Any, name: Any, has_levels: bool) -> Entry:
    if isinstance(color, dict):
        name = color.get("name", name)
        color = next((color[key] for key in _JSON_COLOR_KEYS if key in color), color)
    if isinstance(color, dict) and color.keys() - {"name"} == set("rgb"):
        color = [color[channel] for channel in "rgb"]
        if has_levels:
            color = [int(it) if isinstance(it, float) and it.is_integer() else it for it in color]
    # Threads and paints often have a number for a name.
    if not isinstance(name, str | int | None):
        raise QuantizeError(f"the name {quoted(name)} is not text; put it in quotes")
    return Entry(parse_color(color), "" if name is None else str(name))
