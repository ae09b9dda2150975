"""The shortcut past Typer's conversions changes nothing, and Windows gets its wildcards."""

import re
import sys
from functools import partial, update_wrapper
from unittest.mock import patch

import pytest
import typer
from batch_helpers import cli_fixture, contents, in_empty_folder_fixture, picture, slow  # noqa: F401
from hypothesis import given, settings
from hypothesis import strategies as st

from quantize import quantize
from quantize.cli import equivalents, parsing
from quantize.cli.commands import COMMANDS

VALUES = ["8", "007", "0.5", "1.", ".5", "8.0", "-1", "+3", "1_0", "1e3", "nan", " 4", "²", "٣"]
VALUES += ["9" * 30, "", ".", "auto", "red", "-", "caf\udce9", "a b"]


def stock_typer():
    return patch.object(parsing, "TESTED_TYPERS", ())


def parsed(name, words):
    """The keywords with their types, or the error."""
    try:
        keywords = parsing.parse(name, words)
    except typer.TyperException as error:
        return error.format_message()
    return keywords if isinstance(keywords, int) else sorted(map(repr, keywords.items()))


def assert_same_both_ways(name, words):
    quick = parsed(name, words)
    with stock_typer():
        assert quick == parsed(name, words), words


@pytest.mark.parametrize("value", VALUES, ids=ascii)
@pytest.mark.parametrize("flag", ["--seed", "--max-error", *slow("-k", "--keep", "--mask")])
def test_each_type_of_value_is_read_as_typer_reads_it(flag, value):
    assert_same_both_ways("quantize", [flag, value, "--", value])


@settings(max_examples=25)
@given(st.sampled_from(list(COMMANDS)), st.data())
def test_any_command_line_is_read_as_typer_reads_it(name, data):
    words = data.draw(st.lists(st.just("a.png"), max_size=2))
    for option in data.draw(st.lists(st.sampled_from(COMMANDS[name].options), max_size=5)):
        words.append(data.draw(st.sampled_from(option.flags)))
        if option.metavar:
            words.append(data.draw(st.just("2") | st.sampled_from(VALUES)))
    assert_same_both_ways(name, words)


@pytest.mark.skipif(not typer.__version__.startswith(parsing.TESTED_TYPERS), reason="no shortcut")
@pytest.mark.parametrize("name", COMMANDS)
def test_every_option_takes_the_shortcut(name):
    words = ["a.png"]
    for option in COMMANDS[name].options:
        if option.name != "version":
            words += [option.flags[-1], "2"] if option.metavar else option.flags
    assert_same_both_ways(name, words)
    with patch("typer.core.TyperCommand.parse_args", side_effect=AssertionError):
        assert parsing.parse(name, words)["seed"] == 2


@pytest.mark.skipif(not typer.__version__.startswith(parsing.TESTED_TYPERS), reason="no shortcut")
def test_the_shortcut_works_where_wrappers_lose_their_annotations_as_on_python_3_14():
    with patch("typer.main.update_wrapper", partial(update_wrapper, assigned=("__doc__",))):
        assert parsing.parse("quantize", ["a.png", "--seed", "2"])["seed"] == 2


@pytest.fixture
def later_typer(monkeypatch):
    """One whose internals have changed so much that the shortcut cannot even be imported."""
    monkeypatch.setattr(typer, "__version__", "0.350.0")
    monkeypatch.setitem(sys.modules, "quantize.cli.shortcut", None)


@pytest.mark.parametrize("name", COMMANDS)
def test_a_later_typer_gives_help_and_errors(cli, later_typer, name):
    words = name.split()[1:]
    ran = cli(*words, "--help")
    assert ran.status == 0 and COMMANDS[name].help.splitlines()[0][:40] in ran.out
    for option in COMMANDS[name].options:
        assert option.flags[-1] in ran.out
        assert "".join(option.help.split()) in "".join(ran.out.split())
    ran = cli(*words, "a.png", "--seed", "x")
    assert (ran.status, len(ran.err.splitlines())) == (2, 1) and "--seed" in ran.err


def test_the_command_is_right_on_a_later_typer(cli, later_typer):
    picture("a.png")
    assert cli("--version").out.startswith("quantize ")
    assert cli("a.png -k 8 --keep red --dither ordered --dither-strength 0.5").status == 0
    expected = quantize("a.png", 8, keep="red", dither="ordered", dither_strength=0.5)
    assert contents(".")["a-k8.png"] == expected.encode()


def test_wildcards_are_expanded_on_windows_and_only_there(cli, monkeypatch):
    for name in ("in [1]/b.png", "in [1]/a.png", "in [1]/c.jpg", "in 1/d.png"):
        picture(name)

    def inputs(*words):
        return [record["input"].replace("\\", "/") for record in cli(*words, "--json").records]

    monkeypatch.setattr(parsing, "EXPANDS_WILDCARDS", False)
    assert inputs("in 1/*.png") == ["in 1/*.png"]
    monkeypatch.setattr(parsing, "EXPANDS_WILDCARDS", True)
    assert inputs("in [1]/?.png", "*.gif", "-o", "out") == ["in [1]/a.png", "in [1]/b.png", "*.gif"]
    assert cli("palette", "**/*.jpg").out == cli("palette", "in [1]/c.jpg").out != ""
    assert cli("sweep", "in 1/*", "-k", "2").status == 0
    assert "matches 2 files" in cli("sweep", "in [1]/*.png").err


@pytest.mark.parametrize("name", ["", "palette", "sweep"])
def test_a_bare_command_shows_its_help_and_still_fails(cli, name):
    ran = cli(name)
    assert (ran.status, ran.out, ran.err) == (2, cli(f"{name} --help").out, "")


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("--nofs a.png", "--dither none"),
        ("a.png --speed 1", "--effort"),
        ("--speed=1 a.png", "--effort"),
        ("--quality=65-80 a.png", "--quality 65"),
        ("--quality 0-80 a.png", "--quality 80"),
        ("64 a.png", "-k 64"),
        ("-O3 a.png", "always optimized"),
        ("a.png --lossy=80", "--quality"),
        ("a.png -W 480", "--resize 480x"),
        ("a.png -resize 50%", "--resize"),
        ("a.png -ordered-dither o8x8", "--dither ordered"),
        ("a.png -despeckle", "use --despeckle"),
        ("a.png --ignore-background", "is for 'quantize palette'"),
        ("palette a.png --floyd", "--dither, is for 'quantize' and 'quantize sweep'"),
        ("a.png --colours 8", "--colors"),
    ],
)
def test_another_programs_option_is_answered_with_ours(cli, line, advice):
    picture("a.png")
    ran = cli(line)
    assert (ran.status, ran.out, len(ran.err.splitlines())) == (2, "", 1)
    assert advice in ran.err
    assert list(contents(".")) == ["a.png"]


@pytest.mark.parametrize("line", ["64 -fqk8 -j1 -o --nofs/", "-o b.png -- -O3", "-fk 8 ./-O3"])
def test_values_and_files_that_look_like_such_options_are_taken(cli, line):
    picture("64", format="png"), picture("-O3", format="png")
    assert cli(line).status == 0


def test_the_advice_names_only_our_options_and_answers_none_of_them():
    ours = {flag for name in COMMANDS for option in COMMANDS[name].options for flag in option.flags}
    assert not ours & set(" ".join(equivalents.ADVICE).split())
    assert set(re.findall(r"(?<= )--?[a-z-]+", " ".join(equivalents.ADVICE.values()))) <= ours
