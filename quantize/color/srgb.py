"""The sRGB tone curve, between samples and linear light, both in 0..1."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]


def from_srgb(samples: Floats) -> Floats:
    return np.where(samples <= 0.04045, samples / 12.92, ((samples + 0.055) / 1.055) ** 2.4)


def to_srgb(light: Floats) -> Floats:
    return np.where(light <= 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055)
