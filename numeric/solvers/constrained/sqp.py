"""Sequential quadratic programming: steps of the quadratic model, held to the ℓ₁ merit function."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import lsqr

from numeric.solvers.constrained.kkt import Iterate
from numeric.solvers.constrained.matrices import Hessian
from numeric.solvers.constrained.programme import Programme, Trial
from numeric.solvers.constrained.quadratic import Model, Step, model_step

EPS = np.finfo(float).eps
_NEAR = 1e-3  # the KKT error below which Newton's step is trusted without the merit function
_EXACT = 1e-12  # the KKT error below which it gains nothing
_HALVINGS, _ARMIJO = 40, 1e-4
_PENALTY = 2  # times the multipliers: above 1, the merit function has the problem's own minima
_FAR, _LOOK_BACK = 1e12, 8  # a growth of the point that may be without end, and the steps that show it
_RAY = 10.0 ** np.arange(1, 16)  # multiples of a step, along which the value must keep falling
_KEPT_UP = 0.9  # the share of the last fall that counts as no less: a logarithm falls equally each time
_NEGATIVE = 1e-7  # a curvature along the constraints, as a share of the largest, that is not rounding

Status = Literal["converged", "infeasible", "unbounded", "saddle", "plateau", "stalled", "limit"]


@dataclass(frozen=True)
class Outcome:
    """`evidence` weighs the constraints that conflict, or is the direction in which there is no bound."""

    status: Status
    iterate: Iterate
    path: list[Trial] = field(default_factory=list)
    evidence: np.ndarray | None = None


class Sqp:
    def __init__(self, programme: Programme, tolerance: float, most_steps: int) -> None:
        self.programme, self.tolerance, self.most_steps = programme, tolerance, most_steps

    def _first(self, start: Trial) -> Iterate:
        at = Iterate(self.programme, start, np.zeros(len(start.gaps)))
        return at if self.programme.linear or not at.finite else _with_estimated_multipliers(at)

    def is_near(self, start: Trial) -> bool:
        return self._first(start).error < _NEAR

    def run(self, start: Trial) -> Outcome:
        at, path = self._first(start), [start]
        damping, penalty = 1.0, np.zeros(len(start.gaps))
        while at.finite:
            # Within the tolerance, one more of Newton's steps is still worth its digits.
            ahead = self._newton(at) if _EXACT < at.error < _NEAR and len(path) <= self.most_steps else None
            if at.error <= self.tolerance:
                at = self._cleaned(ahead or at)
                return Outcome("converged", at, [*path[: None if ahead else -1], at.trial])
            if len(path) > self.most_steps:
                return Outcome("limit", at, path)
            if ahead is None:
                step = model_step(at, at.hessian.convex)
                if ended := self._certified(at, step, path):
                    return ended
                if step.status in ("unbounded", "failed"):
                    step, damping = model_step(at, _damped(at, damping)), damping / 10
                if step.status != "solved":
                    break
                penalty = np.maximum(_PENALTY * np.abs(step.y), (penalty + _PENALTY * np.abs(step.y)) / 2)
                if (ahead := self._search(at, step, penalty)) is None:
                    break
            at = ahead
            path.append(at.trial)
            if (ray := self._ray(at, path)) is not None:
                return Outcome("unbounded", at, path, ray)
        return Outcome("stalled", at, path)

    def _certified(self, at: Iterate, step: Step, path: list[Trial]) -> Outcome | None:
        """Where the model is the problem itself, its certificates are the problem's."""
        exact = self.programme.quadratic and at.hessian.convex is at.hessian
        if not self.programme.linear or step.status == "solved":
            return None
        metric = Hessian.of(sparse.diags_array(at.units**-2))
        nearest = step if step.status == "infeasible" else model_step(at, metric, 0 * at.x)
        if nearest.status == "infeasible":
            return Outcome("infeasible", at, path, self._conflict(Model(at, metric, 0 * at.x)))
        if exact and step.status == "unbounded" and nearest.status == "solved":
            feasible = Iterate(self.programme, self._moved(at, nearest.change, nearest.y), at.y)
            return Outcome("unbounded", feasible, [*path, feasible.trial], step.change)
        return None

    def _ray(self, at: Iterate, path: list[Trial]) -> np.ndarray | None:
        """The last step, if it can be continued without end, with the value falling by as much as ever."""
        step, programme = at.x - path[-2].x, self.programme
        if not programme.linear:
            return at.x if _runs_off(path) and at.infeasibility <= self.tolerance else None
        drift = programme.violations(at.jacobian @ step) > self.tolerance * (abs(at.jacobian) @ np.abs(step))
        level = -at.trial.gradient @ step <= self.tolerance**0.5 * np.abs(at.trial.gradient) @ np.abs(step)
        if level or drift.any() or at.infeasibility > self.tolerance:
            return None
        last, fall = at.trial.value, max(path[-2].value - at.trial.value, 0)
        for length in _RAY:
            value = programme.surface.value(at.x + length * step)
            if not last - value > _KEPT_UP * fall:
                return None
            last, fall = value, last - value if np.isfinite(value) else 0
            if value == -np.inf:
                break
        return step

    def _conflict(self, model: Model) -> np.ndarray:
        """The rows of a set of constraints that cannot all hold, and of which none can be left out."""
        rows = np.ones(len(self.programme.equations), bool)
        for span in self.programme.spans:
            rows[span] = False
            rows[span] = not rows.any() or model.interior(rows).status != "infeasible"
        return 1.0 * rows

    def _cleaned(self, at: Iterate) -> Iterate:
        """With exact zeros where only rounding is left, as in a sparse solution."""
        sizes = np.abs(at.x / at.units)
        x = np.where(sizes > 64 * EPS * sizes.max(), at.x, 0.0)
        other = at if (x == at.x).all() else Iterate(self.programme, self.programme.at(x), at.y)
        return other if other.error <= self.tolerance else at

    def _moved(self, at: Iterate, change: np.ndarray, y: np.ndarray | None = None) -> Trial:
        """What is left of a sum that cancels is rounding. Bounds that are active in `y` are met exactly."""
        x = at.x + change
        x[np.abs(x) <= 64 * EPS * np.abs(at.x)] = 0
        if y is not None and self.programme.linear:
            a = at.jacobian
            bounds = np.flatnonzero((self.programme.equations | (y > 0)) & (np.diff(a.indptr) == 1))
            places, slopes = a.indices[a.indptr[bounds]], a.data[a.indptr[bounds]]
            x[places] = -self.programme.gaps(np.zeros(len(x)))[bounds] / slopes + 0.0
        return self.programme.at(x)

    def _newton(self, at: Iterate) -> Iterate | None:
        step = Model(at, at.hessian).on_active_set(at.y)
        ahead = step and Iterate(self.programme, self._moved(at, step.change, step.y), step.y)
        return ahead if ahead and ahead.error < at.error / 2 else None

    def _search(self, at: Iterate, step: Step, penalty: np.ndarray) -> Iterate | None:
        if self.programme.linear and at.infeasibility <= self.tolerance:  # and so is every point of the step
            penalty = 0 * penalty

        def merit(trial: Trial) -> float:
            return trial.value + penalty @ self.programme.violations(trial.gaps)

        start = merit(at.trial)
        slope = min(at.trial.gradient @ step.change - (start - at.trial.value), 0)
        for share in 0.5 ** np.arange(_HALVINGS):
            trial = self._moved(at, share * step.change, step.y if share == 1 else None)
            ahead = Iterate(self.programme, trial, step.y)
            if not trial.finite:
                continue
            falls = merit(trial) < start + _ARMIJO * share * slope
            if (falls and ahead.finite) or (share == 1 and ahead.error < min(at.error / 2, _NEAR)):
                return ahead
            # Where no multiplier says so, a step towards feasibility still counts.
            if (
                share == 1
                and self.programme.linear
                and at.infeasibility > _NEAR > ahead.infeasibility
                and ahead.finite
            ):
                return ahead
        return None


def _with_estimated_multipliers(at: Iterate) -> Iterate:
    """By least squares, for the constraints that are nearly active: their curvature is part of the model."""
    rows = np.flatnonzero(at.programme.equations | (at.relative_gaps > -_NEAR))
    y = np.zeros(len(at.y))
    scaled = sparse.diags_array(1 / at.row_units[rows]) @ at.jacobian[rows] @ sparse.diags_array(at.units)
    if rows.size:
        y[rows] = lsqr(scaled.T, -at.trial.gradient * at.units, atol=EPS, btol=EPS)[0] / at.row_units[rows]
    return Iterate(at.programme, at.trial, np.where(at.programme.equations, y, np.maximum(y, 0)))


def _damped(at: Iterate, damping: float) -> Hessian:
    """With enough curvature that the step is about as long as the point itself, divided by `damping`."""
    slope, length = np.abs(at.trial.gradient * at.units).max(), np.abs(at.x / at.units).max()
    return at.hessian.convex.plus(damping * (slope or 1) / (length or 1) / at.units**2)


def _runs_off(path: list[Trial]) -> bool:
    """Has the point grown enormously, with the value falling by as much as ever?"""
    if len(path) <= 2 * _LOOK_BACK:
        return False
    last, middle, first = path[-1], path[-1 - _LOOK_BACK], path[-1 - 2 * _LOOK_BACK]
    size = max(np.abs(trial.x).max() for trial in path[:3]) or 1
    falls = middle.value - last.value, first.value - middle.value
    return bool(np.abs(last.x).max() > _FAR * size and falls[0] > _KEPT_UP * falls[1] > 0)


def downhill(at: Iterate) -> np.ndarray | None:
    """A direction along the binding constraints in which the Lagrangian curves down, as at a saddle."""
    if at.hessian.convex is at.hessian:
        return None
    rows = at.jacobian[at.binding].toarray() * at.units / at.row_units[at.binding, None]
    basis = (linalg.null_space(rows, 1e-9) if len(rows) else np.eye(at.x.size)) * at.units[:, None]
    if not basis.size:
        return None
    values, vectors = linalg.eigh(basis.T @ (at.hessian @ basis))
    largest = (at.hessian.bound(at.units) * at.units).max()
    return basis @ vectors[:, 0] if values[0] < -_NEGATIVE * largest else None
