"""What eyes mind and mean squared error does not: a flat color shifted, a small accent lost."""

import math
from dataclasses import replace
from random import Random

import numpy as np

from quantize.color.histogram import FLAT, Histogram
from quantize.color.pixels import Colors, is_opaque, pack, unpack
from quantize.engine.lloyd import Clustering, Stop, residuals
from quantize.engine.points import Points
from quantize.engine.refine import refine

# A color is kept exactly when its flat areas cover this share of the visible picture, and this
# share of what the larger flat colors and the palette's size would give one entry.
LEAST_FLAT_SHARE = 0.004
LEAST_FLAT_SHARE_OF_AN_ENTRY = 0.1
# Flat colors within this many levels of each other are the steps of a gradient or of JPEG noise.
# One of them is kept only if it covers this many times the rest.
STEP_LEVELS = 3
STEP_DOMINANCE = 2

# An accent lies this far from its center in the perceptual space, and this many times the mean
# squared distance. When accents cover this share of the picture, they count this many times over.
ACCENT_DISTANCE = 0.09
ACCENT_RATIO = 4
LEAST_ACCENT_SHARE = 0.0003
ACCENT_BOOST = 10
MOST_ACCENTS = 4
HUE_AXES = np.array([0, 1, 1, 0], np.float32)


def flat_colors(histogram: Histogram, locked: Colors, count: int) -> Colors:
    """The large flat colors that a palette of `count` has room for beside the `locked` ones."""
    flat = np.flatnonzero(histogram.weights[FLAT] > 0)
    shares = histogram.weights[FLAT][flat] / histogram.pixels.sum()
    room = count - len(locked)
    if room == 0 or shares.sum() < LEAST_FLAT_SHARE:
        return locked[:0]
    packed, entries = np.unique(histogram.colors[flat], return_inverse=True)
    shares, colors = np.bincount(entries, shares), unpack(packed).astype(int)

    chosen, rest = [], 1.0
    for entry in np.argsort(-shares, kind="stable"):
        if shares[entry] < max(LEAST_FLAT_SHARE, LEAST_FLAT_SHARE_OF_AN_ENTRY * rest / room):
            break
        steps = shares[np.abs(colors - colors[entry]).max(axis=1) <= STEP_LEVELS].sum()
        if shares[entry] >= STEP_DOMINANCE * (steps - shares[entry]):
            rest -= shares[entry]
            if packed[entry] not in pack(locked):
                chosen.append(entry)
    # The rest of the picture is left its share of the palette, up to a half.
    kept = packed[chosen[: room - min(math.floor(room * rest + 0.5), room // 2)]]
    if len(kept) == room and not is_opaque(np.append(kept, pack(locked))).any():
        kept = kept[:-1]  # Opaque pixels, if any, need an opaque entry.
    return unpack(kept)


def rescue_accents(
    points: Points, found: Clustering, settle: Stop, random: Random, locked: int
) -> Clustering:
    """Move centers to small regions that are far from all of them."""
    total = float(found.weights.sum())
    threshold = max(ACCENT_DISTANCE**2, ACCENT_RATIO * found.cost / total)
    hues = points.values * HUE_AXES[: points.dimensions, None]
    for _ in range(MOST_ACCENTS):
        if found.distances.max() <= threshold:
            break
        lost = (
            residuals(hues, found.centers * HUE_AXES[: points.dimensions], found.labels) > threshold
        )
        extra = points.weights * lost
        if extra.sum() < LEAST_ACCENT_SHARE * total:
            break
        extra *= ACCENT_BOOST - 1
        points = points.reweighted(points.weights + extra)
        start = replace(found, cost=found.cost + float((extra * found.distances).sum()))
        found = refine(points, start, 1, settle, random, locked)
        if found is start:
            break
    return found
