"""The color models of swatch files, converted to sRGB from 0 to 1. Callers clip the result.

CMYK has no one meaning, so it is taken for SWOP inks on coated paper, as Adobe's programs do by
default. Neugebauer's model (1937) stands in for an ICC profile: a halftone is a mosaic of the 16
ways to overprint four inks, and its color is their mean, weighted by area. Mixing sRGB values
rather than light acts as the Yule-Nielsen correction for light that scatters in the paper.
"""

from collections.abc import Sequence

import numpy as np

from quantize.color.srgb import to_srgb

# Adobe's Lab is relative to this white, in XYZ.
_D50_WHITE = (0.96422, 1.0, 0.82521)
# Includes the Bradford adaptation from D50 to sRGB's white.
_XYZ_TO_LINEAR_SRGB = (
    (3.1338561, -1.6168667, -0.4906146),
    (-0.9787684, 1.9161415, 0.0334540),
    (0.0719453, -0.2289914, 1.4052427),
)

# Solid inks and their overprints in sRGB levels, measured through a SWOP profile (relative
# colorimetric, with black point compensation). A negative level lies outside sRGB, and was fitted.
_PRIMARIES = {
    "": (255, 255, 255),
    "C": (-61, 174, 239),
    "M": (236, 0, 140),
    "Y": (255, 242, 0),
    "K": (35, 31, 32),
    "CM": (46, 48, 146),
    "CY": (0, 166, 80),
    "MY": (237, 28, 36),
    "CK": (-58, 14, 35),
    "MK": (35, -25, 0),
    "YK": (27, 26, -11),
    "CMY": (54, 54, 57),
    "CMK": (-8, -36, 1),
    "CYK": (-36, 18, -23),
    "MYK": (34, -20, -26),
    "CMYK": (0, 0, 0),
}
# The area that a 50% dot gains, for each ink (row) as red, green and blue (columns) see it. Fitted
# to the same profile. Some are negative, since mixing sRGB values already darkens a halftone.
_DOT_GAIN = (
    (-0.046, 0.094, 0.199),
    (0.161, -0.073, 0.061),
    (-0.047, 0.250, -0.062),
    (-0.029, -0.048, -0.056),
)


def cmyk_to_srgb(inks: Sequence[float]) -> list[float]:
    """From four amounts of ink, each from 0 to 1."""
    amounts = np.clip(inks, 0, 1)[:, None]
    covered = amounts + 4 * amounts * (1 - amounts) * np.array(_DOT_GAIN)
    color = np.zeros(3)
    for overprint, primary in _PRIMARIES.items():
        is_printed = np.array([[ink in overprint] for ink in "CMYK"])
        area = np.where(is_printed, covered, 1 - covered).prod(axis=0)
        color += area * primary
    return list(color / 255)


def lab_to_srgb(lightness: float, a: float, b: float) -> list[float]:
    """From CIELAB, with a lightness from 0 to 100."""
    cube_roots = (lightness + 16) / 116 + np.array([a / 500, 0, -b / 200])
    # The inverse of CIELAB's curve: a cube, with a straight part near black.
    xyz = np.where(cube_roots > 6 / 29, cube_roots**3, 108 / 841 * (cube_roots - 4 / 29))
    return list(to_srgb(np.dot(_XYZ_TO_LINEAR_SRGB, xyz * _D50_WHITE).clip(0, 1)))
