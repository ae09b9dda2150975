"""The palettes that a search for a small file chooses among, from the richest down."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from quantize.color.pixels import Colors, pack, unpack
from quantize.engine.nearest import nearest
from quantize.fitting.choose import choose_colors, histogram_for
from quantize.fitting.flat import flat_colors, is_graphic
from quantize.job import Job
from quantize.mapping.mapped import FittedPalette, Mapped
from quantize.mapping.nearest import map_to_nearest
from quantize.mapping.refinement import refine
from quantize.result import Result
from quantize.search.best import best_palette, better_palette
from quantize.search.goals import detail_errors, detail_space
from quantize.search.patches import PATCH

# A patch that is this far off has lost its color. The fit sees only a sample of the pixels, and
# can miss a status dot altogether.
LOST_PATCH_ERROR = 0.04
# So many of the worst patches are looked at, and one entry in so many may go to them.
MAX_LOST_PATCHES, ENTRIES_PER_RESCUE = 256, 8


class Palettes:
    def __init__(self, job: Job) -> None:
        self.job = job.with_k(job.options.color_count)
        self.histogram = histogram_for(self.job)
        self.is_graphic = is_graphic(self.histogram)
        self._rescued = job.options.keep[:0]

    def richest(self) -> Mapped:
        """The palette at the cap. Colors that it would have lost join it and all later ones."""
        richest = self.fit(self.job.options.color_count)
        if self.is_free(richest.palette):
            self._rescued = self._lost_colors(richest)
        return self.fit(self.job.options.color_count) if self._rescued else richest

    @cached_property
    def flat(self) -> Colors:
        """The colors of backgrounds, which stay exact."""
        return unpack(flat_colors(self.histogram, self.job.options.color_count))

    def fit(self, count: int) -> Mapped:
        """A palette, with each pixel's nearest entry. A photo's is made to be mixed."""
        job = self._job_for(count, dithered=not self.is_graphic)
        return self._nearest(choose_colors(self.histogram, job.options))

    def best(self, count: int) -> Mapped:
        job = self._job_for(count, dithered=False)
        first = choose_colors(self.histogram, job.options)
        return self._nearest(
            best_palette(job, self.histogram, first) if self.is_free(first) else first
        )

    def improved(self, palette: FittedPalette) -> Mapped:
        """A quick try at what `best` does."""
        if self.is_free(palette):
            job = self._job_for(len(palette.colors), dithered=False)
            palette = better_palette(job, self.histogram, palette, fits=2, moves=1)
        return self._nearest(palette)

    def refitted(self, mapped: Mapped) -> Mapped:
        return self._nearest(replace(mapped.palette, colors=refine(mapped, 0)[1]).in_order()[0])

    @staticmethod
    def is_free(palette: FittedPalette) -> bool:
        return not palette.is_given and not palette.is_exact

    def _job_for(self, count: int, dithered: bool) -> Job:
        options = self.job.options
        keep = (
            options.keep + self._rescued[: max(count - len(options.keep), 0) // ENTRIES_PER_RESCUE]
        )
        options = replace(options, k=count, keep=keep, dither="diffusion" if dithered else "none")
        return replace(self.job, options=options)

    def _nearest(self, palette: FittedPalette) -> Mapped:
        kept = palette.kept[: len(self.job.options.keep)]  # A rescued color need not stay exact.
        return map_to_nearest(self.job.picture.pixels, replace(palette, kept=kept))

    def _lost_colors(self, richest: Mapped) -> tuple[tuple[int, ...], ...]:
        """Colors from the patches that the richest palette fails."""
        job, colors = self.job, richest.palette.colors
        errors = detail_errors(job, Result(job, richest.indices, colors))
        lost = np.flatnonzero(errors > LOST_PATCH_ERROR)
        lost = lost[np.argsort(-errors.flat[lost], kind="stable")[:MAX_LOST_PATCHES]]
        rows = job.picture.pixels.reshape(-1, *job.picture.pixels.shape[2:])
        corners = zip(*np.divmod(lost, errors.shape[1]), strict=True)
        patches = [
            rows[y * PATCH :, x * PATCH :][:PATCH, :PATCH].reshape(-1, 4) for y, x in corners
        ]
        if not patches:
            return ()
        return far_colors(np.concatenate(patches), colors, job.picture.has_alpha, len(colors))


def far_colors(
    wanted: Colors, colors: Colors, has_alpha: bool, room: int
) -> tuple[tuple[int, ...], ...]:
    """The `wanted` ones that the palette's `colors` have lost, each far from those before."""
    space = detail_space(has_alpha)
    points, found = space.rows(wanted), list[tuple[int, ...]]()
    gaps = nearest(space.points(pack(wanted)), space.rows(colors))[1]
    while len(found) < room // ENTRIES_PER_RESCUE and gaps.max() > LOST_PATCH_ERROR**2:
        found.append(tuple(wanted[gaps.argmax()].tolist()))
        gaps = np.minimum(gaps, np.square(points - points[gaps.argmax()]).sum(axis=1))
    return tuple(found)
