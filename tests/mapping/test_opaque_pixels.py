"""An opaque pixel takes an opaque entry, however near a translucent one is."""

import numpy as np
import pytest

from quantize.fitting.objective import mapping_space
from quantize.mapping.nearest import remap


@pytest.mark.parametrize("emphasis", [0, 1])
def test_an_opaque_pixel_passes_over_a_nearer_translucent_entry(emphasis):
    colors = np.array([(200, 30, 30, 254), (0, 0, 255, 255)], np.uint8)
    pixels = np.array([[[(200, 30, 30, 255), (200, 30, 30, 254)]]], np.uint8)
    assert remap(pixels, colors, mapping_space(emphasis, True)).ravel().tolist() == [1, 0]
