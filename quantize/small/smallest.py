"""Search the number of colors and the price of a bit together, for `quality` and `max_size`.

Size changes little with the number of colors, and is least about where the nearest entries alone
would just meet the score. So cheap trials choose that number, and few size-aware ones follow.
"""

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from quantize.choices import EffortName
from quantize.color.pixels import pack
from quantize.job import Job
from quantize.mapping.dither import Dither
from quantize.mapping.mapped import Mapped
from quantize.search.count import Counts, fewest_colors
from quantize.small.coding.mapper import Mapper
from quantize.small.coding.visibility import visibility_of
from quantize.small.goals import Ceiling, Floor, Goal, loss
from quantize.small.palettes import Palettes
from quantize.small.price import MAX_PRICE, MIN_PRICE, Precision, find_price, usual_price
from quantize.trial import Reduce, Trial

PRECISIONS: dict[EffortName, Precision] = {
    "fast": Precision(tolerance=0.08, trials=2),
    "normal": Precision(tolerance=0.025, trials=4),
    "best": Precision(tolerance=0.01, trials=4),
}
# The best effort ends with one more search, as fine as this.
FINEST = Precision(tolerance=0.002, trials=8)
# At the normal effort, a picture with more pixels than this is searched more roughly.
LARGE_PIXELS, LARGE_PRECISION = 1_000_000, Precision(tolerance=0.06, trials=3)
# The share of its error that a pixel passes on. A graphic has few colors that must be mixed.
PHOTO_FEEDBACK, GRAPHIC_FEEDBACK = 0.74, 0.6
# A palette's nearest entries may take this share of the loss. The rest buys the copies.
PALETTE_SHARE = 0.85
# Half the colors lose at least this many times as much, so with less to spare they are not tried.
LOSS_OF_HALVING = 1.12
# With this few colors, a graphic's plain mapping can beat the size-aware one.
FEW_COLORS = 64
# When the palette is this share of the file, as in an icon, each entry counts.
COSTLY_PALETTE_SHARE, BYTES_PER_ENTRY = 0.08, 3
# In those two cases, and at the best effort, this share of the colors is tried while that gains.
FEWER = 0.7
# The best effort tries as many variants as add up to this many pixels: ...
VARIANT_PIXELS = 24_000_000
# ... other palettes, these feedbacks, and so many moves of the entries toward their pixels.
OTHER_FEEDBACKS, REFITS = (0.3, 0.5, 0.8), 3


class Search:
    def __init__(self, job: Job, goal: Goal, reduce: Reduce) -> None:
        self._job, self._reduce, self._palettes = job, reduce, Palettes(job)
        palettes, effort = self._palettes, job.fit.effort
        # The palette of the best trial, with each pixel's nearest entry.
        self._chosen = palettes.richest()
        # The best result that passes, or until one does, the closest.
        self._best, self._passes = self._result(self._chosen), False
        self._goal = goal.given(self._best, palettes.histogram) if isinstance(goal, Floor) else goal
        self._fewest = fewest_colors(job, self._best, at_least=2)
        is_large = effort == "normal" and self._chosen.indices.size > LARGE_PIXELS
        self._precision = LARGE_PRECISION if is_large else PRECISIONS[effort]
        self._is_thorough = not is_large and effort != "fast"
        self._feedback = GRAPHIC_FEEDBACK if palettes.is_graphic else PHOTO_FEEDBACK
        self._price = usual_price(goal)

    def run(self) -> Trial:
        """The best result that meets the goal, or else the one that comes closest."""
        goal, is_best = self._goal, self._job.fit.effort == "best"
        if isinstance(goal, Floor):
            self._chosen = self._first_palette(goal)
            self._best = self._result(self._chosen)
            self._solve(self._chosen)
        elif self._chosen.palette.is_exact and self._offer(self._best):
            return self._best
        else:
            self._get_under_ceiling()
        if is_best:
            for _ in islice(self._variants(), VARIANT_PIXELS // self._chosen.indices.size):
                pass
            self._solve(self._chosen, precision=FINEST)
        while (
            self._passes
            and self._may_gain_from_fewer()
            and self._solve_with_fewer(self._palettes.fit)
        ):
            pass
        self._try_plain_mappings()
        return self._best

    def _first_palette(self, floor: Floor) -> Mapped:
        if (lost := loss(self._best)) <= PALETTE_SHARE * floor.allowed_loss:
            return self._leanest(floor, lost)
        # A graphic cannot mix its way past a palette's faults, so a better one is worth the time.
        if self._palettes.is_graphic and self._is_thorough:
            return self._palettes.improved(self._chosen.palette)
        return self._chosen

    def _leanest(self, floor: Floor, lost: float) -> Mapped:
        """Halve the colors of the chosen palette, whose loss is `lost`, while enough is left."""
        lean, count, allowed = self._chosen, self._count, PALETTE_SHARE * floor.allowed_loss
        while lost * LOSS_OF_HALVING < allowed and (count := halved(count)) >= self._fewest:
            trial = self._result(fewer := self._palettes.fit(count))
            if (lost := loss(trial)) > allowed or floor.miss(trial) > 0:
                break
            lean = fewer
        return lean

    def _get_under_ceiling(self) -> None:
        count = self._count
        self._solve(self._chosen)
        while not self._passes and count > self._fewest:
            count, self._price = max(halved(count), self._fewest), MAX_PRICE
            self._solve(self._palettes.fit(count))
        if self._passes and self._job.mask is None:  # The score would undo a mask.
            reached = Floor(self._job, 100 - loss(self._best), worst_patch=math.inf)
            lean = self._leanest(reached, loss(self._result(self._chosen)))
            if lean is not self._chosen:
                self._solve(lean)

    def _variants(self) -> Iterator[bool]:
        """Each step tries one change to the best so far."""
        palettes = self._palettes
        if self._chosen.palette.is_fitted:
            yield self._solve(palettes.best(self._count))
        while self._solve_with_fewer(palettes.best if palettes.is_graphic else palettes.fit):
            yield True
        for feedback in OTHER_FEEDBACKS:
            yield self._solve(self._chosen, feedback)
        for _ in range(REFITS if self._chosen.palette.is_fitted else 0):
            mapped = self._mapper(self._chosen).choose(self._price, self._feedback)
            yield self._solve(palettes.refitted(mapped))

    def _may_gain_from_fewer(self) -> bool:
        costly = BYTES_PER_ENTRY * self._count > COSTLY_PALETTE_SHARE * self._best.size()
        return self._is_thorough and (costly or self._is_simple_graphic)

    def _solve_with_fewer(self, fit: Callable[[int], Mapped]) -> bool:
        count = int(self._count * FEWER)
        return count >= self._fewest and self._solve(fit(count))

    def _try_plain_mappings(self) -> None:
        """They can win where bits are nearly free, where colors are few, and outside of PNG."""
        job, goal = self._palettes.job, self._goal
        if job.output.format != "png":
            self._offer(self._result(self._chosen))
        if isinstance(goal, Ceiling) and (self._is_simple_graphic or not self._passes):
            self._offer(goal.by_count(Counts(job, self._reduce)))
        if math.isclose(self._price, MIN_PRICE) or (isinstance(goal, Floor) and not self._passes):
            self._offer(self._result(self._chosen))
            for dither in (None, Dither()):
                self._offer(self._reduce(job.with_dither(dither)))

    def _solve(
        self, nearest: Mapped, feedback: float | None = None, precision: Precision | None = None
    ) -> bool:
        """Whether that palette, at its right price, is the best so far."""
        feedback = feedback or self._feedback
        found = find_price(
            self._attempt(nearest, feedback),
            self._goal,
            self._price,
            precision or self._precision,
        )
        is_better = self._offer(found.trial, found.passes)
        if self._palettes.is_graphic and len(nearest.palette.colors) <= FEW_COLORS:
            is_better |= self._offer(self._result(nearest))
        if is_better:
            self._chosen, self._price, self._feedback = nearest, found.price, feedback
        return is_better

    def _attempt(self, nearest: Mapped, feedback: float) -> Callable[[float], Trial]:
        """From a price to its trial, by the coder that suits the format."""
        if (
            self._job.output.format == "gif"
            and len(nearest.pixels) == 1
            and len(nearest.palette.colors) > 1
            and not self._job.output.recoloring.may_change_alpha
        ):
            from quantize.small.animation.palettes import ScenePalette
            from quantize.small.animation.take import Take

            scene = slice(0, 1), ScenePalette(nearest.palette, pack(self._palettes.flat))
            return Take(self._job, [scene], may_touch_up=False).at_price
        mapper = self._mapper(nearest)
        return lambda price: self._result(mapper.map(price, feedback))

    def _offer(self, trial: Trial, passes: bool = False) -> bool:
        """Whether it passes, and is the best so far."""
        goal = self._goal
        if not passes and goal.miss(trial) > 0:
            if not self._passes:
                self._best = min(
                    self._best, trial, key=lambda it: (not goal.is_met(it), goal.miss(it))
                )
            return False
        if self._passes and goal.rank(self._best) <= goal.rank(trial):
            return False
        self._best, self._passes = trial, True
        return True

    @property
    def _count(self) -> int:
        return len(self._chosen.palette.colors)

    @property
    def _is_simple_graphic(self) -> bool:
        return self._palettes.is_graphic and self._count <= FEW_COLORS

    def _mapper(self, nearest: Mapped) -> Mapper:
        return Mapper(nearest, self._visibility, self._palettes.flat)

    @cached_property
    def _visibility(self) -> NDArray[np.uint8]:
        picture = self._job.picture
        return visibility_of(picture.pixels, picture.has_alpha, self._job.mask)

    def _result(self, mapped: Mapped) -> Trial:
        return Trial(self._job, mapped.indices, mapped.palette.colors)


def halved(count: int) -> int:
    """The largest power of two below `count`, as those fill a bit depth."""
    return (1 << (count - 1).bit_length()) // 2
