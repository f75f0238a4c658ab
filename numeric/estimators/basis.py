"""Coordinates in which a fit is well conditioned and of full rank, and the way back to the user's.

Ordinary data needs only a shift, and the Gram matrix that shows this is one that the fit needs anyway.
Other data is factorised by QR, which decides the rank and yields orthonormal columns.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from derive import models
from derive.codegen.blocks import Mapped, is_dask
from derive.errors import InputError
from derive.message import Message
from numeric.estimators import generated, rank
from numeric.estimators.bordered import Bordered
from numeric.estimators.dependencies import Dependencies
from numeric.estimators.design import Design, middle, reciprocal_power_of_two
from numeric.estimators.inputs import Features, extremes
from numeric.estimators.terms import Terms
from numeric.findings import Finding

_FIFTEEN_DIGITS = 4e-15  # the rounding of numbers as spreadsheets save them
_FACTORISATION = 1e-14  # the relative error that QR may add to a column
_MOST_NOISE = 1e-3  # beyond this share of a column's spread, its variation is taken as meant
LARGE = 1_000_000  # entries of a design matrix
_MOST_OFFSET = 30  # in spreads, for a column to be used where it lies

Arrays = dict[str, Any]
Sums = Callable[[Arrays], tuple[Any, ...]]


@dataclass(frozen=True)
class Basis:
    """A fit's own coordinates θ multiply the columns of `design` mixed by `mix`.

    `noise` is the uncertainty in each of the design's columns, where QR was needed. With `in_place` the
    shift is applied to products with X, and not to X itself.
    """

    data: Features
    design: Design
    ridge: float = 0.0
    mix: np.ndarray | None = None
    dependencies: Dependencies | None = None
    noise: np.ndarray | None = None
    in_place: bool = False

    @property
    def size(self) -> int:
        return self.design.width if self.mix is None else self.mix.shape[1]

    @property
    def kept(self) -> np.ndarray:
        return np.setdiff1d(
            np.arange(self.design.width), self.dependencies.dropped if self.dependencies else ()
        )

    @cached_property
    def unmixed(self) -> Any:
        """The design matrix, which the working coefficients multiply."""
        if self.in_place:
            return Mapped(partial(Bordered.of, self.design.shift), self.data.X, (self.design.width,))
        return self.design.of(self.data.X)

    def handled(self, squares: np.ndarray) -> np.ndarray:
        """The sums of squares by which the columns' rounding goes, given their own."""
        return squares + np.append(0, self.data.rows * self.design.shift**2) if self.in_place else squares

    @cached_property
    def arrays(self) -> Arrays:
        """X, and the penalty's lam and P if there is one, in these coordinates."""
        X = self.unmixed if self.mix is None else replace(self.design, mix=self.mix).of(self.data.X)
        if not self.ridge:
            return {"X": X}
        P = self.design.change[self.design.terms.first :]
        return {"X": X, "lam": self.ridge, "P": P if self.mix is None else P @ self.mix}

    def typical_sizes(self) -> np.ndarray:
        """Of the design's columns. Unlike a norm, a median is not set by one outlier."""
        sizes = np.abs(self.design(self.data.sample))
        return np.array([np.median(column[column > 0]) if column.any() else 1.0 for column in sizes.T])

    def mixed(self, matrix: np.ndarray) -> Basis:
        return replace(self, mix=self.working(matrix))

    def working(self, theta: np.ndarray) -> np.ndarray:
        """As coefficients of the design's monomials."""
        return theta if self.mix is None else self.mix @ theta

    def user(self, theta: np.ndarray) -> np.ndarray:
        return self.design.change @ self.working(theta)

    def shorten(self, working: np.ndarray, user: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The working and the user's coefficients of the shortest fit with the same predictions."""
        user = self.design.change @ working if user is None else user
        return self.dependencies.shorten(working, user) if self.dependencies else (working, user)

    def standard_errors(self, root: np.ndarray) -> np.ndarray:
        """Of the user's coefficients, when θ has the covariance `root` times its transpose."""
        errors = rank.norms(self.user(root), 1)
        return np.where(self.dependencies.undetermined, np.nan, errors) if self.dependencies else errors

    def findings(self) -> list[Finding]:
        return self.dependencies.findings(self.data.rows) if self.dependencies else []


def gram(arrays: Arrays) -> tuple[np.ndarray, ...]:
    return generated.run(generated.left_side(models.least_squares(generated.penalty(arrays))), arrays)


def centred(data: Features, terms: Terms, ridge: float = 0.0) -> Basis:
    """Only a model with an intercept is unchanged by a shift."""
    shift = middle(data.sample)
    if not np.isfinite(shift).all():
        extremes(data.X, data.names)
    if not terms.first:
        return Basis(data, Design.plain(terms), ridge)
    return Basis(
        data, Design(terms, shift), ridge, in_place=not terms.products and _usable_as_is(data, shift)
    )


def _usable_as_is(data: Features, shift: np.ndarray) -> bool:
    """Is X large, laid out as BLAS needs it, and near enough to the origin that few digits cancel?"""
    X = data.X
    if X.size < LARGE or X.dtype != float or not (is_dask(X) or (8 in X.strides and min(X.strides) > 0)):
        return False
    return bool(np.all(np.abs(shift) <= _MOST_OFFSET * data.sample[::8].std(axis=0)))


def survey(basis: Basis, sums: Sums = gram) -> tuple[Basis, np.ndarray, tuple[Any, ...]]:
    """A good basis, the `sums` in it, and the inverse root of the first of them, which is the Gram matrix."""
    if basis.ridge or basis.data.rows >= basis.size:
        results = sums(basis.arrays)
        squares = results[0].diagonal()
        if (root := rank.safe_root(results[0], relative_noise(basis, squares))) is not None:
            if basis.in_place and not rank.well_conditioned(basis.handled(squares), root):
                return survey(replace(basis, in_place=False), sums)
            return basis, root, results
    basis = factorised(basis)
    if not basis.size:
        raise InputError(Message("fits.all-zero"))
    results = sums(basis.arrays)
    root = rank.inverse_root(results[0])
    return basis, np.eye(basis.size) if root is None else root, results


def relative_noise(basis: Basis, squares: np.ndarray) -> np.ndarray:
    """At most what rounding of the input is of each column, whose sums of `squares` are given."""
    design, epsilon = basis.design, np.maximum(basis.data.epsilon, _FIFTEEN_DIGITS)
    spreads = np.sqrt(squares[design.terms.linear] / basis.data.rows)
    return _of_terms(design.terms, epsilon * (1 + np.abs(design.shift) / spreads))


def _of_terms(terms: Terms, of_columns: np.ndarray) -> np.ndarray:
    """The relative errors of a product's factors add up."""
    errors = np.zeros(len(terms))
    errors[terms.linear] = of_columns
    for j, a, b in terms.products:
        errors[j] = errors[a] + errors[b]
    return errors


def factorised(basis: Basis) -> Basis:
    data, terms, shift = basis.data, basis.design.terms, basis.design.shift.astype(float)
    low, high = extremes(data.X, data.names)
    scale = reciprocal_power_of_two(np.maximum(high / 2 - shift / 2, shift / 2 - low / 2))
    design = Design(terms, basis.design.shift, scale)
    factor = rank.triangle(Mapped(design, data.X, (design.width,)))

    # A column of whole numbers that its type can hold has not been rounded.
    whole = np.all(data.sample % 1 == 0, axis=0) & (np.maximum(-low, high) * data.epsilon < 1)
    epsilon = np.where(whole | (data.X.dtype.kind != "f"), 0, data.epsilon)
    spreads = rank.norms(factor[:, terms.linear], 0) / np.sqrt(data.rows) / scale
    constant = spreads <= epsilon * np.abs(shift)
    factor[:, _of_terms(terms, constant) > 0] = 0
    share = np.maximum(epsilon, _FIFTEEN_DIGITS * (epsilon > 0)) * (1 + np.abs(shift) / spreads)
    relative = _of_terms(terms, np.where(constant, 0, np.minimum(share, _MOST_NOISE)))
    noise = (relative + _FACTORISATION) * rank.norms(factor, 0)
    if basis.ridge:
        factor = rank.stacked(factor, np.sqrt(basis.ridge) * design.to_user.hi[terms.first :])
        noise = _FACTORISATION * rank.norms(factor, 0)
    found = rank.reveal(factor, noise)
    dependencies = Dependencies.of(design, found) if found.null.size else None
    return Basis(data, design, basis.ridge, found.whitener, dependencies, noise)
