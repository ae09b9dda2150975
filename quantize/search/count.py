"""Meet a budget by the number of colors alone, with the mapping that the options ask for."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from quantize.color.distortion import measure
from quantize.color.pixels import Colors, pack
from quantize.errors import BudgetMissed, TooIntricate
from quantize.job import Job
from quantize.search.refusal import ALPHA_ADVICE, blames_alpha
from quantize.trial import Reduce, Trial

# A size search ends when one more try could add no more than this share of colors.
SIZE_PRECISION = 0.03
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
# A photo's error falls about as k to the power -0.4, so k goes as the error to minus this power.
COUNT_EXPONENT = 2.5


def fewest_colors(job: Job, richest: Trial, at_least: int = 1) -> int:
    """The kept colors and one for clear pixels, which no budget gives up."""
    has_clear = job.fit.offered is None and 0 in richest.colors[:, 3]
    return max(max(len(job.fit.kept), 1) + (has_clear and job.picture.has_alpha), at_least)


class Counts:
    def __init__(self, job: Job, reduce: Reduce) -> None:
        self._job, self._reduce, self._most = job, reduce, job.fit.count
        self.richest = self._with(self._most)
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
            is_alpha = blames_alpha(self._job, self.richest, _delta_e, reached - budget)
            raise BudgetMissed(
                f"the error is still {reached:.3g} with {self._most} colors, over the {budget:g} "
                f"allowed{ALPHA_ADVICE if is_alpha else '; raise max-error or k'}"
            )
        return self.fewest_within(error, budget)

    def most_within(self, budget: int) -> Trial:
        """The most colors whose file fits the `budget` of bytes, or else the fewest."""
        closest, over = self.richest, self._most
        if (over_size := _size(closest)) <= budget:
            return closest
        # One color would fit nearly any size, and show nothing.
        best, fitting, fitting_size = None, self._fewest(at_least=2) - 1, 0.0
        while over - fitting > max(1, SIZE_PRECISION * fitting):
            # Size grows about as the logarithm of k.
            low, share = max(fitting, 1), (budget - fitting_size) / (over_size - fitting_size)
            count = _between(low * (over / low) ** share, fitting, over)
            trial = self._with(count)
            if (size := _size(trial)) <= budget:
                best, fitting, fitting_size = trial, count, size
            else:
                closest, over, over_size = trial, count, size
        return best or closest

    def fewest_within(self, error: Callable[[Trial], float], budget: float) -> Trial:
        """The richest trial must be within the budget."""
        reached = error(self.richest)
        best, failing = self.richest, self._fewest() - 1
        most = count = self._most
        while most - failing > 1:
            guess = count * (reached / budget) ** COUNT_EXPONENT if budget else most
            count = _between(guess, failing, most)
            trial = self._with(count)
            if (reached := error(trial)) <= budget:
                most, best = count, trial
            else:
                failing = count
        return best

    def _fewest(self, at_least: int = 1) -> int:
        return min(fewest_colors(self._job, self.richest, at_least), self._most)

    def _with(self, count: int) -> Trial:
        return self._reduce(self._job.with_count(count))


def _delta_e(trial: Trial) -> float:
    return trial.distortion().delta_e


def _size(trial: Trial) -> float:
    try:
        return trial.size()
    except TooIntricate:  # Fewer colors may still be traced.
        return math.inf


def _between(guess: float, low: int, high: int) -> int:
    """A count near `guess`, far enough inside the bounds that a poor guess still narrows them."""
    margin = max(1, min((high - low) // 8, math.ceil(guess / 4) if guess < high else high))
    return round(min(max(guess, low + margin), high - margin))


def _inside_border(pixels: Colors) -> tuple[NDArray[np.intp], ...] | None:
    """An index of what is left without the rows and columns of a wide, flat border, if any."""
    frames, height, width, _ = pixels.shape
    top, left = int(height * BORDER_INSET), int(width * BORDER_INSET)
    ring = pixels[0, [top, -1 - top]].reshape(-1, 4), pixels[0, :, [left, -1 - left]].reshape(-1, 4)
    border = np.median(np.concatenate(ring), axis=0)
    darkest, lightest = np.clip([border - BORDER_NOISE, border + BORDER_NOISE], 0, 255).astype(
        np.uint8
    )

    def with_content(lines: Colors) -> NDArray[np.intp]:
        glimpse = lines[:, :, :: max(1, lines.shape[2] // BORDER_SAMPLES)]
        differs = (glimpse < darkest) | (glimpse > lightest)
        counts = np.count_nonzero(
            pack(differs.view(np.uint8)).reshape(glimpse.shape[:3]), axis=(0, 2)
        )
        return np.flatnonzero(counts > BORDER_SPECKS * counts.max())

    rows, columns = with_content(pixels), with_content(pixels.swapaxes(1, 2))
    is_wide = 0 < len(rows) * len(columns) < (1 - WIDE_BORDER) * height * width
    return np.ix_(np.arange(frames), rows, columns) if is_wide else None
