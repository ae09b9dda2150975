"""An executor on a Dask cluster, handed over only once its workers can do the job."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import quantize
from quantize.batch.planning.inputs import Task
from quantize.errors import OptionError, QuantizeError, WorkersLost

# The wait for a scheduler: enough for a busy network, yet a mistyped address is soon noticed.
CONNECT_SECONDS = 3
# The wait for a first worker, which may have been started along with the command.
FIRST_WORKER_SECONDS = 10
# The wait for a new worker after the last one died. Dask restarts one within a few seconds.
NEW_WORKER_SECONDS = 30
# How often the scheduler is asked whether it has workers, while no result arrives.
CHECK_SECONDS = 1


@contextmanager
def connect(address: str, tasks: list[Task]) -> Iterator[tuple[Executor, int, Callable[[], None]]]:
    """The cluster's executor, its number of threads, and a check that it still has workers."""
    try:
        from distributed import Client
    except ImportError:
        raise QuantizeError(
            "a scheduler needs Dask; run: pip install 'quantize-image[cluster]'"
        ) from None

    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (ValueError, TypeError):
        raise OptionError(
            f"scheduler must be an address such as tcp://host:8786, not {address!r}"
        ) from None
    except OSError:
        raise QuantizeError(
            f"no Dask scheduler answers at {address}; check the address, or run `dask scheduler`"
        ) from None

    with client:
        _check_workers(client, address, tasks)
        threads = sum(client.nthreads().values())
        yield client.get_executor(pure=False), max(threads, 1), _Watchdog(client, address)


class _Watchdog:
    """Raises once the cluster has had no worker for too long, since Dask would wait forever."""

    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address
        self._checked = time.monotonic()
        self._checks_without_workers = 0

    def __call__(self) -> None:
        if time.monotonic() - self._checked < CHECK_SECONDS:
            return
        self._checked = time.monotonic()
        try:
            has_workers = bool(self._client.nthreads())
        except Exception as error:  # Dask has several kinds for a scheduler that is gone.
            raise WorkersLost(f"the scheduler at {self._address} stopped answering") from error
        self._checks_without_workers = 0 if has_workers else self._checks_without_workers + 1
        if self._checks_without_workers * CHECK_SECONDS >= NEW_WORKER_SECONDS:
            raise WorkersLost(f"{self._address} has had no worker for {NEW_WORKER_SECONDS} seconds")


def _check_workers(client: Any, address: str, tasks: list[Task]) -> None:
    try:
        client.wait_for_workers(1, timeout=FIRST_WORKER_SECONDS)
    except TimeoutError:
        raise QuantizeError(f"{address} has no workers; run `dask worker {address}`") from None

    # One file of each folder is enough to show a missing mount.
    sources = (task.source if isinstance(task.source, list) else [task.source] for task in tasks)
    files = [file for listed in sources for file in listed if isinstance(file, Path)]
    samples = list({file.parent: file for file in files}.values())
    answers = client.run(_obstacle, quantize.__version__, samples, on_error="return")
    for worker, answer in answers.items():
        if isinstance(answer, BaseException):
            answer = f"cannot run quantize ({answer}); install quantize-image there"
        if answer:
            raise QuantizeError(f"worker {worker} {answer}")


def _obstacle(version: str, files: list[Path]) -> str | None:
    """What keeps this worker from giving the same bytes as the caller, if anything."""
    if quantize.__version__ != version:
        return f"has quantize {quantize.__version__}; install {version} there"
    for file in files:
        if not file.is_file():
            return f"cannot see {file}; share the inputs at the same path on every machine"
    return None
