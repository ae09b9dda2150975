"""Write a file whole or not at all."""

import os
import re
import stat
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path

from quantize.errors import QuantizeError

# Read, write and execute for owner, group and others. Set-user-ID and the like are not kept.
PERMISSION_BITS = 0o777
# The longest chain of symbolic links that Linux follows.
MAX_LINKS = 40

# The flags with which macOS copies a file's ACL and extended attributes, and not its data.
_COPYFILE_ACL_AND_XATTR = 1 | 4
_TEMPORARY_NAME = r"\.quantize-[0-9a-f]{16}\.tmp"


def write_file(
    path: str | os.PathLike[str],
    data: bytes,
    *,
    force: bool,
    last_check: Callable[[], None] = lambda: None,
) -> None:
    """Put `data` at `path`. Other contents there are replaced only with `force`.

    `last_check` is called just before the new file takes the name, and may raise to prevent that.
    """
    with _explaining(path):
        _write(Path(path), data, force, last_check)


def remove_file(path: Path) -> None:
    with _explaining(path):
        path.unlink(missing_ok=True)


def holds_other(path: Path, data: bytes) -> bool:
    """Whether writing `data` would replace different contents."""
    with _explaining(path):
        return path.is_file() and _descriptor(path) is None and not _holds(path, data)


def already_exists(path: str | os.PathLike[str]) -> QuantizeError:
    return QuantizeError(f"{path} already exists; use --force to replace it")


def temporary_name() -> str:
    """Hidden, so that a folder scan never takes what a killed run left behind for an input."""
    return f".quantize-{os.urandom(8).hex()}.tmp"


def remove_temporary_files(folder: Path) -> None:
    """Remove what killed runs left. A live run whose file is taken writes it again."""
    with suppress(OSError, ValueError):
        for name in os.listdir(folder):  # noqa: PTH208 (most names need no Path)
            if re.fullmatch(_TEMPORARY_NAME, name):
                with suppress(OSError):
                    (folder / name).unlink()


@contextmanager
def _explaining(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except FileExistsError as error:
        raise already_exists(path) from error
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise QuantizeError(
            f"cannot write {path}: {cause}; fix that, or write elsewhere"
        ) from error


def _write(path: Path, data: bytes, force: bool, last_check: Callable[[], None]) -> None:
    if not path.parent.exists():
        path = Path(os.path.realpath(path))  # The folder may be a link to one not yet made.
        path.parent.mkdir(parents=True, exist_ok=True)
    try:
        old = path.stat()
    except FileNotFoundError:
        old = None
    if old is not None:
        descriptor = _descriptor(path)
        if descriptor is not None or not stat.S_ISREG(old.st_mode):
            # A rename would put a file in place of the stream or device. A folder fails here.
            target = path if descriptor is None else os.dup(descriptor)
            with open(target, "wb") as stream:  # noqa: PTH123 (takes a descriptor)
                stream.write(data)
            return
        if _holds(path, data):
            return
    if path.is_symlink():  # Write through the link and leave it in place.
        _write(Path(os.path.realpath(path)), data, force, last_check)
        return

    temporary = path.with_name(temporary_name())
    try:
        with temporary.open("xb") as file:
            if old is not None:
                _copy_attributes(path, file.fileno())
                _copy_access(old, file.fileno())
            file.write(data)
            if old is not None:  # Otherwise a power cut could leave neither version.
                file.flush()
                os.fsync(file.fileno())
        last_check()
        if not _rename(temporary, path, data, force):
            _write(path, data, force, last_check)
    except BaseException:  # Not `finally`, whose own first lines Ctrl-C could cut short.
        with suppress(OSError):
            temporary.unlink()
        raise


def _rename(temporary: Path, path: Path, data: bytes, force: bool) -> bool:
    """False if the temporary file is gone, because another run took it for a leftover."""
    try:
        if force:
            temporary.replace(path)
        else:
            _claim(temporary, path, data)
    except FileNotFoundError:
        if temporary.exists():
            raise
        return False
    return True


def _descriptor(path: Path) -> int | None:
    """The open descriptor that a path such as /dev/stdout or /dev/fd/3 stands for."""
    for _ in range(MAX_LINKS):
        if path.name.isdigit() and os.path.realpath(path.parent) == os.path.realpath("/dev/fd"):
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


def _copy_attributes(path: Path, descriptor: int) -> None:
    """Give a replacement the old file's extended attributes, which include its ACL."""
    with suppress(OSError):  # The file system may have none.
        if sys.platform == "linux":
            for name in os.listxattr(path):
                with suppress(OSError):  # Some may be set only by root.
                    os.setxattr(descriptor, name, os.getxattr(path, name))
        elif sys.platform == "darwin":  # There, Python has no calls for them.
            from ctypes import CDLL

            with path.open("rb") as old:
                CDLL(None).fcopyfile(old.fileno(), descriptor, None, _COPYFILE_ACL_AND_XATTR)


def _copy_access(old: os.stat_result, descriptor: int) -> None:
    """Give a replacement the old file's group, mode and owner, as far as this user may."""
    if not hasattr(os, "fchown"):  # On Windows a file takes its folder's rights.
        return
    with suppress(OSError):
        os.fchown(descriptor, -1, old.st_gid)
    with suppress(OSError):
        os.fchmod(descriptor, old.st_mode & PERMISSION_BITS)
    with suppress(OSError):  # Only root may give a file away.
        os.fchown(descriptor, old.st_uid, -1)


def _claim(temporary: Path, path: Path, data: bytes) -> None:
    """Link rather than rename: a link fails if another process has just taken the name."""
    try:
        os.link(temporary, path)
    except OSError:
        if not path.exists():  # FAT and some network file systems have no links.
            temporary.replace(path)
        elif not _holds(path, data):
            raise FileExistsError from None
    temporary.unlink(missing_ok=True)


def _holds(path: Path, data: bytes) -> bool:
    return path.stat().st_size == len(data) and path.read_bytes() == data


def common_start(names: Iterable[Sequence[str]]) -> list[str]:
    """The letters or path parts that all start with. Python 3.15 deprecates `commonprefix`."""
    places = zip(*names, strict=False)
    return [place[0] for place in takewhile(lambda place: len(set(place)) == 1, places)]
