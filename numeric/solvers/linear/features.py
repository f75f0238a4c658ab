"""A table of features as a solver takes it: neither copied nor changed, and with the terms made from it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from derive.codegen.blocks import fold
from derive.errors import InputError
from derive.message import Message
from numeric.cached import cached_property
from numeric.solvers.curvature import EPS
from numeric.solvers.linear.terms import Terms
from numeric.solvers.reductions import is_finite, largest, smallest

SAMPLE_ROWS = 2000
SCAN = 1 << 18  # entries of a vector in a block, where there is little to do with each


@dataclass(eq=False)
class Features:
    """`epsilon` is the relative rounding of each column's type. `sample` holds the rows at `sampled`."""

    X: Any
    names: tuple[str, ...]
    epsilon: np.ndarray

    @classmethod
    def of(cls, X: Any, names: Sequence[str], types: Sequence[Any] = ()) -> Features:
        """`types` are those that the columns had in a data frame."""
        epsilon = [_epsilon(kind, X.dtype) for kind in types] or [_epsilon(X.dtype, X.dtype)] * len(names)
        return cls(X, tuple(names), np.array(epsilon))

    @cached_property
    def rows(self) -> int:
        return self.X.shape[0]

    @property
    def sampled(self) -> np.ndarray:
        return _sampled(self.rows)

    @cached_property
    def sample(self) -> np.ndarray:
        return self.sample_of(self.X)

    def sample_of(self, array: Any) -> np.ndarray:
        """A copy of those rows of any array."""
        return np.array(array, order="C") if self.rows <= SAMPLE_ROWS else np.asarray(array[self.sampled])


@lru_cache(maxsize=16)
def _sampled(rows: int) -> np.ndarray:
    if rows <= SAMPLE_ROWS:
        return np.arange(rows)
    return np.sort(np.random.default_rng(0).choice(rows, SAMPLE_ROWS, replace=False))


@dataclass(eq=False)
class DesignMatrix:
    """Stands for a column of each of `terms`, in the data of `solve`. Findings then speak of those terms.

    They speak of `classes` too, if the scores are for those.
    """

    data: Features
    terms: Terms
    classes: Any = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.data.rows, len(self.terms)


def _epsilon(kind: Any, read: np.dtype) -> float:
    kind = getattr(kind, "numpy_dtype", kind)
    if read.itemsize > 8 and getattr(kind, "kind", "") in ("i", "u"):
        return 0.0
    return float(np.finfo(kind).eps) if getattr(kind, "kind", "") == "f" and kind.itemsize < 8 else EPS


def extremes(array: Any, names: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Each column's least and greatest value. Raises if one is not finite. A vector is y unless named."""
    found = fold(ends, [array], [np.minimum, np.maximum], SCAN if array.ndim == 1 else 0)
    both = np.array(found, dtype=float).reshape(2, -1)
    if not is_finite(both):
        j = int(np.isfinite(both).all(axis=0).argmin())
        column = array[:, j] if array.ndim == 2 else array
        row = int(np.argmin(np.isfinite(column)))
        what = "NaN" if np.isnan(np.asarray(column[row])) else Message("fits.infinity")
        where = Message("fits.column", name=names[j]) if array.ndim == 2 else (*names, "y")[0]
        raise InputError(Message("fits.not-finite", where=where, what=what, row=row))
    return both[0], both[1]


def ends(block: np.ndarray) -> tuple[Any, Any]:
    return (smallest(block), largest(block)) if block.ndim == 1 else (block.min(axis=0), block.max(axis=0))
