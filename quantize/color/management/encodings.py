"""Color encodings made of tone curves and a matrix, and their conversion to sRGB.

LittleCMS, as Pillow exposes it, takes 8-bit samples and ICC profiles only. This covers the rest:
16-bit samples, whose shadows would band if a linear file were rounded first, and files that
describe their color with gamma, chromaticities or the code points of ITU-T H.273.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quantize.color.pixels import bands
from quantize.color.srgb import Floats, from_srgb, to_srgb

Curve = Callable[[Floats], Floats]  # From a sample in 0..1 to linear light, where 1 is white.

# Curves and matrices that differ from sRGB's by less than this are sRGB, rounded by their maker.
SRGB_TOLERANCE = 0.003
# Writers mean sRGB when they state a gamma in this range, around 1/2.2.
SRGB_GAMMAS = (0.44, 0.47)
# The luminance of diffuse white in PQ, in cd/m² (ITU-R BT.2408).
PQ_WHITE_NITS = 203
# The scene light of diffuse white in HLG, as a share of the peak (ITU-R BT.2408).
HLG_WHITE_LIGHT = 0.265
# The power from scene luminance to that of HLG's reference display (ITU-R BT.2100).
HLG_SYSTEM_GAMMA = 1.2
# HDR light above this share of diffuse white is compressed, so that highlights are not clipped.
KNEE = 0.75
# Steps of linear light in the table of sRGB values: about twenty to the darkest 8-bit step.
LIGHT_STEPS = 65535
# A color this many 8-bit steps outside sRGB counts as inside. Rounding an sRGB color into a wider
# space moves it by half a step, and a screenshot has often been rounded twice.
GAMUT_STEPS = 1
# So does one outside by this much linear light, since a profile's matrix is rounded too.
GAMUT_LIGHT = 0.001

# The code points of the two HDR curves: the perceptual quantizer and hybrid log-gamma.
PQ, HLG = 16, 18

# The white of sRGB, as (x, y).
_D65 = (0.3127, 0.3290)
# The white that ICC profiles are relative to.
_D50_XYZ = (0.9642, 1.0, 0.8249)
# The white, red, green and blue of sRGB, each as (x, y).
_SRGB = (*_D65, 0.640, 0.330, 0.300, 0.600, 0.150, 0.060)
# The red, green and blue of DCI-P3 and Display P3.
_P3 = (0.680, 0.320, 0.265, 0.690, 0.150, 0.060)
# White, red, green and blue by code point. Those of standard-definition video count as sRGB's.
_PRIMARIES = {
    **dict.fromkeys((1, 5, 6, 7), _SRGB),
    9: (*_D65, 0.708, 0.292, 0.170, 0.797, 0.131, 0.046),
    11: (0.314, 0.351, *_P3),
    12: (*_D65, *_P3),
}
# The code point for primaries or a curve that the writer did not know.
_UNSPECIFIED = 2
# From XYZ to the cone responses that are scaled to adapt a color to another white.
_BRADFORD = np.array(
    [[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]]
)


@dataclass(frozen=True)
class Encoding:
    curves: tuple[Curve, ...]  # For red, green and blue.
    matrix: Floats | None = None  # To linear sRGB; None if the primaries are sRGB's.
    is_hlg: bool = False  # Whether the curves give scene light, which is yet to be displayed.

    @cached_property
    def is_srgb(self) -> bool:
        ramp = np.linspace(0, 1, 33)
        return self.matrix is None and all(
            np.abs(to_srgb(curve(ramp)) - ramp).max() < SRGB_TOLERANCE for curve in self.curves
        )

    def convert(self, samples: NDArray[Any], out: NDArray[np.uint8]) -> None:
        """Write 8-bit sRGB to `out` from 8- or 16-bit `samples`, both (height, width, 3)."""
        ramp = np.linspace(0, 1, 256**samples.itemsize)
        tables = [curve(ramp).astype(np.float32) for curve in self.curves]
        for band in bands(*samples.shape[:2]):
            light = [table.take(samples[band, :, index]) for index, table in enumerate(tables)]
            if self.is_hlg:
                light = _displayed(*light)
            if self.matrix is not None:
                red, green, blue = light
                light = [r * red + g * green + b * blue for r, g, b in self.matrix.tolist()]
            for index, plane in enumerate(light):
                steps = (plane.clip(0, 1) * LIGHT_STEPS + 0.5).astype(np.uint16)
                out[band, :, index] = _srgb_table().take(steps)

    def clips(self, colors: NDArray[np.uint8]) -> bool:
        """Whether any of the (N, 3) colors lies outside sRGB."""
        if self.matrix is None:
            return False
        tables = np.array([curve(np.linspace(0, 1, 256)) for curve in self.curves])
        light = self.matrix @ np.take_along_axis(tables, colors.T, 1)
        steps = np.abs(self.matrix) @ np.take_along_axis(np.gradient(tables, axis=1), colors.T, 1)
        return bool((np.abs(light - light.clip(0, 1)) > GAMUT_STEPS * steps + GAMUT_LIGHT).any())


def are_known(code_points: tuple[int, int] | None) -> bool:
    """Whether the code points name primaries and a curve, so that no other tag is needed."""
    return code_points is not None and code_points[0] in _PRIMARIES and code_points[1] in _CURVES


def from_tags(
    code_points: tuple[int, int] | None, gamma: float | None, chromaticities: Sequence[float] | None
) -> Encoding:
    """What the code points leave open comes from a PNG's gAMA and cHRM, or else is as in sRGB."""
    primaries, transfer = code_points or (_UNSPECIFIED, _UNSPECIFIED)
    curve: Curve = from_srgb
    if gamma and not SRGB_GAMMAS[0] < gamma < SRGB_GAMMAS[1]:
        curve = power(1 / gamma)
    matrix = _matrix_of(_PRIMARIES.get(primaries, chromaticities or _SRGB))
    return Encoding((_CURVES.get(transfer, curve),) * 3, matrix, is_hlg=transfer == HLG)


def matrix_to_srgb(colorants: Floats) -> Floats | None:
    """The matrix to linear sRGB, or None if the `colorants` are sRGB's own."""
    srgb = _colorants(_SRGB)
    if np.abs(colorants - srgb).max() < SRGB_TOLERANCE:
        return None
    return np.linalg.solve(srgb, colorants)


def power(exponent: float) -> Curve:
    return lambda samples: samples**exponent


@cache
def _srgb_table() -> NDArray[np.uint8]:
    return (to_srgb(np.linspace(0, 1, LIGHT_STEPS + 1)) * 255 + 0.5).astype(np.uint8)


def _matrix_of(chromaticities: Sequence[float]) -> Floats | None:
    try:
        return matrix_to_srgb(_colorants(chromaticities))
    except (ZeroDivisionError, np.linalg.LinAlgError):  # Some writers fill the tag with zeros.
        return None


def _colorants(chromaticities: Sequence[float]) -> Floats:
    """The XYZ under D50 of red, green and blue, as columns: the form that ICC profiles store."""
    points = zip(chromaticities[::2], chromaticities[1::2], strict=True)
    white, *primaries = ((x / y, 1, (1 - x - y) / y) for x, y in points)
    columns = np.array(primaries).T
    columns *= np.linalg.solve(columns, white)
    gains = (_BRADFORD @ _D50_XYZ) / (_BRADFORD @ white)
    adapted: Floats = np.linalg.solve(_BRADFORD, gains[:, None] * _BRADFORD @ columns)
    return adapted


def _from_pq(samples: Floats) -> Floats:
    """The perceptual quantizer curve, with the constants of SMPTE ST 2084."""
    root = samples ** (1 / 78.84375)
    ratio = np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)
    return _roll_off(10_000 * ratio ** (1 / 0.1593017578125) / PQ_WHITE_NITS)


def _from_hlg(samples: Floats) -> Floats:
    """The hybrid log-gamma curve, with the constants of ITU-R BT.2100."""
    bright = (np.exp((samples - 0.55991073) / 0.17883277) + 0.28466892) / 12
    return np.where(samples <= 0.5, samples**2 / 3, bright) / HLG_WHITE_LIGHT


def _displayed(red: Floats, green: Floats, blue: Floats) -> list[Floats]:
    """HLG's scene light as a display shows it. The gamma acts on luminance, which keeps hues."""
    gain = (0.2627 * red + 0.6780 * green + 0.0593 * blue) ** (HLG_SYSTEM_GAMMA - 1)
    return [_roll_off(gain * plane) for plane in (red, green, blue)]


def _roll_off(light: Floats) -> Floats:
    """Compress all light above `KNEE` into the range from there to 1."""
    excess: Floats = np.maximum(light - KNEE, 0)
    return light - excess**2 / (excess + 1 - KNEE)


# Curves by code point. As in browsers, those of ordinary video count as sRGB's.
_CURVES: dict[int, Curve] = {
    **dict.fromkeys((1, 6, 13, 14, 15), from_srgb),
    4: power(2.2),
    5: power(2.8),
    8: power(1),
    PQ: _from_pq,
    HLG: _from_hlg,
}
