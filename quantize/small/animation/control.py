"""Steer the price of a bit from frame to frame, so that the mean score just reaches its aim."""

import math

from quantize.small.goals import MAX_DIP, MIN_LOSS, Floor

# The price stays under this many times the usual one. A score hardly sees a small moving thing,
# so in a still scene nothing else would stop it from rising.
MAX_PRICE_FACTOR = 2.0
# Below this price, bits change few choices, and the search for strings gets slow.
MIN_PRICE = 2e-7
# Under this share of the usual price, it is the palette that holds the score down.
STARVED_SHARE = 0.25
# How much of a frame's miss the next price makes up for. More would overshoot, as the score lags.
GAIN = 0.45
# Points above or below the aim are made up for over this many frames, ...
HORIZON = 16
# ... by at most so many in each.
MAX_CORRECTION = 2.0
# Each frame aims this many points higher, since a miss at the end cannot be made up for.
RESERVE = 0.15
# Frames stay this many points clear of the lowest score allowed, as judges differ in rounding.
DIP_MARGIN = 0.25
# The points that each remaining frame is trusted to make up for.
RECOVERY = 0.7
# A key frame is drawn again until its loss is at most this share under the target's, ...
KEY_TOLERANCE = 0.12
# ... at most so many times, and then only until it is not over the target's.
KEY_TRIALS = 4
# A frame that is too low lowers the price at least as if its loss missed by this share.
MIN_MISS = 0.06


class Control:
    def __init__(self, quality: float, aim: float, usual_price: float, frames: int) -> None:
        self._quality, self._aim, self._frames = quality, aim, frames
        self.usual_price = self.price = max(usual_price, MIN_PRICE)
        self.starving_price, self._surplus = max(STARVED_SHARE * self.price, MIN_PRICE), 0.0
        self.scores: list[float] = []

    @property
    def is_starved(self) -> bool:
        """Whether more frames like the last would fall short, although bits are cheap."""
        if self.price > self.starving_price or not self.scores or self.scores[-1] >= self._aim:
            return False
        left = self._frames - len(self.scores)
        return self._surplus + (self.scores[-1] - self._aim) * left < self._quality - self._aim

    @property
    def least(self) -> float:
        """The lowest score that the frame in work may have."""
        later = self._frames - len(self.scores) - 1
        owed = min(-self._surplus - RECOVERY * later, MAX_CORRECTION)
        return self._aim + max(owed, self._quality - self._aim - MAX_DIP + DIP_MARGIN)

    def retry(self, scored: float, price: float, is_key: bool, trials: int) -> float | None:
        """The price at which to draw the frame again, if another would do better.

        What a key frame draws will stay, so later frames cannot make up for its miss.
        """
        miss, moved = _miss(scored, max(self._target, self.least)), price
        is_key, is_last = is_key or not self.scores, trials > KEY_TRIALS
        if scored < self.least or (is_key and is_last and miss > 0):
            moved = self._moved(price, max(miss, MIN_MISS) * trials)
        elif is_key and not is_last and not -KEY_TOLERANCE <= miss <= 0:
            moved = self._moved(price, miss + KEY_TOLERANCE / 2)
        return None if moved == price else moved

    def accept(self, scored: float, price: float, is_redrawn: bool) -> None:
        """Note the score of a frame, and the price at which it was drawn."""
        if not self.scores:
            self.price = price
        elif is_redrawn:
            self.price = math.sqrt(price * self.price)
        self.scores.append(scored)
        self._surplus += scored - self._aim
        self.price = self._moved(self.price, GAIN * _miss(scored, self._target))

    @property
    def _target(self) -> float:
        spread = self._surplus / min(max(self._frames - len(self.scores), 1), HORIZON)
        return min(self._aim + RESERVE - min(max(spread, -MAX_CORRECTION), MAX_CORRECTION), 100)

    def _moved(self, price: float, miss: float) -> float:
        moved = price * math.exp(-miss / Floor.SLOPE)
        return min(max(moved, MIN_PRICE), MAX_PRICE_FACTOR * self.usual_price)


def _miss(scored: float, target: float) -> float:
    return math.log((MIN_LOSS + max(100 - scored, 0)) / (MIN_LOSS + max(100 - target, 0)))
