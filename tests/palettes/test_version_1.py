"""Palettes saved by version 1 open whole in every later release.

The content here and in data/swatches-v1-*.png is what version 1 wrote. Never regenerate it.
"""

from pathlib import Path

import pytest

from quantize import Palette

DATA = Path(__file__).parent / "data"

SAVED_JSON = b"""{
  "colors": [
    "#ff8800",
    "#00000000",
    "#10203080",
    "#ff8800",
    "#000000"
  ]
}
"""
PRINTED_PALETTE = (
    b'{"k": 3, "palette": ["#00000000", "#764d81", "#efb28d"], '
    b'"shares": [0.5217419385800747, 0.2933548367689245, 0.1849032246510008]}\n'
)
PRINTED_RESULT = (
    b'{"input": "badge.png", "output": "b.png", "width": 384, "height": 384, "frames": 1, "k": 3, '
    b'"palette": ["#00000000", "#764d81", "#efb28d"], '
    b'"shares": [0.52093505859375, 0.2941012912326389, 0.1849636501736111], '
    b'"mse": 3195.8422743788105, "delta_e": 7.064798474311829, "bytes_in": 45172, '
    b'"bytes_out": 2329, "seconds": 0.04873028500003329}\n'
)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (SAVED_JSON, ["#ff8800", "#00000000", "#10203080", "#ff8800", "#000000"]),
        (PRINTED_PALETTE, ["#00000000", "#764d81", "#efb28d"]),
        (PRINTED_RESULT, ["#00000000", "#764d81", "#efb28d"]),
    ],
    ids=["saved", "printed palette", "printed result"],
)
def test_json_opens_whole(tmp_path, content, expected):
    (tmp_path / "a.json").write_bytes(content)
    assert Palette.load(tmp_path / "a.json").hex == expected


def test_an_indexed_swatch_sheet_keeps_its_alpha_its_repeats_and_its_last_black():
    expected = [(15 * number, 255 - number, 7, 255) for number in range(15)]
    expected += [(0, 0, 0, 255), (0, 0, 0, 0), (16, 32, 48, 128), (0, 255, 7, 255), (0, 0, 0, 255)]
    assert list(Palette.load(DATA / "swatches-v1-indexed.png")) == expected


def test_a_swatch_sheet_of_over_256_colors_opens_whole():
    expected = [(number % 256, number // 256, 9, 255 - number % 2) for number in range(260)]
    assert list(Palette.load(DATA / "swatches-v1-truecolor.png")) == expected
