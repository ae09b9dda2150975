"""What the text formats share: decoding, comments, and errors that name their line."""

import re
from collections.abc import Callable, Iterable
from typing import TypeVar

from quantize.errors import QuantizeError
from quantize.palettes.colors import Entry

Row = TypeVar("Row")

_COMMENT_LINE = re.compile(
    r"""
    ; | // | \#(?!\w)
    # "#" also starts a color, so before a word it starts a comment only if that word is no hex
    # and more words follow. A mistyped "#ff00zz" is then reported, not skipped.
    | \#(?![0-9a-f]{6}|[a-f]{3,4}\b)[^\W\d]+:?\s
    # English words that are also short hex.
    | \#(?:add|bad|dead|face|fade)\s
    """,
    re.IGNORECASE | re.VERBOSE,
)
_TRAILING_COMMENT = re.compile(r"\s(?:;|//|#\s)")


def decode(data: bytes) -> str:
    if b"\0" in data:
        raise QuantizeError("this is UTF-16 or binary data; save the palette as UTF-8 text")
    # Colors are ASCII, so another encoding spoils only a name's accented letters.
    return data.decode("utf-8-sig", errors="replace")


def all_lines(data: bytes) -> list[tuple[int, str]]:
    """Each line as it stands, after its line number."""
    return list(enumerate(re.split(r"\r\n?|\n", decode(data)), 1))


def is_comment(line: str) -> bool:
    return bool(_COMMENT_LINE.match(line.strip()))


def numbered_lines(data: bytes) -> list[tuple[int, str]]:
    """The lines that are neither blank nor comments, each after its line number."""
    lines = ((number, line.strip()) for number, line in all_lines(data))
    return [(number, text) for number, text in lines if text and not is_comment(text)]


def without_comment(line: str) -> str:
    return _TRAILING_COMMENT.split(line, maxsplit=1)[0]


def parse_rows(
    rows: Iterable[tuple[int, Row]], parse: Callable[[Row], list[Entry]], unit: str = "line"
) -> list[Entry]:
    """The entries of all the numbered rows. An error starts with its row, such as "line 3"."""
    entries = []
    for number, row in rows:
        try:
            entries += parse(row)
        except QuantizeError as error:
            raise QuantizeError(f"{unit} {number}: {error}") from None
    return entries


def encode_lines(lines: list[str], ending: str = "\n") -> bytes:
    return "".join(line + ending for line in lines).encode()
