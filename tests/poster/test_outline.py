"""The sheet for painting by numbers, and the merging that gives each number room."""

import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from batch_helpers import (  # noqa: F401
    cli_fixture,
    contents,
    in_empty_folder_fixture,
    picture,
    pictures,
)
from PIL import Image
from scenes import noise, photo
from vector_helpers import (  # noqa: F401
    PRIMARIES,
    SVG,
    browser_page_fixture,
    patches,
    result_of,
    rings_of,
)

from quantize import OptionError, Palette, quantize, quantize_files, sweep
from quantize.color.regions import find_regions

SLOW = pytest.mark.slow


class Sheet:
    def __init__(self, result):
        self.root = ElementTree.fromstring(result.outline())
        self.size = [float(self.root.get(side).removesuffix("mm")) for side in ("width", "height")]
        scale = float(self.part("picture")[0].get("transform")[len("scale(") : -1])
        left = float(self.part("picture").get("transform")[len("translate(") : -1].split()[0])
        self.pixel = (self.size[0] - 2 * left) / result.width
        self.borders = [
            [at * scale for _, at in it] for it in rings_of(self.part("borders").get("d"))
        ]
        self.legend = [
            [it.text for it in entry.iter(f"{SVG}text")] for entry in self.part("legend")
        ]

    def part(self, name):
        return self.root.find(f".//*[@id='{name}']")

    def numbers(self):
        """Each number, with the rows and the columns of the pixels under it."""
        for text in self.part("numbers"):
            x, y, size = (float(text.get(name)) for name in ("x", "y", "font-size"))
            assert size >= 2.5
            half = 0.28 * size * len(text.text)
            rows = slice(int((y - 0.7 * size) / self.pixel), int(y / self.pixel) + 1)
            columns = slice(int((x - half) / self.pixel), int((x + half) / self.pixel) + 1)
            yield int(text.text), (rows, columns)


def check_numbers(result):
    ids, numbered = find_regions(result.indices).ids, set()
    visible = np.flatnonzero(result.palette.rgba[:, 3])
    for number, box in Sheet(result).numbers():
        assert (result.indices[box] == visible[number - 1]).all()
        numbered.update(ids[box].ravel())
    assert numbered == set(np.unique(ids[np.isin(result.indices, visible)]))


@pytest.mark.parametrize("seed", [0, *(pytest.param(it, marks=SLOW) for it in range(1, 6))])
@pytest.mark.parametrize(
    ("shape", "k"), [((1, 1), 2), ((7, 9), 5), ((90, 70), 14), ((3, 400), 3), ((300, 20), 11)]
)
def test_every_region_holds_its_own_number(seed, shape, k):
    colors = noise(1, k, seed=seed)[0]
    check_numbers(quantize(colors[patches(seed, shape, k, 4)], k, outline=True))


@pytest.mark.parametrize(
    "options",
    [
        {"k": 120},
        {"k": 6, "keep": "white"},
        {"palette": "web"},
        pytest.param({"k": 12, "smooth": 0.5}, marks=SLOW),
    ],
)
def test_every_region_of_a_photo_holds_its_own_number(options):
    result = quantize(photo()[::2, ::2], outline=True, **options)
    check_numbers(result)
    legend, used = Sheet(result).legend, np.flatnonzero(result.shares)
    assert [int(entry[0]) - 1 for entry in legend] == used.tolist()
    assert [entry[1].split()[0] for entry in legend] == [result.palette.hex[it] for it in used]


@pytest.mark.parametrize("zoom", [1, 2, pytest.param(9, marks=SLOW)])
def test_the_same_regions_are_merged_at_any_resolution(zoom):
    labels = np.zeros((190, 190), np.uint8)  # A pixel is a millimeter.
    labels[20:24, 20:24] = labels[50:55, 10:180] = 1
    expected = labels.copy()
    labels[100:102, 10:180] = labels[30:32, 30:32] = 2  # A sliver, though large, and a speck.
    enlarged = np.ones((zoom, zoom), np.uint8)
    result = result_of(np.kron(labels, enlarged), outline=True)
    assert np.array_equal(result.indices, np.kron(expected, enlarged))
    assert [number for number, _ in Sheet(result).numbers()].count(2) > 4  # The bar has several.


def test_a_sliver_joins_the_closer_color():
    labels = np.zeros((400, 400), np.uint8)
    labels[:, 200:203], labels[:, 203:] = 1, 2
    result = result_of(labels, [[0, 0, 0], [200, 200, 200], [255, 255, 255]], outline=True)
    assert np.array_equal(result.indices, 2 * (labels > 0))


def test_a_sliver_joins_the_neighbor_along_it_rather_than_one_at_its_end():
    labels = np.zeros((400, 400), np.uint8)
    labels[:300, 200:203], labels[300:] = 1, 2
    result = result_of(labels, [[120, 120, 120], [200, 200, 200], [255, 255, 255]], outline=True)
    assert np.array_equal(result.indices, labels & 2)


def test_a_sliver_that_has_grown_wide_enough_stays():
    labels = np.zeros((380, 380), np.uint8)
    labels[100:280, 100:105], labels[100:280, 105:108] = 1, 2
    result = result_of(labels, [[100] * 3, [130] * 3, [180] * 3], outline=True)
    assert np.array_equal(result.indices, labels > 0)


def test_a_part_beyond_a_neck_gets_its_own_number():
    labels = np.zeros((380, 380), np.uint8)  # A pixel is half a millimeter.
    labels[100:107, 100:107] = labels[100:107, 140:147] = labels[103, 100:147] = 1
    assert [number for number, _ in Sheet(result_of(labels, outline=True)).numbers()].count(2) == 2


def test_no_island_gets_smaller_than_despeckling_left_it():
    result = quantize(photo(), 8, despeckle=400, outline=True)
    assert np.bincount(find_regions(result.indices).ids.ravel()).min() >= 400


def test_clear_areas_stay_bare_and_a_stranded_speck_is_printed_in_its_color():
    labels = np.zeros((400, 400), np.uint8)
    labels[100:300, 100:300], labels[200, 200], labels[10:13, 10:13] = 1, 0, 2
    result = result_of(labels, [[0, 0, 0, 0], *PRIMARIES[:2]], outline=True)
    sheet = Sheet(result)
    assert np.array_equal(result.indices, labels)
    assert {number for number, _ in sheet.numbers()} == {1}
    assert [path.get("fill") for path in sheet.part("picture")[0]] == ["#00ff00", "none"]
    assert sheet.legend == [["1", "#ff0000 · 100.0%"], ["2", "#00ff00 · <0.1%"]]
    assert len(sheet.borders) == 3  # None runs around the clear background.


def test_a_clear_picture_gives_an_empty_sheet():
    sheet = Sheet(quantize(np.zeros((5, 5, 4), np.uint8), outline=True))
    assert (sheet.borders, sheet.legend, list(sheet.numbers())) == ([], [], [])


def test_each_border_is_drawn_once():
    labels = np.zeros((100, 190), np.uint8)
    labels[:, 60:] = 1
    sheet = Sheet(result_of(labels, outline=True))
    length = sum(np.abs(np.diff(border, axis=0)).sum() for border in sheet.borders)
    assert sheet.size == [297, 210] and length == pytest.approx(
        (2 * 190 + 3 * 100) * sheet.pixel, 1e-3
    )


def test_the_legend_has_the_written_colors_and_their_names_as_text():
    names = ['<script>alert("&")</script>', "Crème ]]> brûlée", "Very long " * 20 + "name"]
    labels = np.repeat([0, 0, 1, 2], 50)[None].repeat(100, axis=0)
    inks = Palette(["#112233", "#445566", "#778899"], names=names)
    sheet = Sheet(result_of(labels, outline=True, recolor=inks))
    assert sheet.legend[:2] == [
        ["1", names[0], "#112233 · 50.0%"],
        ["2", names[1], "#445566 · 25.0%"],
    ]
    assert [it.get("fill") for it in sheet.part("legend").iter(f"{SVG}rect")] == inks.hex
    assert sheet.legend[2][2].endswith("…")
    assert sheet.root.find(f".//{SVG}title").text == names[2]


@pytest.mark.browser
@pytest.mark.parametrize("k", [5, 100])
def test_the_sheet_prints_on_one_page_with_no_text_over_other_text(browser_page, tmp_path, k):
    names = [("Burnt Sienna " * (1 + it % 9)).strip() for it in range(k)]
    inks = Palette(noise(1, k)[0], names=names)
    quantize(photo(), k, recolor=inks, outline=True).save_outline(tmp_path / "sheet.svg")
    browser_page.goto((tmp_path / "sheet.svg").as_uri())
    assert len(re.findall(rb"/Type /Page\b", browser_page.pdf(prefer_css_page_size=True))) == 1
    page, *texts = np.array(
        browser_page.evaluate(
            "[...document.querySelectorAll('svg, text')].map(it => it.getBoundingClientRect())"
            ".map(it => [it.left, it.top + it.height / 4, it.right, it.bottom - it.height / 4])"
        )
    )
    starts, ends = np.hsplit(np.array(texts), 2)
    assert np.count_nonzero(((starts[:, None] < ends) & (starts < ends[:, None])).all(2)) == len(
        texts
    )
    assert ends[:, 0].max() < page[2]


def test_a_path_saves_the_sheet(tmp_path):
    result = quantize(noise(30, 40), 4, outline=tmp_path / "sheet.svg")
    assert (tmp_path / "sheet.svg").read_bytes() == result.outline()


def test_the_command_writes_the_picture_that_the_sheet_shows(cli):
    result = quantize(picture("a.png", size=(300, 60)), 4, outline=True)
    assert cli("a.png -k 4 --outline sheet.svg").status == 0
    assert Path("sheet.svg").read_bytes() == result.outline()
    assert Path("a-k4.png").read_bytes() == result.encode() != quantize("a.png", 4).encode()


def test_each_of_many_inputs_gets_a_sheet_that_belongs_to_its_set(cli):
    paths = pictures("in", 2)
    assert not any(it.error for it in quantize_files("in", "out", k=3, outline="sheets.svg"))
    sheets = {f"{path.stem}.svg": quantize(path, 3, outline=True).outline() for path in paths}
    assert contents("sheets") == sheets

    Path("sheets/0001.svg").unlink()
    assert "would not match" in cli("in -o out -k 5 --outline sheets.svg --skip-existing").err
    assert cli("in -o out -k 3 --outline sheets.svg --skip-existing").status == 0
    assert contents("sheets") == sheets
    assert "already exists" in cli("in -o other -k 5 --outline sheets.svg").err
    assert contents("sheets") == sheets and not Path("other").exists()


@pytest.mark.parametrize(
    "line",
    [
        "a.png --outline s.svg --dither ordered",
        "a.png --outline s.pdf",
        "a.png --outline -",
        "a.png --outline s.svg -o s.svg",
        "a.png --outline link.svg --force",
        "moving.gif --outline s.svg",
    ],
)
def test_wrong_usage_writes_nothing(cli, line):
    frames = [Image.open(picture("a.png", seed)).copy() for seed in (0, 1)]
    frames[0].save("moving.gif", save_all=True, append_images=frames[1:])
    Path("link.svg").hardlink_to("a.png")
    before, ran = contents("."), cli(line)
    assert (ran.status, ran.err.count("\n"), contents(".")) == (2, 1, before)


def test_the_library_ignores_no_mistake(tmp_path):
    frames = [Image.fromarray(noise(9, 9, seed=seed)) for seed in (0, 1)]
    frames[0].save(tmp_path / "a.gif", save_all=True, append_images=frames[1:])
    with pytest.raises(OptionError, match="one frame"):
        quantize(tmp_path / "a.gif", outline=True)
    with pytest.raises(OptionError, match="outline=True"):
        quantize(frames[0]).outline()
    with pytest.raises(OptionError, match=r"\.svg"):
        quantize(frames[0], outline=True).save_outline(tmp_path / "sheet.png")
    with pytest.raises(OptionError, match="writes no outline"):
        sweep(frames[0], outline="sheet.svg")
