"""Which files a batch takes, and where their results go."""

import os
from pathlib import Path

import pytest
from batch_helpers import contents, in_empty_folder_fixture, picture, pictures  # noqa: F401

from quantize import OptionError, Palette, quantize, quantize_files

pytestmark = pytest.mark.usefixtures("in_empty_folder")


def statuses(*arguments, **keywords):
    return {it.input.as_posix(): it.status for it in quantize_files(*arguments, **keywords)}


def test_a_tree_is_mirrored_without_hidden_or_other_files():
    for name in ("a.JPG", "b [1].png", "sub/写真.jpeg", ".hidden.png", ".cache/c.png"):
        picture(Path("in", name))
    Path("in/notes.txt").write_text("not an image")
    assert set(statuses("in", k=2).values()) == {"done"}
    assert contents("in-k2").keys() == {"a.png", "b [1].png"}
    assert set(statuses("in", "out", recursive=True).values()) == {"done"}
    assert contents("out").keys() == {"a.png", "b [1].png", "sub/写真.png"}


def test_the_current_folder_goes_to_its_sibling():
    picture("a.png")
    assert statuses(".", k=2) == {"a.png": "done"}
    assert list(contents("../here-k2")) == ["a.png"]


@pytest.mark.skipif(os.name == "nt", reason="needs symbolic links")
def test_links_are_followed_and_their_loops_end():
    picture("in/real/a.png"), picture("elsewhere/b.png")
    links = {"in/alias": "in/real", "in/up": ".", "in/out": "elsewhere", "elsewhere/x": "elsewhere"}
    for link, target in links.items():
        Path(link).symlink_to(Path(target).absolute())
    Path("in/broken.png").symlink_to("nowhere.png")
    assert statuses("in", recursive=True) == {
        "in/broken.png": "failed",
        "in/out/b.png": "done",
        "in/real/a.png": "done",
    }


def test_a_folder_without_images_fails_and_says_what_to_try():
    picture("in/sub/a.png")
    (outcome,) = quantize_files("in")
    assert "--recursive" in outcome.error


@pytest.mark.parametrize("output", ["in/out", "in"])
def test_a_rerun_does_not_take_earlier_outputs_for_inputs(output):
    picture("in/a.jpg")
    extras = {"layers": "in/inks", "save_palette": "in/swatches.png", "recursive": True}
    statuses("in", output, **extras)
    first = contents(".")
    assert statuses("in", output, **extras)["in/a.jpg"] == "done"
    assert contents(".") == first


def test_a_rerun_of_a_wildcard_skips_earlier_outputs():
    statuses(picture("a.png"), k=2)
    assert statuses(sorted(Path().glob("*.png")), k=2) == {"a-k2.png": "skipped", "a.png": "done"}


@pytest.mark.parametrize(
    ("names", "inputs", "keywords"),
    [
        (["in/a.png", "in/a.jpg"], ["in"], {}),
        (["x/a.png", "y/a.png"], ["x/a.png", "y/a.png"], {"output": "out"}),
        (["x/a.png", "y/a.png"], ["x", "y"], {"output": "out"}),
        (["in/a.png", "in/a.jpg"], ["in"], {"output": "in", "force": True}),
    ],
)
def test_two_inputs_for_one_output_are_refused_before_any_work(names, inputs, keywords):
    for name in names:
        picture(name)
    with pytest.raises(OptionError, match="would both be written"):
        quantize_files(inputs, **keywords)
    assert contents(".").keys() == set(names)


def test_a_file_named_twice_is_done_once():
    path = picture("a.png")
    assert statuses([path, path.absolute(), "../here/a.png"]) == {"a.png": "done"}


def test_an_input_is_replaced_only_with_force():
    original = picture("in/a.png").read_bytes()
    assert statuses("in", "in") == {"in/a.png": "failed"}
    assert contents("in") == {"a.png": original}
    assert statuses("in", "in", force=True) == {"in/a.png": "done"}
    assert contents("in") == {"a.png": quantize(original).encode()}


def test_extras_of_inputs_with_one_stem_do_not_collide():
    inputs = [picture(name, seed) for seed, name in enumerate(["x/a.png", "x/a.gif", "y/a.png"])]
    outcomes = list(quantize_files(inputs, k=2, save_palette="colors.hex", layers="inks"))
    for outcome, name in zip(outcomes, ["x/a.png", "x/a.gif", "y/a"], strict=True):
        assert Palette.load(f"colors/{name}.hex").hex == outcome.palette.hex
        assert len(contents(f"inks/{name}")) == 2


def test_skip_existing_keeps_what_is_there_and_finishes_missing_extras():
    pictures("in", 3)
    extras = {"k": 3, "save_palette": "out/p.gpl", "layers": "out/inks", "report": "out/r.html"}
    statuses("in", "out", **extras)
    whole = contents("out")
    for missing in ("out/0000.png", "out/p/0001.gpl", min(Path("out/inks/0002").iterdir())):
        Path(missing).unlink()
    Path("out/r.html").unlink()
    resumed = statuses("in", "out", skip_existing=True, **extras)
    assert list(resumed.values()) == ["done", "skipped", "skipped"]
    assert contents("out") == whole

    Path("out/0001.png").write_bytes(b"edited")
    assert set(statuses("in", "out", skip_existing=True, **extras).values()) == {"skipped"}
    assert contents("out") | {"r.html": b""} == whole | {"0001.png": b"edited", "r.html": b""}
