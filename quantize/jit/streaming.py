"""Work on items while they are still being made, as when frames are resized during decoding."""

import threading
from collections.abc import Callable, Iterator
from typing import TypeVar

from quantize.jit.threads import raise_if_abandoned, run_slices
from quantize.progress import report

T = TypeVar("T")
R = TypeVar("R")


def map_streamed(
    work: Callable[[T], R], items: Iterator[T], count: int, stage: str | None = None
) -> list[R]:
    """What `work` gives for each of `count` items, in order. A `stage` reports its progress."""
    results: dict[int, R] = {}

    def keep(numbered: tuple[int, T]) -> None:
        results[numbered[0]] = work(numbered[1])
        if stage:
            report(stage, len(results), count)

    run_streamed(keep, enumerate(items), count)
    return [results[number] for number in range(count)]


def run_streamed(work: Callable[[T], object], items: Iterator[T], most: int) -> None:
    """Call `work` on each of at most `most` items. The threads take turns to advance `items`.

    Of several errors, that of the earliest item is raised, as it would be on one thread.
    """
    turn, stop = threading.Lock(), threading.Event()
    errors: dict[int, BaseException] = {}
    taken = 0

    def serve(first: int, last: int) -> None:
        nonlocal taken
        number = 0
        try:
            while True:
                with turn:
                    number, taken = taken, taken + 1
                    raise_if_abandoned()
                    if stop.is_set() or (item := next(items, None)) is None:
                        return
                work(item)
        except BaseException as error:
            errors[number] = error
            stop.set()

    try:
        run_slices(serve, most)
    finally:
        stop.set()
        with turn:  # After Ctrl-C, the caller must not close a decoder that is still running.
            pass
    if errors:
        raise errors[min(errors)]
