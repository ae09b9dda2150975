"""HEIC comes out upright, with its alpha and at its depth.

pi-heif cannot encode, so the two files are stored. pillow-heif 1.9 wrote them from `QUARTERS` at
quality 90 and 4:4:4: one with EXIF orientation 6, the other without alpha and from 16-bit samples.
"""

from pathlib import Path

import numpy as np
import pytest
from image_files import read

pytest.importorskip("pi_heif")

DATA = Path(__file__).with_name("data")
COLORS = [[[200, 30, 30, 255], [30, 200, 30, 255]], [[30, 30, 200, 255], [0, 0, 0, 0]]]
QUARTERS = np.array(COLORS).repeat(32, axis=0).repeat(48, axis=1)
LOSS = 3  # The most that the codec may move a sample.


def test_orientation_is_applied_once_and_alpha_is_kept():
    (frame,) = read(DATA / "turned.heic").pixels
    np.testing.assert_allclose(frame, np.rot90(QUARTERS, -1), atol=LOSS, rtol=0)


def test_ten_bit_samples_are_scaled():
    (frame,) = read(DATA / "ten-bit.heic").pixels
    np.testing.assert_allclose(frame[..., :3], QUARTERS[..., :3], atol=LOSS, rtol=0)
