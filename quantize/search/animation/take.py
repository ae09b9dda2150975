"""Draw all the frames of an animation once: at one price of a bit, or steered to a score.

Under a floor, each frame is scored while the next is drawn. The price follows those scores, and a
frame that falls too low is drawn again.
"""

from collections.abc import Sequence

import numpy as np

from quantize.color.score import score
from quantize.job import Job
from quantize.mapping.size_aware.film import Drawn, Film, Scene, Screen
from quantize.options import MAX_COLORS
from quantize.result import Result
from quantize.search.animation.control import Control
from quantize.search.animation.palettes import ScenePalette, fit_scene
from quantize.search.animation.reel import Reel

# A frame with more pixels is scored on all threads, and not beside the drawing of the next.
MAX_OVERLAPPED_PIXELS = 600_000
# A touch-up's palette serves a pixel by its squared error in sRGB levels, up to this much.
MAX_TOUCH_UP_ERROR = 100


class Take:
    """`job` has the k of one palette."""

    def __init__(
        self, job: Job, scenes: Sequence[tuple[slice, ScenePalette]], may_touch_up: bool
    ) -> None:
        picture, self._job, self._may_touch_up = job.picture, job, may_touch_up
        self._film = Film(picture.pixels, picture.has_alpha, job.options.mask, job.format == "gif")
        self._scenes: list[Scene] = []  # For each frame.
        for part, palette in scenes:
            self._scenes += [self._film.add_scene(*palette)] * (part.stop - part.start)

    def at_price(self, price: float) -> Result:
        reel, below = Reel(self._film), self._film.blank()
        for number, scene in enumerate(self._scenes):
            below = reel.add(self._film.draw(number, scene, below, price))
        return reel.result(self._job)

    def steered(self, control: Control) -> Result:
        film, reel, below = self._film, Reel(self._film), self._film.blank()
        ahead, price = None, control.price
        for number, scene in enumerate(self._scenes):
            if ahead is None or control.is_starved:
                price = control.price
                ahead = self._touch_up(number, below, price) if control.is_starved else None
            drawn, next_price = ahead or film.draw(number, scene, below, price), control.price
            scored, ahead = self._score_and_draw_next(number, drawn, next_price)
            while other := control.retry(scored, price, drawn.is_key):
                drawn, price, ahead = film.draw(number, scene, below, other), other, None
                scored = self._score(number, drawn)
            if scored < control.least:
                last = self._touch_up(number, below, price)
                last = last or film.draw(number, scene, below, price, redraws=True)
                if (better := self._score(number, last)) > scored:
                    drawn, scored, ahead = last, better, None
            control.accept(scored, price)
            below, price = reel.add(drawn), next_price
        result = reel.result(self._job)
        result.note_scores(control.scores)
        return result

    def _touch_up(self, number: int, below: Screen, price: float) -> Drawn | None:
        """The frame in a palette of its own, which is fitted to what is shown worst."""
        film = self._film
        if not self._may_touch_up or len(film.colors) + self._job.options.color_count > MAX_COLORS:
            return None
        weights = None
        if number:
            misses = (
                film.colors.take(below.indices, axis=0).astype(np.float32) - film.pixels[number]
            )
            weights = np.minimum(np.square(misses).sum(axis=2) / MAX_TOUCH_UP_ERROR, 1)
            if not weights.any():
                return None
        scene = film.add_scene(*fit_scene(self._job, slice(number, number + 1), weights))
        return film.draw(number, scene, below, price, redraws=True)

    def _score_and_draw_next(
        self, number: int, drawn: Drawn, price: float
    ) -> tuple[float, Drawn | None]:
        if number in (0, len(self._scenes) - 1) or drawn.indices.size > MAX_OVERLAPPED_PIXELS:
            return self._score(number, drawn), None
        found: list[float] = []

        def meanwhile() -> None:
            found.append(self._score(number, drawn))

        scene = self._scenes[number + 1]
        ahead = self._film.draw(number + 1, scene, drawn.left, price, meanwhile=meanwhile)
        return found[0], ahead

    def _score(self, number: int, drawn: Drawn) -> float:
        film = self._film
        found = score(film.pixels[number][None], drawn.indices[None], film.colors, film.has_alpha)
        assert found is not None
        return found
