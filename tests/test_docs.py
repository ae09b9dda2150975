"""The manual names every option and keyword, and its recipes work."""

import dataclasses
import inspect
import re
import shlex
import shutil
from pathlib import Path

import pytest
from batch_helpers import cli_fixture, contents, in_empty_folder_fixture, slow  # noqa: F401

import quantize
from quantize.cli.commands import COMMANDS
from quantize.options import Options

ROOT = Path(__file__).parent.parent
RECIPES = (ROOT / "docs/recipes.md").read_text(encoding="utf-8").split("\n## ")[1:]


def words_in_code(*pages):
    """The words that these pages set as code, inline or in a block."""
    text = "".join(page.read_text(encoding="utf-8") for page in pages)
    return set(re.findall(r"[\w-]+", " ".join(re.findall(r"`+([^`]+)`+", text))))


def flags_of(command):
    return {flag for it in COMMANDS[command].options for flag in it.flags}


def test_the_documented_options_are_those_that_exist():
    words = words_in_code(ROOT / "docs/command-line.md")
    documented = {word for word in words if re.fullmatch(r"--?[a-z][a-z-]*", word)}
    documented.remove("-m")  # Python's own.
    assert documented == set().union(*map(flags_of, COMMANDS)) | {"-h", "--help"}


@pytest.mark.parametrize("command", ["quantize palette", "quantize sweep"])
def test_each_command_lists_the_options_that_it_takes(command):
    page = (ROOT / "docs/command-line.md").read_text(encoding="utf-8")
    section = page.partition(f"## `{command}`")[2].partition("\n## ")[0]
    long_flags = {flag for flag in flags_of(command) if flag.startswith("--")}
    assert set(re.findall(r"--[a-z][a-z-]*", section)) == long_flags


def test_every_library_keyword_and_outcome_field_is_documented():
    exported = (getattr(quantize, name) for name in quantize.__all__)
    names = {
        name
        for function in filter(inspect.isfunction, exported)
        for name, parameter in inspect.signature(function).parameters.items()
        if parameter.kind is not parameter.VAR_KEYWORD
    }
    names |= {field.name for it in (Options, quantize.Outcome) for field in dataclasses.fields(it)}
    assert names - words_in_code(*(ROOT / "docs").glob("*.md")) == set()


@pytest.mark.slow
@pytest.mark.parametrize("recipe", RECIPES, ids=lambda recipe: recipe.splitlines()[0])
def test_each_recipe_runs_and_writes_the_files_that_it_names(cli, recipe):
    shutil.copytree(ROOT / "sample_images", "sample_images")
    before = contents(".")
    blocks = "".join(re.findall(r"```sh\n(.*?)```", recipe, re.DOTALL))
    for line in blocks.replace("\\\n", "").splitlines():
        program, *arguments = shlex.split(line, comments=True)
        ran = cli(*arguments)
        assert (program, ran.status) == ("quantize", 0), ran.err
    assert contents(".").keys() > before.keys()
    for name in re.findall(r"(?:-o|--save-palette|--layers|--report) (\S+)", blocks):
        assert Path(name).exists()


@pytest.mark.parametrize(
    "page", ["README.md", *slow("docs/library.md", "docs/kmeans.md", "docs/palettes.md")]
)
def test_the_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "sample_images", "sample_images")
    examples = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    assert examples
    for example in examples:
        exec(example, {})
