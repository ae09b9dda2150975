"""`quantize_files`: plan, do the work, save the results. One file goes the same way as many."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Unpack

from quantize.batch.executors.schedule import Progress, run_tasks
from quantize.batch.executors.workers import RUN_AGAIN, Placement, Workers
from quantize.batch.outcome import Outcome
from quantize.batch.planning.identity import STREAM
from quantize.batch.planning.inputs import Plan, Task, as_paths, tasks_of
from quantize.batch.planning.plan import folders_written, make_plan, output_format
from quantize.batch.planning.safety import check_palette_file, refuse_standard_output
from quantize.batch.saving import keeps, mismatch, outcome_without_work, save, write_unless_dry
from quantize.batch.work import Encoded, encode
from quantize.errors import OptionError
from quantize.jit.threads import interruptible
from quantize.options import Options
from quantize.options.keywords import ColorCount, FileKeywords, PathLike
from quantize.resolving import resolve, with_palette
from quantize.settings import Settings
from quantize.write.files import holds_other, remove_temporary_files

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from quantize.batch.report import Report


def quantize_files(
    paths: PathLike | Iterable[PathLike],
    output: PathLike | None = None,
    *,
    executor: Executor | None = None,
    processes: bool = False,
    measure: bool = True,
    progress: Progress | None = None,
    k: ColorCount | None = None,
    **keywords: Unpack[FileKeywords],
) -> Generator[Outcome, None, None]:
    """Quantize files and folders, yielding an `Outcome` for each file in input order.

    With `animate`, they are joined in natural order (2 before 10) into one animation.
    The keywords are the command's options. The call itself checks them and plans the outputs,
    raising `OptionError` on a mistake; the work is done as the result is iterated.
    Files are written only during the iteration, so none appears after it is stopped.
    """
    options = Options.of(keywords, FileKeywords, k=k, output=output)
    inputs = as_paths(paths, repeats=options.animate)
    if options.animate and not inputs:
        raise OptionError("animate has no inputs to join; give files or a folder")
    if output is None and inputs == [STREAM] and not options.in_place:
        options = replace(options, output="-")
    for name in ("save_palette", "layers", "report"):
        refuse_standard_output(name.replace("_", "-"), getattr(options, name))
    refuse_standard_output("outline", options.outline_file)
    options = replace(options, format=output_format(inputs, options))
    if executor is not None and options.scheduler is not None:
        raise OptionError("executor and scheduler each say where to run; give one of them")
    placement = Placement(options.jobs, executor, options.scheduler, processes)
    settings = interruptible(partial(resolve, options))
    if options.save_palette:
        check_palette_file(options.save_palette, settings)
    plan = make_plan(inputs, options, settings)
    run = partial(_run, plan, options, settings, placement, measure, progress)
    if options.report is None:
        return run(None)

    from quantize.batch.report import Report

    report = Report(options.report, plan, options)
    return report.record(run(report))


def resume_advice(force: bool, skip_existing: bool, in_place: bool) -> str:
    """How to finish a run that stopped early."""
    if skip_existing or in_place:
        return f"{RUN_AGAIN} to resume"
    if force:  # Skipping would keep the very files that were to be replaced.
        return f"{RUN_AGAIN}, which redoes every file"
    return f"{RUN_AGAIN} with --skip-existing"


def _run(
    plan: Plan,
    options: Options,
    settings: Settings,
    placement: Placement,
    measure: bool,
    progress: Progress | None,
    report: Report | None,
) -> Generator[Outcome, None, None]:
    advice = resume_advice(options.force, options.skip_existing, options.in_place)
    if not options.dry_run:
        for folder in folders_written(plan, options):
            remove_temporary_files(folder)
    with placement.open(tasks_of(plan), advice) as workers:
        if options.shared_palette:
            settings, plan = _share_palette(plan, options, settings, workers, progress)

        def settled(task: Task) -> Task | Outcome:
            needs_figures = report is not None and not report.knows(task)
            return outcome_without_work(task, options, needs_figures) or task

        plan = [settled(item) if isinstance(item, Task) else item for item in plan]
        work = partial(encode, measure=measure)
        if report:
            work = partial(encode, measure=True, sizes=report.preview_sizes)
        if options.in_place:
            from quantize.batch.in_place.work import replacement

            work = partial(work, produce=partial(replacement, strip=options.strip))
        results = run_tasks(work, settings, tasks_of(plan), workers, "quantize", progress)
        with closing(results):
            yield from _saved_in_order(plan, results, options)


def _share_palette(
    plan: Plan, options: Options, settings: Settings, workers: Workers, progress: Progress | None
) -> tuple[Settings, Plan]:
    """Fit and save the one palette. Returns settings that use it, and the plan with failures."""
    from quantize.batch.shared import fit_shared_palette

    palette = settings.palette
    if not settings.fit.takes_all_offered:
        # Inputs whose outputs exist count too, so that a resumed run gets the same palette.
        palette, plan = fit_shared_palette(plan, settings, workers, progress, with_clear=True)
    if palette is None:
        return settings, plan
    written = settings.recoloring.palette_for(palette.rgba)
    settings = with_palette(settings, palette)
    file, tasks = options.save_palette, tasks_of(plan)
    kept = [task for task in tasks if keeps(task.output, options)]
    if len(kept) == len(tasks) and (file is None or keeps(file, options)):
        return settings, plan

    # The files that are kept must have this palette too. One of them is enough to tell.
    for task, result in list(run_tasks(encode, settings, kept[:1], workers, "quantize", None)):
        if isinstance(result, Encoded) and holds_other(task.output, result.image):
            raise mismatch(task.output)
    if file:
        data = written.encode(file.suffix)
        if options.skip_existing and holds_other(file, data):
            raise mismatch(file)
        write_unless_dry(file, data, options, options.force)
    return settings, plan


def _saved_in_order(
    plan: Plan, results: Iterator[tuple[Task, Encoded | Outcome]], options: Options
) -> Iterator[Outcome]:
    """Save each result as it arrives, and yield the outcomes in the order of the plan."""
    arrived: dict[int, Outcome] = {}
    for item in plan:
        while isinstance(item, Task) and id(item) not in arrived:
            task, result = next(results)
            arrived[id(task)] = (
                result if isinstance(result, Outcome) else save(task, result, options)
            )
        yield arrived.pop(id(item)) if isinstance(item, Task) else item
