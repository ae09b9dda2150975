"""Feed tasks to any executor, keeping the threads and the pixels in flight bounded."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Collection, Generator, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeVar

from quantize.batch.executors.workers import Workers
from quantize.batch.outcome import Outcome
from quantize.batch.planning.inputs import Task
from quantize.errors import WorkersLost
from quantize.jit.threads import POLL_SECONDS, interruptible, limit, raise_if_abandoned
from quantize.settings import Settings

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

# The pixels in flight for each thread: one camera photo, at about 10 bytes a pixel.
PIXELS_PER_THREAD = 25_000_000
# The pixels that may be in flight however few the threads are: about 1 GB.
MIN_PIXELS_IN_FLIGHT = 100_000_000
# Small files are submitted in groups of up to this many pixels, to spread the cost of a call.
GROUP_PIXELS = 250_000
# The fewest groups for each thread, so that the other threads do not wait long for the last one.
GROUPS_PER_THREAD = 8
# Groups submitted for each thread: one runs and one waits, so that none idles during a write.
QUEUE_DEPTH = 2

T = TypeVar("T")
Stage = Literal["survey", "quantize"]
Progress = Callable[[Stage, int, int], object]  # Called with (stage, finished, total).


class _Group(NamedTuple):
    tasks: list[Task]
    pixels: int
    threads: int


def run_tasks(
    work: Callable[[Task, Settings], T],
    settings: Settings,
    tasks: list[Task],
    workers: Workers,
    stage: Stage,
    progress: Progress | None,
) -> Generator[tuple[Task, T | Outcome], None, None]:
    """Yield each task as it ends, with what `work` gave or the outcome of its failure.

    The work gets the `settings` with the task's own format and its share of the threads.
    """
    attempt, groups = partial(_attempt_group, work, settings), _group(tasks, workers)
    if workers.executor is None:
        results = (
            pair
            for group in groups
            for pair in zip(group.tasks, interruptible(partial(attempt, group)), strict=True)
        )
    else:
        results = _run_on(workers.executor, attempt, groups, workers)
    if progress:
        progress(stage, 0, len(tasks))
    with closing(results):
        for finished, result in enumerate(results, 1):
            if progress:
                progress(stage, finished, len(tasks))
            yield result


def _attempt_group(
    work: Callable[[Task, Settings], T], settings: Settings, group: _Group
) -> list[T | Outcome]:
    results: list[T | Outcome] = []
    for task in group.tasks:
        raise_if_abandoned()
        try:
            with limit(group.threads):
                results.append(
                    work(task, replace(settings, format=task.format, jobs=group.threads))
                )
        except Exception as error:  # Whatever is wrong with one file, the others go on.
            results.append(Outcome.of_exception(task.path, error))
    return results


def _run_on(
    executor: Executor,
    attempt: Callable[[_Group], list[T | Outcome]],
    groups: Iterator[_Group],
    workers: Workers,
) -> Generator[tuple[Task, T | Outcome], None, None]:
    from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, wait

    waiting = deque(groups)
    running: dict[Future[list[T | Outcome]], _Group] = {}
    results: list[tuple[Task, T | Outcome]] = []
    try:
        while waiting or running or results:
            while waiting and _has_room(waiting[0], running.values(), workers):
                group = waiting.popleft()
                # Bound beforehand, because Dask looks into and rebuilds the arguments it is given.
                running[executor.submit(partial(attempt, group))] = group
            yield from results  # Submitting first keeps the workers busy while the caller saves.
            results = []
            for future in wait(running, POLL_SECONDS, FIRST_COMPLETED).done:
                group = running.pop(future)
                error = future.exception()
                if isinstance(error, Exception) and not isinstance(error, BrokenExecutor):
                    # These files crashed their worker. A cluster has others for the rest.
                    results += [
                        (task, Outcome.of_exception(task.path, error)) for task in group.tasks
                    ]
                else:
                    results += zip(group.tasks, future.result(), strict=True)
            if running and not results and workers.check:
                workers.check()
    except (BrokenExecutor, CancelledError) as error:
        raise WorkersLost("the workers stopped before the end") from error
    finally:
        for future in running:
            future.cancel()


def _pixel_budget(workers: Workers) -> int:
    return max(MIN_PIXELS_IN_FLIGHT, workers.threads * PIXELS_PER_THREAD)


def _group(tasks: list[Task], workers: Workers) -> Iterator[_Group]:
    most_files = len(tasks) // (workers.threads * GROUPS_PER_THREAD)
    members: list[Task] = []
    pixels = 0
    for task, following in zip(tasks, [*tasks[1:], None], strict=False):
        members.append(task)
        pixels += task.pixels
        if following and pixels + following.pixels <= GROUP_PIXELS and len(members) < most_files:
            continue
        # When few files run at once, because they are few or huge, each gets several threads.
        at_once = max(1, min(len(tasks), _pixel_budget(workers) // max(pixels, 1)))
        yield _Group(members, pixels, max(1, workers.threads // at_once) if workers.local else 1)
        members, pixels = [], 0


def _has_room(group: _Group, running: Collection[_Group], workers: Workers) -> bool:
    if not running:
        return True
    groups = [*running, group]
    threads = sum(group.threads for group in groups)
    # The executor limits calls, not threads, so extra groups may queue only if each uses one.
    depth = QUEUE_DEPTH if workers.queues and threads == len(groups) else 1
    pixels = sum(group.pixels for group in groups)
    return threads <= workers.threads * depth and pixels <= _pixel_budget(workers)
