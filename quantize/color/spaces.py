"""Working spaces: coordinates in which plain distance is the error to minimize.

All have one shape: decode each channel, mix, compress, mix again. The perceptual space is the XYB
of JPEG XL and SSIMULACRA2, and Oklab is Björn Ottosson's (2020). With alpha, a color is
premultiplied around middle gray and gains a fourth axis. Squared distance is then the mean error
over a black and a white background, and color hidden under alpha 0 counts for nothing.
"""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from quantize.color.pixels import Colors, pack
from quantize.color.srgb import from_srgb, light_of
from quantize.engine.points import Points, load_block
from quantize.engine.whitening import whitening
from quantize.jit import (
    LANES,
    Blocks,
    Doubles1,
    Doubles2,
    Floats2,
    Ints1,
    Lanes,
    inline,
    kernel,
    lanes,
)

LEVELS = np.arange(256.0)
LINEAR_LIGHT = from_srgb(LEVELS / 255).astype(np.float64)
RGB_TO_CONES = np.array([
    [0.4122214708, 0.5363325363, 0.0514459929],
    [0.2119034982, 0.6806995451, 0.1073969566],
    [0.0883024619, 0.2817188376, 0.6299787005],
])  # fmt: skip
CONES_TO_OKLAB = np.array([
    [0.2104542553, 0.7936177850, -0.0040720468],
    [1.9779984951, -2.4285922050, 0.4505937099],
    [0.0259040371, 0.7827717662, -0.8086757660],
])  # fmt: skip
RGB_TO_XYZ = np.array([
    [0.4124564, 0.3575761, 0.1804375],
    [0.2126729, 0.7151522, 0.0721750],
    [0.0193339, 0.1191920, 0.9503041],
])  # fmt: skip
# The cone responses of JPEG XL's XYB space, and the light that it adds before their cube root.
RGB_TO_OPSIN = np.array([
    [0.30, 0.622, 0.078],
    [0.23, 0.692, 0.078],
    [0.2434226892, 0.2047674442, 0.5518098666],
])  # fmt: skip
OPSIN_BIAS = 0.0037930733
XYZ_TO_LAB = np.array([[0.0, 116, 0], [500, -500, 0], [0, 200, -200]])
LAB_KNEE = (6 / 29) ** 3
NO_KNEE = 1e-24  # Too small to change a color, yet it keeps black from dividing by zero.

# From the cube roots of those responses to Y, X (red against green) and B (blue against yellow).
OPSIN_TO_YXB = np.array([[0.5, 0.5, 0], [7, -7, 0], [-0.5, -0.5, 1]])
# The weight of each of those axes. More X lowers the score, and less raises Butteraugli's error.
PERCEPTUAL_SCALES = (1.0, 0.47, 0.72)
# A little more than XYB's own bias, which spends too many of a few entries on shadows.
PERCEPTUAL_BIAS = 0.0055
# The luminance of linear red, green and blue.
LUMINANCE = RGB_TO_XYZ[1]
# The variance of rounding to 8 bits. No color axis is trusted to be narrower than this.
ROUNDING_VARIANCE = 1 / 12
# This less a third of a float's bits comes within 4% of the float's inverse cube root.
INVERSE_CUBE_ROOT_BITS = 0x54A21D2A
# This many blocks go through all the stages of a conversion while they are in the L1 cache.
CACHED_BLOCKS = 32
# The rows of a space's table of constants; the two matrices take three each.
FIRST, SECOND, MIDDLE, SCALARS, COMPRESSION = 0, 3, 6, 7, 8


class Conversion(NamedTuple):
    """A space as kernels take it."""

    decodes: int  # Whether it starts from linear light, or from the 8-bit levels themselves.
    constants: Floats2


@dataclass(frozen=True, eq=False)
class Space:
    decode: Doubles1  # The value of each 8-bit level.
    first: Doubles2
    second: Doubles2
    knee: float | None = None  # The cube root turns straight below this. None: no cube root.
    bias: float = 0.0  # Added before the cube root, which would spend many colors on near-black.
    alpha: bool = False
    compression: float = 0.0  # A chroma c becomes c / (1 + compression * c).
    hue_penalty: float = 0.0  # The weight of the fourth power of an error in chroma; see `cost.py`.

    @property
    def dimensions(self) -> int:
        return 3 + self.alpha

    @cached_property
    def light(self) -> "Space":
        """The channels before compression, in linear light, where a mix lies at its mean."""
        return Space(LINEAR_LIGHT, self.first, np.eye(3))

    def points(self, packed: Ints1, weights: NDArray[Any] | None = None) -> Points:
        """The coordinates of packed colors, in the engine's layout."""
        values = np.empty((-(-len(packed) // LANES), self.dimensions, LANES), np.float32)
        _convert(packed, self.conversion, values)
        return Points(values, len(packed), weights)

    def rows(self, colors: Colors) -> Floats2:
        return self.points(pack(colors)).rows()

    def colors(self, rows: NDArray[Any]) -> Colors:
        """The 8-bit colors at these coordinates; never a clear one."""
        colors = np.full((len(rows), 4), 255, np.uint8)
        values = rows[:, :3].astype(np.float64)
        if self.alpha:
            middle, radius = self.gray_axis
            coverage = np.maximum(rows[:, 3:] / radius, 1e-6)
            values = values / coverage + middle
            colors[:, 3:] = np.clip(np.rint(coverage * 255), 1, 255)
        if self.compression:
            shrinkage = 1 - self.compression * np.hypot(values[:, 1], values[:, 2])
            values[:, 1:] /= np.maximum(shrinkage, 1e-3)[:, None]
        undo_first, undo_second = self._inverses
        values = values @ undo_second
        if self.knee is not None:
            root = self.knee ** (1 / 3)
            values = np.maximum(values, root) ** 3 + np.minimum(values - root, 0) * 3 * root**2
        colors[:, :3] = np.rint(np.interp((values - self.bias) @ undo_first, self.decode, LEVELS))
        return colors

    @cached_property
    def black_and_white(self) -> Floats2:
        ends = np.array([(0, 0, 0, 255), (255, 255, 255, 255)], np.uint8)
        return replace(self, alpha=False).rows(ends)

    @cached_property
    def _inverses(self) -> tuple[NDArray[Any], NDArray[Any]]:
        return np.linalg.inv(self.first).T, np.linalg.inv(self.second).T

    @cached_property
    def gray_axis(self) -> tuple[NDArray[Any], float]:
        """The point halfway from black to white, and its distance from them."""
        black, white = self.black_and_white
        return (black + white) / 2, float(np.linalg.norm(white - black)) / 2

    @cached_property
    def conversion(self) -> Conversion:
        middle, radius = self.gray_axis if self.alpha else (np.zeros(3), 0.0)
        scalars = [self.knee or 0.0, self.bias, radius]
        constants = np.vstack(
            [self.first, self.second, middle, scalars, [self.compression] * 3], dtype=np.float32
        )
        return Conversion(self.decode is not LEVELS, constants)


_SRGB = Space(LEVELS, np.eye(3), np.eye(3))
SPACES = {
    "perceptual": Space(
        LINEAR_LIGHT,
        RGB_TO_OPSIN,
        np.diag(PERCEPTUAL_SCALES) @ OPSIN_TO_YXB,
        NO_KNEE,
        PERCEPTUAL_BIAS,
    ),
    "srgb": _SRGB,
    "lab": Space(LINEAR_LIGHT, RGB_TO_XYZ / RGB_TO_XYZ.sum(axis=1)[:, None], XYZ_TO_LAB, LAB_KNEE),
    "mahalanobis": _SRGB,  # Until it is `whitened` for a picture.
    "oklab": Space(LINEAR_LIGHT, RGB_TO_CONES, CONES_TO_OKLAB, NO_KNEE),  # Only for `delta_e`.
}


@cache
def named_space(name: str, alpha: bool) -> Space:
    return replace(SPACES[name], alpha=alpha)


def whitened(space: Space, colors: Colors, weights: NDArray[Any]) -> Space:
    """sRGB, stretched until these colors spread equally in every direction."""
    visible = weights * (colors[:, 3] + 1e-3)
    return replace(space, second=whitening(colors[:, :3], visible, ROUNDING_VARIANCE).T)


@inline
def mix(constants: Floats2, row: int, x: Lanes, y: Lanes, z: Lanes) -> Lanes:
    mixed: Lanes = x * constants[row, 0] + y * constants[row, 1] + z * constants[row, 2]
    return mixed


@inline
def _rough_inverse_cube_root(light: Lanes) -> Lanes:
    guess = INVERSE_CUBE_ROOT_BITS - lanes.truncate(lanes.reinterpret(light) * (1 / 3))
    return lanes.reinterpret(guess)


@inline
def cube_root_slope(light: Lanes) -> Lanes:
    """How far a small step in linear light goes in XYB, within a tenth."""
    inverse = _rough_inverse_cube_root(light + OPSIN_BIAS)
    return inverse * inverse * (1 / 3)


@inline
def cube_root(light: Lanes, knee: float) -> Lanes:
    """The cube root, continued as a straight line below `knee`."""
    above = lanes.maximum(light, knee)
    inverse = _rough_inverse_cube_root(above)
    for _ in range(2):  # Halley-like steps, each of which triples the right digits.
        miss = 1.0 - (above * inverse) * (inverse * inverse)
        inverse += (inverse * miss) * (miss * (2 / 9) + 1 / 3)
    return (above + (light - above) * (1 / 3)) * (inverse * inverse)


@kernel
def _convert(packed: Ints1, conversion: Conversion, values: Blocks) -> None:
    for start in range(0, values.shape[0], CACHED_BLOCKS):
        convert(packed[start * LANES :], conversion, values[start : start + CACHED_BLOCKS])


@inline
def convert(packed: Ints1, conversion: Conversion, values: Blocks) -> None:
    """Each stage is its own loop, short enough for the CPU to overlap many blocks."""
    decodes, constants = conversion
    blocks, dimensions, _ = values.shape
    knee, bias, radius = constants[SCALARS, 0], constants[SCALARS, 1], constants[SCALARS, 2]
    for block in range(blocks):
        pixels = load_block(packed, block)
        for axis in range(3):
            level = ((pixels >> (8 * axis)) & 255) * 1.0
            lanes.store(light_of(level) if decodes else level, values, block, axis)

    for matrix in (FIRST, SECOND):
        for block in range(blocks):
            x, y = lanes.load(values, block, 0), lanes.load(values, block, 1)
            z = lanes.load(values, block, 2)
            for axis in range(3):
                lanes.store(mix(constants, matrix + axis, x, y, z), values, block, axis)
        for block in range(blocks if knee and matrix == FIRST else 0):
            for axis in range(3):
                light = lanes.load(values, block, axis) + bias
                lanes.store(cube_root(light, knee), values, block, axis)

    for block in range(blocks if constants[COMPRESSION, 0] else 0):
        red, blue = lanes.load(values, block, 1), lanes.load(values, block, 2)
        scale = 1.0 / (1.0 + lanes.sqrt(red * red + blue * blue) * constants[COMPRESSION, 0])
        lanes.store(red * scale, values, block, 1)
        lanes.store(blue * scale, values, block, 2)

    for block in range(blocks if dimensions == 4 else 0):
        coverage = (load_block(packed, block) >> 24) * (1 / 255)
        for axis in range(3):
            centered = lanes.load(values, block, axis) - constants[MIDDLE, axis]
            lanes.store(centered * coverage, values, block, axis)
        lanes.store(coverage * radius, values, block, 3)
