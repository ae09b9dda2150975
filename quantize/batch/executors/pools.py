"""Executors on this machine whose shutdown abandons the running work and does not wait for it."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar

from PIL import Image

from quantize.batch.executors.process import set_up_process
from quantize.jit.threads import interruptible, start_daemon

T = TypeVar("T")

_shutting_down = threading.Event()  # Set in a worker process, when its pool is shut down.


class ThreadPool(Executor):
    """A pool of daemon threads. Python's own would wait at exit, however long the work takes."""

    def __init__(self, count: int) -> None:
        self._count, self._started, self._stop = count, 0, threading.Event()
        self._queue: SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = SimpleQueue()

    def submit(self, work: Callable[..., T], /, *arguments: Any, **keywords: Any) -> Future[T]:
        future: Future[T] = Future()
        self._queue.put((future, partial(work, *arguments, **keywords)))
        if self._started < self._count:
            self._started += 1
            start_daemon(self._serve, self._stop)
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._stop.set()
        for _ in range(self._started):
            self._queue.put(None)

    def _serve(self) -> None:
        for future, work in iter(self._queue.get, None):
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(work())
                except BaseException as error:
                    future.set_exception(error)


class ProcessPool(Executor):
    """Workers are told to give up, not killed: one that dies while replying hangs Python's pool."""

    def __init__(self, count: int) -> None:
        from concurrent.futures import ProcessPoolExecutor
        from multiprocessing import get_context

        context = get_context("spawn")  # Forking a process that has threads can deadlock.
        receiver, self._sender = context.Pipe(duplex=False)
        arguments = receiver, Image.MAX_IMAGE_PIXELS
        self._pool = ProcessPoolExecutor(count, context, _set_up_worker, arguments)

    def submit(self, work: Callable[..., T], /, *arguments: Any, **keywords: Any) -> Future[T]:
        with _ctrl_c_held():
            call = partial(work, *arguments, **keywords)
            return self._pool.submit(partial(_until_shutdown, call))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        with self._sender:
            self._sender.send_bytes(b"stop")  # No worker reads it, so all of them see it.
        self._pool.shutdown(cancel_futures=True)


@contextmanager
def _ctrl_c_held() -> Iterator[None]:
    """Child processes inherit this, so Ctrl-C during their imports prints no traceback."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, ())
    try:
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _until_shutdown(work: Callable[[], T]) -> T:
    return interruptible(work, _shutting_down)


def _set_up_worker(receiver: Any, pillow_limit: int | None) -> None:
    """Leave messages and Ctrl-C to the parent, and do not outlive it if it is killed."""
    from multiprocessing import connection, parent_process

    def watch_parent() -> None:
        if parent := parent_process():
            connection.wait([receiver, parent.sentinel])
            _shutting_down.set()
            parent.join()
            os._exit(1)

    set_up_process(pillow_limit)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch_parent, daemon=True).start()
