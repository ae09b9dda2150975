"""Turn frames into flat shapes in the colors of a palette."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from quantize.color.gaussian import blurred
from quantize.color.pixels import (
    CLEAR,
    Colors,
    Indices,
    all_opaque,
    bands,
    empty_indices,
    is_opaque,
    pack,
    words,
)
from quantize.color.spaces import Space
from quantize.jit import Floats2, Ints1, Ints2
from quantize.jit.threads import run_slices
from quantize.mapping.mapped import FittedPalette
from quantize.mapping.nearest import match
from quantize.poster.smoothing.canvas import Canvas
from quantize.poster.smoothing.edges import sharpen
from quantize.poster.smoothing.enlarge import Taps, enlarge
from quantize.poster.smoothing.potts import MARGIN, Energy, Field, Round

# The constants below hold at this strength, on a canvas of this many pixels.
USUAL_STRENGTH, USUAL_PIXELS = 0.5, 512 * 512
# The pull of a neighborhood, in typical errors, and the power of the strength that it grows with.
PULL, PULL_POWER = 3.5, 1.3
MIN_PULL = 0.01  # So that the least strength divides by nothing smaller.
# The first rounds set the large shapes, and the later ones their detail.
ROUNDS = (
    *(Round(0, 0.45), Round(3.4, 0.45), Round(2.7, 0.4)),
    *(Round(2.1, 0.3), Round(1.7, 0.25), Round(1.4, 0.15)),
)
# Their neighborhoods grow with this power of the strength, and are no narrower than this.
DEVIATION_POWER, MIN_DEVIATION = 0.8, 0.7
# The last round works on single pixels at any strength. Its soft shares place outlines within them.
TIDY = Round(1.1, 1.0, tidies=True)

# Where this share of the picture around is flat fill, it was drawn, and keeps its full resolution.
# Around a photo cut out on white, only half is.
DRAWN_SHARE = 0.62
DRAWN_REACH = 4.0  # In pixels of the canvas.


@dataclass(frozen=True)
class Shaper:
    palette: FittedPalette
    typical: float  # The usual distance from a pixel to its best entry.
    strength: float
    mask: Floats2 | None
    fills: Ints1 | None  # A graphic's large flat colors, packed; None for a photo.

    @property
    def space(self) -> Space:
        return self.palette.space

    def shape(self, frame: Colors, canvas: Canvas, previous: Ints2 | None) -> tuple[Indices, Ints2]:
        """The frame's indices, and the canvas's labels, which are the next frame's `previous`."""
        field = canvas.field(self.palette, self.mask, previous)
        field.relax(self._energy(self.palette.colors), [*self._scaled(ROUNDS, canvas), TIDY])
        return self._enlarged(frame, canvas, field), field.labels

    def _enlarged(self, frame: Colors, canvas: Canvas, field: Field) -> Indices:
        colors = self.palette.colors
        height, width, _ = frame.shape
        indices = empty_indices((height, width), len(colors))
        if self.fills is not None and frame.shape == canvas.pixels.shape:  # Exact to the pixel.
            indices[:] = field.labels[:, :width]
            self._restore_alpha(frame, colors, indices)
            return indices

        down, across = Taps.between(canvas.height, height), Taps.between(canvas.width, width)
        is_drawn = None if self.fills is None else _drawn_cells(frame, canvas, self.fills)
        parts = list(bands(height, width))

        def work(first: int, last: int) -> None:
            for rows in parts[first:last]:
                indices[rows] = enlarge(field.votes, down, across, colors, frame[rows], rows.start)
                if is_drawn is not None and (drawn := is_drawn[down.middles[rows]]).any():
                    drawn = drawn.take(across.middles[:width], axis=1)
                    self._restore_drawing(frame, rows, drawn, colors, indices[rows])
                self._restore_alpha(frame[rows], colors, indices[rows])

        run_slices(work, len(parts))
        return indices

    def _energy(self, colors: Colors) -> Energy:
        pull = PULL * (self.strength / USUAL_STRENGTH) ** PULL_POWER
        return Energy(
            self.space.rows(colors), self.typical, max(pull, MIN_PULL), self.space.hue_penalty
        )

    def _scaled(self, rounds: tuple[Round, ...], canvas: Canvas) -> list[Round]:
        size = (canvas.height * canvas.width / USUAL_PIXELS) ** 0.5
        scale = size * (self.strength / USUAL_STRENGTH) ** DEVIATION_POWER
        return [
            Round(deviation and max(deviation * scale, MIN_DEVIATION), softness)
            for deviation, softness, _ in rounds
        ]

    def _restore_drawing(
        self, frame: Colors, rows: slice, drawn: NDArray[np.bool_], colors: Colors, indices: Indices
    ) -> None:
        """Bring back the corners, lines and letters that are finer than the canvas."""
        top = max(rows.start - MARGIN, 0)
        pixels, certainty = sharpen(frame[top : rows.stop + MARGIN], self.space.alpha)
        energy, field = self._energy(colors), Field(self.space.points(pack(pixels)), certainty)
        field.relax(energy, [ROUNDS[0], TIDY])
        inside = np.s_[rows.start - top : rows.stop - top, : frame.shape[1]]
        np.copyto(indices, field.labels[inside], "unsafe", drawn)

    def _restore_alpha(self, pixels: Colors, colors: Colors, indices: Indices) -> None:
        """Clear pixels stay clear, and opaque ones opaque."""
        if all_opaque(colors):
            return
        packed, alphas = pack(pixels).reshape(indices.shape), colors[:, 3].take(indices)
        misled = np.where(packed == CLEAR, alphas > 0, is_opaque(packed) & (alphas < 255))
        if misled.any():
            indices[misled] = match(packed[misled], colors, self.space)


def _drawn_cells(frame: Colors, canvas: Canvas, fills: Ints1) -> NDArray[np.bool_]:
    """Whether each pixel of the canvas lies among flat fills, going by one pixel in each."""
    height, width, _ = frame.shape
    rows = np.arange(canvas.height) * height // canvas.height
    samples = words(frame)[np.ix_(rows, np.arange(canvas.width) * width // canvas.width)]
    around = np.pad(samples, 1, "reflect")
    down = (samples == around[:-2, 1:-1]) | (samples == around[2:, 1:-1])
    across = (samples == around[1:-1, :-2]) | (samples == around[1:-1, 2:])
    is_fill = (down & across) | np.isin(samples.view(np.int32), fills)
    return blurred(is_fill.astype(np.float32), DRAWN_REACH) > DRAWN_SHARE
