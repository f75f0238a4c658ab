"""The entry points: the choice of a method, and the result put into words."""

from __future__ import annotations

from typing import Any

import numpy as np

from derive import Objective
from derive.codegen.blocks import single_threaded_blas
from derive.message import Message
from numeric.findings import Finding, warn
from numeric.solvers.fit import Fit
from numeric.solvers.methods import choose
from numeric.solvers.result import Result, Verdict
from numeric.solvers.run import Run
from numeric.solvers.scouting import from_several_starts
from numeric.solvers.settings import Settings
from numeric.solvers.start import prepare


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
    """
    settings = Settings(
        method, learning_rate, decay, batch_size, simultaneous, tol, loss_below, max_iter, seed, progress,
        scale,
    )  # fmt: skip
    result = solve(objective, data, start, 1, settings).result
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
    result = solve(objective, data, start, -1, settings).result
    warn(result.findings)
    return result


def solve(
    objective: Objective, data: Any, start: Any = None, sign: int = 1, settings: Settings | None = None
) -> Fit:
    """`minimize`, or with `sign` -1 `maximize`, with what inference needs, and without warnings."""
    settings = settings or Settings()
    # Trial points overflow and leave the domain as a matter of course, and are then rejected.
    with np.errstate(all="ignore"), single_threaded_blas:
        surface, point, free = prepare(objective, data, start, sign, settings.seed)
        run = Run(surface, settings, point)
        method = choose(run) if settings.method == "auto" else settings.method
        run, verdict = from_several_starts(run, method, free)
        converged = verdict is not None and verdict.kind == "minimum"
        if verdict and not converged:
            run.findings = [_explain(run, verdict)]
        done = Message("solvers.converged", iterations=run.iterations)
        result = Result(
            solution=surface.layout.as_given(run.point.x),
            value=sign * run.point.value,
            converged=converged,
            history=run.history(),
            method=method,
            iterations=run.iterations,
            findings=tuple(run.findings),
            message=done if converged else run.findings[-1].message,
            shapes={name: np.shape(surface.values[name]) for name in surface.objective.shapes},
            maximized=sign < 0,
        )
        return Fit(result, surface, run.point)


def _explain(run: Run, verdict: Verdict) -> Finding:
    goal = Message("solvers.minimum" if run.surface.sign > 0 else "solvers.maximum")
    if verdict.direction is not None:
        names = run.surface.layout.names(verdict.direction)
        return Finding("not-converged", names, Message(f"solvers.{verdict.kind}", goal=goal, names=names))
    key = "solvers.threshold" if run.reached_threshold else "solvers.limit" if run.over else "solvers.stalled"
    facts = {"iterations": run.iterations, "error": verdict.error, "tolerance": run.settings.tolerance}
    return Finding("not-converged", (), Message(key, **facts))
