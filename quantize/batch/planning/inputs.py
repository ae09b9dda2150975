"""From the paths that were given to the images they stand for."""

import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from quantize.batch.outcome import EXCLUDED, Outcome
from quantize.batch.planning.identity import STREAM, FileId, id_of
from quantize.choices import FormatName
from quantize.errors import OptionError, QuantizeError
from quantize.options.keywords import PathLike
from quantize.read.opening import drained
from quantize.read.reading import IMAGE_EXTENSIONS
from quantize.read.source import OpenFile
from quantize.settings import Settings, check_settings, checked_reader

# A path that is absolute, for workers elsewhere, or what a pipe gave.
Contents = Path | bytes | OpenFile


@dataclass(frozen=True)
class Task:
    """One image whose header could be read, and the files to make of it."""

    path: Path  # As the user spelled it.
    folder: Path | None  # The input folder in which it was found.
    source: Contents | list[Contents]  # Several are joined into an animation.
    size: int  # In bytes.
    pixels: int  # Over all frames, at the larger of its sizes if it is resized.
    source_format: FormatName | None
    format: FormatName  # Of the output.
    shrinks: bool = False  # Whether `resize` scales it down or crops it.
    digest: bytes | None = None  # Of the file as it was planned, if it is to be replaced in place.
    frames: tuple[Path, ...] = ()  # The files that are joined, as the user spelled them.
    output: Path = STREAM
    palette_file: Path | None = None
    layers_folder: Path | None = None
    outline_file: Path | None = None

    @property
    def extra_files(self) -> list[Path]:
        return [path for path in (self.palette_file, self.outline_file) if path]


Plan = list[Task | Outcome]  # In input order; an outcome is a file that needs no work.


def tasks_of(plan: Plan) -> list[Task]:
    return [item for item in plan if isinstance(item, Task)]


def input_of(item: Task | Outcome) -> Path:
    return item.path if isinstance(item, Task) else item.input


def as_paths(inputs: PathLike | Iterable[PathLike], repeats: bool = False) -> list[Path]:
    """One path or several as a list; each once, unless `repeats` count, as frames do."""
    names = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
    if "" in names:  # Usually an unset shell variable; Path would make it the current folder.
        raise OptionError("an input's name is empty; give a file, a folder or -")
    paths = list(map(Path, names) if repeats else dict.fromkeys(map(Path, names)))
    if STREAM in paths and len(paths) > 1:
        raise OptionError("standard input (-) must be the only input")
    return paths


def is_folder(path: Path) -> bool:
    # Unlike Path.is_dir, this does not raise for a forbidden or overlong path.
    return path != STREAM and os.path.isdir(path)  # noqa: PTH112


def is_file(path: Path) -> bool:
    return path != STREAM and os.path.isfile(path)  # noqa: PTH113 (never raises)


def read_source(path: Path) -> tuple[Contents, int]:
    """What to decode, and its size. A pipe can be read only once, so its bytes are kept."""
    if path == STREAM:
        data = drained(sys.stdin.buffer)
    elif stat.S_ISFIFO((status := path.stat()).st_mode):
        with path.open("rb") as pipe:
            data = drained(pipe)
    else:
        return path.absolute(), status.st_size
    return data, data.file.tell() if isinstance(data, OpenFile) else len(data)


def task_for(
    path: Path,
    folder: Path | None,
    source: Contents | list[Contents],
    size: int,
    settings: Settings,
) -> Task:
    """Settings that cannot apply are wrong usage, unless the input was only found in a folder."""
    try:
        with checked_reader(source, settings) as reader:
            header, geometry = reader.header, reader.geometry
        format = settings.format_for(header)
        if header.is_footage or settings.read.timing.fps:
            check_settings(settings, format)
    except OptionError as error:
        if folder:
            raise QuantizeError(str(error)) from None
        raise OptionError(f"{path}: {error}", error.options) from None
    sizes = [(header.width, header.height), *([geometry.source_size] if geometry else [])]
    pixels = max(width * height for width, height in sizes) * header.frames
    shrinks = geometry is not None and geometry.shrinks
    return Task(path, folder, source, size, pixels, header.source_format, format, shrinks)


class Scanner:
    """Finds the inputs. In a folder, it leaves out `output_folders` and whatever `is_extra`.

    The globs in `exclude` also apply to named inputs, which a shell's wildcard may have brought in.
    """

    def __init__(
        self,
        recursive: bool,
        is_extra: Callable[[Path], bool],
        output_folders: Iterable[Path] = (),
        exclude: Iterable[PathLike] = (),
    ) -> None:
        globs = (str(it).replace(os.sep, "/").removeprefix("./") for it in exclude)
        # In fnmatch, * also matches slashes. So "**/" differs only in that it may match nothing.
        self._patterns = {form for it in globs for form in (it, it.replace("**/", ""))}
        self._recursive, self._is_extra = recursive, is_extra
        self._output_folders = {
            id_of(path, path.stat()) for path in output_folders if is_folder(path)
        }
        self._left_out: set[Path] = set()  # The output folders that the scan skipped.

    def find(self, paths: list[Path], settings: Settings) -> Iterator[Task | Outcome]:
        """A task for each image under `paths`, or its failure."""
        for item, folder in self.files(paths):
            yield item if isinstance(item, Outcome) else _open(item, folder, settings)

    def files(self, paths: list[Path]) -> Iterator[tuple[Path | Outcome, Path | None]]:
        """Each file under `paths` or a failure to find some, with the input folder it lies in."""
        advice = "check the path" if self._recursive else "add --recursive to search its subfolders"
        advice += ", exclude less" * bool(self._patterns)
        for path in paths:
            is_only_folder = len(paths) == 1 and is_folder(path)  # It is what the globs search.
            steps = [] if is_only_folder else [path, *path.parents]
            if any(self._is_excluded(step, Path(path.anchor)) for step in steps):
                yield Outcome(path, skipped=EXCLUDED), None
                continue
            if not is_folder(path):
                yield path, None
                continue
            found = list(self._walk(path, path, set()))
            if not found:
                problem = QuantizeError(
                    f"no images in this folder; {advice}, or name videos one by one"
                )
                found.append(Outcome.of_exception(path, problem))
            for item in found:
                yield item, path

    def images_left_out(self) -> Iterator[Path]:
        """The images that `find` would have taken, had they not been in an output folder."""
        plain = Scanner(self._recursive, self._is_extra)
        for folder in sorted(self._left_out):
            found = plain._walk(folder, folder, set())
            yield from (item for item in found if isinstance(item, Path))

    def _is_excluded(self, path: Path, root: Path) -> bool:
        """Whether a glob matches its name or its path from `root`, or spells out `root` first."""
        if not self._patterns or not path.name:
            return False
        inside = path.relative_to(root).as_posix()
        names = {path.name, inside, f"/{inside}"}
        if is_folder(path):
            names |= {f"{name}/" for name in names}
        spelled = root.as_posix()
        patterns = [
            it.removeprefix(spelled) if it.startswith(f"{spelled}/") else it
            for it in self._patterns
        ]
        return any(fnmatchcase(name, pattern) for name in names for pattern in patterns)

    def _walk(self, folder: Path, root: Path, entered: set[FileId]) -> Iterator[Path | Outcome]:
        """The images in `folder`, which lies in the input folder `root`."""
        try:
            entered.add(id_of(folder, folder.stat()))  # Entering each once ends loops of links.
            children = sorted(folder.iterdir(), key=lambda path: path.name)
        except OSError as error:
            yield Outcome.of_exception(folder, error)
            return
        for path in children:
            if path.name.startswith(".") or self._is_excluded(path, root):
                continue
            named_as_image = path.suffix.lower() in IMAGE_EXTENSIONS
            try:
                status = path.stat()
            except OSError as error:  # A link to nothing, or to itself.
                if named_as_image:
                    yield Outcome.of_exception(path, error)
                continue
            if stat.S_ISREG(status.st_mode):
                if named_as_image and not self._is_extra(path):
                    yield path
            elif stat.S_ISDIR(status.st_mode) and self._recursive:
                if id_of(path, status) in entered or _links_back(path, root):
                    continue
                if id_of(path, status) in self._output_folders:
                    self._left_out.add(path)
                else:
                    yield from self._walk(path, root, entered)


def _open(path: Path, folder: Path | None, settings: Settings) -> Task | Outcome:
    try:
        return task_for(path, folder, *read_source(path), settings)
    except OptionError:
        raise
    except Exception as error:  # Whatever is wrong with one file, the others go on.
        return Outcome.of_exception(path, error)


def _links_back(folder: Path, root: Path) -> bool:
    """Whether this is a link to a folder inside `root`, which is scanned anyway, or above it."""
    real, root = folder.resolve(), root.resolve()
    return folder.is_symlink() and (real.is_relative_to(root) or root.is_relative_to(real))
