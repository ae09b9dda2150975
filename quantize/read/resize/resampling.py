"""Resize one frame, or a mask.

Pillow's Lanczos filter is sharp, but it rings: beside an edge it makes colors and alphas that the
picture never had, and a small palette then spends entries on them. So each pixel is clamped to the
range of the source pixels that it covers. That hardly changes a photo, while a flat area keeps its
exact color and alpha right up to its edge.
"""

import math
from collections.abc import Iterable
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from quantize.color.buffers import shared_image
from quantize.color.pixels import Colors, all_opaque, settle_alpha, words
from quantize.jit.threads import run_slices
from quantize.read.resize.geometry import Axis, Geometry

# Pixel art has at most this many colors. A gray photo or a soft shadow has nearer 256.
PIXEL_ART_COLORS = 128
# Pixel art is enlarged at least this many times. Below that, repeating some pixels and not others
# bends its shapes.
PIXEL_ART_SCALE = 2
# A tile's side in pixels, in the larger of the source and the result, so that it fits the cache.
TILE_SIDE = 512
# The shortest side of a resized tile. Neighbors read the same margin, which must stay a small part.
MIN_TILE_SIDE = 48
# How far the Lanczos filter reaches, in pixels of the smaller of the source and the result.
LANCZOS_RADIUS = 3
# An overlap of less than this share of a source pixel is a rounding error.
MIN_OVERLAP = 1e-6
# Colors are divided by no less alpha than this, since ringing can take it to 0 or below.
MIN_ALPHA = 1e-3


class _Span(NamedTuple):
    """The rows, or the columns, of one tile. `edges` and `covered` count from `source.start`."""

    target: slice
    source: slice  # All that the filter reads.
    edges: tuple[float, float]
    covered: NDArray[np.intp]  # (most, pixels): the source pixels under each pixel, some repeated.


def resized(frame: Colors, geometry: Geometry, pixel_art: bool = False) -> Colors:
    """The upright `frame`, resized. For `pixel_art`, pixels are only repeated.

    Colors hidden under alpha 0 have no effect, and the result may hide some until `settle_alpha`.
    """
    is_crop = geometry.across.step == geometry.down.step == 1
    if is_crop and geometry.changes_nothing:
        return frame
    out = np.empty((*geometry.size[::-1], 4), np.uint8)
    if pixel_art or is_crop:
        columns, rows = map(_nearest, geometry)
        words(frame).take(rows, axis=0).take(columns, axis=1, out=words(out), mode="clip")
        return out
    resize = _resize_opaque if all_opaque(frame) else _resize_translucent
    all_columns, all_rows = map(_spans, geometry)
    tiles = [(columns, rows) for rows in all_rows for columns in all_columns]

    def work(first: int, last: int) -> None:
        for columns, rows in tiles[first:last]:
            tile = np.ascontiguousarray(frame[rows.source, columns.source])
            out[rows.target, columns.target] = resize(tile, columns, rows)

    run_slices(work, len(tiles))
    return out


def may_be_pixel_art(geometry: Geometry) -> bool:
    return all(axis.step * PIXEL_ART_SCALE <= 1 for axis in geometry)


def has_few_colors(frames: Iterable[Colors]) -> bool:
    """Whether all frames together have as few as pixel art. Erases the colors under alpha 0."""
    colors: set[Any] = set()
    for frame in frames:
        settle_alpha(frame)
        counted = shared_image(frame).getcolors(PIXEL_ART_COLORS)
        colors.update(color for _, color in counted or ())
        if counted is None or len(colors) > PIXEL_ART_COLORS:
            return False
    return True


def resize_weights(weights: NDArray[np.float32], geometry: Geometry) -> NDArray[np.float32]:
    """The mean of the (H, W) weights under each pixel, so that none comes from outside a crop."""
    across, down = geometry
    box = float(across.start), float(down.start), float(across.stop), float(down.stop)
    return np.asarray(Image.fromarray(weights).resize(geometry.size, Image.Resampling.BOX, box))


def _resize_opaque(tile: Colors, columns: _Span, rows: _Span) -> Colors:
    filtered = _lanczos(shared_image(tile, "RGBX"), columns, rows)
    return _clamped(filtered, tile, tile, columns, rows)


def _resize_translucent(tile: Colors, columns: _Span, rows: _Span) -> Colors:
    """Colors are weighted by alpha in floats, since 8 bits would leave a faint pixel no hue."""
    alpha = tile[..., 3].astype(np.float32)
    new_alpha = _lanczos(Image.fromarray(alpha), columns, rows)
    divisor = np.maximum(new_alpha, MIN_ALPHA)
    filtered = np.empty((*new_alpha.shape, 4), np.uint8)
    for channel in range(3):
        weighted = _lanczos(Image.fromarray(tile[..., channel] * alpha), columns, rows)
        filtered[..., channel] = np.clip(weighted / divisor + 0.5, 0, 255)
    filtered[..., 3] = np.clip(new_alpha + 0.5, 0, 255)

    # A clear pixel has no color, so it must not widen the range of colors at either end.
    floors, ceilings = tile.copy(), tile.copy()
    is_clear = alpha == 0
    words(floors)[is_clear], words(ceilings)[is_clear] = 0x00FFFFFF, 0
    return _clamped(filtered, floors, ceilings, columns, rows)


def _lanczos(image: Image.Image, columns: _Span, rows: _Span) -> NDArray[Any]:
    (left, right), (top, bottom) = columns.edges, rows.edges
    size = columns.covered.shape[1], rows.covered.shape[1]
    return np.asarray(image.resize(size, Image.Resampling.LANCZOS, (left, top, right, bottom)))


def _clamped(
    filtered: Colors, floors: Colors, ceilings: Colors, columns: _Span, rows: _Span
) -> Colors:
    """Each channel between the lowest floor and the highest ceiling that its pixel covers."""
    low = floors.take(rows.covered, axis=0).min(axis=0).take(columns.covered, axis=1).min(axis=1)
    high = ceilings.take(rows.covered, axis=0).max(axis=0).take(columns.covered, axis=1).max(axis=1)
    clamped: Colors = np.minimum(np.maximum(filtered, low), high)
    return clamped


def _spans(axis: Axis) -> list[_Span]:
    """The cuts depend on the geometry alone, so the result is the same on any number of threads."""
    step = axis.step
    width = max(step, Fraction(1))  # An enlarged pixel counts as wide as a source pixel.
    side = max(int(TILE_SIDE / width), MIN_TILE_SIDE)
    spans = []
    for first in range(0, axis.pixels, side):
        last = min(first + side, axis.pixels)
        start, stop = axis.start + first * step, axis.start + last * step
        origin = max(math.floor(start - LANCZOS_RADIUS * width), 0)
        source = slice(origin, math.ceil(stop + LANCZOS_RADIUS * width))
        edges = float(start - origin), float(stop - origin)
        covered = _covered(axis, first, last, float(width)) - origin
        spans.append(_Span(slice(first, last), source, edges, covered))
    return spans


def _covered(axis: Axis, first: int, last: int, width: float) -> NDArray[np.intp]:
    """The source pixels, within the crop, that pixels `first` to `last` overlap at this `width`."""
    centers, reach = _centers(axis, first, last), width / 2 - MIN_OVERLAP
    lowest = np.maximum(centers - reach, math.floor(axis.start)).astype(np.intp)
    highest = np.minimum(centers + reach, math.ceil(axis.stop) - 1).astype(np.intp)
    offsets = np.arange((highest - lowest).max() + 1)
    return np.minimum(lowest + offsets[:, None], highest)


def _nearest(axis: Axis) -> NDArray[np.intp]:
    return (_centers(axis, 0, axis.pixels) + MIN_OVERLAP).astype(np.intp)


def _centers(axis: Axis, first: int, last: int) -> NDArray[np.float64]:
    return float(axis.start) + (np.arange(first, last) + 0.5) * float(axis.step)
