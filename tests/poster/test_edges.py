"""Blends along an edge give way to its two sides, and real lines and shading stay."""

import numpy as np
import pytest

from quantize.poster.smoothing.edges import sharpen
from quantize.poster.smoothing.halos import remove_halos


def opaque(colors):
    return np.pad(np.uint8(colors), ((0, 0), (0, 1)), constant_values=255)


def sharpened(grays):
    row = opaque(np.transpose([grays] * 3))
    return sharpen(np.stack([row] * 3), False).pixels[1, : len(grays), 0].tolist()


def test_a_blend_takes_the_nearer_side():
    assert sharpened([0, 0, 100, 255, 255]) == [0, 0, 0, 255, 255]
    assert sharpened([0, 0, 40, 110, 200, 255, 255]) == [0, 0, 0, 0, 255, 255, 255]


@pytest.mark.parametrize(
    "grays",
    [
        pytest.param([100, 100, 104, 110, 110], id="faint step"),
        pytest.param([50, 50, 250, 150, 150], id="line between two colors"),
        pytest.param([0, 0, 127, 128, 255, 255], id="stripe"),
        pytest.param([0, 20, 40, 60, 80, 100, 120, 140, 160], id="shading"),
        pytest.param([101, 100, 101, 100, 130, 180, 20, 200, 0], id="texture beside grain"),
    ],
)
def test_what_is_no_blend_stays(grays):
    middle = len(grays) // 2
    assert sharpened(grays)[middle] == grays[middle]


@pytest.mark.parametrize(
    ("middle", "entry", "expected"),
    [
        pytest.param((130, 115, 80), (210, 30, 40), 0, id="blend taken for red"),
        pytest.param((200, 40, 45), (210, 30, 40), 1, id="red line"),
        pytest.param((140, 125, 75), (150, 120, 70), 1, id="middle tone"),
    ],
)
def test_a_sliver_goes_if_it_is_a_blend_of_its_neighbors(middle, entry, expected):
    blue, yellow, indices = (30, 40, 130), (250, 210, 20), np.uint8([[0, 1, 2]] * 3)
    frame = np.stack([opaque([blue, middle, yellow])] * 3)
    remove_halos(frame, opaque([blue, entry, yellow]), indices)
    assert indices[1, 1] == expected
