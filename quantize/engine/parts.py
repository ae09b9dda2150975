"""Sums on all cores that are the same on any number of them.

Work is cut into parts by its size alone, each part has its own sums, and those are added in order.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import TypeVar

from quantize.jit.threads import raise_if_abandoned, run_slices

# Each part has its own sums, so more parts cost memory and time to add up.
MAX_PARTS = 32

T = TypeVar("T")


def cut(count: int, grain: int) -> list[tuple[int, int]]:
    """The starts and stops of parts that cover `range(count)`, each of `grain` or more."""
    parts = max(1, min(count // max(grain, 1), MAX_PARTS))
    return list(pairwise(count * number // parts for number in range(parts + 1)))


def run_parts(calls: Sequence[Callable[[], T]]) -> list[T]:
    """What each call returns, in order."""
    if len(calls) == 1:
        raise_if_abandoned()
        return [calls[0]()]
    returned: dict[int, T] = {}

    def run(first: int, last: int) -> None:
        for number in range(first, last):
            returned[number] = calls[number]()

    run_slices(run, len(calls))
    return [returned[number] for number in range(len(calls))]
