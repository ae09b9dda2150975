"""Merge each region that has no room for its number on the outline sheet into a neighbor.

Regions merge in rounds, the narrowest first, and one that has grown is measured again before it
moves. So a textured area turns into patches of its own colors, and is not flooded from outside.
Only whole regions move, so no island gets smaller than despeckling left it.
"""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from quantize.color.pixels import Indices
from quantize.color.regions import Regions, find_regions
from quantize.jit import Floats2
from quantize.mapping.mapped import Mapped
from quantize.mapping.nearest import unused_entries
from quantize.poster.despeckle import despeckle, merge_distances
from quantize.poster.outline.page import lay_out, min_room


def merge_narrow_regions(mapped: Mapped) -> Mapped:
    _, height, width = mapped.indices.shape
    colors, distances = mapped.palette.colors, merge_distances(mapped.palette)
    is_clear = colors[:, 3] == 0
    used = np.count_nonzero(~unused_entries(mapped.indices, len(colors)) & ~is_clear)
    page = lay_out(width, height, int(used))
    # An entry's number on the sheet is its place in the final palette, or else a lower one.
    places = np.arange(len(colors)) if mapped.palette.is_given else mapped.palette.in_order()[1]
    radii = np.array([min_room(place + 1) for place in places]) / page.pixel

    # What has less area than the circle cannot hold it, and that is far quicker to find.
    area = int(math.pi * max(radii.min() - 1, 0) ** 2)
    indices = page.zoomed(despeckle(mapped.indices[0], distances, is_clear, max(area, 1)))
    while True:
        regions = find_regions(indices)
        is_narrow = regions.radii < np.where(is_clear, 0, radii * page.zoom)[regions.labels]
        narrow, neighbors = _best_neighbors(regions, is_narrow, distances)
        if not len(narrow):
            break
        indices = _merged_labels(regions, narrow, neighbors)[regions.ids]
    mapped.indices[0] = indices[:: page.zoom, :: page.zoom]
    return replace(mapped, is_nearest=False, has_regions=True, drops_unused=True)


def _best_neighbors(
    regions: Regions, is_narrow: NDArray[np.bool_], distances: Floats2
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The narrow regions that may join a neighbor, and those neighbors.

    The best has a close color and a long border: a sliver that hung on by its end would remain.
    """
    ids, pairs = regions.ids, []
    for one, other in ((ids[1:], ids[:-1]), (ids[:, 1:], ids[:, :-1])):
        differs = one != other
        sides = np.stack([one[differs], other[differs]])
        for own, beside in (sides, sides[::-1]):
            stays = is_narrow[own]
            pairs.append(own[stays].astype(np.int64) * len(is_narrow) + beside[stays])
    keys, lengths = np.unique(np.concatenate(pairs), return_counts=True)
    narrow, neighbors = np.divmod(keys, len(is_narrow))
    costs = distances[regions.labels[narrow], regions.labels[neighbors]] / lengths
    order = np.lexsort((costs, narrow))
    best = order[np.unique(narrow[order], return_index=True)[1]]
    best = best[costs[best] < np.inf]
    return narrow[best], neighbors[best]


def _merged_labels(
    regions: Regions, narrow: NDArray[np.int64], neighbors: NDArray[np.int64]
) -> Indices:
    labels, moved, grown = regions.labels.copy(), set(), set()
    order = np.argsort(regions.radii[narrow], kind="stable")
    for region, neighbor in zip(narrow[order].tolist(), neighbors[order].tolist(), strict=True):
        if region not in grown and neighbor not in moved:
            labels[region] = labels[neighbor]
            moved.add(region)
            grown.add(neighbor)
    return labels
