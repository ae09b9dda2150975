"""The smallest animation that has a score, or the best that has a size.

A ceiling is met by one price of a bit for all frames. A floor is met in one pass: each frame is
scored while the next is drawn, the price follows those scores, and a frame that falls too low is
drawn again.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from statistics import fmean

import numpy as np

from quantize.color.pixels import Colors, Indices, empty_indices, pack, unpack
from quantize.color.score import score
from quantize.fitting.choose import choose_colors, histogram_for
from quantize.fitting.flat import flat_colors
from quantize.formats.picture import MAX_INDEXED_COLORS
from quantize.formats.write import gif
from quantize.job import Job
from quantize.mapping.mapped import palette_order
from quantize.mapping.recolor import written_palette
from quantize.mapping.size_aware.film import Drawn, Film, Scene
from quantize.palette import Palette, entries_in
from quantize.result import Result
from quantize.search.goals import MIN_LOSS, Ceiling, Floor, Goal
from quantize.search.price import Precision, find_price, usual_price
from quantize.search.scenes import scenes_of

# No frame may score more than this below the floor.
MAX_DIP = 5.0
# Pixels that stay are cheap, so a bit is worth this many times what it is in a still.
PRICE_FACTOR = 2.2
# The price stays under this many times the usual one. A score hardly sees a small moving thing,
# so in a still scene nothing else would stop it from rising.
MAX_PRICE_FACTOR = 4.0
# Below this price, bits change few choices, and the search for strings gets slow.
MIN_PRICE = 2e-7
# How much of a frame's miss the next price makes up for. More would overshoot, as the score lags.
GAIN = 0.45
# Points above or below the floor are made up for over this many frames, by at most so many each.
HORIZON, MAX_CORRECTION = 16, 2.0
# The aim lies this many points higher at the start, and comes down to the floor by the end.
RESERVE = 0.15
# The points that each remaining frame is trusted to make up for.
RECOVERY = 0.7
# A first frame is drawn again while its loss misses the aim by this share, at most so many times.
FIRST_TOLERANCE, FIRST_TRIALS = 0.06, 3
# A frame with more pixels is scored on all threads, and not beside the drawing of the next.
MAX_OVERLAPPED_PIXELS = 600_000
PRECISIONS = {"fast": Precision(0.1, 2), "normal": Precision(0.04, 3), "best": Precision(0.01, 6)}


class Take:
    """An animation's palettes, and the results of drawing it in them."""

    def __init__(self, job: Job, count: int, parts: list[slice]) -> None:
        self.job, is_gif, fitted = job, job.format == "gif", []
        for part in parts:
            own = replace(job, picture=replace(job.picture, pixels=job.picture.pixels[part]))
            histogram = histogram_for(own := own.with_k(count))
            fitted.append((choose_colors(histogram, own.options), flat_colors(histogram, count)))
        self.tables, self.is_exact = (
            [it.colors for it, _ in fitted],
            all(it.is_exact for it, _ in fitted),
        )
        colors = self.tables[0]
        if len(parts) > 1:
            colors = unpack(np.unique(pack(np.concatenate(self.tables))))
            colors = colors[palette_order(colors)]
        picture, whole = job.picture, Palette(colors)
        self.film = Film(picture.pixels, picture.has_alpha, colors, job.options.mask, is_gif)
        self.scenes: list[Scene] = []  # For each frame.
        for table, (part, (palette, flat)) in enumerate(zip(parts, fitted, strict=True)):
            scene = Scene(palette, unpack(flat), entries_in(whole, palette.colors), table, is_gif)
            self.scenes += [scene] * (part.stop - part.start)

    def at_price(self, price: float) -> Result:
        indices, frames = self._empty(), []
        screen = self.film.blank(indices.dtype)
        for number, scene in enumerate(self.scenes):
            indices[number], screen, frame = self.film.draw(number, scene, screen, price)
            frames.append(frame)
        return self._result(indices, frames)

    def above(self, quality: float, aim: float, price: float) -> tuple[Result, list[float]]:
        """The result that steers for a mean of `aim`, and the score of each frame."""
        film, indices, frames = self.film, self._empty(), []
        control = Control(quality, aim, price, len(indices))
        below = film.blank(indices.dtype)
        drawn, price = film.draw(0, self.scenes[0], below, control.price), control.price
        for number in range(len(indices)):
            scored, ahead, next_price = self._score_and_draw_next(number, drawn, control.price)
            while redo := control.retry(scored, price):
                price, ahead = redo, None
                drawn = film.draw(number, self.scenes[number], below, price, control.is_desperate)
                scored = self._score(number, drawn)
            control.accept(scored, price)
            indices[number], below, frame = drawn
            frames.append(frame)
            if number + 1 < len(indices):
                price = next_price if ahead else control.price
                drawn = ahead or film.draw(number + 1, self.scenes[number + 1], below, price)
        result = self._result(indices, frames)
        result.note_score(fmean(control.scores))
        return result, control.scores

    def _score_and_draw_next(
        self, number: int, drawn: Drawn, price: float
    ) -> tuple[float, Drawn | None, float]:
        if number in (0, len(self.scenes) - 1) or drawn.indices.size > MAX_OVERLAPPED_PIXELS:
            return self._score(number, drawn), None, price
        found: list[float] = []
        ahead = self.film.draw(
            number + 1, self.scenes[number + 1], drawn.left, price,
            meanwhile=lambda: found.append(self._score(number, drawn)),
        )  # fmt: skip
        return found[0], ahead, price

    def _score(self, number: int, drawn: Drawn) -> float:
        film = self.film
        found = score(film.pixels[number][None], drawn.indices[None], film.colors, film.has_alpha)
        assert found is not None
        return found

    def _empty(self) -> Indices:
        return empty_indices(self.film.pixels.shape[:3], len(self.film.colors))

    def _result(self, indices: Indices, frames: list[gif.Frame | None]) -> Result:
        job, colors, file = self.job, self.film.colors, None
        if self.film.is_gif:
            tables = [written_palette(table, job.options).rgba for table in self.tables]
            file = gif.assemble(
                [it for it in frames if it], tables, indices.shape[1:], job.picture.details
            )
        if job.options.palette is None:
            kept = np.isin(pack(colors), pack(np.array(job.options.keep, np.uint8).reshape(-1, 4)))
            indices, colors = without_unused(indices, colors, kept)
        return Result(job, indices, colors, file)


class Control:
    """Steers the price of a bit by the scores so far."""

    def __init__(self, quality: float, aim: float, price: float, frames: int) -> None:
        self._quality, self._aim, self._frames = quality, aim, frames
        self.price = max(price, MIN_PRICE)
        self._highest, self._surplus, self._retries = MAX_PRICE_FACTOR * self.price, 0.0, 0
        self.scores: list[float] = []
        self.is_desperate = False

    def retry(self, scored: float, price: float) -> float | None:
        """The price at which to draw the frame again, if it should be."""
        later = self._frames - len(self.scores) - 1
        least = max(
            self._quality - MAX_DIP,
            min(self._aim - self._surplus - RECOVERY * later, self._aim + MAX_CORRECTION),
        )
        miss = _miss(scored, max(self._target, least))
        self._retries += 1
        if scored < least and not self.is_desperate:
            lower = self._moved(price, max(miss, FIRST_TOLERANCE) * self._retries)
            self.is_desperate = lower == MIN_PRICE
            return lower
        if not self.scores and abs(miss) > FIRST_TOLERANCE and self._retries <= FIRST_TRIALS:
            moved = self._moved(price, miss)
            return None if moved == price else moved
        return None

    def accept(self, scored: float, price: float) -> None:
        self.scores.append(scored)
        self._surplus += scored - self._aim
        start = (
            self.price
            if self._retries == 1
            else price
            if len(self.scores) == 1
            else math.sqrt(price * self.price)
        )
        self.price = self._moved(start, GAIN * _miss(scored, self._target))
        self._retries, self.is_desperate = 0, False

    @property
    def _target(self) -> float:
        left = max(self._frames - len(self.scores), 1)
        correction = np.clip(self._surplus / min(left, HORIZON), -MAX_CORRECTION, MAX_CORRECTION)
        return min(self._aim + RESERVE - float(correction), 100)

    def _moved(self, price: float, miss: float) -> float:
        return min(max(price * math.exp(-miss / Floor.SLOPE), MIN_PRICE), self._highest)


def without_unused(indices: Indices, colors: Colors, kept) -> tuple[Indices, Colors]:
    return indices, colors


def _miss(scored: float, target: float) -> float:
    return math.log((MIN_LOSS + max(100 - scored, 0)) / (MIN_LOSS + max(100 - target, 0)))


def smallest_animation(job: Job, goal: Goal, reduce: Callable[[Job], Result]) -> Result:
    # One index is left over, for the pixels that stay.
    count = min(job.options.color_count, MAX_INDEXED_COLORS - 1)
    parts = [slice(0, len(job.picture.pixels))]
    price = PRICE_FACTOR * usual_price(goal)
    if job.format == "gif" and job.options.k is None and job.options.palette is None:
        parts = scenes_of(job.with_k(count), price)
    take = Take(job, count, parts)
    if isinstance(goal, Ceiling):
        return find_price(take.at_price, goal, price, PRECISIONS[job.options.effort]).result
    result, take.scores = take.above(goal.quality, goal.quality, price)
    global LAST
    LAST = take
    return result
