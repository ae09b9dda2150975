"""The thread pool that kernels run on.

Numba's own `parallel=True` is unsafe in a library: it kills forked children or aborts when two
threads call it. Serial kernels that release the GIL have neither fault.
"""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from queue import SimpleQueue

# Enough slices a thread to even out slow ones, few enough to keep the calls cheap.
SLICES_PER_THREAD = 8

_limit: ContextVar[int | None] = ContextVar("thread_limit", default=None)
_tasks: SimpleQueue[Callable[[], None]] = SimpleQueue()
_workers: list[threading.Thread] = []
_wanted: dict[object, int] = {}  # The helpers that each call under way can use.


def core_count() -> int:
    """The cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@contextmanager
def limit(jobs: int | None) -> Iterator[None]:
    """Use at most `jobs` threads, the calling one included, inside this block."""
    token = _limit.set(jobs)
    try:
        yield
    finally:
        _limit.reset(token)


def run_slices(work: Callable[[int, int], object], count: int, grain: int = 1) -> None:
    """Call `work(start, stop)` on slices that cover `range(count)`, none much under `grain`.

    The cuts vary with the thread count, so a result must not depend on where they fall.
    """
    most = count // max(grain, 1)
    threads = min(most, _limit.get() or core_count()) if most > 1 else 1
    if threads == 1:
        work(0, count)
        return

    slices = min(most, threads * SLICES_PER_THREAD)
    pending = iter(range(slices))
    outcomes: SimpleQueue[BaseException | None] = SimpleQueue()

    def run(number: int) -> None:
        work(count * number // slices, count * (number + 1) // slices)

    def help_out() -> None:
        for number in pending:
            try:
                run(number)
                outcomes.put(None)
            except BaseException as error:
                outcomes.put(error)

    _wanted[outcomes] = threads - 1
    while len(_workers) < min(sum(_wanted.copy().values()), max(threads, core_count()) - 1):
        worker = threading.Thread(target=_serve, name="quantize", daemon=True)
        worker.start()
        _workers.append(worker)
    for _ in range(threads - 1):
        _tasks.put(help_out)

    # The caller works too, so it never waits for a helper that has not begun.
    unfinished = slices
    try:
        with limit(1):  # Work that is already one slice of many does not split again.
            for number in pending:
                run(number)
                unfinished -= 1
    finally:
        del _wanted[outcomes]
        for _ in pending:  # After an error or Ctrl-C, leave the helpers nothing to take.
            pass
    for _ in range(unfinished):
        if error := outcomes.get():
            raise error


def _serve() -> None:
    _limit.set(1)
    while True:
        _tasks.get()()


def _forget_workers() -> None:
    global _tasks
    _tasks = SimpleQueue()
    _workers.clear()
    _wanted.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_workers)
