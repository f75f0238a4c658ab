"""The matrices of derived linear maps, from as few products as their structure allows."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg, sparse

Map = Callable[[np.ndarray], np.ndarray]

_ROUNDING = 1e-11  # a share of the largest eigenvalue, below which one is 0
_FIRST_SAMPLE = 16  # random products, which are doubled until they outnumber the rank
_LOW_RANK = 8  # a rank is low if the size is at least this many times as large


def probe(size: int) -> np.ndarray:
    """A vector that no structure is blind to."""
    return np.random.default_rng(size).uniform(1, 2, size)


def diagonal_of(times: Map, size: int) -> np.ndarray | None:
    """None unless the map only scales each entry."""
    ones, along = times(np.ones(size)), probe(size)
    return ones if np.allclose(times(along), ones * along, rtol=1e-13, atol=0) else None


def from_rows(rows: Iterable[np.ndarray], width: int) -> sparse.csr_array:
    """Each row is thinned as it comes, so that a sparse matrix is never held in full."""
    kept = [(places, row[places]) for row in rows for places in [np.flatnonzero(row)]]
    ends = np.cumsum([0, *(len(places) for places, _ in kept)])
    places, entries = (np.concatenate(part) for part in zip(*kept, strict=True))
    return sparse.csr_array((entries, places, ends), shape=(len(kept), width))


def scaled(matrix: sparse.csr_array, rows: np.ndarray, columns: np.ndarray) -> sparse.csr_array:
    entries = matrix.data * np.repeat(rows, np.diff(matrix.indptr)) * columns[matrix.indices]
    return sparse.csr_array((entries, matrix.indices, matrix.indptr), shape=matrix.shape)


def units(size: int) -> Iterable[np.ndarray]:
    return (np.eye(1, size, k)[0] for k in range(size))


@dataclass(frozen=True)
class Hessian:
    """`matrix` + `factor` `factor`'. The dual of a linear SVM has a thin factor, and no matrix."""

    matrix: sparse.csr_array
    factor: np.ndarray

    @classmethod
    def of(cls, matrix: np.ndarray | sparse.sparray) -> Hessian:
        return cls(sparse.csr_array(matrix), np.zeros((matrix.shape[0], 0)))

    def __matmul__(self, vector: np.ndarray) -> np.ndarray:
        return self.matrix @ vector + self.factor @ (self.factor.T @ vector)

    def bound(self, vector: np.ndarray) -> np.ndarray:
        """The size of the terms that the product adds up."""
        matrix, factor = self._absolute
        return matrix @ np.abs(vector) + factor @ (factor.T @ np.abs(vector))

    @cached_property
    def _absolute(self) -> tuple[sparse.csr_array, np.ndarray]:
        return abs(self.matrix), np.abs(self.factor)

    @cached_property
    def diagonal(self) -> np.ndarray:
        return self.matrix.diagonal() + (self.factor**2).sum(axis=1)

    def plus(self, diagonal: np.ndarray) -> Hessian:
        return Hessian(sparse.csr_array(self.matrix + sparse.diags_array(diagonal)), self.factor)

    @cached_property
    def convex(self) -> Hessian:
        """Itself if it is positive semidefinite, and otherwise with its negative eigenvalues mirrored."""
        curved = np.flatnonzero(np.diff(self.matrix.indptr))
        if self.matrix.nnz == np.count_nonzero(diagonal := self.matrix.diagonal()):
            return self if (diagonal >= 0).all() else Hessian(abs(self.matrix), self.factor)
        block = self.matrix[curved][:, curved].toarray()
        scale = np.sqrt(np.where(diagonal[curved] > 0, diagonal[curved], np.abs(block).max(axis=1)))
        block /= np.outer(scale, scale)
        try:
            linalg.cholesky(block + _ROUNDING * len(block) * np.eye(len(block)), check_finite=False)
        except linalg.LinAlgError:
            values, vectors = linalg.eigh(block)
            vectors *= scale[:, None]
            spread = sparse.eye_array(len(diagonal), format="csr")[curved]
            mirrored = sparse.csr_array((vectors * np.abs(values)) @ vectors.T)
            return Hessian(sparse.csr_array(spread.T @ mirrored @ spread), self.factor)
        return self


def thin_factor(times: Map, size: int) -> np.ndarray | None:
    """F, if the map is F F' with few columns. Random products that outnumber them span its range."""
    random, images = np.random.default_rng(0), np.empty((size, 0))
    while (count := max(_FIRST_SAMPLE, 2 * images.shape[1])) * _LOW_RANK <= 2 * size:
        more = [times(v) for v in random.standard_normal((count - images.shape[1], size))]
        images = np.column_stack([images, *more])
        if not np.isfinite(images).all():
            return None
        basis, triangle, _ = linalg.qr(images, mode="economic", pivoting=True, check_finite=False)
        rank = int((np.abs(np.diag(triangle)) > _ROUNDING * 1e-2 * abs(triangle[0, 0])).sum())
        if 0 < rank < count - 2:
            basis = basis[:, :rank]
            values, vectors = linalg.eigh(basis.T @ np.column_stack([times(v) for v in basis.T]))
            convex = values[0] > -_ROUNDING * abs(values[-1])
            return basis @ vectors * np.sqrt(np.maximum(values, 0)) if convex else None
    return None
