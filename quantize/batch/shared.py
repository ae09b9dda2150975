"""One palette for many images, fitted to their merged histograms."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from quantize.batch.executors.schedule import Progress, run_tasks
from quantize.batch.executors.workers import Placement, Workers
from quantize.batch.extract import palette_of, survey
from quantize.batch.outcome import Outcome
from quantize.batch.planning.earlier import extras_in
from quantize.batch.planning.inputs import (
    PathLike,
    Plan,
    Scanner,
    Task,
    as_paths,
    as_patterns,
    input_of,
    tasks_of,
)
from quantize.batch.planning.safety import Protected, Write, check_writes, option_files
from quantize.batch.settings import check_known_colors
from quantize.errors import OptionError
from quantize.fitting.extraction.merging import MergedHistogram
from quantize.jit.threads import interruptible
from quantize.options import Options
from quantize.palettes.palette import Palette
from quantize.resolving import ResolvedOptions, resolve


def fit_shared_palette(
    plan: Plan,
    options: ResolvedOptions,
    workers: Workers,
    progress: Progress | None,
    with_clear: bool,
    ignore_background: bool = False,
) -> tuple[Palette | None, Plan]:
    """The palette, if any image could be read, and the plan with the failures filled in."""
    total: MergedHistogram | None = None
    failures: dict[int, Outcome] = {}
    work = partial(_survey, options, ignore_background)
    with closing(run_tasks(work, tasks_of(plan), workers, "survey", progress)) as results:
        for task, found in results:
            if isinstance(found, Outcome):
                failures[id(task)] = found
            else:
                total = found if total is None else total.merge(found)
    palette = (
        None if total is None else interruptible(partial(palette_of, total, options, with_clear))
    )
    return palette, [failures.get(id(item), item) for item in plan]


def palette_of_files(
    inputs: Iterable[PathLike],
    given: Options,
    recursive: bool,
    exclude: Iterable[str] | None,
    scheduler: str | None,
    progress: Progress | None,
    output: Path | None,
    ignore_background: bool,
) -> tuple[Palette | None, list[Outcome]]:
    """The one palette of the inputs, and those that failed. The caller saves it to `output`."""
    protected = option_files(given)
    # No image is written, so no format's limits apply. PNG has none.
    options = interruptible(partial(resolve, replace(given, format="png")))
    scanner = Scanner(recursive, extras_in(output), exclude=as_patterns(exclude))
    plan = list(scanner.find(as_paths(inputs), options))
    if all(isinstance(item, Outcome) and item.skipped for item in plan):
        raise OptionError("every input is excluded, so there are no colors to list; exclude less")
    if output:
        check_known_colors(options, output)
        protected += [Protected(input_of(item)) for item in plan]
        check_writes([Write(output, "the palette")], protected)
    with Placement(options.jobs, scheduler=scheduler).open(tasks_of(plan)) as workers:
        palette, plan = fit_shared_palette(
            plan, options, workers, progress, with_clear=False, ignore_background=ignore_background
        )
    written = palette and options.recoloring.palette_for(palette.rgba, palette.shares)
    return written, [item for item in plan if isinstance(item, Outcome) and item.error]


def _survey(
    options: ResolvedOptions, ignore_background: bool, task: Task, threads: int
) -> MergedHistogram:
    return survey(
        task.source, replace(options, format=task.format, jobs=threads), ignore_background
    )
