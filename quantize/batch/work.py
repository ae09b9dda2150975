"""The work on one file, as a thread, a process or another machine does it.

It writes nothing. The bytes go back to the caller, so that work which was abandoned, done twice or
done on another machine cannot leave a file behind or in the wrong place.
"""

from __future__ import annotations

import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from quantize.batch.outcome import NOT_SMALLER, REDUCED, Outcome
from quantize.batch.planning.earlier import looks_quantized
from quantize.batch.planning.inputs import Task
from quantize.errors import BudgetMissed
from quantize.jit.threads import limit
from quantize.job import ResolvedOptions, read_job
from quantize.palette import Palette
from quantize.pipeline import reduce, run
from quantize.result import Result

if TYPE_CHECKING:
    from quantize.reports.previews import PreviewSizes

# The same pixels, written again, may take this many times fewer bytes, as unused entries go.
REPACKING_NOISE = 1.02


class Encoded(NamedTuple):
    """One input's figures, and the contents of its files."""

    outcome: Outcome
    image: bytes
    extras: dict[Path, bytes]  # The task's `extra_files`.
    layers: dict[str, bytes]  # By name.


def encode(
    options: ResolvedOptions, measure: bool, sizes: PreviewSizes | None, task: Task, threads: int
) -> Encoded:
    start = time.perf_counter()
    result = run(task.source, replace(options, format=task.format, jobs=threads))
    previews = None
    if sizes:
        from quantize.reports.previews import make_previews

        previews, measure = make_previews(result, sizes, options.for_panel), True
    result.release_source(measured=measure)  # Before encoding, to lower the peak of memory.
    image = result.encode()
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


def encode_in_place(
    options: ResolvedOptions, measure: bool, sizes: PreviewSizes | None, task: Task, threads: int
) -> Encoded | Outcome:
    """As `encode`, or why the file stays as it is."""
    if _is_reduced(task, replace(options, format=task.format, jobs=threads)):
        return Outcome(task.path, skipped=REDUCED)
    try:
        encoded = encode(options, measure, sizes, task, threads)
    except BudgetMissed as error:
        return Outcome(task.path, skipped=str(error))
    return encoded if len(encoded.image) < task.size else Outcome(task.path, skipped=NOT_SMALLER)


def _is_reduced(task: Task, options: ResolvedOptions) -> bool:
    """Whether the file may be a result of these options. Each new round would lose more of it."""
    from quantize.formats.write.gif import SIGNED_END  # Most runs need no GIF writer.

    assert isinstance(task.source, Path)
    is_too_large = task.size > (options.max_bytes or task.size)
    if task.changes_size or is_too_large or not looks_quantized(task.source, options):
        return False
    # Most GIFs are packed as well as ours, and a search still gains much. Only ours are left.
    is_searched_gif = options.seeks_size and task.format == "gif"
    if is_searched_gif and task.source.read_bytes().endswith(SIGNED_END):
        return True
    plain = replace(
        options,
        dither=None,
        dither_strength=None,
        smooth=None,
        despeckle=None,
        outline=None,
        mask=None,
    )
    if options.recolor:  # A result has these colors and the kept ones, not the matched ones.
        written = Palette([*options.recolor, *options.keep])
        plain = replace(plain.with_k(1).with_palette(written), recolor=None, for_panel=False)
    with limit(options.jobs):
        job = read_job(task.source, plain)
        lossless = reduce(job.with_k(job.options.color_count) if plain.fits_palette else job)
    if lossless.mse:
        return False
    if is_searched_gif and plain.palette is None:
        return task.source.read_bytes() == lossless.encode()
    # Another program's indexed file is packed less well than ours would be.
    return plain.palette is not None or task.size <= len(lossless.encode()) * REPACKING_NOISE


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
