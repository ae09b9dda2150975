"""Many files in one call, against the faster of one pngquant call and `xargs -P` over it."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.inputs import ICON_SIZE, Settings, load
from benchmarks.rivals import png_bytes, pngquant_command
from benchmarks.table import Table, at_least, duration, ratio
from benchmarks.timing import QUANTIZE, time_process
from quantize.jit.threads import core_count

PHOTOS, MANY_PHOTOS, ICONS = 24, 240, 10_000
PHOTO_SPEEDS = {8: 4, 256: 2.5}
# Enough calls to keep every core busy to the end, too few for their start-up to count.
CALLS_PER_CORE = 12


def run(settings: Settings) -> None:
    paths = settings.paths(PHOTOS)
    photos = [png_bytes(load(path)) for path in paths]
    table = Table("Whole process", "ours", "pngquant", "xargs -P", "speed", "speed target")
    if settings.wants("photos"):
        with _folder_of(photos) as folder:
            for k in settings.counts(*PHOTO_SPEEDS):
                _compare(table, f"{len(photos)} photos, k={k}", folder, k, PHOTO_SPEEDS[k], runs=3)
    if settings.wants("icons") and settings.counts(16):
        count = settings.scaled(ICONS)
        with _folder_of(islice(_icons(paths), count)) as folder:
            _compare(table, f"{count:,} icons, k=16", folder, 16, 1, runs=1)
    if settings.wants("cores") and settings.counts(8):
        count = settings.scaled(MANY_PHOTOS)
        with _folder_of(islice(cycle(photos), count)) as folder:
            one, two = (time_process([*_command(folder, 8), "-j", jobs], 2)[0] for jobs in (1, 2))
        table = Table("Two cores against one", "-j 2", "-j 1", "speed", "speed target")
        cells = duration(two), duration(one), ratio(one / two), at_least(one / two, 1.7)
        table.add(f"{count} photos, k=8", *cells)


def _compare(table: Table, row: str, folder: Path, k: int, least_speed: float, runs: int) -> None:
    names = sorted(path.name for path in folder.iterdir())
    pngquant = pngquant_command(k, dithered=False)
    per_call = math.ceil(len(names) / (core_count() * CALLS_PER_CORE))
    # One thread a call: where pngquant is built with OpenMP, its threads would fight for cores.
    xargs = ["env", "OMP_NUM_THREADS=1", "xargs", "-P", core_count(), "-n", per_call, *pngquant]
    time_process(_command(folder / names[0], k), 1)  # Fill the kernel cache.
    ours = time_process(_command(folder, k), runs).seconds
    alone = time_process([*pngquant, *names], runs, folder=folder).seconds
    spread = time_process(xargs, runs, folder=folder, stdin="\n".join(names)).seconds
    speed = min(alone, spread) / ours
    table.add(
        row, *map(duration, (ours, alone, spread)), ratio(speed), at_least(speed, least_speed)
    )


def _command(folder: Path, k: int) -> list[object]:
    return [QUANTIZE, folder, "-k", k, "-o", "out"]


def _icons(paths: list[Path]) -> Iterator[bytes]:
    """Endless different crops of the photos."""
    random, (width, height) = np.random.default_rng(0), ICON_SIZE
    for photo in cycle([load(path, (4 * width, 3 * height)) for path in paths]):
        left, top = random.integers((photo.width - width, photo.height - height)).tolist()
        yield png_bytes(photo.crop((left, top, left + width, top + height)))


@contextmanager
def _folder_of(files: Iterable[bytes]) -> Iterator[Path]:
    with TemporaryDirectory() as scratch:
        for number, data in enumerate(files):
            Path(scratch, f"{number:05}.png").write_bytes(data)
        yield Path(scratch)
