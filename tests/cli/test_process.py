"""The command as a process: pipes, terminals, signals, and what it loads."""

import os
import signal
import struct
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from batch_helpers import (  # noqa: F401
    COMMAND,
    cli_fixture,
    colors_of,
    contents,
    in_empty_folder_fixture,
    picture,
    pictures,
    slow,
    spawn,
)

from quantize import jit, quantize
from quantize.cli.progress import COMPILING, showing_progress
from quantize.cli.terminal import swatch

pytestmark = pytest.mark.usefixtures("in_empty_folder")
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's terminals and signals")


def on_terminal(*arguments):
    """The exit status, and all that the command shows on a terminal."""
    screen, device = os.openpty()
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": ""}
    shown = b""
    with subprocess.Popen(
        [*COMMAND, *arguments], stdout=device, stderr=device, env=environment
    ) as process:
        os.close(device)
        with suppress(OSError):  # That is how a terminal ends.
            while chunk := os.read(screen, 4096):
                shown += chunk
    os.close(screen)
    return process.returncode, shown.decode()


@pytest.fixture
def terminal(cli, monkeypatch):
    """Makes the streams that `cli` captures pass for a terminal."""
    monkeypatch.setattr(type(sys.stdout), "isatty", lambda stream: True)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("NO_COLOR", "")


def modules_loaded_by(*arguments):
    script = (
        "import atexit, sys; from quantize.cli import main; "
        "atexit.register(lambda: print(*sys.modules, file=sys.stderr)); main()"
    )
    ran = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True)
    return set(ran.stderr.splitlines()[-1].split())


@pytest.mark.parametrize("line", ["-", "/dev/stdin -o /dev/stdout"])
def test_stdin_goes_to_stdout_under_any_name(line):
    if "/dev/" in line and sys.platform != "linux":
        pytest.skip("needs Linux's names for the streams")
    source = picture("a.jpg").read_bytes()
    ran = spawn(*line.split(), "-k", "4", input=source)
    assert (ran.returncode, ran.stderr) == (0, b"")
    assert ran.stdout == quantize(source, 4).encode()


@on_linux
@pytest.mark.slow
@pytest.mark.parametrize("output", ["-", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1", "link"])
def test_any_name_for_standard_output_gets_the_image_and_nothing_else(output):
    picture("tiny.png", size=(2, 2))  # With so many colors it grows, which calls for a message.
    expected = quantize("tiny.png", palette="web").encode()
    Path("link").symlink_to("/dev/stdout")
    arguments = ["tiny.png", "--palette", "web", "-o", output]
    assert spawn(*arguments).stdout == expected
    with Path("file").open("wb") as file:
        subprocess.run([*COMMAND, *arguments], stdout=file, stderr=file, check=True)
    assert Path("file").read_bytes() == expected
    assert spawn(*arguments, "--json").returncode == 2


@on_linux
@pytest.mark.slow
def test_other_streams_and_links_to_them_get_the_image_and_nothing_else():
    picture("tiny.png", size=(2, 2))
    result = quantize("tiny.png", palette="web")
    Path("link.gif").symlink_to("/dev/stdout")
    assert spawn("tiny.png", "--palette", "web", "-o", "/dev/stderr").stderr == result.encode()
    assert spawn("tiny.png", "--palette", "web", "-o", "link.gif").stdout == result.encode("gif")
    command = [*COMMAND, "tiny.png", "-o", os.devnull, "--json"]
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)


@on_linux
@pytest.mark.parametrize(
    "line", ["a.png --save-palette", *slow("palette a.png -o", "sweep a.png -o")]
)
def test_a_file_that_would_mix_with_printed_results_is_refused(line):
    picture("a.png")
    Path("link.png").symlink_to("/dev/stdout")
    ran = spawn(*line.split(), "link.png")
    assert (ran.returncode, ran.stdout) == (2, b"")


@pytest.mark.parametrize("arguments", [["--help"], *slow(["--version"], ["sweep", "--nonsense"])])
def test_help_and_parse_errors_load_nothing_slow(arguments):
    loaded = modules_loaded_by(*arguments)
    assert "typer" in loaded
    assert not loaded & {"numpy", "PIL", "numba", "rich"}


def test_one_file_pays_for_no_pool_report_or_compiler():
    quantize(picture("a.png"), 8).encode()  # Compiles the kernels, if need be.
    loaded = modules_loaded_by("a.png", "-k", "8")
    assert Path("a-k8.png").exists()
    assert not loaded & {"concurrent.futures", "distributed", "numba", "pydantic", "rich"}
    assert not loaded & {"quantize.batch.report", "quantize.batch.shared"}


@on_linux
def test_a_terminal_shows_swatches_and_the_error():
    picture("a.png")
    status, shown = on_terminal("a.png", "-k", "4")
    assert status == 0
    assert "delta_e" in shown
    for color in colors_of("a-k4.png"):
        assert "\x1b[48;2;{};{};{};".format(*bytes.fromhex(color[1:])) in shown


def test_no_color_turns_off_every_escape(cli, terminal, monkeypatch):
    for value in ("", "1"):
        monkeypatch.setenv("NO_COLOR", value)
        ran = cli(f"{picture('a.png')} -k 4")
        assert ("\x1b" in ran.out + ran.err) == (not value)


def test_a_swatch_has_text_that_can_be_read():
    assert "38;2;0;0;0m" in swatch("#ffff00", "x") and "38;2;255;255;255m" in swatch("#0000ff", "x")


def test_a_terminal_shows_a_bar_then_a_summary(cli, terminal):
    pictures("in", 3)
    shown = cli("in").err
    assert shown.index("0/3") < shown.index("3 done, 0 skipped, 0 failed")


def test_an_image_is_not_written_to_a_terminal(cli, terminal):
    ran = cli(f"{picture('a.png')} -o -")
    assert (ran.status, ran.out, ran.err.count("\n")) == (2, "", 1)


@pytest.mark.parametrize(("is_terminal", "quiet"), [(True, False), (True, True), (False, False)])
def test_compiling_is_announced_once_and_only_on_a_terminal(
    capsys, monkeypatch, is_terminal, quiet
):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    with showing_progress(quiet):
        for callback in jit.on_compile * 2:
            callback()
    assert capsys.readouterr().err.count(COMPILING) == (is_terminal and not quiet)


@on_linux
def test_an_undecodable_name_works():
    picture(os.fsdecode(b"caf\xe9.png"))
    ran = spawn(b"caf\xe9.png", "-k", "2", "--report", "report.html")
    assert (ran.returncode, ran.stderr) == (0, b"")
    assert Path(os.fsdecode(b"caf\xe9-k2.png")).exists()


@on_linux
@pytest.mark.parametrize("option", ["--json", *slow("--output=-")])
def test_a_closed_pipe_ends_the_run_quietly(option):
    reader, writer = os.pipe()
    os.close(reader)
    ran = subprocess.run(
        [*COMMAND, picture("a.png"), option], stdout=writer, stderr=subprocess.PIPE
    )
    os.close(writer)
    assert (ran.returncode, ran.stderr) == (1, b"")


@on_linux
@pytest.mark.slow
@pytest.mark.parametrize(("name", "status"), [("SIGINT", 130), ("SIGKILL", -9)])
def test_a_stopped_run_leaves_whole_files_and_resumes_to_the_same_bytes(cli, name, status):
    pictures("in", 100)
    options = "in -k 256 --shared-palette"
    assert cli(f"{options} -o whole").status == 0

    # The lines overfill the pipe, so the run cannot end before the signal comes.
    command = [*COMMAND, *options.split(), "-o", "out", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(getattr(signal, name))
        _, messages = process.communicate()
    assert process.returncode == status
    assert b"Traceback" not in messages

    def images():
        return {name: data for name, data in contents("out").items() if name.endswith(".png")}

    assert images().items() < contents("whole").items()
    assert cli(f"{options} -o out --skip-existing").status == 0
    assert images() == contents("whole")


@on_linux
@pytest.mark.slow
def test_a_full_disk_fails_the_files_that_do_not_fit_and_leaves_no_part_of_them(cli):
    import resource

    picture("in/large.png", size=(200, 200)), picture("in/small.png")
    assert cli("in -o whole").status == 0
    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))  # noqa: E731
    ran = spawn("in", "-o", "out", preexec_fn=limit)
    assert (ran.returncode, list(contents("out"))) == (1, ["small.png"])
    assert cli("in -o out --skip-existing").status == 0
    assert contents("out") == contents("whole")


@on_linux
@pytest.mark.slow
def test_a_full_standard_output_is_named():
    with Path("/dev/full").open("wb") as full:
        command = [*COMMAND, picture("a.png"), "-o", "-"]
        ran = subprocess.run(command, stdout=full, stderr=subprocess.PIPE)
    assert ran.returncode == 1
    assert ran.stderr == b"quantize: standard output: No space left on device\n"


@on_linux
def test_a_corrupt_tiff_is_one_line():
    data = picture("codes.tif", compression="tiff_lzw").read_bytes()
    Path("codes.tif").write_bytes(data[:100] + b"\xff" * 300 + data[400:])  # libtiff would print.
    data = picture("samples.tif").read_bytes()
    samples = [struct.pack("<HHII", 277, 3, 1, count) for count in (3, 9999)]
    Path("samples.tif").write_bytes(data.replace(*samples))  # Pillow would log.
    ran = spawn("codes.tif", "samples.tif", "-q", text=True)
    names = [line.split(": ")[:2] for line in ran.stderr.splitlines()]
    assert names == [["quantize", "codes.tif"], ["quantize", "samples.tif"]]
