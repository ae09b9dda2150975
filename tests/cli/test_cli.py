"""The default command: names, exit statuses, JSON, and that nothing is lost or ignored."""

from pathlib import Path

import numpy as np
import pytest
from batch_helpers import (  # noqa: F401
    cli_fixture,
    colors_of,
    contents,
    in_empty_folder_fixture,
    picture,
    pictures,
)
from PIL import Image

from quantize import Palette, __version__, quantize


@pytest.mark.parametrize(
    ("line", "written", "format"),
    [
        ("a.jpg -k 8", "a-k8.png", "PNG"),
        ("a.jpg", "a-quantized.png", "PNG"),
        ("a.jpg -k auto", "a-quantized.png", "PNG"),
        ("a.gif -k 4", "a-k4.gif", "GIF"),
        ("a.webp -k 4", "a-k4.png", "PNG"),
        ("a.jpg -k 4 --format webp", "a-k4.webp", "WEBP"),
        ("a.jpg -o new/b.TIF", "new/b.TIF", "TIFF"),
        ("a.jpg -o new", "new/a.png", "PNG"),
        ("a.jpg -o v1.0/", "v1.0/a.png", "PNG"),
        ("in/a.b.jpg -k 2", "in/a.b-k2.png", "PNG"),
    ],
)
def test_outputs_are_named_as_documented(cli, line, written, format):
    source = picture(line.split()[0])
    assert cli(line).status == 0
    assert contents(".").keys() == {source.as_posix(), written}
    with Image.open(written) as image:
        assert image.format == format


def test_an_animated_webp_stays_one(cli):
    frames = [Image.new("RGB", (8, 8), color) for color in ("red", "blue")]
    frames[0].save("a.webp", save_all=True, append_images=frames[1:], lossless=True)
    (record,) = cli("a.webp -k 4 --json").records
    assert (record["output"], record["frames"]) == ("a-k4.webp", 2)
    assert cli("a.webp -k 4").out.startswith("a-k4.webp  2 frames  2 colors  ")
    assert "frame" not in cli(f"{picture('still.png')} -k 4").out


@pytest.mark.parametrize(
    ("line", "keywords"),
    [
        ("-k 5 --space lab --effort fast", {"k": 5, "space": "lab", "effort": "fast"}),
        ("--attempts 2 --seed 3 -j 1", {"attempts": 2, "seed": 3}),
        ("--dither ordered --dither-strength 0.4", {"dither": "ordered", "dither_strength": 0.4}),
        ("--keep red --keep #010203", {"keep": ["red", "#010203"]}),
        ("--palette cga --despeckle 4", {"palette": "cga", "despeckle": 4}),
        ("--mask mask.png", {"mask": "mask.png"}),
        ("--max-error 4", {"max_error": 4}),
        ("--max-size 600B", {"max_size": 600}),
    ],
)
def test_the_command_gives_the_bytes_of_the_library(cli, line, keywords):
    picture("a.png")
    Image.linear_gradient("L").resize((40, 30)).save("mask.png")
    assert cli(f"a.png -o b.png {line}").status == 0
    assert Path("b.png").read_bytes() == quantize("a.png", **keywords).encode()
    assert Path("b.png").read_bytes() != quantize("a.png").encode()


def test_json_describes_the_file_that_was_written(cli):
    picture("a.png")
    ran = cli("a.png -k 4 --json")
    (record,) = ran.records
    assert len(ran.out.splitlines()) == 1
    assert " ".join(record) == (
        "input output width height frames k palette shares mse delta_e score bytes_in bytes_out "
        "seconds"
    )
    before, after = (np.asarray(Image.open(name).convert("RGB"), float) for name in contents("."))
    assert record["mse"] == pytest.approx(((before - after) ** 2).sum(axis=2).mean())
    assert set(record["palette"]) == colors_of("a-k4.png")
    assert sum(record["shares"]) == pytest.approx(1)
    assert [record[name] for name in ("width", "height", "frames", "k")] == [40, 30, 1, 4]
    assert record["bytes_in"] == Path("a.png").stat().st_size
    assert record["bytes_out"] == Path("a-k4.png").stat().st_size


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("-k 8", "INPUT"),
        ("a.png --colour 8", "--colour"),
        ("a.png -k 0", "1 to 4096"),
        ("a.png -k many", "'many'"),
        ("a.png --space hsv", "perceptual"),
        ("a.png -j 0", "jobs"),
        ("a.png --keep nocolor", "nocolor"),
        ("a.png -o b.jpg", "JPEG"),
        ("a.png -o b.gif --format png", "format"),
        ("a.png -o b.gif -k 300", "256"),
        ("a.png b.png -o c.png", "folder"),
        ("a.png b.png -o -", "one image"),
        ("a.png -o - --json", "--json"),
        ("- --json", "--json"),
        ("a.png -", "only input"),
        ("a.png -o - --skip-if-larger", "standard output"),
        ("a.png --shared-palette --max-error 2", "budget"),
        ("a.png --force --skip-existing", "skip-existing"),
        ("a.png --dither-strength 0.5", "dither"),
        ("a.png --report report.pdf", ".html"),
        ("a.png --save-palette colors.xyz", ".gpl"),
        ("a.png -o c.png --save-palette c.png", "both"),
        ("a.png --layers=", "layers needs"),
        ("a.png --layers -", "layers needs"),
        ("a.png --layers b.png", "b.png is a file"),
        ("a.png -o b.png/", "b.png is a file"),
        ("palette a.png -o -", "output needs"),
        ("palette a.png -o colors.xyz", ".gpl"),
        ("palette a.png --dither ordered", "--dither"),
        ("a.png --seed x", "--seed"),
        ("sweep a.png -o -", "output needs"),
        ("sweep a.png b.png", "b.png"),
        ("sweep a.png -k 8-2", "4,8,16"),
        ("sweep a.png -o sheet.txt", ".png"),
    ],
)
def test_wrong_usage_is_one_line_and_writes_nothing(cli, line, cause):
    picture("a.png"), picture("b.png")
    ran = cli(line)
    name = line.split()[0] if line.startswith(("palette", "sweep")) else ""
    assert (ran.status, ran.out, len(ran.err.splitlines())) == (2, "", 1)
    assert ran.err.startswith(f"quantize {name}".strip() + ": ")
    assert cause in ran.err
    assert contents(".").keys() == {"a.png", "b.png"}


@pytest.mark.parametrize("command", ["", "palette", "sweep"])
@pytest.mark.parametrize("fault", ["missing", "empty", "truncated", "text", "too large"])
def test_a_bad_input_is_one_line_that_names_it(cli, command, fault):
    whole = picture("a.png").read_bytes()
    faults = {"empty": b"", "truncated": whole[:900], "text": b"hello", "too large": whole}
    if fault in faults:
        Path("bad.png").write_bytes(faults[fault])
    before = contents(".")
    ran = cli(f"{command} bad.png --json" + " --max-pixels 100" * (fault == "too large"))
    (record,) = ran.records
    assert (ran.status, list(record)) == (1, ["input", "error"])
    assert ran.err == f"quantize: bad.png: {record['error']}\n"
    assert ran.err.count("bad.png") == 1
    assert contents(".") == before


def test_a_file_is_replaced_only_with_force(cli):
    picture("a.png")
    Path("b.png").write_bytes(b"precious")
    ran = cli("a.png -o b.png")
    assert (ran.status, Path("b.png").read_bytes()) == (1, b"precious")
    assert "--force" in ran.err
    assert cli("a.png -o b.png -f").status == 0
    assert cli("a.png -o b.png").status == 0  # The very same bytes are there.
    assert len(colors_of("b.png")) == 16


def test_an_unwritable_output_is_one_line(cli):
    picture("a.png")
    ran = cli("a.png -o a.png/b.png")
    assert (ran.status, len(ran.err.splitlines())) == (1, 1)
    assert "a.png/b.png" in ran.err


def test_growth_is_reported_and_can_be_skipped(cli):
    Image.new("L", (2, 2)).save("tiny.png")
    ran = cli("tiny.png --palette web --skip-if-larger --save-palette p.hex --json")
    assert (ran.status, list(contents("."))) == (0, ["tiny.png"])
    assert "larger" in ran.records[0]["skipped"]
    assert "grew" in cli("tiny.png --palette web").err

    picture("a.png")
    assert cli("a.png -k 2 --skip-if-larger").err == ""
    assert Path("a-k2.png").exists()


def test_the_palette_and_the_layers_match_the_image(cli):
    picture("a.png")
    (record,) = cli("a.png -k 3 --save-palette p.gpl --layers inks --json").records
    assert Palette.load("p.gpl").hex == record["palette"]
    assert contents("inks") == dict(quantize("a.png", 3).layers())


def test_results_go_to_stdout_and_the_summary_to_stderr(cli):
    pictures("in", 2)
    Path("in/bad.png").write_text("no")
    ran = cli("in -k 2")
    assert ran.status == 1
    assert [line.split()[0] for line in ran.out.splitlines()] == [
        "in-k2/0000.png",
        "in-k2/0001.png",
    ]
    assert ran.err.splitlines()[-1].startswith("2 done, 0 skipped, 1 failed")
    assert "\x1b" not in ran.out + ran.err

    quiet = cli("in -k 2 -q")
    assert (quiet.out, quiet.err.splitlines()) == ("", ran.err.splitlines()[:1])


def test_control_characters_in_names_are_escaped(cli):
    name = "[red]\x1b[2J\n\u202e写真.png"
    picture(name)
    ran = cli(name, "no" + name, "-k", "2")
    assert r"[red]\x1b[2J\n\u202e写真-k2.png" in ran.out
    assert r"no[red]\x1b[2J\n\u202e写真.png" in ran.err
    assert cli(name, "--json").records[0]["input"] == name


@pytest.mark.parametrize("command", ["quantize", "quantize palette", "quantize sweep"])
def test_each_help_has_its_own_name_and_an_example(cli, command):
    ran = cli(f"{command.removeprefix('quantize')} --help")
    assert ran.status == 0
    assert ran.out.startswith(f"Usage: {command} INPUT")
    assert f"  {command} photo.jpg" in ran.out


def test_the_version_needs_no_input(cli):
    ran = cli("--version")
    assert (ran.status, ran.out) == (0, f"quantize {__version__}\n")
