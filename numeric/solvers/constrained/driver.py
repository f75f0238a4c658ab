"""`minimize` and `maximize` under constraints."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from derive import Objective
from derive.codegen.arrays import check_assumptions
from derive.codegen.blocks import single_threaded_blas
from derive.errors import InputError
from derive.message import Message
from derive.optima.domain import SETS
from numeric.solvers.arguments import Task, named_data, named_start, read
from numeric.solvers.constrained.conclusion import conclude
from numeric.solvers.constrained.programme import Programme, Trial
from numeric.solvers.constrained.reformulation import reformulated
from numeric.solvers.constrained.search import search
from numeric.solvers.constrained.sqp import Outcome, Sqp
from numeric.solvers.layout import Layout
from numeric.solvers.result import Result
from numeric.solvers.settings import Settings
from numeric.solvers.start import guesses
from numeric.solvers.surface import Surface

_MOST_STEPS = 200


def is_constrained(objective: Any) -> bool:
    return isinstance(objective, Objective) and _is_constrained(objective)


@lru_cache(maxsize=64)
def _is_constrained(objective: Objective) -> bool:
    return bool(objective.constraints) or any(
        objective.reading.variable(name).assumption in SETS for name in objective.wrt
    )


def solve_constrained(objective: Objective, data: Any, start: Any, sign: int, settings: Settings) -> Result:
    if settings.method != "auto" or settings.tunes_descent or settings.loss_below is not None:
        raise InputError(Message("constrained.options"))
    data, start = named_data(objective, data), named_start(objective, start)
    start = {name: data.pop(name) for name in objective.wrt if name in data} | start
    objective = objective.with_arrays(data, start)
    unused = objective.scope.names.keys() - objective.shapes.keys() - objective.scope.sizes
    data = {name: value for name, value in data.items() if name not in unused}
    with np.errstate(all="ignore"), single_threaded_blas:
        plain, smooth = reformulated(objective, False), reformulated(objective, True)
        task = _task(plain, data, start, sign)
        check_assumptions(
            task.surface.values,
            {
                a.name: a.assumption
                for a in task.surface.objective.problem.arrays
                if a.assumption and a.name in data
            },
        )
        programme = _programme(plain, task)
        if smooth.wrt != plain.wrt:
            lifted = _task(smooth, data, start, sign)
            outcome = _solved(smooth, lifted, _programme(smooth, lifted), data, settings)
            if _is_tight(outcome, programme, settings.tolerance):
                return conclude(objective, task, outcome, settings)
        return conclude(objective, task, _solved(plain, task, programme, data, settings), settings)


@lru_cache(maxsize=32)
def _with_multipliers(lagrangian: Objective, objective: Objective) -> Objective:
    multipliers = (each.multiplier for each in objective.constraints)
    return Objective(lagrangian.problem.expression, [*lagrangian.problem.variables, *multipliers])


def _task(objective: Objective, data: Any, start: Any, sign: int) -> Task:
    """The multipliers are read as variables without a start, which gives them their shapes and zeros."""
    lagrangian = objective.lagrangian(sign < 0)
    task = read(_with_multipliers(lagrangian, objective), data, start, sign)
    task.require_finite()
    given, variables = task.surface.given, objective.problem.variables
    layout = Layout.of(variables, given, given | start)
    return replace(
        task, surface=Surface(lagrangian, given, layout, sign), free=[v for v in task.free if v in variables]
    )


def _programme(objective: Objective, task: Task) -> Programme:
    return Programme(task.surface, objective.constraints)


def _solved(
    objective: Objective, task: Task, programme: Programme, data: Mapping[str, Any], settings: Settings
) -> Outcome:
    sqp = Sqp(programme, settings.tolerance, _MOST_STEPS if settings.max_iter is None else settings.max_iter)
    closed = _closed_form(objective, task, programme, data)

    def starts() -> Iterator[Trial]:
        trials = map(programme.at, guesses(task, settings.seed))
        usable = (trial for trial in trials if trial.finite)
        yield from closed
        if (first := next(usable, None)) is None and not closed:
            raise InputError(Message("solvers.no-start" if task.free else "solvers.bad-start"))
        yield from [first] if first else ()
        yield from usable

    return search(sqp, starts(), bool(closed))


def _closed_form(
    objective: Objective, task: Task, programme: Programme, data: Mapping[str, Any]
) -> list[Trial]:
    """Under curved equations, as in an eigenproblem, the derived solution is the best of the KKT points."""
    if programme.linear or not programme.equations.all() or len(task.free) < len(objective.wrt):
        return []
    solution = objective.stationary_point(maximize=task.surface.sign < 0)
    with suppress(InputError):  # these data do not suit the formula
        found = solution.evaluate(**data) if solution else None
        trial = found and programme.at(task.surface.layout.pack([found[name] for name in objective.wrt]))
        return [trial] if trial and trial.finite else []
    return []


def _is_tight(relaxed: Outcome, programme: Programme, tolerance: float) -> bool:
    """A relaxation's answer is the problem's if that is no worse there, and meets its constraints."""
    if relaxed.status == "infeasible":
        return True
    at, rows = relaxed.iterate, len(programme.equations)
    x = at.x[: programme.size]
    if relaxed.status == "unbounded" and relaxed.evidence is not None:
        # The ray must be one of the problem itself.
        far = (
            at.x
            + relaxed.evidence * (np.abs(at.x).max() or 1) / np.abs(relaxed.evidence).max() / tolerance**0.5
        )
        at, x = replace(at, trial=at.programme.at(far)), far[: programme.size]
    size = np.abs(at.trial.gradient) @ np.abs(at.x) + abs(at.trial.value)
    excess = programme.violations(programme.gaps(x)) - programme.violations(at.trial.gaps[:rows])
    room = tolerance * (abs(at.jacobian) @ np.abs(at.x))[:rows]
    return bool(programme.surface.value(x) - at.trial.value <= tolerance * size and (excess <= room).all())
