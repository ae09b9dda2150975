"""Draw the frames of an animation one over the other, each at a given price of a bit."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from quantize.color.frames import release
from quantize.color.pixels import CLEAR, Colors, pack, unpack, words
from quantize.jit import Floats2, Ints1, Ints2
from quantize.jit.threads import run_slices
from quantize.job import Job
from quantize.mapping.contrast import for_dithering
from quantize.mapping.mapped import FittedPalette
from quantize.mapping.nearest import Matcher
from quantize.small.animation.motion import LOOKAHEAD, Plan, plan_frame
from quantize.small.coding import lz77, lzw
from quantize.small.coding.mapper import BAND_PIXELS, bands_of, held_entries, strips_of
from quantize.small.coding.rows import (
    FREE,
    MAY_BE_GHOST,
    MAY_KEEP,
    MUST_DRAW,
    MUST_KEEP,
    MUST_RESTORE,
    Feedback,
    band_of,
    entries_of,
)
from quantize.small.coding.visibility import masked, visibility_of
from quantize.write import gif
from quantize.write.changes import Box

# The least size of a strip. GIF's dictionary starts over about as often anyway.
STRIP_PIXELS = 1 << 15
# LZW has no prices to bring up to date, so its bands need only fit the cache.
LZW_BAND_PIXELS = 1 << 16
# What a pixel's error counts for, by the number of frames that it will stay.
LIFETIME_WEIGHTS = (np.arange(LOOKAHEAD + 2) ** 0.4).astype(np.float32)
# Out of 255. With less, the outline of a small moving thing frays, which a score hardly sees.
MIN_VISIBILITY = 26
# In a key frame, the drawn pixels that will stay are this share of the picture, ...
KEY_SHARE = 0.05
# ... and this share of all that it draws.
KEY_DRAWN_SHARE = 0.8
# Error counts this many times more where a moving thing has left. It would stay as a trail.
UNCOVERED_WEIGHT = 3.0
FEEDBACK = Feedback(share=0.58, textured=0.25)
NO_FEEDBACK = Feedback(share=0.0, textured=np.inf)

Task = Callable[[], object]


class Scene:
    """A palette as the coders see it. Its entries have the `numbers` in the animation's palette."""

    def __init__(
        self, film: "Film", palette: FittedPalette, flat: Ints1, numbers: NDArray[Any]
    ) -> None:
        colors, held = palette.colors, held_entries(palette, unpack(flat))
        self.space, self.keep = for_dithering(palette.space, colors), len(colors)
        if len(film.pixels) == 1:
            self.keep = FREE
        if film.is_gif:  # Its clear entry shows what lies below, and no other has any transparency.
            self.space = replace(self.space, alpha=False)
            self.keep = self.keep if colors[:, 3].all() else int(colors[:, 3].argmin())
        self.is_opaque = bool(colors[:, 3].all())
        self.entries = entries_of(colors, held, self.space, self.keep)
        self.matcher = Matcher(colors, palette.space, film.pixels[0].size)  # For a few frames.
        self.held = pack(colors[held])
        self.numbers, self.table = np.append(numbers, numbers[:1]), len(film.tables)


class Screen(NamedTuple):
    """What a viewer sees, and what the next frame is drawn over."""

    indices: NDArray[Any]  # In the animation's palette.
    anchors: Ints2  # The packed color that each pixel was drawn for.
    erased: Box | None = None  # What is cleared once it has been shown.


class Drawn(NamedTuple):
    screen: Screen
    frame: gif.Frame | None
    is_key: bool = False  # Whether it draws much that will stay.


class Film:
    def __init__(self, job: Job) -> None:
        self.pixels, self.has_alpha, self.mask = job.picture.pixels, job.picture.has_alpha, job.mask
        self.is_gif = job.output.format == "gif"
        self._feedback = FEEDBACK if job.may_mix else NO_FEEDBACK
        self.tables: list[Colors] = []  # The colors of each scene.
        self.colors = np.empty((0, 4), np.uint8)  # Those of all scenes, as they came up.

    def add_scene(self, palette: FittedPalette, flat: Ints1) -> Scene:
        """Pixels of one of the `flat` colors keep it, if the palette has it."""
        own = pack(palette.colors)
        known = np.append(pack(self.colors), own[~np.isin(own, pack(self.colors))])
        order = np.argsort(known, kind="stable")
        numbers = order[np.searchsorted(known, own, sorter=order)]
        self.colors, scene = unpack(known), Scene(self, palette, flat, numbers)
        self.tables.append(palette.colors)
        return scene

    def blank(self) -> Screen:
        shape, clear = self.pixels.shape[1:3], self.colors[:, 3].argmin()
        return Screen(np.full(shape, clear, np.uint16), np.full(shape, CLEAR, np.int32))

    def draw(
        self,
        number: int,
        scene: Scene,
        screen: Screen,
        price: float,
        redraws: bool = False,
        meanwhile: Task = lambda: None,
    ) -> Drawn:
        """With `redraws`, no pixel has to stay. `meanwhile` is other work for the same threads."""
        shown = pack(self.colors).take(screen.indices) if number else screen.anchors
        frames = self.pixels[number : number + 1 + LOOKAHEAD]
        plan = plan_frame(frames, screen.anchors, shown, scene.held, price)
        if redraws:
            plan.rules[(plan.rules == MUST_KEEP) & (shown != plan.colors)] = MAY_KEEP
        if screen.erased:
            _plan_restoring(plan, shown, screen.erased)
        changing = (plan.rules != MUST_KEEP) | (number == 0)
        # The other formats can draw transparency, so they erase nothing.
        clear = CLEAR if self.is_gif and self.has_alpha else None
        box, erases = extent = gif.extent_of(words(self.pixels), number, clear, changing)
        release(self.pixels)
        if not (erases or changing.any()):
            meanwhile()
            return Drawn(screen._replace(erased=None), gif.EMPTY_FRAME if self.is_gif else None)

        plan = Plan(plan.colors[box], plan.lifetimes[box], plan.rules[box])
        symbols, coders = self._choose(scene, box, plan, shown[box], price, meanwhile)
        is_drawn, indices, anchors = (
            symbols != scene.keep,
            screen.indices.copy(),
            screen.anchors.copy(),
        )
        np.copyto(indices[box], scene.numbers.take(symbols), "unsafe", is_drawn)
        is_new = is_drawn & (plan.rules != MUST_RESTORE)
        np.copyto(anchors[box], plan.colors, where=is_new)
        if clear is not None:  # What was erased, and is not drawn again.
            is_clear = plan.colors == CLEAR
            indices[box][is_clear], anchors[box][is_clear] = scene.numbers[scene.keep], CLEAR
        count, lasting = map(np.count_nonzero, (is_new, is_new & (plan.lifetimes > LOOKAHEAD)))
        is_key = bool(lasting > max(KEY_SHARE * shown.size, KEY_DRAWN_SHARE * count))
        after = Screen(indices, anchors, box if erases else None)
        if not self.is_gif:
            return Drawn(after, None, is_key)
        if number and not (erases or is_drawn.any()):
            return Drawn(after, gif.EMPTY_FRAME)
        # FFmpeg and Pillow erase to a color, and not to clear, without a transparent index.
        transparent = None if scene.is_opaque and clear is None and is_drawn.all() else scene.keep
        runs = [coder.codes() for coder in coders]
        frame = gif.coded_frame(extent, runs, len(scene.entries.exact), transparent, scene.table)
        return Drawn(after, frame, is_key)

    def _choose(
        self, scene: Scene, box: Box, plan: Plan, shown: Ints2, price: float, meanwhile: Task
    ) -> tuple[Ints2, list[Any]]:
        """The symbols in the box, and the coder of each strip. `plan` and `shown` are the box's."""
        height, width = shown.shape
        symbols, strips = np.empty_like(shown), strips_of(height, width, STRIP_PIXELS)
        module, size = (lzw, LZW_BAND_PIXELS) if self.is_gif else (lz77, BAND_PIXELS)
        coders = [
            module.Coder(scene.entries, rows.stop - rows.start, width, price, self._feedback)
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

        tasks: list[Task] = [
            *(partial(code, *it) for it in zip(coders, strips, strict=True)),
            meanwhile,
        ]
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


def _plan_restoring(plan: Plan, shown: Ints2, erased: Box) -> None:
    """Nothing in the box can be kept. What would have had to stay is drawn again as it was."""
    colors, rules = plan.colors[erased], plan.rules[erased]
    returns = (rules == MUST_KEEP) & (colors != CLEAR)
    colors[returns] = shown[erased][returns]
    rules[rules != MUST_KEEP], rules[returns] = MUST_DRAW, MUST_RESTORE
    shown[erased] = CLEAR
