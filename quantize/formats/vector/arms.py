"""The straight stretch of a border that leads away from a vertex."""

import math

from quantize.jit import Doubles2, inline

# A stretch is straight while its distance from its least-squares line, as a root mean square, is
# within this share of the tolerance. The cracks of an exact line are 0.29 pixels from it at most.
STRAIGHTNESS = 0.49
# One stray crack can spoil a short stretch and not a longer one, so the search goes on to this.
CROOKEDNESS = 0.7


@inline
def straight_arm(
    samples: Doubles2, first: int, stop: int, start: int, step: int, most: int, tolerance: float
) -> tuple[int, float, float, float, float]:
    """The longest one from `start`, as its count of samples, its centroid and its direction.

    It takes at least two samples and at `most` so many, wrapping around within `first:stop`.
    """
    origin_x, origin_y = samples[start, 0], samples[start, 1]
    sum_x = sum_y = sum_xx = sum_xy = sum_yy = 0.0
    found, center_x, center_y, along_x, along_y = 1, 0.0, 0.0, 0.0, 0.0
    at, next_check, farthest = start, 2, 0.0
    for count in range(2, most + 1):
        at += step
        at = first if at == stop else stop - 1 if at < first else at
        x, y = samples[at, 0] - origin_x, samples[at, 1] - origin_y
        if x * x + y * y < farthest:  # Around the end of a thin line, and back along it.
            break
        farthest = x * x + y * y
        sum_x, sum_y = sum_x + x, sum_y + y
        sum_xx, sum_xy, sum_yy = sum_xx + x * x, sum_xy + x * y, sum_yy + y * y
        if count < min(next_check, most):
            continue
        next_check = count + 1 + count // 4
        mean_x, mean_y = sum_x / count, sum_y / count
        xx, yy = sum_xx / count - mean_x * mean_x, sum_yy / count - mean_y * mean_y
        xy = sum_xy / count - mean_x * mean_y
        # The eigenvalues of the covariance are (xx + yy) / 2, plus and minus this.
        spread = math.sqrt((xx - yy) ** 2 / 4 + xy * xy)
        variance = (xx + yy) / 2 - spread
        if variance > (CROOKEDNESS * tolerance) ** 2:
            break
        if variance > (STRAIGHTNESS * tolerance) ** 2:
            continue
        found, center_x, center_y = count, mean_x, mean_y
        if xx > yy:
            along_x, along_y = (xx - yy) / 2 + spread, xy
        else:
            along_x, along_y = xy, (yy - xx) / 2 + spread
    length = math.sqrt(along_x * along_x + along_y * along_y) + 1e-12
    if along_x * center_x + along_y * center_y < 0:
        length = -length
    return found, origin_x + center_x, origin_y + center_y, along_x / length, along_y / length
