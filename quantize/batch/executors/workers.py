"""Choose where a batch runs: on threads, on processes, on a caller's executor or on a cluster."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from quantize.batch.planning.inputs import Task
from quantize.errors import QuantizeError, WorkersLost
from quantize.jit.threads import core_count

if TYPE_CHECKING:
    from concurrent.futures import Executor

# Under this many pixels a file spends much of its time in Python, where threads take turns.
SMALL_FILE_PIXELS = 256 * 256
# From this many small files, processes win back the time that they take to start.
FILES_FOR_PROCESSES = 1000

RUN_AGAIN = "run the same command again"


class Workers(NamedTuple):
    executor: Executor | None  # With None, files are done one at a time, without a pool.
    threads: int  # How many may be busy at once.
    local: bool = True  # Whether we made the workers, and may give one file several threads.
    queues: bool = True  # Whether the executor itself runs no more than `threads` calls at once.
    check: Callable[[], None] | None = None  # Called during a wait; may raise `WorkersLost`.


class Placement(NamedTuple):
    """The settings that say where the work runs."""

    jobs: int | None = None
    executor: Executor | None = None
    scheduler: str | None = None
    processes: bool = False

    @contextmanager
    def open(self, tasks: list[Task], advice: str = RUN_AGAIN) -> Iterator[Workers]:
        """Workers for these tasks. `advice` says how to finish the run if they are lost."""
        try:
            with self._start(tasks) as workers:
                yield workers
        except WorkersLost as error:
            raise QuantizeError(f"{error}; {advice}") from error.__cause__

    @contextmanager
    def _start(self, tasks: list[Task]) -> Iterator[Workers]:
        threads, uncapped = self.jobs or core_count(), self.jobs is None
        if self.scheduler is not None:
            from quantize.batch.executors.cluster import connect

            with connect(self.scheduler, tasks) as (executor, available, check):
                yield Workers(executor, self.jobs or available, False, uncapped, check)
        elif self.executor is not None:
            yield Workers(self.executor, threads, local=False, queues=uncapped)
        elif threads == 1 or len(tasks) <= 1:
            yield Workers(None, threads)
        else:
            from quantize.batch.executors.pools import ProcessPool, ThreadPool

            small_files = sum(task.pixels < SMALL_FILE_PIXELS for task in tasks)
            use_processes = self.processes and small_files >= FILES_FOR_PROCESSES
            with ProcessPool(threads) if use_processes else ThreadPool(threads) as executor:
                yield Workers(executor, threads)
