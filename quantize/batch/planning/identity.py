"""Tell when two paths are one file, whatever the links, the spelling or the letter case."""

import os
import stat
import sys
import unicodedata
from collections.abc import Hashable
from functools import cache
from pathlib import Path
from typing import IO, Any

from quantize.write.files import temporary_name

STREAM = Path("-")  # Standard input or output.

FileId = Hashable  # The contents on disk, which hard links share.
Location = Hashable  # One name in one folder, which need not exist yet.


def id_of(path: str | Path, status: os.stat_result) -> FileId:
    # Some network drives give every file the number 0.
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(path)


def file_id(path: str | Path) -> FileId | None:
    """The identity of the regular file at `path`, if there is one."""
    try:
        status = os.stat(path)  # noqa: PTH116 (called for each file of a batch)
    except (OSError, ValueError):
        return None
    return id_of(path, status) if stat.S_ISREG(status.st_mode) else None


def stream_id(stream: IO[Any]) -> FileId | None:
    """The identity of the file, pipe or terminal that `stream` is connected to."""
    try:
        status = os.fstat(stream.fileno())
    except (OSError, ValueError, AttributeError):  # It is closed, missing or held in memory.
        return None
    return (status.st_dev, status.st_ino) if status.st_ino else None


def are_joined(first: IO[Any], second: IO[Any]) -> bool:
    return stream_id(first) is not None and stream_id(first) == stream_id(second)


def leads_to(path: str | Path, stream: IO[Any]) -> bool:
    """Whether what is written to `path` would mix with what is printed to `stream`."""
    try:
        status = Path(path).stat()
        is_null = os.path.samestat(status, Path(os.devnull).stat())
    except (OSError, ValueError):
        return False
    return id_of(path, status) == stream_id(stream) and not is_null


def is_standard_output(path: str | Path) -> bool:
    return str(path) == "-" or leads_to(path, sys.stdout)


class Locator:
    """Gives every spelling of a path the same `Location`. It examines each folder only once."""

    def __init__(self) -> None:
        self._real_folder = cache(os.path.realpath)
        self._existing_part = cache(_existing_part)
        self._spellings: dict[tuple[FileId, str], list[str]] = {}

    def real_path(self, path: str | Path) -> str:
        """Where a write to `path` lands, after every symbolic link."""
        joined = self._in_real_folder(path)
        return os.path.realpath(joined) if os.path.islink(joined) else joined  # noqa: PTH114

    def locate(self, path: str | Path) -> Location:
        """The location of the name itself: a symbolic link is not that of its target."""
        folder, name = os.path.split(self._in_real_folder(path))
        existing, identity, missing = self._existing_part(folder)
        name = missing + name
        folded = unicodedata.normalize("NFC", name).casefold()
        spellings = self._spellings.setdefault((identity, folded), [])
        for known in spellings:
            if known == name or _are_one_name(existing, known, name):
                return identity, known
        spellings.append(name)
        return identity, name

    def _in_real_folder(self, path: str | Path) -> str:
        folder, name = os.path.split(path)
        try:
            return os.path.normpath(os.path.join(self._real_folder(folder), name))  # noqa: PTH118
        except ValueError:  # A name with a NUL, which fails with a clear message when it is used.
            return os.path.abspath(repr(path))  # noqa: PTH100


def _existing_part(folder: str) -> tuple[Path, FileId, str]:
    """The nearest folder that exists, its identity, and the rest of the path, ending in a slash."""
    existing, missing = Path(folder), ""
    while not os.path.isdir(existing):  # noqa: PTH112 (never raises)
        if existing == existing.parent:  # A drive that is not there.
            return existing, existing, missing
        existing, missing = existing.parent, f"{existing.name}/{missing}"
    return existing, id_of(existing, existing.stat()), missing


def _are_one_name(folder: Path, first: str, second: str) -> bool:
    """Whether the file system takes two spellings, such as A.png and a.png, for one name.

    The platform does not tell: a camera's card ignores case on Linux, and a Mac's disk may not.
    """
    if os.path.lexists(folder / first) or os.path.lexists(folder / second):
        return _are_one_file(folder / first, folder / second)
    from shutil import rmtree

    trial = folder / temporary_name()
    try:
        (trial / first).mkdir(parents=True)
        return _are_one_file(trial / first, trial / second)
    except OSError:  # Nothing can be written there, so neither name matters.
        return False
    finally:
        rmtree(trial, ignore_errors=True)


def _are_one_file(first: Path, second: Path) -> bool:
    try:
        return os.path.samestat(first.lstat(), second.lstat())
    except OSError:
        return False
