"""The reference programs of libjxl, which judge every tool's files alike."""

import subprocess
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, TypeVar

from PIL import Image

from benchmarks.rivals import png_bytes
from quantize.choices import DEFAULT_MAX_PIXELS
from quantize.jit.threads import core_count
from quantize.read.reading import read_picture

Value = TypeVar("Value")


class Looks(NamedTuple):
    score: float  # SSIMULACRA2; higher is better.
    butteraugli: float  # Its 3-norm; lower is better.
    bytes: int


@cache
def source(path: Path) -> bytes:
    """A PNG of the picture's sRGB pixels alone, so that no tool or judge applies a profile."""
    picture = read_picture(path, DEFAULT_MAX_PIXELS)
    return png_bytes(Image.fromarray(picture.pixels[0, ..., : 3 + picture.has_alpha]))


def score(path: Path, png: bytes) -> float:
    return _judge("ssimulacra2", path, png)


def looks(path: Path, png: bytes) -> Looks:
    return Looks(score(path, png), _judge("butteraugli", path, png, "--pnorm", "3"), len(png))


def for_each(work: Callable[[Path], Value], paths: Iterable[Path]) -> list[Value]:
    """One picture a core."""
    with ThreadPoolExecutor(core_count()) as pool:
        return list(pool.map(work, paths))


def _judge(program: str, path: Path, png: bytes, *flags: str) -> float:
    with TemporaryDirectory() as scratch:
        files = Path(scratch, "source.png"), Path(scratch, "result.png")
        for file, data in zip(files, (source(path), png), strict=True):
            file.write_bytes(data)
        done = subprocess.run([program, *files, *flags], capture_output=True, check=True)
    return float(done.stdout.split()[-1])
