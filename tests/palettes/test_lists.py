"""Lists of colors in .txt and .hex files, as people type them and spreadsheets export them."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from palette_helpers import load_fixture  # noqa: F401

from quantize import QuantizeError
from quantize.palettes.lists import read_paint_net

RED, NAVY = "#d21e28", "#1e2882"


@pytest.mark.parametrize(
    "layout",
    [
        "{name} #{hex}",
        "#{hex} {name}",
        "{hex}\t{name}",
        "{name}: {hex}",
        "{name} = 0x{hex}",
        "{name} - #{hex} ; a comment",
        "{name} (#{hex})",
        "{name},#{hex},,",
        '"{name}";"#{hex}"',
        "'{name}': '#{hex}',",
        "| {name} | #{hex} |",
        "--{name}: #{hex};",
        "{name} rgb({r}, {g}, {b})",
        "rgb({r} {g} {b} / 100%) {name}",
        "{r} {g} {b} {name}",
        "{name},{r},{g},{b}",
        "{name} ({r}, {g}, {b})",
        "{name}\t#{hex}\t{r}\t{g}\t{b}",
        "{r} {g} {b}\t#{hex}\t{name}",
        "{name} #{hex} rgb({r},{g},{b})",
    ],
)
@pytest.mark.parametrize(
    "names",
    [["Red", "Navy"], ["Orange Red", "Navy Blue"], ["Facade", "Payne's Gray, dark (old) é"]],
)
def test_a_name_stands_before_or_after_its_color(load, layout, names):
    palette = load(
        layout.format(name=names[0], hex=RED[1:], r=210, g=30, b=40)
        + "\r\n"
        + layout.format(name=names[1], hex=NAVY[1:], r=30, g=40, b=130)
    )
    assert (palette.hex, palette.names) == ([RED, NAVY], names)


@pytest.mark.parametrize(
    ("text", "colors", "names"),
    [
        ("Red #d21e28", [RED], ["Red"]),
        ("#fff white\n#CCC light gray", ["#ffffff", "#cccccc"], ["white", "light gray"]),
        ("White #fff\nred Fire engine", ["#ffffff", "#ff0000"], ["White", "Fire engine"]),
        ("DMC #321 #d21e28\n#823 Navy 30 40 130", [RED, NAVY], ["DMC #321", "#823 Navy"]),
        ("321,Red,#d21e28\n#1e2882 823", [RED, NAVY], ["321 Red", "823"]),
        ("Name,Hex\nRed,#d21e28\n,\n,#1e2882", [RED, NAVY], ["Red", ""]),
        ("Name,Hex\n,#d21e28\nNavy,#1e2882", [RED, NAVY], ["", "Navy"]),
        ("red a warm color\n#1e2882", ["#ff0000", NAVY], ["a warm color", ""]),
        ("Name\tR\tG\tB\nRed\t210\t30\t40", [RED], ["Red"]),
        ("Red,Green,Blue\n210,30,40\n30;40;130", [RED, NAVY], None),
        ("210 30 40\n(30, 40, 130)\n1 2 3 255", [RED, NAVY, "#010203"], None),
        ("rgb(210, 30, 40), hsl(0 0% 100% / 0.5)\n", [RED, "#ffffff80"], None),
        ("#d21e28  87.5%\n#1e2882  12.5%", [RED, NAVY], None),
        ("navy,#d21e28", ["#000080", RED], None),
        ("navy,#d21e28,ivory\nred, lime", ["#000080", RED, "#fffff0", "#ff0000", "#00ff00"], None),
        ("#d21e28 #fff #000\n", [RED, "#ffffff", "#000000"], None),
        ("d21e28 d21e28\n['#1e2882', '#d21e28']", [RED, RED, NAVY, RED], None),
        ("red lime blue", ["#ff0000", "#00ff00", "#0000ff"], None),
    ],
)
def test_colors_are_told_from_names_that_look_like_colors(load, text, colors, names):
    palette = load(text)
    assert (palette.hex, palette.names) == (colors, names)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("My palette", "start any other line with ;"),
        ("Red #d21e2", "is not a color"),
        ("Red 0.8 0.1 0.2", "is not a color"),
        ("Red,2.1E+2,30,40", "is not a color"),
        ("Red 300 0 0", "0 to 255"),
        ("#d21e28 #1e28zz", "'#1e28zz' is not a color"),
        ("red, green, bleu", "'bleu' is not a color"),
        ("navy blue", "one color or two"),
        ("1 210 30 40", "has 4 numbers"),
        ("hsv(10, 20, 30)", r"write hex, rgb\(\.\.\.\) or hsl"),
        ("Red #d21e28, Navy #1e2882", "write one a line"),
        ("H,S,L", "is not a color"),
    ],
)
def test_a_line_that_could_be_misread_is_refused_by_its_number(load, line, cause):
    with pytest.raises(QuantizeError, match=f"line 2: .*{cause}"):
        load(f"; inks\n{line}\n10,20,30\n")


def test_only_paint_nets_own_spelling_has_alpha_first(load):
    palette = load("#ff8800ff\n#10203080\n80102030\n0x80102030\n")
    assert palette.hex == ["#ff8800", "#10203080", "#10203080", "#10203080"]


def test_a_hex_file_is_read_alike_but_has_alpha_last_and_no_bare_numbers(load):
    palette = load("Red #d21e28\nrgb(30, 40, 130) Navy\n10203080\n", "a.hex")
    assert (palette.hex, palette.names) == ([RED, NAVY, "#10203080"], ["Red", "Navy", ""])
    with pytest.raises(QuantizeError, match="may be hex or decimal"):
        load("10 20 30\n", "a.hex")


def test_the_manuals_example_is_read(load):
    manual = (Path(__file__).parents[2] / "docs/palettes.md").read_text(encoding="utf-8")
    palette = load(manual.partition("```text\n")[2].partition("```")[0])
    assert palette.hex[:5] == [RED, NAVY, "#c72b3b", "#fffaf0", "#008c46"]
    assert palette.names == ["Red", "Navy Blue", "321 Christmas Red", "", "Leaf", "", "", ""]


@given(st.lists(st.sampled_from([*"#,;\t\n ()'\"-%/\xa0²", "red", "ff8800", "12", "rgb", "fff"])))
def test_any_typing_gives_colors_or_one_clear_line(pieces):
    try:
        assert all(len(entry.color) == 4 for entry in read_paint_net("".join(pieces).encode()))
    except QuantizeError as error:
        assert str(error).isprintable()
