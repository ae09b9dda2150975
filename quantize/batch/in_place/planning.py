"""Which inputs may be replaced, as far as that is known without decoding them."""

import os
import stat
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from quantize.batch.outcome import SAME_FILE, Outcome, Skip
from quantize.batch.planning.identity import Location, Locator
from quantize.batch.planning.inputs import Plan, Task, is_file
from quantize.batch.planning.safety import Protected
from quantize.errors import OptionError
from quantize.settings import Settings
from quantize.write.writing import FORMATS

OTHER_FORMAT = "its result would be in another format"
LINKED = "it lies in a linked folder; name that folder to include it"
LINK = "it is a symbolic link; name it to replace its target"
IN_USE = "it is the mask or the palette"
FITS = "it fits already"
READ_ONLY = "it is read-only"
CHANGED = "it changed during the run"


def plan_replacements(
    found: Iterable[Task | Outcome], settings: Settings, option_files: list[Protected]
) -> Plan:
    """The plan in which each input is its own output, or is skipped."""
    locator = Locator()

    def place_of(path: Path) -> Location:
        return locator.locate(locator.real_path(path))

    in_use = {place_of(file.path) for file in option_files}
    planned: set[Location] = set()
    # Unless other colors are asked for, nothing that fits scores better than the file itself.
    asks_colors = settings.has_given_cap or settings.palette or settings.read.background
    good_size = 0 if asks_colors else settings.max_bytes or 0

    def plan(task: Task) -> Task:
        if not is_file(task.path):
            raise OptionError(
                f"in-place replaces files, and {task.path} is not one; give an output"
            )
        format, place = task.source_format, place_of(task.path)
        # The name must agree too: many a camera's raw file is a TIFF inside.
        is_plain = format is not None and task.path.suffix.lower() in FORMATS[format].extensions
        if not format or not is_plain or settings.format not in (None, format):
            raise Skip(OTHER_FORMAT)
        if task.folder and not task.path.parent.resolve().is_relative_to(task.folder.resolve()):
            raise Skip(LINKED)
        if task.folder and task.path.is_symlink():  # Its target may be excluded, or lie outside.
            raise Skip(LINK)
        if place in planned:
            raise Skip(SAME_FILE)
        if place in in_use:
            raise Skip(IN_USE)
        if task.size <= good_size and not task.shrinks:
            raise Skip(FITS)
        _check_writable(task.path)
        planned.add(place)
        digest = digest_of(task.path.read_bytes())
        return replace(task, output=task.path, format=format, digest=digest)

    def attempt(task: Task) -> Task | Outcome:
        try:
            return plan(task)
        except (Skip, OSError) as error:
            return Outcome.of_exception(task.path, error)

    items = list(found)
    attempts = [attempt(item) if isinstance(item, Task) else item for item in items]
    # A file that is left under one name may be replaced under another, also by a later task.
    return [
        Outcome(item.path, skipped=SAME_FILE)
        if isinstance(item, Task) and isinstance(it, Outcome) and place_of(item.path) in planned
        else it
        for item, it in zip(items, attempts, strict=True)
    ]


def read_unchanged(path: Path, digest: bytes | None) -> bytes:
    """The file's bytes, if they are still those that were planned for."""
    if not is_file(path) or digest_of(data := path.read_bytes()) != digest:
        raise Skip(CHANGED)
    return data


def check_replaceable(task: Task) -> None:
    """Raise `Skip` if someone has edited, removed or protected the file since it was planned."""
    read_unchanged(task.path, task.digest)
    _check_writable(task.path)


def digest_of(data: bytes | memoryview) -> bytes:
    from hashlib import sha256  # Only runs in place need it.

    return sha256(data).digest()


def _check_writable(path: Path) -> None:
    # A rename ignores the file's permissions, and `os.access` lets root write anything.
    if not (path.stat().st_mode & stat.S_IWUSR and os.access(path, os.W_OK)):
        raise Skip(READ_ONLY)
