"""Choose a poster's palette and its shapes together.

The palette is fitted with more weight where a viewer looks. The large shapes are sketched in it,
each entry moves to the middle of its shapes, and the shapes are finished in the new colors.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from quantize.color.frames import frames_of
from quantize.color.pixels import Colors, empty_indices, is_opaque, pack
from quantize.color.spaces import Space
from quantize.engine.lloyd import residuals
from quantize.engine.nearest import nearest
from quantize.fitting.emphasis import MIN_CHROMA
from quantize.fitting.fit import fit
from quantize.fitting.flat import flat_colors, is_graphic
from quantize.fitting.histogram import SALIENCE, Histogram, histogram_of
from quantize.fitting.settle import moved_to
from quantize.jit import Floats1, Ints1
from quantize.job import Job
from quantize.mapping.mapped import FittedPalette, Mapped
from quantize.mapping.nearest import count_uses, remap
from quantize.poster.smoothing.attention import scaled
from quantize.poster.smoothing.canvas import MAX_PIXELS, Canvas
from quantize.poster.smoothing.edges import sharpen
from quantize.poster.smoothing.halos import remove_halos
from quantize.poster.smoothing.potts import Field
from quantize.poster.smoothing.shapes import Shaper

# An animation's palette is refitted to this many of its frames.
SAMPLE_FRAMES = 4
# A large graphic is examined at full resolution, in evenly spaced strips of this height.
STRIP_ROWS = 32
# Figures for the palette are taken from one pixel in this many. It is prime, to fall in no columns.
SAMPLE_STEP = 11
# In the palette, a pixel counts this much more in the middle, on the subject, and on its details.
MIDDLE_WEIGHT, SUBJECT_WEIGHT, FEATURE_WEIGHT = 0.5, 6.0, 6.0
# And on its accents, until those have this share of all the weight.
ACCENT_WEIGHT, MAX_ACCENT_SHARE = 1500.0, 0.15
# In the refit, a pixel's say in its entry's chroma is its own chroma to this power.
CHROMA_POWER = 0.6
# An entry that keeps less than this share of its pixels once edges are sharpened was only a blend.
MIN_SURVIVING_SHARE = 0.4
# The least typical error, as a share of the distance from black to white: about one sRGB level.
MIN_TYPICAL = 0.004


def make_poster(job: Job, smooth: float, histogram: Histogram) -> Mapped:
    pixels, has_alpha = job.picture.pixels, job.picture.has_alpha
    numbers = np.unique(np.linspace(0, len(pixels) - 1, SAMPLE_FRAMES).astype(int)).tolist()
    canvases = {number: Canvas(pixels[number], has_alpha) for number in numbers}
    first = canvases[0]
    mask = None if job.mask is None else scaled(job.mask, first.pixels.shape)

    # Thin lines and small holes have colors that only the full picture shows.
    is_drawing = is_graphic(histogram) or has_alpha
    if is_drawing or len(pixels) > 1:
        palette = fit(_attended(histogram, first, pixels.shape), job.fit)
    else:
        sharpened = first.sharpened.pixels[None, :, : first.width].copy()
        histogram = histogram_of(sharpened, has_alpha, job.fit, mask)
        palette = fit(_attended(histogram, first, sharpened.shape), job.fit)

    fills = flat_colors(histogram, len(palette.colors)) if is_drawing else None
    space, perceptual = palette.space, job.fit.is_perceptual
    if is_drawing:
        plain = np.concatenate([_strips(pixels[number]) for number in numbers])
        sharp = sharpen(plain, has_alpha).pixels[:, : plain.shape[1]]
        palette = _without_blends(palette, plain, sharp)
    else:
        sharp = np.concatenate([canvas.sharpened.pixels for canvas in canvases.values()])
    shaper = Shaper(
        space,
        _typical_error(sharp, palette.colors, space),
        smooth,
        mask,
        perceptual,
        fills,
    )

    sketches = {
        number: shaper.sketch(canvas, palette.colors) for number, canvas in canvases.items()
    }
    if not palette.is_given:
        palette = _refitted(palette, shaper, [(canvases[it], sketches[it]) for it in numbers])

    indices, field = empty_indices(pixels.shape[:3], len(palette.colors)), sketches[0]
    for number, frame in frames_of(pixels, "mapping"):
        canvas = canvases.get(number) or Canvas(frame, has_alpha)
        if number:
            field = shaper.sketch(canvas, palette.colors, field.labels)
        indices[number] = shaper.finish(frame, canvas, palette.colors, field)
        remove_halos(frame, palette.colors, indices[number])
    return Mapped(pixels, palette, indices, drops_unused=True)


def _importance(canvas: Canvas, places: NDArray[np.integer], shape: tuple[int, ...]) -> Floats1:
    """For the pixels at these flat places, in frames of this height and width."""
    middle, subject, detail, accent, _ = canvas.attention
    weights = 1 + MIDDLE_WEIGHT * middle + subject * (SUBJECT_WEIGHT + FEATURE_WEIGHT * detail)
    weights += accent * min(ACCENT_WEIGHT, MAX_ACCENT_SHARE * weights.sum() / (accent.sum() + 1e-9))
    rows, columns = np.divmod(places.astype(np.int64) % (shape[0] * shape[1]), shape[1])
    return np.asarray(
        weights[rows * weights.shape[0] // shape[0], columns * weights.shape[1] // shape[1]]
    )


def _attended(histogram: Histogram, canvas: Canvas, shape: tuple[int, ...]) -> Histogram:
    assert histogram.positions is not None
    weights = histogram.weights.copy()
    weights[SALIENCE] *= _importance(canvas, histogram.positions, shape[1:])
    return replace(histogram, weights=weights)


def _strips(frame: Colors) -> Colors:
    """Rows of the frame with about as many pixels as a canvas."""
    rows = np.arange(len(frame))
    return frame.compress(rows // STRIP_ROWS % max(frame.size // 4 // MAX_PIXELS, 1) == 0, axis=0)


def _without_blends(palette: FittedPalette, plain: Colors, sharp: Colors) -> FittedPalette:
    """Drop the entries that were fitted to antialiasing, which could only make halos."""
    if palette.is_given:
        return palette
    colors, space = palette.colors, palette.space
    before, after = (count_uses(remap(it, colors, space), len(colors)) for it in (plain, sharp))
    stays = (after >= MIN_SURVIVING_SHARE * before) | palette.is_kept | (colors[:, 3] == 0)
    return replace(palette, colors=colors[stays])


def _typical_error(pixels: Colors, colors: Colors, space: Space) -> float:
    """The median distance to the nearest entry, away from flat fills, which need no smoothing."""
    packed = pack(pixels)
    step = SAMPLE_STEP if len(packed) > SAMPLE_STEP**4 else 1
    samples = packed[1::step][packed[1::step] != packed[:-1:step]]
    least = MIN_TYPICAL * 2 * space.gray_axis[1]
    if not len(samples):
        return least
    return max(
        float(np.sqrt(np.median(nearest(space.points(samples), space.rows(colors))[1]))), least
    )


def _refitted(
    palette: FittedPalette, shaper: Shaper, sketches: list[tuple[Canvas, Field]]
) -> FittedPalette:
    """Each free entry one step toward the geometric median of its shapes, and their vivid parts."""
    space, old = shaper.space, palette.colors
    samples = [_samples(canvas, field) for canvas, field in sketches]
    packed, labels, weights = (np.concatenate(parts) for parts in zip(*samples, strict=True))
    points, rows = space.points(packed), space.rows(old)
    weights = weights / np.sqrt(residuals(points, rows, labels) + shaper.typical**2)
    values, vivid = points.rows().T, weights
    if shaper.is_perceptual:
        vivid = weights * (values[1] ** 2 + values[2] ** 2 + MIN_CHROMA**2) ** (CHROMA_POWER / 2)

    moves = np.bincount(labels, weights, len(old)) > 0
    for axis, says in enumerate((weights, vivid, vivid)):
        sums, totals = (
            np.bincount(labels, it, len(old))[moves] for it in (says * values[axis], says)
        )
        rows[moves, axis] = sums / totals
    return moved_to(palette, rows, space)


def _samples(canvas: Canvas, field: Field) -> tuple[Ints1, Ints1, Floats1]:
    """The colors, labels and weights of some opaque pixels."""
    pixels, certainty = canvas.sharpened
    places = np.arange(0, certainty.size, SAMPLE_STEP)
    places = places[is_opaque(pack(pixels)[places]) & (places % certainty.shape[1] < canvas.width)]
    weights = certainty.reshape(-1)[places] * _importance(canvas, places, certainty.shape)
    return pack(pixels)[places], field.labels.reshape(-1)[places], weights
