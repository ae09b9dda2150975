"""Opaque pixels may only take opaque entries, and k-means does not know that.

A cluster that mixes opaque and sheer pixels has a sheer mean. Either its entry turns opaque, and
the sheer pixels lose, or the opaque ones move to another entry.
"""

import numpy as np

from quantize.color.pixels import Colors, is_opaque, pack, padded
from quantize.color.spaces import Space
from quantize.engine.lloyd import residuals
from quantize.engine.nearest import nearest
from quantize.engine.points import Points


def snap_to_opaque(
    palette: Colors, locked: int, points: Points, opaque: np.ndarray, space: Space
) -> None:
    """Make each entry opaque whose opaque pixels would lose more by leaving than the rest do."""
    if not opaque.any():
        return
    solid = palette.copy()
    solid[locked:, 3] = 255
    labels = nearest(points.values, space.rows(palette))[0][: points.count]
    weights, values = points.weights[: points.count], points.values

    def cost(colors: Colors) -> np.ndarray:
        return nearest(values, space.rows(colors))[1][: points.count] * weights

    def by_entry(amounts: np.ndarray) -> np.ndarray:
        return np.bincount(labels, amounts, len(palette))

    shares = by_entry(weights * opaque) / np.maximum(by_entry(weights), 1e-30)
    palette[shares > 0.5] = solid[shares > 0.5]
    if not is_opaque(pack(palette)).any():
        chosen = locked + shares[locked:].argmax()
        palette[chosen] = solid[chosen]
    leaving = by_entry(cost(palette[is_opaque(pack(palette))]) * opaque + cost(palette) * ~opaque)
    staying = by_entry(
        residuals(values, space.rows(solid), padded(labels))[: points.count] * weights
    )
    worth = (staying < leaving) & (shares > 0)
    palette[worth] = solid[worth]
