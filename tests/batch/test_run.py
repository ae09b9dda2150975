"""A batch gives the same bytes wherever it runs, and keeps its work in flight bounded."""

import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import DEFAULT, patch

import numpy as np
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
from quantize.fitting.extraction import backdrop
from quantize.settings import Settings

pytestmark = pytest.mark.usefixtures("in_empty_folder")


@pytest.mark.parametrize("shared", [True, *slow(False)])
def test_the_bytes_do_not_depend_on_order_threads_or_processes(monkeypatch, shared):
    paths = pictures("in", 32, (16, 12))
    monkeypatch.setattr(workers, "FILES_FOR_PROCESSES", len(paths))
    with ThreadPoolExecutor(3) as executor:
        runs = {
            "serial": (paths, {"jobs": 1}),
            "reversed": (paths[::-1], {"jobs": 4}),
            "executor": (paths, {"executor": executor}),
            "processes": (paths, {"jobs": 2, "processes": True}),
        }
        for name, (inputs, keywords) in runs.items():
            keywords |= {"shared_palette": shared, "measure": False}
            outcomes = quantize_files(inputs, name, k=6, **keywords)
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


@pytest.mark.parametrize(
    ("sizes", "pool"),
    [([32**2] * 1000, "ProcessPool"), ([32**2] * 50, "ThreadPool"), ([10**6] * 1000, "ThreadPool")],
)
def test_only_very_many_small_files_get_processes(sizes, pool):
    with workers.Placement(jobs=2, processes=True).open(tasks_with(sizes)) as opened:
        assert type(opened.executor).__name__ == pool


def test_a_call_waits_behind_each_running_one_so_that_no_worker_idles():
    with ThreadPoolExecutor(2) as pool, patch.object(pool, "submit", wraps=pool.submit) as spy:

        def work(task, settings):
            return all_submitted.wait(5)

        all_submitted = threading.Event()
        spy.side_effect = lambda call: (spy.call_count == 4 and all_submitted.set()) or DEFAULT
        two, tasks = workers.Workers(pool, 2), tasks_with([10**6] * 4)
        results = schedule.run_tasks(work, Settings(), tasks, two, "quantize", None)
        assert [result for _, result in results] == [True] * 4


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


def test_only_a_sample_of_a_long_animation_is_searched_for_a_backdrop():
    frames = np.full((100, 8, 8, 3), 255, np.uint8)
    frames[:, 3:5, 3:5] = 200, 0, 0
    with patch.object(backdrop, "find_backdrop", wraps=backdrop.find_backdrop) as spy:
        assert extract_palette(frames, 2, ignore_background=True).hex == ["#c80000"]
    assert 1 < spy.call_count <= 25
