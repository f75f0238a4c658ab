"""Factorisations, and the decision whether a column is a combination of earlier ones."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from derive.codegen.blocks import fold
from numeric.solvers.reductions import largest, smallest

_MOST_INFLATION = 1e6  # of a coefficient's variance, for a Gram matrix to be good enough
_LEAST, _MOST = 1e-100, 1e100  # sizes that are safe to square


def norms(matrix: np.ndarray, axis: int) -> np.ndarray:
    """Euclidean, without overflow."""
    rows = matrix if axis else matrix.T
    plain = np.sqrt(np.vecdot(rows, rows) if rows.flags.c_contiguous else np.einsum("ij,ij->i", rows, rows))
    if plain.size and not _in_range(plain):
        unsafe = ~((plain > _LEAST) & (plain < _MOST))
        plain[unsafe] = np.hypot.reduce(rows[unsafe], axis=1, initial=0.0)
    return plain


def _in_range(sizes: np.ndarray) -> bool:
    return smallest(sizes) > _LEAST and largest(sizes) < _MOST


def is_safe(squares: np.ndarray, root: np.ndarray, noise: np.ndarray, handled: Any = 1) -> bool:
    """Are columns far from dependent, even given their relative `noise`?

    `squares` is the diagonal of their Gram matrix and `root` its inverse root. It was summed from columns
    with `handled` times those squares.
    """
    # How many times each coefficient's variance exceeds what it would be with orthogonal columns.
    inflation = np.vecdot(root, root) * squares
    return bool(
        _in_range(squares)
        and largest(inflation * handled) < _MOST_INFLATION
        and inflation.dot(noise * noise) < 1e-2 / len(root)
    )


def upper_factor(matrix: np.ndarray) -> np.ndarray:
    return np.asarray(np.linalg.qr(matrix, "r"))


def triangle(matrix: Any) -> np.ndarray:
    """R of the QR factorisation, from those of the blocks of rows."""
    return fold(_block_triangle, [matrix], [stacked])[0]


def _block_triangle(block: np.ndarray) -> tuple[np.ndarray]:
    return (upper_factor(block),)


def stacked(upper: np.ndarray, lower: np.ndarray) -> np.ndarray:
    return upper_factor(np.vstack([upper, lower]))


@dataclass(frozen=True)
class Revealed:
    """`whitener` makes orthonormal columns from those `kept`. `null` has a column for each of the others.

    That column is 1 at its own position, and `errors` bounds what noise leaves uncertain in its entries.
    """

    kept: np.ndarray
    whitener: np.ndarray
    null: np.ndarray
    errors: np.ndarray


def reveal(factor: np.ndarray, noise: np.ndarray) -> Revealed:
    """Take the columns of a triangular factor in order, and keep each that `noise` cannot explain away."""
    width = factor.shape[1]
    sizes = norms(factor, 0)
    sizes[sizes == 0] = 1
    unit, noise = factor / sizes, noise / sizes
    work, inverse = unit.copy(), np.zeros((len(factor), len(factor)))
    null, errors, spreads = np.zeros((width, width)), np.zeros((width, width)), np.zeros(len(factor))
    kept: list[int] = []
    for j in range(width):
        k = len(kept)
        weights, tail = inverse[:k, :k] @ work[:k, j], work[k : j + 1, j]
        allowed = noise[j] + np.abs(weights) @ noise[kept]
        if np.linalg.norm(tail) <= allowed:
            errors[j, kept] = allowed * np.sqrt(spreads[:k])
            null[j, kept] = -_pruned(unit, kept, j, weights, errors[j, kept], allowed)
            null[j, j] = 1
            continue
        _reflect(work[k : j + 1, j:])
        inverse[: k + 1, k] = np.append(-weights, 1) / work[k, j]
        spreads += inverse[:, k] ** 2
        kept.append(j)
    whitener, dropped = np.zeros((width, len(kept))), np.setdiff1d(np.arange(width), kept)
    whitener[kept] = inverse[: len(kept), : len(kept)] / sizes[kept, None]
    units = sizes[dropped] / sizes[:, None]
    return Revealed(np.array(kept, dtype=int), whitener, null[dropped].T * units, errors[dropped].T * units)


def _reflect(part: np.ndarray) -> None:
    """Householder's reflection that clears the first column below its top."""
    if len(part) > 1:
        normal = part[:, 0].copy()
        normal[0] += np.copysign(np.linalg.norm(normal), normal[0])
        part -= np.outer(normal, 2 * (normal @ part) / (normal @ normal))


def _pruned(
    unit: np.ndarray, kept: list[int], j: int, weights: np.ndarray, errors: np.ndarray, allowed: float
) -> np.ndarray:
    """The weights, refitted without those that are only noise."""
    real = np.abs(weights) > errors
    if real.all():
        return weights
    columns, refitted = unit[:, np.array(kept)[real]], np.zeros(len(kept))
    refitted[real] = np.linalg.lstsq(columns, unit[:, j], rcond=0)[0]
    return refitted if np.linalg.norm(columns @ refitted[real] - unit[:, j]) <= 4 * allowed else weights
