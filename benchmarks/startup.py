"""The whole command on one photo: warm against the floor, and on its first run ever."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.inputs import Settings, load
from benchmarks.rivals import pngquant_command
from benchmarks.table import Table, at_most, duration, ratio
from benchmarks.timing import QUANTIZE, time_process

WARM_RUNS, FIRST_RUNS = 20, 2
# What any Python image tool with this command line has to do.
FLOOR = """
import numpy, PIL.Image, typer
def main(name: str, k: int = 8): pass
typer.run(main)
"""
TRIVIAL_COMPILE = "import numba; numba.njit(lambda x: x + 1)(1)"


def run(settings: Settings) -> None:
    table = Table("Whole process, quantize PHOTO -k 8", "ours", "reference", "time", "time target")

    def add(row: str, seconds: float, reference: float, most: float | None) -> None:
        verdict = at_most(seconds / reference, most) if most else ""
        table.add(row, duration(seconds), duration(reference), ratio(seconds / reference), verdict)

    with TemporaryDirectory() as scratch:
        load(settings.paths(1)[0]).save(photo := Path(scratch, "photo.png"))
        command = [QUANTIZE, photo, "-k", 8, "-o", "out.png"]
        pngquant = [*pngquant_command(8, dithered=False), "-o", "out.png", photo]
        floor = [sys.executable, "-c", FLOOR, photo]
        # Taking turns spreads any drift in the machine's speed over all three.
        rounds = [
            [time_process(each, 1).seconds for each in (command, floor, pngquant)]
            for _ in range(WARM_RUNS)
        ]
        warm, floor_seconds, pngquant_seconds = map(min, zip(*rounds, strict=True))
        add("warm / importing NumPy and co.", warm, floor_seconds, 1.3)
        add("warm / pngquant", warm, pngquant_seconds, None)

        # The cache path is relative, so each run's new directory starts with an empty one.
        first = time_process(["env", "QUANTIZE_CACHE=kernels", *command], FIRST_RUNS)
        trivial = time_process([sys.executable, "-c", TRIVIAL_COMPILE], FIRST_RUNS)
        add("first run / a trivial compile", first.seconds, trivial.seconds, 5)
