"""Linear algebra on two-dimensional arrays of mpmath numbers, for the operations' exact values."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from functools import lru_cache, partial, reduce
from typing import Any

import numpy as np
from mpmath.libmp import normalize, round_nearest

from derive.operations.operation import NoValue

Array = np.ndarray
LARGEST_ARGUMENT = 2000  # of a function that grows, settles or oscillates
_LONGEST_SHIFT = 2000  # bits, past which an integer is no quicker than a number with an exponent


def numbers(mp: Any, array: Any) -> Array:
    array = np.asarray(array)
    convert = mp.mpf if array.dtype == object else partial(_number, mp)
    return np.frompyfunc(convert, 1, 1)(array.astype(object))


@lru_cache(maxsize=1 << 13)
def _number(mp: Any, value: float) -> Any:
    """The same draws come to many evaluators."""
    return mp.mpf(value)


def _as_integers(array: Array) -> tuple[Array, int] | None:
    """Whole numbers of a fair length, and the power of two that scales them to `array` exactly."""
    try:
        parts = [x._mpf_ for x in array.flat]
    except AttributeError:
        return None
    exponents = [exponent for _, _, exponent, _ in parts]
    least = min(exponents)
    if max(exponents) - least > _LONGEST_SHIFT or min([bits for _, _, _, bits in parts]) < 0:  # not finite
        return None
    whole = [(-digits if sign else digits) << (exponent - least) for sign, digits, exponent, _ in parts]
    return np.array(whole, dtype=object).reshape(array.shape), least


def _times(mp: Any, left: Array, right: Array) -> Array:
    """Each entry is summed exactly and rounded once. In integers that is several times as fast as `fdot`."""
    if left.size == 1 or right.size == 1:
        return left * right
    if (a := _as_integers(left)) and (b := _as_integers(right)):
        exponent, bits, number = a[1] + b[1], mp.prec, mp.make_mpf

        def rounded(x: Any) -> Any:
            return number(normalize(int(x < 0), abs(x), exponent, x.bit_length(), bits, round_nearest))

        return np.frompyfunc(rounded, 1, 1)(a[0].dot(b[0]))
    columns = right.T.tolist()
    return np.array([[mp.fdot(row, column) for column in columns] for row in left.tolist()])


def product(mp: Any, *factors: Array) -> Array:
    return reduce(partial(_times, mp), factors)


def _pivots(mp: Any, rows: list[list[Any]], above: bool) -> Iterator[Any]:
    """Elimination with partial pivoting, in place: below each pivot, and `above` it too.

    A pivot is negated where two rows were exchanged for it. The last is zero if the matrix is singular.
    """
    size = len(rows)
    noise = max(abs(x) for row in rows for x in row[:size]) * _half_the_digits(mp, mp.dps)
    for k in range(size):
        best = max(range(k, size), key=lambda row: abs(rows[row][k]))
        rows[k], rows[best] = rows[best], rows[k]
        if abs(pivot := rows[k][k]) <= noise:
            yield mp.zero
            return
        rest = [(j, x / pivot) for j, x in enumerate(rows[k]) if j > k and x]
        for row in rows[0 if above else k + 1 :]:
            for j, x in rest:
                row[j] = x if row is rows[k] else row[j] - x * row[k]
        yield pivot if best == k else -pivot


@lru_cache(maxsize=32)
def _half_the_digits(mp: Any, digits: int) -> Any:
    return mp.mpf(10) ** (-digits // 2)


def determinant(mp: Any, matrix: Array) -> Any:
    return reduce(operator.mul, _pivots(mp, matrix.tolist(), above=False), mp.one)


def inverse(mp: Any, matrix: Array) -> Array:
    zero, one, size = mp.zero, mp.one, len(matrix)
    rows = [row + [one if j == k else zero for j in range(size)] for k, row in enumerate(matrix.tolist())]
    if not all(_pivots(mp, rows, above=True)):
        raise NoValue("pole")
    return np.array([row[size:] for row in rows], dtype=object)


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
