"""A run's options as they are typed on the command line."""

import os
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import fields
from numbers import Real

from quantize.options import Options
from quantize.palettes.colors import parse_color, to_hex
from quantize.palettes.palette import Palette

# These change no file, so a run may be resumed with other values.
_WITHOUT_EFFECT = ("jobs", "max_pixels")
# Where a value, such as an array, cannot be typed.
_UNTYPED = "(given in Python)"


def flags_of(options: Options, **switches: bool) -> str:
    """The options that are not at their defaults, then the `switches` that are on."""
    words = []
    for field in fields(Options):
        value = getattr(options, field.name)
        is_default = isinstance(value, type(field.default)) and value == field.default
        if not is_default and value is not False and field.name not in _WITHOUT_EFFECT:
            words += [f"{_flag(field.name)} {text}" for text in _texts(field.name, value)]
    return " ".join([*words, *(_flag(name) for name, is_on in switches.items() if is_on)])


def _flag(name: str) -> str:
    return "-k" if name == "k" else f"--{name.replace('_', '-')}"


def _texts(name: str, value: object) -> Iterator[str]:
    if isinstance(value, str | os.PathLike):
        yield shlex.quote(os.fspath(value))
    elif isinstance(value, Real) and not isinstance(value, bool):
        yield str(value).removesuffix(".0")
    elif name == "keep" and isinstance(value, Sequence):
        for color in value:
            yield shlex.quote(color if isinstance(color, str) else to_hex(parse_color(color)))
    elif name == "background":
        yield shlex.quote(to_hex(parse_color(value)))
    elif name in ("palette", "recolor") and isinstance(value, Palette | list | tuple):
        yield shlex.quote(",".join(Palette.of(value).hex))
    elif name in ("resize", "trim") and isinstance(value, list | tuple):
        joint = "x" if name == "resize" else ":"
        yield joint.join("" if part is None else str(part) for part in value)
    else:
        yield _UNTYPED
