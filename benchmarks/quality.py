"""How the files look at the same number of colors, against pngquant and our own default effort."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from statistics import fmean, geometric_mean

from benchmarks.inputs import Settings
from benchmarks.judges import Looks, for_each, looks, score, source
from benchmarks.rivals import pngquant_file
from benchmarks.table import Table, at_least, at_most, duration, ratio
from benchmarks.timing import time_call
from quantize import quantize

PHOTOS = 45
# The least mean gain at each k, and the most Butteraugli error over the other side's.
# Up to 32 undithered colors the score is no aim; see `tint.py`.
UNDITHERED = {64: 3, 256: 2.5}, 0.95
DIFFUSED = {16: 10, 64: 7, 256: 4.5}, 0.78
BEST = {64: 1.5, 256: 1}, 1.0
BEST_DIFFUSED = {8: 2, 16: 2, 64: 1.5, 256: 1}, 1.0

Tool = Callable[[int, Path], Looks]


def run(settings: Settings) -> None:
    plain, diffused = partial(ours, "none", "normal"), partial(ours, "diffusion", "normal")
    if settings.graphics:
        compare(settings, "diffusion against undithered", diffused, plain, {256: -1}, None)
        compare(
            settings,
            "diffusion against pngquant",
            diffused,
            partial(pngquant, True),
            {256: 0},
            None,
        )
        own_score(settings)
        return
    undithered(settings)
    compare(settings, "diffusion against pngquant", diffused, partial(pngquant, True), *DIFFUSED)
    compare(settings, "best against normal", partial(ours, "none", "best"), plain, *BEST)
    best = partial(ours, "diffusion", "best")
    compare(settings, "best against normal, with diffusion", best, diffused, *BEST_DIFFUSED)
    own_score(settings)


def undithered(settings: Settings) -> None:
    plain = partial(ours, "none", "normal")
    compare(settings, "undithered against pngquant", plain, partial(pngquant, False), *UNDITHERED)


def compare(
    settings: Settings,
    title: str,
    tool: Tool,
    other: Tool,
    least_gains: dict[int, float],
    most_error: float | None,
) -> None:
    paths = settings.paths(PHOTOS)
    table = Table(
        f"{title}, over {len(paths)} pictures",
        *(
            "  SSIMULACRA2",
            "gain",
            "gain target",
            "Butteraugli",
            "its target",
            "bytes",
            "worst gain",
        ),
    )
    for k in settings.counts(*least_gains) if settings.wants(title) else ():
        first, second = (for_each(partial(it, k), paths) for it in (tool, other))
        pairs = list(zip(first, second, strict=True))
        gains = [a.score - b.score for a, b in pairs]
        error = geometric_mean((a.butteraugli or 1) / (b.butteraugli or 1) for a, b in pairs)
        table.add(
            f"k={k}",
            " / ".join(f"{fmean(it.score for it in side):.1f}" for side in (first, second)),
            *(f"{fmean(gains):+.1f}", at_least(fmean(gains), least_gains[k])),
            *(ratio(error), at_most(error, most_error) if most_error else ""),
            ratio(geometric_mean(a.bytes / b.bytes for a, b in pairs)),
            f"{min(gains):+.1f} {paths[gains.index(min(gains))].name}",
        )


def own_score(settings: Settings) -> None:
    table = Table(
        "Result.score against the reference program, whose time includes reading two PNGs",
        *("ours", "reference", "speed", "speed target", "worst difference", "its target"),
    )
    for k in settings.counts(64, 256) if settings.wants("score") else ():
        times, reference_times, differences = [], [], []
        for path in settings.paths(PHOTOS):
            results = [quantize(source(path), k) for _ in range(2)]  # Each is scored only once.
            times.append(min(time_call(lambda it=it: it.score, 1, 0)[0] for it in results))
            seconds, reference = time_call(partial(score, path, results[0].encode()), 1)
            reference_times.append(seconds)
            differences.append(abs(results[0].score - reference) if reference >= 30 else 0)
        ours, theirs, worst = (
            geometric_mean(times),
            geometric_mean(reference_times),
            max(differences),
        )
        table.add(
            f"k={k}",
            *(duration(ours), duration(theirs), ratio(theirs / ours), at_least(theirs / ours, 8)),
            *(f"{worst:.2f}", at_most(worst, 0.5)),
        )


@cache
def ours(dither: str, effort: str, k: int, path: Path) -> Looks:
    return looks(path, quantize(source(path), k, dither=dither, effort=effort).encode())


@cache
def pngquant(dithered: bool, k: int, path: Path) -> Looks:
    return looks(path, pngquant_file(source(path), k, dithered))
