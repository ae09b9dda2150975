"""The work on one file, as a thread, a process or another machine does it.

It writes nothing. The bytes go back to the caller, so that work which was abandoned, done twice or
done on another machine cannot leave a file behind or in the wrong place.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from quantize.batch.outcome import Outcome
from quantize.batch.planning.inputs import Task
from quantize.pipeline import run
from quantize.result import Result
from quantize.settings import Settings

if TYPE_CHECKING:
    from quantize.views.previews import PreviewSizes


class Encoded(NamedTuple):
    """One input's figures, and the contents of its files."""

    outcome: Outcome
    image: bytes
    extras: dict[Path, bytes]  # The task's `extra_files`.
    layers: dict[str, bytes]  # By name.


# Gives a task's result, and its file unless that is the result's own.
Produce = Callable[[Task, Settings], tuple[Result, bytes | None]]


def quantized(task: Task, settings: Settings) -> tuple[Result, None]:
    return run(task.source, settings), None


def encode(
    task: Task,
    settings: Settings,
    produce: Produce = quantized,
    measure: bool = False,
    sizes: PreviewSizes | None = None,
) -> Encoded:
    start = time.perf_counter()
    result, image = produce(task, settings)
    previews = None
    if sizes:
        from quantize.views.previews import make_previews

        inks = result.matched_colors if settings.for_panel else None
        previews = make_previews(*result.first_frames(), result.palette.rgba, sizes, inks)
    result.release_source(measured=measure)  # Before encoding, to lower the peak of memory.
    image = image or result.encode()
    extras = {}
    if task.palette_file:
        extras[task.palette_file] = result.palette.encode(task.palette_file.suffix)
    if task.outline_file:
        extras[task.outline_file] = result.outline()
    layers = dict(result.layers()) if task.layers_folder else {}

    names = ("width", "height", "frames", "palette", *("mse", "delta_e", "score") * measure)
    outcome = Outcome(
        task.path,
        task.output,
        **{name: getattr(result, name) for name in names},
        shares=result.shares.tolist() if measure else None,
        bytes_in=task.size,
        bytes_out=len(image),
        seconds=time.perf_counter() - start,
        previews=previews,
    )
    return Encoded(outcome, image, extras, layers)
