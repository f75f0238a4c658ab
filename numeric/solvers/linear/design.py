"""The design matrix, made a block of rows at a time from shifted and scaled columns.

Powers are taken after the shift. They span the same space as the user's, and are far better conditioned.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, fields
from fractions import Fraction
from itertools import product
from math import comb, prod
from typing import Any

import numpy as np
from scipy import sparse

from derive import stored
from derive.codegen.blocks import BLOCK_BYTES, Mapped
from derive.errors import InputError
from derive.message import Message
from numeric.cached import cached_property
from numeric.doubledouble import DoubleDouble
from numeric.solvers.linear.features import extremes
from numeric.solvers.linear.terms import Terms

_RUN = 128
_NARROW = 16  # columns, below which NumPy is quicker down them than along the rows
_MOST_DENSE = 200


def middle(sample: np.ndarray) -> np.ndarray:
    """A central value that each column really takes, so that a constant column becomes exactly zero."""
    rows = sample[:: len(sample) // 32 + 1].copy()
    rows.sort(axis=0)
    values = rows[(len(rows) - 1) // 2]
    return values if values.itemsize >= 8 else values.astype(float)


def reciprocal_power_of_two(sizes: Any) -> Any:
    """Scaling by it brings `sizes` near 1 and rounds nothing."""
    return np.ldexp(1.0, -np.frexp(sizes)[1].clip(-990, 990))


def shifted(block: np.ndarray, shift: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """Numbers that float64 would round are shifted before they are converted."""
    if shift.itemsize > 8 or (shift.dtype.kind != "f" and np.abs(shift).max() > 2**52):
        return np.positive((DoubleDouble.of(block) - DoubleDouble.of(shift)).hi, out=out)
    return np.subtract(block, shift, out=out, dtype=float)


@stored.record("design")
@dataclass(frozen=True)
class Design:
    """Monomials of (x - shift) × scale. With `mix`, the columns are those times that matrix."""

    terms: Terms
    shift: np.ndarray
    scale: np.ndarray | None = None
    mix: np.ndarray | None = None

    @classmethod
    def plain(cls, terms: Terms) -> Design:
        return cls(terms, np.zeros(len(terms.columns)))

    @property
    def width(self) -> int:
        return len(self.terms) if self.mix is None else self.mix.shape[1]

    def __call__(self, block: np.ndarray) -> np.ndarray:
        by_column = (
            bool(self.terms.products) or block.strides[0] < block.strides[1] or block.shape[1] < _NARROW
        )
        rows = np.empty((len(block), len(self.terms)), order="F" if by_column else "C")
        if by_column:
            shifted(block.T, self.shift[:, None], rows.T[self.terms.linear])
        elif len(block) < 8 * _RUN or self.shift.dtype != float:
            shifted(block, self.shift, rows[:, self.terms.linear])
        else:  # NumPy is slow on short rows, so many are shifted as one.
            rows[:, : self.terms.first], rows[:, self.terms.linear] = 0, block
            even, shifts = len(block) - len(block) % _RUN, self._shifts
            rows[:even].reshape(-1, shifts.size)[:] -= shifts.ravel()
            rows[even:] -= shifts[0]
        self._complete(rows)
        return rows if self.mix is None else rows @ self.mix

    @cached_property
    def _shifts(self) -> np.ndarray:
        return np.tile(np.append(np.zeros(self.terms.first), self.shift), (_RUN, 1))

    def exact(self, block: np.ndarray) -> DoubleDouble:
        """The monomials in double-double, not mixed."""
        rows = DoubleDouble(np.empty((len(block), len(self.terms)), order="F"))
        rows[:, self.terms.linear] = DoubleDouble.of(block) - DoubleDouble.of(self.shift)
        self._complete(rows)
        return rows

    def _complete(self, rows: Any) -> None:
        rows[:, : self.terms.first] = 1.0
        if self.scale is not None:
            rows[:, self.terms.linear] = rows[:, self.terms.linear] * self.scale
        for j, a, b in self.terms.products:
            rows[:, j] = rows[:, a] * rows[:, b]

    def of(self, X: Any) -> Any:
        """The whole matrix: in memory if it is no larger than a block."""
        rows = Mapped(self, X, (self.width,))
        return rows.whole() if 8 * rows.size <= BLOCK_BYTES else rows

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def rounded(self) -> np.ndarray:
        """`to_user` in float64."""
        if self.terms.products or self.scale is not None:
            return self.to_user.hi
        size = len(self.terms)
        matrix = np.zeros((size, size))
        matrix.flat[:: size + 1] = 1.0
        matrix[: self.terms.first, self.terms.linear] = -self.shift.astype(float)
        return matrix

    @cached_property
    def change(self) -> Any:
        """The same, and sparse if it is large."""
        size = len(self.terms)
        if size <= _MOST_DENSE:
            return self.rounded
        if self.terms.products or self.scale is not None:
            return sparse.csr_array(self.to_user.hi)
        shifts = np.append(np.zeros(self.terms.first), -self.shift.astype(float))
        return sparse.eye_array(size, format="csr") + sparse.csr_array(
            (shifts, range(size), [0] + [size] * size)
        )

    def exactly_to_user(self, working: DoubleDouble) -> DoubleDouble:
        if self.terms.products:
            return self.to_user @ working
        user = working * self.to_user.hi.diagonal()
        user[0] = self.to_user[0] @ working
        return user

    @cached_property
    def to_user(self) -> DoubleDouble:
        """The upper triangular matrix that turns coefficients of these monomials into those of the user's."""
        size, linear = len(self.terms), self.terms.linear
        scale = np.ones(len(self.shift)) if self.scale is None else self.scale
        matrix = DoubleDouble(np.diag(np.append(np.ones(self.terms.first), scale)))
        if self.terms.products:
            matrix = DoubleDouble(np.zeros((size, size)))
            self._binomial(matrix, scale)
        elif self.terms.first:
            shift = DoubleDouble.of(self.shift)
            matrix[0, linear] = DoubleDouble(-shift.hi * scale, -shift.lo * scale)
        return matrix

    def _binomial(self, matrix: DoubleDouble, scale: np.ndarray) -> None:
        position = {monomial: j for j, monomial in enumerate(self.terms.monomials)}
        shifts, scales = (
            [Fraction(*value.as_integer_ratio()) for value in array.tolist()] for array in (self.shift, scale)
        )
        for monomial, column in position.items():
            choices = [
                [((j,) * i, comb(k, i) * (-shifts[j]) ** (k - i) * scales[j] ** k) for i in range(k + 1)]
                for j, k in Counter(monomial).items()
            ]
            for choice in product(*choices):
                if not (value := prod((factor for _, factor in choice), start=Fraction(1))):
                    continue
                part = tuple(j for factors, _ in choice for j in factors)
                if abs(value) > 1e300 or (part == monomial and value < 1e-305):
                    raise InputError(Message("fits.overflow", term=self.terms.names[column]))
                matrix[position[part], column] = DoubleDouble(
                    float(value), float(value - Fraction(float(value)))
                )


@stored.record("scorer")
@dataclass(frozen=True)
class Scorer:
    """Linear scores, computed from shifted columns so that a large offset costs no digits."""

    design: Design
    weights: np.ndarray

    def __call__(self, block: np.ndarray) -> np.ndarray:
        if not np.isfinite(block).all():
            extremes(block, self.design.terms.columns)
        return self.design(block) @ self.weights
