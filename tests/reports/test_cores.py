import concurrent.futures
import os

import pytest

from reports.cli.cores import on_cores


def test_results_come_in_order_and_an_error_reaches_the_caller():
    results = on_cores(int, ["3", "1", "2", "x"], 2)
    assert [next(results) for _ in range(3)] == [3, 1, 2]
    with pytest.raises(ValueError, match="'x'"):
        next(results)


def test_one_core_or_no_semaphores_keep_the_work_in_this_process(monkeypatch):
    def refuse(*arguments, **options):
        raise NotImplementedError

    assert list(on_cores(lambda _: os.getpid(), "ab", 1)) == [os.getpid()] * 2
    monkeypatch.setattr(concurrent.futures, "ProcessPoolExecutor", refuse)
    assert list(on_cores(lambda _: os.getpid(), "ab", 2)) == [os.getpid()] * 2
