"""Draw the frames of an animation one over the other, each at a given price of a bit."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from quantize.color.frames import release
from quantize.color.pixels import CLEAR, Colors, pack, unpack, words
from quantize.formats.write import gif
from quantize.formats.write.changes import bounds
from quantize.formats.write.lzw import code_size, pack_codes
from quantize.jit import Floats2, Ints2
from quantize.jit.threads import run_slices
from quantize.mapping.contrast import for_dithering
from quantize.mapping.mapped import FittedPalette
from quantize.mapping.nearest import Matcher
from quantize.mapping.size_aware import lz77, lzw
from quantize.mapping.size_aware.mapper import BAND_PIXELS, bands_of, held_entries, strips_of
from quantize.mapping.size_aware.motion import LOOKAHEAD, plan_frame
from quantize.mapping.size_aware.rows import MAY_KEEP, MUST_KEEP, band_of, entries_of
from quantize.mapping.size_aware.visibility import masked, visibility_of

# The least size of a strip. GIF's dictionary starts over about as often anyway.
STRIP_PIXELS = 1 << 15
# LZW has no prices to bring up to date, so its bands need only fit the cache.
LZW_BAND_PIXELS = 1 << 16
# A pixel's error counts as the number of frames that it will stay, to this power.
LIFETIME_POWER = 0.4
# The share of its error that a pixel passes on.
FEEDBACK = 0.55


class Scene:
    """A palette as the coders see it. Its entries have the `numbers` in the animation's palette."""

    def __init__(
        self, palette: FittedPalette, flat: Colors, numbers: NDArray[Any], table: int, is_gif: bool
    ) -> None:
        colors, held = palette.colors, held_entries(palette, flat)
        self.space, self.keep = for_dithering(palette.space, colors), len(colors)
        if is_gif:  # Its clear entry shows what lies below, and no other has any transparency.
            self.space = replace(self.space, alpha=False)
            self.keep = int(np.append(colors[:, 3], 0).argmin())
        self.entries = entries_of(colors, held, self.space, self.keep)
        self.matcher, self.held = Matcher(colors, palette.space), pack(colors[held])
        self.numbers, self.table = np.append(numbers, numbers[:1]), table


class Screen(NamedTuple):
    """What a viewer sees."""

    indices: NDArray[Any]  # In the animation's palette.
    anchors: Ints2  # The packed color that each pixel was drawn for.


class Drawn(NamedTuple):
    indices: NDArray[Any]
    left: Screen  # What the next frame is drawn over.
    frame: gif.Frame | None


class Film(NamedTuple):
    pixels: Colors
    has_alpha: bool
    colors: Colors  # Those of all scenes.
    mask: Floats2 | None
    is_gif: bool

    def blank(self, dtype: Any) -> Screen:
        shape = self.pixels.shape[1:3]
        return Screen(
            np.full(shape, self.colors[:, 3].argmin(), dtype), np.full(shape, CLEAR, np.int32)
        )

    def draw(
        self,
        number: int,
        scene: Scene,
        screen: Screen,
        price: float,
        redraws: bool = False,
        meanwhile: Callable[[], object] = lambda: None,
    ) -> Drawn:
        """With `redraws`, no pixel has to stay. `meanwhile` is other work for the same threads."""
        shown = pack(self.colors).take(screen.indices) if number else screen.anchors
        frames = self.pixels[number : number + 1 + LOOKAHEAD]
        plan = plan_frame(frames, screen.anchors, shown, scene.held, price)
        if redraws:
            plan.rules[(plan.rules == MUST_KEEP) & (shown != plan.colors)] = MAY_KEEP
        vanishing = self._vanishing(number)
        release(self.pixels)
        changing = (plan.rules != MUST_KEEP) | vanishing | (number == 0)
        if not changing.any():
            meanwhile()
            return Drawn(screen.indices, screen, gif.repeated() if self.is_gif else None)

        box = bounds(changing)
        colors, lifetimes, rules = (plane[box] for plane in plan)
        symbols, strips = np.empty(rules.shape, np.int32), strips_of(*rules.shape, STRIP_PIXELS)
        coders: list[Any] = [None] * len(strips)

        def code(place: int, rows: slice) -> None:
            packed = np.ascontiguousarray(colors[rows])
            height, width = packed.shape
            pixels = unpack(packed).reshape(1, height, width, 4)
            weights = (
                lifetimes[rows] ** LIFETIME_POWER * visibility_of(pixels, self.has_alpha, None)[0]
            )
            if self.mask is not None:
                weights *= masked(self.mask[box][rows])
            nearest = scene.matcher.match(packed.reshape(-1)).reshape(height, width)
            before = shown[box][rows], rules[rows]
            coder = coders[place] = (lzw if self.is_gif else lz77).Coder(
                scene.entries, height, width, price, FEEDBACK
            )
            size = LZW_BAND_PIXELS if self.is_gif else BAND_PIXELS
            for part in bands_of(slice(0, height), width, size):
                band = band_of(packed, weights, nearest, part, scene.space, before)
                symbols[rows][part] = coder.choose(band)

        tasks = [*(partial(code, *it) for it in enumerate(strips)), meanwhile]
        run_slices(lambda first, last: [task() for task in tasks[first:last]], len(tasks))

        is_drawn, left = symbols != scene.keep, Screen(screen.indices.copy(), screen.anchors.copy())
        np.copyto(left.indices[box], scene.numbers.take(symbols), "unsafe", is_drawn)
        np.copyto(left.anchors[box], colors, where=is_drawn)
        if not self.is_gif:
            return Drawn(left.indices, left, None)
        indices, erases = left.indices, bool(vanishing.any())
        if erases:
            left, blank = left._replace(indices=indices.copy()), self.blank(indices.dtype)
            left.indices[box], left.anchors[box] = blank.indices[box], blank.anchors[box]
        elif number and not is_drawn.any():
            return Drawn(indices, left, gif.repeated())
        data = pack_codes([it.codes() for it in coders], code_size(len(scene.entries.exact)))
        transparent = None if is_drawn.all() and not self.has_alpha else scene.keep
        return Drawn(indices, left, gif.Frame(box, data, transparent, erases, False, scene.table))

    def _vanishing(self, number: int) -> NDArray[np.bool_]:
        """A GIF cannot draw transparency, so a frame erases what is clear in the next."""
        if not (self.is_gif and self.has_alpha):
            return np.zeros((1, 1), bool)
        following = self.pixels[(number + 1) % len(self.pixels)]
        return np.asarray((words(following) == CLEAR) & (words(self.pixels[number]) != CLEAR))
