"""The command line: parse, call the library, print."""

import gc
import os
import sys
from typing import NoReturn

INTERRUPTED = 130
# At the default of 700, collecting takes a tenth of the time of compiling.
OBJECTS_BETWEEN_COLLECTIONS = 100_000


def main() -> NoReturn:
    """The `quantize` command. Whatever affects the whole process is set here, and only here."""
    # Imports make many objects and no garbage, so looking for some only slows the start.
    gc.disable()
    # OpenBLAS starts a thread a core as NumPy loads, which takes time and would defy --jobs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for name in ("stdin", "stdout", "stderr"):
        # A stream that was closed, as a daemon's may be, is None.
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
    except OSError:  # Already dealt with; Python would complain again as it flushes at exit.
        sys.stdout = None
    gc.freeze()  # Spares the collection at exit.
    sys.exit(status)


def _after_imports() -> None:
    from quantize.batch.silence import silence_libraries

    silence_libraries()
    gc.freeze()
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    gc.enable()
