"""SSIMULACRA2 (Jon Sneyers, 2022): how close a result looks to its source, 100 being identical.

Both pictures are compared in XYB at six scales, each half the last in linear light. At each scale,
three maps are made for each channel: structural dissimilarity, edges gained and edges lost. The
score is a weighted sum of the means and 4-norms of those maps.

The two finest scales are done tile by tile, so only the third, a 16th of the pixels, is held.
"""

import itertools
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quantize.color.frames import release
from quantize.color.pixels import Colors, Indices, pack
from quantize.color.score.blur import RADIUS, blur
from quantize.color.spaces import OPSIN_BIAS, OPSIN_TO_YXB, RGB_TO_OPSIN, cube_root, mix
from quantize.color.srgb import light_of
from quantize.jit import LANES, Doubles1, Floats2, Floats3, Ints1, Ints2, kernel, lanes
from quantize.jit.threads import run_slices
from quantize.progress import report

# The published weights. For X, Y and B, a row a scale from the finest: the means of the three maps,
# then their 4-norms.
WEIGHTS = np.array([
    (0, 0.000737661, 0, 0, 0.000779348, 0),
    (0, 0.000437116, 0, 1.10417, 0.000662848, 0.000152316),
    (0, 0.00164064, 0, 1.84225, 11.4412, 0),
    (0.000798911, 0.000176816, 0, 1.87876, 10.9491, 0),
    (0.000728935, 0.967794, 0, 0.000140034, 0.998177, 0.000319498),
    (0.000455099, 0, 0, 0.00136488, 0, 0),

    (0, 0, 0, 7.46689, 0, 17.4458),
    (0.00062356, 0, 0, 6.68368, 0.000377244, 1.02789),
    (225.205, 0, 0, 19.2132, 0.00114015, 0.00123776),
    (176.393, 0, 0, 24.433, 0.285208, 0.000448544),
    (0, 0, 0, 34.7791, 44.8356, 0),
    (0, 0, 0, 0, 0, 0),

    (0, 0.000868056, 0, 0, 0, 0),
    (0, 0.000531319, 0, 0.000165338, 0, 0),
    (0, 0, 0, 0.000417917, 0.00172908, 0),
    (0.0020827, 0, 0, 8.82698, 23.1924, 0),
    (95.108, 0.986398, 0.983438, 0.00122864, 171.267, 0.980786),
    (0, 0, 0, 0.000513006, 0, 0.000108541),
])  # fmt: skip
# The published curve from that sum to a score: a cubic, then 100 - 10 times a power of it.
SUM_SCALE, CUBIC, POWER = 0.956238262, (6.24849663e-05, -0.0208845212, 2.32676564, 0), 0.627633647
# X, Y and B in the definition's order, and an offset that keeps each positive.
OPSIN_TO_XYB = np.column_stack(
    [OPSIN_TO_YXB[[1, 0, 2]], (0.42, 0.01 - OPSIN_BIAS ** (1 / 3), 0.55)]
).astype(np.float32)
# The variance below which a surface counts as smooth.
SMOOTH_VARIANCE = 0.0009
# A transparent picture is scored over these two grays, and gets the lower score.
BACKGROUNDS = (0.1, 0.9)
# The definition needs this many pixels each way.
MIN_SIDE = 8
SCALES = 6

# A channel whose weights at some scale are all under this is skipped there, which is over half of
# the work and under 0.01 of the score.
NEGLIGIBLE_WEIGHT = 0.01
# Rows and columns of a tile: few enough to stay in the cache, and many beside the overlap.
TILE = (112, 1040)
TILED_SCALES = 2
OVERLAP = RADIUS << (TILED_SCALES - 1)

Box = tuple[slice, slice]
_RGB_TO_OPSIN = RGB_TO_OPSIN.astype(np.float32)


def can_be_scored(pixels: Colors) -> bool:
    return bool(min(pixels.shape[1:3]) >= MIN_SIDE)


def score(pixels: Colors, indices: Indices, palette: Colors, has_alpha: bool) -> float | None:
    """The mean over the frames, or None if the picture is too small to have a score."""
    scores = frame_scores(pixels, indices, palette, has_alpha)
    return fmean(scores) if scores else None


def frame_scores(pixels: Colors, indices: Indices, palette: Colors, has_alpha: bool) -> list[float]:
    if not can_be_scored(pixels):
        return []
    sources, entries = pack(pixels).reshape(indices.shape), pack(palette)
    backgrounds = BACKGROUNDS if has_alpha else BACKGROUNDS[:1]
    scores, finished = [0.0] * len(indices), itertools.count(1)

    def run(first: int, last: int) -> None:
        for frame in range(first, last):
            scores[frame] = min(
                _score_frame(sources[frame], indices[frame], entries, background)
                for background in backgrounds
            )
            release(pixels)
            if len(indices) > 1:
                report("scoring", next(finished), len(indices))

    run_slices(run, len(indices))
    return scores


def _score_frame(
    source: NDArray[np.int32], indices: Indices, entries: Ints1, background: float
) -> float:
    height, width = source.shape
    sizes = [(-(-height >> scale), -(-width >> scale)) for scale in range(SCALES)]
    count = 1 + sum(min(size) >= MIN_SIDE for size in sizes[:-1])
    # With fewer scales, the definition takes its weights from the start of the same list.
    weights = WEIGHTS[: 3 * count].reshape(3, count, -1)

    # Transposed: the definition blurs rows first, and from here on that shows in the rounding.
    coarse = [np.empty((3, *sizes[TILED_SCALES][::-1]), np.float32) for _ in range(2)]
    corners = [(y, x) for y in range(0, height, TILE[0]) for x in range(0, width, TILE[1])]
    tile_sums = np.zeros((len(corners), *weights.shape))
    wanted = weights.max(axis=2) > NEGLIGIBLE_WEIGHT

    def compare_tiles(first: int, last: int) -> None:
        for tile in range(first, last):
            start = np.array(corners[tile])
            low, stop = np.maximum(start - OVERLAP, 0), np.minimum(start + TILE, sizes[0])
            box, own = _box(low, stop + OVERLAP), (start - low, stop - low)
            shown = entries.take(indices[box])
            differs = not np.array_equal(source[box], shown)  # Much of a screenshot does not.
            pictures = [_light(it, background) for it in (source[box], shown)[: 1 + differs]]
            for scale in range(TILED_SCALES):
                if differs:
                    planes = _xyb(pictures, wanted[:, scale])
                    _compare(planes, _box(*own, scale), wanted[:, scale], tile_sums[tile, :, scale])
                pictures = [_halved(picture) for picture in pictures]
            for whole, picture in zip(coarse, (pictures[0], pictures[-1]), strict=True):
                part = picture[:, *_box(*own, TILED_SCALES)]
                whole.swapaxes(1, 2)[:, *_box(start, stop, TILED_SCALES)] = part

    run_slices(compare_tiles, len(corners))
    sums = tile_sums.sum(axis=0)
    for scale in range(TILED_SCALES, count):
        planes, box = _xyb(coarse, wanted[:, scale]), _box((0, 0), sizes[scale][::-1])
        coarse[:] = map(_halved, coarse)  # Before the blurs take their memory.
        _compare(planes, box, wanted[:, scale], sums[:, scale], is_coarse=True)

    norms = sums / np.prod(sizes[:count], axis=1)[:, None]
    norms[..., 3:] **= 0.25
    return float(100 - 10 * np.polyval(CUBIC, SUM_SCALE * (norms * weights).sum()) ** POWER)


def _box(start: Any, stop: Any, scale: int = 0) -> Box:
    """The rows and columns between two corners, at a scale."""
    rows, columns = (slice(a >> scale, -(-b >> scale)) for a, b in zip(start, stop, strict=True))
    return rows, columns


def _light(packed: NDArray[np.int32], background: float) -> Floats3:
    planes = np.empty((3, *packed.shape), np.float32)
    _decode(np.ascontiguousarray(packed), background, planes)
    return planes


def _halved(planes: Floats3) -> Floats3:
    half = np.empty((3, *(-(-side // 2) for side in planes.shape[1:])), np.float32)
    _halve(planes, half)
    return half


def _xyb(pictures: list[Floats3], wanted: NDArray[np.bool_]) -> NDArray[np.float32]:
    """The `wanted` channels of two pictures in linear light, padded to whole vectors."""
    sides = (-(-side // LANES) * LANES for side in pictures[0].shape[1:])
    planes = np.empty((2, np.count_nonzero(wanted), *sides), np.float32)
    for picture, xyb in zip(pictures, planes, strict=True) if wanted.any() else ():
        _to_xyb(picture, _RGB_TO_OPSIN, OPSIN_TO_XYB[wanted], xyb)
    return planes


def _compare(
    planes: NDArray[np.float32],
    box: Box,
    wanted: NDArray[np.bool_],
    sums: Any,
    is_coarse: bool = False,
) -> None:
    """Fill `sums` for the `wanted` channels, within `box`."""
    channels, (rows, columns) = np.flatnonzero(wanted), box
    blurred = np.empty((5, *planes.shape[2:]), np.float32)

    def blur_products(a: Floats2, b: Floats2, start: int, stop: int) -> None:
        products = (a, None), (b, None), (a, a), (b, b), (a, b)
        turned = np.empty(a.shape[::-1], np.float32)
        for (plane, factor), target in zip(products[start:stop], blurred[start:stop], strict=True):
            blur(plane, factor, is_coarse, turned, target)

    for channel, a, b in zip(channels, *planes, strict=True):
        run_slices(partial(blur_products, a, b), len(blurred), -(-TILE[0] * TILE[1] // a.size))
        _sum_maps(a, b, blurred, rows.start, rows.stop, columns.start, columns.stop, sums[channel])


@kernel
def _decode(packed: Ints2, background: float, planes: Floats3) -> None:
    for y in range(packed.shape[0]):
        for x in range(0, packed.shape[1], LANES):
            pixels = lanes.load_part(packed, y, x)
            alpha = (pixels >> 24) * (1 / 255)
            behind = (1.0 - alpha) * (255 * background)
            for channel in range(3):
                level = (pixels >> (8 * channel)) & 255
                lanes.store_part(light_of(level * alpha + behind), planes, channel, y, x)


@kernel
def _halve(planes: Floats3, half: Floats3) -> None:
    """Average squares of four. An odd last row or column counts twice."""
    _, height, width = planes.shape
    for channel in range(3):
        for y in range(half.shape[1]):
            upper, lower = 2 * y, min(2 * y + 1, height - 1)
            for x in range(0, width, 2 * LANES):
                left = lanes.load_part(planes, channel, upper, x)
                left += lanes.load_part(planes, channel, lower, x)
                right = lanes.full(0.0)
                if x + LANES < width:
                    right = lanes.load_part(planes, channel, upper, x + LANES)
                    right += lanes.load_part(planes, channel, lower, x + LANES)
                lanes.store_part(lanes.pair_sums(left, right) * 0.25, half, channel, y, x // 2)
            if width % 2:
                half[channel, y, width // 2] *= 2


@kernel
def _to_xyb(light: Floats3, to_opsin: Floats2, to_xyb: Floats2, planes: Floats3) -> None:
    """Fill a plane for each row of `to_xyb`. Past the picture it is zero, as the blur expects."""
    _, height, width = light.shape
    needs_blue = to_xyb[to_xyb.shape[0] - 1, 2] != 0
    for y in range(planes.shape[1]):
        row = min(y, height - 1)
        for x in range(0, width, LANES):
            red, green = lanes.load_part(light, 0, row, x), lanes.load_part(light, 1, row, x)
            blue = lanes.load_part(light, 2, row, x)
            long = cube_root(mix(to_opsin, 0, red, green, blue) + OPSIN_BIAS, 0.0)
            medium = short = cube_root(mix(to_opsin, 1, red, green, blue) + OPSIN_BIAS, 0.0)
            if needs_blue:
                short = cube_root(mix(to_opsin, 2, red, green, blue) + OPSIN_BIAS, 0.0)
            inside = lanes.numbers() + x < (width if y < height else 0)
            for plane in range(to_xyb.shape[0]):
                value = mix(to_xyb, plane, long, medium, short) + to_xyb[plane, 3]
                lanes.store(lanes.where(inside, value, 0.0), planes, plane, y, x)


@kernel
def _sum_maps(
    first: Floats2,
    second: Floats2,
    blurred: Floats3,  # Each picture, each one's square, and their product.
    top: int,
    bottom: int,
    left: int,
    right: int,
    sums: Doubles1,  # out: of the three maps, then of their fourth powers
) -> None:
    for y in range(top, bottom):
        unlike = gained = lost = unlike_4 = gained_4 = lost_4 = lanes.full(0.0)
        for x in range(0, right, LANES):
            one, other = lanes.load(blurred, 0, y, x), lanes.load(blurred, 1, y, x)
            variances = lanes.load(blurred, 2, y, x) - one * one
            variances += lanes.load(blurred, 3, y, x) - other * other
            covariance = lanes.load(blurred, 4, y, x) - one * other
            structure = (2.0 * covariance + SMOOTH_VARIANCE) / (variances + SMOOTH_VARIANCE)
            similarity = (1.0 - (one - other) * (one - other)) * structure
            edge = lanes.absolute(lanes.load(first, y, x) - one)
            change = (lanes.absolute(lanes.load(second, y, x) - other) - edge) / (1.0 + edge)

            inside = (lanes.numbers() + x > left - 1) & (lanes.numbers() + x < right)
            error = lanes.where(inside, lanes.maximum(1.0 - similarity, 0.0), 0.0)
            gain = lanes.where(inside, lanes.maximum(change, 0.0), 0.0)
            loss = lanes.where(inside, lanes.maximum(0.0 - change, 0.0), 0.0)
            unlike, gained, lost = unlike + error, gained + gain, lost + loss
            unlike_4 += (error * error) * (error * error)
            gained_4 += (gain * gain) * (gain * gain)
            lost_4 += (loss * loss) * (loss * loss)
        totals = (unlike, gained, lost, unlike_4, gained_4, lost_4)
        for norm in range(6):
            sums[norm] += lanes.total(totals[norm])
