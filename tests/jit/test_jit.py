"""The kernel cache never decides whether a result is right."""

import ast
import inspect
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from quantize.color.srgb import light_of
from quantize.jit import Floats1, kernel, lanes, store

# Runs one small kernel, and tells whether that took the compiler.
SCRIPT = """
import sys, numpy as np
from quantize.engine.lloyd import residuals
from quantize.engine.points import Points
points, centers = Points.of(np.full((32, 2), 3)), np.zeros((1, 2), "f")
print(residuals(points, centers, np.full(32, int(sys.argv[1]), "i"))[0], "numba" in sys.modules)
"""
COMPILED, CACHED = "18.0 True\n", "18.0 False\n"


def start(label=0, cwd=None, arguments=("-c", SCRIPT), **variables):
    inherited = {
        k: v for k, v in os.environ.items() if k not in ("NUMBA_BOUNDSCHECK", "QUANTIZE_CACHE")
    }
    return subprocess.Popen(
        [sys.executable, *arguments, str(label)],
        env=inherited | {name: str(value) for name, value in variables.items()},
        cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
    )  # fmt: skip


def run(**settings):
    return start(**settings).communicate()[0]


@pytest.mark.slow
def test_first_runs_at_once_leave_a_private_cache_that_heals(tmp_path):
    cache = tmp_path / "cache"
    for process in [start(QUANTIZE_CACHE=cache) for _ in range(8)]:
        assert process.communicate()[0] in (COMPILED, CACHED)
    assert run(QUANTIZE_CACHE=cache) == CACHED
    assert os.name != "posix" or cache.stat().st_mode & 0o077 == 0

    (stored,) = cache.iterdir()
    whole = stored.read_bytes()
    for damaged in (b"", whole[:200] + bytes([whole[200] ^ 1]) + whole[201:]):
        stored.write_bytes(damaged)
        assert run(QUANTIZE_CACHE=cache) == COMPILED
    assert run(QUANTIZE_CACHE=cache) == CACHED
    assert run(QUANTIZE_CACHE=cache, NUMBA_CPU_NAME="generic") == COMPILED


@pytest.mark.slow
def test_editing_a_kernel_or_what_it_uses_in_any_module_takes_effect(tmp_path):
    def result(constant, helper, body):
        (tmp_path / "used.py").write_text(
            "from quantize.jit import inline\n"
            f"STEP = {constant}\n@inline\ndef step(x): return x {helper} STEP\n"
        )
        (tmp_path / "user.py").write_text(
            "import sys\nfrom quantize.jit import kernel\nfrom used import step\n"
            f"@kernel\ndef run(x: int) -> int:\n    return step(x) + {body}\n"
            "print(run(10), 'numba' in sys.modules)\n"
        )
        return run(
            arguments=["-B", "user.py"], cwd=tmp_path, QUANTIZE_CACHE=tmp_path / "cache"
        ).split()

    assert [result(2, "+", 0) for _ in range(2)] == [["12", "True"], ["12", "False"]]
    assert [result(3, "+", 0)[0], result(3, "*", 0)[0], result(3, "*", 1)[0]] == ["13", "30", "31"]


@pytest.mark.slow
def test_surplus_and_long_unused_builds_are_pruned(tmp_path):
    def aged(name, days):
        (tmp_path / name).touch()
        os.utime(tmp_path / name, (time.time() - days * 86400,) * 2)
        return name

    run(QUANTIZE_CACHE=tmp_path)
    (current,) = tmp_path.iterdir()
    current.unlink()
    builds = [aged(f"{current.name[:-18]}{days:016x}.o", days) for days in range(1, 7)]
    others = [aged(f"quantize.other-{'a' * 16}.o", 29), aged("mine.o", 400)]
    aged(f"quantize.other-{'b' * 16}.o", 31)
    run(QUANTIZE_CACHE=tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {current.name, *builds[:3], *others}


@pytest.mark.slow
def test_a_disabled_compiler_is_named_and_a_full_cache_needs_none(tmp_path):
    disabled = {"QUANTIZE_CACHE": tmp_path, "NUMBA_DISABLE_JIT": 1}
    assert "QuantizeError: kernels cannot be compiled under NUMBA_DISABLE_JIT" in run(**disabled)
    assert (run(QUANTIZE_CACHE=tmp_path), run(**disabled)) == (COMPILED, CACHED)


def test_the_cache_returns_only_whole_code_from_a_private_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("QUANTIZE_CACHE", str(tmp_path))
    store.write("kernel.o", b"code")
    assert store.read("kernel.o") == b"code"
    if os.name == "posix":
        tmp_path.chmod(0o777)
        assert store.read("kernel.o") is None
        tmp_path.chmod(0o700)
    (tmp_path / "kernel.o").write_bytes((tmp_path / "kernel.o").read_bytes()[:-1])
    assert store.read("kernel.o") is None


def test_a_kernel_s_file_changes_with_a_constant_that_its_helper_uses(monkeypatch):
    def function(levels: int) -> float:
        return light_of(levels)

    before = store.file_name(function, "kernel")
    monkeypatch.setattr("quantize.color.srgb.TOE", 0.5)
    assert store.file_name(function, "kernel") != before


def test_the_lanes_that_mypy_knows_are_those_that_compile():
    from quantize.jit import simd

    stub = ast.parse(Path(simd.__file__).with_name("lanes.pyi").read_text("utf-8"))
    typed = {node.name for node in stub.body if isinstance(node, ast.FunctionDef)}
    own = [
        it
        for _, it in inspect.getmembers(simd, inspect.isfunction)
        if it.__module__ == simd.__name__
    ]
    assert typed == {it.__name__ for it in own if not it.__name__.startswith("_")}


def test_a_kernel_that_allocates_or_raises_does_not_compile():
    @kernel
    def allocates(count: int) -> float:
        return np.ones(count).sum()

    @kernel
    def raises(count: int) -> None:
        assert count

    with pytest.raises(Exception, match="ones"):
        allocates(3)
    with pytest.raises(TypeError, match="the kernel raises raises;"):
        raises(3)


@pytest.mark.skipif(os.name != "posix", reason="needs file modes")
@pytest.mark.slow
def test_a_cache_that_others_can_write_to_is_not_used(tmp_path):
    run(QUANTIZE_CACHE=tmp_path)
    tmp_path.chmod(0o777)
    assert run(QUANTIZE_CACHE=tmp_path) == COMPILED


@pytest.mark.skipif(os.name != "posix", reason="needs a home folder setting")
@pytest.mark.slow
def test_no_home_folder_is_needed(tmp_path):
    homeless = {"HOME": os.devnull, "XDG_CACHE_HOME": ""}
    assert run(**homeless, TMPDIR=os.devnull) == COMPILED
    assert [run(**homeless, TMPDIR=tmp_path) for _ in range(2)] == [COMPILED, CACHED]


@pytest.mark.slow
def test_bounds_checking_catches_a_stray_index():
    assert "IndexError" in run(label=5, NUMBA_BOUNDSCHECK=1)


def test_a_kernel_refuses_an_array_that_it_would_misread():
    @kernel
    def total(values: Floats1) -> float:
        return lanes.total(lanes.load(values))

    for wrong in (np.ones(32), np.ones((1, 32), np.float32), np.ones(64, np.float32)[::2]):
        with pytest.raises(TypeError):
            total(wrong)


def test_importing_loads_no_compiler_and_no_numpy():
    script = "import sys, quantize; print({'numba', 'llvmlite', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
