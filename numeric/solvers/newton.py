"""Newton's method with a line search. It leaves a saddle along the direction that the verdict finds."""

from __future__ import annotations

import numpy as np

from numeric.solvers.curvature import curvature
from numeric.solvers.run import Run
from numeric.solvers.surface import Point
from numeric.solvers.verdict import error, judge, rounding, runaway

_PATIENCE = 5  # steps that lower neither the value nor the error


def newton(run: Run) -> None:
    # The last steps double the digits, so two more than the default tolerance cost little.
    target = run.settings.tolerance / (100 if run.settings.tol is None else 1)
    least, idle, steps = np.inf, 0, 0
    while not run.over:
        before, remaining, steps = run.point, error(run), steps + 1
        found = None if remaining <= target or idle >= _PATIENCE else _line_search(run)
        if found:
            run.advance(*found)
            gained = before.value - run.point.value > rounding(before) or remaining < least / 2
            idle, least = 0 if gained else idle + 1, min(least, remaining)
            if steps % 40 == 0 and runaway(run):
                return
        elif (lower := judge(run).lower) is not None and (point := run.surface.point(lower)).finite:
            run.advance(point)
            least, idle = np.inf, 0
        else:
            return


def _line_search(run: Run) -> tuple[Point, float] | None:
    """Armijo's backtracking from the whole step, which near the minimum may raise the value by rounding."""
    surface, point = run.surface, run.point
    model = curvature(surface, point)
    step = model.step(point)
    slope, length = point.gradient @ step, 1.0
    # Far along a nearly flat direction the model says nothing, and functions such as tanh saturate.
    reach = np.linalg.norm(point.x * model.scale) + np.sqrt(abs(point.value))
    if not model.definite and reach:
        length = min(1.0, float(reach / np.linalg.norm(step * model.scale)))
    for attempt in range(200):
        x = point.x + length * step
        if np.array_equal(x, point.x):
            break
        trial = surface.point(x, second_order=not attempt)
        if trial.finite and trial.value - point.value <= 1e-4 * length * slope + rounding(point):
            return trial, length
        length /= 2 if attempt < 20 else 16
    return None
