"""Serpentine error diffusion (Floyd and Steinberg, 1976) that adapts to the picture.

The error that is passed on is in linear light, so tones are true from a distance. A pixel takes
all of it in a smooth area, less in texture, and none where it is part of an exactly matched
area. It never takes more than the palette around it can work off, so error cannot pile up.

Bands of rows run in parallel. Each starts some rows early and throws those away, so it meets its
upper edge in full swing, and no seam shows. Bands depend on the picture's size alone.
"""

import numpy as np

from quantize.color.pixels import CHUNK, Colors, Indices, contrast, empty_indices, pack
from quantize.color.remap import Matcher
from quantize.color.spaces import Space
from quantize.engine.points import Points, squared_distances, to_blocks
from quantize.engine.refine import cheapest_merges
from quantize.jit import LANES, Floats1, Floats2, Floats3, Ints1, kernel, lanes
from quantize.threads import run_slices

BAND_ROWS = 128
LEAD_IN_ROWS = 8
# The share of the error that a pixel takes in the roughest texture.
LEAST_STRENGTH = 0.5
# Texture halves the way to that when its contrast is this many times the pixel's own error.
TEXTURE_RATIO = 1.0
# Contrast up to this is an 8-bit gradient's own steps, and no texture.
STEP_CONTRAST = 4.0
# A pixel takes error up to this many times its distance from its nearest entry, or else up to
# the gaps around that entry.
REACH = 4.0
# An entry's number replaces the last bits of its distance, so that one minimum finds both.
NUMBER_MASK = 4095
# The rows of the table of what each pixel takes.
STRENGTH, LIMIT, GAIN = 0, 1, 2
import os

T = np.array(eval(os.environ.get("T", "[0.5,1,4,4,1]")), np.float32)


def diffuse(pixels: Colors, palette: Colors, space: Space, strength: float) -> Indices:
    frames, height, width, _ = pixels.shape
    indices = empty_indices((frames, height, width), len(palette))
    matcher, light = Matcher(palette, space), space.light
    lights = light.rows(palette)
    gaps, columns = _gaps(lights), to_blocks(matcher.rows)
    barred = np.full((2, len(columns) * LANES), np.inf, np.float32)  # For sheer, opaque pixels.
    barred[0, : len(palette)], barred[1, : len(palette)] = 0, np.where(matcher.solid, 0, np.inf)
    step = max(1, CHUNK // width)
    band_rows = max(BAND_ROWS, 2 * step)
    bands = -(-height // band_rows)

    def run_band(frame: int, top: int, bottom: int) -> None:
        errors = np.zeros((2, width + 2, space.dimensions), np.float32)
        query = np.empty((1, space.dimensions), np.float32)
        for first in range(max(0, top - LEAD_IN_ROWS), bottom, step):
            last = min(first + step, bottom)
            packed = pack(pixels[frame, first:last])
            above, below = pixels[frame, max(first - 1, 0)], pixels[frame, min(last, height - 1)]
            framed = np.concatenate([pack(above), packed, pack(below), packed[:1].repeat(LANES)])
            points, amounts = space.blocks(packed), light.blocks(packed)
            labels = matcher.match(packed, points)[0]
            takes = np.empty((3, len(labels)), np.float32)
            _plan(
                framed,
                width,
                amounts,
                labels,
                pack(palette),
                lights,
                gaps,
                space.slopes,
                strength,
                takes,
                T,
            )
            _diffuse(
                packed,
                points,
                amounts,
                takes,
                columns,
                barred,
                lights,
                first,
                query,
                errors,
                labels,
            )
            chosen = labels[: len(packed)].reshape(-1, width)
            indices[frame, max(first, top) : last] = chosen[max(top - first, 0) :]

    def run(start: int, stop: int) -> None:
        for frame, band in (divmod(number, bands) for number in range(start, stop)):
            run_band(frame, height * band // bands, height * (band + 1) // bands)

    run_slices(run, frames * bands)
    return indices


def _gaps(lights: Floats2) -> Floats1:
    """For each entry, the widest of its gaps: to its nearest, and to the next darker and lighter."""
    if len(lights) == 1:
        return np.zeros(1, np.float32)
    gaps = np.sqrt(2 * cheapest_merges(Points.of(lights))[0])
    for axis in (0, *range(3, lights.shape[1])):
        order = np.argsort(lights[:, axis])
        steps = np.diff(lights[order, axis])
        gaps[order] = np.maximum(gaps[order], np.maximum(np.append(steps, 0), np.append(0, steps)))
    return gaps


@kernel
def _plan(
    framed: Ints1,  # The pixels, with the row above and the row below.
    width: int,
    amounts: Floats3,  # The pixels in linear light.
    labels: Ints1,  # Their nearest entries.
    palette: Ints1,
    lights: Floats2,
    gaps: Floats1,
    slopes: Floats1,
    strength: float,
    takes: Floats2,  # out
    T: Floats1,
) -> None:
    blocks, dimensions, _ = amounts.shape
    for block in range(blocks):
        first = block * LANES
        own, label = lanes.load(framed, first + width), lanes.load(labels, first)
        texture, twins = lanes.full(0.0), lanes.full(0)
        for offset in (0, width - 1, width + 1, 2 * width):
            neighbor = lanes.load(framed, first + offset)
            texture += contrast(own, neighbor) * 0.25
            twins += lanes.where(own == neighbor, 1, 0)
        miss = contrast(own, lanes.gather(label, palette))
        texture = lanes.maximum(texture - T[2], 0.0)
        share = 1.0 - (1.0 - T[0]) * texture / (texture + T[1] * miss + 1e-9)
        settled = ((miss == 0.0) & (twins > 1)) | (own == 0)
        lanes.store(lanes.where(settled, 0.0, share * strength), takes, STRENGTH, first)

        distance = lanes.full(0.0)
        for axis in range(dimensions):
            entry = lanes.gather(label * dimensions, lights, 0, axis)
            difference = lanes.load(amounts, block, axis) - entry
            distance += difference * difference
        limit = lanes.maximum(T[3] * lanes.sqrt(distance), 2 * lanes.gather(label, gaps))
        lanes.store(limit, takes, LIMIT, first)
        luma = (own & 255) * 2 + (own >> 8 & 255) * 5 + (own >> 16 & 255) >> 3
        lanes.store(lanes.gather(luma, slopes) * T[4], takes, GAIN, first)


@kernel
def _diffuse(
    packed: Ints1,
    points: Floats3,
    amounts: Floats3,
    takes: Floats2,
    columns: Floats3,  # The palette in the working space.
    barred: Floats2,
    lights: Floats2,
    first_row: int,
    query: Floats2,  # scratch
    errors: Floats3,  # in and out: for even and odd rows, with a spare column on each side
    labels: Ints1,  # out
) -> None:
    width, dimensions = errors.shape[1] - 2, errors.shape[2]
    for row in range(packed.shape[0] // width):
        now = (first_row + row) & 1
        ahead = 1 - 2 * now
        for turn in range(width):
            x = width - turn if now else turn + 1
            pixel = row * width + x - 1
            block, lane, limit = pixel // LANES, pixel % LANES, takes[LIMIT, pixel]
            for axis in range(dimensions):
                taken = min(max(errors[now, x, axis], -limit), limit) * takes[STRENGTH, pixel]
                errors[now, x, axis] = taken
                gain = takes[GAIN, pixel] if axis < 3 else np.float32(1)
                query[0, axis] = points[block, axis, lane] + taken * gain

            opaque = np.int64(packed[pixel] >> 24 == -1)
            best = lanes.full(np.inf)
            for group in range(columns.shape[0]):
                distance = squared_distances(columns, group, query, 0)
                distance += lanes.load(barred, opaque, group * LANES)
                numbered = (
                    lanes.reinterpret(distance) & ~NUMBER_MASK | lanes.numbers() + group * LANES
                )
                best = lanes.minimum(lanes.reinterpret(numbered), best)
            entry = lanes.lowest(lanes.reinterpret(best)) & NUMBER_MASK
            labels[pixel] = entry

            for axis in range(dimensions):
                error = errors[now, x, axis] + amounts[block, axis, lane] - lights[entry, axis]
                errors[now, x, axis] = 0
                errors[now, x + ahead, axis] += error * np.float32(7 / 16)
                errors[1 - now, x - ahead, axis] += error * np.float32(3 / 16)
                errors[1 - now, x, axis] += error * np.float32(5 / 16)
                errors[1 - now, x + ahead, axis] += error * np.float32(1 / 16)
