"""`quantize_files`: plan, do the work, save the results. One file goes the same way as many."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Unpack

from quantize.batch.executors.schedule import Progress, run_tasks
from quantize.batch.executors.workers import Placement, Workers
from quantize.batch.outcome import Outcome
from quantize.batch.planning.identity import STREAM
from quantize.batch.planning.inputs import PathLike, Plan, Task, as_paths, as_patterns, tasks_of
from quantize.batch.planning.plan import folders_written, make_plan, output_format
from quantize.batch.planning.safety import option_files
from quantize.batch.saving import mismatch, outcome_without_work, save
from quantize.batch.settings import Settings, check_known_colors, named_path, resume_advice
from quantize.batch.work import Encoded, encode
from quantize.errors import OptionError
from quantize.jit.threads import interruptible
from quantize.options import ColorCount, Keywords, Options
from quantize.resolving import ResolvedOptions, resolve
from quantize.write.files import holds_other, remove_temporary_files

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from quantize.batch.report import Report


def quantize_files(
    paths: PathLike | Iterable[PathLike],
    output: PathLike | None = None,
    *,
    save_palette: PathLike | None = None,
    layers: PathLike | None = None,
    report: PathLike | None = None,
    in_place: bool = False,
    strip: bool = False,
    dry_run: bool = False,
    force: bool = False,
    skip_existing: bool = False,
    skip_if_larger: bool = False,
    recursive: bool = False,
    exclude: str | Iterable[str] | None = None,
    shared_palette: bool = False,
    animate: bool = False,
    scheduler: str | None = None,
    executor: Executor | None = None,
    processes: bool = False,
    measure: bool = True,
    progress: Progress | None = None,
    k: ColorCount | None = None,
    **keywords: Unpack[Keywords],
) -> Generator[Outcome, None, None]:
    """Quantize files and folders, yielding an `Outcome` for each file in input order.

    With `animate`, they are joined in natural order (2 before 10) into one animation.
    Other keywords are those of `quantize`. The call itself checks them and plans the outputs,
    raising `OptionError` on a mistake; the work is done as the result is iterated.
    Files are written only during the iteration, so none appears after it is stopped.
    """
    inputs = as_paths(paths, repeats=animate)
    if animate and not inputs:
        raise OptionError("animate has no inputs to join; give files or a folder")
    if output is None and inputs == [STREAM] and not in_place:
        output = STREAM
    given = Options.of(k=k, **keywords)
    settings = Settings(
        output=None if output is None else str(output),
        save_palette=named_path("save-palette", save_palette),
        layers=named_path("layers", layers),
        outline=named_path("outline", given.outline_file),
        report=named_path("report", report),
        in_place=in_place,
        strip=strip,
        dry_run=dry_run,
        force=force,
        skip_existing=skip_existing,
        skip_if_larger=skip_if_larger,
        recursive=recursive,
        exclude=as_patterns(exclude),
        shared_palette=shared_palette,
        animate=animate,
        measure=measure,
    )
    given = replace(given, format=output_format(inputs, settings, given))
    settings.check(given)
    if in_place and given.resize is not None and given.fit != "cover":
        given = replace(given, fit="scale-down")
    placement = Placement(given.jobs, executor, scheduler, processes)
    options = interruptible(partial(resolve, given))
    if settings.save_palette:
        check_known_colors(options, settings.save_palette)
    plan = make_plan(inputs, settings, options, option_files(given))
    if settings.report is None:
        return _run(plan, settings, options, placement, progress, None)

    from quantize.batch.report import Report

    page = Report(settings.report, plan, settings, given)
    return page.record(_run(plan, settings, options, placement, progress, page))


def _run(
    plan: Plan,
    settings: Settings,
    options: ResolvedOptions,
    placement: Placement,
    progress: Progress | None,
    report: Report | None,
) -> Generator[Outcome, None, None]:
    advice = resume_advice(settings.force, settings.skip_existing, settings.in_place)
    if not settings.dry_run:
        for folder in folders_written(plan, settings):
            remove_temporary_files(folder)
    with placement.open(tasks_of(plan), advice) as workers:
        if settings.shared_palette:
            options, plan = _share_palette(plan, settings, options, workers, progress)

        def settled(task: Task) -> Task | Outcome:
            needs_figures = report is not None and not report.knows(task)
            return outcome_without_work(task, settings, needs_figures) or task

        plan = [settled(item) if isinstance(item, Task) else item for item in plan]
        sizes = report.preview_sizes if report else None
        work = partial(encode, options, settings.measure, sizes)
        if settings.in_place:
            from quantize.batch.in_place.work import encode_in_place

            work = partial(encode_in_place, options, settings.strip, settings.measure, sizes)
        with closing(run_tasks(work, tasks_of(plan), workers, "quantize", progress)) as results:
            yield from _saved_in_order(plan, results, settings)


def _share_palette(
    plan: Plan,
    settings: Settings,
    options: ResolvedOptions,
    workers: Workers,
    progress: Progress | None,
) -> tuple[ResolvedOptions, Plan]:
    """Fit and save the one palette. Returns options that use it, and the plan with any failures."""
    from quantize.batch.shared import fit_shared_palette

    palette = options.palette
    if options.fits_palette:
        # Inputs whose outputs exist count too, so that a resumed run gets the same palette.
        palette, plan = fit_shared_palette(plan, options, workers, progress, with_clear=True)
    if palette is None:
        return options, plan
    written = options.recoloring.palette_for(palette.rgba)
    options = replace(options.with_palette(palette), recolor=options.recolor and written)
    file, tasks = settings.save_palette, tasks_of(plan)
    kept = [task for task in tasks if settings.keeps(task.output)]
    if len(kept) == len(tasks) and (file is None or settings.keeps(file)):
        return options, plan

    # The files that are kept must have this palette too. One of them is enough to tell.
    work = partial(encode, options, False, None)
    for task, result in list(run_tasks(work, kept[:1], workers, "quantize", None)):
        if isinstance(result, Encoded) and holds_other(task.output, result.image):
            raise mismatch(task.output)
    if file:
        data = written.encode(file.suffix)
        if settings.skip_existing and holds_other(file, data):
            raise mismatch(file)
        settings.write(file, data, settings.force)
    return options, plan


def _saved_in_order(
    plan: Plan, results: Iterator[tuple[Task, Encoded | Outcome]], settings: Settings
) -> Iterator[Outcome]:
    """Save each result as it arrives, and yield the outcomes in the order of the plan."""
    arrived: dict[int, Outcome] = {}
    for item in plan:
        while isinstance(item, Task) and id(item) not in arrived:
            task, result = next(results)
            arrived[id(task)] = (
                result if isinstance(result, Outcome) else save(task, result, settings)
            )
        yield arrived.pop(id(item)) if isinstance(item, Task) else item
