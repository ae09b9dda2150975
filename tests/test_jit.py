"""The kernel cache never decides whether a result is right."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import quantize
from quantize.jit import Floats1, kernel, lanes

# Runs one small kernel, and tells whether that took the compiler.
SCRIPT = """
import sys, numpy as np
from quantize.engine.lloyd import residuals
values, centers = np.full((1, 2, 32), 3, "f"), np.zeros((1, 2), "f")
print(residuals(values, centers, np.full(32, int(sys.argv[1]), "i"))[0], "numba" in sys.modules)
"""
COMPILED, CACHED = "18.0 True\n", "18.0 False\n"


def start(label=0, cwd=None, **variables):
    inherited = {
        k: v for k, v in os.environ.items() if k not in ("NUMBA_BOUNDSCHECK", "QUANTIZE_CACHE")
    }
    return subprocess.Popen(
        [sys.executable, "-c", SCRIPT, str(label)],
        env=inherited | {name: str(value) for name, value in variables.items()},
        cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
    )  # fmt: skip


def run(**settings):
    return start(**settings).communicate()[0]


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


def test_editing_any_kernel_source_outdates_the_cache(tmp_path):
    package = shutil.copytree(Path(quantize.__file__).parent, tmp_path / "quantize")
    settings = {"cwd": tmp_path, "QUANTIZE_CACHE": tmp_path / "cache"}
    assert (run(**settings), run(**settings)) == (COMPILED, CACHED)
    with (package / "engine" / "points.py").open("a") as file:
        file.write("# edited\n")
    assert run(**settings) == COMPILED


@pytest.mark.skipif(os.name != "posix", reason="needs file modes")
def test_a_cache_that_others_can_write_to_is_not_used(tmp_path):
    run(QUANTIZE_CACHE=tmp_path)
    tmp_path.chmod(0o777)
    assert run(QUANTIZE_CACHE=tmp_path) == COMPILED


@pytest.mark.skipif(os.name != "posix", reason="needs a home folder setting")
def test_no_home_folder_is_needed(tmp_path):
    homeless = {"HOME": os.devnull, "XDG_CACHE_HOME": ""}
    assert run(**homeless, TMPDIR=os.devnull) == COMPILED
    assert [run(**homeless, TMPDIR=tmp_path) for _ in range(2)] == [COMPILED, CACHED]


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
