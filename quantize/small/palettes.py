"""The palettes that a search for a small file chooses among, from the richest down."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from quantize.color.pixels import Colors, pack, unpack
from quantize.engine.nearest import nearest
from quantize.fitting.fit import fit
from quantize.fitting.flat import flat_colors, is_graphic
from quantize.fitting.settings import FitSettings
from quantize.job import Job
from quantize.mapping.mapped import FittedPalette, Mapped
from quantize.mapping.nearest import map_to_nearest
from quantize.search.best import best_palette, better_palette
from quantize.search.patches import PATCH
from quantize.search.refinement import refine
from quantize.small.goals import detail_errors, detail_space
from quantize.trial import Trial

# A patch that is this far off has lost its color. The fit sees only a sample of the pixels, and
# can miss a status dot altogether.
LOST_PATCH_ERROR = 0.04
# So many of the worst patches are looked at, and one entry in so many may go to them.
MAX_LOST_PATCHES, ENTRIES_PER_RESCUE = 256, 8


class Palettes:
    def __init__(self, job: Job) -> None:
        self.job, self.histogram = job, job.histogram()
        self.is_graphic = is_graphic(self.histogram)
        self._rescued = job.fit.pinned

    def richest(self) -> Mapped:
        """The palette at the cap. Colors that it would have lost join it and all later ones."""
        richest = self.fit(self.job.fit.count)
        if richest.palette.is_fitted:
            self._rescued = self._lost_colors(richest)
        return self.fit(self.job.fit.count) if len(self._rescued) else richest

    @cached_property
    def flat(self) -> Colors:
        """The colors of backgrounds, which stay exact."""
        return unpack(flat_colors(self.histogram, self.job.fit.count))

    def fit(self, count: int) -> Mapped:
        """A palette, with each pixel's nearest entry. A photo's is made to be mixed."""
        return self._nearest(fit(self.histogram, self._settings(count, not self.is_graphic)))

    def best(self, count: int) -> Mapped:
        job = replace(self.job, fit=self._settings(count, for_mixing=False))
        first = fit(self.histogram, job.fit)
        return self._nearest(best_palette(job, self.histogram, first) if first.is_fitted else first)

    def improved(self, palette: FittedPalette) -> Mapped:
        """A quick try at what `best` does."""
        if palette.is_fitted:
            job = replace(self.job, fit=self._settings(len(palette.colors), for_mixing=False))
            palette = better_palette(job, self.histogram, palette, fits=2, moves=1)
        return self._nearest(palette)

    def refitted(self, mapped: Mapped) -> Mapped:
        return self._nearest(refine(mapped, 0)[1].in_order()[0])

    def _settings(self, count: int, for_mixing: bool) -> FitSettings:
        room = max(count - len(self.job.fit.kept), 0) // ENTRIES_PER_RESCUE
        return replace(
            self.job.fit, count=count, pinned=self._rescued[:room], for_mixing=for_mixing
        )

    def _nearest(self, palette: FittedPalette) -> Mapped:
        return map_to_nearest(self.job.picture.pixels, palette)

    def _lost_colors(self, richest: Mapped) -> Colors:
        """Colors from the patches that the richest palette fails."""
        job, colors = self.job, richest.palette.colors
        errors = detail_errors(job, Trial(job, richest.indices, colors))
        lost = np.flatnonzero(errors > LOST_PATCH_ERROR)
        lost = lost[np.argsort(-errors.flat[lost], kind="stable")[:MAX_LOST_PATCHES]]
        rows = job.picture.pixels.reshape(-1, *job.picture.pixels.shape[2:])
        corners = zip(*np.divmod(lost, errors.shape[1]), strict=True)
        patches = [
            rows[y * PATCH :, x * PATCH :][:PATCH, :PATCH].reshape(-1, 4) for y, x in corners
        ]
        if not patches:
            return colors[:0]
        return far_colors(np.concatenate(patches), colors, job.picture.has_alpha, len(colors))


def far_colors(wanted: Colors, colors: Colors, has_alpha: bool, room: int) -> Colors:
    """The `wanted` ones that the palette's `colors` have lost, each far from those before."""
    space = detail_space(has_alpha)
    points, found = space.rows(wanted), list[int]()
    gaps = nearest(space.points(pack(wanted)), space.rows(colors))[1]
    while len(found) < room // ENTRIES_PER_RESCUE and gaps.max() > LOST_PATCH_ERROR**2:
        found.append(int(gaps.argmax()))
        gaps = np.minimum(gaps, np.square(points - points[gaps.argmax()]).sum(axis=1))
    return wanted[found]
