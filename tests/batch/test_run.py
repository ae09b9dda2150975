"""A batch gives the same bytes wherever it runs, and keeps its work in flight bounded."""

import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import patch

import pytest
from batch_helpers import (  # noqa: F401
    colors_of,
    contents,
    in_empty_folder_fixture,
    picture,
    pictures,
    slow,
)
from hypothesis import given
from hypothesis import strategies as st

from quantize import OptionError, Palette, extract_palette, quantize, quantize_files
from quantize.batch.executors import schedule, workers
from quantize.batch.planning.inputs import Task
from quantize.settings import Settings

pytestmark = pytest.mark.usefixtures("in_empty_folder")


@pytest.mark.parametrize("shared", [True, *slow(False)])
def test_the_bytes_do_not_depend_on_order_threads_or_processes(monkeypatch, shared):
    paths = pictures("in", 40)
    monkeypatch.setattr(workers, "FILES_FOR_PROCESSES", len(paths))
    with ThreadPoolExecutor(3) as executor:
        runs = {
            "serial": (paths, {"jobs": 1}),
            "reversed": (paths[::-1], {"jobs": 4}),
            "executor": (paths, {"executor": executor}),
            "processes": (paths, {"jobs": 2, "processes": True}),
        }
        for name, (inputs, keywords) in runs.items():
            outcomes = quantize_files(inputs, name, k=6, shared_palette=shared, **keywords)
            assert [(it.input, it.error) for it in outcomes] == [(path, None) for path in inputs]
            assert contents(name) == contents("serial")


def test_each_file_gets_the_bytes_that_it_would_get_alone():
    for outcome in quantize_files(pictures("in", 3), "out", k=4):
        alone = quantize(outcome.input, 4)
        assert outcome.output.read_bytes() == alone.encode()
        assert (outcome.mse, outcome.delta_e, outcome.score) == (
            alone.mse,
            alone.delta_e,
            alone.score,
        )


def test_a_shared_palette_is_the_palette_of_all_the_inputs():
    paths = pictures("in", 4)
    outcomes = list(quantize_files("in", k=5, shared_palette=True, save_palette="all.hex"))
    expected = extract_palette(paths, 5).hex
    assert [outcome.palette.hex for outcome in outcomes] == [expected] * 4
    assert Palette.load("all.hex").hex == expected
    assert set().union(*(colors_of(outcome.output) for outcome in outcomes)) == set(expected)


@pytest.mark.parametrize("shared", [False, True])
def test_bad_files_are_reported_and_the_rest_go_on(shared):
    paths = pictures("in", 4)
    paths[0].write_bytes(b"no header")
    paths[2].write_bytes(paths[2].read_bytes()[:900])
    outcomes = list(quantize_files("in", "out", shared_palette=shared))
    assert [outcome.status for outcome in outcomes] == ["failed", "done", "failed", "done"]
    list(quantize_files(paths[1::2], "good", shared_palette=shared))
    assert contents("out") == contents("good")


def test_progress_counts_each_stage():
    calls = []
    list(
        quantize_files(pictures("in", 2), shared_palette=True, progress=lambda *a: calls.append(a))
    )
    assert calls == [(stage, count, 2) for stage in ("survey", "quantize") for count in range(3)]


def test_an_executor_and_a_scheduler_contradict_each_other():
    with ThreadPoolExecutor() as executor, pytest.raises(OptionError, match="one of them"):
        quantize_files([], executor=executor, scheduler="tcp://127.0.0.1:0")


def tasks_with(sizes):
    return [Task(Path(str(n)), None, b"", 0, pixels, None, "png") for n, pixels in enumerate(sizes)]


@given(st.lists(st.sampled_from([1, 4096, 10**6, 6 * 10**7, 3 * 10**8])), st.integers(2, 8))
def test_threads_and_pixels_in_flight_stay_within_their_bounds(sizes, jobs):
    budget = max(schedule.MIN_PIXELS_IN_FLIGHT, jobs * schedule.PIXELS_PER_THREAD)
    in_flight, lock = {}, threading.Lock()

    def work(task, settings):
        with lock:
            in_flight[task] = settings.jobs
            pixels = sum(task.pixels for task in in_flight)
            within = sum(in_flight.values()) <= jobs and (pixels <= budget or len(in_flight) == 1)
        threading.Event().wait(0.001)  # Lets the others begin.
        with lock:
            del in_flight[task]
        return within

    tasks = tasks_with(sizes)
    with ThreadPoolExecutor(jobs) as executor:
        results = list(
            schedule.run_tasks(
                work, Settings(), tasks, workers.Workers(executor, jobs), "quantize", None
            )
        )
    assert len(results) == len(tasks)
    assert dict(results) == dict.fromkeys(tasks, True)


def test_small_files_share_a_call_and_large_ones_do_not():
    def calls(pixels):
        with ThreadPoolExecutor(2) as pool, patch.object(pool, "submit", wraps=pool.submit) as spy:
            two, tasks = workers.Workers(pool, 2), tasks_with([pixels] * 64)
            list(schedule.run_tasks(lambda *_: None, Settings(), tasks, two, "quantize", None))
        return spy.call_count

    assert (calls(32 * 32), calls(10**6)) == (16, 64)


@pytest.mark.parametrize(
    ("sizes", "together", "threads"),
    [([10**6] * 8, 4, 1), ([10**6] * 2, 2, 2), ([10**8] * 8, 1, 4)],
)
def test_every_thread_is_put_to_use(sizes, together, threads):
    meeting = threading.Barrier(together, timeout=30)

    def work(task, settings):
        meeting.wait()
        return settings.jobs

    with ThreadPoolExecutor(4) as executor:
        four = workers.Workers(executor, 4)
        results = schedule.run_tasks(work, Settings(), tasks_with(sizes), four, "quantize", None)
        assert [result for _, result in results] == [threads] * len(sizes)
