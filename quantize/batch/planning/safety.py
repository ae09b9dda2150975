"""The one check that a run destroys nothing that it reads. Every command makes it before any work.

A file that the run reads may be replaced only by its own result, and no two writes may reach one
file. `force` waives neither rule.
"""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from quantize.batch.planning.identity import (
    STREAM,
    FileId,
    Location,
    Locator,
    file_id,
    is_standard_output,
    stream_id,
)
from quantize.errors import OptionError, wrong_usage
from quantize.options import Options
from quantize.palettes.palette import Palette
from quantize.poster.layers import is_layer_name, named_like_layers
from quantize.settings import Settings

INPUT = "an input"


class Protected(NamedTuple):
    """A file that must survive the run."""

    path: Path
    role: str = INPUT  # For the message.
    unless: Callable[[Path], bool] | None = None  # Whether it may be replaced after all.


class Write(NamedTuple):
    """A file, or a folder of layers, that the run will write."""

    path: Path
    what: str  # For the message.
    result_of: Path | None = None  # The one input that it may replace.
    is_layers: bool = False


def option_files(options: Options) -> list[Protected]:
    """The files that hold the mask and the palettes."""
    files = []
    roles = {
        "the mask": options.mask,
        "the given palette": options.palette,
        "the recolor palette": options.recolor,
    }
    for role, source in roles.items():
        # A PIL image and an open file know where they came from.
        for name in (source, getattr(source, "filename", None), getattr(source, "name", None)):
            if isinstance(name, str | os.PathLike):
                files.append(Protected(Path(name), role))
                break
    return files


def refuse_standard_output(option: str, path: Path | None) -> None:
    """Only an image can go there. Anything else would mix with the printed results."""
    if path and is_standard_output(path):
        raise OptionError(
            f"{option} needs the name of a file or folder, not standard output ({path})"
        )


def check_palette_file(path: Path, settings: Settings) -> None:
    """Refuse a palette file of no known format, or one that cannot hold the given colors."""
    from quantize.palettes.files import format_of

    fit, inks = settings.fit, settings.recoloring.inks
    certain = inks.rgba if inks else fit.offered if fit.takes_all_offered else fit.kept
    with wrong_usage(path):
        format_of(path.suffix)
        if certain is not None and len(certain):
            Palette(certain).encode(path.suffix)


def check_writes(writes: list[Write], protected: Iterable[Protected]) -> None:
    """Raise `OptionError` if the writes break either rule."""
    locator = Locator()
    writes = [*writes, *_existing_layers(writes)]
    targets = [locator.real_path(write.path) for write in writes]
    _refuse_clashes(writes, targets, locator)

    replacing: dict[FileId, list[Write]] = {}
    for write, target in zip(writes, targets, strict=True):
        if identity := stream_id(sys.stdout) if write.path == STREAM else file_id(target):
            replacing.setdefault(identity, []).append(write)
    for file in protected if replacing else ():
        for write in replacing.get(_read_id(file.path), ()):
            if _is_own_result(write, file, locator) or (file.unless and file.unless(file.path)):
                continue
            name = "standard input" if file.path == STREAM else file.path
            raise OptionError(
                f"{write.what} would replace {name}, {file.role}; give another output"
            )


def _existing_layers(writes: list[Write]) -> Iterator[Write]:
    """Layers are named for colors that are not known yet, so any file so named may be reached."""
    for write in writes:
        if write.is_layers:
            yield from (Write(path, write.what) for path in named_like_layers(write.path))


def _refuse_clashes(writes: list[Write], targets: list[str], locator: Locator) -> None:
    owners: dict[Location, Write] = {}
    folders: dict[str, list[tuple[Write, str]]] = {}
    for write, target in zip(writes, targets, strict=True):
        if write.path == STREAM:
            continue
        if (owner := owners.setdefault(locator.locate(target), write)) is not write:
            raise _clash(owner, write, write.path)
        folder, name = os.path.split(target)
        folders.setdefault(folder, []).append((write, name))

    for folder, members in folders.items():
        for above in (Path(folder), *Path(folder).parents):  # No file may be where a folder is.
            if (holder := owners.get(locator.locate(above))) and not holder.is_layers:
                raise _clash(holder, members[0][0], holder.path)
        if holder := owners.get(locator.locate(folder)):
            for write, name in members:  # No other file may have a name that a layer may get.
                if is_layer_name(name) and write.what != holder.what:
                    raise _clash(holder, write, write.path)


def _clash(first: Write, second: Write, path: Path) -> OptionError:
    return OptionError(
        f"{first.what} and {second.what} would both be written to {path}; "
        "rename one, or give them different outputs"
    )


def _read_id(path: Path) -> FileId | None:
    return stream_id(sys.stdin) if path == STREAM else file_id(path)


def _is_own_result(write: Write, file: Protected, locator: Locator) -> bool:
    source = write.result_of
    if source is None or write.path == STREAM or _read_id(source) != _read_id(file.path):
        return False
    if file.path == source or file.role != INPUT:  # A mask or a palette is read before any write.
        return True
    # A second input is the same file. As a hard link it keeps the old contents; as a symbolic
    # link it would change before it is read.
    written, read = (locator.locate(locator.real_path(it)) for it in (write.path, file.path))
    return written != read
