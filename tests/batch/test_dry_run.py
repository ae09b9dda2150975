"""`--dry-run` reports what a real run does, and `--exclude` leaves files out."""

from pathlib import Path

import pytest
from batch_helpers import cli_fixture, contents, in_empty_folder_fixture, picture  # noqa: F401

from quantize import quantize_files
from quantize.write.files import temporary_name

LEFTOVER = temporary_name()


def tree():
    return contents("."), {path: path.stat().st_mtime_ns for path in [Path(), *Path().rglob("*")]}


@pytest.mark.parametrize(
    "options",
    [
        "in -r",
        "in -r --in-place --save-palette p.gpl",
        "in -r -o x/y --layers x/l --save-palette x/p.gpl --outline x/o.svg --report x/r.html",
        "in -r --shared-palette --save-palette new/p.gpl",
        "in -r --animate -o new/a.gif",
        "in/a.png -o taken.png",
        "in/a.png -o taken.png --force",
        "in/a.png -o taken.png --skip-existing",
        "in/a.png --layers old",
        "in/a.png --shared-palette --save-palette taken.png",
    ],
)
def test_a_dry_run_writes_nothing_and_reports_what_a_real_one_does(cli, options):
    picture("in/a.png"), picture("in/deep/b.png", 1), picture("taken.png", 2)
    cli("taken.png -k 2 --layers old")
    Path("in", LEFTOVER).touch()
    before = tree()
    dry = cli(f"{options} -k 4 --json --dry-run")
    assert tree() == before
    real = cli(f"{options} -k 4 --json")
    for record in dry.records + real.records:
        record.pop("seconds", None)
    assert (dry.status, dry.records) == (real.status, real.records)


def test_a_dry_run_sends_no_image_to_standard_output(cli):
    picture("a.png")
    run = cli("a.png -k 4 -o - --dry-run")
    assert run.out.startswith("stdout  4 colors") and "nothing was written" in run.err


@pytest.mark.parametrize(("options", "folder"), [("--in-place", "in"), ("-o out", "out")])
def test_a_rerun_removes_what_a_killed_run_left(cli, options, folder):
    picture("in/deep/a.png")
    Path(folder, "deep").mkdir(parents=True, exist_ok=True)
    for name in (LEFTOVER, ".quantize-notes.tmp"):
        Path(folder, "deep", name).touch()
    cli(f"in -r -k 4 {options}")
    assert contents(folder).keys() == {"deep/a.png", "deep/.quantize-notes.tmp"}


FILES = {"a.png", "b.9.png", "ui/a.png", "ui/vendor/c.png", "vendor/d.png"}


@pytest.mark.parametrize(
    ("exclude", "left_out"),
    [
        ("a.png", {"a.png", "ui/a.png"}),
        ("*.9.png", {"b.9.png"}),
        ("vendor", {"ui/vendor/c.png", "vendor/d.png"}),
        ("vendor/", {"ui/vendor/c.png", "vendor/d.png"}),
        ("**/vendor/**", {"ui/vendor/c.png", "vendor/d.png"}),
        ("ui/vendor", {"ui/vendor/c.png"}),
        ("./in/vendor", {"vendor/d.png"}),
        ("ui/**/*.png", {"ui/a.png", "ui/vendor/c.png"}),
        (["b*", Path("ui")], {"b.9.png", "ui/a.png", "ui/vendor/c.png"}),
        ("/a.png", {"a.png"}),
        ("a.png/", set()),
        ("i*", set()),  # The input folder's own name does not count.
    ],
)
def test_exclude_leaves_out_files_and_folders(in_empty_folder, exclude, left_out):
    for name in FILES:
        picture(f"in/{name}")
    outcomes = list(quantize_files("in", "out", k=2, recursive=True, exclude=exclude))
    assert contents("out").keys() == FILES - left_out and len(outcomes) == len(FILES - left_out)


def test_exclude_also_holds_for_palettes_animations_and_a_shell_s_wildcard(cli):
    picture("in/a.png"), picture("in/b.png", 1), picture("in/c.png", 2)
    for inputs in ("in", "in/a.png in/b.png in/c.png"):
        assert cli(f"palette {inputs} --exclude b* --exclude c*").out == cli("palette in/a.png").out
        joined = cli(f"{inputs} --animate --exclude b.png --dry-run --json")
        assert (joined.status, joined.records[-1]["frames"]) == (0, 2)
    original = Path("in/b.png").read_bytes()
    assert "1 done, 1 skipped" in cli("in/a.png in/b.png -k 2 --in-place --exclude b.png").err
    assert "0 done, 2 skipped" in cli("in/a.png in/b.png -k 2 --in-place --exclude in").err
    assert Path("in/b.png").read_bytes() == original


@pytest.mark.parametrize(
    ("output", "warns"), [("-o a.svg", False), ("--format bmp", False), ("-o a.tif", True)]
)
def test_growth_is_mentioned_only_where_size_is_an_aim(cli, output, warns):
    picture("a.jpg", quality=5)
    run = cli(f"a.jpg -k 16 {output} --json")
    assert run.records[0]["bytes_out"] > run.records[0]["bytes_in"]
    assert ("grew" in run.err) == warns


def test_strip_is_only_for_in_place(cli):
    picture("a.png")
    assert cli("a.png --strip").status == 2
