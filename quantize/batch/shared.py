"""One palette for many images, fitted to their merged histograms."""

from collections.abc import Iterable
from contextlib import closing
from functools import partial
from pathlib import Path

from quantize.batch.executors.schedule import Progress, run_tasks
from quantize.batch.executors.workers import Placement, Workers
from quantize.batch.extract import palette_of, palette_settings, survey
from quantize.batch.outcome import Outcome
from quantize.batch.planning.inputs import Plan, Task, as_paths, tasks_of
from quantize.batch.planning.plan import plan_palette
from quantize.fitting.extraction.merging import MergedHistogram
from quantize.jit.threads import interruptible
from quantize.options import Options
from quantize.options.keywords import PathLike
from quantize.palettes.palette import Palette
from quantize.settings import Settings


def fit_shared_palette(
    plan: Plan,
    settings: Settings,
    workers: Workers,
    progress: Progress | None,
    with_clear: bool,
    ignore_background: bool = False,
) -> tuple[Palette | None, Plan]:
    """The palette, if any image could be read, and the plan with the failures filled in."""
    total: MergedHistogram | None = None
    failures: dict[int, Outcome] = {}
    work = partial(_survey, ignore_background)
    with closing(run_tasks(work, settings, tasks_of(plan), workers, "survey", progress)) as results:
        for task, found in results:
            if isinstance(found, Outcome):
                failures[id(task)] = found
            else:
                total = found if total is None else total.merge(found)
    palette = (
        None if total is None else interruptible(partial(palette_of, total, settings, with_clear))
    )
    return palette, [failures.get(id(item), item) for item in plan]


def palette_of_files(
    inputs: Iterable[PathLike],
    options: Options,
    progress: Progress | None,
    output: Path | None,
    ignore_background: bool,
) -> tuple[Palette | None, list[Outcome]]:
    """The one palette of the inputs, and those that failed. The caller saves it to `output`."""
    settings = interruptible(partial(palette_settings, options))
    plan = plan_palette(as_paths(inputs), options, settings, output)
    with Placement(options.jobs, scheduler=options.scheduler).open(tasks_of(plan)) as workers:
        palette, plan = fit_shared_palette(
            plan, settings, workers, progress, with_clear=False, ignore_background=ignore_background
        )
    written = palette and settings.recoloring.palette_for(palette.rgba, palette.shares)
    return written, [item for item in plan if isinstance(item, Outcome) and item.error]


def _survey(ignore_background: bool, task: Task, settings: Settings) -> MergedHistogram:
    return survey(task.source, settings, ignore_background)
