"""Map a picture at a given lambda, in strips that do not vary with the threads."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from quantize.color.pixels import pack
from quantize.jit import Ints1
from quantize.jit.threads import raise_if_abandoned, run_slices
from quantize.mapping.contrast import for_dithering
from quantize.mapping.invariants import restore_invariants
from quantize.mapping.mapped import FittedPalette, Mapped
from quantize.small.coding.lz77 import Lz77Coder
from quantize.small.coding.rows import Diffusion, band_of, entries_of

# A strip has at least so many pixels and rows. Each starts with nothing to copy, which costs 0.2%.
STRIP_PIXELS, STRIP_ROWS = 1 << 17, 64
# Bit costs are brought up to date after each band of about this many pixels.
BAND_PIXELS = 1 << 14


def strips_of(height: int, width: int, least: int = STRIP_PIXELS) -> list[slice]:
    count = max(1, min(height // STRIP_ROWS, height * width // least))
    return [slice(*ends) for ends in pairwise(height * it // count for it in range(count + 1))]


def bands_of(strip: slice, width: int, pixels: int = BAND_PIXELS) -> Iterator[slice]:
    step = max(1, pixels // width)
    for start in range(strip.start, strip.stop, step):
        raise_if_abandoned()
        yield slice(start, min(start + step, strip.stop))


def held_entries(palette: FittedPalette, flat: Ints1) -> NDArray[np.bool_]:
    """The entries that are forced on the pixels of exactly their color."""
    colors = palette.colors
    return np.asarray(palette.is_kept | np.isin(pack(colors), flat) | (colors[:, 3] == 0))


class Mapper:
    """What the mappings to one palette share. Its `flat` colors keep their own pixels."""

    def __init__(self, nearest: Mapped, visibility: NDArray[np.uint8], flat: Ints1) -> None:
        self._nearest, palette, colors = nearest, nearest.palette, nearest.palette.colors
        self._visibility, self._space = visibility, for_dithering(palette.space, colors)
        self._entries = entries_of(colors, held_entries(palette, flat), self._space)

    def map(self, rd_lambda: float, diffusion: float) -> Mapped:
        """`diffusion` is the share of its error that a pixel passes on."""
        return restore_invariants(self.choose(rd_lambda, diffusion))

    def choose(self, rd_lambda: float, diffusion: float) -> Mapped:
        """As `map`, but with the palette as it was given."""
        pixels, nearest, space = self._nearest.pixels, self._nearest.indices, self._space
        frames, height, width = nearest.shape
        packed, indices = pack(pixels).reshape(nearest.shape), np.empty_like(nearest)
        strips = [(frame, rows) for frame in range(frames) for rows in strips_of(height, width)]

        def run(first: int, last: int) -> None:
            for frame, rows in strips[first:last]:
                size = rows.stop - rows.start, width
                coder = Lz77Coder(self._entries, *size, rd_lambda, Diffusion(diffusion))
                planes = packed[frame], self._visibility[frame], nearest[frame]
                for part in bands_of(rows, width):
                    indices[frame, part] = coder.choose(band_of(*planes, part, space))

        run_slices(run, len(strips))
        return Mapped(pixels, self._nearest.palette, indices, drops_unused=True)
