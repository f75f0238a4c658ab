"""Linear algebra on two-dimensional arrays of mpmath numbers, for the operations' exact values."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from derive.operations.operation import NoValue

Array = np.ndarray
LARGEST_ARGUMENT = 2000  # of a function that grows, settles or oscillates


def numbers(mp: Any, array: Any) -> Array:
    return np.frompyfunc(mp.mpf, 1, 1)(np.asarray(array).astype(object))


def product(mp: Any, *factors: Array) -> Array:
    def times(left: Array, right: Array) -> Array:
        if left.size == 1 or right.size == 1:
            return left * right
        columns = right.T.tolist()
        return np.array([[mp.fdot(row, column) for column in columns] for row in left.tolist()])

    return reduce(times, factors)


def eliminate(mp: Any, matrix: Array) -> tuple[Any, Array | None]:
    """The determinant and the inverse, by Gauss-Jordan elimination with partial pivoting."""
    size = len(matrix)
    work = np.hstack([matrix, numbers(mp, np.eye(size))])
    noise = max(abs(x) for x in matrix.flat) * mp.mpf(10) ** (-mp.dps // 2)
    determinant = mp.one
    for k in range(size):
        best = max(range(k, size), key=lambda row: abs(work[row, k]))
        pivot = work[best, k]
        if abs(pivot) <= noise:
            return mp.zero, None
        determinant *= pivot if best == k else -pivot
        work[[k, best]] = work[[best, k]]
        work[k, k:] /= pivot
        for row in range(size):
            if row != k:
                work[row, k:] -= work[k, k:] * work[row, k]
    return determinant, work[:, size:]


def inverse(mp: Any, matrix: Array) -> Array:
    if (found := eliminate(mp, matrix)[1]) is None:
        raise NoValue("pole")
    return found


def above(edge: int, u: Any) -> Any:
    """`u`, for a function that has a pole at `edge` and no value below it."""
    if u <= edge:
        raise NoValue("outside" if u < edge else "pole")
    return u


def moderate(u: Any) -> Any:
    if abs(u) > LARGEST_ARGUMENT:
        raise NoValue("large")
    return u


def along_rows(function: Callable[[Any, list[Any]], Any]) -> Callable[[Any, Array], Array]:
    """A function of a list of numbers, as one of a vector or of each row of a matrix."""

    def exact(mp: Any, array: Array) -> Array:
        rows = array.T if array.shape[1] == 1 else array
        values = np.array([function(mp, row) for row in rows.tolist()]).reshape(len(rows), -1)
        return values.T if array.shape[1] == 1 else values

    return exact
