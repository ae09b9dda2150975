"""Compare several numbers of colors on one image."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from PIL import Image

from quantize.errors import OptionError, TooIntricate
from quantize.fitting.choose import choose_colors, histogram_for
from quantize.formats.display.embedding import encoded
from quantize.formats.display.shrinking import shrink
from quantize.formats.picture import Source
from quantize.jit import threads
from quantize.jit.streaming import map_streamed
from quantize.job import Job, checked, read_job, resolve
from quantize.options import Options
from quantize.palette import Palette
from quantize.result import Result

# Without a list, these are compared, and what `k="auto"` takes.
DEFAULT_COUNTS = (2, 3, 4, 6, 8, 12, 16, 32, 64, 128, 256)
THUMBNAIL_SIDE = 384  # In pixels.
MAX_PIXELS_AT_ONCE = 50_000_000  # Over the counts that are in work at one time.


@dataclass(frozen=True)
class Row:
    k: int
    mse: float
    delta_e: float
    bytes: int
    palette: Palette
    thumbnail: Image.Image
    score: float | None


@dataclass(frozen=True)
class Sweep:
    rows: list[Row]
    elbow: int  # The k among the rows that is nearest to what `k="auto"` takes.

    def sheet(self) -> Image.Image:
        """A contact sheet of the rows, with the error curve."""
        from quantize.reports.sheet import draw_sheet

        return draw_sheet(self.rows, self.elbow)

    def _repr_png_(self) -> bytes:
        return encoded(self.sheet(), "png")

    def __repr__(self) -> str:
        return f"<Sweep of k={[row.k for row in self.rows]}, elbow at {self.elbow}>"


def compare_counts(
    image: Source,
    counts: Iterable[int] | None,
    given: Options,
    reduce: Callable[[Job], Result],
) -> Sweep:
    counts = None if counts is None else list(counts)
    if given.recolor is not None and given.palette is None:
        raise OptionError("a sweep changes the number of colors; recolor needs a palette there")
    if given.has_budget:
        raise OptionError("a sweep compares counts, and a budget would choose one; leave it out")
    if given.k not in (None, "auto") or (counts is not None and not len(counts)):
        raise OptionError("a sweep takes a list of counts, such as [4, 8, 16], in place of k")
    if given.outline_file:
        raise OptionError("a sweep writes no outline; give outline=True to shape its regions")
    options = resolve(replace(given, k="auto"))
    asked = [checked(options.with_k(k)).color_count for k in (() if counts is None else counts)]

    with threads.limit(options.jobs):
        job = read_job(image, options)
        plain = replace(job.options, dither="none", dither_strength=None)
        natural = len(choose_colors(histogram_for(job), plain).colors)
        fewest = len(options.keep) + job.picture.has_alpha
        most = max(options.max_entries, fewest)
        wanted = sorted(
            set(asked or [min(k, most) for k in (*DEFAULT_COUNTS, natural) if k >= fewest])
        )
        rows = []
        try:
            for row in _rows(job, wanted, reduce):
                rows.append(row)
                if not asked and row.mse == 0 and row.k >= natural:
                    break  # More colors would give the same file.
        except TooIntricate:  # The default list ends with the last count that can be traced.
            if asked or not rows:
                raise
    return Sweep(rows, min((row.k for row in rows), key=lambda k: abs(math.log(k / natural))))


def _rows(job: Job, counts: list[int], reduce: Callable[[Job], Result]) -> Iterable[Row]:
    """Side by side if memory allows, since a fit and a thumbnail each take one thread."""

    def row(k: int) -> Row:
        return _row(k, reduce(job.with_k(k)))

    pixels = job.picture.pixels[..., 0].size * min(threads.thread_count(), len(counts))
    if pixels > MAX_PIXELS_AT_ONCE or job.format == "svg":
        return map(row, counts)
    return map_streamed(row, iter(counts), len(counts))


def _row(k: int, result: Result) -> Row:
    first = result.indices[0] if result.frames > 1 else result.indices
    thumbnail = Image.fromarray(shrink(first, THUMBNAIL_SIDE, result.palette.rgba))
    return Row(
        k, result.mse, result.delta_e, len(result.encode()), result.palette, thumbnail, result.score
    )
