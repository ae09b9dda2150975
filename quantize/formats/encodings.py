"""Color encodings made of tone curves and a matrix, and their conversion to sRGB.

LittleCMS, as Pillow exposes it, takes 8-bit samples and ICC profiles only. This covers the rest:
16-bit samples, whose shadows would band if a linear file were rounded first, and files that
describe their color with gamma, chromaticities or the code points of ITU-T H.273.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quantize.color.srgb import Floats, from_srgb, to_srgb
from quantize.formats.buffers import bands

Curve = Callable[[Floats], Floats]  # From a sample in 0..1 to linear light, where 1 is white.

# Curves and matrices that differ from sRGB's by less than this are sRGB, rounded by their maker.
SRGB_TOLERANCE = 0.003
# Writers mean sRGB when they state a gamma of about 1/2.2.
SRGB_GAMMAS = (0.44, 0.47)
# HDR: the light of a white page (ITU-R BT.2408), and the share of it above which highlights
# are rolled off to fit.
PQ_WHITE_NITS, HLG_WHITE_LIGHT, KNEE = 203, 0.265, 0.75
# Steps of linear light in the table of sRGB values: about twenty to the darkest 8-bit step.
LIGHT_STEPS = 65535

_D65, _D50_XYZ = (0.3127, 0.3290), (0.9642, 1.0, 0.8249)
_P3 = (0.680, 0.320, 0.265, 0.690, 0.150, 0.060)
# White, red, green and blue as (x, y), by code point.
_PRIMARIES = {
    1: (*_D65, 0.640, 0.330, 0.300, 0.600, 0.150, 0.060),
    9: (*_D65, 0.708, 0.292, 0.170, 0.797, 0.131, 0.046),
    11: (0.314, 0.351, *_P3),
    12: (*_D65, *_P3),
}
_BRADFORD = np.array(
    [[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]]
)


@dataclass(frozen=True)
class Encoding:
    curves: tuple[Curve, ...]  # For red, green and blue.
    matrix: Floats | None = None  # To linear sRGB; None if the primaries are sRGB's.

    @property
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
            if self.matrix is not None:
                red, green, blue = light
                light = [r * red + g * green + b * blue for r, g, b in self.matrix.tolist()]
            for index, plane in enumerate(light):
                steps = (plane.clip(0, 1) * LIGHT_STEPS + 0.5).astype(np.uint16)
                out[band, :, index] = _srgb_table().take(steps)


def from_gamma(gamma: float | None, chromaticities: Sequence[float] | None) -> Encoding:
    """A PNG's gAMA and cHRM, either of which may be missing."""
    curve: Curve = from_srgb
    if gamma and not SRGB_GAMMAS[0] < gamma < SRGB_GAMMAS[1]:
        curve = power(1 / gamma)
    return Encoding((curve,) * 3, _matrix_of(chromaticities or _PRIMARIES[1]))


def from_code_points(primaries: int, transfer: int) -> Encoding:
    """Like browsers, this takes the curves and primaries of ordinary video for sRGB's."""
    curves = {4: power(2.2), 5: power(2.8), 8: power(1), 16: _from_pq, 18: _from_hlg}
    curve = curves.get(transfer, from_srgb)
    return Encoding((curve,) * 3, _matrix_of(_PRIMARIES.get(primaries, _PRIMARIES[1])))


def matrix_to_srgb(colorants: Floats) -> Floats | None:
    """From the XYZ under D50 of red, green and blue, as columns; None if they are sRGB's."""
    srgb = _colorants(_PRIMARIES[1])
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
    except (ZeroDivisionError, np.linalg.LinAlgError):  # Zeros, where a writer knew no better.
        return None


def _colorants(chromaticities: Sequence[float]) -> Floats:
    points = zip(chromaticities[::2], chromaticities[1::2], strict=True)
    white, *primaries = ((x / y, 1, (1 - x - y) / y) for x, y in points)
    columns = np.array(primaries).T
    columns *= np.linalg.solve(columns, white)
    gains = (_BRADFORD @ _D50_XYZ) / (_BRADFORD @ white)
    adapted: Floats = np.linalg.solve(_BRADFORD, gains[:, None] * _BRADFORD @ columns)
    return adapted


def _from_pq(samples: Floats) -> Floats:
    """SMPTE ST 2084."""
    root = samples ** (1 / 78.84375)
    ratio = np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)
    return _roll_off(10_000 * ratio ** (1 / 0.1593017578125) / PQ_WHITE_NITS)


def _from_hlg(samples: Floats) -> Floats:
    """ITU-R BT.2100."""
    bright = (np.exp((samples - 0.55991073) / 0.17883277) + 0.28466892) / 12
    return _roll_off(np.where(samples <= 0.5, samples**2 / 3, bright) / HLG_WHITE_LIGHT)


def _roll_off(light: Floats) -> Floats:
    excess: Floats = np.maximum(light - KNEE, 0)
    return light - excess**2 / (excess + 1 - KNEE)
