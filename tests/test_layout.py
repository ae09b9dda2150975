"""Imports point one way, and the tables agree with the names that users may give."""

import ast
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import get_args

import pytest

import quantize
from quantize import choices
from quantize.color.spaces import SPACES
from quantize.fitting.effort import EFFORTS
from quantize.write.writing import FORMATS

PACKAGE = Path(quantize.__file__).parent
# A module may import from its own line and from those below it.
ORDER = """
    __main__ __init__ cli batch sweeping pipeline result views resolving
    settings mask options small search trial poster job fitting mapping palettes read write color
    clustering engine jit progress choices errors
""".split()  # noqa: SIM905
MODULES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts): path.read_text("utf-8")
    for path in PACKAGE.rglob("*.py")
}
# These check options: by themselves, against a picture or a result, and against files and streams.
CHECKING = {
    *("options.table", "options.conflicts", "resolving", "settings", "result", "sweeping"),
    *("batch.runner", "batch.planning.inputs", "batch.planning.plan", "batch.planning.safety"),
    *("batch.in_place.planning", "batch.executors.cluster"),
    *("cli.parsing", "cli.reduce", "cli.sweep"),
}


def folder(module):
    return module.partition(".")[0]


def rank(module):
    return next(n for n, name in enumerate(ORDER) if f"{module}.".startswith(f"{name}."))


def imports(text):
    """The package's modules that this code imports, late or only for types."""
    for statement in re.findall(r"(?m)^ *(from quantize\b\S* import (?:\([^)]*\)|.*))", text):
        node = ast.parse(statement).body[0]
        parent = node.module.removeprefix("quantize").removeprefix(".")
        for alias in node.names:
            names = (f"{parent}.{alias.name}".lstrip("."), f"{parent}.__init__", parent)
            yield from [name for name in names if name in MODULES][:1]


IMPORTS = {module: set(imports(text)) for module, text in MODULES.items()}


def test_imports_point_down():
    pairs = [(module, imported) for module in MODULES for imported in IMPORTS[module]]
    assert ("pipeline", "fitting.fit") in pairs
    assert [pair for pair in pairs if rank(pair[1]) < rank(pair[0])] == []


def test_no_modules_import_each_other_in_a_circle():
    # A module's own package is loaded before it in any case.
    waiting = {module: IMPORTS[module] - {f"{folder(module)}.__init__"} for module in MODULES}
    while ready := [module for module, needs in waiting.items() if not needs & waiting.keys()]:
        for module in ready:
            del waiting[module]
    assert not waiting


def test_the_stages_know_nothing_of_options():
    users = {module for module in MODULES if "options" in map(folder, IMPORTS[module])}
    assert "resolving" in users
    assert {module for module in users if rank(module) > rank("options")} == set()


def test_only_what_checks_the_options_blames_them():
    blaming = {
        module
        for module, text in MODULES.items()
        if re.search(r"(?<!class )\bOptionError\(|with wrong_usage", text)
    }
    # The clustering functions are an interface of their own, and check their own arguments.
    assert {it for it in blaming if folder(it) not in ("clustering", "errors")} == CHECKING


def test_no_folder_holds_over_a_sixth_of_the_code():
    lines = Counter()
    for module, text in MODULES.items():
        lines[folder(module)] += text.count("\n")
    assert [name for name, count in lines.items() if count > lines.total() / 6] == []


@pytest.mark.parametrize(
    ("names", "table"),
    [
        (choices.SpaceName, SPACES.keys() - {"oklab"}),
        (choices.EffortName, EFFORTS),
        (choices.FormatName, FORMATS),
    ],
)
def test_every_name_has_its_row(names, table):
    assert set(get_args(names)) == set(table)


@pytest.mark.skipif(sys.platform != "linux", reason="needs glibc's statistics")
def test_importing_leaves_the_allocator_as_it_was_and_the_command_retains_memory():
    script = """
import ctypes, numpy, PIL.Image
class Info(ctypes.Structure):
    _fields_ = [(f"field{n}", ctypes.c_size_t) for n in range(10)]
libc = ctypes.CDLL(None)
libc.mallinfo2.restype = Info
from quantize import quantize, quantize_files
from quantize.batch.executors.process import set_up_process
blocks = []
for _ in range(2):
    before = libc.mallinfo2().field3  # The number of blocks that were mapped on their own.
    blocks.append(numpy.empty(8_000_000, "u1"))
    print(libc.mallinfo2().field3 - before)
    set_up_process(None)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "1\n0\n"
