"""The thread pool that kernels run on, and the way to abandon work at Ctrl-C.

Numba's own `parallel=True` is unsafe in a library: it kills forked children or aborts when two
threads call it. Serial kernels that release the GIL have neither fault.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from itertools import pairwise
from queue import Empty, SimpleQueue
from typing import TypeVar

# Each thread gets this many slices, which evens out slow ones and keeps the calls cheap.
SLICES_PER_THREAD = 8
# Each part has its own sums, so more parts than this cost memory and time to add up.
MAX_PARTS = 32
# How long a task of a pipeline sleeps when the one that it waits for is not running.
WAIT_SECONDS = 1e-4
# How often a waiting thread looks up, in seconds. On Windows, Ctrl-C does not end a wait.
POLL_SECONDS = 0.1

T = TypeVar("T")

_stop: ContextVar[threading.Event | None] = ContextVar("stop", default=None)
_limit: ContextVar[int | None] = ContextVar("thread_limit", default=None)
_tasks: SimpleQueue[Callable[[], None]] = SimpleQueue()
_workers: list[threading.Thread] = []
_wanted: dict[object, int] = {}  # How many pool threads each running `run_slices` can use.


class Abandoned(BaseException):
    """Ends work whose result nobody waits for. Like KeyboardInterrupt, it is not an error."""


def core_count() -> int:
    """The cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def thread_count() -> int:
    """The threads that work which starts here may use."""
    return _limit.get() or core_count()


@contextmanager
def limit(jobs: int | None) -> Iterator[None]:
    """Use at most `jobs` threads, the calling one included, inside this block."""
    token = _limit.set(jobs)
    try:
        yield
    finally:
        _limit.reset(token)


def start_daemon(work: Callable[[], object], stop: threading.Event) -> None:
    """Run `work` on a thread that cannot hold up an exit, and in which `stop` abandons it."""
    context = copy_context()
    context.run(_stop.set, stop)
    threading.Thread(target=context.run, args=[work], name="quantize", daemon=True).start()


def raise_if_abandoned() -> None:
    if (stop := _stop.get()) and stop.is_set():
        raise Abandoned


def interruptible(work: Callable[[], T], cancel: threading.Event | None = None) -> T:
    """The result of `work()`, unless Ctrl-C or `cancel` comes first.

    Python raises KeyboardInterrupt only between calls into C, and one call to a compressor can
    take minutes. So the work runs on another thread, while this one only waits. Abandoned work
    goes on until its next `run_slices`, and therefore must not write files.
    """
    stop, results, errors = threading.Event(), list[T](), SimpleQueue[BaseException | None]()

    def run() -> None:
        try:
            results.append(work())
            errors.put(None)
        except BaseException as error:
            errors.put(error)

    try:
        start_daemon(run, stop)
        while not (cancel and cancel.is_set()):
            try:
                error = errors.get(timeout=POLL_SECONDS)
            except Empty:
                continue
            if error is not None:
                raise error
            return results.pop()
        raise Abandoned
    finally:
        stop.set()


def run_slices(work: Callable[[int, int], object], count: int, grain: int = 1) -> None:
    """Call `work(start, stop)` on slices that cover `range(count)`, each of about `grain` or more.

    The slices vary with the number of threads, so a result must not depend on their bounds.
    """
    raise_if_abandoned()
    most = count // max(grain, 1)
    threads = min(most, thread_count()) if most > 1 else 1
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

    # The caller takes slices too, so it never waits for a pool thread that is busy elsewhere.
    unfinished = slices
    try:
        with limit(1):  # Work that is already one slice of many does not split again.
            for number in pending:
                raise_if_abandoned()
                run(number)
                unfinished -= 1
    finally:
        del _wanted[outcomes]
        for _ in pending:  # After an error or Ctrl-C, leave the pool no slices to take.
            pass
    for _ in range(unfinished):
        if error := outcomes.get():
            raise error


def cut(count: int, grain: int) -> list[tuple[int, int]]:
    """The starts and stops of parts that cover `range(count)`, each of `grain` or more.

    They depend on the size alone, so sums that are added part by part are the same on any threads.
    """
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


def run_pipelined(start: Callable[[int], Iterator[None]], count: int) -> None:
    """Run `start(number)` to its end for each number, where each may wait for earlier ones.

    A task yields when it has to wait. Tasks are taken in order, so the earliest never has to.
    """
    pending, failed = iter(range(count)), threading.Event()

    def work(first: int, last: int) -> None:
        try:
            for number in pending:
                raise_if_abandoned()
                if failed.is_set():
                    return
                for _ in start(number):
                    if failed.wait(WAIT_SECONDS):
                        return
        except BaseException:
            failed.set()
            raise

    run_slices(work, count)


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
