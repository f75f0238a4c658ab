"""A design matrix that is never formed. A shifted copy of a block costs more than a product with it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from derive.codegen.support import over_rows
from numeric.solvers.reductions import is_zero


@dataclass(frozen=True, eq=False, slots=True)
class Bordered(NDArrayOperatorsMixin):
    """[b, B - bs'] for a `border` b, by default of ones, a `block` B and a `shift` s; or its transpose.

    Generated code runs on it as on an array. Products and scaled rows use B as it is, so their rounding goes
    by the size of the unshifted columns. Any other operation forms the matrix.
    """

    shift: np.ndarray
    block: np.ndarray
    border: np.ndarray | None = None
    turned: bool = False

    @classmethod
    def of(cls, shift: np.ndarray, block: np.ndarray) -> Bordered:
        return cls(shift, np.asarray(block))

    @property
    def T(self) -> Bordered:
        return Bordered(self.shift, self.block, self.border, not self.turned)

    def __len__(self) -> int:
        return len(self.shift) + 1 if self.turned else len(self.block)

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        return np.asarray(
            Bordered(self.shift, self.block[rows], None if self.border is None else self.border[rows])
        )

    @property
    def _first(self) -> np.ndarray:
        return np.ones(len(self.block)) if self.border is None else self.border

    def dot(self, other: Any) -> np.ndarray:
        return self @ other

    def sum(self, *axis: Any, **options: Any) -> Any:
        return np.asarray(self).sum(*axis, **options)

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        matrix = np.column_stack([self._first, self.block - np.outer(self._first, self.shift)])
        return matrix.T if self.turned else matrix

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method == "__call__" and not options and inputs[0] is self:
            other = inputs[-1]
            if ufunc is np.matmul and not self.turned:
                return self._combine_columns(np.asarray(other))
            if ufunc is np.matmul and not isinstance(other, Bordered):
                return self._combine_rows(other)
            if ufunc is np.matmul and other.block is self.block and not other.turned:
                return self._gram()
            if ufunc is np.multiply and not self.turned and getattr(other, "shape", ()) == (len(self), 1):
                border = other[:, 0] if self.border is None else self.border * other[:, 0]
                return Bordered(self.shift, self.block * other, border)
        return getattr(ufunc, method)(*map(np.asarray, inputs), **options)

    def _combine_columns(self, weights: np.ndarray) -> np.ndarray:
        if is_zero(weights):  # as at the start of most fits
            return np.zeros((len(self), *weights.shape[1:]))
        product, level = self.block @ weights[1:], weights[0] - self.shift.dot(weights[1:])
        product += level if self.border is None else np.multiply.outer(self.border, level)
        return product

    def _combine_rows(self, weights: np.ndarray) -> np.ndarray:
        product = np.empty((len(self), *weights.shape[1:]))
        product[0] = (
            weights.sum() if self.border is None and weights.ndim == 1 else over_rows(self._first, weights)
        )
        product[1:] = over_rows(self.block.T, weights) - np.multiply.outer(self.shift, product[0])
        return product

    def _gram(self) -> np.ndarray:
        gram = np.empty((len(self), len(self)))
        inner = over_rows(self.block.T, self.block)
        gram[0] = gram[:, 0] = self._combine_rows(self._first)
        # (B - bs')'(B - bs') = B'B - us' - su', where u = (B - bs'/2)'b.
        half = np.outer(gram[0, 1:] + gram[0, 0] / 2 * self.shift, self.shift)
        np.subtract(inner, half + half.T, out=gram[1:, 1:])
        return gram
