"""A point with multipliers, and how far it is from meeting the KKT conditions."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from numeric.solvers.constrained.matrices import Hessian
from numeric.solvers.constrained.programme import Programme, Trial

_NOISE = 1e-5  # An entry smaller than this share of the largest is measured against that share.
_FLATTENING = 1e4  # by which a coordinate's unit may grow, as its curvature fades


@dataclass(frozen=True, eq=False)
class Iterate:
    """An inequality's multiplier in `y` is never negative, and is 0 unless the inequality is taken as active.

    Each residual is measured against the size of the terms that it adds up, so no unit matters.
    """

    programme: Programme
    trial: Trial
    y: np.ndarray

    @property
    def x(self) -> np.ndarray:
        return self.trial.x

    @cached_property
    def jacobian(self) -> sparse.csr_array:
        return self.programme.jacobian(self.x)

    @cached_property
    def _absolute(self) -> sparse.csr_array:
        return abs(self.jacobian)

    @cached_property
    def hessian(self) -> Hessian:
        return self.programme.hessian(self.x, self.y)

    @cached_property
    def finite(self) -> bool:
        parts = (self.jacobian.data, self.hessian.matrix.data) if self.trial.finite else (np.nan,)
        return all(np.isfinite(part).all() for part in parts)

    @property
    def binding(self) -> np.ndarray:
        return self.programme.equations | (self.y > 0)

    @property
    def terms(self) -> np.ndarray:
        """The size of the gradient here and on the way to the constraints, in each coordinate's unit."""
        way = self.programme.violations(self.trial.gaps / self.row_units).max() * self.units
        terms = np.abs(self.trial.gradient) + self.hessian.bound(np.abs(self.x) + way)
        return (terms * self.units).max() / self.units

    @cached_property
    def units(self) -> np.ndarray:
        return np.minimum(self._own_units(), self.programme.longest_units)

    def _own_units(self) -> np.ndarray:
        """A length for each coordinate: from its curvature, or else from the constraints that it shares."""
        curvature = np.abs(self.hessian.diagonal)
        curved = curvature > 0
        units = np.where(curved, 1 / np.sqrt(np.where(curved, curvature, 1)), 0)
        if curved.all():
            return units
        shared = self._absolute[np.diff(self._absolute.indptr) > 1]
        rows = shared @ units if curved.any() else np.zeros(shared.shape[0])
        weights = np.where(
            rows > 0, 1 / np.where(rows > 0, rows, 1), 0 if rows.any() else 1 / (shared @ np.ones(len(units)))
        )
        columns = (weights @ shared) / np.maximum((weights > 0).astype(float) @ shared.sign(), 1)
        usual = np.median(units[curved]) if curved.any() else 1
        return np.where(curved, units, np.where(columns > 0, 1 / np.where(columns > 0, columns, 1), usual))

    @cached_property
    def row_units(self) -> np.ndarray:
        return self.lengths_of_rows(self.units)

    def lengths_of_rows(self, units: np.ndarray) -> np.ndarray:
        rows = self._absolute @ units
        return np.where(rows > 0, rows, 1)

    @cached_property
    def relative_gaps(self) -> np.ndarray:
        gaps, x = self.trial.gaps, self.x
        terms = self._absolute @ np.abs(x) + np.abs(gaps - self.jacobian @ x)
        return _share(gaps, terms + _NOISE * self.row_units * np.abs(x / self.units).max())

    @property
    def infeasibility(self) -> float:
        return float(self.programme.violations(self.relative_gaps).max())

    @cached_property
    def error(self) -> float:
        """The largest residual of stationarity, feasibility and complementary slackness."""
        if not self.finite:
            return np.inf
        gradient, pull = self.trial.gradient, self.y @ self.jacobian
        # What cancels inside the two may excuse rounding, but not a slope like that at the start.
        inside = np.abs(self.y) @ self._absolute + self.hessian.bound(self.x)
        inside += _NOISE * (inside * self.units).max() / self.units
        ceiling = self.programme.largest_terms + np.abs(gradient * self.units).max() / self.units
        terms = np.abs(gradient) + np.minimum(inside, ceiling)
        stationarity = np.abs(_share(gradient + pull, terms)).max()
        return float(
            max(stationarity, self.infeasibility, np.abs(self.relative_gaps[self.binding]).max(initial=0))
        )


def _share(residual: np.ndarray, terms: np.ndarray) -> np.ndarray:
    return residual / np.where(terms > 0, terms, 1)


def set_scale(programme: Programme, start: Trial) -> None:
    """From the start or the origin, whichever is the stricter: a start far out must excuse nothing."""
    programme.longest_units = programme.largest_terms = np.inf
    trials = [start, programme.at(np.zeros(programme.size))] if start.x.any() else [start]
    points = [at for trial in trials if (at := Iterate(programme, trial, np.zeros(len(start.gaps)))).finite]
    if sizes := [at.terms for at in points if at.terms.any()]:
        programme.largest_terms = np.min(sizes, axis=0)
    programme.longest_units = _FLATTENING * points[0].units if points else np.inf
