"""The best few of a given palette's colors: k-medoids, by greedy choice and then swaps."""

import numpy as np
from numpy.typing import NDArray

from quantize.color.pixels import Colors, is_opaque, pack
from quantize.color.spaces import Space
from quantize.engine.grid import Grid
from quantize.engine.points import pair_distances
from quantize.fitting.histogram import Histogram
from quantize.fitting.settings import FitSettings

# The table of distances from cells to colors holds about this many, within these rows.
TABLE_SIZE = 1 << 20
MIN_CELLS, MAX_CELLS = 2048, 8192
SWAP_PASSES = 4  # Later passes almost never find a swap.


def best_subset(
    histogram: Histogram, offered: Colors, locked: Colors, space: Space, settings: FitSettings
) -> Colors:
    """As many of the `offered` colors as the settings ask for, in order, with the `locked`."""
    count = settings.count
    missing = locked[~np.isin(pack(locked), pack(offered))]
    offered = np.concatenate([offered, missing])
    offered = offered[np.sort(np.unique(pack(offered), return_index=True)[1])]
    if count >= len(offered):
        return offered

    points = space.points(histogram.colors, histogram.weights_for(settings))
    cells = (
        Grid.of(points).coarsened(min(max(TABLE_SIZE // len(offered), MIN_CELLS), MAX_CELLS)).points
    )
    costs = pair_distances(cells.rows(), space.rows(offered))
    costs *= cells.weights[:, None]

    chosen = np.flatnonzero(np.isin(pack(offered), pack(locked))).tolist()
    opaque = is_opaque(pack(offered))
    needs_opaque = histogram.needs_opaque_beside(pack(offered[chosen]))
    if needs_opaque and 0 < opaque.sum() < len(opaque) and len(chosen) < count:
        chosen.append(int(np.where(opaque, costs.sum(axis=0), np.inf).argmin()))
    return offered[sorted(_medoids(costs, chosen, count))]


def _medoids(costs: NDArray[np.float32], locked: list[int], count: int) -> list[int]:
    """The columns, with the `locked` ones, for which the rows' minima sum to the least."""
    chosen, worst = list(locked), costs.max(axis=1)
    paid = worst
    # What the rows would pay in all if each column were added.
    totals = costs.sum(axis=0, dtype=np.float64)

    def settle(now: NDArray[np.float32]) -> None:
        nonlocal paid, totals
        rows = np.flatnonzero(now != paid)
        change = np.minimum(costs[rows], now[rows, None]) - np.minimum(
            costs[rows], paid[rows, None]
        )
        paid, totals = now, totals + change.sum(axis=0, dtype=np.float64)

    def add_best() -> None:
        open_totals = totals.copy()
        open_totals[chosen] = np.inf
        chosen.append(int(open_totals.argmin()))
        settle(np.minimum(paid, costs[:, chosen[-1]]))

    for column in locked:
        settle(np.minimum(paid, costs[:, column]))
    while len(chosen) < count:
        add_best()
    for _ in range(SWAP_PASSES):
        before = set(chosen)
        for _ in range(count - len(locked)):
            orphans = np.flatnonzero(costs[:, chosen.pop(len(locked))] == paid)
            without = paid.copy()
            without[orphans] = costs[orphans][:, chosen].min(axis=1) if chosen else worst
            settle(without)
            add_best()
        if set(chosen) == before:
            break
    return chosen
