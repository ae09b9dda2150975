"""The last step of mapping: restore what holds for every result, whatever the method."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from quantize.color.frames import frames_of
from quantize.color.pixels import empty_indices, words
from quantize.mapping.mapped import FittedPalette, Mapped
from quantize.mapping.nearest import remap, unused_entries


def restore_invariants(mapped: Mapped) -> Mapped:
    """Still pixels stay still, kept colors keep their pixels, and entries are in order and used."""
    if mapped.is_nearest:
        return mapped
    if not mapped.has_regions:
        if len(mapped.pixels) > 1:
            from quantize.mapping.steady import hold_still_pixels

            hold_still_pixels(mapped.pixels, mapped.indices)
        _hold_kept_colors(mapped)
    if mapped.palette.is_given:
        return mapped
    mapped = _in_order(mapped)
    return _drop_unused(mapped) if mapped.drops_unused else _reclaim_unused(mapped)


def _hold_kept_colors(mapped: Mapped) -> None:
    for entry in np.flatnonzero(mapped.palette.is_kept):
        color = words(np.ascontiguousarray(mapped.palette.colors))[entry]
        for number, frame in frames_of(mapped.pixels):
            mapped.indices[number][words(frame) == color] = entry


def _in_order(mapped: Mapped) -> Mapped:
    palette, numbers = mapped.palette.in_order()
    if np.array_equal(palette.colors, mapped.palette.colors):
        return mapped
    return _renumbered(mapped, palette, numbers)


def _reclaim_unused(mapped: Mapped) -> Mapped:
    """An entry that was passed over takes back the pixels that it is nearest to."""
    colors, settled = mapped.palette.colors, mapped.palette.is_kept
    while (unused := unused_entries(mapped.indices, len(colors)) & ~settled).any():
        for number, frame in frames_of(mapped.pixels):
            nearest = remap(frame, colors, mapped.palette.space)
            np.copyto(mapped.indices[number], nearest, where=unused[nearest])
        settled |= unused
    return mapped


def _drop_unused(mapped: Mapped) -> Mapped:
    palette = mapped.palette
    stays = ~unused_entries(mapped.indices, len(palette.colors)) | palette.is_kept
    if stays.all():
        return mapped
    return _renumbered(mapped, replace(palette, colors=palette.colors[stays]), np.cumsum(stays) - 1)


def _renumbered(mapped: Mapped, palette: FittedPalette, numbers: NDArray[np.integer]) -> Mapped:
    """In place, since the indices of a long animation are most of the memory in use."""
    table = numbers.astype(mapped.indices.dtype)
    for frame in mapped.indices:
        frame[:] = table[frame]
    narrowest = empty_indices((), len(palette.colors)).dtype
    return replace(mapped, palette=palette, indices=mapped.indices.astype(narrowest, copy=False))
