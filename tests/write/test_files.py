"""A write is whole or absent, and replaces nothing unasked."""

import errno
import itertools
import os
import sys
import tempfile
from pathlib import Path

import pytest

from quantize import QuantizeError
from quantize.write import files
from quantize.write.files import write_file

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


def fail(*arguments):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@pytest.fixture(params=["links", "no links"])
def path(request, tmp_path, monkeypatch):
    if request.param == "no links":
        monkeypatch.setattr(os, "link", fail)
    return tmp_path / "new" / "folder" / ("long name " * 25 + ".png")


def test_a_file_is_replaced_only_with_force(path):
    write_file(path, b"first", force=False)
    write_file(path, b"first", force=False)
    with pytest.raises(QuantizeError, match="--force"):
        write_file(path, b"other", force=False)
    assert path.read_bytes() == b"first"
    write_file(path, b"other", force=True)
    assert path.read_bytes() == b"other"
    assert list(path.parent.iterdir()) == [path]


def test_a_failure_leaves_the_old_file_and_nothing_else(path, monkeypatch):
    write_file(path, b"first", force=False)
    monkeypatch.setattr(Path, "replace", fail)
    with pytest.raises(QuantizeError, match="No space"):
        write_file(path, b"other", force=True)
    assert [each.read_bytes() for each in path.parent.iterdir()] == [b"first"]


@pytest.mark.parametrize("name", ["file/under.png", "file/far/under.png", ".", "nul\0.png"])
def test_an_impossible_path_is_one_clear_error(tmp_path, name):
    (tmp_path / "file").write_bytes(b"kept")
    with pytest.raises(QuantizeError, match="cannot write"):
        write_file(tmp_path / name, b"data", force=True)
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"kept"]


@posix_only
def test_permissions_are_the_usual_ones_and_survive_replacing(tmp_path):
    path, plain = tmp_path / "ours", tmp_path / "plain"
    plain.touch()
    write_file(path, b"first", force=False)
    assert path.stat().st_mode == plain.stat().st_mode
    path.chmod(0o600)
    write_file(path, b"other", force=True)
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.skipif(os.name != "posix" or os.getuid() != 0, reason="only root gives files away")
def test_the_owner_and_the_group_survive_replacing(path):
    write_file(path, b"first", force=False)
    os.chown(path, 1234, 5678)
    write_file(path, b"other", force=True)
    assert (path.stat().st_uid, path.stat().st_gid, path.read_bytes()) == (1234, 5678, b"other")


@posix_only
def test_a_user_who_may_not_keep_the_owner_still_replaces_the_file(path, monkeypatch):
    write_file(path, b"first", force=False)
    path.chmod(0o640)
    monkeypatch.setattr(os, "fchown", fail)
    write_file(path, b"other", force=True)
    assert (path.stat().st_mode & 0o777, path.read_bytes()) == (0o640, b"other")


@pytest.mark.parametrize("force", [False, True])
def test_ctrl_c_at_any_line_leaves_a_whole_file_or_none(path, force):
    def interrupt(frame, event, _):
        if event == "line" and not next(countdown, False):
            raise KeyboardInterrupt  # This also ends the tracing.
        return interrupt if frame.f_code.co_filename == files.__file__ else None

    path.parent.mkdir(parents=True)
    for lines in itertools.count():
        countdown, earlier = iter([True] * lines), sys.gettrace()
        path.unlink(missing_ok=True)
        try:
            sys.settrace(interrupt)
            write_file(path, b"whole", force=force)
            break
        except KeyboardInterrupt:
            assert [each.read_bytes() for each in path.parent.iterdir()] in ([], [b"whole"])
        finally:
            sys.settrace(earlier)
    assert lines > 10


@posix_only
def test_an_open_descriptor_is_written_at_its_position(tmp_path):
    with tempfile.TemporaryFile(dir=tmp_path, buffering=0) as file:
        file.write(b"before ")
        write_file(f"/dev/fd/{file.fileno()}", b"data", force=False)
        file.seek(0)
        assert file.read() == b"before data"
    assert not list(tmp_path.iterdir())


@posix_only
def test_links_and_pipes_are_written_through(tmp_path):
    (tmp_path / "link").symlink_to("target")
    write_file(tmp_path / "link", b"data", force=False)
    assert (tmp_path / "link").is_symlink() and (tmp_path / "target").read_bytes() == b"data"

    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    write_file(tmp_path / "pipe", b"data", force=True)
    assert os.read(reader, 9) == b"data"
    os.close(reader)


def test_extended_attributes_survive_replacing(path):
    write_file(path, b"first", force=False)
    try:
        os.setxattr(path, "user.tags", b"red")
    except (AttributeError, OSError):
        pytest.skip("needs extended attributes")
    write_file(path, b"other", force=True)
    assert (os.getxattr(path, "user.tags"), path.read_bytes()) == (b"red", b"other")


def test_a_replacement_is_on_disk_before_the_old_file_goes(path, monkeypatch):
    write_file(path, b"first", force=False)
    synced = []
    monkeypatch.setattr(
        os, "fsync", lambda it: synced.append((os.fstat(it).st_size, path.read_bytes()))
    )
    write_file(path, b"longer", force=True)
    assert synced == [(6, b"first")]


@pytest.mark.parametrize("force", [False, True])
def test_a_write_survives_another_run_s_cleanup(path, force):
    folders = [path.parent]

    def clean_up_once():
        if folders:
            files.remove_temporary_files(folders.pop())
            assert not list(path.parent.iterdir())

    write_file(path, b"whole", force=force, last_check=clean_up_once)
    assert [each.read_bytes() for each in path.parent.iterdir()] == [b"whole"]
