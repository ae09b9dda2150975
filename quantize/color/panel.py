"""Six-ink e-paper: what its inks look like, and a picture's tones fitted into their range.

A driver takes pure colors as codes for inks that are far duller. Matching against the codes would
mix gray from red, green and blue, which a panel shows as dark purple.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from quantize.color.frames import changed
from quantize.color.pixels import Colors, bands, settle_alpha
from quantize.color.srgb import from_srgb, to_srgb

# Black, white, yellow, red, blue and green on a Spectra 6 panel, as the epdoptimize project gives
# them. They are in the order of the built-in palette's codes.
INKS = ("#191e21", "#e8e8e8", "#efde44", "#b21318", "#2157ba", "#125f20")
# The lookup table has this many entries along each side.
TABLE_SIDE = 33


def fit_tones(pixels: Colors) -> Colors:
    """The (frames, H, W, 4) pixels as a panel can show them. A pure color becomes its ink."""
    return changed(pixels, _fitted)


def _fitted(frame: Colors) -> Colors:
    fitted = np.empty_like(frame)
    for band in bands(*frame.shape[:2]):
        fitted[band] = np.asarray(Image.fromarray(frame[band]).filter(_table()))
    settle_alpha(fitted)
    return fitted


@cache
def _table() -> ImageFilter.Color3DLUT:
    levels = from_srgb(np.linspace(0, 1, TABLE_SIDE))
    light = np.stack(np.meshgrid(levels, levels, levels, indexing="ij")[::-1], -1).reshape(-1, 3)
    inks = from_srgb(np.array([list(bytes.fromhex(ink[1:])) for ink in INKS]) / 255)
    black, white = inks[:2]
    true = black + light * (white - black)
    # The purer a color is, the more it gives up its true look for the nearest that the inks can do.
    share = np.ptp(light, axis=1, keepdims=True)
    fitted = to_srgb(true + share * (_mixed(light, inks) - true))
    return ImageFilter.Color3DLUT(TABLE_SIDE, fitted.astype(np.float32))


def _mixed(light: NDArray[np.float32], inks: NDArray[np.float32]) -> NDArray[np.float32]:
    """Each color as a mix of black, white, a primary and a secondary, with inks in their place."""
    black, white, yellow, red, blue, green = inks
    primaries = np.array([red, green, blue])
    cyan, magenta = (green + blue + white) / 3, (red + blue) / 2
    secondaries = np.array([cyan, magenta, yellow])
    low, middle, high = np.sort(light).T[..., None]
    return np.asarray(
        (1 - high) * black
        + (high - middle) * primaries[light.argmax(axis=1)]
        + (middle - low) * secondaries[light.argmin(axis=1)]
        + low * white
    )
