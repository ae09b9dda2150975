"""From a palette to every pixel's index: remap or dither, then tidy up."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quantize.color.pixels import Colors, Indices, empty_indices, is_opaque, pack
from quantize.color.remap import count_uses, remap, unused_entries
from quantize.color.spaces import Space


@dataclass(frozen=True)
class Choice:
    colors: Colors
    kept: Colors  # Those of the colors that the user locked.
    space: Space
    fitted: bool  # A fitted palette has no unused entry but kept ones; a given one stays whole.
    exact: bool = False  # Every pixel's own color is there.

    @property
    def is_kept(self) -> NDArray[np.bool_]:
        return np.isin(pack(self.colors), pack(self.kept))


def paint(
    pixels: Colors, choice: Choice, dither: str, strength: float | None, despeckle: int | None
) -> tuple[Indices, Colors]:
    """The indices of (frames, H, W, 4) `pixels`, and the palette that they index."""
    if dither == "none" or strength == 0 or choice.exact:
        indices = remap(pixels, choice.colors, choice.space)
    else:
        indices = _dither(pixels, choice, dither, 1.0 if strength is None else float(strength))
    if despeckle is None:
        return indices, choice.colors
    return _despeckle(indices, choice, despeckle)


def _dither(pixels: Colors, choice: Choice, method: str, strength: float) -> Indices:
    colors, space = choice.colors, choice.space
    indices: NDArray[Any]
    if method == "diffusion":
        from quantize.color.diffusion import diffuse

        indices = diffuse(pixels, colors, space, strength)
    else:
        from quantize.color.ordered import dither

        indices = dither(pixels, colors, space, strength, method)

    words = pack(pixels).reshape(indices.shape)
    for frame in range(1, len(indices)):  # Still pixels stay still, whatever moves near them.
        np.copyto(indices[frame], indices[frame - 1], where=words[frame] == words[frame - 1])
    for entry in np.flatnonzero(choice.is_kept):
        indices[words == pack(colors)[entry]] = entry

    # An entry that dithering passed over goes back to the pixels that it is nearest to.
    nearest, restored = None, choice.is_kept
    while choice.fitted and (unused := unused_entries(indices, len(colors)) & ~restored).any():
        nearest = remap(pixels, colors, space) if nearest is None else nearest
        np.copyto(indices, nearest, where=unused[nearest])
        restored |= unused
    return indices


def _despeckle(indices: NDArray[Any], choice: Choice, size: int) -> tuple[Indices, Colors]:
    from quantize.color.despeckle import despeckle

    colors, rows = choice.colors, choice.space.rows(choice.colors)
    distances = np.zeros((len(rows), len(rows)), np.float32)
    for axis in rows.T:
        distances += np.square(axis[:, None] - axis)
    # Clear pixels stay clear, visible ones visible and opaque ones opaque.
    clear, opaque = colors[:, 3] == 0, is_opaque(pack(colors))
    distances[:, clear] = distances[np.ix_(opaque, ~opaque)] = np.inf
    for frame in indices:
        frame[:] = despeckle(frame, distances, clear | choice.is_kept, size)

    stays = (count_uses(indices, len(colors)) > 0) | choice.is_kept
    if not choice.fitted or stays.all():
        return indices, colors
    renumbered = (np.cumsum(stays) - 1).astype(empty_indices((), stays.sum()).dtype)
    return renumbered[indices], colors[stays]
