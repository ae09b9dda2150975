"""Collect the frames that are final, and make a trial of them."""

import numpy as np
from numpy.typing import NDArray

from quantize.color.frames import Spool, runs_of
from quantize.color.pixels import Colors, empty_indices, pack, palette_order
from quantize.job import Job
from quantize.mapping.nearest import count_uses
from quantize.progress import report
from quantize.small.animation.frame_encoder import Canvas, DrawnFrame, FrameEncoder
from quantize.trial import Trial
from quantize.write import gif


class FrameCollector:
    def __init__(self, encoder: FrameEncoder) -> None:
        self._encoder, self._frames = encoder, list[gif.Frame | None]()
        # Each index takes two bytes, since the number of colors is not known yet.
        self._spool = Spool((*encoder.pixels.shape[:3], 2))

    def add(self, drawn: DrawnFrame) -> Canvas:
        """Returns what the next frame is drawn over."""
        self._spool[len(self._frames)] = drawn.canvas.indices[..., None].view(np.uint8)
        self._frames.append(drawn.gif_frame)
        report("drawing", len(self._frames), len(self._encoder.pixels))
        return drawn.canvas

    def trial(self, job: Job, scores: list[float] | None = None) -> Trial:
        file, spooled = self._file(job) if self._encoder.is_gif else None, self._spool.pixels()
        wide, order = spooled.view(np.uint16)[..., 0], self._order(job, spooled)
        numbers, indices = (
            empty_indices(shape, len(order)) for shape in ((len(self._encoder.colors),), wide.shape)
        )
        numbers[order] = np.arange(len(order))
        for run in runs_of(spooled):
            indices[run] = numbers[wide[run]]
        return Trial(job, indices, self._encoder.colors[order], file, scores)

    def _file(self, job: Job) -> bytes:
        tables = [job.output.recoloring.palette_for(table).rgba for table in self._encoder.tables]
        frames, self._frames = [frame for frame in self._frames if frame], []
        shape = self._encoder.pixels.shape[1:3]
        return gif.assemble(frames, tables, shape, job.picture.details, gif.SIGNED_END)

    def _order(self, job: Job, spooled: Colors) -> NDArray[np.intp]:
        """The encoder's colors that the result lists: a given palette whole, or those in use."""
        colors = self._encoder.colors
        if job.fit.offered is not None:
            return np.arange(len(colors))
        stays = np.isin(pack(colors), pack(job.fit.kept))
        for run in runs_of(spooled):
            if not stays.all():
                stays |= count_uses(spooled[run].view(np.uint16), len(colors)) > 0
        return np.asarray(np.flatnonzero(stays)[palette_order(colors[stays])])
