"""Merged histograms whose colors have to share cells."""

import numpy as np
from scenes import noise

from quantize import extract_palette
from quantize.fitting.extraction import merging


def test_a_flat_color_stays_exact_in_a_cell_with_others(monkeypatch):
    monkeypatch.setattr(merging, "MAX_CELLS", 1)
    flat, grainy = np.full((40, 40, 3), 64, np.uint8), 64 + noise(40, 40) // 32
    assert list(extract_palette([flat, grainy], 1)) == [(64, 64, 64)]
