"""The same work in memory on ever more threads."""

from collections.abc import Callable
from functools import partial

import numpy as np

from benchmarks.inputs import LARGE_SIZE, Settings, load
from benchmarks.table import Table, duration
from benchmarks.timing import time_call
from quantize import kmeans, quantize
from quantize.jit.threads import core_count, limit

PHOTO_SIZE, CLIP_SIZE, FRAMES = (768, 512), (480, 270), 40


def run(settings: Settings) -> None:
    source = max(settings.all_paths(), key=lambda path: path.stat().st_size)
    large, photo = (np.asarray(load(source, it)) for it in (LARGE_SIZE, PHOTO_SIZE))
    pan = [photo[-CLIP_SIZE[1] :, 3 * it :][:, : CLIP_SIZE[0]] for it in range(FRAMES)]
    rows: dict[str, Callable[..., object]] = {
        "24 MP, k=8": partial(quantize, large, 8),
        "24 MP, k=256": partial(quantize, large, 256),
        "24 MP, k=256, diffusion": partial(quantize, large, 256, dither="diffusion"),
        "The same, encoded": lambda jobs: rows["24 MP, k=256, diffusion"](jobs=jobs).encode(),
        "24 MP, --quality 70": partial(quantize, large, quality=70),
        "24 MP, --smooth 0.5": partial(quantize, large, 8, smooth=0.5),
        "24 MP, kmeans, K=8": lambda jobs: kmeans(large.reshape(-1, 3), 8),
        "0.4 MP, k=256": partial(quantize, photo, 256),
        "0.4 MP, k=256, diffusion": partial(quantize, photo, 256, dither="diffusion"),
        "40 frames, --quality 75": partial(quantize, pan, quality=75),
    }
    counts = [1 << bits for bits in range(core_count().bit_length())]
    table = Table(f"{source.name}, by threads", *map(str, counts), "speed-up")
    for name, call in rows.items():
        if settings.wants(name):
            call(jobs=None)  # Fill the kernel cache.
            times = [_seconds(call, jobs) for jobs in counts]
            table.add(name, *map(duration, times), f"{times[0] / times[-1]:.1f}×")


def _seconds(call: Callable[..., object], jobs: int) -> float:
    with limit(jobs):
        return time_call(partial(call, jobs=jobs), runs=2, seconds=0.5)[0]
