"""The variables as one vector of free coordinates."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import accumulate
from math import prod
from typing import Any

import numpy as np

from derive.core.nodes import Sym

Shape = tuple[int, ...]


class Layout:
    """Each symmetric matrix has the coordinates of its upper triangle, with √2 on those off the diagonal.

    That keeps lengths, so a gradient is packed as a point is, and a step means the same in both forms.
    """

    def __init__(self, variables: Sequence[Sym], shapes: Sequence[Shape], given: Sequence[Shape]) -> None:
        """`given` are the shapes in which the caller has the variables."""
        self.variables, self.shapes = tuple(variables), shapes
        self._given = {v.name: shape for v, shape in zip(variables, given, strict=True)}
        self._triangles = [
            _triangle(shape[-1]) if v.symmetric and len(shape) >= 2 else None
            for v, shape in zip(variables, self.shapes, strict=True)
        ]
        sizes = [
            prod(shape[:-2]) * len(triangle[2]) if triangle else prod(shape)
            for triangle, shape in zip(self._triangles, self.shapes, strict=True)
        ]
        self.size = sum(sizes)
        self.spans = [slice(end - size, end) for size, end in zip(sizes, accumulate(sizes), strict=True)]
        self.constrained = any(v.assumption in ("positive", "positive-definite") for v in variables)
        self._one_vector = len(self.shapes) == 1 and len(self.shapes[0]) == 1

    @staticmethod
    def of(variables: Sequence[Sym], arrays: Mapping[str, Any], given: Mapping[str, Any]) -> Layout:
        shapes, as_given = ([np.shape(each[v.name]) for v in variables] for each in (arrays, given))
        return Layout(variables, shapes, as_given)

    def part(self, variables: Sequence[Sym]) -> tuple[Layout, np.ndarray]:
        """The layout of some of the variables, and the positions of its coordinates in this one."""
        places = [self.variables.index(variable) for variable in variables]
        shapes = [self.shapes[k] for k in places]
        return Layout(variables, shapes, shapes), np.r_[*(self.spans[k] for k in places)]

    def pack(self, arrays: Sequence[Any]) -> np.ndarray:
        if self._one_vector:
            return np.asarray(arrays[0], dtype=float).reshape(-1)
        parts = [
            np.ravel(
                (array + array.swapaxes(-1, -2))[..., *triangle[:2]] * triangle[2] / 2 if triangle else array
            )
            for array, triangle in zip(arrays, self._triangles, strict=True)
        ]
        return np.concatenate(parts, dtype=float)

    def unpack(self, x: np.ndarray) -> list[Any]:
        if self._one_vector:
            return [x]
        arrays = []
        for span, shape, triangle in zip(self.spans, self.shapes, self._triangles, strict=True):
            if triangle:
                rows, columns, weights = triangle
                array = np.empty(shape)
                array[..., rows, columns] = array[..., columns, rows] = (
                    x[span].reshape(*shape[:-2], -1) / weights
                )
            else:
                array = x[span].reshape(shape)[()]
            arrays.append(array)
        return arrays

    def as_given(self, x: np.ndarray) -> dict[str, Any]:
        return self.shaped(dict(zip(self._given, self.unpack(x), strict=True)))

    def shaped(self, arrays: Mapping[str, Any]) -> dict[str, Any]:
        """New arrays in the shapes that the start had, and plain numbers for scalars."""
        return {
            name: np.array(arrays[name]).reshape(shape) if shape else np.asarray(arrays[name]).item()
            for name, shape in self._given.items()
        }

    def violated(self, x: np.ndarray) -> list[Sym]:
        """The variables that are not positive, or not positive definite, though they are assumed to be."""
        if not self.constrained:
            return []
        return [
            variable
            for variable, array in zip(self.variables, self.unpack(x), strict=True)
            if (variable.assumption == "positive" and not np.all(array > 0))
            or (variable.assumption == "positive-definite" and not _is_definite(np.atleast_2d(array)))
        ]

    def names(self, direction: np.ndarray) -> tuple[str, ...]:
        """The variables that have a large share in a direction."""
        shares = [np.abs(direction[span]).max() for span in self.spans]
        return tuple(v.name for v, s in zip(self.variables, shares, strict=True) if s >= 1e-3 * max(shares))


def _triangle(size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    rows, columns = np.triu_indices(size)
    return rows, columns, np.where(rows == columns, 1, np.sqrt(2))


def _is_definite(matrix: np.ndarray) -> bool:
    try:
        return bool(np.isfinite(np.linalg.cholesky(matrix)).all())
    except np.linalg.LinAlgError:
        return False
