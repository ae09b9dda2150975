"""The two goals of a search for a small file: a floor under its score, or a ceiling on its size.

Each says by how much a result misses it, as the logarithm of a ratio, so 0 or less is a pass.
"""

import math
from dataclasses import dataclass, replace
from functools import cache
from typing import ClassVar

import numpy as np

from quantize.choices import MAX_COLORS
from quantize.color.pixels import pack
from quantize.color.spaces import Space, named_space
from quantize.errors import BudgetMissed
from quantize.fitting.flat import flat_colors
from quantize.jit import Floats2, Ints1
from quantize.job import Job
from quantize.search.count import CountSearch
from quantize.search.patches import PATCH, patch_errors
from quantize.search.refusal import ALPHA_ADVICE, blames_alpha
from quantize.small.coding.visibility import masked
from quantize.trial import Trial
from quantize.write.writing import FORMATS

# This is added to the points that a score lacks, so that a perfect one has a logarithm too.
MIN_LOSS = 0.01
# No frame of an animation may score more than this below the floor.
MAX_DIP = 5.0
# A good score can hide one ruined detail. So no patch may be off by more than this for each point
# that the floor lacks. At 80 that is a gray 20 levels off, or a red dot a tenth less red.
PATCH_ERROR_PER_POINT = 0.0014
# That error weights lightness and the two axes of chroma thus, since the score hardly sees chroma.
PATCH_SCALES = (0.45, 1.55, 1.35)
# This much error does not show in so small a patch, however high the floor.
UNSEEN_PATCH_ERROR = 0.016
# Where even the richest palette has a worse patch, this many times that one's error is allowed.
PATCH_ALLOWANCE = 1.3
# A palette that lacks the color of a background misses by this much, which only steers the search.
LOST_BACKGROUND = 0.2


def loss_at(score: float) -> float:
    """The points that a score lacks."""
    return MIN_LOSS + max(100 - score, 0)


def loss(trial: Trial) -> float:
    """A picture too small for a score is ranked by its error."""
    return MIN_LOSS + trial.distortion().mse if trial.score() is None else loss_at(floor_of(trial))


def floor_of(trial: Trial) -> float:
    """The highest floor that it meets: its score, unless some frame lies too far below that."""
    score = trial.score()
    assert score is not None
    return min(score, min(trial.frame_scores()) + MAX_DIP)


@cache
def detail_space(has_alpha: bool) -> Space:
    space = named_space("perceptual", has_alpha)
    return replace(space, second=np.diag(PATCH_SCALES) @ space.second)


def detail_errors(job: Job, trial: Trial) -> Floats2:
    """The mean error of each patch."""
    pixels, mask = job.picture.pixels, job.mask
    space = detail_space(job.picture.has_alpha)
    squares = patch_errors(pixels, trial.indices, trial.colors, space)[0]
    if mask is not None:
        rows = np.arange(0, len(squares) * PATCH, PATCH) % len(mask)
        squares *= masked(mask[rows, ::PATCH])
    return np.sqrt(squares, out=squares)


@dataclass(frozen=True)
class Floor:
    # How the miss grows with the logarithm of lambda, on a typical photo.
    SLOPE: ClassVar = 0.31

    job: Job
    quality: float
    allowed_patch: float = math.inf  # The most error that a patch may have.
    backgrounds: frozenset[int] = frozenset()  # Packed colors that a palette must have.

    @property
    def allowed_loss(self) -> float:
        return loss_at(self.quality)

    def guarded(self, richest: Trial, flat: Ints1) -> "Floor":
        """The floor that also guards what the richest palette gets right."""
        allowed_patch = max(
            PATCH_ERROR_PER_POINT * self.allowed_loss,
            UNSEEN_PATCH_ERROR,
            PATCH_ALLOWANCE * float(detail_errors(self.job, richest).max()),
        )
        backgrounds = frozenset(np.intersect1d(flat, pack(richest.colors)).tolist())
        return replace(self, allowed_patch=allowed_patch, backgrounds=backgrounds)

    def is_met(self, trial: Trial) -> bool:
        """The promise itself. The guards only choose among results that keep it."""
        return loss(trial) <= self.allowed_loss

    def miss(self, trial: Trial) -> float:
        by_score = math.log(loss(trial) / self.allowed_loss)
        if by_score > 0 or self.allowed_patch == math.inf:
            return by_score
        if not self.backgrounds.issubset(pack(trial.colors).tolist()):
            return LOST_BACKGROUND
        ratio = float(detail_errors(self.job, trial).max()) / self.allowed_patch
        return max(by_score, math.log(ratio)) if ratio else by_score

    def rank(self, trial: Trial) -> tuple[float, float]:
        """Among results that pass, the lowest is the best."""
        return trial.size(), loss(trial)

    def by_count(self, counts: CountSearch) -> Trial:
        """The fewest colors that pass, or else the most."""
        if not self.is_met(counts.richest):
            return counts.richest
        flat = flat_colors(self.job.histogram(), self.job.fit.count)
        return counts.fewest_passing(self.guarded(counts.richest, flat).miss)

    def refusal(self, closest: Trial) -> BudgetMissed:
        is_alpha = blames_alpha(self.job, closest, loss, loss(closest) - self.allowed_loss)
        if (score := closest.score()) is None:
            return BudgetMissed(
                "it is too small to have a score, and these colors cannot keep it exactly"
                + (ALPHA_ADVICE if is_alpha else "; leave out quality")
            )
        reached = math.floor(floor_of(closest) * 10) / 10  # So that asking for it succeeds.
        is_full = self.job.fit.count == (FORMATS[self.job.output.format].max_colors or MAX_COLORS)
        why = f", since no frame may be {MAX_DIP:g} lower" * (floor_of(closest) < score)
        advice = f"{why}; lower quality, or raise {'effort' if is_full else 'k or effort'}"
        return BudgetMissed(
            f"the best score is {reached:g} with {len(closest.colors)} colors, under the "
            f"{self.quality:g} asked for{ALPHA_ADVICE if is_alpha else advice}"
        )


@dataclass(frozen=True)
class Ceiling:
    SLOPE: ClassVar = -0.27

    max_bytes: int

    def is_met(self, trial: Trial) -> bool:
        return trial.size() <= self.max_bytes

    def miss(self, trial: Trial) -> float:
        return math.log(trial.size() / self.max_bytes)

    def rank(self, trial: Trial) -> tuple[float, float]:
        return loss(trial), trial.size()

    def by_count(self, counts: CountSearch) -> Trial:
        return counts.most_within(self.max_bytes)

    def refusal(self, closest: Trial) -> BudgetMissed:
        return BudgetMissed(
            f"the file is still {closest.size():,} bytes at k={len(closest.colors)}, over "
            f"the {self.max_bytes:,} allowed; raise max-size or shrink the image"
        )


Goal = Floor | Ceiling
