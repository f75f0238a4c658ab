"""Class means and scatter, and coordinates in which the scatter within classes is the identity."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from derive import models
from derive.codegen.blocks import Mapped, fold
from derive.errors import InputError
from derive.message import Message
from numeric.estimators import generated
from numeric.estimators.inputs import one_hot
from numeric.findings import Finding
from numeric.solvers import closed
from numeric.solvers.curvature import inverse_root
from numeric.solvers.linear import rank
from numeric.solvers.linear.basis import Basis, factorised, relative_noise
from numeric.solvers.linear.dependencies import combination, in_user_terms, some


@dataclass(frozen=True)
class Scatter:
    """Of the columns of the basis's design, the intercept's included.

    `whitener` has unit scatter within the classes, and `null` has none: along it J is unbounded.
    """

    basis: Basis
    counts: np.ndarray
    means: np.ndarray
    within: np.ndarray
    whitener: np.ndarray
    null: np.ndarray
    findings: list[Finding]


@dataclass(frozen=True)
class _Selection:
    """The matrix that marks each row's class. Multiplying by it only picks rows."""

    codes: np.ndarray

    def __len__(self) -> int:
        return len(self.codes)

    def __matmul__(self, matrix: np.ndarray) -> np.ndarray:
        return matrix.take(self.codes, axis=0)


def moments(X: Any, codes: Any, classes: int, weights: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The classes' sizes and means, and the scatter about those means."""
    weighted, marks = weights is not None, Mapped(partial(one_hot, classes), codes, (classes,))
    objective = models.class_means(weighted)
    sizes, _, sums = closed.system(objective, generated.sized(objective, X=X, Y=marks, c=weights))
    means, marks = np.linalg.solve(sizes, sums), Mapped(_Selection, codes, (classes,))
    (within,) = generated.evaluate(
        models.within_spread(weighted), "hessian", X=X, Y=marks, M=means, c=weights
    )
    return sizes.diagonal(), means, within


def measure(basis: Basis, codes: Any, classes: np.ndarray, weights: Any) -> Scatter:
    if basis.in_place:  # Taking off the class means is all the shifting that the scatter needs.
        counts, means, within = moments(basis.data.X, codes, len(classes), weights)
        means, within = np.insert(means - basis.design.shift, 0, 1, axis=1), np.pad(within, (1, 0))
    else:
        counts, means, within = moments(basis.unmixed, codes, len(classes), weights)
    if basis.data.rows == len(classes):
        raise InputError(Message("fits.single-members", classes=", ".join(map(str, some(classes)))))
    squares = within.diagonal() + counts @ means**2
    noise = (relative_noise(basis, squares) * np.sqrt(squares / within.diagonal()))[1:]
    if (root := inverse_root(within[1:, 1:])) is not None and rank.is_safe(
        within.diagonal()[1:], root, noise
    ):
        whitener = np.vstack([np.zeros(len(root)), root])
        return Scatter(basis, counts, means, within, whitener, whitener[:, :0], [])
    return _factorised(factorised(basis), codes, len(classes), weights)


def _factorised(basis: Basis, codes: Any, classes: int, weights: Any) -> Scatter:
    """After the classes' indicators, QR leaves the factor of the scatter within them."""
    X, kept, size = basis.unmixed, basis.kept[1:], basis.design.width
    if not kept.size or basis.noise is None:
        raise InputError(Message("fits.all-constant"))
    arrays = [Mapped(partial(one_hot, classes), codes, (classes,)), X, *[weights] * (weights is not None)]
    (factor,) = fold(_triangle_of_block, arrays, [rank.stacked])
    noise = basis.noise[kept] * (1 if weights is None else np.sqrt(weights.mean()))
    found = rank.reveal(rank.upper_factor(factor[classes:, classes + kept]), noise)
    whitener, null, errors = (np.eye(size)[:, kept] @ m for m in (found.whitener, found.null, found.errors))
    findings = basis.findings() + ([_unbounded(basis, null, errors)] if null.size else [])
    return Scatter(basis, *moments(X, codes, classes, weights), whitener, null, findings)


def _triangle_of_block(marks: np.ndarray, X: np.ndarray, weights: Any = 1.0) -> tuple[np.ndarray]:
    return (rank.upper_factor((np.hstack([marks, X]).T * np.sqrt(weights)).T),)


def _unbounded(basis: Basis, null: np.ndarray, errors: np.ndarray) -> Finding:
    terms = basis.design.terms
    user, errors = in_user_terms(basis.design, null, errors)
    user[0] = 0
    rules = []
    for vector, error in zip(user.T, errors.T, strict=True):
        last = vector[np.flatnonzero(vector)[-1]]
        rules.append(combination(vector / last, error / abs(last), terms))
    columns = tuple(terms.names[j] for j in np.flatnonzero(user.any(axis=1)))
    return Finding("singular-scatter", columns, Message("fits.singular-scatter", rules=some(rules)))
