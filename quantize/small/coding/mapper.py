"""Map a picture at a given price of a bit, in strips that do not vary with the threads."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from quantize.color.pixels import Colors, pack
from quantize.jit.threads import raise_if_abandoned, run_slices
from quantize.mapping.contrast import for_dithering
from quantize.mapping.invariants import restore_invariants
from quantize.mapping.mapped import FittedPalette, Mapped
from quantize.small.coding.lz77 import Coder
from quantize.small.coding.rows import Feedback, band_of, entries_of

# The least size of a strip. Each starts with nothing to copy, which costs 0.2% in bytes.
STRIP_PIXELS, STRIP_ROWS = 1 << 17, 64
# Prices are brought up to date after each band of about this many pixels.
BAND_PIXELS = 1 << 14


def strips_of(height: int, width: int, least: int = STRIP_PIXELS) -> list[slice]:
    count = max(1, min(height // STRIP_ROWS, height * width // least))
    return [slice(*ends) for ends in pairwise(height * it // count for it in range(count + 1))]


def bands_of(strip: slice, width: int, pixels: int = BAND_PIXELS) -> Iterator[slice]:
    step = max(1, pixels // width)
    for start in range(strip.start, strip.stop, step):
        raise_if_abandoned()
        yield slice(start, min(start + step, strip.stop))


def held_entries(palette: FittedPalette, flat: Colors) -> NDArray[np.bool_]:
    """Those to which the pixels of exactly their color are pinned."""
    colors = palette.colors
    return np.asarray(palette.is_kept | np.isin(pack(colors), pack(flat)) | (colors[:, 3] == 0))


class Mapper:
    """What the mappings to one palette share. Pixels of a `flat` color that it has keep that."""

    def __init__(self, nearest: Mapped, visibility: NDArray[np.uint8], flat: Colors) -> None:
        self._nearest, palette, colors = nearest, nearest.palette, nearest.palette.colors
        self._visibility, self._space = visibility, for_dithering(palette.space, colors)
        self._entries = entries_of(colors, held_entries(palette, flat), self._space)

    def map(self, price: float, feedback: float) -> Mapped:
        """`price` is the squared error, where black to white is 1, that is worth one bit."""
        return restore_invariants(self.choose(price, feedback))

    def choose(self, price: float, feedback: float) -> Mapped:
        """As `map`, but with the palette as it was given."""
        pixels, nearest, space = self._nearest.pixels, self._nearest.indices, self._space
        frames, height, width = nearest.shape
        packed, indices = pack(pixels).reshape(nearest.shape), np.empty_like(nearest)
        strips = [(frame, rows) for frame in range(frames) for rows in strips_of(height, width)]

        def run(first: int, last: int) -> None:
            for frame, rows in strips[first:last]:
                coder = Coder(
                    self._entries, rows.stop - rows.start, width, price, Feedback(feedback)
                )
                for part in bands_of(rows, width):
                    band = band_of(
                        packed[frame], self._visibility[frame], nearest[frame], part, space
                    )
                    indices[frame, part] = coder.choose(band)

        run_slices(run, len(strips))
        return Mapped(pixels, self._nearest.palette, indices, drops_unused=True)
