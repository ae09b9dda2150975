"""Draw the frames of an animation one over the other, each at a given lambda."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from quantize.color.frames import release
from quantize.color.pixels import CLEAR, Colors, pack, unpack, words
from quantize.color.spaces import Space
from quantize.jit import Floats2, Ints1, Ints2
from quantize.jit.threads import run_slices
from quantize.job import Job
from quantize.mapping.contrast import for_dithering
from quantize.mapping.mapped import FittedPalette
from quantize.mapping.nearest import Matcher
from quantize.small.animation.motion import LOOKAHEAD, Plan, plan_frame
from quantize.small.coding.lz77 import Lz77Coder
from quantize.small.coding.lzw import LzwCoder
from quantize.small.coding.mapper import BAND_PIXELS, bands_of, held_entries, strips_of
from quantize.small.coding.rows import (
    FREE,
    MAY_BE_GHOST,
    MAY_KEEP,
    MUST_DRAW,
    MUST_KEEP,
    MUST_RESTORE,
    Diffusion,
    Entries,
    band_of,
    entries_of,
)
from quantize.small.coding.visibility import masked, visibility_of
from quantize.write import gif
from quantize.write.changes import Box

# A strip has at least this many pixels. GIF's dictionary starts over about as often anyway.
STRIP_PIXELS = 1 << 15
# LZW has no bit costs to bring up to date, so its bands need only fit the cache.
LZW_BAND_PIXELS = 1 << 16
# A pixel's error has this weight, by the number of frames that it will stay.
LIFETIME_WEIGHTS = (np.arange(LOOKAHEAD + 2) ** 0.4).astype(np.float32)
# Visibility is at least this, out of 255. With less, the outline of a small moving thing frays.
MIN_VISIBILITY = 26
# In a key frame, the drawn pixels that will stay are these shares of the picture and of all drawn.
KEY_SHARE, KEY_DRAWN_SHARE = 0.05, 0.8
# Error counts this many times more where a moving thing has left. It would stay as a trail.
UNCOVERED_WEIGHT = 3.0
# Pixels that stay keep their error, so frames diffuse less than stills do.
DIFFUSION = Diffusion(share=0.58, fades_below=0.25)
NO_DIFFUSION = Diffusion(share=0.0, fades_below=np.inf)

Task = Callable[[], object]


class Scene(NamedTuple):
    """A palette as the coders see it."""

    entries: Entries
    space: Space
    matcher: Matcher
    held: Ints1  # The packed colors that are shown exactly wherever they occur.
    numbers: NDArray[Any]  # Of each symbol, in the palette of the whole animation.
    table: int  # Which of the color tables it is.


class Canvas(NamedTuple):
    """What a viewer sees, and what the next frame is drawn over."""

    indices: NDArray[Any]  # In the animation's palette.
    references: Ints2  # The packed color that each pixel was drawn for.
    erased: Box | None = None  # What is cleared once it has been shown.


class DrawnFrame(NamedTuple):
    canvas: Canvas
    gif_frame: gif.Frame | None
    rd_lambda: float
    is_key: bool = False  # Whether it draws much that will stay, as a new slide does.


class FrameEncoder:
    def __init__(self, job: Job) -> None:
        self.pixels, self.has_alpha, self.mask = job.picture.pixels, job.picture.has_alpha, job.mask
        self.is_gif = job.output.format == "gif"
        self._diffusion = DIFFUSION if job.fit.for_mixing else NO_DIFFUSION
        self.tables: list[Colors] = []  # The colors of each scene.
        self.colors = np.empty((0, 4), np.uint8)  # Those of all scenes, in the order of arrival.

    def add_scene(self, palette: FittedPalette, flat: Ints1) -> Scene:
        """Pixels of one of the `flat` colors keep it, if the palette has it."""
        colors, own = palette.colors, pack(palette.colors)
        known = np.append(pack(self.colors), own[~np.isin(own, pack(self.colors))])
        order = np.argsort(known, kind="stable")
        numbers = order[np.searchsorted(known, own, sorter=order)]
        self.colors = unpack(known)
        self.tables.append(colors)

        space, held = for_dithering(palette.space, colors), held_entries(palette, flat)
        keep = len(colors) if len(self.pixels) > 1 else FREE
        if self.is_gif:  # Its clear entry shows what lies below, and no other has any transparency.
            space = replace(space, alpha=False)
            keep = keep if colors[:, 3].all() else int(colors[:, 3].argmin())
        return Scene(
            entries_of(colors, held, space, keep),
            space,
            Matcher(colors, palette.space, self.pixels[0].size),  # It will serve a few frames.
            own[held],
            np.append(numbers, numbers[:1]),
            len(self.tables) - 1,
        )

    def blank(self) -> Canvas:
        shape, clear = self.pixels.shape[1:3], self.colors[:, 3].argmin()
        return Canvas(np.full(shape, clear, np.uint16), np.full(shape, CLEAR, np.int32))

    def draw(
        self,
        number: int,
        scene: Scene,
        canvas: Canvas,
        rd_lambda: float,
        is_touch_up: bool = False,
        meanwhile: Task = lambda: None,
    ) -> DrawnFrame:
        """In a touch-up, no pixel has to stay. `meanwhile` is other work for the same threads."""
        shown = pack(self.colors).take(canvas.indices) if number else canvas.references
        frames = self.pixels[number : number + 1 + LOOKAHEAD]
        plan = plan_frame(frames, canvas.references, shown, scene.held, rd_lambda)
        if is_touch_up:
            plan.rules[(plan.rules == MUST_KEEP) & (shown != plan.colors)] = MAY_KEEP
        elif is_repeat(self.pixels, number):
            plan.rules[:] = MUST_KEEP
        if canvas.erased:
            _plan_restoring(plan, shown, canvas.erased)
        changing = (plan.rules != MUST_KEEP) | (number == 0)
        # The other formats can draw transparency, so they erase nothing.
        clear = CLEAR if self.is_gif and self.has_alpha else None
        box, erases = extent = gif.extent_of(words(self.pixels), number, clear, changing)
        release(self.pixels)
        if not (erases or changing.any()):
            meanwhile()
            empty = gif.EMPTY_FRAME if self.is_gif else None
            return DrawnFrame(canvas._replace(erased=None), empty, rd_lambda)

        plan = Plan(plan.colors[box], plan.lifetimes[box], plan.rules[box])
        symbols, coders = self._choose(scene, box, plan, shown[box], rd_lambda, meanwhile)
        keep = scene.entries.keep
        is_drawn = symbols != keep
        is_new = is_drawn & (plan.rules != MUST_RESTORE)
        after = Canvas(canvas.indices.copy(), canvas.references.copy(), box if erases else None)
        np.copyto(after.indices[box], scene.numbers.take(symbols), "unsafe", is_drawn)
        np.copyto(after.references[box], plan.colors, where=is_new)
        if clear is not None:  # What was erased, and is not drawn again.
            is_clear = plan.colors == CLEAR
            after.indices[box][is_clear], after.references[box][is_clear] = (
                scene.numbers[keep],
                CLEAR,
            )

        frame = gif.EMPTY_FRAME if self.is_gif else None
        if self.is_gif and (number == 0 or erases or is_drawn.any()):
            # FFmpeg and Pillow erase to a color, and not to clear, without a transparent index.
            is_solid = clear is None and self.tables[scene.table][:, 3].all() and is_drawn.all()
            runs, count = [coder.codes() for coder in coders], len(scene.entries.exact)
            frame = gif.coded_frame(extent, runs, count, None if is_solid else keep, scene.table)
        lasting = np.count_nonzero(is_new & (plan.lifetimes > LOOKAHEAD))
        is_key = lasting > max(KEY_SHARE * shown.size, KEY_DRAWN_SHARE * np.count_nonzero(is_new))
        return DrawnFrame(after, frame, rd_lambda, is_key=bool(is_key) or number == 0)

    def _choose(
        self, scene: Scene, box: Box, plan: Plan, shown: Ints2, rd_lambda: float, meanwhile: Task
    ) -> tuple[Ints2, list[Any]]:
        """The symbols in the box, and the coder of each strip. `plan` and `shown` are the box's."""
        height, width = shown.shape
        symbols, strips = np.empty_like(shown), strips_of(height, width, STRIP_PIXELS)
        kind, size = (LzwCoder, LZW_BAND_PIXELS) if self.is_gif else (Lz77Coder, BAND_PIXELS)
        coders = [
            kind(scene.entries, rows.stop - rows.start, width, rd_lambda, self._diffusion)
            for rows in strips
        ]

        def code(coder: Any, rows: slice) -> None:
            part = Plan(plan.colors[rows].copy(), plan.lifetimes[rows], plan.rules[rows])
            weights = self._weights(part, None if self.mask is None else self.mask[box][rows])
            nearest = scene.matcher.match(part.colors.reshape(-1)).reshape(part.colors.shape)
            before = shown[rows], part.rules
            for lines in bands_of(slice(0, len(nearest)), width, size):
                band = band_of(part.colors, weights, nearest, lines, scene.space, before)
                symbols[rows][lines] = coder.choose(band)

        tasks: list[Task] = [partial(code, *it) for it in zip(coders, strips, strict=True)]
        tasks.append(meanwhile)
        run_slices(lambda first, last: [task() for task in tasks[first:last]], len(tasks))
        return symbols, coders

    def _weights(self, plan: Plan, mask: Floats2 | None) -> Floats2:
        """What the squared error of each pixel counts for."""
        pixels = unpack(plan.colors).reshape(1, *plan.colors.shape, 4)
        weights = visibility_of(pixels, self.has_alpha, None)[0].clip(MIN_VISIBILITY)
        weights = weights * LIFETIME_WEIGHTS.take(plan.lifetimes.astype(np.intp))
        is_uncovered = (plan.rules == MAY_BE_GHOST) & (plan.lifetimes > LOOKAHEAD)
        np.multiply(weights, UNCOVERED_WEIGHT, out=weights, where=is_uncovered)
        return np.asarray(weights if mask is None else weights * masked(mask))


def is_repeat(pixels: Colors, number: int) -> bool:
    """Whether that frame equals the one before, so that any change in it would show as a flaw."""
    return number > 0 and np.array_equal(words(pixels)[number], words(pixels)[number - 1])


def _plan_restoring(plan: Plan, shown: Ints2, erased: Box) -> None:
    """Nothing in the box can be kept. What would have had to stay is drawn again as it was."""
    colors, rules = plan.colors[erased], plan.rules[erased]
    returns = (rules == MUST_KEEP) & (colors != CLEAR)
    colors[returns] = shown[erased][returns]
    rules[rules != MUST_KEEP], rules[returns] = MUST_DRAW, MUST_RESTORE
    shown[erased] = CLEAR
