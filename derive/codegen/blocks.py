"""Runs a function over cache-sized blocks of rows and joins its results: on threads, or through Dask.

The blocks and the order of joining depend on the shapes alone, so results do not depend on the number of
threads.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial, reduce
from typing import Any

import numpy as np

BLOCK_BYTES = 1 << 20
_MOST_TASKS = 64

Sums = tuple[Any, ...]


def is_dask(array: Any) -> bool:
    return hasattr(array, "__dask_graph__")


def block_length(arrays: Sequence[Any]) -> int:
    """Rows in a block. A wide one is long enough to be worth the d×d sum that it may produce."""
    width = sum(int(np.prod(array.shape[1:])) for array in arrays)
    return max(BLOCK_BYTES // (8 * max(width, 8)), min(2 * width, 4096), 1)


def fold(function: Callable[..., Sums], arrays: Sequence[Any], combine: Sequence[str] | None = None) -> Sums:
    """Join `function(*blocks)` over all blocks of rows. `combine` names a ufunc for each result: add if None."""
    join, length = partial(_join, combine), block_length(arrays)
    if any(map(is_dask, arrays)):
        return _fold_chunks(partial(_fold_span, function, join, length), join, arrays)
    rows = arrays[0].shape[0]
    span = length * -(-rows // (length * _MOST_TASKS))
    tasks = ([array[start : start + span] for array in arrays] for start in range(0, rows, span))
    if rows <= span:
        return _fold_span(function, join, length, *arrays)
    errors = np.geterr()

    def work(task: list[Any]) -> Sums:
        with np.errstate(**errors):
            return _fold_span(function, join, length, *task)

    with _blas().limit(limits=1, user_api="blas"), ThreadPoolExecutor(threads()) as pool:
        return reduce(join, pool.map(work, tasks))


def threads() -> int:
    """DERIVANT_THREADS, or else the cores that this process may use."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return int(os.environ.get("DERIVANT_THREADS") or cores or 1)


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _join(combine: Iterable[str] | None, left: Sums, right: Sums) -> Sums:
    return tuple(
        getattr(np, name)(a, b)
        for name, a, b in zip(combine or ["add"] * len(left), left, right, strict=True)
    )


def _fold_span(
    function: Callable[..., Sums], join: Callable[[Sums, Sums], Sums], length: int, *arrays: Any
) -> Sums:
    starts = range(0, arrays[0].shape[0], length)
    return reduce(join, (function(*(array[start : start + length] for array in arrays)) for start in starts))


def _fold_chunks(
    function: Callable[..., Sums], join: Callable[[Sums, Sums], Sums], arrays: Sequence[Any]
) -> Sums:
    """Each chunk is folded where it lives, so only its sums travel."""
    import dask
    import dask.array as da

    rows = next(array.chunks[0] for array in arrays if is_dask(array))
    aligned = [da.asarray(array).rechunk((rows, *array.shape[1:])).to_delayed().ravel() for array in arrays]
    task = dask.delayed(function)
    return reduce(
        join, dask.compute(*(task(*chunks) for size, *chunks in zip(rows, *aligned, strict=True) if size))
    )
