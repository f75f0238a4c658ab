"""Which of several stationary points is the result."""

from __future__ import annotations

from collections.abc import Sequence

from derive.check.checker import Checker
from derive.core import nodes
from derive.core.nodes import Node, Sym
from derive.message import Message
from derive.optima.constraints import Lagrangian
from derive.optima.elimination import Branch
from derive.optima.search import is_beaten
from derive.optima.solution import Point

End = tuple[Branch, Point]


def ranked(
    lagrangian: Lagrangian, variables: Sequence[Sym], ends: list[End], maximize: bool | None
) -> tuple[list[End], list[Message]]:
    """The best first, and notes on how far that holds. With no direction or constraint, any is as good."""
    if any(point.eigenproblem for _, point in ends) or (maximize is None and not lagrangian.constraints):
        return ends, []
    objective, kind = (
        lagrangian.objective.expression,
        Message(f"optima.{'maximum' if maximize else 'minimum'}"),
    )
    if shown := next((end for end in ends if end[1].is_global), None):
        best: End | None = shown
    else:
        best = next(
            (
                end
                for end in ends
                if all(o is end or is_as_good(objective, end[1], o[1], bool(maximize)) for o in ends)
            ),
            None,
        )
    if best is None:
        return ends, [Message("optima.depends-on-data", kind=kind)]
    values = {v: best[1].values[v] for v in variables}
    beaten = not best[1].nature and is_beaten(objective, lagrangian.constraints, values, bool(maximize))
    notes = [Message("optima.beaten", kind=kind)] if beaten else []
    return [best, *(end for end in ends if end is not best)], notes


def is_as_good(objective: Node, point: Point, other: Point, maximize: bool) -> bool:
    """For all the data that are tried."""
    own, rival = (nodes.replace(objective, each.values) for each in (point, other))
    checker = Checker(own, rival)
    return (
        checker.equal(own, rival).passed
        or checker.nonnegative(own - rival if maximize else rival - own).passed
    )
