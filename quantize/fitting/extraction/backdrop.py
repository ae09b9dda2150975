"""Find the plain backdrop that a subject stands on, with the shadows that lie on it.

1. A backdrop is the one color that fills most of the border. A neutral one may fade, as lit paper
   does. Sky fails here: it is missing from the bottom, or it fades in color.
2. Edges cut the picture into smooth areas. Those that are largely of that color are backdrop,
   whether around the subject or seen through it.
3. A shadow is darker in the same hue, and is reached from there without crossing an edge.
4. The backdrop then grows into the edges, over ringing and over blends with the subject.

Distances are in sRGB levels, in the channel that differs most.
"""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from quantize.color import gaussian
from quantize.color.pixels import Colors
from quantize.color.regions import region_ids

Mask = NDArray[np.bool_]
Levels = NDArray[np.float32]  # (..., 3)

# The lengths below are in pixels of a picture with this side. Callers thin a larger one.
WORKING_SIDE = 640

# The border is this share of the side deep, which reaches past a keyline or a scanner's edge.
BORDER_DEPTH = 0.02
# A backdrop fills at least this share of the border.
MIN_BORDER_SHARE = 0.55
# It also fills this share of the top and of the bottom, where a landscape has only sky or ground.
MIN_END_SHARE = 0.1
# A color this near is the backdrop's own: JPEG's blocks and a sensor's grain, once blurred.
TOLERANCE = 5
# Channels this close together are neutral, as gray paper under a warm or a cool lamp is.
NEUTRAL_SPREAD = 16
# The fade is fitted to the border's colors within each of these distances of the fit before.
FADE_TOLERANCES = (40, 20, 10, TOLERANCE)

# An edge is far steeper under a blur of the first deviation than under one of the second, and a
# soft shadow is not.
FINE_BLUR, COARSE_BLUR = 1, 3
# At an edge, the two slopes differ by EDGE_SHARPNESS times the coarse one plus EDGE_SLOPE levels a
# pixel. A step of 7 levels passes that, and JPEG's blocks seldom do.
EDGE_SHARPNESS, EDGE_SLOPE = 0.4, 0.9
# On a grainy backdrop, this many times the median difference takes the place of EDGE_SLOPE.
GRAIN_MARGIN = 2.5
# An edge is widened this far each way, which closes its small gaps.
EDGE_WIDTH = 2
# An enclosed area is a hole if this share of it has the backdrop's color; the rest may be shadow.
MIN_HOLE_SHARE = 0.3
# At most this share of a hole is neither. White that shades through the backdrop's gray has more.
MAX_HOLE_STRAYS = 0.1
# A shadow keeps at least this share of the backdrop's level, or black things would pass for one.
DEEPEST_SHADOW = 0.3
# A shadow's hue may be off by this share of its depth, since the subject reflects light into it.
SHADOW_TINT = 0.1
# Uneven light may change the backdrop by this much in any direction, such as on a black floor.
UNEVENNESS = 16

# The backdrop grows this far into edges, since JPEG's ringing fills a block of up to 16 pixels.
EDGE_REACH = 20
# It then grows this far over blends. Any farther, a textured subject would wear away.
BLEND_REACH = 3
# Beside an edge, a color this near the backdrop is ringing.
RINGING = 24
# The backdrop's color moves this share of the way to each such pixel, to follow a steep shadow.
SHADOW_FOLLOWING = 0.3
# A blend lies at most this far along the way from the backdrop to one of its neighbors.
MAX_BLEND = 0.9
# JPEG's coarse color may put a blend this share of that way's length to one side of it.
BLEND_SLACK = 0.2

_NEIGHBORS = [(down, right) for down in (-1, 0, 1) for right in (-1, 0, 1) if down or right]


def find_backdrop(frame: Colors) -> Mask:
    """Which of the (H, W, 4) pixels are backdrop. None are, if the picture has no plain one."""
    pixels = frame[..., :3].astype(np.float32)
    fine = _blurred(pixels, FINE_BLUR)
    is_opaque = frame[..., 3] == 255
    color = _backdrop_color(pixels, fine, is_opaque)
    if color is None:
        return np.zeros(is_opaque.shape, bool)

    is_plain = _is_near(pixels, fine, color) & is_opaque
    is_shaded = _is_shaded(fine, color) & is_opaque
    is_edge = _edges(fine, is_plain)
    is_open = (is_plain | is_shaded) & ~is_edge
    found = _in_sight(_bare_areas(is_edge, is_plain, is_shaded), is_open)
    found = _grown(found, np.where(found[..., None], fine, color), pixels, is_edge)
    # A gap in text or in a grille is too narrow to have a smooth part.
    found |= is_edge & is_plain
    return found


def _blurred(pixels: Levels, deviation: int) -> Levels:
    """The blur is kept in floats, since Pillow's 8 bits would hide a faint edge."""
    return np.dstack([gaussian.blurred(plane, deviation) for plane in np.moveaxis(pixels, -1, 0)])


def _widened(mask: Mask, radius: int) -> Mask:
    for _ in range(2):
        padded = np.pad(mask, ((radius, radius), (0, 0)))
        mask = np.asarray(sliding_window_view(padded, 2 * radius + 1, axis=0).any(axis=-1).T)
    return mask


def _edges(fine: Levels, is_plain: Mask) -> Mask:
    def slope(levels: Levels) -> NDArray[Any]:
        around = np.pad(levels, ((1, 1), (1, 1), (0, 0)), "edge")
        down = _distance(around[2:, 1:-1], around[:-2, 1:-1])
        return np.hypot(down, _distance(around[1:-1, 2:], around[1:-1, :-2])) / 2

    coarse = _blurred(fine, COARSE_BLUR)
    detail = slope(fine - coarse)
    grain = float(np.median(detail[is_plain]))
    least = max(EDGE_SLOPE, GRAIN_MARGIN * grain) + EDGE_SHARPNESS * slope(coarse)
    return _widened(detail > least, EDGE_WIDTH)


def _distance(one: Levels, other: Levels) -> NDArray[np.float32]:
    red, green, blue = np.moveaxis(np.abs(one - other), -1, 0)
    return np.asarray(np.maximum(np.maximum(red, green), blue))


def _is_near(pixels: Levels, blurred: Levels, color: Levels) -> Mask:
    """The blur takes out grain, but it also spreads a subject over the clean pixels beside it."""
    return np.minimum(_distance(pixels, color), _distance(blurred, color)) <= TOLERANCE


def _backdrop_color(pixels: Levels, blurred: Levels, is_opaque: Mask) -> Levels | None:
    """The backdrop's color behind every pixel, if the border shows one."""
    height, width = is_opaque.shape
    rows, columns = (max(round(side * BORDER_DEPTH), 1) for side in (height, width))
    border = np.ones((height, width), bool)
    border[rows:-rows, columns:-columns] = False

    def fills_border(color: Levels) -> bool:
        fits = _is_near(pixels, blurred, color) & is_opaque
        ends = min(fits[:rows].mean(), fits[-rows:].mean())
        return bool(fits[border].mean() >= MIN_BORDER_SHARE and ends >= MIN_END_SHARE)

    flat = np.median(pixels[border], axis=0)
    if np.ptp(flat) <= NEUTRAL_SPREAD and fills_border(faded := _fade(flat, blurred, border)):
        return faded
    return np.broadcast_to(flat, pixels.shape) if fills_border(flat) else None


def _fade(flat: Levels, blurred: Levels, border: Mask) -> Levels:
    """The `flat` color plus the quadratic in lightness that fits most of the border."""
    y, x = np.meshgrid(*(np.linspace(-1, 1, side) for side in border.shape), indexing="ij")
    terms = np.stack([np.ones_like(x), x, y, x * x, x * y, y * y], axis=-1, dtype=np.float32)
    known, colors = terms[border], blurred[border]
    lightness = (colors - flat).mean(axis=1)
    weights = np.zeros(known.shape[1], np.float32)
    for tolerance in FADE_TOLERANCES:
        fits = _distance(colors, flat + (known @ weights)[:, None]) <= tolerance
        weights = np.linalg.lstsq(known[fits], lightness[fits])[0]
    return np.asarray(np.clip(flat + (terms @ weights)[..., None], 0, 255))


def _is_shaded(pixels: Levels, color: Levels) -> Mask:
    """Whether a color may be the backdrop's, in shadow or a little unevenly lit."""
    depth = pixels.sum(axis=-1) / np.maximum(color.sum(axis=-1), 1)
    change = _distance(pixels, color)
    has_hue = _distance(pixels, color * depth[..., None]) <= TOLERANCE + SHADOW_TINT * change
    is_shadow = has_hue & (depth >= DEEPEST_SHADOW) & (depth <= 1)
    return np.asarray(is_shadow | (change <= UNEVENNESS))


def _bare_areas(is_edge: Mask, is_plain: Mask, is_shaded: Mask) -> Mask:
    """The plain pixels of the smooth areas that reach the border or are holes."""
    ids, _ = region_ids(is_edge.view(np.uint8))

    def share(mask: Mask) -> NDArray[Any]:
        return np.bincount(ids.ravel(), mask.ravel()) / np.bincount(ids.ravel())

    is_bare = (share(is_plain) >= MIN_HOLE_SHARE) & (
        share(~is_plain & ~is_shaded) <= MAX_HOLE_STRAYS
    )
    for side in (0, -1, np.s_[:, 0], np.s_[:, -1]):
        is_bare[ids[side][is_plain[side]]] = True
    return np.asarray(is_bare[ids] & is_plain & ~is_edge)


def _in_sight(seeds: Mask, is_open: Mask) -> Mask:
    """The open pixels that a row or a column of open pixels joins to a seed.

    A flood would run into a gray subject wherever its shadow has the same gray, and fill it.
    """

    def along_rows(seeds: Mask, is_open: Mask) -> Mask:
        starts = ~is_open
        starts[:, 0] = True
        runs = starts.cumsum().reshape(starts.shape)
        return np.asarray(is_open & (np.bincount(runs.ravel(), seeds.ravel())[runs] > 0))

    return np.asarray(along_rows(seeds, is_open) | along_rows(seeds.T, is_open.T).T)


def _grown(found: Mask, behind: Levels, pixels: Levels, is_edge: Mask) -> Mask:
    """`found` with the ringing and the blends beside it. `behind` holds its colors."""
    found, waiting = np.pad(found, 1), np.flatnonzero(np.pad(is_edge & ~found, 1))
    margin = ((1, 1), (1, 1), (0, 0))
    behind, pixels = (np.pad(it, margin, "edge").reshape(-1, 3) for it in (behind, pixels))
    offsets = np.array(_NEIGHBORS) @ (found.shape[1], 1)
    for step in range(EDGE_REACH + BLEND_REACH):
        touches = found.take(waiting[:, None] + offsets)
        is_next = touches.any(axis=1)
        front = waiting[is_next]
        behind[front] = behind[front + offsets[touches[is_next].argmax(axis=1)]]
        own = pixels[front] - behind[front]
        joins = np.abs(own).max(axis=1) <= RINGING
        follows = joins & _is_shaded(pixels[front], behind[front])
        behind[front[follows]] += SHADOW_FOLLOWING * own[follows]
        if step >= EDGE_REACH:
            joins |= _is_blend(own, pixels[front[:, None] + offsets] - behind[front, None])
        found.put(front[joins], True)
        waiting = waiting[~found.take(waiting)]
    return found[1:-1, 1:-1]


def _is_blend(own: Levels, others: Levels) -> Mask:
    """Whether each color lies on the way from the backdrop, at 0, to one of its neighbors."""
    squares = np.maximum((others * others).sum(axis=2), 1)
    along = (others * own[:, None]).sum(axis=2) / squares
    strays = ((own[:, None] - along[..., None] * others) ** 2).sum(axis=2) / squares
    return np.asarray(((along > 0) & (along <= MAX_BLEND) & (strays <= BLEND_SLACK**2)).any(axis=1))
