"""A quantized image, and the ways to take it out."""

import io
import os
from collections.abc import Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from PIL import Image

from quantize.choices import FormatName
from quantize.color.pixels import Colors, Indices
from quantize.errors import OptionError, QuantizeError, quoted, wrong_usage
from quantize.jit import threads
from quantize.job import Job
from quantize.mapping.nearest import count_uses
from quantize.options import OPTIONS
from quantize.options.conflicts import DITHERED_SVG
from quantize.options.kinds import SVG_PATH
from quantize.trial import Trial
from quantize.write import writing
from quantize.write.files import write_file


class Result:
    """A palette, and an index into it for every pixel."""

    def __init__(self, job: Job, trial: Trial, jobs: int | None) -> None:
        self.palette = job.output.recoloring.palette_for(trial.colors)
        self.matched_colors = trial.colors  # The palette before recolor, which the figures use.
        self.format = job.output.format
        self.frames, self.height, self.width = trial.indices.shape
        trial.indices.flags.writeable = False  # The figures and the file are computed once.
        self._trial, self._indices, self._details = trial, trial.indices, job.output.details
        self._jobs, self._is_dithered = jobs, job.dither is not None
        self._has_outline = job.shaping is not None and job.shaping.is_paintable

    @property
    def indices(self) -> Indices:
        """(H, W), or (frames, H, W) for an animation; uint8, or uint16 above 256 colors."""
        return self._indices if self.frames > 1 else self._indices[0]

    @cached_property
    def shares(self) -> NDArray[np.float64]:
        """The fraction of the pixels that each palette entry covers."""
        with threads.limit(self._jobs):
            return count_uses(self._indices, len(self.palette)) / self._indices.size

    @property
    def mse(self) -> float:
        """The squared sRGB distance from the source, summed over channels, averaged over pixels."""
        with threads.limit(self._jobs):
            return self._trial.distortion().mse

    @property
    def delta_e(self) -> float:
        """The mean Oklab distance from the source, times 100."""
        with threads.limit(self._jobs):
            return self._trial.distortion().delta_e

    @property
    def score(self) -> float | None:
        """SSIMULACRA2 against the source: 100 is identical. None under 8 pixels a side."""
        with threads.limit(self._jobs):
            return self._trial.score()

    @property
    def frame_scores(self) -> tuple[float, ...]:
        """The score of each frame, of which `score` is the mean."""
        with threads.limit(self._jobs):
            return tuple(self._trial.frame_scores())

    def first_frames(self) -> tuple[Colors, Indices]:
        """The first source frame, and the first frame of indices."""
        if self._trial.source is None:
            raise QuantizeError("the source was released before it was asked for")
        return self._trial.source.pixels[0], self._indices[0]

    def release_source(self, *, measured: bool = True) -> None:
        """Let go of the source's pixels. Unless `measured`, the figures not yet read are lost."""
        if measured:
            with threads.limit(self._jobs):
                self._trial.distortion()
                self._trial.frame_scores()
        self._trial.source = None

    def to_array(self) -> NDArray[np.uint8]:
        """The pixels: the shape of `indices`, then 3 channels, or 4 with transparency."""
        return self.palette.colors.take(self.indices, axis=0)

    def to_image(self) -> Image.Image:
        """A palette image, or RGB or RGBA above 256 colors. An animation has all its frames."""
        if self.frames > 1:
            return Image.open(io.BytesIO(self.encode()))
        return writing.to_pil(self._indices[0], self.palette.rgba)

    def encode(self, format: FormatName | None = None) -> bytes:
        """The bytes of the file."""
        with threads.limit(self._jobs):
            return self._trial.encode(self._checked(format))

    def save(self, path: str | os.PathLike[str], *, force: bool = True) -> None:
        """Write the file, whole or not at all, in the format of the path's extension."""
        with wrong_usage():
            format = writing.format_of_path(path)
        write_file(path, self.encode(format), force=force)

    def _checked(self, format: FormatName | None) -> FormatName:
        format = OPTIONS["format"].checked(format) or self.format
        if writing.FORMATS[format].is_traced:
            if self._is_dithered:
                raise OptionError(DITHERED_SVG.explanation)
            if self.frames > 1:
                raise OptionError(writing.animation_problem("SVG", self.frames))
        return format

    def layers(self, format: FormatName | None = None) -> Iterator[tuple[str, bytes]]:
        """The name and bytes of a file for each visible color and each frame.

        With the `format` SVG, which is the result's by default, each holds that color's shapes.
        With any other it is a black-on-white PNG.
        """
        from quantize.poster.layers import named_layers

        format = self._checked(format)
        yield from named_layers(self._indices, self.palette, self._details, format, self._jobs)

    def save_layers(
        self,
        folder: str | os.PathLike[str],
        format: FormatName | None = None,
        *,
        force: bool = True,
    ) -> None:
        """Write the layers. Another design's layers there are removed, or refused without force."""
        from quantize.poster.layers import write_layers

        write_layers(Path(folder), dict(self.layers(format)), force=force)

    def outline(self) -> bytes:
        """The SVG sheet for painting by numbers. Colors are numbered as their layers are."""
        from quantize.poster.outline.sheet import draw_outline

        if not self._has_outline:
            raise OptionError("its regions may be too small to number; quantize with outline=True")
        with threads.limit(self._jobs):
            return draw_outline(self._indices[0], self.palette, self.shares)

    def save_outline(self, path: str | os.PathLike[str], *, force: bool = True) -> None:
        """Write the sheet, whole or not at all."""
        if not SVG_PATH.accepts(path):
            raise OptionError(f"the outline {SVG_PATH.demand}, not {quoted(path)}")
        write_file(path, self.outline(), force=force)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a result holds indices, so its pixels are always a copy")
        return np.asarray(self.to_array(), dtype)

    def _repr_html_(self) -> str:
        from quantize.views.notebook import BROWSER_FORMATS, picture_html

        format = self.format if self.format in BROWSER_FORMATS else "png"
        file = partial(self.encode, format)
        return picture_html(self._indices, self.palette.rgba, self._details, format, file)

    def _repr_png_(self) -> bytes:
        from quantize.views.notebook import still_png

        return still_png(self._indices, self.palette.rgba, partial(self.encode, "png"))

    def __repr__(self) -> str:
        frames = f", {self.frames} frames" * (self.frames > 1)
        return f"<Result {self.width}×{self.height}{frames}, {len(self.palette)} colors>"
