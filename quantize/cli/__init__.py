"""The command line: parse, call the library, print."""

import gc
import os
import sys
import threading
from typing import NoReturn

INTERRUPTED = 130  # As shells report SIGINT.
# New objects between garbage collections. At Python's 700, they take a tenth of a compilation.
OBJECTS_BETWEEN_COLLECTIONS = 100_000


def main() -> NoReturn:
    """The `quantize` command. Whatever affects the whole process is set here, and only here."""
    # Imports make many objects and no garbage, so looking for some only slows the start.
    gc.disable()
    # OpenBLAS starts a thread a core as NumPy loads, which takes time and would exceed --jobs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for name in ("stdin", "stdout", "stderr"):
        # Python sets a stream to None if the process was started without it.
        stream = getattr(sys, name) or open(os.devnull, "r+")  # noqa: PTH123, SIM115
        stream.reconfigure(errors="backslashreplace")
        setattr(sys, name, stream)

    try:
        from quantize.cli.app import run

        status = run(loaded=_after_imports)
    except KeyboardInterrupt:
        status = INTERRUPTED
    try:
        print(end="", flush=True)
    except OSError:  # `run` has reported it. Python would do so again when it flushes at exit.
        sys.stdout = None
    if status != 0 and threading.active_count() > 1:
        # Abandoned work may be inside LLVM, which an orderly exit would tear down around it.
        os._exit(status)
    gc.freeze()  # Saves the time of a garbage collection at exit.
    sys.exit(status)


def _after_imports(max_pixels: int) -> None:
    from quantize.batch.executors.process import set_up_process
    from quantize.choices import DEFAULT_MAX_PIXELS

    # Pillow allows an AVIF half of its limit. Above that, it guards images that lie inside others.
    set_up_process(pillow_limit=2 * max(max_pixels, DEFAULT_MAX_PIXELS))
    gc.freeze()
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    gc.enable()
