"""The search for the number of colors and the lambda at which a file just meets its goal.

Lambda, as in rate-distortion optimization, is the squared error that one bit is worth, where black
to white is 1. Stills and animations take the same steps, and differ in how they encode a palette.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import replace

from quantize.choices import EffortName
from quantize.job import Job
from quantize.search.count import CountSearch, fewest_colors
from quantize.search.secant import Found, Precision, Setting, find_limit
from quantize.small.goals import Ceiling, Floor, Goal
from quantize.small.palettes import Palettes
from quantize.trial import Reduce, Trial

# Below the first, bits change no choice. Above the second, streaks look worse than a poster does.
MIN_LAMBDA, MAX_LAMBDA = 1e-8, 3e-3
# The usual lambda is this many times the square of the loss, less the points that even a very good
# palette loses.
LAMBDA_PER_POINT, UNAVOIDABLE_LOSS = 6e-8, 3
# Under a ceiling, the loss is not known beforehand, and a search starts from this one.
TYPICAL_LOSS = 25
PRECISIONS: dict[EffortName, Precision] = {
    "fast": Precision(tolerance=0.08, trials=2),
    "normal": Precision(tolerance=0.025, trials=4),
    "best": Precision(tolerance=0.01, trials=4),
}
# At the normal effort, a picture with more pixels than this is searched more roughly.
LARGE_PIXELS, LARGE_PRECISION = 1_000_000, Precision(tolerance=0.05, trials=3)
# When the palette is this share of the file, as in an icon, each entry counts.
COSTLY_PALETTE_SHARE, BYTES_PER_ENTRY = 0.08, 3
# Where fewer colors may give a smaller file, this share of them is tried for as long as they do.
FEWER = 0.7


class Search(ABC):
    def __init__(self, job: Job, goal: Goal, reduce: Reduce, palettes: Palettes) -> None:
        self._job, self._goal, self._reduce, self._palettes = job, goal, reduce, palettes
        is_large = job.fit.effort == "normal" and job.picture.pixels[..., 0].size > LARGE_PIXELS
        self._precision = LARGE_PRECISION if is_large else PRECISIONS[job.fit.effort]
        self._is_thorough = not is_large and job.fit.effort != "fast"
        self._lambda = self._usual_lambda(goal)
        # The best trial that passes, or until one does, the closest, and its miss.
        self._best: Trial
        self._miss = math.inf

    def run(self) -> Trial:
        """The best result that meets the goal, or else the one that comes closest."""
        goal = self._goal
        if self._try_exact() and (isinstance(goal, Ceiling) or goal.quality == 100):
            return self._best
        self._start()
        if isinstance(goal, Ceiling):
            self._get_under_ceiling()
        self._improve()
        if isinstance(goal, Floor):
            while self._passes and self._may_gain_from_fewer() and self._try_fewer():
                pass
        for trial in self._plain_mappings():
            self._offer(trial)
        return self._best

    @property
    @abstractmethod
    def _count(self) -> int:
        """The size of the palette that the best trial was made with."""

    @abstractmethod
    def _start(self) -> None:
        """Offer a trial with the most promising palette."""

    @abstractmethod
    def _try_count(self, count: int) -> bool:
        """Offer a trial with about that many colors, and tell whether it is the best so far."""

    @abstractmethod
    def _improve(self) -> None:
        """Offer variants of the best trial."""

    @abstractmethod
    def _plain_mappings(self) -> Iterator[Trial]:
        """The mappings that take no account of bits, and may win all the same."""

    def _usual_lambda(self, goal: Goal) -> float:
        loss = goal.allowed_loss if isinstance(goal, Floor) else TYPICAL_LOSS
        return LAMBDA_PER_POINT * max(loss - UNAVOIDABLE_LOSS, 1) ** 2

    def _try_exact(self) -> bool:
        job, own_colors = self._job, self._palettes.histogram.every_color
        has_room = own_colors is not None and len(own_colors) <= job.fit.count
        return has_room and job.fit.offered is None and self._offer(self._reduce(job))

    def _by_count(self) -> Trial:
        """The best plain result. A graphic's has its usual hue emphasis, and scores higher so."""
        job = self._job
        if not self._palettes.histogram.is_photo:
            job = replace(job, fit=replace(job.fit, hue_weight=1))
        return self._goal.by_count(CountSearch(job, self._reduce))

    def _get_under_ceiling(self) -> None:
        count = self._count
        while not self._passes and count > self._fewest:
            count, self._lambda = max(halved(count), self._fewest), MAX_LAMBDA
            self._try_count(count)

    def _may_gain_from_fewer(self) -> bool:
        return BYTES_PER_ENTRY * self._count > COSTLY_PALETTE_SHARE * self._best.size()

    def _try_fewer(self) -> bool:
        count = int(self._count * FEWER)
        return count >= self._fewest and self._try_count(count)

    def _find_lambda(self, attempt: Callable[[float], Trial]) -> Found[Trial]:
        lambdas = Setting(MIN_LAMBDA, MAX_LAMBDA, self._goal.SLOPE)
        return find_limit(attempt, self._goal.miss, lambdas, self._lambda, self._precision)

    def _offer(self, trial: Trial, miss: float | None = None) -> bool:
        """Keep the trial if it beats the best. Tell whether it does, and passes."""
        goal = self._goal
        miss = goal.miss(trial) if miss is None else miss
        if self._passes:
            is_better = miss <= 0 and goal.rank(trial) < goal.rank(self._best)
        elif self._miss < math.inf and goal.is_met(trial) != goal.is_met(self._best):
            is_better = goal.is_met(trial)  # The promise itself comes before the guards.
        else:
            is_better = miss < self._miss
        if is_better:
            self._best, self._miss = trial, miss
        return is_better and self._passes

    @property
    def _passes(self) -> bool:
        return self._miss <= 0

    @property
    def _is_under_floor(self) -> bool:
        return isinstance(self._goal, Floor) and not self._passes

    @property
    def _fewest(self) -> int:
        return fewest_colors(self._job, self._best.colors, at_least=2)


def mixing(job: Job, mixes: bool = True) -> Job:
    """The job for a coder that mixes entries by diffusing their error, or for one that does not."""
    return replace(job, fit=replace(job.fit, for_mixing=mixes))


def halved(count: int) -> int:
    """The largest power of two below `count`, as those fill a bit depth."""
    return (1 << (count - 1).bit_length()) // 2
