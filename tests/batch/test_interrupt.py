"""Ctrl-C and closing the outcomes do not wait for the work, and nothing is written afterwards."""

import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from batch_helpers import contents, in_empty_folder_fixture, picture, pictures, slow  # noqa: F401

from quantize import Result, quantize, quantize_files
from quantize.jit import threads

pytestmark = pytest.mark.usefixtures("in_empty_folder")

PATIENCE_SECONDS = 60

# The width 41 makes a file hang in one call into C, as it would in a slow compressor. Worker
# processes import this script too.
SCRIPT = """
import hashlib, pathlib, sys
import quantize
from quantize.batch import shared
from quantize.batch.executors import workers
from quantize.cli import main
from quantize.trial import Trial

def hang(*arguments):
    pathlib.Path("hanging").touch()
    hashlib.pbkdf2_hmac("sha512", b"", b"", 2**31 - 1)

encode = Trial.encode
Trial.encode = lambda self, *rest: hang() if self.indices.shape[2] == 41 else encode(self, *rest)
shared.palette_of = hang
workers.FILES_FOR_PROCESSES = 5

if __name__ == "__main__":
    if sys.argv[1] != "library":
        main()
    try:
        list(quantize.quantize_files(sys.argv[2:], "out", jobs=2, processes=True))
    except KeyboardInterrupt:
        sys.exit(130)
"""


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.skipif(os.name != "posix", reason="needs process groups")
@pytest.mark.parametrize(
    "line",
    [
        "few slow.png -o out -j 2",
        *slow(
            "slow.png -o out",
            "few slow.png -o out -j 1",
            "many slow.png -o out -j 2",
            "few --shared-palette -o out",
            "palette few -o out/p.gpl",
            "sweep slow.png -o out/sheet.png",
            "library slow.png",
            "library few slow.png",
            "library many slow.png",
        ),
    ],
)
def test_ctrl_c_does_not_wait_for_a_call_into_c(line):
    paths = pictures("many", 6)
    pictures("few", 2), picture("slow.png", size=(41, 30))
    whole = {path.name: quantize(path).encode() for path in paths}
    Path("script.py").write_text(SCRIPT)
    process = subprocess.Popen(
        [sys.executable, "script.py", *line.split()],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        start_new_session=True,
    )
    try:
        wait_until(Path("hanging").exists)
        os.killpg(process.pid, signal.SIGINT)  # A terminal signals the worker processes too.
        # The pipe ends only when every worker process has ended.
        _, messages = process.communicate(timeout=PATIENCE_SECONDS)
    finally:
        process.kill()
    assert process.returncode == 130
    assert all(line.startswith(b"Interrupted") for line in messages.splitlines()), messages
    assert contents("out").items() <= whole.items()


@pytest.mark.parametrize("own_executor", [False, True])
def test_closing_the_outcomes_returns_at_once_and_nothing_is_written_later(
    monkeypatch, own_executor
):
    encode, busy, release = Result.encode, threading.Event(), threading.Event()
    busy_threads = []

    def slow_encode(result):
        if result.width == 41:
            busy_threads.append(threading.current_thread())
            busy.set()
            assert release.wait(PATIENCE_SECONDS)
        return encode(result)

    monkeypatch.setattr(Result, "encode", slow_encode)
    paths = [picture("a.png"), picture("slow.png", size=(41, 30))]
    with ThreadPoolExecutor(2) as executor:
        outcomes = quantize_files(paths, "out", jobs=2, executor=executor if own_executor else None)
        next(outcomes)
        assert busy.wait(PATIENCE_SECONDS)
        outcomes.close()
        assert busy_threads[0].is_alive()
        release.set()
    wait_until(lambda: not busy_threads[0].is_alive())
    assert list(contents("out")) == ["a.png"]


def test_abandoned_work_ends_at_its_next_pass():
    cancel, ended = threading.Event(), threading.Event()

    def endless():
        try:
            while True:
                threads.run_slices(lambda start, stop: cancel.set(), 100)
        finally:
            ended.set()

    with pytest.raises(threads.Abandoned):
        threads.interruptible(endless, cancel)
    assert ended.wait(PATIENCE_SECONDS)


def test_interruptible_work_keeps_the_thread_limit_and_passes_on_its_error():
    slices = []
    with threads.limit(1):
        threads.interruptible(lambda: threads.run_slices(lambda *it: slices.append(it), 100))
    assert slices == [(0, 100)]
    with pytest.raises(ZeroDivisionError):
        threads.interruptible(lambda: 1 / 0)
