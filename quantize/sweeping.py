"""`sweep`: one image at several numbers of colors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Unpack

from PIL import Image

from quantize.errors import OptionError, naming
from quantize.jit import threads
from quantize.options import Keywords, Options
from quantize.pipeline import reduce
from quantize.read.source import Source
from quantize.resolving import checked, read_job, resolve
from quantize.search.sweep import Row, compare_counts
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
    given, counts = Options.of(**options), None if counts is None else list(counts)
    if given.recolor is not None and given.palette is None:
        raise OptionError("a sweep changes the number of colors; recolor needs a palette there")
    if given.has_budget:
        raise OptionError("a sweep compares counts, and a budget would choose one; leave it out")
    if given.k not in (None, "auto") or (counts is not None and not len(counts)):
        raise OptionError("a sweep takes a list of counts, such as [4, 8, 16], in place of k")
    if given.outline_file:
        raise OptionError("a sweep writes no outline; give outline=True to shape its regions")
    resolved = resolve(replace(given, k="auto"))
    asked = [checked(resolved.with_k(k)).color_count for k in counts or ()]
    with naming(image), threads.limit(resolved.jobs):
        return Sweep(*compare_counts(read_job(image, resolved), asked, reduce))
