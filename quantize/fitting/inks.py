"""Find the inks of a graphic: the few flat colors that a logo, chart or drawing is made of.

All its other colors are blends of two inks along an edge, or JPEG noise. K-means would average
those into the inks and dull them. Distances here are in sRGB levels, where that noise is even.
"""

import numpy as np

from quantize.color.luma import LUMA
from quantize.color.pixels import Colors, pack, unpack
from quantize.color.spaces import named_space
from quantize.engine.grid import Grid
from quantize.engine.nearest import nearest
from quantize.engine.points import Points, squared_distances
from quantize.fitting.histogram import FLAT, SMOOTH, Histogram
from quantize.jit import LANES, Blocks, Floats1, Floats2, Floats3, Ints1, inline, kernel, lanes

# The picture's colors are merged into at most this many cells, a few levels wide in a graphic.
CELLS = 2048
# This many of the densest colors are examined. Shading has hundreds, and a graphic hardly more
# than its inks.
MAX_CANDIDATES = 192
# Colors within this distance of an ink are that ink plus noise.
INK_RADIUS = 14.0
# The radii hold for a picture whose colors span this distance, and shrink with a fainter one.
FULL_SPAN = 300.0
# They shrink no further than this, or every 8-bit step of a gradient would be an ink.
MIN_SCALE = 0.3
# At a peak, this share of the smooth pixels within SURROUNDINGS lie within NOISE of it. In a
# gradient the share is NOISE over SURROUNDINGS.
NOISE, SURROUNDINGS, PEAK_SHARE = 8.0, 20.0, 0.6
# A clean fill may have another ink close by, so for it the same test is made at this scale too.
CLEAN_SCALE = 0.2
# An area ink has at least this share of the picture away from edges.
MIN_INK_SHARE = 0.001
# A color that is also a blend of two inks needs this share of its own pixels away from edges.
MIN_INTERIOR_SHARE = 0.4
# The inks of a graphic cover at least this share of it.
MIN_INKED_SHARE = 0.5
# JPEG ringing stays within this distance of an ink. A smooth area beyond it is shading.
RINGING_RADIUS = 30.0
# A graphic has at most this share of shading, not counting its background.
MAX_SHADED_SHARE = 0.03
# Text and lines have no interior. They show as colors this far from every blend of known inks.
LINE_DISTANCE = 40.0
# Such colors make an ink when they cover this share of the picture.
MIN_LINE_SHARE = 0.001
# JPEG blurs chroma more than luma, so along an edge one leads the other by about this share.
CHROMA_LAG = 0.25
# A fill is clean, and keeps its exact value, when one color makes up this share of it.
CLEAN_SHARE = 0.25

# The columns of a candidate's masses: all its pixels, its smooth ones, and 1 if it is a peak.
ALL, INTERIOR, IS_PEAK = range(3)


def find_inks(histogram: Histogram, known: Colors, most: int) -> Colors | None:
    """The `known` colors and a graphic's other inks; None if that takes more than `most` colors."""
    visible, space = histogram.visible(), named_space("srgb", histogram.has_alpha)
    if not len(visible.colors):
        return known
    samples = space.points(visible.colors, visible.pixels)
    cells, owners = Grid.of(samples).cells(CELLS)
    shares, smooth, flat = (
        (np.bincount(owners, weights, cells.count) / visible.pixels.sum()).astype(np.float32)
        for weights in (visible.pixels, visible.weights[SMOOTH], visible.weights[FLAT])
    )

    clear = space.rows(known[known[:, 3] == 0])
    inks = _area_inks(cells, shares, smooth, flat, clear, most)
    if inks is None or (inks := _with_line_inks(cells, shares, inks, most)) is None:
        return None

    found, known_rows = [known], space.rows(known)
    closest, squares = nearest(cells, inks)
    sample_inks = np.where(squares <= INK_RADIUS**2, closest, -1)[owners]
    for number in range(len(clear), len(inks)):
        if not (np.linalg.norm(known_rows - inks[number], axis=1) <= INK_RADIUS).any():
            near = np.flatnonzero(sample_inks == number)
            weights = visible.pixels[near]
            clean = _commonest(visible.colors[near], weights)
            if clean is None:
                clean = space.colors((weights @ samples.rows(near) / weights.sum())[None])
            found.append(clean)
    colors = unpack(np.unique(pack(np.concatenate(found))))
    return colors if len(colors) <= most else None


def _commonest(packed: Ints1, weights: Floats1) -> Colors | None:
    """The color of a clean fill; None for a noisy one."""
    colors, entries = np.unique(packed, return_inverse=True)
    totals = np.bincount(entries, weights)
    return unpack(colors[[totals.argmax()]]) if totals.max() >= CLEAN_SHARE * totals.sum() else None


def _area_inks(
    cells: Points, shares: Floats1, smooth: Floats1, flat: Floats1, clear: Floats2, most: int
) -> Floats2 | None:
    """The clear ink and the peaks among the smooth pixels; None unless they explain the picture."""
    span = float(np.linalg.norm(np.ptp(np.vstack([cells.rows(), clear]), axis=0)))
    scale = min(max(span / FULL_SPAN, MIN_SCALE), 1.0)
    colors = np.zeros((MAX_CANDIDATES, cells.dimensions), np.float32)
    masses = np.zeros((MAX_CANDIDATES, 3), np.float32)
    padded = (cells.pad(shares), cells.pad(smooth), cells.pad(flat))
    _find_peaks(cells.values, *padded, scale, cells.pad(smooth), colors, masses)

    inks, covered = clear, []
    for number in np.flatnonzero(masses[:, INTERIOR] * masses[:, IS_PEAK] >= MIN_INK_SHARE):
        color, mass = colors[number : number + 1], masses[number]
        is_solid = mass[INTERIOR] >= MIN_INTERIOR_SHARE * mass[ALL]
        if is_solid or _distances(Points.of(color), *_blends(inks))[0] > NOISE:
            inks = np.vstack([inks, color])
            covered.append(mass[ALL])
        if len(inks) > most:
            return None
    if sum(covered) < MIN_INKED_SHARE:
        return None
    shaded = smooth @ (_distances(cells, inks, inks) > RINGING_RADIUS * scale)
    foreground = max(1 - max(covered), MIN_INK_SHARE)
    return inks if shaded <= MAX_SHADED_SHARE * foreground else None


def _with_line_inks(cells: Points, shares: Floats1, inks: Floats2, most: int) -> Floats2 | None:
    for _ in range(most - len(inks) + 1):
        distances = _distances(cells, *_blends(inks, CHROMA_LAG))
        unexplained = shares * (distances > LINE_DISTANCE)
        if unexplained.sum() < MIN_LINE_SHARE:
            return inks
        # Most of a thin line is blended with its background, so the ink is the far end of those
        # blends. The high power picks that end, unless almost no pixel is there.
        inks = np.vstack([inks, cells.rows((unexplained * distances**8).argmax(0, keepdims=True))])
    return None


def _blends(inks: Floats2, lag: float = 0.0) -> tuple[Floats2, Floats2]:
    """The two ends of each line on which blends of two inks lie."""
    first, second = np.triu_indices(len(inks))
    starts, ends = inks[first], inks[second]
    luma = np.zeros_like(starts)
    luma[:, :3] = ((ends - starts)[:, :3] @ np.array(LUMA, np.float32))[:, None]
    luma, chroma = lag * luma, lag * (ends - starts - luma)
    return (
        np.vstack([starts, starts + luma, starts + chroma]),
        np.vstack([ends, ends - chroma, ends - luma]),
    )


def _distances(points: Points, starts: Floats2, ends: Floats2) -> Floats1:
    """From each point to the nearest of these line segments."""
    distances = points.padded(np.float32)
    _segment_distances(points.values, np.stack([starts, ends - starts], axis=1), distances)
    return points.trim(distances)


@kernel
def _segment_distances(points: Blocks, segments: Floats3, distances: Floats1) -> None:
    """Each segment is its start and its span."""
    blocks, dimensions, _ = points.shape
    for block in range(blocks):
        least = lanes.full(np.inf)
        for segment in range(segments.shape[0]):
            along, squared, length = lanes.full(0.0), lanes.full(0.0), 1e-9
            for axis in range(dimensions):
                offset = lanes.load(points, block, axis) - segments[segment, 0, axis]
                span = segments[segment, 1, axis]
                along += offset * span
                squared += offset * offset
                length += span * span
            share = lanes.clip(along * (1 / length), 0.0, 1.0)
            least = min(squared - share * (2.0 * along - share * length), least)
        lanes.store(lanes.sqrt(lanes.maximum(least, 0.0)), distances, block * LANES)


@inline
def _mass_within(cells: Blocks, weights: Floats1, rows: Floats2, row: int, radius: float) -> float:
    mass = lanes.full(0.0)
    for block in range(cells.shape[0]):
        is_near = squared_distances(cells, block, rows, row) <= radius * radius
        mass += lanes.where(is_near, lanes.load(weights, block * LANES), 0.0)
    return lanes.total(mass)


@kernel
def _find_peaks(
    cells: Blocks,
    shares: Floats1,
    smooth: Floats1,
    flat: Floats1,
    scale: float,
    unclaimed: Floats1,  # scratch: a copy of `smooth`
    colors: Floats2,  # out
    masses: Floats2,  # out
) -> None:
    """Take the densest unclaimed cell, claim the cells around it, and repeat."""
    blocks, dimensions, _ = cells.shape
    radius = INK_RADIUS * scale
    for candidate in range(colors.shape[0]):
        best, places = lanes.full(0.0), lanes.full(0)
        for block in range(blocks):
            mass = lanes.load(unclaimed, block * LANES)
            places = lanes.where(mass > best, lanes.numbers() + block * LANES, places)
            best = max(mass, best)
        densest = lanes.highest(best)
        if densest == 0:
            return
        cell = int(lanes.lowest(lanes.where(best == densest, places, blocks * LANES)))
        for axis in range(dimensions):
            colors[candidate, axis] = cells[cell // LANES, axis, cell % LANES]

        for zoom in (scale, CLEAN_SCALE if flat[cell] else scale):
            inner = _mass_within(cells, unclaimed, colors, candidate, NOISE * zoom)
            outer = _mass_within(cells, smooth, colors, candidate, SURROUNDINGS * zoom)
            if inner >= PEAK_SHARE * outer:
                masses[candidate, IS_PEAK] = 1
        masses[candidate, ALL] = _mass_within(cells, shares, colors, candidate, radius)
        masses[candidate, INTERIOR] = _mass_within(cells, unclaimed, colors, candidate, radius)
        for block in range(blocks):
            is_near = squared_distances(cells, block, colors, candidate) <= radius * radius
            left = lanes.where(is_near, 0.0, lanes.load(unclaimed, block * LANES))
            lanes.store(left, unclaimed, block * LANES)
