import json
import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from quantize import Palette, QuantizeError
from quantize.palettes.files import FORMATS

WITH_NAMES = [".gpl", ".ase", ".aco", ".json"]
COLORS = ["#d21e28", "#1e2882", "#fffaf0"]


def load(folder, name, content):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return Palette.load(folder / name)


@pytest.mark.parametrize("extension", WITH_NAMES)
@pytest.mark.parametrize(
    "names",
    [
        ["Crème 🍦", "", "紺"],
        ["310", "12 34 56", "#fff"],
        ["; not a comment", "a // b # c", ", 255"],
        ['"],\\', "Channels: RGBA", "<b>&"],
    ],
)
def test_names_survive_saving(tmp_path, extension, names):
    palette = load(tmp_path, "a" + extension, Palette(COLORS, names=names).encode(extension))
    assert (palette.hex, palette.names) == (COLORS, names)


@pytest.mark.parametrize("extension", WITH_NAMES)
@given(name=st.text(st.characters(exclude_categories=()), max_size=12))
def test_no_name_breaks_a_file(extension, name):
    palette = Palette(COLORS, names=["first", name, "last"])
    entries = FORMATS[extension].read(palette.encode(extension))
    assert Palette([entry.color for entry in entries]) == palette
    assert entries[1].name == palette.names[1] or not palette.names[1]
    assert entries[2].name == "last"


def test_a_name_is_one_line_of_plain_text():
    names = [" Red\r\n0 0 0\tBlack ", "\x1b[2JNavy\0\ud800", None]
    assert Palette(COLORS, names=names).names == ["Red 0 0 0 Black", "[2JNavy", ""]


@pytest.mark.parametrize("extension", sorted(FORMATS.keys() - {".css"}))
def test_a_palette_without_names_is_read_back_without(tmp_path, extension):
    assert load(tmp_path, "a" + extension, Palette(COLORS).encode(extension)).names is None


@pytest.mark.parametrize("extension", sorted(FORMATS.keys() - WITH_NAMES))
def test_a_format_without_names_leaves_them_out(extension):
    assert Palette(COLORS, names=list("abc")).encode(extension) == Palette(COLORS).encode(extension)


def test_a_color_without_a_name_is_written_with_its_hex():
    palette = Palette(["#ff0000"])
    assert palette.encode("gpl") == b"GIMP Palette\nName: quantize\n#\n255   0   0\t#ff0000\n"
    assert "#ff0000\0".encode("utf-16-be") in palette.encode("ase")
    assert palette.encode("json") == b'{\n  "colors": [\n    "#ff0000"\n  ]\n}\n'


def test_names_leave_the_colors_of_a_json_file_as_they_were():
    document = json.loads(Palette(COLORS, names=["Red", None, "Ivory"]).encode("json"))
    assert document == {"colors": COLORS, "names": ["Red", "", "Ivory"]}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.gpl", "GIMP Palette\n210 30 40\tRed \n30 40 130 Untitled\n255 250 240\tFFFAF0\n"),
        ("a.pal", "JASC-PAL\n0100\n3\n210 30 40 Red\n30 40 130 ; a comment\n255 250 240 255\n"),
        ("a.json", '{"Red": "#d21e28", "": [30, 40, 130], "#fffaf0": "#fffaf0"}'),
        ("a.json", '[{"name": "Red", "hex": "d21e28"}, {"rgb": [30, 40, 130]}, "#fffaf0"]'),
    ],
)
def test_names_are_read_from_other_programs_files_and_placeholders_are_not(tmp_path, name, content):
    palette = load(tmp_path, name, content)
    assert (palette.hex, palette.names) == (COLORS, ["Red", "", ""])


def test_names_are_pickled_never_change_and_do_not_affect_equality():
    palette = pickle.loads(pickle.dumps(Palette(COLORS, names=["Red", "Navy", "Ivory"])))
    palette.names.clear()
    assert palette.names == ["Red", "Navy", "Ivory"]
    assert len({palette, Palette(COLORS)}) == 1
    assert Palette(COLORS).names is Palette(COLORS, names=["", None, " "]).names is None


@pytest.mark.parametrize("names", [["Red"], list("abcd"), "abc", [1, 2, 3], 7])
def test_names_that_do_not_match_the_colors_are_refused(names):
    with pytest.raises(QuantizeError, match="for each of the 3 colors"):
        Palette(COLORS, names=names)


def test_a_name_too_long_for_its_format_is_refused():
    with pytest.raises(QuantizeError, match="too long"):
        Palette(["red"], names=["x" * 70_000]).encode("ase")


def test_a_json_file_with_too_few_names_is_refused(tmp_path):
    with pytest.raises(QuantizeError, match="one name for each of the 2 colors"):
        load(tmp_path, "a.json", '{"colors": ["red", "navy"], "names": ["Red"]}')


def test_a_json_color_may_name_its_channels(tmp_path):
    red, navy = '"r": 210, "g": 30, "b": 40', '"b": 130, "g": 40, "r": 30'
    palette = load(tmp_path, "a.json", f'[{{"name": "Red", {red}}}, {{"rgb": {{{navy}}}}}]')
    assert (palette.hex, palette.names) == (COLORS[:2], ["Red", ""])


def test_a_json_name_that_is_given_twice_does_not_lose_a_color(tmp_path):
    with pytest.raises(QuantizeError, match="'Red' is given 2 times"):
        load(tmp_path, "a.json", '{"Red": "#f00", "Red": "#e00"}')
