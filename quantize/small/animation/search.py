"""The search for an animation whose frames are drawn one over the other."""

import math
from collections.abc import Iterator

from quantize.color.picture import MAX_INDEXED_COLORS
from quantize.job import Job
from quantize.small.animation.encoding_pass import EncodingPass
from quantize.small.animation.frame_encoder import is_repeat
from quantize.small.animation.rate_control import RateControl
from quantize.small.animation.scenes import palettes_of, scenes_of
from quantize.small.goals import Ceiling, Floor, Goal, loss
from quantize.small.palettes import Palettes, ScenePalette
from quantize.small.search import Search, halved, mixing
from quantize.trial import Reduce, Trial

# Pixels that stay are cheap, so a bit is worth this many times what it is in a still.
LAMBDA_FACTOR = 2.2
# Each pass aims so many points above the floor. The first allows for another scorer's rounding.
MARGINS = (0.05, 0.5, 2.0)
# The next margin is tried if the mean score falls short by no more than these points.
MAX_SHORTFALL = 1.5
# A result that uses less than this share of the loss or the bytes allowed has run out of lambdas.
MIN_USED = 0.85
# With no more pixels than this, in all frames, plain mappings are always tried as well.
MAX_QUICK_PIXELS = 2_000_000


class AnimationSearch(Search):
    def __init__(self, job: Job, goal: Goal, reduce: Reduce) -> None:
        # One index is left over, for the pixels that stay.
        self._indexed = mixing(job.with_count(min(job.fit.count, MAX_INDEXED_COLORS - 1)))
        super().__init__(job, goal, reduce, Palettes(self._indexed))
        self._is_limited = job.has_given_cap or job.fit.offered is not None
        self._is_loose, self._holds_repeats = False, True

    @property
    def _count(self) -> int:
        return min(len(self._best.colors), self._indexed.fit.count)

    def _start(self) -> None:
        self._offer(trial := self._with_most_colors(self._goal))
        self._is_loose = self._goal.miss(trial) < math.log(MIN_USED)

    def _try_count(self, count: int) -> bool:
        """It takes as many as fill a bit depth, together with the index of pixels that stay."""
        scene = self._palettes.scene(max(halved(count + 2) - 1, self._fewest))
        return self._offer(self._encoded(self._indexed, self._goal, [scene]))

    def _improve(self) -> None:
        if self._is_under_floor:  # Diffusion roughens a busy picture.
            self._offer(self._with_most_colors(self._goal, mixes=False))
        if self._is_under_floor and self._has_repeats():
            self._holds_repeats = False  # Touch-ups show, but they are better than a refusal.
            if not self._offer(self._with_most_colors(self._goal)):
                self._offer(self._with_most_colors(self._goal, mixes=False))
        if isinstance(self._goal, Ceiling) and self._is_loose:  # Touch-ups can spend the rest.
            self._offer(self._with_most_colors(Floor(self._job, 100)))

    def _plain_mappings(self) -> Iterator[Trial]:
        """They win on flat art, and where few colors or many bits leave no choice to make."""
        is_quick = self._job.picture.pixels[..., 0].size <= MAX_QUICK_PIXELS
        is_likely = self._is_loose or self._is_limited or self._palettes.is_graphic
        if is_quick or is_likely or not self._passes:
            yield self._by_count()

    def _has_repeats(self) -> bool:
        pixels = self._job.picture.pixels
        return any(is_repeat(pixels, number) for number in range(len(pixels)))

    def _usual_lambda(self, goal: Goal) -> float:
        return LAMBDA_FACTOR * super()._usual_lambda(goal)

    def _with_most_colors(self, goal: Goal, mixes: bool = True) -> Trial:
        job = mixing(self._indexed, mixes)
        has_scenes = job.output.format == "gif" and not self._is_limited
        if has_scenes and len(parts := scenes_of(job, self._usual_lambda(goal))) > 1:
            scenes = palettes_of(job, parts)
        else:
            scenes = [(self._palettes if mixes else Palettes(job)).scene(job.fit.count)]
        return self._encoded(job, goal, scenes, may_add_palettes=has_scenes)

    def _encoded(
        self, job: Job, goal: Goal, scenes: list[ScenePalette], may_add_palettes: bool = False
    ) -> Trial:
        """One lambda for all frames under a ceiling, and rate control under a floor."""
        if isinstance(goal, Ceiling):
            return self._find_lambda(EncodingPass(job, scenes).at_lambda).trial
        usual_lambda = self._usual_lambda(goal)
        for margin in MARGINS:
            control = RateControl(goal.quality, margin, usual_lambda, len(job.picture.pixels))
            trial = EncodingPass(job, scenes, may_add_palettes).under_control(
                control, self._holds_repeats
            )
            if not 0 < loss(trial) - goal.allowed_loss <= MAX_SHORTFALL:
                break
        return trial
