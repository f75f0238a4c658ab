"""An outcome in the caller's terms."""

from __future__ import annotations

from typing import Any

import numpy as np

from derive import Objective
from derive.message import Message
from derive.notation.latex import math
from numeric.findings import Finding
from numeric.solvers.arguments import Task
from numeric.solvers.constrained.sqp import Outcome
from numeric.solvers.result import Record, Result
from numeric.solvers.settings import Settings

_SHARE = 1e-6  # of the largest weight in a certificate, below which a constraint takes no part in it
_MOST_KEPT = 1000  # coordinates, up to which the history has the parameters


def conclude(objective: Objective, task: Task, outcome: Outcome, settings: Settings) -> Result:
    """The outcome may have further variables and constraints, after the caller's own."""
    at, layout, sign = outcome.iterate, task.surface.layout, task.surface.sign
    programme, count = at.programme, len(objective.constraints)
    converged, iterations = outcome.status == "converged", len(outcome.path) - 1
    findings = () if converged else (_explained(objective, task, outcome, settings),)
    history = (
        Record(
            k,
            sign * t.value,
            float(np.linalg.norm(t.gradient)),
            None,
            layout.as_given(t.x[: layout.size]) if layout.size <= _MOST_KEPT else None,
        )
        for k, t in enumerate(outcome.path)
    )
    # A row that no variable enters, such as one past the end of a shifted subscript, constrains nothing.
    tight = (np.abs(at.relative_gaps) <= settings.tolerance) & (
        at.binding | (np.diff(at.jacobian.indptr) > 0)
    )
    active = [
        part.layout.unpack(1.0 * tight[span])[0] > 0
        for part, span in zip(programme.parts, programme.spans, strict=True)
    ]
    return Result(
        solution=layout.as_given(at.x[: layout.size]),
        value=sign * at.trial.value,
        converged=converged,
        history=tuple(history),
        method="sqp",
        iterations=iterations,
        findings=findings,
        message=findings[0].message if findings else Message("constrained.converged", error=at.error),
        shapes={name: np.shape(task.surface.given[name]) for name in objective.shapes},
        maximized=sign < 0,
        objective=objective,
        multipliers=tuple(map(_plain, programme.multipliers(at.y)[:count])),
        active=tuple(map(_plain, active[:count])),
    )


def _plain(array: Any) -> Any:
    return np.array(array) if np.ndim(array) else array.item()


def _explained(objective: Objective, task: Task, outcome: Outcome, settings: Settings) -> Finding:
    at, evidence = outcome.iterate, outcome.evidence
    goal = Message("solvers.minimum" if task.surface.sign > 0 else "solvers.maximum")
    if evidence is None:
        facts = {"iterations": len(outcome.path) - 1, "error": at.error, "tolerance": settings.tolerance}
        return Finding("not-converged", (), Message(f"constrained.{outcome.status}", **facts))
    if outcome.status == "infeasible":
        shares = [np.abs(evidence[span]).max() / np.abs(evidence).max() for span in at.programme.spans]
        own = [
            math(each.relation)
            for each, share in zip(objective.constraints, shares, strict=False)
            if share > _SHARE
        ]
        implied = (
            max(shares[len(objective.constraints) :], default=0) > _SHARE
            and len(at.x) == task.surface.layout.size
        )
        listed = [*own, *[Message("constrained.assumptions")] * bool(implied)]
        key = "constrained.infeasible" if at.programme.linear else "constrained.none-feasible"
        return Finding("infeasible", (), Message(key, constraints=listed))
    names = task.surface.layout.names(evidence)
    key = "solvers.plateau" if outcome.status == "plateau" else f"constrained.{outcome.status}"
    message = Message(key, goal=goal, names=names)
    return Finding("unbounded" if outcome.status == "unbounded" else "not-converged", names, message)
