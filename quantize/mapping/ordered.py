"""Ordered dithering for any palette, however uneven.

Each pixel is written as a mix of a few entries in linear light, and a threshold pattern picks one
of them. The mix starts as the nearest entry. Each step blends in the entry that most lowers its
squared error plus a share of its contrast (the method of Frank and Wolfe), and a last step makes
its luminance true. Of a large palette, a mix is offered only entries around its nearest one.
"""

from dataclasses import replace
from functools import cache
from random import Random
from typing import NamedTuple

import numpy as np

from quantize.color.pixels import Colors, Indices, empty_indices, for_each_chunk, pack
from quantize.color.spaces import cube_root_slope
from quantize.engine.points import load_block, squared_distances, to_blocks
from quantize.engine.seeding import uniform
from quantize.jit import (
    LANES,
    Blocks,
    Floats1,
    Floats2,
    Ints1,
    Ints2,
    Lanes,
    Mask,
    inline,
    kernel,
    lanes,
)
from quantize.mapping.contrast import (
    Entries,
    contrast_with,
    entries_of,
    for_dithering,
    hue_of,
    opponent_light,
)
from quantize.mapping.mapped import FittedPalette
from quantize.mapping.nearest import Matcher

# The entries in a mix. Each step only closes in on the color, and with a few far-apart inks the
# rest shows as a tint. So a mix gets as many steps as COMPARISONS allows, within these.
MIN_INGREDIENTS, MAX_INGREDIENTS = 4, 10
COMPARISONS = 64
# The weight of a mix's contrast beside its error. It keeps out far-off entries that would make up
# less than about this share of the mix, and show as stray dots.
CONTRAST_WEIGHT = 0.05
# Waste weighs enough to keep green off skin with the PICO-8 palette.
WASTE_WEIGHT = 5.0
# From this many entries, only those around each pixel are tried. That costs some accuracy.
MANY_ENTRIES = 257
TILE = 64  # The side of a threshold pattern.
BAYER_DOUBLINGS = 4  # 16×16: a threshold for every 8-bit level.
# How far a blue-noise dot pushes later ones away, in pixels (Ulichney's void-and-cluster, 1993).
DOT_RADIUS = 1.5
# The rows of a mix's state.
MIX, MISSING = 0, 1


class Offer(NamedTuple):
    """The palette, from dark to light."""

    entries: Entries
    linear_palette: Floats2
    neighbors: Ints2  # For each entry, if there are many.


class Mix(NamedTuple):
    """Scratch space for the mixes of one block of pixels."""

    state: Blocks
    offered: Ints2  # The entries that each pixel may take.
    lights: Blocks  # Their colors in linear light.
    contrasts: Floats2  # Their contrasts with the pixel.
    entries: Ints2  # The ingredients: their places in `offered`, and in the end those entries.
    shares: Floats2
    thresholds: Floats1


def bayer(pixels: Colors, palette: FittedPalette, strength: float) -> Indices:
    return _dither(pixels, palette, strength, _bayer())


def blue_noise(pixels: Colors, palette: FittedPalette, strength: float) -> Indices:
    return _dither(pixels, palette, strength, _blue_noise())


def _dither(pixels: Colors, fitted: FittedPalette, strength: float, pattern: Floats2) -> Indices:
    palette, space = fitted.colors, fitted.space
    packed, (_, height, width, _) = pack(pixels), pixels.shape
    indices = empty_indices(packed.shape, len(palette))
    light = opponent_light(palette, space.alpha)
    # From dark to light, so that the pattern does not flip where the nearest entry changes.
    order = np.argsort(light.rows(palette)[:, 0], kind="stable").astype(np.int32)
    space = for_dithering(space, palette)
    entries = entries_of(replace(fitted, colors=palette[order]), space, WASTE_WEIGHT)
    linear_palette, is_many = light.rows(palette[order]), len(palette) >= MANY_ENTRIES
    offers = LANES if is_many else len(palette)
    matcher = Matcher(palette[order], space, len(packed)) if is_many else None
    neighbors = np.empty((len(palette) * is_many, LANES), np.int32)
    if is_many:
        _find_neighbors(to_blocks(entries.points), entries.points, neighbors)
    most = min(MAX_INGREDIENTS, 2 * len(palette))
    count = min(max(COMPARISONS // len(palette), MIN_INGREDIENTS), most)
    offer = Offer(entries, linear_palette, neighbors)

    def work(chunk: slice) -> None:
        source = packed[chunk]
        points = space.points(source)
        labels = points.padded(np.int32, 0)
        if matcher:
            points.trim(labels)[:] = matcher.match(source)
        mix = Mix(
            np.empty((2, light.dimensions, LANES), np.float32),
            np.arange(offers, dtype=np.int32).repeat(LANES).reshape(-1, LANES),
            linear_palette[:offers, :, None].repeat(LANES, axis=2),
            np.empty((offers, LANES), np.float32),
            np.empty((count, LANES), np.int32),
            np.empty((count, LANES), np.float32),
            np.empty(LANES, np.float32),
        )
        colors = source, points.values, light.points(source).values
        _choose(*colors, offer, strength, pattern, chunk.start, width, height, mix, labels)
        indices[chunk] = order.take(points.trim(labels))

    for_each_chunk(len(packed), work)
    return indices.reshape(pixels.shape[:-1])


@cache
def _bayer() -> Floats2:
    ranks = np.zeros((1, 1))
    for _ in range(BAYER_DOUBLINGS):
        ranks = np.block([[4 * ranks, 4 * ranks + 2], [4 * ranks + 3, 4 * ranks + 1]])
    return np.tile((ranks + 0.5) / ranks.size, (TILE // len(ranks),) * 2).astype(np.float32)


@cache
def _blue_noise() -> Floats2:
    """Each dot in turn goes into the largest gap that the earlier ones left."""
    offsets = np.minimum(np.arange(TILE), TILE - np.arange(TILE))
    push = np.exp(-(offsets[:, None] ** 2 + offsets**2) / (2 * DOT_RADIUS**2))
    push[0, 0] = np.inf
    push = np.tile(push, (2, 2))
    # A trace of noise breaks the ties that would otherwise grow into a lattice.
    crowding = uniform(Random(0), TILE * TILE).reshape(TILE, TILE) * 1e-3
    thresholds = np.empty((TILE, TILE), np.float32)
    for rank in range(TILE * TILE):
        y, x = divmod(int(crowding.argmin()), TILE)
        thresholds[y, x] = (rank + 0.5) / TILE**2
        crowding += push[TILE - y : 2 * TILE - y, TILE - x : 2 * TILE - x]
    return thresholds


@kernel
def _choose(
    packed: Ints1,
    points: Blocks,  # The same pixels in the working space.
    light: Blocks,  # The same pixels in linear light.
    offer: Offer,
    strength: float,
    pattern: Floats2,
    start: int,  # The number of the first pixel.
    width: int,
    height: int,
    mix: Mix,
    labels: Ints1,  # out; in, if there are many entries: the nearest
) -> None:
    blocks, dimensions, _ = light.shape
    x, y = start % width, start // width % height
    for block in range(blocks):
        pixels, luminance = load_block(packed, block), lanes.load(light, block, 0)
        if dimensions > 3:  # Over middle gray.
            luminance += 0.5
        slope = cube_root_slope(luminance)
        weight = CONTRAST_WEIGHT / (slope * slope)  # Errors are in linear light.
        hue, opaque = hue_of(points, block, offer.entries), (pixels >> 24) == 255
        label, contrast = lanes.full(0), lanes.full(np.inf)
        for place in range(mix.offered.shape[0]):
            if offer.neighbors.shape[0]:
                nearest = lanes.load(labels, block * LANES)
                own = _fetch(points, block, opaque, offer, nearest, place, mix) * weight
            else:
                own = contrast_with(points, block, hue, opaque, offer.entries, place) * weight
            label, contrast = lanes.where(own < contrast, place, label), min(own, contrast)
            lanes.store(own, mix.contrasts, place)

        for axis in range(dimensions):
            start_light = _light_at(mix, label, axis)
            missing = (lanes.load(light, block, axis) - start_light) * strength
            lanes.store(start_light, mix.state, MIX, axis)
            lanes.store(missing, mix.state, MISSING, axis)
        lanes.store(label, mix.entries, 0)
        lanes.store(1.0, mix.shares, 0)
        for step in range(1, mix.entries.shape[0]):
            if step < mix.entries.shape[0] - 1:
                label, share = _best_for_color(mix, contrast)
            else:  # `weight` is the contrast of black with white.
                label, share = _best_for_tone(mix, contrast + weight)
            added = lanes.gather(label * LANES + lanes.numbers(), mix.contrasts)
            contrast += (added - contrast) * share
            _blend_in(mix, step, label, share)
        for step in range(mix.entries.shape[0] if offer.neighbors.shape[0] else 0):
            places = lanes.load(mix.entries, step) * LANES + lanes.numbers()
            lanes.store(lanes.gather(places, mix.offered), mix.entries, step)

        for lane in range(LANES):
            mix.thresholds[lane] = pattern[y % TILE, x % TILE]
            x += 1
            if x == width:
                x, y = 0, (y + 1) % height
        lanes.store(_entry_at_threshold(mix), labels, block * LANES)


@kernel
def _find_neighbors(columns: Blocks, points: Floats2, neighbors: Ints2) -> None:
    """For each entry, the nearest in each lane. Entries of like tone are in different lanes."""
    for entry in range(points.shape[0]):
        best, found = lanes.full(np.inf), lanes.full(0)
        for group in range(columns.shape[0]):
            distance = squared_distances(columns, group, points, entry)
            others = min(lanes.numbers() + group * LANES, points.shape[0] - 1)
            found, best = lanes.where(distance < best, others, found), min(distance, best)
        lanes.store(found, neighbors, entry)


@inline
def _fetch(
    points: Blocks, block: int, opaque: Mask, offer: Offer, nearest: Lanes, place: int, mix: Mix
) -> Lanes:
    """Offer each pixel a neighbor of its nearest entry, and return the squared distance to it."""
    entry, dimensions = lanes.gather(nearest * LANES, offer.neighbors, 0, place), points.shape[1]
    lanes.store(entry, mix.offered, place)
    total = lanes.full(0.0)
    for axis in range(dimensions):
        own = lanes.gather(entry * dimensions, offer.linear_palette, 0, axis)
        lanes.store(own, mix.lights, place, axis)
        point = lanes.gather(entry * dimensions, offer.entries.points, 0, axis)
        difference = lanes.load(points, block, axis) - point
        total += difference * difference
    return lanes.where(opaque & (lanes.gather(entry, offer.entries.solid) == 0), np.inf, total)


@inline
def _light_at(mix: Mix, places: Lanes, axis: int) -> Lanes:
    offsets = places * (mix.lights.shape[1] * LANES) + lanes.numbers()
    return lanes.gather(offsets, mix.lights, 0, axis)


@inline
def _best_for_color(mix: Mix, contrast: Lanes) -> tuple[Lanes, Lanes]:
    """The entry that gains most, and its share. `contrast` is that of the mix so far."""
    label, best_gain, best_share = lanes.load(mix.entries, 0), lanes.full(0.0), lanes.full(0.0)
    for entry in range(mix.offered.shape[0]):
        progress, length = contrast - lanes.load(mix.contrasts, entry), lanes.full(1e-12)
        for axis in range(mix.state.shape[1]):
            toward = lanes.load(mix.lights, entry, axis) - lanes.load(mix.state, MIX, axis)
            progress += toward * lanes.load(mix.state, MISSING, axis)
            length += toward * toward
        share = lanes.clip(progress / length, 0.0, 1.0)
        gain = share * (2.0 * progress - share * length)
        label = lanes.where(gain > best_gain, entry, label)
        best_share = lanes.where(gain > best_gain, share, best_share)
        best_gain = max(gain, best_gain)
    return label, best_share


@inline
def _best_for_tone(mix: Mix, most: Lanes) -> tuple[Lanes, Lanes]:
    """The nearest entry that can make up the missing luminance and alpha, and its share.

    Its contrast must be under `most`, or it would bring back what the earlier steps kept out.
    """
    label, best, best_share = lanes.load(mix.entries, 0), lanes.full(0.0), lanes.full(0.0)
    for entry in range(mix.offered.shape[0]):
        progress, tone, chroma = lanes.full(0.0), lanes.full(1e-12), lanes.full(0.0)
        for axis in range(mix.state.shape[1]):
            toward = lanes.load(mix.lights, entry, axis) - lanes.load(mix.state, MIX, axis)
            if 0 < axis < 3:
                chroma += toward * toward
            else:
                progress += toward * lanes.load(mix.state, MISSING, axis)
                tone += toward * toward
        nearness = progress / (tone + chroma)
        better = (nearness > best) & (progress < tone) & (lanes.load(mix.contrasts, entry) < most)
        label, best = lanes.where(better, entry, label), lanes.where(better, nearness, best)
        best_share = lanes.where(better, progress / tone, best_share)
    return label, best_share


@inline
def _blend_in(mix: Mix, step: int, label: Lanes, share: Lanes) -> None:
    state, dimensions = mix.state, mix.state.shape[1]
    for axis in range(dimensions):
        mixed = lanes.load(state, MIX, axis)
        move = (_light_at(mix, label, axis) - mixed) * share
        lanes.store(mixed + move, state, MIX, axis)
        lanes.store(lanes.load(state, MISSING, axis) - move, state, MISSING, axis)
    for earlier in range(step):
        lanes.store(lanes.load(mix.shares, earlier) * (1.0 - share), mix.shares, earlier)
    lanes.store(label, mix.entries, step)
    lanes.store(share, mix.shares, step)


@inline
def _entry_at_threshold(mix: Mix) -> Lanes:
    """The last entry for which the shares of the entries before it fall short of the threshold."""
    chosen = lanes.full(0)
    for step in range(mix.entries.shape[0]):
        label, before = lanes.load(mix.entries, step), lanes.full(0.0)
        for other in range(mix.entries.shape[0]):
            is_before = lanes.load(mix.entries, other) < label
            before += lanes.where(is_before, lanes.load(mix.shares, other), 0.0)
        reached = (before < lanes.load(mix.thresholds)) & (label > chosen)
        chosen = lanes.where(reached, label, chosen)
    return chosen
