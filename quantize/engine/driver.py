"""The search that images and `kmeans()` share: seed, iterate, refine, and keep the best attempt."""

from collections.abc import Callable
from random import Random

from quantize.engine.lloyd import Clustering, Stop, lloyd
from quantize.engine.points import Points
from quantize.engine.refine import refine
from quantize.engine.seeding import seed
from quantize.jit import Floats2

# While searching, Lloyd only has to get near enough to tell a better start from a worse one.
SETTLE = Stop(iterations=12, gain=5e-4)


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
    start = lloyd(points, seed(points, count, random, given), settle, locked)
    return refine(points, start, rounds, settle, random, locked)


def best_of(attempts: int, attempt: Callable[[int], Clustering]) -> Clustering:
    return min(map(attempt, range(attempts)), key=lambda clustering: clustering.cost)
