"""The work on one file, as a thread, a process or another machine does it.

It writes nothing. The bytes go back to the caller, so that work which was abandoned, done twice or
done on another machine cannot leave a file behind or in the wrong place.
"""

from __future__ import annotations

import time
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


def encode(
    settings: Settings, measure: bool, sizes: PreviewSizes | None, task: Task, threads: int
) -> Encoded:
    start = time.perf_counter()
    result = run(task.source, replace(settings, format=task.format, jobs=threads))
    return encode_result(task, result, settings, measure, sizes, start)


def encode_result(
    task: Task,
    result: Result,
    settings: Settings,
    measure: bool,
    sizes: PreviewSizes | None,
    start: float,
    image: bytes | None = None,
) -> Encoded:
    """The task's files and figures. `image` is the result's file, if that is made already."""
    previews = None
    if sizes:
        from quantize.views.previews import make_previews

        previews, measure = make_previews(result, sizes, settings.for_panel), True
    result.release_source(measured=measure)  # Before encoding, to lower the peak of memory.
    image = image or result.encode()
    extras = {}
    if task.palette_file:
        extras[task.palette_file] = result.palette.encode(task.palette_file.suffix)
    if task.outline_file:
        extras[task.outline_file] = result.outline()
    layers = dict(result.layers()) if task.layers_folder else {}

    outcome = replace(_describe(task, result, len(image)), previews=previews)
    if measure:
        shares = [float(share) for share in result.shares]
        outcome = replace(
            outcome, shares=shares, mse=result.mse, delta_e=result.delta_e, score=result.score
        )
    return Encoded(replace(outcome, seconds=time.perf_counter() - start), image, extras, layers)


def _describe(task: Task, result: Result, size: int) -> Outcome:
    return Outcome(
        task.path,
        task.output,
        width=result.width,
        height=result.height,
        frames=result.frames,
        palette=result.palette,
        bytes_in=task.size,
        bytes_out=size,
    )
