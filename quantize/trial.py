"""One way to quantize a picture, with its figures and its file, each made when first asked for."""

import math
from collections.abc import Callable, Sequence

from quantize.choices import FormatName
from quantize.color.distortion import Distortion, measure
from quantize.color.picture import Picture
from quantize.color.pixels import Colors, Indices
from quantize.errors import QuantizeError
from quantize.job import Job
from quantize.mapping.mapped import Mapped
from quantize.write import writing


class Trial:
    """What a search compares. The one that it chooses becomes the `Result`."""

    def __init__(
        self,
        job: Job,
        indices: Indices,
        colors: Colors,
        file: bytes | None = None,
        frame_scores: Sequence[float] | None = None,
    ) -> None:
        """`file` and `frame_scores` are given where the mapping has already made them."""
        self.indices, self.colors, self.output = indices, colors, job.output
        self.source: Picture | None = job.source  # The holder may drop it, to free its memory.
        self._frame_scores = frame_scores
        self._distortion: Distortion | None = None
        self._files: dict[FormatName, bytes] = {job.output.format: file} if file else {}

    @classmethod
    def of(cls, job: Job, mapped: Mapped) -> "Trial":
        return cls(job, mapped.indices, mapped.palette.colors)

    def distortion(self) -> Distortion:
        if self._distortion is None:
            self._distortion = measure(*self._comparison())
        return self._distortion

    def frame_scores(self) -> Sequence[float]:
        """Empty if the picture is too small to have a score."""
        if self._frame_scores is None:
            from quantize.color.score import frame_scores  # Most runs never ask for it.

            self._frame_scores = frame_scores(*self._comparison())
        return self._frame_scores

    def score(self) -> float | None:
        scores = self.frame_scores()
        return math.fsum(scores) / len(scores) if scores else None

    def encode(self, format: FormatName | None = None) -> bytes:
        format = format or self.output.format
        if format not in self._files:
            self._files[format] = self._encoded(format)
        return self._files[format]

    def size(self) -> int:
        return len(self.encode())

    def _encoded(self, format: FormatName) -> bytes:
        _, compression, details, recoloring = self.output
        written = recoloring.palette_for(self.colors).rgba
        if format == "svg":
            from quantize.poster import svg

            return svg.encode(self.indices, written, details)
        return writing.encode(self.indices, written, details, format, compression)

    def _comparison(self) -> tuple[Colors, Indices, Colors, bool]:
        if self.source is None:
            raise QuantizeError("the source was released before this figure was measured")
        return self.source.pixels, self.indices, self.colors, self.source.has_alpha


Reduce = Callable[[Job], Trial]  # Fits and maps, just as a job's settings say.
