"""The colors that a palette holds exactly: the inks of a graphic, and those of large flat areas."""

from random import Random

import numpy as np

from quantize.color.pixels import Colors, pack, unpack
from quantize.color.spaces import Space
from quantize.engine.driver import SETTLE, search
from quantize.engine.nearest import nearest
from quantize.engine.points import Points
from quantize.fitting.histogram import FLAT, SMOOTH, Histogram
from quantize.jit import Ints1

# With more colors than this, blends get entries of their own and no longer dull the inks.
MAX_COLORS_FOR_INKS = 32

# Only a color whose flat areas cover this share of the picture is kept exactly. To pin smaller ones
# makes small files 4% larger.
MIN_FLAT_SHARE = 0.004
# It must also cover this share of what an entry would, on average.
MIN_FLAT_SHARE_OF_AN_ENTRY = 0.1
# This many flat colors within these levels of each other, each of at least this share of the
# first one's area, are the steps of a gradient or of JPEG noise.
MIN_STEPS, STEP_LEVELS, STEP_RIVAL = 3, 4, 0.3
# A flat color that shares a cluster takes an entry from something else. It may have one in this
# many, beyond the few that a picture needs for its subject, such as the black of its text.
ENTRIES_PER_EXTRA_FLAT, ESSENTIAL_ENTRIES = 3, 5
PLAIN_ROUNDS = 2  # Of refinement, in the fit that shows which flat colors share a center.

# From this many colors, a graphic can afford to have the steps of its shadows and gradients exact.
MIN_COLORS_FOR_STEPS = 128
# Such a step covers at least this share of what an average entry does, and all of them together
# take at most this share of the entries.
MIN_STEP_SHARE, MAX_STEPS_SHARE = 0.5, 0.4


def with_inks(histogram: Histogram, locked: Colors, count: int) -> Colors:
    """The `locked` colors, and then the inks of a graphic if all of them fit in `count`."""
    if count > MAX_COLORS_FOR_INKS or not histogram.is_graphic:
        return locked
    from quantize.fitting.inks import find_inks

    inks = find_inks(histogram, locked, count)
    if inks is None or histogram.needs_opaque_beside(pack(inks)):
        return locked
    return np.concatenate([locked, inks[~np.isin(pack(inks), pack(locked))]])


def with_steps(histogram: Histogram, locked: Colors, count: int) -> Colors:
    """The `locked` colors, and those of a graphic's large smooth areas, where a band would show."""
    if count < MIN_COLORS_FOR_STEPS or not histogram.is_graphic:
        return locked
    packed, entries = np.unique(histogram.colors, return_inverse=True)
    shares = np.bincount(entries, histogram.weights[SMOOTH]) / histogram.pixels.sum()
    shares[np.isin(packed, pack(locked))] = 0
    largest = np.argsort(-shares, kind="stable")[: int(MAX_STEPS_SHARE * (count - len(locked)))]
    steps = packed[largest[shares[largest] * count > MIN_STEP_SHARE]]
    return np.concatenate([locked, unpack(steps)])


def with_flat_colors(
    histogram: Histogram, cells: Points, locked: Colors, count: int, space: Space
) -> Colors:
    """The `locked` colors, and the large flat ones that a palette of `count` can afford.

    One that would get a center nearly to itself costs nothing. Only a few may have a second entry
    of one cluster, which is taken from something that differs more.
    """
    flats = flat_colors(histogram, count - len(locked))
    flats = flats[~np.isin(flats, pack(locked))] if len(flats) else flats
    if not len(flats):
        return locked
    plain = search(cells, count, PLAIN_ROUNDS, SETTLE, Random(0), space.rows(locked), len(locked))
    owners = nearest(space.points(flats), plain.centers)[0].tolist()
    taken, extras, kept = (
        set(range(len(locked))),
        (count - ESSENTIAL_ENTRIES) // ENTRIES_PER_EXTRA_FLAT,
        [],
    )
    for color, owner in zip(flats, owners, strict=True):
        extras -= owner in taken
        if owner not in taken or extras >= 0:
            taken.add(owner)
            kept.append(color)
    colors = np.append(pack(locked), np.array(kept, np.int32))[:count]
    return unpack(colors[: count - 1] if histogram.needs_opaque_beside(colors) else colors)


def flat_colors(histogram: Histogram, room: int) -> Ints1:
    """The colors of large flat areas, largest first."""
    flat = np.flatnonzero(histogram.weights[FLAT] > 0)
    shares = histogram.weights[FLAT, flat] / histogram.pixels.sum()
    if shares.sum() < MIN_FLAT_SHARE:
        return histogram.colors[:0]
    packed, entries = np.unique(histogram.colors[flat], return_inverse=True)
    shares, colors = np.bincount(entries, shares), unpack(packed).astype(int)

    chosen, rest = [], 1.0
    for entry in np.argsort(-shares, kind="stable"):
        if shares[entry] < max(MIN_FLAT_SHARE, MIN_FLAT_SHARE_OF_AN_ENTRY * rest / room):
            break
        near = np.abs(colors - colors[entry]).max(axis=1) <= STEP_LEVELS
        if np.count_nonzero(shares[near] >= STEP_RIVAL * shares[entry]) < MIN_STEPS:
            rest -= shares[entry]
            chosen.append(entry)
    return packed[chosen]
