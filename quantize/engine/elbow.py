"""The curve of total variance over k, and its knee."""

from collections.abc import Iterator
from random import Random

import numpy as np

from quantize.engine.driver import SETTLE, search
from quantize.engine.lloyd import Clustering, Stop, lloyd
from quantize.engine.points import Points
from quantize.jit import Doubles1

POLISH = Stop(iterations=20, gain=1e-4)


def warm_started(points: Points, most: int, random: Random, rounds: int) -> Iterator[Clustering]:
    """Clusterings for k = 1, 2, ... each grown from the last, until nothing is left to explain."""
    centers = None
    for count in range(1, min(most, points.count) + 1):
        found = lloyd(
            points, search(points, count, rounds, SETTLE, random, centers).centers, POLISH
        )
        yield found
        if found.cost == 0:
            return
        centers = found.centers


def knee(curve: Doubles1) -> int:
    """The k at which a falling curve lies farthest below the line between its ends."""
    return int((np.linspace(curve[0], curve[-1], len(curve)) - curve).argmax()) + 1
