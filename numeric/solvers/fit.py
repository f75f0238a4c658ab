"""A result together with what inference needs: the objective and its curvature where the solver ended."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Self

import numpy as np

from derive import Objective
from derive.message import Message
from numeric.cached import cached_property
from numeric.findings import Finding
from numeric.solvers.arguments import Task
from numeric.solvers.curvature import curvature
from numeric.solvers.result import Result, Verdict
from numeric.solvers.run import Run
from numeric.solvers.surface import Point, Surface
from numeric.solvers.verdict import is_smooth_at

_FLAT = 1e-13  # an eigenvalue of the scaled Hessian, below which it is rounding
MOVED = 1e-6  # a coordinate's share in a flat direction, above which it is undetermined


@dataclass
class Fit:
    """`surface` and `point` are in the solver's own coordinates. Unlike its result, a fit holds the data.

    `at_limit` says that some weights run off to infinity, and that the others have reached their limits.
    """

    result: Result
    surface: Surface
    point: Point
    at_limit: bool = False
    _estimated: bool = False

    @property
    def objective(self) -> Objective:
        return self.surface.objective

    @property
    def arrays(self) -> dict[Any, Any]:
        """Those of `objective` at the solution, and their sizes."""
        return self.surface.at(self.point.x)

    def curved(self, hessian: np.ndarray) -> Self:
        """The same with this for its Hessian, such as an estimate of what a kinked loss has on average."""
        return replace(self, point=replace(self.point, hessian=hessian, curvature=None), _estimated=True)

    @cached_property
    def _is_flat(self) -> np.ndarray:
        model = curvature(self.surface, self.point)
        return model.values <= max(_FLAT * max(model.values[-1], 1), model.least)

    @property
    def flat(self) -> np.ndarray:
        """The directions without curvature, as columns in the curvature's units."""
        model = curvature(self.surface, self.point)
        return model.vectors[:, self._is_flat] if model.root is None else model.root[:, :0]

    @cached_property
    def root(self) -> np.ndarray | None:
        """Times its transpose, the inverse Hessian of what was minimised. None where that says nothing."""
        with np.errstate(all="ignore"):
            ended = (self.result.converged or self.at_limit) and self.surface.dense
            if not (ended and (self._estimated or is_smooth_at(self.surface, self.point))):
                return None
            model = curvature(self.surface, self.point)
        if model.root is not None:
            return model.unscaled_root
        return model.vectors[:, ~self._is_flat] / np.sqrt(model.values[~self._is_flat]) / model.scale[:, None]

    def coordinate_errors(self, root: np.ndarray) -> np.ndarray:
        return np.where((np.abs(self.flat) > MOVED).any(axis=1), np.nan, np.linalg.norm(root, axis=1))

    def standard_errors(self, root: np.ndarray) -> dict[str, Any]:
        """By variable, if the coordinates have the covariance `root` times its transpose."""
        return self.surface.layout.as_given(self.coordinate_errors(root))


def conclude(
    run: Run,
    verdict: Verdict | None,
    method: str,
    task: Task,
    named: Callable[[np.ndarray], dict[str, Any]],
    solution: dict[str, Any],
) -> Result:
    """The run in words. `named` turns a point into the caller's variables."""
    converged, caller = verdict is not None and verdict.kind == "minimum", task.surface
    findings = [_explain(run, verdict)] if verdict and not converged else run.findings
    return Result(
        solution=solution,
        value=caller.sign * run.point.value,
        converged=converged,
        history=run.history(named, solution),
        method=method,
        iterations=run.iterations,
        findings=tuple(findings),
        message=_converged(run.iterations) if converged else findings[-1].message,
        shapes={name: caller.given[name].shape for name in caller.objective.shapes},
        maximized=caller.sign < 0,
        objective=caller.objective,
    )


@lru_cache(maxsize=64)
def _converged(iterations: int) -> Message:
    return Message("solvers.converged", iterations=iterations)


def _explain(run: Run, verdict: Verdict) -> Finding:
    goal = Message("solvers.minimum" if run.surface.sign > 0 else "solvers.maximum")
    if verdict.direction is not None:
        names = run.surface.layout.names(verdict.direction)
        return Finding("not-converged", names, Message(f"solvers.{verdict.kind}", goal=goal, names=names))
    key = "solvers.threshold" if run.reached_threshold else "solvers.limit" if run.over else "solvers.stalled"
    facts = {"iterations": run.iterations, "error": verdict.error, "tolerance": run.settings.tolerance}
    return Finding("not-converged", (), Message(key, **facts))
