"""The search for a still picture, or for frames that are each stored whole.

Size changes little with the number of colors, and is least about where the nearest entries alone
would just meet the score. So cheap trials choose that number, and few size-aware ones follow.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from quantize.color.pixels import pack
from quantize.jit import Ints1
from quantize.job import Job
from quantize.mapping.dither import Dither
from quantize.mapping.mapped import FittedPalette, Mapped
from quantize.mapping.nearest import map_to_nearest
from quantize.search.count import fewest_colors
from quantize.search.refinement import refine
from quantize.search.secant import Precision
from quantize.small.coding.mapper import Mapper
from quantize.small.coding.visibility import visibility_of
from quantize.small.goals import Ceiling, Floor, Goal, loss
from quantize.small.palettes import Palettes, ScenePalette
from quantize.small.search import MIN_LAMBDA, Search, halved, mixing
from quantize.trial import Reduce, Trial

# The share of its error that a pixel diffuses.
DIFFUSION = 0.74
# A palette's nearest entries may take this share of the loss. The rest is spent on LZ matches.
PALETTE_SHARE = 0.85
# Half the colors lose at least this many times as much, so with less to spare they are not tried.
LOSS_OF_HALVING = 1.12
# A graphic with this few colors may gain from fewer still, and from a plain mapping.
FEW_COLORS = 64
# The best effort tries as many variants as add up to this many pixels.
VARIANT_PIXELS = 24_000_000
# They have fewer colors, these amounts of diffusion, or entries that moved up to so many times.
OTHER_DIFFUSIONS, REFITS = (0.3, 0.5, 0.8), 3
# The best effort ends with one more search, as fine as this.
FINEST = Precision(tolerance=0.002, trials=8)


class StillSearch(Search):
    def __init__(self, job: Job, goal: Goal, reduce: Reduce) -> None:
        super().__init__(job, goal, reduce, palettes := Palettes(mixing(job)))
        # The palette of the best trial, with each pixel's nearest entry.
        self._chosen = self._nearest(palettes.fit(job.fit.count))
        self._lost = palettes.lost_in_patches(self._chosen)
        if len(self._lost):
            self._chosen = self._with_count(job.fit.count)
        self._diffusion = DIFFUSION
        if isinstance(goal, Floor):
            self._goal = goal.guarded(Trial.of(job, self._chosen), palettes.flat)

    @property
    def _count(self) -> int:
        return len(self._chosen.palette.colors)

    def _start(self) -> None:
        if isinstance(self._goal, Floor):
            self._chosen = self._leanest(self._goal)
        self._try(self._chosen)

    def _try_count(self, count: int) -> bool:
        return self._try(self._with_count(count))

    def _improve(self) -> None:
        job = self._job
        # Only now is the score under a ceiling known. Choosing by that score would undo a mask.
        if isinstance(self._goal, Ceiling) and self._passes and job.mask is None:
            reached = Floor(job, 100 - loss(self._best))
            lean = self._leanest(reached)
            if lean is not self._chosen:
                self._try(lean)
        # A graphic cannot mix its way past a palette's faults, so try a better one before refusing.
        may_refit = self._is_thorough and self._chosen.palette.is_fitted
        if may_refit and self._palettes.is_graphic and self._is_under_floor:
            better = self._nearest(self._palettes.improved(self._chosen.palette, self._lost))
            self._try(better)
            self._offer(Trial.of(job, better))
        if job.fit.effort == "best":
            list(islice(self._variants(), VARIANT_PIXELS // self._chosen.indices.size))
            self._precision = FINEST
            self._try(self._chosen)

    def _variants(self) -> Iterator[bool]:
        """Each step tries one change to the best so far."""
        while self._try_fewer():
            yield True
        for diffusion in OTHER_DIFFUSIONS:
            yield self._try(self._chosen, diffusion)
        for _ in range(REFITS if self._chosen.palette.is_fitted else 0):
            mapped = self._mapper(self._chosen).choose(self._lambda, self._diffusion)
            yield self._try(self._nearest(refine(mapped, 0)[1].in_order()[0]))

    def _may_gain_from_fewer(self) -> bool:
        is_simple = self._is_simple_graphic(self._chosen)
        return self._is_thorough and (is_simple or super()._may_gain_from_fewer())

    def _plain_mappings(self) -> Iterator[Trial]:
        """They can win where bits are nearly free, and where colors are few."""
        job, goal = self._job, self._goal
        if isinstance(goal, Ceiling) and (
            self._is_simple_graphic(self._chosen) or not self._passes
        ):
            yield self._by_count()
        if self._lambda == MIN_LAMBDA or self._is_under_floor:
            yield Trial.of(job, self._chosen)
            yield self._reduce(job)
            yield self._reduce(job.with_dither(Dither()))

    def _leanest(self, floor: Floor) -> Mapped:
        """Halve the colors of the chosen palette for as long as its nearest entries do well."""
        lean, allowed = self._chosen, PALETTE_SHARE * floor.allowed_loss
        count, fewest = self._count, fewest_colors(self._job, lean.palette.colors, 2)
        lost = loss(Trial.of(self._job, lean))
        while lost * LOSS_OF_HALVING < allowed and (count := halved(count)) >= fewest:
            trial = Trial.of(self._job, fewer := self._with_count(count))
            if (lost := loss(trial)) > allowed or floor.miss(trial) > 0:
                break
            lean = fewer
        return lean

    def _try(self, nearest: Mapped, diffusion: float | None = None) -> bool:
        """Offer that palette at its right lambda, and tell whether it is the best so far."""
        diffusion = diffusion or self._diffusion
        found = self._find_lambda(self._encoder(nearest, diffusion))
        is_better = self._offer(found.trial, found.miss)
        if self._is_simple_graphic(nearest):
            is_better |= self._offer(Trial.of(self._job, nearest))
        if is_better:
            self._chosen, self._lambda, self._diffusion = nearest, found.value, diffusion
        return is_better

    def _encoder(self, nearest: Mapped, diffusion: float) -> Callable[[float], Trial]:
        """From a lambda to its trial. A GIF is encoded as an animation of one frame."""
        job, palette = self._job, nearest.palette
        is_single = len(nearest.pixels) == 1 and len(palette.colors) > 1
        if job.output.format == "gif" and is_single and not job.output.recoloring.may_change_alpha:
            from quantize.small.animation.encoding_pass import EncodingPass

            scene = ScenePalette(slice(0, 1), palette, self._held(nearest))
            return EncodingPass(mixing(job), [scene]).at_lambda
        mapper = self._mapper(nearest)
        return lambda rd_lambda: Trial.of(job, mapper.map(rd_lambda, diffusion))

    def _is_simple_graphic(self, nearest: Mapped) -> bool:
        return self._palettes.is_graphic and len(nearest.palette.colors) <= FEW_COLORS

    def _with_count(self, count: int) -> Mapped:
        return self._nearest(self._palettes.fit(count, self._lost))

    def _nearest(self, palette: FittedPalette) -> Mapped:
        return map_to_nearest(self._job.picture.pixels, palette)

    def _mapper(self, nearest: Mapped) -> Mapper:
        return Mapper(nearest, self._visibility, self._held(nearest))

    def _held(self, nearest: Mapped) -> Ints1:
        """Backgrounds stay exact. So do a simple graphic's inks, or a match could cut off a dot."""
        inks = nearest.palette.locked
        if inks is None or not self._is_simple_graphic(nearest):
            return self._palettes.flat
        return np.append(self._palettes.flat, pack(inks))

    @cached_property
    def _visibility(self) -> NDArray[np.uint8]:
        picture = self._job.picture
        return visibility_of(picture.pixels, picture.has_alpha, self._job.mask)
