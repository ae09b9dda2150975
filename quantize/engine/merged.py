"""Lloyd's iteration on points that are sorted, with repeats merged into weights.

Sorting costs more than a whole run with few centers. With many it pays twice: a photo has far
fewer colors than pixels, and sorted points let the search prune.
"""

from typing import NamedTuple

import numpy as np

from quantize.engine.boundary import Partition, cluster_sums, converge
from quantize.engine.lloyd import Centers, Stop, lloyd
from quantize.engine.nearest import PRUNE_MIN_CENTERS, nearest
from quantize.engine.points import COPY_GRAIN, Points
from quantize.jit import Floats2, Ints1
from quantize.jit.threads import run_slices


class Merged(NamedTuple):
    """Its runs label the original points."""

    original: Points
    distinct: Points
    owners: Ints1  # The distinct point of each original one.

    def converge(self, centers: Floats2, stop: Stop) -> Partition:
        run = lloyd if len(centers) >= PRUNE_MIN_CENTERS else converge
        found = run(self.distinct, centers, stop)
        labels = self.original.trim(self._expanded(found.labels))
        return Partition(found.centers, labels, found.iterations)

    def converge_from_labels(self, labels: Ints1, count: int, stop: Stop) -> Partition:
        """As `boundary.converge_from_labels` on the original points.

        Given labels may differ among repeats, and an empty cluster takes only one of them, so
        those two steps work on the original points.
        """
        original = self.original
        centers = np.zeros((count, original.dimensions), np.float32)
        moving, padded = Centers(centers, 0, momentum=0.0), original.padded(np.int32, 0)
        original.trim(padded)[:] = labels
        pending: Ints1 | None = None  # The distinct points' labels, while `padded` is behind.

        def catch_up() -> Ints1:
            nonlocal padded, pending
            if pending is not None:
                padded, pending = self._expanded(pending), None
            return original.trim(padded)

        def fill_empty_clusters() -> None:
            moving.sums[:] = cluster_sums(original, catch_up(), count)
            moving.refill(original, padded)

        moving.sums[:] = cluster_sums(original, labels, count)
        moving.move(fill_empty_clusters)
        done, is_settled = 0, False
        while done < stop.iterations and not is_settled:
            pending = nearest(self.distinct, centers)[0]
            moving.sums[:] = cluster_sums(self.distinct, pending, count)
            is_settled = moving.move(fill_empty_clusters) <= 0 or moving.is_within(stop.shift)
            done += 1
        return Partition(moving.means, catch_up(), 1 + done)

    def _expanded(self, labels: Ints1) -> Ints1:
        """The original points' labels, padded."""
        padded = self.original.padded(np.int32)

        def copy(start: int, stop: int) -> None:
            padded[start:stop] = labels.take(self.owners[start:stop])

        run_slices(copy, self.original.count, COPY_GRAIN)
        return padded
