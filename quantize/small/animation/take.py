"""Draw all the frames of an animation once: at one price of a bit, or steered to a score.

Under a floor, each frame is scored while the next is drawn. The price follows those scores, and a
frame that falls too low is drawn again.
"""

import itertools
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from quantize.choices import MAX_COLORS
from quantize.color.score import score
from quantize.job import Job
from quantize.small.animation.control import Control
from quantize.small.animation.film import Drawn, Film, Scene, Screen
from quantize.small.animation.palettes import ScenePalette, fit_scene, snapped
from quantize.small.animation.reel import Reel
from quantize.small.animation.scenes import MIN_SHARE
from quantize.trial import Trial

# A frame with more pixels is scored on all threads, and not beside the drawing of the next.
MAX_OVERLAPPED_PIXELS = 600_000
# A touch-up's palette serves a pixel by its squared error in sRGB levels, up to this much.
MAX_TOUCH_UP_ERROR = 100

Draw = Callable[[float], Drawn]  # A frame, from its price.


class Scored(NamedTuple):
    drawn: Drawn
    score: float
    price: float


class Take:
    """`job` has the k of one palette."""

    def __init__(
        self, job: Job, scenes: Sequence[tuple[slice, ScenePalette]], may_touch_up: bool
    ) -> None:
        self._job, self._may_touch_up = job, may_touch_up
        self._film = Film(job)
        self._scenes: list[Scene] = []  # For each frame.
        for part, palette in scenes:
            self._scenes += [self._film.add_scene(*palette)] * (part.stop - part.start)

    def at_price(self, price: float) -> Trial:
        reel, below = Reel(self._film), self._film.blank()
        for number, scene in enumerate(self._scenes):
            below = reel.add(self._film.draw(number, scene, below, price))
        return reel.result(self._job)

    def steered(self, control: Control) -> Trial:
        reel, below = Reel(self._film), self._film.blank()
        ahead, price = None, control.price
        for number, scene in enumerate(self._scenes):
            best, next_price = None, control.price
            if not (control.is_starved and self._may_touch_up):
                draw = partial(self._film.draw, number, scene, below)
                price = price if ahead else control.price
                drawn = ahead or draw(price)
                scored, ahead = self._score_and_draw_next(number, drawn, next_price)
                # Before bits get very cheap, a palette of its own is the better buy.
                lowest = control.starving_price if self._may_touch_up else 0
                best = self._settle(number, draw, Scored(drawn, scored, price), control, lowest)
            if best is None or best.score < control.least:
                touch_up, price = self._touch_up(number, below), control.usual_price
                first = touch_up(price)._replace(is_key=True)
                trial = Scored(first, self._score(number, first), price)
                trial = self._settle(number, touch_up, trial, control)
                best, ahead = max(trial, best or trial, key=lambda it: it.score), None
            elif best.drawn is not drawn:
                ahead = None
            control.accept(best.score, best.price, is_redrawn=best.price != price)
            below, price = reel.add(best.drawn), next_price
        return reel.result(self._job, control.scores)

    def _settle(
        self, number: int, draw: Draw, trial: Scored, control: Control, lowest: float = 0
    ) -> Scored:
        """Draw the frame again, down to the `lowest` price, until the control is content."""
        is_key = trial.drawn.is_key
        for trials in itertools.count(1):
            price = control.retry(trial.score, trial.price, is_key, trials)
            if price is None or (trial.price <= lowest and trial.score < control.least):
                break
            drawn = draw(price)
            trial = Scored(drawn, self._score(number, drawn), price)
        return trial

    def _touch_up(self, number: int, below: Screen) -> Draw:
        """From a price to the frame in which no pixel has to stay.

        If it may, it has a palette of its own, which is fitted to what is shown worst.
        """
        film, scene, weights = self._film, self._scenes[number], None
        if self._may_touch_up:
            if number:
                misses = film.colors[below.indices].astype(np.float32) - film.pixels[number]
                weights = (np.square(misses).sum(axis=2) / MAX_TOUCH_UP_ERROR).clip(MIN_SHARE, 1)
            own = fit_scene(self._job, slice(number, number + 1), weights)
            if len(film.colors) + len(own.palette.colors) > MAX_COLORS:
                own = snapped(own, film.colors)
            scene = film.add_scene(*own)
        return partial(film.draw, number, scene, below, redraws=True)

    def _score_and_draw_next(
        self, number: int, drawn: Drawn, price: float
    ) -> tuple[float, Drawn | None]:
        if (
            number in (0, len(self._scenes) - 1)
            or drawn.screen.indices.size > MAX_OVERLAPPED_PIXELS
        ):
            return self._score(number, drawn), None
        found: list[float] = []

        def meanwhile() -> None:
            found.append(self._score(number, drawn))

        scene = self._scenes[number + 1]
        ahead = self._film.draw(number + 1, scene, drawn.screen, price, meanwhile=meanwhile)
        return found[0], ahead

    def _score(self, number: int, drawn: Drawn) -> float:
        source, indices = self._job.source, drawn.screen.indices[None]
        found = score(source.pixels[number][None], indices, self._film.colors, source.has_alpha)
        assert found is not None
        return found
