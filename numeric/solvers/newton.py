"""Newton's method with a line search. It leaves a saddle along the direction that the verdict finds."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from numeric.solvers.bfgs import bfgs
from numeric.solvers.curvature import EPS, HIDDEN, curvature, length, rounding
from numeric.solvers.reductions import is_zero
from numeric.solvers.run import Run
from numeric.solvers.smoothing import kinks
from numeric.solvers.surface import Point
from numeric.solvers.verdict import error, is_running_away, judge

_PATIENCE = 3  # steps that lower neither the value nor the error
_MARGIN = 100
_SUFFICIENT = 1e-4  # the share of the promised decrease that a step must bring
_COSTLY = 150  # coordinates, from which a Hessian costs many gradients
NEGLIGIBLE = 1e-7  # a step of this relative length leaves the Hessian as it was
_NEGLIGIBLE_IF_THINNED = 1e-2  # and this changes it by less than the choice of rows does


def newton(run: Run, most: float = np.inf, escape: bool = True, thorough: bool = False) -> None:
    """Up to `most` steps. Without `escape` it ends at any stationary point, and heeds no runaway.

    If `thorough`, it goes two digits past the default tolerance, as is cheap for a small curve.
    """
    least, idle, steps = np.inf, 0, 0
    while not (run.over or run.hopeless) and steps < most:
        before, remaining, steps = run.point, error(run, significant=False), steps + 1
        # Where the minimum is degenerate, steps shrink slowly and understate the error.
        cautious = run.settings.tol is None and (thorough or remaining > least / _MARGIN)
        target = run.settings.tolerance / (_MARGIN if cautious else 1)
        found = None if remaining <= target or idle >= _PATIENCE else _line_search(run)
        if found:
            run.advance(*found)
            gained = remaining < least / 2 or before.value - run.point.value > rounding(before)
            idle, least = 0 if gained else idle + 1, min(least, remaining)
            if escape and is_running_away(run):
                return
        elif (
            escape and (lower := judge(run).lower) is not None and (point := run.surface.point(lower)).finite
        ):
            run.advance(point)
            least, idle = np.inf, 0
        else:
            return


def polish(run: Run) -> None:
    """Take the step that passed the test, which squares the error. It needs no pass over large data."""
    surface, point, model = run.surface, run.point, curvature(run.surface, run.point)
    if not run.iterations or run.over or not model.definite:
        return
    step = model.step(point, significant=model.root is None)
    x, value, gradient = point.x + step, point.value, point.gradient
    if not surface.large and _is_within_model(run, step):
        gradient = gradient + surface.hessian(point).dot(step)
    elif not surface.large:
        there = surface.point(x)
        value, gradient = there.value, there.gradient
        if not (there.finite and value <= point.value + rounding(point)):
            return
    run.amend(Point(x, value, gradient, point.hessian, model))


def _is_within_model(run: Run, step: np.ndarray) -> bool:
    """Is the step so short that the value stays as it is, and the gradient changes as the Hessian says?"""
    surface, point, model = run.surface, run.point, run.point.curvature
    if model.root is None or surface.layout.constrained or kinks(surface.objective):
        return False
    short = length(step * model.scale) <= EPS**0.5 * length(point.x * model.scale)
    return short and abs(point.gradient.dot(step)) <= EPS * abs(point.value)


def is_progress(point: Point, trial: Point, promised: float, scale: Any) -> bool:
    """Armijo's test. Where terms that cancel may hide a small gain, the gradient need only halve."""
    change = trial.value - point.value
    shortfall = change - _SUFFICIENT * promised
    if not trial.finite or shortfall <= 0 or shortfall <= rounding(point):
        return trial.finite
    hidden = max(change, -promised) <= HIDDEN * abs(point.value)
    return hidden and length(trial.gradient / scale) < length(point.gradient / scale) / 2


def _sparing_hessians(run: Run, step: np.ndarray) -> Point | None:
    """A negligible step keeps this Hessian, and with many coordinates it serves for several steps."""
    surface, point, model = run.surface, run.point, run.point.curvature
    negligible = NEGLIGIBLE if surface.stride == 1 else _NEGLIGIBLE_IF_THINNED
    if length(step * model.scale) <= negligible * length(point.x * model.scale):
        trial = replace(surface.point(point.x + step), hessian=point.hessian, curvature=model)
    elif step.size >= _COSTLY:
        x = bfgs(surface, point.x, point.gradient, model, max(run.settings.tolerance, NEGLIGIBLE / 4))
        trial = point if x is point.x else surface.point(x, second_order=True)
    else:
        return None
    progress = trial is not point and is_progress(point, trial, point.gradient @ step, model.scale)
    return trial if progress else None


def _line_search(run: Run) -> tuple[Point, float] | None:
    """Armijo's backtracking from the whole step, which near the minimum may raise the value by rounding."""
    surface, point = run.surface, run.point
    model = curvature(surface, point)
    # Along a flat or falling direction the model has no minimum. Levenberg's damping keeps the step within
    # reach, and fades with the gradient, so that minima that are not isolated are still reached quickly.
    damping = 0.0
    if not model.definite:
        damping = float(np.nan_to_num(np.divide(length(point.gradient / model.scale), model.reach(point))))
    step = model.step(point, damping=damping)
    slope, share = point.gradient.dot(step), 1.0
    costly = model.root is not None and (surface.large or step.size >= _COSTLY)
    if costly and (spared := _sparing_hessians(run, step)):
        return spared, share
    for attempt in range(200):
        x = point.x + share * step
        if is_zero(x != point.x):
            break
        trial = surface.point(x, second_order=not attempt)
        if is_progress(point, trial, share * slope, model.scale):
            return trial, share
        share /= 2 if attempt < 20 else 16
    return None
