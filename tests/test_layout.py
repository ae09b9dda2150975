"""Imports point one way, and the tables agree with the names that users may give."""

import ast
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest

import quantize
from quantize import choices
from quantize.color.spaces import SPACES
from quantize.fitting.effort import EFFORTS
from quantize.options import OPTIONS
from quantize.options.keywords import FileKeywords
from quantize.write.writing import FORMATS

PACKAGE = Path(quantize.__file__).parent
# A module may import from its own line and from those below it.
ORDER = """
    __main__ __init__ cli batch sweeping pipeline views.previews result views resolving
    settings mask options small search trial poster job fitting mapping palettes read write color
    clustering engine jit progress choices errors
""".split()  # noqa: SIM905
MODULES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts): path
    for path in PACKAGE.rglob("*.py")
}


def rank(module):
    return next(n for n, name in enumerate(ORDER) if f"{module}.".startswith(f"{name}."))


def imports(node):
    """The package's modules that this code imports, late or only for types."""
    if isinstance(node, ast.ImportFrom) and node.module.startswith("quantize."):
        parent = node.module.removeprefix("quantize.")
        for name in (f"{parent}.{alias.name}" for alias in node.names):
            yield name if name in MODULES else parent
    for child in ast.iter_child_nodes(node):
        yield from imports(child)


def test_imports_point_down():
    upward = [
        (module, imported)
        for module, path in MODULES.items()
        for imported in imports(ast.parse(path.read_text("utf-8")))
        if rank(imported) < rank(module)
    ]
    assert upward == []


def test_no_modules_import_each_other_in_a_circle():
    waiting = {
        module: set(imports(ast.parse(path.read_text("utf-8")))) & MODULES.keys()
        for module, path in MODULES.items()
    }
    while ready := [module for module, needs in waiting.items() if not needs & waiting.keys()]:
        for module in ready:
            del waiting[module]
    assert not waiting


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


def test_the_typed_keywords_are_the_options():
    assert FileKeywords.__annotations__.keys() == OPTIONS.keys() - {"k", "output"} | {"colors"}


@pytest.mark.skipif(sys.platform != "linux", reason="needs glibc's statistics")
def test_importing_leaves_the_allocator_as_it_was():
    script = """
import ctypes, numpy, PIL.Image
class Info(ctypes.Structure):
    _fields_ = [(f"field{n}", ctypes.c_size_t) for n in range(10)]
libc = ctypes.CDLL(None)
libc.mallinfo2.restype = Info
from quantize import quantize, quantize_files
before = libc.mallinfo2().field3  # The number of blocks that were mapped on their own.
block = numpy.empty(8_000_000, "u1")
print(libc.mallinfo2().field3 - before)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "1\n"
