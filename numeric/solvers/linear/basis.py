"""Coordinates in which a fit is well conditioned and of full rank, and the way back to the user's.

Ordinary data needs only a shift, and the Hessian that shows this is one that the fit needs anyway.
Other data is factorised by QR, which decides the rank and yields orthonormal columns.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import linalg

from derive.codegen.blocks import Mapped, fold, is_dask
from numeric.cached import cached_property
from numeric.findings import Finding
from numeric.solvers.curvature import inverse_root
from numeric.solvers.linear import rank
from numeric.solvers.linear.bordered import Bordered
from numeric.solvers.linear.dependencies import Dependencies
from numeric.solvers.linear.design import Design, middle, reciprocal_power_of_two, shifted
from numeric.solvers.linear.features import Features, extremes
from numeric.solvers.linear.terms import Terms
from numeric.solvers.reductions import is_finite, is_zero

_FIFTEEN_DIGITS = 4e-15  # the rounding of numbers as spreadsheets save them
_FACTORISATION = 1e-14  # the relative error that QR may add to a column
_MOST_NOISE = 1e-3  # beyond this share of a column's spread, its variation is taken as meant
LARGE = 1_000_000  # entries of a design matrix
_MOST_OFFSET = 30  # in spreads, for a column to be used where it lies
_ROWS_FOR_SPREAD = 250


@dataclass(eq=False)
class Basis:
    """A fit's own coordinates θ multiply the columns of `design` mixed by `mix`.

    `noise` is the uncertainty in each of the design's columns, where QR was needed. With `in_place` the
    shift is applied to products with X, and not to X itself. With `in_memory` the columns are formed whole.
    """

    data: Features
    design: Design
    mix: np.ndarray | None = None
    dependencies: Dependencies | None = None
    noise: np.ndarray | None = None
    in_place: bool = False
    in_memory: bool = False

    @cached_property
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
        design = self.design
        as_given = len(design.terms) == len(design.shift) and design.scale is None and is_zero(design.shift)
        return self.data.X if as_given else design.of(self.data.X)

    @cached_property
    def matrix(self) -> Any:
        """The columns that θ multiplies."""
        mixed = self.design if self.mix is None else replace(self.design, mix=self.mix)
        if self.in_memory:
            return np.ascontiguousarray(mixed(np.asarray(self.data.X)))
        return self.unmixed if self.mix is None else mixed.of(self.data.X)

    @cached_property
    def change(self) -> np.ndarray:
        """The matrix that turns θ into the user's coefficients."""
        return self.design.rounded if self.mix is None else self.design.change @ self.mix

    @cached_property
    def handled(self) -> Any:
        """How many times the squares by which the columns' rounding goes exceed their own."""
        return np.append(1, 1 + _offsets(self.data, self.design.shift) ** 2) if self.in_place else 1

    def is_safe(self, moments: np.ndarray, root: Any = None) -> bool:
        """Are the columns far from dependent, by a weighted Gram matrix and its inverse root?"""
        noise = relative_noise(self, moments.diagonal())
        root = inverse_root(moments) if root is None else root
        return root is not None and rank.is_safe(moments.diagonal(), root, noise, self.handled)

    def typical_sizes(self) -> np.ndarray:
        """Of the design's columns. Unlike a norm, a median is not set by one outlier."""
        sizes = np.abs(self.design(self.data.sample))
        return np.array([np.median(column[column > 0]) if column.any() else 1.0 for column in sizes.T])

    def working(self, theta: np.ndarray) -> np.ndarray:
        """As coefficients of the design's monomials."""
        return theta if self.mix is None else self.mix @ theta

    def user(self, theta: np.ndarray) -> np.ndarray:
        return self.design.change.dot(self.working(theta))

    def from_working(self, working: np.ndarray) -> np.ndarray:
        """The θ with the same scores."""
        if found := self.dependencies:
            working = working - found.working @ np.linalg.solve(
                found.working[found.dropped], working[found.dropped]
            )
        return working if self.mix is None else _back_substituted(self.mix[self.kept], working[self.kept])

    def from_user(self, user: np.ndarray) -> np.ndarray:
        return self.from_working(_back_substituted(self.design.rounded, user))

    def like(self, other: Basis, theta: np.ndarray) -> np.ndarray:
        """The working coefficients here of a θ in another basis."""
        if other.design is self.design:
            return other.working(theta)
        return _back_substituted(self.design.rounded, other.user(theta))

    def shorten(self, working: np.ndarray, user: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The working and the user's coefficients of the shortest fit with the same predictions."""
        user = self.design.change @ working if user is None else user
        return self.dependencies.shorten(working, user) if self.dependencies else (working, user)

    def findings(self) -> list[Finding]:
        return self.dependencies.findings(self.data.rows) if self.dependencies else []


def _back_substituted(upper: np.ndarray, right: np.ndarray) -> np.ndarray:
    return linalg.solve_triangular(upper, right, check_finite=False)


def _offsets(data: Features, shift: np.ndarray) -> np.ndarray:
    """How far each column lies from the origin, in the spreads of some rows."""
    rows = shifted(data.sample[:: len(data.sample) // _ROWS_FOR_SPREAD + 1], shift)
    return np.where(shift == 0, 0, np.abs(shift) / rows.std(axis=0)).astype(float)


def gram(basis: Basis) -> np.ndarray:
    return fold(_gram_of_block, [basis.matrix])[0]


def _gram_of_block(X: Any) -> tuple[np.ndarray]:
    X = X.astype(float, copy=False) if isinstance(X, np.ndarray) else X
    return (X.T.dot(X),)


def centred(data: Features, terms: Terms) -> Basis:
    """Only a model with an intercept is unchanged by a shift."""
    if not terms.first:
        return Basis(data, Design.plain(terms))
    shift = middle(data.sample)
    if not is_finite(shift):
        extremes(data.X, data.names)
    return Basis(data, Design(terms, shift), in_place=not terms.products and _usable_as_is(data, shift))


def _usable_as_is(data: Features, shift: np.ndarray) -> bool:
    """Is X large, laid out as BLAS needs it, and near enough to the origin that few digits cancel?"""
    X = data.X
    if X.size < LARGE or X.dtype != float or not (is_dask(X) or (8 in X.strides and min(X.strides) > 0)):
        return False
    return bool(np.all(_offsets(data, shift) <= _MOST_OFFSET))


def survey(basis: Basis, penalty: Callable[[np.ndarray], np.ndarray | None]) -> Basis:
    """A good basis, from all the rows. Given the Gram matrix, `penalty` gives the rows of any ridge."""
    moments = gram(basis)
    for candidate in (basis, replace(basis, in_place=False))[: 1 + basis.in_place]:
        if candidate.is_safe(moments):
            return candidate
    return factorised(basis, penalty(moments))


def relative_noise(basis: Basis, squares: np.ndarray) -> np.ndarray:
    """At most what rounding of the input is of each of the design's columns, from their sums of `squares`.

    The rows may have any weights: a design that is shifted begins with the intercept, which has their sum.
    """
    terms, shift = basis.design.terms, basis.design.shift
    offsets = 0 if is_zero(shift) else np.abs(shift) * np.sqrt(squares[0] / squares[terms.linear])
    return _of_terms(terms, np.maximum(basis.data.epsilon, _FIFTEEN_DIGITS) * (1.0 + offsets))


def _of_terms(terms: Terms, of_columns: np.ndarray) -> np.ndarray:
    """The relative errors of a product's factors add up."""
    errors = np.zeros(len(terms))
    errors[terms.linear] = of_columns
    for j, a, b in terms.products:
        errors[j] = errors[a] + errors[b]
    return errors


def factorised(basis: Basis, ridge: np.ndarray | None = None) -> Basis:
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
    if ridge is not None:
        factor = rank.stacked(factor, ridge @ design.rounded)
        noise = _FACTORISATION * rank.norms(factor, 0)
    found = rank.reveal(factor, noise)
    dependencies = Dependencies.of(design, found) if found.null.size else None
    return Basis(data, design, found.whitener, dependencies, noise)
