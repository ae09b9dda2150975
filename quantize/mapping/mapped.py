"""What the steps of mapping pass to each other."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quantize.color.pixels import Colors, pack, palette_order
from quantize.color.spaces import Space


@dataclass(frozen=True)
class FittedPalette:
    """The colors to map to, and the space in which they were chosen."""

    colors: Colors
    kept: Colors  # Those of the colors that the user locked.
    space: Space
    is_given: bool = False  # A given palette stays whole. Any other has no unused entry.
    is_exact: bool = False  # Every pixel's own color is there.
    locked: Colors | None = None  # Those that must not move: kept, flat, and a graphic's inks.
    contrast: float = 0.0  # From 0 to 1: how much local contrast these few shades need.

    @property
    def is_fitted(self) -> bool:
        """Whether the entries are cluster centers, which another fit may improve on."""
        return not self.is_given and not self.is_exact

    @property
    def is_kept(self) -> NDArray[np.bool_]:
        return np.asarray((pack(self.colors)[:, None] == pack(self.kept)).any(axis=1))

    @property
    def locked_colors(self) -> Colors:
        return self.colors if self.locked is None else self.locked

    @property
    def is_locked(self) -> NDArray[np.bool_]:
        return np.isin(pack(self.colors), pack(self.locked_colors))

    def in_order(self) -> tuple["FittedPalette", NDArray[np.intp]]:
        """The palette in `palette_order`, and the new number of each entry."""
        order = palette_order(self.colors)
        return replace(self, colors=self.colors[order]), np.argsort(order)


@dataclass(frozen=True)
class Mapped:
    pixels: Colors  # (frames, H, W, 4)
    palette: FittedPalette
    indices: NDArray[Any]  # (frames, H, W). A step may change them in place.
    # Each pixel has its nearest entry, which meets every invariant by itself.
    is_nearest: bool = False
    # A step has shaped regions, and changing single pixels would break them up again.
    has_regions: bool = False
    # An entry that was passed over is left out, and not given pixels again.
    drops_unused: bool = False
