"""Give every pixel its nearest palette entry."""

import numpy as np
from numpy.typing import NDArray

from quantize.color.pixels import (
    Colors,
    Indices,
    empty_indices,
    for_each_chunk,
    is_opaque,
    pack,
    padded,
)
from quantize.color.spaces import Space
from quantize.engine.nearest import nearest
from quantize.jit import Floats1, Floats3, Ints1

# Looking at one index in this many finds every entry that is in common use.
GLANCE = 61


class Matcher:
    """Finds nearest entries, except that an opaque pixel always gets an opaque one."""

    def __init__(self, palette: Colors, space: Space) -> None:
        self.space, self.rows = space, space.rows(palette)
        opaque = is_opaque(pack(palette))
        # The entries that an opaque pixel may take.
        self.solid = opaque if opaque.any() else ~opaque
        self._mixed = not self.solid.all()

    def match(self, packed: Ints1, values: Floats3 | None = None) -> tuple[Ints1, Floats1]:
        """Entries and squared distances, padded to whole vectors."""
        values = self.space.blocks(packed) if values is None else values
        labels, distances = nearest(values, self.rows)
        if self._mixed:
            packed = padded(packed)
            misled = np.flatnonzero(is_opaque(packed) & ~self.solid.take(labels))
            if len(misled):
                choices, far = nearest(self.space.blocks(packed[misled]), self.rows[self.solid])
                labels[misled] = np.flatnonzero(self.solid)[choices[: len(misled)]]
                distances[misled] = far[: len(misled)]
        return labels, distances


def remap(pixels: Colors, palette: Colors, space: Space) -> Indices:
    packed, matcher = pack(pixels), Matcher(palette, space)
    indices = empty_indices(packed.shape, len(palette))

    def work(chunk: slice) -> None:
        indices[chunk] = matcher.match(packed[chunk])[0][: chunk.stop - chunk.start]

    for_each_chunk(len(packed), work)
    return indices.reshape(pixels.shape[:-1])


def count_uses(indices: Indices, color_count: int) -> NDArray[np.int64]:
    flat, parts = indices.reshape(-1), []
    for_each_chunk(
        len(flat), lambda chunk: parts.append(np.bincount(flat[chunk], minlength=color_count))
    )
    return np.asarray(np.sum(parts, axis=0))


def unused_entries(indices: Indices, color_count: int) -> NDArray[np.bool_]:
    unused = np.bincount(indices.reshape(-1)[::GLANCE], minlength=color_count) == 0
    return np.asarray(count_uses(indices, color_count) == 0 if unused.any() else unused)
