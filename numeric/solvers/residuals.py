"""The residuals of a sum of squares and their Jacobian, on the data."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from derive.calculus.problem import Problem
from derive.calculus.squares import Square, sum_of_squares
from derive.codegen import blocks
from derive.codegen.program import Program
from derive.codegen.rowwise import is_rowwise
from numeric.solvers.curvature import EPS
from numeric.solvers.surface import Surface, as_array


class _Term:
    """The programs of one square."""

    def __init__(self, square: Square, problem: Problem) -> None:
        self.square = square
        self.weight, self.residual, self.slope = (
            Program([node], None, problem.variables)
            for node in (square.weight, square.residual, square.slope)
        )
        dim = square.residual.shape[0]
        split = not square.metric and is_rowwise(square.residual) and is_rowwise(square.slope)
        split &= all(dim not in variable.shape for variable in problem.variables)
        self.by_row = [array.name for array in self.residual.arrays if split and array.shape[0] == dim]


@lru_cache(maxsize=32)
def _terms(problem: Problem) -> tuple[_Term, ...]:
    return tuple(_Term(square, problem) for square in sum_of_squares(problem) or ())


def matrix_root(matrix: np.ndarray) -> np.ndarray | None:
    """R with R'R = (M + M')/2, if that has no negative eigenvalue."""
    values, vectors = np.linalg.eigh((matrix + matrix.T) / 2)
    kept = values > len(values) * EPS * np.abs(values).max()
    return np.sqrt(values * kept)[:, None] * vectors.T if values[0] >= -1e-12 * values[-1] else None


def _weight_root(weight: Any, metric: bool) -> Any:
    """None if the weight is negative anywhere."""
    return matrix_root(weight) if metric else np.sqrt(weight) if np.all(weight >= 0) else None


class Residuals:
    """A vector r(x) whose squared length rises and falls with the objective. Use `of` to find one."""

    def __init__(self, surface: Surface, weighted: list[tuple[_Term, Any]]) -> None:
        self.surface, self._weighted = surface, weighted
        self._directions = [direction.name for direction in surface.compiled.directions.values()]

    @classmethod
    def of(cls, surface: Surface) -> Residuals | None:
        weighted = [
            (term, _weight_root(surface.sign * term.weight.run(surface.values)[0], term.square.metric))
            for term in _terms(surface.objective.problem)
        ]
        return cls(surface, weighted) if weighted and all(r is not None for _, r in weighted) else None

    def _pieces(self, x: np.ndarray) -> Iterator[tuple[_Term, Any, dict[Any, Any]]]:
        """Each square with its weight and arrays; on large data, a block of rows at a time."""
        values = self.surface.at(x)
        for term, root in self._weighted:
            if not (self.surface.large and term.by_row):
                yield term, root, values
                continue
            dim, length = term.square.residual.shape[0], blocks.block_length([values[k] for k in term.by_row])
            for first in range(0, values[dim], length):
                rows = slice(first, first + length)
                block = {name: as_array(values[name][rows]) for name in term.by_row}
                size = {dim: min(length, values[dim] - first)}
                yield term, root[rows] if np.ndim(root) else root, values | block | size

    def _weighed(self, program: Program, term: _Term, root: Any, values: dict[Any, Any]) -> np.ndarray:
        (result,) = self.surface.run(program, values)
        return np.ravel(root @ result if term.square.metric else root * result)

    def _jacobian(self, term: _Term, root: Any, values: dict[Any, Any]) -> np.ndarray:
        """Column k is the residual's differential along coordinate k."""
        layout = self.surface.layout
        along = (dict(zip(self._directions, layout.unpack(e), strict=True)) for e in np.eye(layout.size))
        return np.array([self._weighed(term.slope, term, root, values | unit) for unit in along]).T

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return np.concatenate([self._weighed(piece[0].residual, *piece) for piece in self._pieces(x)])

    def jacobian(self, x: np.ndarray) -> np.ndarray:
        return np.vstack([self._jacobian(*piece) for piece in self._pieces(x)])

    def triangle(self, x: np.ndarray) -> np.ndarray:
        """R of the QR factorization of [J r], built up block by block so that J is never held whole."""
        triangle: Any = np.zeros((x.size + 1,) * 2)
        with blocks.single_threaded_blas:  # A block is too small to share between threads.
            for piece in self._pieces(x):
                rows = np.column_stack([self._jacobian(*piece), self._weighed(piece[0].residual, *piece)])
                triangle = np.linalg.qr(np.vstack([rows, triangle]), mode="r")
        return triangle
