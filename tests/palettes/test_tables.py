"""A spreadsheet's export is read by its heading, and its names stay text."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st
from palette_helpers import load_fixture  # noqa: F401

from quantize import QuantizeError
from quantize.palettes.lists import read_csv

RED, BLUE = "#d21e28", "#1e28ff"
CELLS = [
    {"Hex": RED, "R": 210, "G": 30, "B": 40, "A": 255, "RGB": "210, 30, 40"},
    {"Hex": BLUE, "R": 30, "G": 40, "B": 255, "A": 255, "RGB": "30, 40, 255"},
]


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize(
    "columns", ["Name Hex", "Hex Name RGB", "Name R G B", "B G R Name", "Name R G B A Hex"]
)
@pytest.mark.parametrize(
    "names",
    [
        ["310", "007"],
        ["#310", "123456"],
        ["RAL 3020", "Gray 50"],
        ['12" Vinyl, black', "'Tis -5"],
        ["Black ; matte", "Red // Orange # 5"],
        ["Crème 🍦", ""],
    ],
)
def test_names_stay_text_in_any_layout(load, delimiter, columns, names):
    file = io.StringIO()
    writer = csv.DictWriter(file, columns.split(), extrasaction="ignore", delimiter=delimiter)
    writer.writeheader()
    writer.writerows(cells | {"Name": name} for cells, name in zip(CELLS, names, strict=True))
    palette = load(file.getvalue())
    assert (palette.hex, palette.names) == ([RED, BLUE], names)


@pytest.mark.parametrize("name", ["a.txt", "a.hex", "a.csv", "a.TSV"])
@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("sep=;\nName;Hex\nRed;#d21e28\n;\n; a comment\nBlue;1e28ff\n", ["Red", "Blue"]),
        ("Our inks,\n\nName,Hex code\nRed,#d21e28 ; warm\nBlue #1e28ff", ["Red", "Blue"]),
        ("#,Red,Green,Blue\n1,210,30,40\n2,30,40,255", ["1", "2"]),
        (",r,g,b\n0,210,30,40\n1,30,40,255", ["0", "1"]),
        ("R,G,B,Name\n210,30,40\n30,40,255,Blue,,", ["", "Blue"]),
        ('Color,Hex\n"Red\nhot",#d21e28\nBlue,#1e28ff', ["Red hot", "Blue"]),
        ("No,Name,Hex,R,G,B\n3,Red,#d21e28,,,\n4,Blue,1E+28,30,40,255", ["3 Red", "4 Blue"]),
        ("; Name,Hex\n#d21e28,Red\n#1e28ff,Blue", ["Red", "Blue"]),
        ("| Name | Hex |\n|---|---|\n| Red | `#d21e28` |\n| Blue | `#1e28ff` |", ["Red", "Blue"]),
    ],
)
def test_what_surrounds_a_table_changes_no_color(load, name, text, names):
    palette = load(text, name)
    assert (palette.hex, palette.names) == ([RED, BLUE], names)


@pytest.mark.parametrize(
    "text",
    [
        "Name,R,G,B,A\nA,210.0,30,40.0,255.0\n,,,,\nB,30.0,40,255.00,255.0",
        "Red,Green,Blue\n210.0,30.0,40.0\n30.0,40.0,255.0",
        "R;G;B\n210,0;30,0;40,0\n30,0;40,0;255,0",
        "210.0,30.0,40.0\n30.0 40.0 255.0 Blue",
    ],
)
def test_whole_numbers_may_be_written_as_floats(load, text):
    assert load(text).hex == [RED, BLUE]


def test_one_row_above_1_settles_the_scale_of_a_table(load):
    dark, red = '{"r": 1.0, "g": 0.0, "b": 1.0}', '{"r": 210.0, "g": 30, "b": 40.0}'
    assert load(f"[{dark}, {red}]", "a.json").hex == ["#010001", RED]
    assert load(f"[{dark}]", "a.json").hex == ["#ff00ff"]
    assert load("R,G,B\n1.0,0.0,1.0\n210.0,30.0,40.0").hex == ["#010001", RED]


@pytest.mark.parametrize("more", ["", "\n#d21e28"])
def test_red_green_and_blue_are_colors_unless_numbers_follow(load, more):
    assert load("red,green,blue" + more).hex == ["#ff0000", "#008000", "#0000ff", *more.split()]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Name,Hex\nBlue,", "'' is not a color"),
        ("Name,Hex\nNavy,80", "'80' is not a color"),
        ("Name,Hex\n#d21e28,Red", "'Red' is not a color"),
        ("Name,R,G,B\nGray 50,,210,30", "R is ''"),
        ("Name,R,G,B\nRed,1.0,0.0,0.0", "out of 1 or 255"),
        ("R;G;B\n1,0;0,0;0,0\n0,0;0,0;0,0", "out of 1 or 255"),
        ("0 0 0\n1.0 1.0 1.0", "out of 1 or 255"),
        ("R,G,B\n0.5,0.0,1.0", "R is '0.5'"),
        ("R,G,B\n26.5,30.0,40.0", "R is '26.5'"),
        ("0 0 0\n5,26,30,40.0", "has 4 numbers"),
        ("Name,R,G,B\nTotal,95,460,480", "G is '460'"),
        ("Name,B,G,R\nRed, dark,40,30,210", "more cells than the heading"),
        ("R,G,B,A\n210,30,40,1", "alpha of '1'"),
        ('Hex,Name\n#d21e28,"Red\n#1e28ff,Blue', "double quote"),
    ],
)
def test_a_row_that_could_be_misread_is_refused_by_its_number(load, text, cause):
    with pytest.raises(QuantizeError, match=f"line 2: .*{cause}"):
        load(text)


@given(
    st.sampled_from(["Name,Hex", "R;G;B;Name", "Hex\tR\tG\tB\tA"]),
    st.lists(st.sampled_from([*'#,;\t\n "-²', "red", "ff8800", "12"])),
)
def test_any_row_gives_colors_or_one_clear_line(heading, pieces):
    try:
        entries = read_csv("".join([heading, "\n", *pieces]).encode())
        assert all(len(entry.color) == 4 for entry in entries)
    except QuantizeError as error:
        assert str(error).isprintable()
