"""Arrays of unevaluated sums hi + lo, with about 32 digits. Generated code runs on them as on floats."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin


class DoubleDouble(NDArrayOperatorsMixin):
    """Has + - * /, squares, abs, sums, and @ with a vector on its right. Magnitudes must stay below 1e300."""

    def __init__(self, hi: Any, lo: Any = None) -> None:
        self.hi, self.lo = hi, np.zeros_like(hi) if lo is None else lo

    @classmethod
    def of(cls, value: Any) -> DoubleDouble:
        """Exactly, even for integers past 2^53 and x86's long double."""
        if isinstance(value, DoubleDouble):
            return value
        value = np.asarray(value)
        if value.dtype.kind in "iu" and value.ndim and value.itemsize == 8:
            low = value & 2047
            return cls(*_two_sum((value - low).astype(float), low.astype(float)))
        hi = value.astype(float, copy=False)
        return cls(hi, (value - hi).astype(float) if value.itemsize > 8 else None)

    @property
    def shape(self) -> tuple[int, ...]:
        return np.shape(self.hi)

    @property
    def size(self) -> int:
        return np.size(self.hi)

    @property
    def T(self) -> DoubleDouble:
        return DoubleDouble(self.hi.T, self.lo.T)

    def __len__(self) -> int:
        return len(self.hi)

    def __getitem__(self, index: Any) -> DoubleDouble:
        return DoubleDouble(self.hi[index], self.lo[index])

    def __setitem__(self, index: Any, value: Any) -> None:
        value = DoubleDouble.of(value)
        self.hi[index], self.lo[index] = value.hi, value.lo

    def sum(self, axis: int | None = None, out: None = None) -> DoubleDouble:
        first, rest = _exact_sum(self.hi, axis)
        second, rest = _exact_sum(rest, axis)
        hi, lo = _two_sum(first, second)
        return DoubleDouble(*_two_sum(hi, lo + (rest + self.lo).sum(axis)))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method != "__call__" or options or ufunc not in _OPERATIONS:
            return NotImplemented
        return _OPERATIONS[ufunc](*map(DoubleDouble.of, inputs))


def _two_sum(a: Any, b: Any) -> tuple[Any, Any]:
    """Knuth: the rounded sum and its error."""
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


def _halves(a: Any) -> tuple[Any, Any]:
    """Veltkamp: two parts of 26 bits, whose products are exact."""
    spread = a * (2.0**27 + 1)
    high = spread - (spread - a)
    return high, a - high


def _exact_sum(terms: Any, axis: int | None) -> tuple[Any, Any]:
    """Rump: rounded to a coarse enough grid, terms add up exactly. Returns that sum and the remainders."""
    grid = np.ldexp(4.0, np.frexp(np.abs(terms).sum(axis, keepdims=True))[1])
    leading = (grid + terms) - grid
    return leading.sum(axis), terms - leading


def _add(a: DoubleDouble, b: DoubleDouble) -> DoubleDouble:
    hi, lo = _two_sum(a.hi, b.hi)
    return DoubleDouble(*_two_sum(hi, lo + (a.lo + b.lo)))


def _product(a: DoubleDouble, b: DoubleDouble) -> DoubleDouble:
    """Dekker's product, left unnormalised."""
    hi, (a1, a2), (b1, b2) = a.hi * b.hi, _halves(a.hi), _halves(b.hi)
    return DoubleDouble(hi, ((a1 * b1 - hi) + a1 * b2 + a2 * b1) + a2 * b2 + (a.hi * b.lo + a.lo * b.hi))


def _multiply(a: DoubleDouble, b: DoubleDouble) -> DoubleDouble:
    product = _product(a, b)
    return DoubleDouble(*_two_sum(product.hi, product.lo))


def _divide(a: DoubleDouble, b: DoubleDouble) -> DoubleDouble:
    first = a.hi / b.hi
    return DoubleDouble(*_two_sum(first, (a - b * first).hi / b.hi))


def _times_vector(a: DoubleDouble, b: DoubleDouble) -> DoubleDouble:
    return _product(a, b).sum(-1) if len(b.shape) == 1 else NotImplemented


_OPERATIONS: dict[np.ufunc, Callable[..., DoubleDouble]] = {
    np.add: _add,
    np.subtract: lambda a, b: _add(a, DoubleDouble(-b.hi, -b.lo)),
    np.negative: lambda a: DoubleDouble(-a.hi, -a.lo),
    np.absolute: lambda a: DoubleDouble(np.abs(a.hi), np.sign(a.hi) * a.lo),
    np.multiply: _multiply,
    np.power: lambda a, b: _multiply(a, a) if np.array_equal(b.hi, 2) else NotImplemented,
    np.square: lambda a: _multiply(a, a),
    np.true_divide: _divide,
    np.matmul: _times_vector,
}
