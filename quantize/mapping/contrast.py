"""Of the mixes that give a color, a dither should take the one with the least contrast.

Red, green and blue dots average to gray as well as black and white ones do, and look far worse. So
chroma counts for more the farther apart a palette's entries lie, and an entry counts as farther
from a pixel by the chroma that it wastes: that which other dots would have to cancel.

That is not enough for dull inks, as on e-paper, whose dark green is much nearer to gray than black
and white are. Where a palette has no middle gray, its inks are kept off gray pixels by a penalty.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quantize.color.pixels import Colors, pack, solid_entries, unpack
from quantize.color.spaces import LUMINANCE, Space, named_space
from quantize.engine.points import squared_distances
from quantize.engine.refine import gaps
from quantize.jit import Blocks, Floats1, Floats2, Ints1, Lanes, Mask, inline, lanes
from quantize.mapping.mapped import FittedPalette

# The weight of chroma when entries lie close. The eye sees fine grain in lightness best.
FINE_CHROMA = 0.78
# The gap between entries, where black to white is 1, at which that weight has grown by √2.
COARSE_GAP = 0.12
# The most that chroma weighs. It is enough to make gray of black and white, given the primaries.
MAX_CHROMA = 4.0
# A pixel with less chroma than this has no clear hue, and any chroma is wasted on it.
FAINT_CHROMA = 0.01

# An entry is a gray below this chroma in Lab. Measured black and white inks have up to 7, and the
# dullest colored ones 19.
MAX_GRAY_CHROMA = 15.0
# A palette has no middle gray if its grays leave a gap this wide in Lab's lightness.
MIN_GRAY_GAP = 50.0
# What an ink adds to its squared distance from a gray pixel, where black to white is 1.
GRAY_PENALTY = 2.5
# The penalty falls to nothing for an ink with this much chroma, which its waste keeps off gray.
VIVID_CHROMA = 0.5
# It also falls to nothing for a pixel with this share of the dullest ink's chroma. More would
# drain faces, and less would leave a gray wall in green and red blotches.
GRAY_RADIUS = 0.2
# Undithered, chroma is stretched until each ink lies this share of the gap away from gray. At one
# half, an ink would tie with black and white for middle gray.
INK_DISTANCE = 0.6
# Entries whose hues differ by fewer radians than this are shades of one color.
MIN_HUE_STEP = 0.25

Hue = tuple[Lanes, Lanes, Lanes]


class Entries(NamedTuple):
    points: Floats2  # In the space that `for_dithering` gives.
    wastes: Floats1  # Their chromas, times the scale.
    solid: Ints1  # Whether an opaque pixel may take each one.
    waste_scale: float  # How far a unit of wasted chroma counts.
    penalties: Floats1  # For a pixel that is pure gray.
    penalty_fade: float  # The inverse square of the chroma from which a pixel pays no penalty.


def for_dithering(space: Space, palette: Colors) -> Space:
    """`space` with gray as its first axis, of length 1, and chroma scaled to suit `palette`."""
    gray = np.diff(space.black_and_white, axis=0)[0].astype(np.float64)
    length = np.linalg.norm(gray)
    spacing = np.sort(gaps(space.rows(unpack(np.unique(pack(palette)))))) / length
    chroma = min(FINE_CHROMA * np.hypot(1, spacing[len(spacing) // 2] / COARSE_GAP), MAX_CHROMA)
    across = np.linalg.svd(gray[None])[2][1:]
    return replace(
        space, second=np.vstack([gray / length, chroma * across]) @ space.second / length
    )


def keeping_gray(space: Space, palette: Colors) -> Space:
    """The perceptual `space`, with chroma stretched until no ink is the nearest entry of a gray.

    That is only for inks all around the hue circle, one to a hue. Other colors, such as the red
    between a poster's black and white, are meant to stand for tones.
    """
    (inks, ends), points = _inks_between_grays(palette), space.rows(palette)
    hues = np.sort(np.arctan2(points[inks, 1], points[inks, 2]))
    steps = np.diff(hues, append=hues[:1] + 2 * np.pi)
    if not inks.any() or steps.max() >= np.pi or steps.min() < MIN_HUE_STEP:
        return space
    dullest = np.hypot(points[inks, 1], points[inks, 2]).min()
    stretch = max(INK_DISTANCE * np.ptp(points[ends, 0]) / dullest, 1)
    return replace(space, second=np.diag([1, stretch, stretch]) @ space.second)


def opponent_light(palette: Colors, alpha: bool) -> Space:
    """Linear light as luminance and XYB's two axes of chroma."""
    xyb = for_dithering(named_space("perceptual", alpha), palette)
    axes = np.vstack([LUMINANCE, (xyb.second @ xyb.first)[1:]])
    return replace(xyb.light, first=axes, alpha=alpha)


def entries_of(palette: FittedPalette, space: Space, waste_weight: float) -> Entries:
    """Only a given palette has entries that are far off in hue, so a fitted one wastes nothing."""
    points, solid = space.rows(palette.colors), solid_entries(palette.colors).astype(np.int32)
    chromas = np.hypot(points[:, 1], points[:, 2])
    if not palette.is_given:
        return Entries(points, chromas, solid, 0.0, np.zeros_like(chromas), 1.0)
    inks = _inks_between_grays(palette.colors)[0]
    penalties = GRAY_PENALTY * np.maximum(1 - np.square(chromas / VIVID_CHROMA), 0) * inks
    radius = GRAY_RADIUS * chromas[inks].min(initial=1)
    scale = waste_weight**0.5
    return Entries(points, chromas * scale, solid, scale, penalties, radius**-2)


def _inks_between_grays(palette: Colors) -> tuple[NDArray[np.bool_], NDArray[np.intp]]:
    """The colored entries that stand in for a missing middle gray, and the grays around it."""
    lightness, a, b = named_space("lab", False).rows(palette).T
    solid = solid_entries(palette)
    grays = np.flatnonzero(solid & (np.hypot(a, b) < MAX_GRAY_CHROMA))
    grays = grays[lightness[grays].argsort()]
    for below in np.flatnonzero(np.diff(lightness[grays]) > MIN_GRAY_GAP):
        dark, light = ends = grays[below : below + 2]
        return solid & (lightness > lightness[dark]) & (lightness < lightness[light]), ends
    return np.zeros_like(solid), grays


@inline
def hue_of(points: Blocks, block: int, entries: Entries) -> Hue:
    """Each pixel's hue, as a vector of the waste's scale, and its share of the penalties."""
    x, b = lanes.load(points, block, 1), lanes.load(points, block, 2)
    squared = x * x + b * b
    inverse = entries.waste_scale / lanes.sqrt(squared + FAINT_CHROMA * FAINT_CHROMA)
    grayness = lanes.maximum(1.0 - squared * entries.penalty_fade, 0.0)
    return x * inverse, b * inverse, grayness * grayness


@inline
def contrast_with(
    points: Blocks,
    block: int,
    hue: Hue,
    opaque: Mask,
    entries: Entries,
    entry: int,
) -> Lanes:
    """The squared distance to an entry, plus its waste. Infinite where it may not be taken."""
    total = squared_distances(points, block, entries.points, entry)
    if entries.waste_scale:
        wasted = entries.wastes[entry] - hue[0] * entries.points[entry, 1]
        wasted -= hue[1] * entries.points[entry, 2]
        total += wasted * wasted
        total += hue[2] * entries.penalties[entry]
    return total if entries.solid[entry] else lanes.where(opaque, np.inf, total)
