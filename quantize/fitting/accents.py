"""Give an entry to a small thing of its own color, such as lips or a status dot.

Least squares would rather share its entry with the nearest large area, and k-means rarely finds it.
So the center that is missed least is moved onto the worst-served color and held there, for as long
as that pays by a measure in which large errors count for more.
"""

from collections.abc import Callable

import numpy as np

from quantize.engine.lloyd import Clustering
from quantize.engine.points import Points
from quantize.engine.refine import ClusterStats
from quantize.jit import Floats1, Floats2

# That measure is the sum of the squared distances to this power. A cost with a hue penalty is such
# a measure already, and a higher power of it would give entries to mere specks.
POWER = 2.0
# A move must lower it by this share.
MIN_GAIN = 0.02
# Without that penalty, the accent may have this share of the weight. A larger cluster would lose by
# being held at its farthest color.
MAX_SHARE = 0.01
# None is tried unless the worst-served cell alone has this share of it.
MIN_WORST_SHARE = 0.01


def with_accents(
    points: Points,
    best: Clustering,
    locked: int,
    improve: Callable[[Floats2, int], Clustering],
    has_hue_penalty: bool,
) -> tuple[Clustering, int]:
    """The clustering, and how many of its first centers are now locked.

    `improve` runs Lloyd's iteration from some centers, of which so many are locked.
    """

    def errors_of(clustering: Clustering) -> Floats1:
        return np.asarray(
            points.weights * clustering.distances ** (1 if has_hue_penalty else POWER)
        )

    while len(best.centers) > locked + 1:
        errors = errors_of(best)
        worst, target = errors.argmax(0, keepdims=True), (1 - MIN_GAIN) * errors.sum()
        if errors[worst] < MIN_WORST_SHARE * errors.sum():
            break
        spare = locked + ClusterStats(points, best).merge_costs[locked:].argmin()
        for moved in dict.fromkeys([spare, max(best.labels[worst[0]], locked)]):
            centers = best.centers.copy()
            centers[moved], centers[locked] = centers[locked], points.rows(worst)
            trial = improve(centers, locked + 1)
            is_small = trial.weights[locked] < MAX_SHARE * trial.weights.sum()
            if errors_of(trial).sum() < target and (is_small or has_hue_penalty):
                best, locked = trial, locked + 1
                break
        else:
            break
    return best, locked
