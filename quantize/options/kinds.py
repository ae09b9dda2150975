"""The kinds of value that options take: what each accepts, and how its text is read."""

import math
import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from numbers import Integral, Real
from pathlib import Path
from typing import Any, NamedTuple, get_args

from quantize.read.settings import Scaling

_SIZE_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "ki": 2**10, "mi": 2**20, "gi": 2**30}


def _plain(value: Any) -> Any:
    """NumPy's integers overflow, and seed no generator."""
    return int(value) if hasattr(value, "dtype") and isinstance(value, Integral) else value


class Kind(NamedTuple):
    name: str  # Tells a front end which control to offer.
    demand: str = ""  # What an error says of a refused value, after the option's name.
    accepts: Callable[[Any], object] = lambda value: True
    convert: Callable[[Any], Any] = _plain  # From an accepted value to the one that is stored.
    range: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()  # For a number, the words that may stand in its place.
    is_repeated: bool = False


def whole(low: int, high: float = math.inf, words: tuple[str, ...] = ()) -> Kind:
    def accepts(value: Any) -> bool:
        if isinstance(value, Integral) and not isinstance(value, bool):
            return low <= int(value) <= high
        return isinstance(value, str) and value in words

    demand = " or ".join([f"must be a whole number {_span(low, high)}", *map(repr, words)])
    return Kind("whole", demand, accepts, range=(low, high), choices=words)


def number(low: float, high: float = math.inf) -> Kind:
    def accepts(value: Any) -> bool:
        return isinstance(value, Real) and low <= float(value) <= high

    return Kind("number", f"must be a number {_span(low, high)}", accepts, range=(low, high))


def choice(literal: Any) -> Kind:
    names = get_args(literal)
    return Kind("choice", f"must be one of {', '.join(names)}", names.__contains__, choices=names)


def _span(low: float, high: float) -> str:
    return f"of at least {low}" if high == math.inf else f"from {low} to {high}"


def parse_bytes(size: object) -> int | None:
    """Like the other parsers, this gives None for what it cannot read."""
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+) *((?:[kmg]i?)?)b?", str(size).strip().lower())
    return round(float(match[1]) * _SIZE_UNITS[match[2]]) if match else None


def parse_scaling(spec: object) -> Scaling | None:
    if isinstance(spec, tuple | list):
        spec = "x".join("" if side is None else str(side) for side in spec)
    text = str(spec).strip().lower()
    if match := re.fullmatch(r"(\d{1,9}\.?\d*|\.\d+) *%", text):
        if factor := float(match[1]) / 100:
            return Scaling(factor)
    elif match := re.fullmatch(r"(\d{0,9}) *[x×] *(\d{0,9})", text):
        width, height = (int(side) if side else None for side in match.groups())
        if 0 not in (width, height) and (width or height):
            return Scaling(None, width, height)
    return None


def parse_interval(spec: Any) -> tuple[float, float] | None:
    ends = spec.split(":") if isinstance(spec, str) else spec
    with suppress(TypeError, ValueError):
        first, last = (None if end is None or not str(end).strip() else float(end) for end in ends)
        start, end = first or 0.0, math.inf if last is None else last
        if 0 <= start < end and (first, last) != (None, None):
            return start, end
    return None


def _listed(values: Any) -> tuple[Any, ...]:
    """One value may stand for a list of one, even a color such as (255, 0, 0)."""
    if isinstance(values, str) or not isinstance(values, Iterable):
        return () if values is None else (values,)
    listed = tuple(values)
    return (listed,) if len(listed) > 1 and isinstance(listed[0], Real) else listed


def _is_named(path: Any, endings: tuple[str, ...] = ("",)) -> bool:
    """An empty name is usually an unset shell variable, and would mean the current folder."""
    is_path = isinstance(path, str | os.PathLike) and path != ""
    return is_path and os.fspath(path).lower().endswith(endings)


SWITCH = Kind("switch")
TEXT = Kind("text")
# Colors, palettes and images are checked as they are loaded.
COLOR = Kind("color")
COLORS = Kind("color", convert=_listed, is_repeated=True)
PALETTE = Kind("palette")
IMAGE = Kind("image")
PATTERNS = Kind("pattern", convert=_listed, is_repeated=True)
BYTES = Kind("bytes", "must be a size such as 200KB or 1.5MB", parse_bytes)
SCALING = Kind("scaling", "must be a size such as 800x480, 800x, x480 or 50%", parse_scaling)
INTERVAL = Kind(
    "interval",
    "must be a start and a later end in seconds, such as 2:5.5, 2: or :5.5",
    parse_interval,
)
ADDRESS = Kind("text", "needs an address such as tcp://host:8786", bool)
PATH = Kind("path", "needs the name of a file or folder", _is_named, Path)
# An output stays as it was typed, since a final slash marks a folder.
DESTINATION = Kind("path", "needs a file, a folder or -", _is_named, os.fspath)
HTML_PATH = Kind(
    "path",
    "needs a file name that ends in .html",
    lambda path: _is_named(path, (".html", ".htm")),
    Path,
)
SVG_PATH = Kind(
    "path", "needs a file name that ends in .svg", lambda path: _is_named(path, (".svg",))
)
SVG_PATH_OR_SWITCH = SVG_PATH._replace(accepts=lambda it: type(it) is bool or SVG_PATH.accepts(it))
