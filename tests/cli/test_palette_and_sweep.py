"""`quantize palette` and `quantize sweep` print what the library finds."""

from pathlib import Path

import pytest
from batch_helpers import (  # noqa: F401
    cli_fixture,
    contents,
    in_empty_folder_fixture,
    picture,
    pictures,
)
from PIL import Image

from quantize import Palette, extract_palette, sweep


def test_palette_lines_are_hex_and_share_most_used_first(cli):
    image = Image.new("RGB", (4, 1), "blue")
    image.putpixel((0, 0), (255, 0, 0))
    image.save("a.png")
    assert cli("palette a.png").out == "#0000ff  75.0%\n#ff0000  25.0%\n"
    assert list(contents(".")) == ["a.png"]


def test_the_names_of_a_given_palette_are_printed_as_text_and_read_back(cli):
    image = Image.new("RGB", (6, 1), "blue")
    image.putdata([(255, 0, 0), (0, 255, 0), (0, 255, 0)])
    image.save("a.png")
    Palette(["red", "lime", "blue"], names=["Hot\u202eRed", "", "310 Navy"]).save("inks.json")
    printed = cli("palette a.png --palette inks.json").out
    assert printed == "#0000ff  50.0%  310 Navy\n#00ff00  33.3%\n#ff0000  16.7%  Hot\\u202eRed\n"
    (record,) = cli("palette a.png --palette inks.json --json").records
    assert record["names"] == ["310 Navy", "", "Hot\u202eRed"]
    assert "names" not in cli("palette a.png --json").records[0]
    Path("printed.txt").write_text(printed)
    assert Palette.load("printed.txt").names[:2] == ["310 Navy", ""]


def test_the_palette_of_a_folder_is_the_librarys(cli):
    expected = extract_palette(pictures("in", 3), 5)
    for _ in range(2):  # The second run must not take the swatch for an input.
        (record,) = cli("palette in -k 5 --json -o in/swatch.png").records
        assert record["palette"] == expected.hex == Palette.load("in/swatch.png").hex
        assert record["shares"] == pytest.approx(expected.shares)


def test_a_bad_file_is_left_out_of_the_palette(cli):
    picture("a.png")
    ran = cli("palette a.png missing.png")
    assert (ran.status, ran.out) == (1, cli("palette a.png").out)


@pytest.mark.parametrize("line", ["palette a.png -q -o b.png", "sweep a.png -k 2,3 -q -o b.png"])
def test_a_file_is_replaced_only_with_force(cli, line):
    picture("a.png")
    Path("b.png").write_bytes(b"precious")
    assert (cli(line).status, Path("b.png").read_bytes()) == (1, b"precious")
    ran = cli(f"{line} --force")
    assert (ran.status, ran.out) == (0, "")
    assert Path("b.png").read_bytes().startswith(b"\x89PNG")


def test_sweep_prints_a_row_a_count_and_marks_one_elbow(cli):
    expected = sweep(picture("a.png"), [2, 3, 4, 8], space="srgb")
    records = cli("sweep a.png -k 8,2-4 --space srgb --json").records
    assert [(it["k"], it["mse"], it["bytes"]) for it in records] == [
        (row.k, row.mse, row.bytes) for row in expected.rows
    ]
    assert [it["k"] for it in records if it["elbow"]] == [expected.elbow]

    rows = cli("sweep a.png -k 8,2-4 --space srgb").out.splitlines()[1:]
    assert [int(row.split()[0]) for row in rows] == [2, 3, 4, 8]
    assert [int(row.split()[0]) for row in rows if "elbow" in row] == [expected.elbow]
