"""Palettes of any size for a picture or some of its frames, in which small things keep their color.

The fit sees only a sample of the pixels, and can miss a status dot altogether.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from quantize.color.frames import runs_of
from quantize.color.pixels import Colors, pack, unpack, words
from quantize.engine.nearest import nearest
from quantize.fitting.fit import fit
from quantize.fitting.flat import flat_colors
from quantize.fitting.histogram import histogram_of
from quantize.fitting.settings import FitSettings
from quantize.jit import Floats2, Ints1
from quantize.job import Job
from quantize.mapping.mapped import FittedPalette, Mapped
from quantize.search.patches import PATCH
from quantize.small.goals import detail_errors, detail_space
from quantize.trial import Trial

# Every frame is looked through at this step, in pixels, so nothing this large goes unseen.
SURVEY_STEP = 3
# A color that is this far from every entry is lost, and so is that of a patch this far off.
LOST_DISTANCE = 0.04
# At most so many of the worst patches are looked at.
MAX_LOST_PATCHES = 256
# One entry in so many may go to lost colors.
ENTRIES_PER_RESCUE = 8


class ScenePalette(NamedTuple):
    frames: slice
    palette: FittedPalette
    flat: Ints1  # The colors of backgrounds, which stay exact.


class Palettes:
    def __init__(
        self, job: Job, frames: slice | None = None, weights: Floats2 | None = None
    ) -> None:
        """`weights` say how much each pixel of a frame counts, beside the user's mask."""
        self._job, self._frames = job, frames or slice(0, len(job.picture.pixels))
        self._pixels, mask = job.picture.pixels[self._frames], job.mask
        if weights is not None:
            mask = weights if mask is None else mask * weights
        self.histogram = histogram_of(self._pixels, job.picture.has_alpha, job.fit, mask)
        self.is_graphic = self.histogram.is_graphic
        self.flat = flat_colors(self.histogram, job.fit.count)
        # A graphic has few colors that must be mixed, so its entries need not enclose them.
        self._settings = replace(job.fit, for_mixing=job.fit.for_mixing and not self.is_graphic)

    def fit(self, count: int, lost: Colors | None = None) -> FittedPalette:
        return fit(self.histogram, self._settings_for(count, lost))

    def improved(self, palette: FittedPalette, lost: Colors) -> FittedPalette:
        """The palette after the best effort's search for a higher score."""
        from quantize.search.best import better_palette  # Few runs come this close to a refusal.

        job = replace(self._job, fit=self._settings_for(len(palette.colors), lost))
        return better_palette(job, self.histogram, palette)

    def _settings_for(self, count: int, lost: Colors | None) -> FitSettings:
        """The first of the `lost` colors are pinned, as far as there is room."""
        room = max(count - len(self._settings.kept), 0) // ENTRIES_PER_RESCUE
        pinned = self._settings.pinned if lost is None else lost[:room]
        return replace(self._settings, count=count, pinned=pinned)

    def scene(self, count: int) -> ScenePalette:
        """The frames are surveyed for lost colors, which is far quicker than to map them."""
        palette = self.fit(count)
        if self._job.mask is None and len(lost := self._lost(palette, _survey(self._pixels))):
            palette = self.fit(count, lost)
        return ScenePalette(self._frames, palette, self.flat)

    def lost_in_patches(self, mapped: Mapped) -> Colors:
        """The lost colors of the patches that a mapping gets most wrong."""
        errors = detail_errors(self._job, Trial.of(self._job, mapped))
        worst = np.flatnonzero(errors > LOST_DISTANCE)
        worst = worst[np.argsort(-errors.flat[worst], kind="stable")[:MAX_LOST_PATCHES]]
        rows = self._pixels.reshape(-1, *self._pixels.shape[2:])
        patches = [
            rows[y * PATCH :, x * PATCH :][:PATCH, :PATCH].reshape(-1, 4)
            for y, x in zip(*np.divmod(worst, errors.shape[1]), strict=True)
        ]
        return self._lost(mapped.palette, np.concatenate([rows[0, :0], *patches]))

    def _lost(self, palette: FittedPalette, wanted: Colors) -> Colors:
        """The `wanted` colors that are far from every entry, each far from the ones before."""
        if not (palette.is_fitted and len(wanted)):
            return wanted[:0]
        space = detail_space(self._job.picture.has_alpha)
        points, found = space.rows(wanted), list[int]()
        gaps = nearest(space.points(pack(wanted)), space.rows(palette.colors))[1]
        room = len(palette.colors) // ENTRIES_PER_RESCUE
        while len(found) < room and gaps.max() > LOST_DISTANCE**2:
            found.append(int(gaps.argmax()))
            gaps = np.minimum(gaps, np.square(points - points[found[-1]]).sum(axis=1))
        return wanted[found]


def _survey(pixels: Colors) -> Colors:
    """A color from each cell that the frames reach, in a grid with 5 bits a channel."""
    found = np.full(1 << 15, words(pixels)[0, 0, 0])
    for run in runs_of(pixels):
        colors = words(pixels)[run, ::SURVEY_STEP, ::SURVEY_STEP].ravel()
        found[colors >> 3 & 0x1F | colors >> 6 & 0x3E0 | colors >> 9 & 0x7C00] = colors
    return unpack(np.unique(found).view(np.int32))
