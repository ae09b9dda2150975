"""A real Dask scheduler and two worker processes, all on the loopback interface."""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from batch_helpers import (  # noqa: F401
    COMMAND,
    cli_fixture,
    contents,
    in_empty_folder_fixture,
    picture,
    pictures,
)

from quantize import QuantizeError, quantize_files

pytestmark = [pytest.mark.cluster, pytest.mark.usefixtures("in_empty_folder")]

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    from distributed import Client

    home = tmp_path_factory.mktemp("cluster")  # Not the folder that the tests work in.
    environment = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(home)}
    processes = []

    def start(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
        processes.append(subprocess.Popen(command, cwd=home, env=environment))

    try:
        file = home / "scheduler.json"
        start("scheduler", "--port", "0", "--scheduler-file", file)
        while not (file.exists() and file.read_text().endswith("}")):
            assert processes[0].poll() is None
            time.sleep(0.1)
        address = json.loads(file.read_text())["address"]

        def start_worker():
            with Client(address, set_as_default=False) as client:
                count = len(client.nthreads())
                start("worker", address, "--nthreads", "1", "--no-nanny")
                client.wait_for_workers(count + 1, timeout=60)
            return processes[-1]

        workers = [start_worker() for _ in range(2)]
        yield SimpleNamespace(
            address=address, scheduler=processes[0], workers=workers, start_worker=start_worker
        )
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.mark.parametrize("options", ["-k 5", "-k 5 --shared-palette --dither diffusion"])
def test_a_cluster_gives_the_bytes_of_a_local_run(cli, cluster, options):
    pictures("in", 6)[3].write_bytes(b"bad")
    line = f"in {options} -o out --save-palette out/p.gpl --layers out/inks --report out/r.html"
    assert cli(line).status == 1
    Path("out").rename("local")
    ran = cli(f"{line} --scheduler {cluster.address}")
    assert "5 done, 0 skipped, 1 failed" in ran.err
    assert contents("out") == contents("local")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_a_worker_that_cannot_see_the_files_is_named_before_any_work(cli, cluster):
    picture("a.png")
    # This path means something else to each process, as one that is not shared does.
    ran = cli(f"/proc/self/cwd/a.png -o out --scheduler {cluster.address}")
    assert (ran.status, len(ran.err.splitlines())) == (1, 1)
    assert "cannot see /proc/self/cwd/a.png" in ran.err


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_the_caller_gets_its_files_although_no_worker_shares_the_output_folder(cli, cluster):
    pictures("in", 3)
    line = "in -o {0} --save-palette {0}/p.gpl --layers {0}/inks"
    assert cli(line.format("local")).status == 0
    assert cli(f"{line.format('/proc/self/cwd/out')} --scheduler {cluster.address}").status == 0
    assert contents("out") == contents("local")


def test_a_worker_killed_midway_costs_no_file(cluster):
    paths = pictures("in", 48, size=(300, 200))
    list(quantize_files(paths, "local"))
    outcomes = quantize_files(paths, "out", scheduler=cluster.address)
    first = next(outcomes)
    cluster.workers[0].kill()
    assert {outcome.status for outcome in (first, *outcomes)} == {"done"}
    assert contents("out") == contents("local")


def test_the_run_gives_up_when_no_worker_is_left(cluster, monkeypatch):
    monkeypatch.setattr("quantize.batch.executors.cluster.NEW_WORKER_SECONDS", 2)
    outcomes = quantize_files(pictures("in", 48), "out", scheduler=cluster.address, force=True)
    next(outcomes)
    for worker in cluster.workers:
        worker.kill()
    with pytest.raises(QuantizeError, match=r"no worker for 2 seconds; .* redoes every file"):
        list(outcomes)
    cluster.start_worker()


def test_an_unreachable_scheduler_is_one_line(cli):
    picture("a.png")
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))  # Bound but not listening, so it refuses.
        ran = cli(f"a.png --scheduler tcp://127.0.0.1:{reserved.getsockname()[1]}")
    assert (ran.status, len(ran.err.splitlines())) == (1, 1)
    assert "no Dask scheduler answers" in ran.err


def test_a_scheduler_that_dies_is_one_line(cluster):  # Last, since it ends the cluster.
    pictures("in", 100)
    # The lines overfill the pipe, so the run cannot end before the scheduler does.
    command = [*COMMAND, "in", "-k", "256", "--json", "--scheduler", cluster.address]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        cluster.scheduler.kill()
        _, messages = process.communicate(timeout=60)
    assert (process.returncode, len(messages.splitlines())) == (1, 1)
    assert b"--skip-existing" in messages
