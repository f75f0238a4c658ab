"""An objective in the coordinates of a basis, and the way between those and the caller's variables."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from math import prod
from typing import Any

import numpy as np
from scipy import linalg

from derive.codegen.blocks import fold
from numeric.cached import cached_property
from numeric.solvers.curvature import WEAK, inverse_root
from numeric.solvers.layout import Layout
from numeric.solvers.linear.basis import Basis, gram, survey
from numeric.solvers.linear.design import Design
from numeric.solvers.linear.rows import OnRows, Rows
from numeric.solvers.linear.structure import Structure
from numeric.solvers.reductions import is_zero
from numeric.solvers.residuals import matrix_root
from numeric.solvers.surface import Point, Surface

MOST_CONDITION = 30  # of standardised columns, above which descent has them decorrelated too
_CANCELLED = 1e-12  # a sum that is this share of its terms is zero


class _Formed(Surface):
    """Its Hessian is formed at any size: from its formula, or by `by_rows` for a matrix of weights."""

    by_rows: Callable[[np.ndarray, int], np.ndarray] | None = None

    @cached_property
    def dense(self) -> bool:
        return bool(self.by_rows or self.compiled.hessian_blocks) or super().dense

    def point(self, x: np.ndarray, second_order: bool = False) -> Point:
        return super().point(x, second_order and not self.by_rows)

    def hessian(self, point: Point) -> np.ndarray:
        if point.hessian is None and self.by_rows:
            point.hessian = self.by_rows(point.x, self.stride)
        return super().hessian(point)


@dataclass(eq=False)
class Coordinates:
    """The caller's weights, after any intercept, are `basis.user(θ)`; for a matrix, times `contrasts`.

    A point x holds θ and then the other variables.
    """

    structure: Structure
    caller: Surface
    basis: Basis
    contrasts: np.ndarray | None = None

    @classmethod
    def of(cls, structure: Structure, caller: Surface, basis: Basis) -> Coordinates:
        shape = caller.given[structure.weights.name].shape
        return cls(
            structure, caller, basis, np.eye(shape[not structure.transposed]) if structure.by_class else None
        )

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return (self.basis.size,) if self.contrasts is None else (self.basis.size, len(self.contrasts))

    @cached_property
    def surface(self) -> Surface:
        found, theta = self.structure, self.structure.coordinates
        values: dict[Any, Any] = self.caller.given | dict(zip(theta.shape, self.shape, strict=False))
        values |= {found.design.name: self.basis.matrix, theta.name: np.zeros(self.shape)}
        if found.change.name in found.objective.shapes:
            values[found.change.name] = self.basis.change[bool(found.intercept) :]
        if self.contrasts is not None:
            values[found.contrasts.name] = self.contrasts
        layout = _layout(found, self.shape, *[values[other.name].shape for other in found.others])
        surface = _Formed(found.objective, values, layout, self.caller.sign)
        if self.contrasts is not None and _is_aligned(self.contrasts):
            surface.by_rows = self._hessian
        return surface

    @cached_property
    def penalty(self) -> Surface | None:
        objective, surface = self.structure.penalty, self.surface
        layout = surface.layout.part([self.structure.coordinates])[0]
        return _Formed(objective, surface.values, layout, surface.sign) if objective else None

    def theta(self, x: np.ndarray) -> np.ndarray:
        return x[: prod(self.shape)].reshape(self.shape)

    def with_theta(self, x: np.ndarray, theta: np.ndarray) -> np.ndarray:
        return np.append(theta, x[theta.size :])

    def by_class(self, theta: np.ndarray) -> np.ndarray:
        return theta if self.contrasts is None else theta @ self.contrasts

    def _hessian(self, x: np.ndarray, stride: int) -> np.ndarray:
        rows = Rows(self.structure, self.surface, x)
        hessian = rows.hessian(self.by_class(self.theta(x)), self.shape[1], stride)
        if self.penalty:
            constant = self.penalty.quadratic
            hessian += self._penalty_hessian if constant else self.penalty.hessian(self.penalty.point(x))
        return hessian

    @cached_property
    def _penalty_hessian(self) -> np.ndarray:
        assert self.penalty
        return self.penalty.hessian(self.penalty.point(np.zeros(self.penalty.layout.size)))

    def by_term(self, hessian: np.ndarray) -> np.ndarray:
        """The part of a Hessian that is by θ; for a matrix, the mean of those by each of its columns."""
        size, terms = prod(self.shape), self.basis.size
        block = hessian[:size, :size]
        return block if size == terms else np.einsum("iaja->ij", block.reshape(self.shape * 2)) * terms / size

    def variables(self, weights: np.ndarray, rest: np.ndarray) -> dict[str, Any]:
        """As the caller has them, from the weights of all the terms and a point that has the others."""
        found, layout = self.structure, self.surface.layout
        named = dict(zip(found.objective.wrt, layout.unpack(rest), strict=True)) if found.others else {}
        own = weights[bool(found.intercept) :]
        named[found.weights.name] = own.T if found.transposed else own
        if found.intercept:
            named[found.intercept.name] = weights[0]
        return self.caller.layout.shaped(named)

    def to_caller(self, x: np.ndarray) -> dict[str, Any]:
        return self.variables(self.basis.user(self.by_class(self.theta(x))), x)

    def from_caller(self, x: np.ndarray) -> np.ndarray:
        """The point with the same scores; with contrasts, the same differences between them."""
        if is_zero(x):
            return np.zeros(self.surface.layout.size)
        found = self.structure
        named = dict(zip(self.caller.objective.wrt, self.caller.layout.unpack(x), strict=True))
        weights = named[found.weights.name].T if found.transposed else named[found.weights.name]
        if found.intercept:
            weights = np.insert(weights, 0, named[found.intercept.name], axis=0)
        if self.contrasts is not None and weights.any():
            weights = np.linalg.lstsq(self.contrasts.T, weights.T, rcond=None)[0].T
        theta = self.basis.from_user(weights) if weights.any() else np.zeros(self.shape)
        return self.surface.layout.pack([theta, *(named[other.name] for other in found.others)])

    def contrasted(self, orthonormal: bool = False) -> Coordinates:
        """Without the shift of all classes' scores together, if that changes no row's loss.

        θ is then each class's weights less those of the first, or else has `orthonormal` contrasts.
        """
        if self.contrasts is None or (classes := len(self.contrasts)) < 2:
            return self
        random, x = np.random.default_rng(0), np.zeros(self.surface.layout.size)
        rows = Rows(self.structure, self.surface, x)
        function = partial(_unbalanced, rows.on_block("gradient"), random.normal(size=classes))
        if not rows.arrays or fold(function, rows.arrays)[0]:
            return self
        contrasts = np.eye(classes)[1:] - 1 / classes
        if self.penalty:  # It must not pull weights that sum to zero away from that.
            weights = random.normal(size=(self.basis.size, classes - 1)) @ contrasts
            if _is_unbalanced(self.theta(self.penalty.gradient(weights.ravel()))):
                return self
        return replace(self, contrasts=linalg.helmert(classes) if orthonormal else contrasts)

    def surveyed(self, hessian: np.ndarray) -> Coordinates:
        """Well conditioned, and of full rank if the objective allows. `hessian` is in these coordinates."""
        basis = survey(self.basis, partial(self._penalty_root, self.by_term(hessian)))
        if basis.dependencies and self.penalty and not self._is_ridge:
            return self
        return self if basis is self.basis else replace(self, basis=basis)

    @cached_property
    def _is_ridge(self) -> bool:
        """Is the penalty a quadratic form? Only then is it blind to just the null space of its Hessian."""
        penalty, others = self.penalty, set(self.structure.others)
        fixed = penalty is not None and others.isdisjoint(penalty.objective.problem.arrays)
        return penalty is not None and fixed and penalty.quadratic and penalty.level_at_origin

    def _penalty_root(self, hessian: np.ndarray, moments: np.ndarray) -> np.ndarray | None:
        """Rows that stand for a ridge beneath the user's design, whose Gram matrix here is `moments`."""
        if not self._is_ridge:
            return None
        own = replace(self, basis=Basis(self.basis.data, Design.plain(self.basis.design.terms)))
        ratios = (hessian - self.by_term(self._penalty_hessian)).diagonal() / moments.diagonal()
        ratios = ratios[ratios > WEAK * hessian.diagonal() / moments.diagonal()]
        root = matrix_root(own.by_term(own._penalty_hessian) / (np.median(ratios) if ratios.size else 1))
        return root[root.any(axis=1)] if root is not None and root.any() else None

    def standardised(self, hessian: np.ndarray, decorrelate: bool) -> Coordinates:
        """With columns of mean 0 and variance 1; and if they are ill conditioned, uncorrelated as well."""
        basis, rows, first = self.basis, self.basis.data.rows, self.basis.design.terms.first
        ridge = self._penalty_root(self.by_term(hessian), gram(basis))

        def moments_in(frame: Basis) -> np.ndarray:
            penalised = np.zeros((0, frame.size)) if ridge is None else ridge @ frame.change
            return gram(frame) + penalised.T @ penalised

        select = np.eye(basis.design.width)[:, basis.kept]
        moments, centre = moments_in(replace(basis, mix=select)), np.eye(basis.size)
        centre[:first, 1:] = -moments[:first, 1:] / rows
        moments = centre.T @ moments @ centre
        spreads = np.sqrt(moments.diagonal() / rows)
        mix = select @ centre / spreads
        if decorrelate and not np.linalg.cond(moments / np.outer(spreads, spreads)) <= MOST_CONDITION:
            root = inverse_root(moments_in(basis) / rows)
            mix = mix if root is None else basis.working(root)
        return replace(self, basis=replace(basis, mix=mix))


@lru_cache(maxsize=32)
def _layout(found: Structure, *shapes: tuple[int, ...]) -> Layout:
    return Layout(found.objective.problem.variables, shapes, shapes)


def _is_aligned(contrasts: np.ndarray) -> bool:
    """Does each column of θ move one class's score, apart from a shift of them all?"""
    moves = contrasts - contrasts[:, :1] * (len(contrasts) < contrasts.shape[1])
    return np.allclose(moves[:, -len(contrasts) :], np.eye(len(contrasts)))


def _is_unbalanced(slopes: np.ndarray) -> bool:
    return not np.all(np.abs(slopes.sum(axis=1)) <= _CANCELLED * np.abs(slopes).sum(axis=1))


def _unbalanced(gradient: OnRows, scores: np.ndarray, *block: Any) -> tuple[int]:
    return (int(_is_unbalanced(gradient(np.repeat(scores[:, None], len(block[0]), axis=1).T, block)[0])),)
