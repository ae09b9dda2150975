"""24 megapixels, as a process and in memory, and how time grows to 240."""

import math
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from benchmarks.inputs import LARGE_SIZE, Settings, load
from benchmarks.rivals import pngquant_command, score
from benchmarks.table import Table, at_least, at_most, duration, ratio
from benchmarks.timing import QUANTIZE, time_call, time_process
from quantize import quantize
from quantize.poster.despeckle import despeckle

RUNS = 2
DESPECKLE_SIZE = 16
STACKED_COPIES = 10
FLOOR = 75


def run(settings: Settings) -> None:
    source = max(settings.all_paths(), key=lambda path: path.stat().st_size)
    size = settings.scaled_size(LARGE_SIZE)
    with Image.open(source) as original:
        print(f"{source.name}, {original.width}×{original.height}, at {size[0]}×{size[1]}")
    with TemporaryDirectory() as scratch:
        load(source, size).save(photo := Path(scratch, "photo.png"))
        for name, part in PARTS.items():
            if settings.wants(name):
                part(settings, photo)


def whole_process(settings: Settings, photo: Path) -> None:
    pixels = math.prod(load(photo).size)
    table = Table(
        "24 MP PNG to PNG, whole process; peak memory in bytes a pixel",
        *("ours", "pngquant", "speed", "speed target", "our peak", "their peak", "peak target"),
    )
    for k, dither in ((8, "none"), (256, "none"), (256, "diffusion")):
        if settings.counts(k):
            ours = time_process([*_command(photo, k), "--dither", dither], RUNS)
            rival = [*pngquant_command(k, dither != "none"), "-o", "out.png", photo]
            theirs = time_process(rival, RUNS)
            speed, peak = theirs.seconds / ours.seconds, ours.peak_bytes / pixels
            table.add(
                f"k={k}, dither {dither}",
                *(duration(ours.seconds), duration(theirs.seconds), ratio(speed)),
                *(at_least(speed, 4), f"{peak:.1f}", f"{theirs.peak_bytes / pixels:.1f}"),
                at_most(peak, 10),
            )


def in_memory(settings: Settings, photo: Path) -> None:
    table = Table(
        "24 MP palette and remap in memory",
        *("ours", "libimagequant", "speed", "speed target", "our MSE", "rival MSE"),
    )
    for k in settings.counts(8, 256):
        ours, theirs = (score(tool, photo, k) for tool in ("quantize", "libimagequant"))
        speed = theirs.seconds / ours.seconds
        table.add(
            f"k={k}",
            *(duration(ours.seconds), duration(theirs.seconds), ratio(speed), at_least(speed, 10)),
            *(f"{ours.mse:.1f}", f"{theirs.mse:.1f}"),
        )


def despeckling(settings: Settings, photo: Path) -> None:
    title = f"24 MP, despeckle {DESPECKLE_SIZE} alone, against Pillow's decoding of the PNG"
    table = Table(title, "despeckle", "decode", "time", " time target")
    decoding, _ = time_call(lambda: Image.open(photo).load())
    for k in settings.counts(8, 16, 256):
        result = quantize(photo, k)
        colors = result.palette.colors.astype(np.float32)
        distances = np.linalg.norm(colors[:, None] - colors, axis=2)
        protected = np.zeros(len(colors), bool)
        call = partial(despeckle, result.indices, distances, protected, DESPECKLE_SIZE)
        seconds, _ = time_call(call)
        share = seconds / decoding
        table.add(
            f"k={k}", duration(seconds), duration(decoding), ratio(share), at_most(share, 0.5)
        )


def scaling(settings: Settings, photo: Path) -> None:
    """Both sizes are saved at the same quick compression level, so decoding compares fairly."""
    image = load(photo)
    paths = [photo.with_stem(f"stack{copies}") for copies in (1, STACKED_COPIES)]
    for copies, path in zip((1, STACKED_COPIES), paths, strict=True):
        stack = Image.new("RGB", (image.width, image.height * copies))
        for number in range(copies):
            stack.paste(image, (0, number * image.height))
        stack.save(path, compress_level=1)
        stack.close()
    table = Table("Ten times the pixels, whole process", "24 MP", "240 MP", "time", "time target")
    for k in settings.counts(16):
        small, huge = (time_process(_command(path, k), RUNS).seconds for path in paths)
        growth = huge / small
        table.add(f"k={k}", duration(small), duration(huge), ratio(growth), at_most(growth, 12))


def searching(settings: Settings, photo: Path) -> None:
    """The small picture is a strip of every fourth band, so that it is as hard as the whole."""
    pixels, small = np.asarray(load(photo)), photo.with_stem("small")
    Image.fromarray(pixels[np.arange(len(pixels)) // 128 % 4 == 0]).save(small)
    quarter, whole = (
        time_process([QUANTIZE, path, "--quality", FLOOR, "-o", "out.png"], RUNS)
        for path in (small, photo)
    )
    growth, peak = whole.seconds / quarter.seconds, whole.peak_bytes / pixels[..., 0].size
    table = Table("Whole process", "6 MP", "24 MP", "time", "time target", "peak", "peak target")
    table.add(
        f"--quality {FLOOR}",
        *(duration(quarter.seconds), duration(whole.seconds), ratio(growth), at_most(growth, 4)),
        *(f"{peak:.1f}", at_most(peak, 16)),
    )


def _command(photo: Path, k: int) -> list[object]:
    return [QUANTIZE, photo, "-k", k, "-o", "out.png"]


PARTS = {
    "process": whole_process,
    "memory": in_memory,
    "despeckle": despeckling,
    "scaling": scaling,
    "quality": searching,
}
