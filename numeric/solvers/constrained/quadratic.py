"""The quadratic model at a point: solved by Clarabel's interior points, then exactly on an active set."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy import sparse
from scipy.linalg import lapack
from scipy.sparse.linalg import splu

from numeric.solvers.constrained.kkt import Iterate
from numeric.solvers.constrained.matrices import Hessian, Map, scaled

_REGULARISATION = 1e-11  # for dependent constraints and flat directions. Refinement undoes it.
_REFINEMENTS, _EXCHANGES = 4, 12
_ROUNDING = 1e-12
_SCALINGS = ((0, False), (0.5, False), (0, True), (0.5, True), (1, False))  # in the order tried
_FURTHEST = 1e6  # the stretch where no constraint is further off than Newton's step
_MOST_DENSE = 300  # unknowns, up to which a full matrix is factorised sooner than a sparse one
_CERTAIN = 1e-7  # the residual of a certificate, as a share of its terms


@dataclass(frozen=True)
class Step:
    """Where the model is `infeasible`, `y` is the certificate, and where it is `unbounded`, `change` is."""

    status: Literal["solved", "infeasible", "unbounded", "failed"]
    change: np.ndarray
    y: np.ndarray
    rough: bool = False  # to the interior-point method's few digits only


def model_step(at: Iterate, hessian: Hessian, gradient: np.ndarray | None = None) -> Step:
    """In other units, if it takes that to solve the model exactly."""
    steps: list[Step] = []
    for stretch, balanced in _SCALINGS:
        steps.append(step := Model(at, hessian, gradient, stretch, balanced).interior(careful=bool(steps)))
        if step.status != "failed" and not step.rough:
            return step
    return next((step for step in steps if step.status == "solved"), steps[0])


class Model:
    """Minimise q'd + d'Hd/2, with c + Ad zero in the `equations` and at most zero elsewhere.

    It is held in units in which the rows, the curvatures and the likely step are all about 1. That step is
    the shorter of Newton's and the way to the constraints. With `stretch` 1 it is the longer, as it may be
    where the Hessian is singular. If `balanced`, the columns are about 1, and not the curvatures.
    """

    def __init__(
        self,
        at: Iterate,
        hessian: Hessian,
        gradient: np.ndarray | None = None,
        stretch: float = 0,
        balanced: bool = False,
    ) -> None:
        self.equations, units = at.programme.equations, at.units
        if balanced:
            columns = np.ones(len(at.y)) @ scaled(abs(at.jacobian), 1 / at.row_units, units)
            units = units / np.where(columns > 0, columns / columns.max(), 1)
        row_units = at.lengths_of_rows(units)
        q, c = (at.trial.gradient if gradient is None else gradient) * units, at.trial.gaps / row_units
        slope, curvature = np.abs(q).max(), (hessian.diagonal * units**2).max()
        reach = max(np.median(np.abs(c[c != 0])) if c.any() else 0, np.abs(at.x / units).max())
        near = min(filter(None, (slope * bool(curvature), reach)), default=1)
        near = max(near, at.programme.violations(c).max())
        length = near * (reach / near if reach > near else _FURTHEST) ** stretch
        size = length * max(slope, near * curvature) or 1
        self.units, self.weights = units * length, size / (length * row_units)
        self.q, self.c = q * length / size, c / length
        self.a = scaled(at.jacobian, 1 / row_units, units)
        root = self.units / np.sqrt(size)
        self.h = Hessian(scaled(hessian.matrix, root, root), hessian.factor * root[:, None])

    def interior(self, rows: np.ndarray | None = None, careful: bool = True) -> Step:
        """Under the constraints in the mask `rows`, or all. A thin factor F enters by unknowns t = F'd.

        Unless it is `careful`, it does just enough to show the active set.
        """
        import clarabel

        size, rank = self.h.factor.shape
        holding = (np.diff(self.a.indptr) > 0) | (self.c != 0)
        kept = holding if rows is None else holding & rows
        order = np.r_[np.flatnonzero(kept & self.equations), np.flatnonzero(kept & ~self.equations)]
        p, a = _upper(self.h.matrix), self.a[order]
        if rank:
            p = sparse.block_diag([p, sparse.eye_array(rank)], format="csc")
            a.resize((a.shape[0], size + rank))
            a = sparse.vstack([sparse.csr_array(np.hstack([self.h.factor.T, -np.eye(rank)])), a])
        count = int((kept & self.equations).sum())
        cones = [clarabel.ZeroConeT(rank + count), clarabel.NonnegativeConeT(len(order) - count)]
        settings = clarabel.DefaultSettings()
        settings.verbose, settings.max_threads = False, 1
        settings.iterative_refinement_enable = careful
        b = np.r_[np.zeros(rank), -self.c[order]]
        found = clarabel.DefaultSolver(
            p, np.r_[self.q, np.zeros(rank)], a.tocsc(), b, cones, settings
        ).solve()
        d, y, slack = np.array(found.x)[:size], np.zeros(len(kept)), np.zeros(len(kept))
        y[order], slack[order] = np.array(found.z)[rank:], np.array(found.s)[rank:]
        status = str(found.status).removeprefix("Almost")
        if status.endswith("Infeasible"):
            if status.startswith("Primal"):
                return Step("infeasible" if self._refutes(y) else "failed", d, y)
            return Step("unbounded" if self._is_ray(d) else "failed", d * self.units, y)
        if not (np.isfinite(d).all() and np.isfinite(y).all()):
            return Step("failed", d, y)
        y = np.where(self.equations | (y * max(np.abs(d).max(), 1) > slack * max(np.abs(y).max(), 1)), y, 0)
        rough = Step("solved" if status == "Solved" else "failed", d * self.units, y * self.weights, True)
        return (rows is None and self._exact(d, y)) or rough

    def _refutes(self, y: np.ndarray) -> bool:
        """Farkas: do these multiples of the constraints add up to "a positive number is at most 0"?"""
        left = np.abs(y @ self.a).max()
        return bool(left <= _CERTAIN * min(y @ self.c, (np.abs(y) @ abs(self.a)).max() or np.inf))

    def _is_ray(self, d: np.ndarray) -> bool:
        """Does it go downhill for ever, with no curvature and no constraint in its way?"""
        drift, size = self.a @ d, np.abs(d).max()
        free = np.where(self.equations, np.abs(drift), drift).max() <= _CERTAIN * size
        flat = np.abs(self.h @ d).max() <= _CERTAIN * size * self.h.diagonal.max()
        return bool(free and flat and self.q @ d < 0)

    def on_active_set(self, y: np.ndarray) -> Step | None:
        """Newton's step for the constraints that have a multiplier in `y`."""
        return self._exact(np.zeros(len(self.q)), y / self.weights)

    def _exact(self, d: np.ndarray, y: np.ndarray) -> Step | None:
        """Constraints that the step breaks join the active set, and those with negative multipliers leave."""
        active = self.equations | (y > 0)
        for _ in range(_EXCHANGES):
            if (found := self._stationary(active, d, y * active)) is None:
                return None
            exact, weights = found
            broken = ~active & (self.c + self.a @ exact > _ROUNDING * max(np.abs(exact).max(), 1))
            negative = ~self.equations & (weights < -_ROUNDING)
            if not (broken.any() or negative.any()):
                weights = np.where(np.abs(weights) > _ROUNDING * 1e-3, weights, 0)
                return Step(
                    "solved",
                    exact * self.units,
                    np.where(self.equations, weights, np.maximum(weights, 0)) * self.weights,
                )
            active = (active | broken) & ~negative
        return None

    def _stationary(
        self, active: np.ndarray, d: np.ndarray, y: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray] | None:
        """The solution nearest to (d, y), with the active rows as equations. A bound fixes its entry."""
        d, y, a, h, turned = d.copy(), y.copy(), self.a, self.h, self.a.T
        bounds = np.flatnonzero(active & (np.diff(a.indptr) == 1))
        columns = a.indices[a.indptr[bounds]]
        alone = np.bincount(columns, minlength=len(d))[columns] == 1
        bounds, fixed = bounds[alone], columns[alone]
        slopes = a.data[a.indptr[bounds]]
        d[fixed], y[bounds] = -self.c[bounds] / slopes, 0
        free, rows = np.ones(len(d), bool), active.copy()
        free[fixed], rows[bounds] = False, False
        count, rank = int(free.sum()), h.factor.shape[1]
        if (solve := _factorised(_part(h.matrix, free, free), _part(a, rows, free), h.factor[free])) is None:
            return None
        for refinement in range(_REFINEMENTS + 1):
            stationarity, gaps = self.q + h @ d + turned @ y, self.c + a @ d
            residual = np.r_[stationarity[free], gaps[rows], np.zeros(rank)]
            if refinement == _REFINEMENTS or not residual.any():
                break
            correction = solve(residual)
            d[free] -= correction[:count]
            y[rows] -= correction[count : len(correction) - rank]
        y[bounds] = -stationarity[fixed] / slopes
        return (d, y) if np.abs(residual).max(initial=0) < 1e3 * _ROUNDING else None


def _upper(symmetric: sparse.csr_array) -> sparse.csc_array:
    """Its columns are the rows of the lower triangle."""
    rows = np.repeat(np.arange(symmetric.shape[0]), np.diff(symmetric.indptr))
    kept = symmetric.indices <= rows
    ends = np.append(0, np.cumsum(kept))[symmetric.indptr]
    upper = sparse.csc_array((symmetric.data[kept], symmetric.indices[kept], ends), shape=symmetric.shape)
    upper.sort_indices()
    return upper


def _part(matrix: sparse.csr_array, rows: np.ndarray, columns: np.ndarray) -> Any:
    """By masks. Of a small matrix it is full, since that is far quicker to index."""
    return (matrix.toarray() if max(matrix.shape) <= _MOST_DENSE else matrix)[rows][:, columns]


def _full(matrix: Any) -> np.ndarray:
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def _factorised(matrix: Any, rows: Any, factor: np.ndarray) -> Map | None:
    """The KKT system's solver, or None if it is singular. A thin factor has unknowns of its own."""
    count, rank = factor.shape
    shifts = np.r_[np.full(count, _REGULARISATION), np.full(rows.shape[0], -_REGULARISATION), -np.ones(rank)]
    if len(shifts) <= _MOST_DENSE:
        whole = np.diag(shifts)
        whole[:count, :count] += _full(matrix)
        whole[count:, :count] = np.vstack([_full(rows), factor.T])
        whole[:count, count:] = whole[count:, :count].T
        factors, pivots, singular = lapack.dgetrf(whole) if shifts.size else (whole, shifts, 0)
        return None if singular else lambda residual: lapack.dgetrs(factors, pivots, residual)[0]
    matrix, below = sparse.csr_array(matrix), sparse.vstack(list(map(sparse.csr_array, (rows, factor.T))))
    try:
        return splu(
            (sparse.block_array([[matrix, below.T], [below, None]]) + sparse.diags_array(shifts)).tocsc()
        ).solve
    except RuntimeError:
        return None
