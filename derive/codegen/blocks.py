"""Runs a function over cache-sized blocks of rows and joins its results: on threads, or through Dask.

The blocks and the order of joining depend on the shapes alone, so results do not depend on the number of
threads.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, partial, reduce
from math import prod
from threading import Lock
from typing import Any

import numpy as np

from derive.errors import InputError
from derive.message import Message

# Blocks must stay in the shared cache, yet be so long that threads seldom wait for the interpreter's lock.
BLOCK_BYTES = 4 << 20
_MOST_ROWS = 1 << 14  # A value for each row of a block then stays in a core's own cache.
_MOST_TASKS = 64

# Once it has freed a large array, glibc keeps the memory of smaller ones. Otherwise each block's temporaries
# are handed back to the system and faulted in again, which can take longer than the arithmetic.
np.empty(7 * BLOCK_BYTES, np.uint8)

Sums = tuple[Any, ...]
Joins = Sequence[Callable[[Any, Any], Any]]


def entries(value: Any) -> int:
    """`np.size` would compute a Dask array."""
    return getattr(value, "size", 1)


def is_dask(array: Any) -> bool:
    return hasattr(array, "__dask_graph__")


def is_large(value: Any) -> bool:
    """Is it worth evaluating in blocks?"""
    if isinstance(value, np.ndarray):
        return 8 * value.size > BLOCK_BYTES
    return not isinstance(value, (int, float)) and (8 * entries(value) > BLOCK_BYTES or is_dask(value))


@dataclass(eq=False)
class Mapped:
    """An array that is never held whole: `function` makes its rows, each of shape `row`, from `source`'s.

    `cost` is the floats of memory that work on one of its entries takes.
    """

    function: Callable[[Any], Any]
    source: Any
    row: tuple[int, ...] = ()
    cost: int = 1

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.source.shape[0], *self.row)

    @property
    def size(self) -> int:
        return prod(self.shape)

    def __getitem__(self, rows: Any) -> Mapped:
        return Mapped(self.function, self.source[rows], self.row, self.cost)

    def whole(self) -> Any:
        return self.function(np.asarray(self.source))


def block_length(arrays: Sequence[Any], widest: int = 1) -> int:
    """Rows in a block. A wide one is long enough to be worth the d×d sum that it may produce.

    `widest` is the most entries that anything computed from the arrays has in one row.
    """
    width = work = 0
    for array in arrays:
        row = prod(array.shape[1:])
        width, work = width + row, work + row * getattr(array, "cost", 1)
    work = max(widest, work)
    return max(min(BLOCK_BYTES // (8 * work), _MOST_ROWS), min(2 * width, 4096) * width // work, 1)


def fold(
    function: Callable[..., Sums], arrays: Sequence[Any], combine: Joins | None = None, length: int = 0
) -> Sums:
    """Join `function(*blocks)` over all blocks of rows. `combine` joins each result; by default they add."""
    length = length or block_length(arrays)
    if Mapped in map(type, arrays):
        function = partial(_after_maps, function, [getattr(array, "function", None) for array in arrays])
        arrays = [array.source if isinstance(array, Mapped) else array for array in arrays]
    rows, lazy = arrays[0].shape[0], any(map(is_dask, arrays))
    if rows <= length and not lazy:
        return function(*arrays)
    join = partial(_join, combine)
    if lazy:
        return _fold_chunks(partial(_fold_span, function, join, length), join, arrays)
    span = length * -(-rows // (length * _MOST_TASKS))
    tasks = ([array[start : start + span] for array in arrays] for start in range(0, rows, span))
    errors = np.geterr()

    def work(task: list[Any]) -> Sums:
        with np.errstate(**errors):
            return _fold_span(function, join, length, *task)

    with single_threaded_blas, ThreadPoolExecutor(threads()) as pool:
        return reduce(join, pool.map(work, tasks))


def threads() -> int:
    """DERIVANT_THREADS, or else the cores that this process may use."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    setting = os.environ.get("DERIVANT_THREADS") or str(cores or 1)
    if not setting.isdecimal() or not int(setting):
        raise InputError(Message("arrays.threads", setting=repr(setting)))
    return int(setting)


class _SingleThreadedBlas:
    """Holds BLAS to one thread. The setting is the whole process's, so the last to leave restores it."""

    def __init__(self) -> None:
        self._lock, self._users = Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                libraries = _blas_libraries("scipy.linalg" in sys.modules)
                self._before = [(each, count) for each in libraries if (count := each.get_num_threads()) != 1]
                for library, _ in self._before:
                    library.set_num_threads(1)
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            for library, count in () if self._users else self._before:
                library.set_num_threads(count)


single_threaded_blas = _SingleThreadedBlas()


@cache
def _blas_libraries(with_scipy: bool) -> list[Any]:
    """SciPy loads a BLAS of its own, so they are looked for again once it has been imported."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers


def _after_maps(function: Callable[..., Sums], maps: Sequence[Any], *blocks: Any) -> Sums:
    return function(*(make(block) if make else block for make, block in zip(maps, blocks, strict=True)))


def _join(combine: Joins | None, left: Sums, right: Sums) -> Sums:
    joins: Joins = combine or [np.add] * len(left)
    return tuple(join(a, b) for join, a, b in zip(joins, left, right, strict=True))


def _fold_span(
    function: Callable[..., Sums], join: Callable[[Sums, Sums], Sums], length: int, *arrays: Any
) -> Sums:
    starts = range(0, arrays[0].shape[0], length)
    with single_threaded_blas:
        return reduce(join, (function(*(array[k : k + length] for array in arrays)) for k in starts))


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
