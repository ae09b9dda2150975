"""This checkout against the last release, and against itself with AVX2 alone. It needs git."""

import compileall
import io
import json
import os
import subprocess
import sys
import tarfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.features import frames_in
from benchmarks.inputs import LARGE_SIZE, Settings, load
from benchmarks.table import Table, at_least, at_most, duration, ratio
from benchmarks.timing import time_process

RELEASE = "c894813"
ROOT = Path(__file__).parents[1]
AVX2_ALONE = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": ""}
PHOTOS, FEATURE_PHOTOS = 36, 6
# The builds take turns, so that a slow spell of the machine hits all.
TURNS, LARGE_TURNS, COMMAND_TURNS = 5, 2, 20

# A palette that keeps hues may take this many times the release's time. No other may take longer.
HUE_ALLOWANCE = 1.25

MAIN = {
    **{f"k={k}": f"quantize(image, {k})" for k in (8, 16)},
    "k=256": "quantize(image, 256)",
    "diffusion, k=16": "quantize(image, 16, dither='diffusion')",
    "diffusion, k=256": "quantize(image, 256, dither='diffusion')",
}
OTHERS = {
    "k=64": "quantize(image, 64)",
    "k=4096": "quantize(image, 4096)",
    **{it: f"quantize(image, space='{it}')" for it in ("srgb", "lab", "mahalanobis")},
    **{it: f"quantize(image, effort='{it}')" for it in ("fast", "best")},
    **{it: f"quantize(image, dither='{it}')" for it in ("ordered", "blue-noise")},
    **dict.fromkeys(("alpha", "gray", "animation"), "quantize(image)"),
    "auto": "quantize(image, 'auto')",
    "quality": "quantize(image, quality=70)",
    "smooth": "quantize(image, 8, smooth=0.5)",
    "svg": "quantize(image, 8, smooth=0.5).encode('svg')",
    "max-error": "quantize(image, max_error=6)",
    "max-size": "quantize(image, max_size='90KB')",
    "max-size, undithered": "quantize(image, max_size='90KB', dither='none')",
    "fixed palette": "quantize(image, palette='web')",
    "keep": "quantize(image, keep='red')",
    "despeckle": "quantize(image, despeckle=16)",
    "layers": "list(quantize(image).layers())",
    "encode": "quantize(image).encode()",
    "sweep": "sweep(image)",
    "kmeans": "kmeans(image.reshape(-1, 3), 16)",
    "elbow": "elbow(image.reshape(-1, 3))",
}
KEEPING_HUES = ("fast", "alpha", "gray", "animation", "auto", "keep", "layers", "encode")


class Build:
    """A process that has imported `quantize` from one tree."""

    def __init__(self, tree: Path, process: "subprocess.Popen[str]") -> None:
        self.tree, self._process = tree, process

    def time(self, expression: str, file: Path) -> float:
        print(json.dumps([expression, str(file)]), file=self._process.stdin, flush=True)
        return float(self._process.stdout.readline())


@contextmanager
def build(tree: Path, **variables: str) -> Iterator[Build]:
    compileall.compile_dir(tree / "quantize", quiet=1)  # As an installation does.
    command = sys.executable, "-P", Path(__file__).with_name("timer.py")
    environment = os.environ | {"PYTHONPATH": str(tree)} | variables
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=environment) as process:
        yield Build(tree, process)


def run(settings: Settings) -> None:
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(TemporaryDirectory()))
        archive = subprocess.check_output(["git", "archive", RELEASE, "quantize"], cwd=ROOT)
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(scratch / "release", filter="data")
        builds = build(ROOT), build(scratch / "release"), build(ROOT, **AVX2_ALONE)
        ours, release, narrow = map(stack.enter_context, builds)
        if settings.wants("main"):
            main_paths(settings, scratch, ours, release, narrow)
        if settings.wants("features"):
            features(settings, scratch, ours, release)
        if settings.wants("large"):
            large(settings, scratch, ours, release)


def main_paths(settings: Settings, scratch: Path, *builds: Build) -> None:
    files = [_saved(path, "rgb", scratch) for path in settings.paths(PHOTOS)]
    table = Table(
        f"Palette and remap in memory, {len(files)} photos",
        *("ours", RELEASE, "speed", "speed target", "AVX2 alone", "time", "time target"),
    )
    for name, expression in MAIN.items():
        ours, theirs, narrow = _times([(it, expression) for it in builds], files)
        speed, least = theirs / ours, 1 / HUE_ALLOWANCE if name in ("k=8", "k=16") else 1
        table.add(
            name,
            *(duration(ours), duration(theirs), ratio(speed), at_least(speed, least)),
            *(duration(narrow), ratio(narrow / ours), at_most(narrow / ours, 1.25)),
        )
    _many_colors("A photo", builds[0], files[:FEATURE_PHOTOS], TURNS)


def features(settings: Settings, scratch: Path, *builds: Build) -> None:
    paths = settings.paths(FEATURE_PHOTOS)
    table = Table(f"Other features, {len(paths)} photos", "ours", RELEASE, "speed", "speed target")

    def add(name: str, ours: float, theirs: float) -> None:
        speed, least = theirs / ours, 1 / HUE_ALLOWANCE if name in KEEPING_HUES else 1
        table.add(name, duration(ours), duration(theirs), ratio(speed), at_least(speed, least))

    for name, expression in OTHERS.items():
        form = name if name in ("alpha", "gray", "animation") else "rgb"
        files = [_saved(path, form, scratch) for path in paths]
        add(name, *_times([(it, expression) for it in builds], files))
    arguments = sys.executable, "-m", "quantize", paths[0], "-o", "out.png"
    commands = [("env", f"PYTHONPATH={it.tree}", *arguments) for it in builds]
    turns = [[time_process(it, 1).seconds for it in commands] for _ in range(COMMAND_TURNS)]
    add("the command", *np.min(turns, axis=0))


def large(settings: Settings, scratch: Path, ours: Build, release: Build) -> None:
    path = max(settings.all_paths(), key=lambda path: path.stat().st_size)
    size = settings.scaled_size(LARGE_SIZE)
    opaque, clear = (_saved(path, form, scratch, size) for form in ("rgb", "alpha"))
    new, old = _times([(it, "sweep(image)") for it in (ours, release)], [opaque], LARGE_TURNS)
    table = Table(f"{path.name} at 24 MP", "ours", RELEASE, "speed", "speed target")
    table.add("sweep", duration(new), duration(old), ratio(old / new), at_least(old / new, 1))
    table = Table("The same, in memory", "with alpha", "opaque", "time", "time target")
    for k in (8, 16, 256):
        call = [(ours, f"quantize(image, {k})")]
        [slow], [quick] = (_times(call, [file], TURNS) for file in (clear, opaque))
        table.add(
            f"k={k}", duration(slow), duration(quick), ratio(slow / quick), at_most(slow / quick, 2)
        )
    _many_colors("The same", ours, [opaque], LARGE_TURNS)


def _many_colors(title: str, ours: Build, files: list[Path], turns: int) -> None:
    table = Table(f"{title}, dithered", "k=4096", "k=256", "time", "time target")
    for dither in ("diffusion", "blue-noise"):
        calls = [(ours, f"quantize(image, {k}, dither='{dither}')") for k in (4096, 256)]
        many, few = _times(calls, files, turns)
        table.add(dither, duration(many), duration(few), ratio(many / few), at_most(many / few, 3))


def _times(calls: list[tuple[Build, str]], files: list[Path], turns: int = TURNS) -> list[float]:
    """For each call, the geometric mean over the files of its fastest turn."""
    fastest = [
        np.min([[it.time(expression, file) for it, expression in calls] for _ in range(turns)], 0)
        for file in files
    ]
    return [geometric_mean(times) for times in zip(*fastest, strict=True)]


def _saved(path: Path, form: str, folder: Path, size: tuple[int, int] | None = None) -> Path:
    first, *rest = frames_in(load(path, size), form)
    file = folder / f"{path.stem}-{form}.png"
    first.save(file, append_images=rest, save_all=bool(rest), compress_level=1)
    return file
