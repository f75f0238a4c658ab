"""The entry points."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from derive import Objective
from derive.codegen.blocks import single_threaded_blas
from derive.errors import InputError
from derive.message import Message
from numeric.findings import warn
from numeric.solvers.arguments import Task, read
from numeric.solvers.constrained.driver import is_constrained, solve_constrained
from numeric.solvers.fit import Fit, conclude
from numeric.solvers.linear import fitting
from numeric.solvers.methods import choose
from numeric.solvers.result import Result
from numeric.solvers.run import Run
from numeric.solvers.scouting import from_several_starts
from numeric.solvers.settings import Settings
from numeric.solvers.start import first_point, guesses


def minimize(
    objective: Objective,
    data: Any = None,
    start: Any = None,
    *,
    method: str = "auto",
    learning_rate: float | None = None,
    decay: bool = False,
    batch_size: int | None = None,
    simultaneous: bool = True,
    tol: float | None = None,
    loss_below: float | None = None,
    max_iter: int | None = None,
    seed: int | None = 0,
    progress: bool | None = None,
    scale: bool = True,
) -> Result:
    """Find a minimum of `objective`. `data` and `start` give arrays by name.

    `method` is auto, normal, eigen, newton, trust-region, lbfgs, newton-cg, gd, sgd, minibatch or adagrad.
    The last four take `learning_rate` η, `decay` to η/√(t+1), `batch_size`, and `simultaneous=False` to
    update one coordinate after another. Where the rate is left to them they rescale ill-conditioned
    variables, unless `scale=False`.

    A run stops when Newton's step would change no parameter by more than the fraction `tol`, when the value
    falls below `loss_below`, or after `max_iter` passes over the data. Only the first is convergence.
    `progress` is shown by default on a terminal.

    Under constraints, convergence means that the KKT conditions hold to `tol`.
    """
    settings = Settings(
        method, learning_rate, decay, batch_size, simultaneous, tol, loss_below, max_iter, seed, progress,
        scale,
    )  # fmt: skip
    result = _result(objective, data, start, 1, settings)
    warn(result.findings)
    return result


def maximize(
    objective: Objective,
    data: Any = None,
    start: Any = None,
    *,
    method: str = "auto",
    learning_rate: float | None = None,
    decay: bool = False,
    batch_size: int | None = None,
    simultaneous: bool = True,
    tol: float | None = None,
    loss_below: float | None = None,
    max_iter: int | None = None,
    seed: int | None = 0,
    progress: bool | None = None,
    scale: bool = True,
) -> Result:
    """`minimize`, uphill. Values keep the objective's sign, and the run stops above `loss_below`."""
    settings = Settings(
        method, learning_rate, decay, batch_size, simultaneous, tol, loss_below, max_iter, seed, progress,
        scale,
    )  # fmt: skip
    result = _result(objective, data, start, -1, settings)
    warn(result.findings)
    return result


def _result(objective: Objective, data: Any, start: Any, sign: int, settings: Settings) -> Result:
    if is_constrained(objective):
        return solve_constrained(objective, data, start, sign, settings)
    return solve(objective, data, start, sign, settings).result


def solve(
    objective: Objective,
    data: Any,
    start: Any = None,
    sign: int = 1,
    settings: Settings | None = None,
    measures: Sequence[Objective] = (),
) -> Fit:
    """`minimize`, or with `sign` -1 `maximize`, with what inference needs, and without warnings.

    `measures` are further objectives of the same arrays, for least squares to evaluate in its last pass.
    """
    settings = settings or Settings()
    if is_constrained(objective):
        raise InputError(Message("constrained.not-for-models"))
    # Trial points overflow and leave the domain as a matter of course, and are then rejected.
    with np.errstate(all="ignore"), single_threaded_blas:
        task = read(objective, data, start, sign)
        return fitting.fit(task, settings, tuple(measures)) or _fit(task, settings)


def _fit(task: Task, settings: Settings) -> Fit:
    task.require_finite()
    surface = task.surface
    point = first_point(surface, guesses(task, settings.seed), bool(task.free), task.require_finite)
    run = Run(surface, settings, point)
    method = choose(run) if settings.method == "auto" else settings.method
    run, verdict = from_several_starts(run, method, task.free)
    named = surface.layout.as_given
    return Fit(conclude(run, verdict, method, task, named, named(run.point.x)), surface, run.point)
