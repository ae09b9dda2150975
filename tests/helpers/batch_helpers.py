"""Inputs and runners for the tests of the command line and of batches."""

import json
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from quantize.cli.app import run

COMMAND = [sys.executable, "-m", "quantize"]


def picture(path, seed=0, size=(40, 30), **save_options):
    """Write a noisy gradient that differs with the seed, and return its path."""
    random = np.random.default_rng(seed)
    ramp = np.linspace(*random.integers(30, 225, (2, 3)), size[0])
    pixels = ramp + random.integers(-30, 30, (size[1], size[0], 3))
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels.astype(np.uint8)).save(path, **save_options)
    return path


def pictures(folder, count, size=(40, 30)):
    return [picture(Path(folder, f"{seed:04}.png"), seed, size) for seed in range(count)]


def contents(folder):
    """Every file below a folder, by relative path."""
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def colors_of(path):
    with Image.open(path) as image:
        return {"#" + bytes(color).hex() for _, color in image.convert("RGB").getcolors(4096)}


def slow(*values):
    """Further cases of a parametrized test, which only the long run takes."""
    return [pytest.param(value, marks=pytest.mark.slow) for value in values]


def spawn(*arguments, **options):
    """The command as a process of its own."""
    return subprocess.run([*COMMAND, *arguments], capture_output=True, check=False, **options)


@pytest.fixture(name="in_empty_folder")
def in_empty_folder_fixture(tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")


@pytest.fixture(name="cli")
def cli_fixture(in_empty_folder, capsys):
    """The command, run in this process. One string is split at its spaces."""

    def call(*arguments):
        status = run(arguments[0].split() if len(arguments) == 1 else arguments)
        out, err = capsys.readouterr()
        records = [json.loads(line) for line in out.splitlines() if line.startswith("{")]
        return SimpleNamespace(status=status, out=out, err=err, records=records)

    return call
