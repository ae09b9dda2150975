"""The thread pool."""

import threading

import pytest

from quantize.jit import threads


@pytest.mark.parametrize("in_worker", [True, False])
def test_an_error_in_any_thread_reaches_the_caller(in_worker):
    caller, both_started = threading.current_thread(), threading.Barrier(2, timeout=60)

    def work(start, stop):
        both_started.wait()  # So each of the two threads gets one slice.
        if (threading.current_thread() is not caller) == in_worker:
            raise KeyError(start)

    with threads.limit(2), pytest.raises(KeyError):
        threads.run_slices(work, 2)


def test_a_slice_does_not_split_again():
    inner = []
    with threads.limit(3):
        threads.run_slices(lambda *_: threads.run_slices(lambda *cut: inner.append(cut), 50), 12)
    assert inner == [(0, 50)] * 12
