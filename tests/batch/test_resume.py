"""An input's files always belong together, and the advice for finishing a run is true."""

from pathlib import Path

import pytest
from batch_helpers import (  # noqa: F401
    cli_fixture,
    contents,
    in_empty_folder_fixture,
    picture,
    pictures,
)

from quantize import quantize
from quantize.cli import reduce

EXTRAS = "--save-palette p.hex --layers inks"


def assert_fails_and_changes_nothing(cli, line, cause):
    before = contents(".")
    ran = cli(line)
    assert (ran.status, contents(".")) == (1, before)
    assert cause in ran.err


@pytest.mark.parametrize("flag", ["", "-f", "--skip-existing"])
def test_following_the_advice_after_ctrl_c_finishes_the_run(cli, monkeypatch, capsys, flag):
    def interrupt(*_):
        raise KeyboardInterrupt

    pictures("in", 4)
    cli("in -k 3 -o whole")
    if flag == "-f":
        cli("in -k 5 -o out")
    line = f"in -k 3 -o out -j 1 {flag}"
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(reduce, "_show", interrupt)
        cli(line)
    assert contents("out") != contents("whole")

    advice = capsys.readouterr().err
    assert advice.startswith("Interrupted; run the same command again")
    assert cli(f"{line} {advice.partition(' with ')[2]}").status == 0
    assert contents("out") == contents("whole")


@pytest.mark.parametrize("extras", ["--save-palette p.hex", "--layers inks"])
def test_no_extras_are_added_to_an_image_from_other_options(cli, extras):
    picture("a.png")
    cli("a.png -o b.png -k 4")
    line = f"a.png -o b.png -k 3 --skip-existing {extras}"
    assert_fails_and_changes_nothing(cli, line, "b.png is not what")
    assert cli(line.replace("-k 3", "-k 4")).status == 0
    assert len(contents(".")) > 2


@pytest.mark.parametrize("extras", ["--save-palette p.hex", "--layers inks"])
@pytest.mark.parametrize("flag", ["", "--skip-existing"])
def test_no_image_is_added_to_extras_from_other_options(cli, extras, flag):
    picture("a.png")
    cli(f"a.png -o b.png -k 4 {extras}")
    assert_fails_and_changes_nothing(cli, f"a.png -o c.png -k 3 {extras} {flag}", "--force")


def test_no_extras_are_written_for_an_image_that_is_refused(cli):
    picture("a.png"), picture("b.png", 1)
    assert_fails_and_changes_nothing(cli, f"a.png -o b.png {EXTRAS}", "b.png already exists")


def test_a_whole_set_from_other_options_is_kept_and_force_replaces_all_of_it(cli):
    picture("a.png")
    cli(f"a.png -o b.png -k 4 {EXTRAS}")
    before = contents(".")
    (record,) = cli(f"a.png -o b.png -k 3 {EXTRAS} --skip-existing --json").records
    assert (list(record), contents(".")) == (["input", "output", "skipped"], before)

    assert cli(f"a.png -o b.png -k 3 {EXTRAS} -f").status == 0
    assert contents("inks") == dict(quantize("a.png", 3).layers())


def test_a_shared_palette_is_not_mixed_with_an_earlier_one(cli):
    pictures("in", 3)
    line = "in -o out --shared-palette --skip-existing"
    cli(f"{line} -k 4")
    assert cli(f"{line} -k 3").status == 0  # Nothing is missing.
    assert_fails_and_changes_nothing(cli, f"{line} -k 3 --save-palette p.hex", "0000.png is not")
    assert cli(f"{line} -k 4 --save-palette p.hex").status == 0

    picture("in/new.png", 9)
    assert_fails_and_changes_nothing(cli, f"{line} -k 4", "0000.png is not")
    assert_fails_and_changes_nothing(cli, f"{line} -o new --save-palette p.hex", "p.hex is not")


@pytest.mark.parametrize("folder", ["out/0001.png", "p/0001.hex"])
@pytest.mark.parametrize("flag", ["", "-f", "--skip-existing"])
def test_a_folder_is_not_a_finished_file(cli, folder, flag):
    pictures("in", 2)
    Path(folder).mkdir(parents=True)
    ran = cli(f"in -o out --save-palette p.hex {flag}")
    assert f"{Path(folder)} is a folder" in ran.err
    assert "1 done, 0 skipped, 1 failed" in ran.err
    assert [*contents("out"), *contents("p")] == ["0000.png", "0000.hex"]
