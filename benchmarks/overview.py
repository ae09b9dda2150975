"""Time and error of every tool on the same photos, then the main targets."""

from dataclasses import replace

from benchmarks import error, quality, speed
from benchmarks.inputs import Settings
from benchmarks.rivals import TOOLS, mean_score
from benchmarks.table import Table, duration

PHOTOS = 4


def run(settings: Settings) -> None:
    settings = replace(settings, photos=settings.photos or PHOTOS)
    paths, counts = settings.paths(PHOTOS), settings.counts(8, 16, 64, 256)
    title = f"Palette and remap in memory, time / MSE, geometric means over {len(paths)} photos"
    table = Table(title, *(f"k={k}".rjust(17) for k in counts))
    for tool in TOOLS:
        scores = [mean_score(tool, paths, k) for k in counts]
        table.add(tool, *(f"{duration(seconds)} / {mse:6.1f}" for seconds, mse in scores))
    speed.compare(settings, "quantize", "libimagequant", speed.OVER_LIBIMAGEQUANT)
    error.run(settings)
    quality.undithered(settings)
