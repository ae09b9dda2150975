"""Write a file whole or not at all."""

import os
from contextlib import suppress
from pathlib import Path

from quantize.errors import QuantizeError


def write_file(path: str | os.PathLike[str], data: bytes, *, force: bool) -> None:
    """Put `data` at `path`. Other contents there are replaced only with `force`."""
    try:
        _write(Path(path), data, force)
    except FileExistsError as error:
        raise QuantizeError(f"{path} already exists; use --force to replace it") from error
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise QuantizeError(f"cannot write {path}: {cause}; choose another output") from error


def _write(path: Path, data: bytes, force: bool) -> None:
    if path.is_file():
        if _holds(path, data):
            return
    elif path.exists():
        # A rename would replace a device or a pipe such as /dev/null. A folder fails here.
        path.write_bytes(data)
        return
    if path.is_symlink():
        path = Path(os.path.realpath(path))  # Write through the link and leave it in place.
    if not path.parent.exists():
        path.parent.mkdir(parents=True, exist_ok=True)

    # Hidden, so that a folder scan never takes one that a killed run left behind for an input.
    temporary = path.with_name(f".quantize-{os.urandom(8).hex()}.tmp")
    try:
        with temporary.open("xb") as file:
            file.write(data)
        if force:
            _replace(temporary, path)
        else:
            _claim(temporary, path, data)
    finally:
        with suppress(OSError):
            temporary.unlink()


def _replace(temporary: Path, path: Path) -> None:
    with suppress(OSError):  # A private file stays private.
        temporary.chmod(path.stat().st_mode & 0o777)
    temporary.replace(path)


def _claim(temporary: Path, path: Path, data: bytes) -> None:
    """Link rather than rename: a link fails if another process has just taken the name."""
    try:
        os.link(temporary, path)
    except OSError:
        if not path.exists():  # FAT and some network file systems have no links.
            temporary.replace(path)
        elif not _holds(path, data):
            raise FileExistsError from None


def _holds(path: Path, data: bytes) -> bool:
    return path.stat().st_size == len(data) and path.read_bytes() == data
