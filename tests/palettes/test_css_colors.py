import numpy as np
import pytest
from batch_helpers import cli_fixture, in_empty_folder_fixture, picture  # noqa: F401

from quantize import Palette, QuantizeError, quantize


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("rgb(255,136,0)", "#ff8800"),
        ("RGB( 255 136 0 )", "#ff8800"),
        ("rgb (255, 136, 0)", "#ff8800"),
        ("rgba(255, 136, 0, 0.5)", "#ff880080"),
        ("rgba(255, 136, 0, 1)", "#ff8800"),
        ("rgba(255, 136, 0)", "#ff8800"),
        ("rgb(255 136 0 / 25%)", "#ff880040"),
        ("rgb(255 136 0/.2)", "#ff880033"),
        ("rgb(100%, 50%, 30%)", "#ff804d"),
        ("rgb(12.4 1e2 none)", "#0c6400"),
        ("hsl(120, 100%, 25%)", "#008000"),
        ("hsl(32deg 100% 50%)", "#ff8800"),
        ("hsla(240, 100%, 50%, 50%)", "#0000ff80"),
        ("hsl(-120 100 50 / 0)", "#0000ff00"),
        ("hsl(0.5turn 50% 40%)", "#339999"),
        ("hsl(200grad 50% 40%)", "#339999"),
        ("hsl(3.14159rad 50% 40%)", "#339999"),
    ],
)
def test_a_css_function_is_a_color_alone_and_in_a_list(text, expected):
    assert Palette([text]).hex == [expected]
    assert Palette.of(f"navy, {text} {text};#fff").hex == ["#000080", expected, expected, "#ffffff"]


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("rgb(256, 0, 0)", "0 to 255"),
        ("rgb(-1 0 0)", "0 to 255"),
        ("rgba(0, 0, 0, 128)", "alpha from 0 to 1"),
        ("rgb(1 2)", "0 to 255"),
        ("rgb(1 2 / 0.5)", "0 to 255"),
        ("rgb(1 2 3 1 / 1)", "0 to 255"),
        ("rgb(1 2 3 /)", "0 to 255"),
        ("rgb(1deg 2 3)", "0 to 255"),
        ("hsl(1e999 0% 0%)", "up to 100"),
        ("hsl(0 101% 0%)", "up to 100"),
        ("rgb(0 0 0 / 50%", r"rgb\(\.\.\.\)"),
        ("oklch(0.7 0.1 30 / 50%)", r"hsl\(\.\.\.\)"),
    ],
)
def test_a_bad_function_is_refused_and_not_taken_for_a_path(text, advice):
    with pytest.raises(QuantizeError, match=f"^'.*' is not a color; .*{advice}"):
        Palette.of(text)


def test_a_file_whose_name_has_parentheses_is_still_a_file(in_empty_folder):
    for name in ("inks (1).hex", "rgb(1).hex", "inks (old.hex"):
        Palette(["navy"]).save(name)
        assert Palette.of(name).hex == ["#000080"]
    with pytest.raises(QuantizeError, match=r"inks \(2\)\.hex: .*No such file"):
        Palette.of("inks (2).hex")


def test_options_take_css_functions(cli):
    picture("a.png")
    kept = cli("a.png", "-k", "3", "--keep", "hsl(32 100% 50%)", "--json")
    assert "#ff8800" in kept.records[0]["palette"]
    given = cli("a.png", "--palette", "rgb(0 0 0 / 100%), hsl(0, 0%, 100%)", "--json", "-f")
    assert given.records[0]["palette"] == ["#000000", "#ffffff"]
    pixels = np.zeros((4, 4, 4), np.uint8)
    assert "#ff000080" in quantize(pixels, k=2, keep="rgba(255, 0, 0, 0.5)").palette.hex
