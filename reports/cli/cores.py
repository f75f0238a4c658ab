"""Independent jobs, each in one of several processes."""

from __future__ import annotations

import os
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import TypeVar

from derive.core.garbage import seldom_collected

Item = TypeVar("Item")
Result = TypeVar("Result")
_MOST = 61  # processes that Windows can wait for


def available() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def on_cores(job: Callable[[Item], Result], items: Sequence[Item], cores: int) -> Iterator[Result]:
    """The results in order, each as soon as it is there. With one core, no process is started."""
    pool = None
    if (count := min(cores, len(items), _MOST)) > 1:
        from concurrent.futures import ProcessPoolExecutor

        with suppress(NotImplementedError, OSError):  # Some sandboxes have no semaphores.
            pool = ProcessPoolExecutor(count, initializer=_begin)
    if pool is None:
        yield from map(job, items)
        return
    try:
        yield from pool.map(partial(_work, job), items)
    finally:
        pool.shutdown(cancel_futures=True)


def _begin() -> None:
    from threadpoolctl import threadpool_limits

    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends a worker with no traceback
    threadpool_limits(1)


@seldom_collected()
def _work(job: Callable[[Item], Result], item: Item) -> Result:
    return job(item)
