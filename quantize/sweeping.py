"""`sweep`: one image at several numbers of colors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Unpack

from PIL import Image

from quantize.errors import OptionError, naming
from quantize.jit import threads
from quantize.options import Options
from quantize.options.conflicts import SWEEP_CONFLICTS, check_conflicts
from quantize.options.keywords import Keywords
from quantize.pipeline import reduce
from quantize.read.source import Source
from quantize.resolving import resolve
from quantize.search.sweep import Row, compare_counts
from quantize.settings import check_settings, read_job
from quantize.views.embedding import encoded


@dataclass(frozen=True)
class Sweep:
    rows: list[Row]
    elbow: int  # The k among the rows that is nearest to what `k="auto"` takes.

    def sheet(self) -> Image.Image:
        """A contact sheet of the rows, with the error curve."""
        from quantize.views.sheet import draw_sheet

        return draw_sheet(self.rows, self.elbow)

    def _repr_png_(self) -> bytes:
        return encoded(self.sheet(), "png")

    def __repr__(self) -> str:
        return f"<Sweep of k={[row.k for row in self.rows]}, elbow at {self.elbow}>"


def sweep(image: Source, counts: Sequence[int] | None = None, **options: Unpack[Keywords]) -> Sweep:
    """What `quantize(image, k, **options)` gives for each k in `counts`."""
    given, counts = Options.of(options), None if counts is None else list(counts)
    check_conflicts(given, SWEEP_CONFLICTS)
    if counts == []:
        raise OptionError("a sweep takes a list of counts, such as [4, 8, 16]; this one is empty")
    settings = resolve(replace(given, k="auto"))
    asked = [Options(k=k).color_count for k in counts or ()]
    for count in asked:
        check_settings(replace(settings, fit=settings.fit.with_count(count)), settings.format)
    with naming(image), threads.limit(settings.jobs):
        return Sweep(*compare_counts(read_job(image, settings), asked, reduce))
