"""Give back to a few centers the color and the contrast that taking means has drained."""

import numpy as np

from quantize.engine.lloyd import Clustering
from quantize.engine.points import Points
from quantize.jit import Floats2

# A color's weight in the chroma of its center grows with its own chroma to this power.
CHROMA_POWER = 1.4
# This is added to each chroma. It is about the faintest tint that shows.
MIN_CHROMA = 0.01
# Lightness spreads by this many times the share of its variance that was lost, up to the limit.
EXPANSION, MAX_EXPANSION = 3.0, 0.16
# Chroma grows by this share, since flat areas look duller than the texture that they stand for.
SATURATION = 0.04
# That share falls to nothing at this chroma, or a brand's red would be pushed off its value.
VIVID_CHROMA = 0.3


def vivid(points: Points, clustering: Clustering, emphasis: float) -> Floats2:
    """The centers, with the chroma of their more colorful points and the variance of all.

    A face and a gray wall of one lightness may share an entry, and their mean is nearly gray. A
    warm wall looks right, and a gray face does not.
    """
    centers, labels, rows = clustering.centers.copy(), clustering.labels, points.rows()
    misses = rows - centers[labels]
    if points.dimensions > 3:  # Premultiplied: a more opaque point is not a more colorful one.
        misses[:, :3] = rows[:, :3] * (centers[labels, 3:] / rows[:, 3:]) - centers[labels, :3]
    chroma = np.hypot(*(centers[labels, 1:3] + misses[:, 1:3]).T)
    weights = points.weights * (chroma + MIN_CHROMA) ** CHROMA_POWER
    totals = np.bincount(labels, weights, len(centers)) + 1e-30
    for axis in range(3):
        pulls = np.bincount(labels, weights * misses[:, axis], len(centers))
        centers[:, axis] += emphasis * pulls / totals

    weights, totals = points.weights, clustering.weights + 1e-30
    variances = np.transpose(
        [np.bincount(labels, weights * miss * miss, len(centers)) / totals for miss in misses.T[:3]]
    )
    shares = totals / totals.sum()
    offsets = centers[:, 0] - shares @ centers[:, 0]
    lost = shares @ variances[:, 0] / (shares @ np.square(offsets) + 1e-12)
    dullness = np.maximum(1 - np.hypot(centers[:, 1:2], centers[:, 2:3]) / VIVID_CHROMA, 0)
    pushes = SATURATION * dullness * centers[:, :3]
    pushes[:, 0] = min(EXPANSION * lost, MAX_EXPANSION) * offsets
    # A center stays among its colors, so that of an even fill does not move.
    centers[:, :3] += emphasis * pushes.clip(-np.sqrt(variances), np.sqrt(variances))
    return centers
