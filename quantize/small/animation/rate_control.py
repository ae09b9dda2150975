"""Rate control: adjust lambda from frame to frame, so that the mean score just reaches its aim."""

import math
from collections.abc import Callable
from typing import NamedTuple

from quantize.search.secant import Precision, Setting, find_limit
from quantize.small.animation.frame_encoder import DrawnFrame
from quantize.small.goals import MAX_DIP, Floor, loss_at

# Lambda stays under this many times the usual one. A score hardly sees a small moving thing, so in
# a still scene nothing else would stop it from rising.
MAX_LAMBDA_FACTOR = 2.0
# Below this lambda, bits change few choices, and the search for strings gets slow.
MIN_LAMBDA = 2e-7
# Under this share of the usual lambda, it is the palette that holds the score down.
STARVED_SHARE = 0.25
# The next lambda makes up for this share of a frame's miss. More would overshoot, as scores lag.
GAIN = 0.45
# Points above or below the aim are made up for over this many frames.
HORIZON = 16
# Frames stay this many points clear of the lowest score allowed, as scorers differ in rounding.
DIP_MARGIN = 0.25
# Each remaining frame is trusted to make up for the first of these points. One frame is drawn
# again to make up for at most the second, which a second pass would do for fewer bytes.
RECOVERY, MAX_OWED = 0.7, 2.0
# A frame that is drawn again gets its lambda this precisely.
PRECISION = Precision(tolerance=0.12, trials=4)


class Candidate(NamedTuple):
    frame: DrawnFrame
    score: float
    next_frame: DrawnFrame | None = None  # Drawn over it while it was scored.


class RateControl:
    def __init__(self, floor: float, margin: float, usual_lambda: float, frames: int) -> None:
        """It aims `margin` points above the `floor`."""
        self._aim, self._margin, self._frames_left = floor + margin, margin, frames
        self._lowest_score = floor - MAX_DIP + DIP_MARGIN
        self.usual_lambda = self.rd_lambda = max(usual_lambda, MIN_LAMBDA)
        self._starving_lambda = max(STARVED_SHARE * self.usual_lambda, MIN_LAMBDA)
        self._max_lambda = MAX_LAMBDA_FACTOR * self.usual_lambda
        self._surplus = 0.0  # The points that the frames so far have over the aim.
        self.scores: list[float] = []

    @property
    def is_starved(self) -> bool:
        """Whether more frames like the last would fall short, although bits are cheap."""
        if self.rd_lambda > self._starving_lambda or not self.scores:
            return False
        excess = self.scores[-1] - self._aim
        return excess < 0 and self._surplus + excess * self._frames_left < -self._margin

    @property
    def least_score(self) -> float:
        """The lowest that the current frame may have, if the later ones are to save the mean."""
        owed = min(-self._surplus - RECOVERY * (self._frames_left - 1), MAX_OWED)
        return max(self._aim + owed, self._lowest_score)

    def accepts(self, candidate: Candidate) -> bool:
        """What a key frame draws will stay, so later frames cannot make up for its miss."""
        return candidate.score >= self.least_score and not candidate.frame.is_key

    def search(
        self, first: Candidate, attempt: Callable[[float], Candidate], stops_early: bool = False
    ) -> Candidate:
        """The frame at the lambda that just gives it its share of the score.

        With `stops_early`, lambda goes no lower than where the palette holds the score down.
        """
        wanted, start = max(self.least_score, self._target), first.frame.rd_lambda
        lowest = min(self._starving_lambda, start) if stops_early else MIN_LAMBDA
        return find_limit(
            lambda rd_lambda: first if rd_lambda == start else attempt(rd_lambda),
            lambda it: _miss(it.score, wanted),
            Setting(lowest, self._max_lambda, Floor.SLOPE),
            start,
            PRECISION,
        ).trial

    def advance(self, chosen: Candidate) -> None:
        """Take in the frame that was chosen, and set the lambda for the next."""
        if not self.scores:
            self.rd_lambda = chosen.frame.rd_lambda
        elif chosen.frame.rd_lambda < self.rd_lambda:
            # Frames like this one would each have to be drawn twice, so lambda follows halfway.
            self.rd_lambda = math.sqrt(self.rd_lambda * chosen.frame.rd_lambda)
        self.scores.append(chosen.score)
        self._surplus += chosen.score - self._aim
        self._frames_left -= 1
        factor = math.exp(-GAIN * _miss(chosen.score, self._target) / Floor.SLOPE)
        self.rd_lambda = min(max(self.rd_lambda * factor, MIN_LAMBDA), self._max_lambda)

    @property
    def _target(self) -> float:
        return self._aim - self._surplus / min(max(self._frames_left, 1), HORIZON)


def _miss(score: float, target: float) -> float:
    return math.log(loss_at(score) / loss_at(target))
