"""Compare several numbers of colors on one image."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from PIL import Image

from quantize.color.shrinking import shrink
from quantize.errors import TooIntricate
from quantize.fitting.fit import fit
from quantize.jit import threads
from quantize.jit.streaming import map_streamed
from quantize.job import Job
from quantize.palettes.palette import Palette
from quantize.trial import Reduce

# Without a list, these counts are compared, together with the one that `k="auto"` takes.
DEFAULT_COUNTS = (2, 3, 4, 6, 8, 12, 16, 32, 64, 128, 256)
THUMBNAIL_SIDE = 384  # In pixels.
# Counts are worked on side by side while they have at most this many pixels together.
MAX_PIXELS_AT_ONCE = 50_000_000


@dataclass(frozen=True)
class Row:
    k: int
    mse: float
    delta_e: float
    bytes: int
    palette: Palette
    thumbnail: Image.Image
    score: float | None


def compare_counts(job: Job, counts: Sequence[int], reduce: Reduce) -> tuple[list[Row], int]:
    """A row for each of the `counts`, or of the usual ones, and the count at the elbow."""
    histogram = job.histogram()
    own_colors = math.inf if histogram.every_color is None else len(histogram.every_color)
    natural = len(fit(histogram, replace(job.fit, finds_count=True, for_mixing=False)).colors)
    fewest = len(job.fit.kept) + job.picture.has_alpha
    most = max(job.fit.max_entries, fewest)
    usual = [min(k, most) for k in (*DEFAULT_COUNTS, natural) if k >= fewest]
    rows = []
    try:
        for row in _rows(job, sorted(set(counts or usual)), reduce):
            rows.append(row)
            is_whole = row.mse == 0 or (job.has_rounded_alpha and row.k >= own_colors + fewest)
            if not counts and is_whole and row.k >= natural:
                break  # More colors would give the same file.
    except TooIntricate:  # The usual list ends with the last count that can be traced.
        if counts or not rows:
            raise
    return rows, min((row.k for row in rows), key=lambda k: abs(math.log(k / natural)))


def _rows(job: Job, counts: list[int], reduce: Reduce) -> Iterable[Row]:
    """Side by side if memory allows, since a fit and a thumbnail each take one thread."""

    def row(k: int) -> Row:
        trial = reduce(job.with_count(k))
        palette, error = job.output.recoloring.palette_for(trial.colors), trial.distortion()
        thumbnail = Image.fromarray(shrink(trial.indices[0], THUMBNAIL_SIDE, palette.rgba))
        return Row(k, error.mse, error.delta_e, trial.size(), palette, thumbnail, trial.score())

    pixels = job.picture.pixels[..., 0].size * min(threads.thread_count(), len(counts))
    if pixels > MAX_PIXELS_AT_ONCE or job.output.format == "svg":
        return map(row, counts)
    return map_streamed(row, iter(counts), len(counts))
