"""The work on one file, as a thread, a process or another machine does it.

It writes nothing. The bytes go back to the caller, so that work which was abandoned, done twice or
done on another machine cannot leave a file behind or in the wrong place.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import replace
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


# Gives a task's result, and the bytes to write if they are not those of `Result.encode`.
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

    outcome = Outcome(
        task.path,
        task.output,
        width=result.width,
        height=result.height,
        frames=result.frames,
        palette=result.palette,
        bytes_in=task.size,
        bytes_out=len(image),
        previews=previews,
    )
    if measure:
        figures = {name: getattr(result, name) for name in ("mse", "delta_e", "score")}
        outcome = replace(outcome, shares=result.shares.tolist(), **figures)
    outcome = replace(outcome, seconds=time.perf_counter() - start)
    return Encoded(outcome, image, extras, layers)
