"""Connected regions and their room, against brute force."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from vector_helpers import patches

from quantize.color.regions import EDGE_ROOM, find_regions

seeds = st.integers(0, 2**32)


def flooded(labels):
    """Each pixel's region, as the lowest position in it."""
    ids, last = np.arange(labels.size).reshape(labels.shape), None
    while not np.array_equal(ids, last):
        last = ids.copy()
        for ours, theirs in ((ids, labels), (ids.T, labels.T)):
            is_same = theirs[1:] == theirs[:-1]
            np.minimum(ours[1:], ours[:-1], out=ours[1:], where=is_same)
            np.minimum(ours[:-1], ours[1:], out=ours[:-1], where=is_same)
    return ids


@given(seeds, st.integers(1, 30), st.integers(1, 30), st.integers(1, 3), st.integers(1, 15))
@settings(max_examples=25)
def test_regions_and_their_room_are_those_of_brute_force(seed, height, width, k, size):
    labels = patches(seed, (height, width), k, size)
    regions = find_regions(labels)
    assert np.array_equal(regions.ids, np.unique(flooded(labels), return_inverse=True)[1])
    padded = np.pad(labels, 1, constant_values=k)
    around = [padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]]
    edges, pixels = np.argwhere((around != labels).any(axis=0)), np.argwhere(labels < k)
    room = np.linalg.norm(pixels[:, None] - edges, axis=2).min(axis=1) + EDGE_ROOM
    assert regions.room.ravel() == pytest.approx(room)
    most = [room[regions.ids.ravel() == it].max() for it in range(len(regions.labels))]
    assert regions.radii == pytest.approx(most)
