"""Turn a path, bytes, a file object or a pipe into a seekable file."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from quantize.color.frames import needing_room
from quantize.errors import QuantizeError
from quantize.read.signatures import HEAD_BYTES, demuxer_at, demuxer_for
from quantize.read.source import OpenFile


@contextmanager
def open_file(source: Any) -> Iterator[IO[bytes]]:
    """A seekable file with the bytes of `source`."""
    if isinstance(source, OpenFile):
        yield source.file
    elif isinstance(source, bytes | bytearray | memoryview):
        yield io.BytesIO(source)
    elif isinstance(source, str | os.PathLike):
        with _open_path(source) as file:
            yield from [file] if file.seekable() else _borrowed(file)
    elif hasattr(source, "read"):
        yield from _borrowed(source)
    else:
        raise QuantizeError(
            f"a {type(source).__name__} is not an image; "
            "give a path, bytes, a binary file, a PIL image or a NumPy array"
        )


def drained(pipe: Any) -> bytes | OpenFile:
    """All that a pipe gives. A video may be larger than memory, so it goes to a temporary file."""
    head = pipe.read(HEAD_BYTES)
    if not demuxer_for(head):
        return bytes(head + pipe.read())
    from shutil import copyfileobj
    from tempfile import TemporaryFile

    with needing_room():
        file = TemporaryFile()  # noqa: SIM115 (it has no name, and ends with its last use)
        file.write(head)
        copyfileobj(pipe, file)
    return OpenFile(file)


def _borrowed(file: Any) -> Iterator[IO[bytes]]:
    """A caller's video is read where it lies, and an image from a copy."""
    if not _can_seek(file):
        with open_file(drained(file)) as copy, copy:
            yield copy
        return
    position = file.tell()
    try:
        yield file if demuxer_at(file) else copy_of(file)
    finally:
        file.seek(position)


def _can_seek(file: Any) -> bool:
    """A file that cannot be read at all is refused."""
    if isinstance(file, io.TextIOBase):
        raise QuantizeError("the file is open as text; open it in binary mode, 'rb'")
    if getattr(file, "closed", False):
        raise QuantizeError("the file is closed; keep it open until the image is read")
    return hasattr(file, "seekable") and bool(file.seekable())


def copy_of(file: Any) -> IO[bytes]:
    """All of a caller's file, which is left at its position if it can seek."""
    if not _can_seek(file):
        return io.BytesIO(file.read())
    position = file.tell()
    file.seek(0)
    data = file.read()
    file.seek(position)
    return io.BytesIO(data)


def _open_path(path: str | os.PathLike[str]) -> IO[bytes]:
    try:
        return Path(os.fsdecode(path)).open("rb")
    except FileNotFoundError as error:
        raise QuantizeError("no such file; check the path") from error
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise QuantizeError(f"cannot open it: {cause}; give a readable image file") from error
