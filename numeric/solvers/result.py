"""What a solver returns."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Literal

import numpy as np

from derive import Objective, stored
from derive.message import Message
from derive.notation.latex import math
from numeric.findings import Finding
from numeric.tabulated import Table, Tabulated

_MOST_LISTED = 40  # entries of a variable, in a summary


@stored.record("iteration")
@dataclass(frozen=True)
class Record:
    """The state after an iteration. `rate` is the learning rate, or the fraction of Newton's step taken.

    `parameters` is shaped like the solution, and is None when there are too many to keep.
    """

    iteration: int
    value: float
    gradient_norm: float
    rate: float | None
    parameters: dict[str, Any] | None


@dataclass(frozen=True)
class Result:
    """`history` begins with the start and ends with the solution. That of a long run is thinned.

    `shapes` has the shape with which each array and variable was read: () for a scalar.
    `multipliers` and `active` have an entry for each constraint, in its shape. A chain is two constraints.
    """

    solution: dict[str, Any]
    value: float
    converged: bool
    history: tuple[Record, ...] = field(repr=False)
    method: str
    iterations: int
    findings: tuple[Finding, ...]
    message: Message
    shapes: dict[str, tuple[int, ...]] = field(default_factory=dict)
    maximized: bool = False
    objective: Objective | None = field(default=None, repr=False, compare=False)
    multipliers: tuple[Any, ...] = ()
    active: tuple[Any, ...] = ()

    def summary(self) -> ResultSummary:
        return ResultSummary(self)


class ResultSummary(Tabulated):
    """The solution entry by entry, how it was reached, and the shapes."""

    def __init__(self, result: Result) -> None:
        self.result, self.findings = result, result.findings

    def tables(self) -> list[Table]:
        result = self.result
        entries = [row for name, value in result.solution.items() for row in _entries(name, value)]
        outcome = (
            (Message("solvers.value"), result.value),
            (Message("solvers.method"), result.method),
            (Message("solvers.iterations"), result.iterations),
            (Message("fits.converged"), Message("fits.yes" if result.converged else "fits.no")),
        )
        shapes = [(k, " × ".join(map(str, v)) or Message("solvers.scalar")) for k, v in result.shapes.items()]
        return [
            Table(Message("solvers.solution" if result.converged else "solvers.last-point"), (), (*entries,)),
            *self._constraints(),
            Table(Message("solvers.maximized" if result.maximized else "solvers.minimized"), (), outcome),
            Table(Message("solvers.shapes"), (), (*shapes,)),
        ]

    def _constraints(self) -> list[Table]:
        result = self.result
        listed = zip(
            result.objective.constraints if result.objective else (),
            result.active,
            result.multipliers,
            strict=True,
        )
        rows = tuple((math(each.relation), _count(active), _largest(y)) for each, active, y in listed)
        header = tuple(Message(f"constrained.{key}") for key in ("constraint", "active", "multiplier"))
        return [Table(Message("constrained.table"), header, rows)] if rows else []


def _count(active: Any) -> Message:
    if np.ndim(active):
        return Message("constrained.some-of", count=int(active.sum()), total=active.size)
    return Message("fits.yes" if active else "fits.no")


def _largest(multipliers: Any) -> Any:
    if np.ndim(multipliers):
        return Message("constrained.up-to", largest=multipliers.flat[np.abs(multipliers).argmax()])
    return multipliers


def _entries(name: str, value: Any) -> list[tuple[str, Any]]:
    places = islice(np.ndenumerate(value), _MOST_LISTED)
    rows = [(f"{name}{list(place) if place else ''}", float(entry)) for place, entry in places]
    rest = np.size(value) - len(rows)
    return [*rows, (Message("fits.more", count=rest), "…")] if rest else [*rows]


@dataclass(frozen=True)
class Verdict:
    """What a point is. `error` is the relative change that the gradient still asks for.

    `direction` leads from a saddle to the point `lower`, and otherwise to where there is no minimum.
    """

    kind: Literal["minimum", "unfinished", "saddle", "unbounded", "asymptote", "plateau", "edge"]
    error: float
    direction: np.ndarray | None = None
    lower: np.ndarray | None = None
