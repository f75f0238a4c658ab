"""From which points the steps start, and which of their ends is the answer."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from numeric.solvers.constrained.convexity import is_convex
from numeric.solvers.constrained.kkt import Iterate, set_scale
from numeric.solvers.constrained.neighbourhood import Neighbourhood
from numeric.solvers.constrained.programme import Programme, Trial
from numeric.solvers.constrained.sqp import Outcome, Sqp, downhill

_STARTS = 5  # for a problem that is not shown to be convex, or on which a start has failed
_MOST_FOR_SLSQP = 150  # coordinates: its steps cost their cube
_ESCAPES = 10
_NUDGE = 0.1  # the share of the point's length by which a saddle is left
_LOWER = 1e-10  # the share of the value by which another end must be better


def search(sqp: Sqp, starts: Iterable[Trial], settled: bool) -> Outcome:
    """With `settled`, the first start is known to be the best, and the others are only for its failure."""
    ends: list[Outcome] = []
    for start in islice(starts, _STARTS):
        set_scale(sqp.programme, start)
        ends.append(end := _from(sqp, start))
        final = end.status == "converged" and (settled or is_convex(end.iterate))
        final |= sqp.programme.quadratic and end.iterate.finite and is_convex(end.iterate)
        if final or end.status in ("infeasible", "unbounded"):
            return end
    if not any(end.iterate.finite and end.iterate.infeasibility <= sqp.tolerance for end in ends):
        ends.append(_restored(sqp, max(ends, key=lambda end: len(end.path))))
    converged = [end for end in ends if end.status == "converged"]
    if converged:
        return min(converged, key=lambda end: end.iterate.trial.value)
    return ends[-1] if ends[-1].status == "infeasible" else min(ends, key=lambda end: end.iterate.error)


def _from(sqp: Sqp, start: Trial) -> Outcome:
    """A point that meets the KKT conditions is left for as long as there is a way down from it."""
    end = _descended(sqp, start)
    for escapes in range(_ESCAPES + 1):
        at = end.iterate
        if end.status != "converged" and not _has_crept(sqp, start, end):
            return end
        around = Neighbourhood(at, start)
        lower = None if is_convex(at) else around.lower()
        beside = chain([lower] if lower else [], _beside_saddle(at))
        if escapes == _ESCAPES or (better := _better(sqp, at, beside)) is None:
            break
        end = replace(better, path=end.path + better.path)
    if end.status != "converged":
        return _at_limit(sqp, start, end)
    if lower:
        return replace(end, status="saddle", evidence=lower.x - at.x)
    # An inequality that holds with equality, though it has no multiplier, may bar the way down.
    barred = (~at.binding & (at.relative_gaps > -sqp.tolerance)).any()
    if not barred and (direction := downhill(at)) is not None:
        return replace(end, status="saddle", evidence=direction)
    level = around.plateau()
    return end if level is None else replace(end, status="plateau", evidence=level)


def _has_crept(sqp: Sqp, start: Trial, end: Outcome) -> bool:
    """Towards a point of inflection the steps shrink with the gradient, and so never pass it."""
    at = end.iterate
    if end.status not in ("limit", "stalled") or not at.finite or at.infeasibility > sqp.tolerance:
        return False
    residual = at.trial.gradient + at.y @ at.jacobian
    return bool(np.abs(residual).max() <= sqp.tolerance * np.abs(start.gradient).max())


def _at_limit(sqp: Sqp, start: Trial, end: Outcome) -> Outcome:
    """A minimum at 0 as flat as that of x^4 is only approached, so what is vanishing is set to 0."""
    x = end.iterate.x
    vanishing = (x != 0) & (np.abs(x) <= sqp.tolerance * np.abs(start.x))
    if not vanishing.any() or not (limit := sqp.programme.at(np.where(vanishing, 0, x))).finite:
        return end
    other = _from(sqp, limit)
    if other.status != "converged" or other.iterate.trial.value > end.iterate.trial.value:
        return end
    return replace(other, path=end.path + other.path)


def _beside_saddle(at: Iterate) -> Iterator[Trial]:
    if (direction := downhill(at)) is not None:
        length = _NUDGE * (np.linalg.norm(at.x / at.units) or 1)
        yield from (at.programme.at(at.x + sign * length * direction) for sign in (1, -1))


def _better(sqp: Sqp, at: Iterate, starts: Iterable[Trial]) -> Outcome | None:
    lower = at.trial.value - _LOWER * abs(at.trial.value)
    for start in (trial for trial in starts if trial.finite):
        set_scale(sqp.programme, start)
        end = _descended(sqp, start)
        ended = end.status in ("converged", "unbounded") or _has_crept(sqp, start, end)
        if ended and end.iterate.trial.value < lower:
            return end
    return None


def _descended(sqp: Sqp, start: Trial) -> Outcome:
    """SciPy's SLSQP copes with curved constraints whose linearisations conflict, so it goes first."""
    programme = sqp.programme
    if programme.linear or programme.size > _MOST_FOR_SLSQP or sqp.is_near(start):
        return sqp.run(start)
    ends = []
    for first in _by_slsqp(programme, start, sqp.most_steps):
        ends.append(end := sqp.run(first))
        if end.status in ("converged", "unbounded"):
            return replace(end, path=[start, *end.path]) if first is not start else end
    return min(ends, key=lambda end: end.iterate.error)


def _by_slsqp(programme: Programme, start: Trial, most_steps: int) -> Iterator[Trial]:
    """Where it ends, if that is in the domain, and then the start itself."""
    size = np.abs(start.gradient).max() or 1

    def objective(x: np.ndarray) -> tuple[float, np.ndarray]:
        point = programme.surface.point(x.copy())
        return point.value / size, point.gradient / size

    constraints = [
        {
            "type": kind,
            "fun": lambda x, rows=rows: -programme.gaps(x)[rows],
            "jac": lambda x, rows=rows: -programme.jacobian(x)[rows].toarray(),
        }
        for kind, rows in (("eq", programme.equations), ("ineq", ~programme.equations))
        if rows.any()
    ]
    from scipy.optimize import minimize

    options = {"maxiter": most_steps, "ftol": 1e-12}
    found = minimize(objective, start.x, jac=True, method="SLSQP", constraints=constraints, options=options)
    if found.success and (end := programme.at(found.x)).finite:
        yield end
    yield start


def _restored(sqp: Sqp, failed: Outcome) -> Outcome:
    """From the point of least violation. If that violates the constraints too, they are taken to conflict."""
    programme = sqp.programme

    def broken(x: np.ndarray) -> np.ndarray:
        gaps = programme.gaps(x)
        return np.where(programme.equations, gaps, np.maximum(gaps, 0))

    def jacobian(x: np.ndarray) -> np.ndarray:
        return programme.jacobian(x).toarray() * (programme.equations | (programme.gaps(x) > 0))[:, None]

    if programme.linear or not failed.iterate.finite:
        return failed
    from scipy.optimize import least_squares

    found = least_squares(
        broken, failed.iterate.x, jacobian, x_scale="jac", ftol=1e-12, xtol=1e-14, gtol=None
    )
    at = Iterate(programme, programme.at(found.x), np.zeros(len(found.fun)))
    if not at.finite or not found.success:
        return failed
    usual = max(np.abs(trial.gaps).max() for trial in failed.path)
    if at.infeasibility > sqp.tolerance**0.5 and np.abs(found.fun).max() > sqp.tolerance * usual:
        return Outcome("infeasible", at, [*failed.path, at.trial], found.fun)
    return _from(sqp, at.trial)
