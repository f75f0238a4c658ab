"""What the chapters share."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np

from derive import Objective, models
from derive.check.entrywise import exact_difference, small_sizes
from derive.message import Message
from numeric import LinearRegression, crosschecks, datasets, minimize
from numeric.solvers import Record, Result
from reports.document import Block, Listing, Measurement, Table, number
from reports.plots import Series

HELD_OUT = 20


@dataclass(frozen=True)
class Numbers:
    """`beside` stands next to the derivation, and the rest under both."""

    beside: Sequence[Block]
    below: Sequence[Block] = ()
    code: Listing | None = None
    checks: Sequence[Measurement] = ()


def say(key: str, **arguments: Any) -> Message:
    return Message(f"standard.{key}", **arguments)


def table(
    key: str, header: Sequence[str], rows: Sequence[Sequence[Any]], spec: str = ".6g", **arguments: Any
) -> Table:
    """`header` holds keys of the catalogue, and a cell is text or a number."""
    cells = [
        [
            cell if isinstance(cell, str) else f"{cell:,}" if isinstance(cell, int) else number(cell, spec)
            for cell in row
        ]
        for row in rows
    ]
    return Table(say(key, **arguments), [say(name) if name else "" for name in header], cells)


def with_ones(X: np.ndarray) -> np.ndarray:
    return np.column_stack([np.ones(len(X)), X])


def standardised(X: np.ndarray) -> np.ndarray:
    return (X - X.mean(axis=0)) / X.std(axis=0)


def mean_squared_error(model: Any, X: np.ndarray, y: np.ndarray) -> float:
    return models.least_squares().compile().value(X=model.design_matrix(X), y=y, w=model.summary().coef)


def path(history: Sequence[Record]) -> np.ndarray:
    return np.array([record.parameters["w"] for record in history if record.parameters])


def gap(result: Result, best: float, label: str = "", colour: int = 0, style: Any = "line") -> Series:
    """How far each iteration's value is from the best one, down to where rounding takes over."""
    distance = np.abs([record.value - best for record in result.history])
    shown = np.where(distance > 1e-13 * abs(best), distance, np.nan)
    return Series([record.iteration for record in result.history], shown, label, style, colour)


def gradient_checks(
    objective: Objective, arrays: Mapping[str, Any], hessian: bool = True
) -> list[Measurement]:
    variable, expression = objective.variable(), objective.problem.expression
    differences = exact_difference(expression, variable, objective.gradient().expression)
    sizes = [f"{dim} = {size}" for dim, size in small_sizes(expression, variable).items()]
    checks = [
        Measurement(
            say("entrywise", sizes=sizes), float(sum(difference != 0 for difference in differences)), 0
        ),
        Measurement(say("complex-step"), crosschecks.slope_error(objective, arrays), 1e-12),
    ]
    if hessian:
        checks.append(
            Measurement(say("complex-step-hessian"), crosschecks.slope_error(objective, arrays, 2), 1e-12)
        )
    return checks


@dataclass(frozen=True)
class Diabetes:
    """Progression against body mass index, with the last rows held out."""

    train: tuple[np.ndarray, np.ndarray]
    test: tuple[np.ndarray, np.ndarray]
    model: LinearRegression

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        return {"X": with_ones(self.train[0]), "y": self.train[1]}

    @cached_property
    def descent(self) -> Result:
        start, loss = {"w": np.zeros(2)}, models.least_squares()
        return minimize(loss, self.arrays, start, method="gd", learning_rate=0.9, progress=False)


@cache
def diabetes() -> Diabetes:
    X, y, names = datasets.diabetes()
    bmi = X[:, [names.index("bmi")]]
    train, test = (bmi[:-HELD_OUT], y[:-HELD_OUT]), (bmi[-HELD_OUT:], y[-HELD_OUT:])
    return Diabetes(train, test, LinearRegression().fit(*train, names=["bmi"]))
