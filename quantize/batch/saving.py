"""Write each input's files, in the caller's thread.

An image, its palette file, its outline and its layers are one set: none is written beside a member
that comes from another result.
"""

from dataclasses import replace
from functools import partial
from pathlib import Path

from quantize.batch.in_place.planning import check_replaceable
from quantize.batch.outcome import EXISTS, LARGER, Outcome, Skip
from quantize.batch.planning.identity import STREAM
from quantize.batch.planning.inputs import Task, is_file, is_folder
from quantize.batch.work import Encoded
from quantize.errors import QuantizeError
from quantize.options import Options
from quantize.poster.layers import refuse_other_layers, stale_layers, write_layers
from quantize.write.files import already_exists, holds_other, write_file


def keeps(path: Path, options: Options) -> bool:
    """Whether `path` counts as finished, and is left as it is."""
    return options.skip_existing and is_file(path)


def write_unless_dry(path: Path, data: bytes, options: Options, force: bool) -> None:
    """A dry run only refuses the file that a real one would refuse."""
    if not options.dry_run:
        write_file(path, data, force=force)
    elif not force and holds_other(path, data):
        raise already_exists(path)


def outcome_without_work(task: Task, options: Options, needs_figures: bool) -> Outcome | None:
    """The task's outcome, if what is on disk already decides it."""
    for path in (task.output, *task.extra_files):
        if is_folder(path):
            return Outcome(task.path, error=f"{path} is a folder; move it, or give another output")
    if (folder := task.layers_folder) and is_file(folder):
        problem = f"{folder} is a file; move it, or give another layers folder"
        return Outcome(task.path, error=problem)
    # Layers are named for their colors, so only the work itself tells which are missing.
    if needs_figures or task.layers_folder:
        return None
    if all(keeps(path, options) for path in (task.output, *task.extra_files)):
        return Outcome(task.path, task.output, skipped=EXISTS)
    return None


def save(task: Task, encoded: Encoded, options: Options) -> Outcome:
    try:
        return _save(task, encoded, options)
    except (QuantizeError, OSError, Skip) as error:
        return Outcome.of_exception(task.path, error)


def mismatch(path: Path) -> QuantizeError:
    return QuantizeError(
        f"{path} is not what these inputs and options give, so the missing files would not "
        "match it; use the earlier options, or --force in place of --skip-existing"
    )


def _save(task: Task, encoded: Encoded, options: Options) -> Outcome:
    outcome = encoded.outcome
    if options.in_place:
        check_replaceable(task)
    if keeps(task.output, options):
        outcome = replace(outcome, skipped=EXISTS)
    elif options.skip_if_larger and len(encoded.image) > task.size:
        return replace(outcome, skipped=LARGER)

    files = dict(encoded.extras)
    if task.output == STREAM:
        outcome = replace(outcome, data=None if options.dry_run else encoded.image)
    else:
        files[task.output] = encoded.image  # It is written last, and so marks a finished set.

    if options.skip_existing:
        missing, different = _compare(task, files, encoded.layers)
        if missing and different:
            raise mismatch(different[0])
        if task.output in different:  # The figures would not be those of the file that is kept.
            return Outcome(task.path, task.output, skipped=EXISTS)
        if not missing:
            return outcome
    elif encoded.extras or task.layers_folder or options.dry_run:
        for path, data in reversed(files.items()):
            may_replace = options.force or (options.in_place and path == task.output)
            if not may_replace and holds_other(path, data):
                raise already_exists(path)

    if options.dry_run:
        if task.layers_folder and not options.force:
            refuse_other_layers(task.layers_folder, encoded.layers)
        return outcome
    if task.layers_folder:
        write_layers(task.layers_folder, encoded.layers, force=options.force)
    for path, data in files.items():
        if options.in_place and path == task.output:
            write_file(path, data, force=True, last_check=partial(check_replaceable, task))
        else:
            write_file(path, data, force=options.force)
    return outcome


def _compare(
    task: Task, files: dict[Path, bytes], layers: dict[str, bytes]
) -> tuple[list[Path], list[Path]]:
    """The files of the set that are missing, and those with other contents, the image first."""
    different = [path for path, data in reversed(files.items()) if holds_other(path, data)]
    missing = [path for path in files if not is_file(path)]
    if folder := task.layers_folder:
        stale = stale_layers(folder, layers)
        if stale and task.output in different:
            return missing, different  # The image and its layers come from other options.
        if stale:
            raise mismatch(stale[0])
        different += [folder / it for it, data in layers.items() if holds_other(folder / it, data)]
        missing += [folder / name for name in layers if not is_file(folder / name)]
    return missing, different
