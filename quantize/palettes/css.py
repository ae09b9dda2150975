"""CSS's color functions, rgb() and hsl(), with commas or spaces (CSS Color Level 4).

CSS clamps a value that is out of range. Here it is refused, since clamping would silently make
rgba(0, 0, 0, 128) opaque.
"""

import colorsys
import math
import re

from quantize.errors import QuantizeError, quoted

# For each kind of argument: its units, and the value in each that stands for the whole range.
_CHANNEL = {"": 255.0, "%": 100.0}
_PERCENTAGE = {"": 100.0, "%": 100.0}
_ALPHA = {"": 1.0, "%": 100.0}
_HUE = {"": 360.0, "deg": 360.0, "grad": 400.0, "rad": math.tau, "turn": 1.0}

_ARGUMENTS = {
    "rgb": (_CHANNEL, _CHANNEL, _CHANNEL, _ALPHA),
    "hsl": (_HUE, _PERCENTAGE, _PERCENTAGE, _ALPHA),
}
_ADVICE = {
    "rgb": "write rgb(255 136 0 / 0.5), with channels from 0 to 255 and any alpha from 0 to 1",
    "hsl": "write hsl(32 100% 50% / 0.5), with percentages up to 100 and any alpha from 0 to 1",
}
_FUNCTION = re.compile(r"(rgb|hsl)a? ?\(([^()/]*)(?:/([^()/]*))?\)")
_NUMBER_AND_UNIT = re.compile(r"([+-]?(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:e[+-]?[0-9]+)?)([a-z%]*)")


def parse_function(text: str) -> list[float]:
    """Red, green, blue and any alpha, each from 0 to 1."""
    match = _FUNCTION.fullmatch(text.strip().lower())
    if not match:
        raise QuantizeError(f"{quoted(text)} is not a color; write hex, rgb(...) or hsl(...)")
    function, listed, alpha = match.groups()
    arguments = listed.replace(",", " ").split()
    try:
        if len(arguments) not in ((3, 4) if alpha is None else (3,)):
            raise ValueError
        if alpha is not None:
            arguments.append(alpha.strip())
        fractions = list(map(_fraction, arguments, _ARGUMENTS[function]))
    except ValueError:
        raise QuantizeError(f"{quoted(text)} is not a color; {_ADVICE[function]}") from None
    if function == "hsl":
        hue, saturation, lightness = fractions[:3]
        fractions[:3] = colorsys.hls_to_rgb(hue, lightness, saturation)
    return fractions


def _fraction(argument: str, units: dict[str, float]) -> float:
    """An argument as a share of its range. Raises ValueError for one that has no such value."""
    if argument == "none":
        return 0.0
    match = _NUMBER_AND_UNIT.fullmatch(argument)
    if not match or match[2] not in units:
        raise ValueError
    fraction = float(match[1]) / units[match[2]]
    if units is _HUE:
        fraction %= 1
    if not 0 <= fraction <= 1:
        raise ValueError
    return fraction
