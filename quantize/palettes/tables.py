"""A spreadsheet's export, whose heading says which columns hold the color.

The other cells are the name, and stay text whatever they look like: a thread's number, "#310", or
words with a comma in them.
"""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from quantize.errors import QuantizeError, quoted
from quantize.palettes.colors import (
    OPAQUE,
    WHOLE,
    Color,
    Entry,
    ParseColor,
    check_scale,
    parse_color,
)
from quantize.palettes.lines import is_comment, parse_rows, without_comment

# What spreadsheets put between cells.
_DELIMITERS = "\t;,"
# The heading of a column of hex values.
_HEX = r"(?:.*[\W_])?hex.*"
# The headings of the columns of red, green, blue and alpha.
_CHANNELS = ("r|red", "g|green", "b|blue", "a|alpha")
# The heading of a column that gives the color again in another notation, and so is no name.
_NOTATION = r"(?:.*[\W_])?(?:hex|rgb|hs[lvb]|cmyk).*"


@dataclass(frozen=True)
class Table:
    delimiter: str
    headings: list[str]
    hex_column: int | None
    channel_columns: list[int]  # Red, green, blue and any alpha; or none.
    name_columns: list[int]
    lines: list[tuple[int, str]]  # Those below the heading, each after its number.

    @classmethod
    def under(cls, heading: str, lines: Iterable[tuple[int, str]]) -> Self | None:
        """None unless `heading` names one column of hex, or one each of red, green and blue."""
        delimiter = max(_DELIMITERS, key=heading.count)
        # A first column of row numbers may be headed "#".
        if delimiter not in heading or is_comment(heading.removeprefix("#" + delimiter)):
            return None
        headings = [cell.strip().strip('"') for cell in heading.split(delimiter)]

        def headed(pattern: str) -> list[int]:
            return [at for at, text in enumerate(headings) if re.fullmatch(pattern, text, re.I)]

        hexes, channels = headed(_HEX), [headed(pattern) for pattern in _CHANNELS]
        has_channels = all(len(found) == 1 for found in channels[:3])
        if len(hexes) > 1 or not (hexes or has_channels):
            return None
        numbers = [found[0] for found in channels if found and has_channels]
        names = sorted(set(range(len(headings))) - {*numbers, *headed(_NOTATION)})
        return cls(delimiter, headings, hexes[0] if hexes else None, numbers, names, list(lines))

    def read(self, parse_hex: ParseColor, read_line: Callable[[str], list[Entry]]) -> list[Entry]:
        """A line that was typed below the table without its columns goes to `read_line`."""
        rows = list(self._rows())
        # One channel above 1 shows that the whole table counts to 255.
        channels = (it for _, cells in rows for it in self._channels(cells)[:3])
        has_levels = any(re.fullmatch(WHOLE, it) and float(it) > 1 for it in channels)

        def read_row(cells: list[str]) -> list[Entry]:
            spare = any(cells[len(self.headings) :])
            if len(cells) == 1 or (spare and not self.channel_columns):
                return read_line(self.delimiter.join(cells))
            if spare:
                raise QuantizeError(
                    "the row has more cells than the heading; put its name in double quotes"
                )
            cells += [""] * (len(self.headings) - len(cells))
            name = " ".join(cells[column] for column in self.name_columns if cells[column])
            return [Entry(self._color(cells, parse_hex, has_levels), name)]

        return parse_rows(rows, read_row)

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        """The cells of each row that has any, after the number of its first line."""
        lines = [(number, line) for number, line in self.lines if not self._is_comment(line)]
        texts = (line + "\n" for _, line in lines)
        reader = csv.reader(texts, delimiter=self.delimiter, skipinitialspace=True, strict=True)
        start = 0
        try:
            for row in reader:
                if any(cells := [cell.strip() for cell in row]):
                    yield lines[start][0], cells
                start = reader.line_num
        except csv.Error:
            raise QuantizeError(
                f"line {lines[start][0]}: a cell that starts with a double quote must end with "
                "one; add it, and double any that is inside"
            ) from None

    def _is_comment(self, line: str) -> bool:
        """Between semicolons, a row whose first cell is empty starts as a comment does."""
        is_row = re.match(r";\S", line) and line.count(";") == len(self.headings) - 1
        return is_comment(line) and not (self.delimiter == ";" and is_row)

    def _color(self, cells: list[str], parse_hex: ParseColor, has_levels: bool) -> Color:
        if self.hex_column is None:
            return self._from_channels(cells, has_levels)
        code = without_comment(cells[self.hex_column]).strip()
        with suppress(QuantizeError):
            if re.fullmatch(r"(?i)(?:#|0x)?[0-9a-f]+", code):
                return parse_hex(code)
        # A spreadsheet takes 000080 or 1e2882 for a number and rewrites it, but not the channels.
        if self.channel_columns:
            return self._from_channels(cells, has_levels)
        raise QuantizeError(f"{quoted(code)} is not a color; write hex such as #ff8800")

    def _channels(self, cells: list[str]) -> list[str]:
        """Between semicolons, a number may have a decimal comma."""
        texts = (without_comment(cells[at]) for at in self.channel_columns if at < len(cells))
        return [text.strip().replace(",", ".") for text in texts]

    def _from_channels(self, cells: list[str], has_levels: bool) -> Color:
        values = self._channels(cells)
        for column, value in zip(self.channel_columns, values[:3], strict=False):
            if not re.fullmatch(WHOLE, value) or float(value) > 255:
                raise QuantizeError(
                    f"{self.headings[column]} is {quoted(cells[column])}; "
                    "write a whole number from 0 to 255"
                )
        if not has_levels:
            check_scale(values[:3])
        if values[3:] and not re.fullmatch(rf"|{OPAQUE}(?:\.0+)?", values[3]):
            raise QuantizeError(
                f"an alpha of {quoted(values[3])} may be out of 1, 100 or 255; "
                "write the colors as hex, with alpha last: #ff880080"
            )
        return parse_color([int(float(value)) for value in values[:3]])
