"""The search that images and `kmeans()` share: seed, iterate, refine, and keep the best attempt."""

from collections.abc import Callable, Iterator
from functools import partial
from random import Random

import numpy as np

from quantize.engine.lloyd import Clustering, Stop, lloyd
from quantize.engine.points import Points
from quantize.engine.refine import refine
from quantize.engine.seeding import seed
from quantize.jit import Doubles1, Floats2

# While searching, Lloyd only has to get near enough to tell a better start from a worse one.
SETTLE = Stop(iterations=12, gain=5e-4)
# A curve of cost over k needs its points closer to their optimum, or it would have false bends.
POLISH = Stop(iterations=20, gain=1e-4)


def search(
    points: Points,
    count: int,
    rounds: int,
    settle: Stop,
    random: Random,
    given: Floats2 | None = None,
    locked: int = 0,
) -> Clustering:
    """Good centers, starting from the `given` ones, of which the first `locked` never move."""
    improve = partial(lloyd, points, stop=settle, locked=locked)
    start = improve(seed(points, count, random, given))
    return refine(points, start, rounds, improve, random, locked)


def best_of(attempts: int, attempt: Callable[[int], Clustering]) -> Clustering:
    return min(map(attempt, range(attempts)), key=lambda clustering: clustering.cost)


def warm_started(points: Points, most: int, random: Random, rounds: int) -> Iterator[Clustering]:
    """Clusterings for k = 1, 2, ... each grown from the last, until nothing is left to explain."""
    centers = None
    for count in range(1, min(most, points.count) + 1):
        start = search(points, count, rounds, SETTLE, random, centers)
        found = lloyd(points, start.centers, POLISH)
        yield found
        if found.cost == 0:
            return
        centers = found.centers


def knee(curve: Doubles1) -> int:
    """The k at which a falling curve lies farthest below the line between its ends."""
    return int((np.linspace(curve[0], curve[-1], len(curve)) - curve).argmax()) + 1
