"""A run's options as they are typed on the command line."""

import os
import shlex
from collections.abc import Iterable
from numbers import Real
from typing import Any

from quantize.options import OPTIONS, Options
from quantize.options.kinds import INTERVAL, PALETTE, SCALING, SWITCH, Kind
from quantize.palettes.colors import parse_color, to_hex
from quantize.palettes.palette import Palette


def flags_of(options: Options, names: Iterable[str]) -> str:
    """The named options, apart from those that are at their defaults."""
    words = []
    for name in names:
        option, value = OPTIONS[name], getattr(options, name)
        if value is False or (isinstance(value, type(option.default)) and value == option.default):
            continue
        flag = "-k" if name == "k" else option.flags[-1]
        if option.kind is SWITCH:
            words.append(flag)
        else:
            values = value if option.kind.is_repeated else [value]
            words += [f"{flag} {_typed(it, option.kind)}" for it in values]
    return " ".join(words)


def _typed(value: Any, kind: Kind) -> str:
    if isinstance(value, str | os.PathLike):
        return shlex.quote(os.fspath(value))
    if isinstance(value, Real) and not isinstance(value, bool):
        return str(value).removesuffix(".0")
    if kind.name == "color":
        return shlex.quote(to_hex(parse_color(value)))
    if kind is PALETTE and isinstance(value, Palette | list | tuple):
        return shlex.quote(",".join(Palette.of(value).hex))
    if kind in (SCALING, INTERVAL) and isinstance(value, list | tuple):
        return ("x" if kind is SCALING else ":").join("" if it is None else str(it) for it in value)
    return "(given in Python)"
