"""Name every file that a batch will write, before any work."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from quantize.batch.outcome import EARLIER_OUTPUT, SAME_FILE, Outcome
from quantize.batch.planning.earlier import extras_in, looks_quantized
from quantize.batch.planning.identity import STREAM, Location, Locator
from quantize.batch.planning.inputs import (
    Plan,
    Scanner,
    Task,
    input_of,
    is_file,
    is_folder,
    tasks_of,
)
from quantize.batch.planning.joining import animation_name, is_stills, joined
from quantize.batch.planning.safety import (
    Protected,
    Write,
    check_palette_file,
    check_writes,
    option_files,
)
from quantize.choices import FormatName
from quantize.errors import OptionError, wrong_usage
from quantize.options import Options
from quantize.poster.vector.markup import is_own_svg
from quantize.read.reading import IMAGE_EXTENSIONS
from quantize.settings import Settings
from quantize.write.writing import default_format, format_of_path


def is_many(paths: list[Path], animate: bool) -> bool:
    """Whether the inputs may give more than one result."""
    return not animate and (len(paths) != 1 or is_folder(paths[0]))


def output_format(paths: list[Path], options: Options) -> FormatName | None:
    """The format that every output must have, if the caller chose one."""
    if options.output == "-" and is_many(paths, options.animate):
        raise OptionError("standard output takes one image; give one file, or an output folder")
    file = _output_file(paths, options)
    return format_for(file, options.format) if file else options.format


def format_for(file: Path, given: FormatName | None) -> FormatName | None:
    """The format that the file's extension names, which must agree with a `given` one."""
    if not file.suffix:
        return given
    with wrong_usage():
        format = format_of_path(file)
    if given not in (None, format):
        raise OptionError(f"format is {given}, but {file} is {format}; give one of them")
    return format


def make_plan(paths: list[Path], options: Options, settings: Settings) -> Plan:
    """Each input with the names of its files. Raises `OptionError` if writing them is unsafe."""
    is_counted = settings.has_given_cap and not settings.fit.finds_count
    tag = f"k{settings.fit.count}" if is_counted else "quantized"
    file = _output_file(paths, options)
    given = Path(options.output) if options.output else None
    folders = {path: given or _sibling(path, tag) for path in paths if is_folder(path)}
    if options.in_place or options.animate:
        folders.clear()

    def output_of(task: Task) -> Path:
        stem = "stdin" if task.path == STREAM else task.path.stem
        if task.folder:
            inside = task.path.parent.parts[len(task.folder.parts) :]
            return folders[task.folder].joinpath(*inside, f"{stem}.{task.format}")
        if given:
            return file or given / f"{stem}.{task.format}"
        return task.path.with_name(f"{stem}-{tag}.{task.format}")

    swatches = options.save_palette
    if swatches and not options.shared_palette and is_many(paths, options.animate):
        swatches = _folder_for(swatches)
    is_extra = extras_in(swatches, options.layers)
    scanner = Scanner(options.recursive, is_extra, folders.values(), options.exclude)
    if options.animate and is_stills(paths, settings):
        name = animation_name(paths)
        format = settings.format or default_format(None, 1, is_footage=True)
        default = name.with_name(f"{name.name}-{tag}.{format}")
        output = (file or given / f"{name.name}.{format}") if given else default
        plan = joined(paths, scanner, settings, output, has_default_name=given is None)
    elif options.in_place:
        from quantize.batch.in_place.planning import plan_replacements

        plan = plan_replacements(scanner.find(paths, settings), settings, option_files(options))
    else:
        found = scanner.find(paths, settings)
        plan = [replace(it, output=output_of(it)) if isinstance(it, Task) else it for it in found]
        plan = list(_without_earlier_outputs(plan, options, settings))
    if options.layers or options.save_palette or options.outline_file:
        plan = list(_with_extras(plan, options, is_many(paths, options.animate)))
    plan = list(_without_earlier_svgs(plan))

    _refuse_obstacles(options, [None if file else given, *folders.values(), options.layers])
    protected = [
        Protected(path)
        for item in plan
        if isinstance(item, Task) or item.skipped not in (EARLIER_OUTPUT, SAME_FILE)
        for path in (isinstance(item, Task) and item.frames) or [input_of(item)]
    ]
    if options.force:  # An output folder inside an input folder may hold originals.
        is_output = partial(looks_quantized, settings=settings)
        role = "which does not look like an earlier output"
        protected += [Protected(path, role, is_output) for path in scanner.images_left_out()]
    check_writes(list(_writes(plan, options)), protected + option_files(options))
    return plan


def plan_palette(
    paths: list[Path], options: Options, settings: Settings, file: Path | None
) -> Plan:
    """The inputs of a run that makes only their one palette, to be saved to `file`."""
    scanner = Scanner(options.recursive, extras_in(file), exclude=options.exclude)
    plan = list(scanner.find(paths, settings))
    if all(isinstance(item, Outcome) and item.skipped for item in plan):
        raise OptionError("every input is excluded, so there are no colors to list; exclude less")
    if file:
        check_palette_file(file, settings)
        protected = [*option_files(options), *(Protected(input_of(item)) for item in plan)]
        check_writes([Write(file, "the palette")], protected)
    return plan


def folders_written(plan: Plan, options: Options) -> set[Path]:
    """The folders in which an earlier run of this plan may have left a temporary file."""
    files = [
        write.path / "layer" if write.is_layers else write.path
        for write in _writes(plan, options)
        if write.path != STREAM
    ]
    real_path = Locator().real_path
    return {Path(real_path(file)).parent for file in files}


def _output_file(paths: list[Path], options: Options) -> Path | None:
    """The output, if it names a file and not a folder."""
    if options.output is None or options.output.endswith(("/", os.sep)):
        return None
    path = Path(options.output)
    if path == STREAM:
        return path
    if is_folder(path):
        return None
    if not is_many(paths, options.animate):
        return path if path.suffix or path.exists() else None  # /dev/null has no extension.
    if path.suffix.lower() in (*IMAGE_EXTENSIONS, ".svg"):
        raise OptionError(f"{path} can hold only one image; give an output folder")
    return None


def _sibling(folder: Path, tag: str) -> Path:
    if folder.name in ("", ".."):
        folder = folder.resolve()
    return folder.parent / f"{folder.name}-{tag}"


def _folder_for(file: Path) -> Path:
    """With many inputs, a file option names a folder of such files: colors.gpl means colors/."""
    return file.with_suffix("")


def _without_earlier_outputs(
    plan: Plan, options: Options, settings: Settings
) -> Iterator[Task | Outcome]:
    """Skip what an earlier run made of another input, and drop a file that is named twice."""
    locate = Locator().locate
    routes = {id(task): (locate(task.path), locate(task.output)) for task in tasks_of(plan)}
    outputs: dict[Location, Path] = {}
    for task in tasks_of(plan):
        source, output = routes[id(task)]
        if source != output:
            outputs[output] = task.output

    def is_earlier_output(task: Task, output: Path) -> bool:
        has_default_name = options.output is None  # Such as a-k8.png, which few originals have.
        if options.force:  # It will be replaced, so its name and its contents must both agree.
            named_alike = os.path.abspath(task.path) == os.path.abspath(output)  # noqa: PTH100
            return has_default_name and named_alike and looks_quantized(task.path, settings)
        return has_default_name or (
            task.folder is not None and looks_quantized(task.path, settings)
        )

    seen = set()
    for item in plan:
        if isinstance(item, Outcome):
            yield item
        elif (route := routes[id(item)]) not in seen:
            seen.add(route)
            skip = route[0] in outputs and is_earlier_output(item, outputs[route[0]])
            yield Outcome(item.path, skipped=EARLIER_OUTPUT) if skip else item


def _without_earlier_svgs(plan: Plan) -> Iterator[Task | Outcome]:
    """Skip our own SVGs, which a wildcard may bring in and which would fail as inputs."""
    has_images = bool(tasks_of(plan))
    for item in plan:
        is_earlier = has_images and isinstance(item, Outcome) and is_own_svg(item.input)
        yield Outcome(input_of(item), skipped=EARLIER_OUTPUT) if is_earlier else item


def _with_extras(plan: Plan, options: Options, many: bool) -> Iterator[Task | Outcome]:
    names = _unique_names(tasks_of(plan)) if many else {}

    def own_file(given: Path | None, task: Task) -> Path | None:
        return _folder_for(given) / f"{names[task.path]}{given.suffix}" if given and many else given

    for item in plan:
        if isinstance(item, Outcome):
            yield item
            continue
        yield replace(
            item,
            palette_file=None if options.shared_palette else own_file(options.save_palette, item),
            outline_file=own_file(options.outline_file, item),
            layers_folder=options.layers and options.layers / names.get(item.path, ""),
        )


def _unique_names(tasks: list[Task]) -> dict[Path, Path]:
    """Each input's path from their common folder, with its extension only if two would clash."""
    if not tasks:
        return {}
    absolute = {task.path: Path(os.path.normpath(task.path.absolute())) for task in tasks}
    top = os.path.commonpath({path.parent for path in absolute.values()})
    names = {path: full.relative_to(top) for path, full in absolute.items()}
    uses = Counter(name.with_suffix("") for name in names.values())
    return {
        path: name if uses[name.with_suffix("")] > 1 else name.with_suffix("")
        for path, name in names.items()
    }


def _writes(plan: Plan, options: Options) -> Iterator[Write]:
    if options.report:
        yield Write(options.report, "the report")
    if options.shared_palette and options.save_palette:
        yield Write(options.save_palette, "the palette")
    for task in tasks_of(plan):
        if task.frames:
            yield Write(task.output, "the animation")
        else:
            yield Write(task.output, f"the result of {task.path}", result_of=task.path)
        if task.palette_file:
            yield Write(task.palette_file, f"the palette of {task.path}")
        if task.outline_file:
            yield Write(task.outline_file, f"the outline of {task.path}")
        if task.layers_folder:
            yield Write(task.layers_folder, f"the layers of {task.path}", is_layers=True)


def _refuse_obstacles(options: Options, folders: list[Path | None]) -> None:
    """Refuse a file where a folder must be, or the reverse, which would fail after all the work."""
    for folder in folders:
        if folder and is_file(folder):
            raise OptionError(f"{folder} is a file, where a folder is needed; give another output")
    if options.report and is_folder(options.report):
        raise OptionError(f"{options.report} is a folder; give the report another name")
