"""What stderr shows on a terminal while the work goes on."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from shutil import get_terminal_size

from quantize import jit
from quantize.cli.terminal import ERASE_LINE, FAINT, has_color, say, styled
from quantize.progress import listening

# The least time between two drawings of the bar: faster than the eye reads, and cheap.
REDRAW_SECONDS = 0.1
# In columns. With its figures, the bar then fits a terminal of 80.
BAR_WIDTH = 30
COMPILING = "Compiling for this machine; later runs will not wait for this."


class Bar:
    """Draws one line with the count, the rate and the time left: of files, or of one's frames."""

    def __init__(self) -> None:
        self._started = self._drawn = 0.0
        self._stage, self._first, self._latest, self._counts_files = "", 0, 0, False

    def __call__(self, stage: str, finished: int, total: int) -> None:
        """The progress callback of a batch."""
        self._counts_files = total > 1
        if self._counts_files:
            self._update(stage, finished, total, "files")

    def frames(self, stage: str, finished: int, total: int | None) -> None:
        """The listener to the work on one input."""
        if not self._counts_files and total and total > 1:
            self._update(stage, finished, total, "frames")

    def _update(self, stage: str, finished: int, total: int, unit: str) -> None:
        now = time.monotonic()
        is_new = stage != self._stage or finished < self._latest  # A stage may be run again.
        self._latest = finished
        if is_new:
            self._stage, self._first, self._started = stage, finished, now
        elif now - self._drawn < REDRAW_SECONDS:
            return
        self._drawn = now
        figures = f"{finished:,}/{total:,}"
        if finished > self._first:
            rate = (finished - self._first) / (now - self._started)
            minutes, seconds = divmod(round((total - finished) / rate), 60)
            figures += f"  {rate:,.1f} {unit}/s  {minutes}:{seconds:02} left"
        # A line that wraps cannot be erased, so the bar shrinks on a narrow terminal.
        room = get_terminal_size().columns - len(f"{stage}    {figures} ")
        width = max(0, min(BAR_WIDTH, room))
        filled = width * finished // total
        bar = "━" * filled + styled("─" * (width - filled), FAINT, sys.stderr)
        print(f"{ERASE_LINE}{stage}  {bar}  {figures}", end="", file=sys.stderr, flush=True)

    def erase(self) -> None:
        print(ERASE_LINE, end="", file=sys.stderr, flush=True)


@contextmanager
def showing_progress(quiet: bool) -> Iterator[Bar | None]:
    """Say once that kernels are being compiled, and give a bar if the terminal can redraw it."""
    if quiet or not sys.stderr.isatty():
        yield None
        return

    unsaid = iter([COMPILING])  # Threads may compile at once; only one of them gets the line.

    def announce() -> None:
        for line in unsaid:
            say(styled(line, FAINT, sys.stderr))

    bar = Bar() if has_color(sys.stderr) else None
    jit.on_compile.append(announce)
    try:
        with listening(bar.frames) if bar else nullcontext():
            yield bar
    finally:
        jit.on_compile.remove(announce)
        if bar:
            bar.erase()
