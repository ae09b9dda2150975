"""Meet a budget by the number of colors alone, with the mapping that the options ask for."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from quantize.color.distortion import measure
from quantize.color.pixels import Colors, words
from quantize.errors import BudgetMissed, TooIntricate
from quantize.job import Job
from quantize.search.refusal import ALPHA_ADVICE, blames_alpha
from quantize.search.secant import Precision, Setting, find_limit
from quantize.trial import Reduce, Trial

# A photo's error and its size go about as k to these powers.
ERROR_SLOPE, SIZE_SLOPE = -0.4, 0.3
# A size search ends when one more try could add no more than this share of colors.
SIZE_PRECISION = Precision(gap=0.03)
# A picture that is too intricate to trace counts as missing the size by this much.
UNTRACEABLE_MISS = 1.0
# This is added to an error, so that one of 0 has a logarithm too.
TINY = 1e-9
# A flat border is left out of the error once it takes this share of the picture.
WIDE_BORDER = 0.05
# Its color is read this share of the way in, past any outline.
BORDER_INSET = 0.01
# Its pixels may differ from that color by this many levels, as in a JPEG.
BORDER_NOISE = 6
# Each row and column is looked at in about this many places.
BORDER_SAMPLES = 250
# A line is still border with this share of the content that the fullest line has, such as specks.
BORDER_SPECKS = 0.02


def fewest_colors(job: Job, richest: Colors, at_least: int = 1) -> int:
    """The kept colors and one for clear pixels, which no budget gives up."""
    has_clear = job.fit.offered is None and 0 in richest[:, 3]
    return max(max(len(job.fit.kept), 1) + (has_clear and job.picture.has_alpha), at_least)


class CountSearch:
    def __init__(self, job: Job, reduce: Reduce) -> None:
        self._job, self._reduce, self._most = job, reduce, job.fit.count
        self.richest = reduce(job.with_count(self._most))
        if not job.shaping:
            self._most = min(self._most, len(self.richest.colors))

    def within_error(self, budget: float) -> Trial:
        picture, inside = self._job.source, _inside_border(self._job.source.pixels)
        content = picture.pixels if inside is None else picture.pixels[inside]

        def error(trial: Trial) -> float:
            if inside is None:
                return trial.distortion().delta_e
            indices = trial.indices[inside]
            within = measure(content, indices, trial.colors, picture.has_alpha)
            return max(within.delta_e, trial.distortion().delta_e)

        if (reached := error(self.richest)) > budget:
            is_alpha = blames_alpha(
                self._job, self.richest, lambda it: it.distortion().delta_e, reached - budget
            )
            raise BudgetMissed(
                f"the error is still {reached:.3g} with {self._most} colors, over the {budget:g} "
                f"allowed{ALPHA_ADVICE if is_alpha else '; raise max-error or k'}"
            )
        return self.fewest_passing(lambda it: math.log((error(it) + TINY) / (budget + TINY)))

    def most_within(self, budget: int) -> Trial:
        """The most colors whose file fits the `budget` of bytes, or else the fewest."""

        def miss(trial: Trial) -> float:
            try:
                return math.log(trial.size() / budget)
            except TooIntricate:  # Fewer colors may still be traced.
                return UNTRACEABLE_MISS

        # One color would fit nearly any size, and show nothing.
        return self._search(miss, SIZE_SLOPE, SIZE_PRECISION, at_least=2)

    def fewest_passing(self, miss: Callable[[Trial], float]) -> Trial:
        """The fewest colors whose `miss`, a logarithm of error, is at most 0, or else the most."""
        return self._search(miss, ERROR_SLOPE, Precision(), at_least=1)

    def _search(
        self, miss: Callable[[Trial], float], slope: float, precision: Precision, at_least: int
    ) -> Trial:
        def attempt(count: float) -> Trial:
            is_richest = count == self._most
            return self.richest if is_richest else self._reduce(self._job.with_count(int(count)))

        fewest = min(fewest_colors(self._job, self.richest.colors, at_least), self._most)
        counts = Setting(fewest, self._most, slope, is_whole=True)
        return find_limit(attempt, miss, counts, self._most, precision).trial


def _inside_border(pixels: Colors) -> tuple[NDArray[np.intp], ...] | None:
    """An index of what is left without the rows and columns of a wide, flat border, if any."""
    frames, height, width, _ = pixels.shape
    top, left = int(height * BORDER_INSET), int(width * BORDER_INSET)
    ring = pixels[0, [top, -1 - top]].reshape(-1, 4), pixels[0, :, [left, -1 - left]].reshape(-1, 4)
    border = np.median(np.concatenate(ring), axis=0)
    bounds = np.clip([border - BORDER_NOISE, border + BORDER_NOISE], 0, 255)
    darkest, lightest = bounds.astype(np.uint8)

    def with_content(lines: Colors) -> NDArray[np.intp]:
        sample = lines[:, :, :: max(1, lines.shape[2] // BORDER_SAMPLES)]
        differs = np.ascontiguousarray((sample < darkest) | (sample > lightest))
        counts = np.count_nonzero(words(differs.view(np.uint8)), axis=(0, 2))
        return np.flatnonzero(counts > BORDER_SPECKS * counts.max())

    rows, columns = with_content(pixels), with_content(pixels.swapaxes(1, 2))
    is_wide = 0 < len(rows) * len(columns) < (1 - WIDE_BORDER) * height * width
    return np.ix_(np.arange(frames), rows, columns) if is_wide else None
