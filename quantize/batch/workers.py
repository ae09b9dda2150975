"""Choose where a batch runs: in this thread, on threads, on processes or on a cluster."""

from __future__ import annotations

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from quantize.batch.inputs import Task
from quantize.batch.silence import silence_libraries
from quantize.errors import OptionError
from quantize.threads import core_count

if TYPE_CHECKING:
    from concurrent.futures import Executor

# Under this many pixels a file spends much of its time in Python, where threads take turns.
SMALL_FILE_PIXELS = 256 * 256
# From this many small files, processes win back the time that they take to start.
FILES_FOR_PROCESSES = 1000


@dataclass(frozen=True)
class Workers:
    executor: Executor | None  # None does the work in the calling thread.
    threads: int  # How many may be busy at once.
    local: bool = True  # Whether we made it, and so know that one file may use several threads.
    queues: bool = True  # Whether work beyond `threads` waits its turn instead of running.


@dataclass(frozen=True)
class Placement:
    """The caller's wishes about where the work runs."""

    jobs: int | None = None
    executor: Executor | None = None
    scheduler: str | None = None
    processes: bool = False

    def __post_init__(self) -> None:
        if self.executor is not None and self.scheduler is not None:
            raise OptionError("executor and scheduler each say where to run; give one of them")
        if self.scheduler == "":
            raise OptionError("scheduler is empty; give an address such as tcp://host:8786")

    @contextmanager
    def open(self, tasks: list[Task]) -> Iterator[Workers]:
        threads, uncapped = self.jobs or core_count(), self.jobs is None
        if self.scheduler is not None:
            from quantize.batch.cluster import connect

            with connect(self.scheduler, tasks) as (executor, available):
                yield Workers(executor, self.jobs or available, local=False, queues=uncapped)
        elif self.executor is not None:
            yield Workers(self.executor, threads, local=False, queues=uncapped)
        elif threads == 1 or len(tasks) <= 1:
            yield Workers(None, threads)
        else:
            small = sum(task.pixels < SMALL_FILE_PIXELS for task in tasks)
            executor = _start(threads, self.processes and small >= FILES_FOR_PROCESSES)
            try:
                yield Workers(executor, threads)
            finally:
                executor.shutdown(cancel_futures=True)


def _start(count: int, processes: bool) -> Executor:
    from concurrent import futures

    if not processes:
        return futures.ThreadPoolExecutor(count)

    from multiprocessing import get_context

    # Forking a process that has threads can deadlock.
    return futures.ProcessPoolExecutor(count, get_context("spawn"), _follow_parent)


def _follow_parent() -> None:
    """Leave messages and Ctrl-C to the parent, and do not outlive it if it is killed."""
    from multiprocessing import parent_process

    def exit_with_parent() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    silence_libraries()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_with_parent, daemon=True).start()
