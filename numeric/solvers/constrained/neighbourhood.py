"""Walks along the constraints from a point, to learn from the objective what its derivatives leave open."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import lsqr

from numeric.solvers.constrained.kkt import Iterate
from numeric.solvers.constrained.matrices import scaled
from numeric.solvers.constrained.programme import Trial
from numeric.solvers.curvature import EPS, WEAK, Curvature
from numeric.solvers.plateaus import plateau, saturation
from numeric.solvers.rays import is_blurred
from numeric.solvers.surface import Point

_LENGTHS = 10.0 ** np.arange(-4, 5)  # of a walk, in the coordinates' sizes
_MOST_DENSE = 400  # coordinates, up to which all directions along the constraints are decomposed
_PROBES, _MIXTURES = 4, 6  # eigenvectors, and random directions of each kind
_PROJECTIONS = 12  # Newton's steps back to the constraints
_ROUNDING = 256 * EPS  # as a share of the terms that a value adds up
_DEPENDENT = 1e-9  # a singular value of the constraints' unit normals that is as 0


class Neighbourhood:
    """Directions are in units of `sizes`: each coordinate's size here or at the start."""

    def __init__(self, at: Iterate, start: Trial) -> None:
        self.at, self.programme = at, at.programme
        sizes = np.maximum(np.abs(at.x), np.abs(start.x))
        self.sizes = np.where(sizes > WEAK * sizes.max(), sizes, sizes.max() or 1)

    def plateau(self) -> np.ndarray | None:
        """A direction along the constraints that is level only because a function has saturated."""
        surface, at = self.programme.surface, self.at
        found = None if surface.quadratic else saturation(surface.objective)
        if not found or not found.measure(surface, at.x)[1]:
            return None
        model = Curvature(1 / self.sizes, lambda: self._spectrum)
        verdict = plateau(surface, Point(at.x, at.trial.value, np.zeros(at.x.size), curvature=model))
        return verdict.direction if verdict else None

    def lower(self) -> Trial | None:
        """A feasible point that is reached by a walk whose first change is a fall."""
        walks = (self._walk(direction, held) for direction, held in self._directions())
        return next((self.programme.at(x) for x in walks if x is not None), None)

    def _normals(self, jacobian: sparse.csr_array) -> tuple[sparse.csr_array, np.ndarray]:
        """The rows at about unit length, and their lengths."""
        lengths = abs(jacobian) @ self.sizes
        lengths = np.where(lengths > 0, lengths, 1)
        return scaled(jacobian, 1 / lengths, self.sizes), lengths

    @cached_property
    def _terms(self) -> float:
        """The size of the Lagrangian's first two terms over a move of one unit."""
        at = self.at
        return float(((np.abs(at.trial.gradient) + at.hessian.bound(self.sizes)) * self.sizes).max()) or 1

    @cached_property
    def _held(self) -> np.ndarray:
        """The equations, and the inequalities whose multiplier is more than rounding."""
        at = self.at
        return self.programme.equations | (at.y * (abs(at.jacobian) @ self.sizes) > _ROUNDING * self._terms)

    @cached_property
    def _spectrum(self) -> tuple[np.ndarray, np.ndarray]:
        """Of the Hessian along the held constraints; if it is large, in its flattest coordinates."""
        hessian, sizes = self.at.hessian, self.sizes
        normals = self._normals(self.at.jacobian[self._held])[0]
        fixed = np.zeros(sizes.size, bool)
        fixed[normals[np.diff(normals.indptr) == 1].indices] = True
        order = np.argsort(np.abs(hessian.diagonal) * sizes**2, kind="stable")
        columns = order[~fixed[order]][:_MOST_DENSE]
        rows = normals[:, columns]
        rows = rows[np.diff(rows.indptr) > 0].toarray()
        within = linalg.null_space(rows, _DEPENDENT) if rows.size else np.eye(len(columns))
        basis = np.zeros((sizes.size, within.shape[1]))
        basis[columns] = within
        moves = basis * sizes[:, None]
        values, vectors = np.linalg.eigh(moves.T @ (hessian @ moves) / self._terms)
        return values, basis @ vectors

    def _directions(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Each with the constraints that are held as equations along it."""
        at, held, equations = self.at, self._held, self.programme.equations
        (values, vectors), random = self._spectrum, np.random.default_rng(0)
        weak = vectors[:, values < WEAK]
        mixtures = _MIXTURES * (weak.shape[1] > 1)
        mixed = random.normal(size=(mixtures, weak.shape[1])) @ weak.T
        for direction in (*mixed, *vectors.T[:_PROBES]):
            yield from ((side * direction, held) for side in (1, -1))
        # At a corner few directions are feasible, so these are aimed inside: off some constraints, or all.
        normals, lengths = self._normals(at.jacobian)
        tight = held | (at.trial.gaps > -WEAK * lengths)
        for kept in (held, equations):
            loose = (tight & ~kept)[tight]
            for k in range(_MIXTURES if loose.any() else 0):
                inward = random.exponential(size=len(loose)) * (random.random(len(loose)) < 1 / (1 + k % 2))
                free = weak @ random.normal(size=weak.shape[1])
                yield free + _shortest(normals[tight], -inward * loose - normals[tight] @ free), kept

    def _walk(self, direction: np.ndarray, held: np.ndarray) -> np.ndarray | None:
        """To where the value stops falling."""
        at, lowest, last = self.at, None, self.at.trial.value
        residual = at.trial.gradient + at.y @ at.jacobian
        for length in _LENGTHS if direction.any() else ():
            x = self._feasible(at.x + length * self.sizes * direction / np.abs(direction).max(), held)
            if x is None:
                break
            x, value = self._in_valley(x, held)
            reach = np.abs(at.x) + np.abs(x - at.x)
            terms = abs(at.trial.value) + (np.abs(at.trial.gradient) + at.hessian.bound(reach)) @ reach
            # What is left of the KKT residuals accounts for some change too.
            noise = _ROUNDING * terms + 2 * abs(residual @ (x - at.x)) + np.abs(at.y) @ np.abs(at.trial.gaps)
            if value < last - noise and not is_blurred(self.programme.surface, x, value, last - value):
                lowest, last = x, value
            elif lowest is not None or not value <= last + noise:
                break
            if lowest is not None and length >= 1:
                break
        return lowest

    def _in_valley(self, x: np.ndarray, held: np.ndarray) -> tuple[np.ndarray, float]:
        """A flat valley may bend away from the walk. Newton's step in the firm directions returns to it."""
        surface, (values, vectors) = self.programme.surface, self._spectrum
        value, firm = surface.value(x), values >= WEAK
        if firm.all() or not firm.any() or not np.isfinite(value):
            return x, value
        slopes = (surface.gradient(x) + self.at.y @ self.programme.jacobian(x)) * self.sizes / self._terms
        step = vectors[:, firm] @ (slopes @ vectors[:, firm] / values[firm])
        other = self._feasible(x - self.sizes * step, held)
        if other is not None and (lower := surface.value(other)) < value:
            return other, lower
        return x, value

    def _feasible(self, x: np.ndarray, held: np.ndarray) -> np.ndarray | None:
        """A point near x that meets the constraints to rounding. One that x breaks is held too."""
        for _ in range(_PROJECTIONS):
            gaps, jacobian = self.programme.gaps(x), self.programme.jacobian(x)
            if not (np.isfinite(gaps).all() and np.isfinite(jacobian.data).all()):
                return None
            held = held | (gaps > 0)
            terms = abs(jacobian) @ (np.abs(x) + np.abs(x - self.at.x)) + np.abs(gaps - jacobian @ x)
            if (np.abs(gaps) <= _ROUNDING / 16 * terms)[held].all():
                return x
            normals, lengths = self._normals(jacobian[held])
            x = x - self.sizes * _shortest(normals, gaps[held] / lengths)
        return None


def _shortest(rows: sparse.csr_array, targets: np.ndarray) -> np.ndarray:
    if rows.shape[1] <= _MOST_DENSE:
        return np.linalg.lstsq(rows.toarray(), targets, rcond=_DEPENDENT)[0]
    return lsqr(rows, targets, atol=EPS, btol=EPS)[0]
