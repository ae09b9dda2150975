"""Data on which the plain forms of the elbow and of elliptical clusters go wrong."""

import numpy as np
import pytest
from scenes import same_partition

from quantize import elbow, kmeans


@pytest.mark.slow
def test_chance_gaps_in_many_dimensions_are_no_clusters():
    blobs = 8 * np.eye(200)[np.arange(100) % 3]
    found = [elbow(np.random.default_rng(it).normal(blobs)).k for it in range(12)]
    assert np.mean(found) < 5


@pytest.mark.slow
def test_a_start_follows_a_thin_cluster_that_lies_beside_others():
    truth, found = np.arange(4).repeat(100), 0
    for seed in range(16):
        rows = np.random.default_rng(seed).normal(size=(400, 3)) * (10, 0.15, 0.15)
        rows[:, 1] += 2 * truth
        found += same_partition(kmeans(rows, 4, metric="elliptical", seed=seed)[1], truth)
    assert found >= 13


def test_a_flat_cluster_of_many_rows_still_has_a_cost():
    rows = np.column_stack([np.linspace(-1, 1, 20_000), np.arange(20_000) % 2 * 9])
    # The cost is twice the geometric mean of the variances, for each row.
    assert kmeans(rows, 2, metric="elliptical")[0] > 5e-4 * np.square(rows[:, 0]).sum()
