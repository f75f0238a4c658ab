"""The choice of a method from the objective's structure, and each method carried through to a verdict."""

from __future__ import annotations

from derive.codegen.blocks import entries
from numeric.solvers import closed, optimizers
from numeric.solvers.descent import Descent
from numeric.solvers.newton import newton, polish
from numeric.solvers.path import follow
from numeric.solvers.proximal import proximal_newton, split
from numeric.solvers.residuals import Residuals
from numeric.solvers.result import Verdict
from numeric.solvers.run import Run
from numeric.solvers.settings import DESCENTS
from numeric.solvers.smoothing import kinks, smoothed
from numeric.solvers.verdict import judge
from numeric.solvers.warm import warm_start

_CLOSED_FORMS = {"normal": closed.normal, "eigen": closed.eigen}
_OPTIMIZERS = {
    "trust-region": optimizers.trust_region,
    "lbfgs": optimizers.lbfgs,
    "newton-cg": optimizers.newton_cg,
}
_MOST_FOR_NEWTON, _MOST_FOR_JACOBIAN = 500, 100  # coordinates
_MOST_DATA_FOR_JACOBIAN = 2_000_000  # entries in an array
_STEPS_BEFORE_SMOOTHING, _STEPS_AFTER_OPTIMIZER = 30, 5


def choose(run: Run, formed: bool = False) -> str:
    """`formed` says that the Hessian is cheap to form, at any size at which it is dense."""
    surface, size = run.surface, run.point.x.size
    if run.settings.tunes_descent:
        return "minibatch" if run.settings.batch_size else "gd"
    if split(surface.objective):
        return "newton"
    if surface.quadratic:
        return "normal" if surface.dense else "newton-cg"
    if not formed and closed.extreme_vectors(surface) is not None:
        return "eigen"
    small = (
        size <= _MOST_FOR_JACOBIAN and max(map(entries, surface.values.values())) <= _MOST_DATA_FOR_JACOBIAN
    )
    if small and Residuals.of(surface):
        return "trust-region"
    return "newton" if surface.dense and (formed or size <= _MOST_FOR_NEWTON) else "lbfgs"


def carry_out(run: Run, method: str) -> Verdict | None:
    """None if the run diverged."""
    if method in DESCENTS:
        Descent(run, method).go()
        return None if run.findings else judge(run)
    if method in _CLOSED_FORMS:
        _CLOSED_FORMS[method](run)
        if (verdict := judge(run)).kind != "unfinished" and not run.surface.layout.constrained:
            return verdict
    if method == "newton":
        warm_start(run)
        if limit := proximal_newton(run):
            return limit
    if method in _OPTIMIZERS:
        _OPTIMIZERS[method](run)
    steps = _STEPS_AFTER_OPTIMIZER if method in _OPTIMIZERS else _STEPS_BEFORE_SMOOTHING
    verdict, surface = _finish(run, steps, method == "trust-region"), run.surface
    if verdict.kind == "minimum" and surface.constant and not surface.constant.curvature.definite:
        # Directions that are lost to rounding in the Hessian are not lost in the closed form.
        closed.normal(run)
    return verdict


def _finish(run: Run, before_smoothing: int, thorough: bool) -> Verdict:
    """Newton's steps, which need no comparison of values and so reach the last digits, then any kinks."""
    objective = run.surface.objective
    run.allow(run.iterations + (1000 if run.surface.dense else 100))
    if kinks(objective) or run.surface.layout.constrained:
        newton(run, before_smoothing)
        if (verdict := judge(run)).kind == "minimum" or run.over or run.hopeless:
            return verdict
        if (smooth := smoothed(objective)) and (limit := follow(run, smooth)):
            return limit
    newton(run, thorough=thorough)
    if (verdict := judge(run)).kind == "minimum":
        polish(run)
    return verdict
