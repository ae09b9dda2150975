from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image, ImageColor

from quantize import Palette
from quantize.views.sheet import ACCENT, draw_sheet


def rows_of(counts, size=(60, 40), error=9.0):
    return [
        SimpleNamespace(
            k=k,
            delta_e=error / k,
            score=100 - 9 * error / k,
            bytes=700 * k,
            palette=Palette([(200, 0, number)]),
            thumbnail=Image.new("RGB", size, (0, 200, number)),
        )
        for number, k in enumerate(counts)
    ]


def where(sheet, color):
    return np.argwhere((np.asarray(sheet) == color).all(axis=2))


@pytest.mark.parametrize(
    "rows",
    [rows_of([1], error=0), rows_of([8, 2], (1, 900)), rows_of([2, 3, 4, 8, 16, 4096], (900, 1))],
)
def test_every_thumbnail_and_palette_is_shown_in_its_true_colors(rows):
    shown = {color for _, color in draw_sheet(rows, rows[0].k).getcolors(1 << 16)}
    for number in range(len(rows)):
        assert {(0, 200, number), (200, 0, number)} <= shown


def test_the_elbow_is_marked_on_its_own_card():
    rows = rows_of([2, 4, 8])
    for number, row in enumerate(rows):
        sheet = draw_sheet(rows, row.k)
        top, left = where(sheet, (0, 200, number)).min(axis=0)
        marks = where(sheet, ImageColor.getrgb(ACCENT))
        frame = marks[marks[:, 0] == top, 1]
        assert abs(frame.min() - left) < 20
