"""A file that a run reads is replaced only by its own result, and no two writes reach one file."""

import os
import shutil
import sys
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import pytest
from batch_helpers import (  # noqa: F401
    COMMAND,
    cli_fixture,
    contents,
    in_empty_folder_fixture,
    picture,
    slow,
)
from PIL import Image

from quantize import OptionError, Palette, quantize, quantize_files
from quantize.batch.planning import identity

pytestmark = pytest.mark.usefixtures("in_empty_folder")


def make(scene):
    """Files from words: a name, "link->target", "hard=original", "bad!" or "layer#"."""
    for seed, word in enumerate(scene.split()):
        name = Path(word.partition("->")[0].partition("=")[0].rstrip("!#"))
        name.parent.mkdir(parents=True, exist_ok=True)
        if "->" in word:
            if os.name == "nt":
                pytest.skip("needs symbolic links")
            name.symlink_to(Path(word.partition("->")[2]).absolute())
        elif "=" in word:
            name.hardlink_to(word.partition("=")[2])
        elif word.endswith("!"):
            name.write_bytes(b"not readable, but precious")
        elif word.endswith("#"):
            Image.new("1", (40, 30), 1).save(name)
        elif name.suffix == ".hex":
            Palette("red,blue").save(name)
        else:
            picture(name, seed)


def assert_refused(cli, line):
    before, names = contents("."), set(Path().rglob("*"))
    ran = cli(line)
    assert (ran.status, ran.out, len(ran.err.splitlines())) == (2, "", 1), ran.err
    assert " would " in ran.err
    assert (contents("."), set(Path().rglob("*"))) == (before, names)


@pytest.mark.parametrize("force", ["-f", *slow("")])
@pytest.mark.parametrize(
    ("scene", "line"),
    [
        # Another kind of file in place of an input.
        ("in/a.png in/b.png", "in -k 4 --save-palette in.png"),
        ("a.png", "a.png --save-palette a.png"),
        ("a.png", "a.png --save-palette new/../a.png"),
        ("in/a.png in/b.png", "in --shared-palette --save-palette in/a.png"),
        ("in/a.png in/sub/a.png", "in -r --save-palette in/sub.png"),
        ("a.png r.html->a.png", "a.png --report r.html"),
        ("a.png", "palette a.png -o a.png"),
        ("in/a.png in/b.png", "palette in -o in/a.png"),
        ("a.png bad.png!", "palette a.png bad.png -o bad.png"),
        ("a.png", "sweep a.png -o ../here/a.png"),
        ("a.png b.png->a.png", "sweep a.png -o b.png"),
        ("a.png b.png=a.png", "palette a.png -o b.png"),
        # One input's result in place of another input.
        ("p/a.png p/p/a.png", "p -r -o ."),
        ("a.png b.png out/a.png->b.png", "a.png b.png -o out"),
        ("a.png b.png out/a.png=b.png", "a.png b.png -o out"),
        ("a.png b.png a-k8.png->b.png", "a.png b.png -k 8"),
        ("in/a.png in/b.jpg out/b.png->in/a.png", "in -o out"),
        ("in/a.jpg in/a.png!", "in -o in"),
        ("in/a.jpg in/a.png", "in -o in"),
        ("d/a.png e/b.png->d/a.png", "d/a.png e/b.png -o d"),
        # The mask and the given palette.
        ("a.png m.png", "a.png --mask m.png -o m.png"),
        ("a.png a-quantized.png", "a.png --mask a-quantized.png"),
        ("a.png m.png", "palette a.png --mask m.png -o m.png"),
        ("a.png m.png", "sweep a.png --mask m.png -o m.png"),
        ("a.png p.hex", "a.png --palette p.hex -k 1 --save-palette ./p.hex"),
        ("a.png p.hex", "palette a.png --palette p.hex -k 1 -o p.hex"),
        # Layers, whose names are not known before the work.
        ("inks/01-000000.png#", "inks/01-000000.png -o a.png --layers inks"),
        ("a.png inks/07-123456.png#", "a.png --mask inks/07-123456.png --layers inks"),
        ("a.png inks/01-000000.png->a.png", "a.png --palette bw --layers inks"),
        ("a.png", "a.png --palette bw --layers inks -o inks/01-000000.png"),
        # Two writes to one file.
        ("a.png b.png out/a.png->out/b.png", "a.png b.png -o out"),
        ("a.png b.png out/a.png->c.png out/b.png->c.png", "a.png b.png -o out"),
        ("in/x/a.png in/y/a.png out/x->out/y", "in -r -o out"),
        ("a.png link->out", "a.png -o out/b.png --save-palette link/b.png"),
        ("a.png", "a.png -o new/b.png --save-palette new/other/../b.png"),
        ("a.png", "a.png -o b.png --save-palette b.png/p.hex"),
        ("a.png", "a.png -o b.png --layers b.png"),
    ],
)
def test_a_run_that_would_lose_a_file_is_refused_before_any_work(cli, scene, line, force):
    make(scene)
    assert_refused(cli, f"{line} {force}")


@pytest.mark.parametrize(
    ("scene", "line"),
    [
        ("in/a.png in/2020/a.png", "in -r -o in/2020"),
        ("in/a.png in/2020/a.png!", "in -r -o in/2020"),
        ("in/a.png in/2020/a.webp", "in -r -o in/2020 --format webp"),
        ("in/a.png in/2020/a.png", "in -r -o in/2020 --format gif --save-palette in/2020.png"),
        ("in/a.png old/a.png in/link->old", "in -r -o old"),
        ("a.png a-k8.png", "a.png a-k8.png -k 8"),
    ],
)
def test_force_does_not_replace_an_original_that_lies_where_outputs_go(cli, scene, line):
    make(scene)
    assert_refused(cli, f"{line} -f")


@pytest.mark.parametrize("line", ["p -r -o .", "in other -k 8"])
def test_an_original_with_few_colors_is_not_taken_for_an_earlier_output(cli, line):
    for seed, name in enumerate(["p/a.png", "p/p/a.png", "in/a.png", "other/a.png"]):
        quantize(picture(name, seed), 5).save(name)
    make("in-k8->other")
    assert_refused(cli, f"{line} -f")


def test_a_gray_scan_is_not_taken_for_an_earlier_output(cli):
    make("in/a.png in/2020/a.png")
    Image.linear_gradient("L").save("in/2020/a.png")
    assert_refused(cli, "in -r -o in/2020 -f")


@pytest.mark.parametrize(
    "line", ["- -o b.png --save-palette a.png", "palette - -o a.png", "sweep - -o a.png"]
)
def test_a_file_behind_standard_input_is_protected(cli, monkeypatch, line):
    picture("a.png")
    with Path("a.png").open() as file:
        monkeypatch.setattr(sys, "stdin", file)
        assert_refused(cli, f"{line} -f")


def test_an_image_is_not_appended_to_its_input(cli):
    picture("a.png")
    with Path("a.png").open("a") as file, redirect_stdout(file):
        assert_refused(cli, "a.png -o -")


def test_the_library_refuses_too_however_the_mask_is_given():
    make("a.png m.png")
    with Image.open("m.png") as image, Path("m.png").open("rb") as file:
        for mask in ("m.png", Path("m.png"), image, file):
            with pytest.raises(OptionError, match=r"would replace m\.png, the mask"):
                quantize_files("a.png", "m.png", mask=mask, force=True)


@pytest.mark.parametrize(
    ("scene", "line", "replaced"),
    [
        ("a.png", "a.png -o new/../a.png", ["a.png"]),
        ("a.png b.png->a.png", "a.png -o b.png", ["a.png"]),
        ("in/a.png in/b.png=in/a.png", "in -o in", ["in/a.png", "in/b.png"]),
    ],
)
def test_force_replaces_an_input_by_its_own_result(cli, scene, line, replaced):
    make(scene)
    expected = [quantize(name).encode() for name in replaced]
    assert cli(f"{line} -f").status == 0
    assert [Path(name).read_bytes() for name in replaced] == expected


def test_an_input_that_is_its_own_mask_may_be_replaced_by_its_result(cli):
    expected = quantize(picture("a.png"), mask="a.png").encode()
    assert cli("a.png --mask ./a.png -o a.png -f").status == 0
    assert contents(".") == {"a.png": expected}


def test_outputs_that_were_deduplicated_by_hard_links_each_get_their_own_result(cli):
    make("in/a.png in/b.png out/a.png out/b.png=out/a.png")
    assert cli("in -o out -f").status == 0
    assert contents("out") == {it: quantize(f"in/{it}").encode() for it in ("a.png", "b.png")}


@pytest.mark.parametrize("again", ["-f", *slow("", "--skip-existing")])
@pytest.mark.parametrize(
    "line",
    [
        "in/* -r -k 8",
        "in -r -o in/out",
        "in -r -o in/out -k 300",
        "in -r -o in/out --format webp",
        "in -r -o in/out --format gif",
        "in -r -o in/out --format tiff",
        "in -r -o in/out --format bmp",
        "in -r --layers in --save-palette in/swatches.png --report in/r.html",
        "in -r -o in/out --layers in/out --save-palette in/out/p.png",
        "in -r --shared-palette --save-palette in/all.png -k 300",
    ],
)
def test_an_ordinary_command_can_be_run_again(cli, line, again):
    make("in/a.png in/b.jpg in/sub/c.png")

    def run(more):
        words = line.replace("in/*", " ".join(map(str, sorted(Path("in").iterdir()))))
        ran = cli(f"{words} {more}")
        assert ran.status == 0, ran.err
        return contents(".")

    assert run("") == run(again)


def test_earlier_outputs_among_the_inputs_are_replaced_with_force(cli):
    make("a.png")
    cli("a.png -k 8")
    assert cli("a-k8.png a.png -k 8 --space srgb -f").status == 0
    assert Path("a-k8.png").read_bytes() == quantize("a.png", 8, space="srgb").encode()


@pytest.mark.parametrize("count", [1, 17, 4096])
def test_an_earlier_swatch_of_any_size_is_no_input(cli, count):
    make("in/a.png")
    colors = np.random.default_rng(0).integers(1, 256, (count, 4), np.uint8)
    Palette(colors).save("in/swatch.png")
    assert cli("palette in -o in/swatch.png -f").out == cli("palette in/a.png").out


@pytest.mark.parametrize("option", ["--layers in/2020", "--save-palette in/2020.gpl"])
def test_originals_in_a_folder_for_extras_are_still_inputs(cli, option):
    make("in/a.png in/2020/b.png")
    assert cli(f"in -r -o out {option}").status == 0
    assert contents("out").keys() == {"a.png", "2020/b.png"}


@pytest.mark.parametrize("names", [("A", "a"), ("caf\u00e9", "cafe\u0301"), ("Sub/a", "sub/a")])
def test_the_file_system_decides_whether_two_spellings_are_one_name(cli, monkeypatch, names):
    make(f"x/{names[0]}.png y/{names[1]}.png")
    picture(f"probe/{names[0]}.png")
    if not Path(f"probe/{names[1]}.png").exists():
        assert cli("x y -r -o out").status == 0
        assert len(contents("out")) == 2
        assert not list(Path().rglob(".*"))
        shutil.rmtree("out")
        monkeypatch.setattr(identity, "_are_one_file", lambda first, second: True)
    assert_refused(cli, "x y -r -o out -f")
