"""An executor on a Dask cluster, handed over only once its workers can do the job."""

from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import quantize
from quantize.batch.inputs import Task
from quantize.errors import OptionError, QuantizeError

# Long enough for a busy network, short enough that a mistyped address is soon noticed.
CONNECT_SECONDS = 3
# Workers that were started along with the command need a moment to register.
WORKER_SECONDS = 10


@contextmanager
def connect(address: str, tasks: list[Task]) -> Iterator[tuple[Executor, int]]:
    """The cluster's executor, and the number of threads that its workers have."""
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
        yield client.get_executor(pure=False), sum(client.nthreads().values())


def _check_workers(client: Any, address: str, tasks: list[Task]) -> None:
    try:
        client.wait_for_workers(1, timeout=WORKER_SECONDS)
    except TimeoutError:
        raise QuantizeError(f"{address} has no workers; run `dask worker {address}`") from None

    # One file of each folder is enough to show a missing mount.
    files = [task.source for task in tasks if isinstance(task.source, Path)]
    samples = list({file.parent: file for file in files}.values())
    answers = client.run(_complaint, quantize.__version__, samples, on_error="return")
    for worker, answer in answers.items():
        if isinstance(answer, BaseException):
            answer = f"cannot run quantize ({answer}); install quantize-image there"
        if answer:
            raise QuantizeError(f"worker {worker} {answer}")


def _complaint(version: str, files: list[Path]) -> str | None:
    """What keeps this worker from giving the same bytes as the caller, if anything."""
    if quantize.__version__ != version:
        return f"has quantize {quantize.__version__}; install {version} there"
    for file in files:
        if not file.is_file():
            return f"cannot see {file}; share the files at the same path on every machine"
    return None
