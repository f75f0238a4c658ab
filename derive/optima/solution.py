"""Derivations that end in several statements, and the numbers that a solution gives."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from derive.calculus.problem import Problem
from derive.core import nodes
from derive.core.nodes import Node, Sym
from derive.derivation import Derivation
from derive.errors import InputError
from derive.message import Math, Message
from derive.optima.eigenproblems import Eigenproblem
from derive.optima.evaluation import eigenpairs, evaluated
from derive.optima.nature import Kind, Nature

_TIE = 1e-12  # values that differ by rounding, of which the first is the result


@dataclass(frozen=True, repr=False)
class Statements(Derivation):
    """Where there are `statements`, they are the result, and `expression` is only a part of it."""

    statements: tuple[Math, ...] = ()

    @property
    def text(self) -> str:
        return "; ".join(self.statements) or super().text

    @property
    def latex(self) -> str:
        return r",\quad ".join(each.latex for each in self.statements) or super().latex

    def __repr__(self) -> str:
        return f"<Derivation {self.text}>" if self.statements else super().__repr__()


@dataclass(frozen=True, repr=False, kw_only=True)
class Unsolved(Statements):
    """The equations, as far as they could be solved, and the `reason` why they go no further."""

    reason: Message
    advanced: bool = False  # whether any unknown was solved for


@dataclass(frozen=True)
class Point:
    """`values` are complete formulas for variables and multipliers, in the data and in an eigenpair."""

    values: Mapping[Sym, Node]
    eigenproblem: Eigenproblem | None = None
    nature: Nature | None = None

    @property
    def is_global(self) -> bool:
        return self.nature is not None and self.nature.is_global


@dataclass(frozen=True, repr=False)
class Solution(Statements):
    """Closed forms, or the eigenproblem of `system` = (A, B). One whose A has rank one has a `direction`.

    The closed form of a linear equation in one variable has the `system` (A, B, C), for A X B = C.
    `points` has each solution where there are several, and the other fields speak of the first.
    """

    kind: Literal["closed-form", "eigenproblem"] = "closed-form"
    system: tuple[Node, ...] = ()
    direction: Node | None = None
    points: tuple[Point, ...] = ()
    objective: Problem | None = field(default=None, compare=False)
    maximize: bool | None = None
    complete: bool = True  # False if there may be roots where a divisor is 0

    @property
    def nature(self) -> Kind | None:
        """None where it could not be shown. The notes give the argument, and its conditions."""
        found = self.points[0].nature
        return found.kind if found else None

    @property
    def result(self) -> Any:
        """The result in SymPy's own classes: for several closed forms, a dict by name."""
        from derive.notation.sympy_bridge import to_sympy

        if not self.statements or self.kind == "eigenproblem":
            return super().result
        return {s.name: to_sympy(value, None, self.symbols) for s, value in self._variables(self.points[0])}

    def _variables(self, point: Point) -> list[tuple[Sym, Node]]:
        assert self.objective is not None
        return [(v, point.values[v]) for v in self.objective.variables if v in point.values]

    def evaluate(self, /, **arrays: Any) -> dict[str, Any]:
        """The variables by name. An eigenproblem gives its top vectors, scaled to the constraint.

        If the solution was asked for with `maximize`, it is the best of the roots or of the spectrum's ends.
        """
        assert self.objective is not None
        if self.failed:
            raise InputError(Message("steps.some-failed"))
        found = [each for point in self.points for each in self._candidates(point, arrays)]
        found = [(value, values) for value, values in found if not np.isnan(value)]
        if not found:
            raise InputError(Message("optima.no-value"))
        if self.maximize is None:
            return found[0][1]
        best = (max if self.maximize else min)(value for value, _ in found)
        return next(values for value, values in found if np.isclose(value, best, rtol=_TIE, atol=0))

    def _candidates(self, point: Point, arrays: Mapping[str, Any]) -> Iterator[tuple[float, dict[str, Any]]]:
        """The objective's value, which is NaN outside its domain, and the variables."""
        assert self.objective is not None
        pairs, eigen = self._variables(point), point.eigenproblem
        there = nodes.replace(self.objective.expression, point.values)
        results: Sequence[Node] = [there, *(value for _, value in pairs)]
        context = [there, *point.values.values(), *(eigen.relations if eigen else ())]
        known = eigenpairs(eigen, context, arrays)[: 1 if self.maximize is None else 2] if eigen else [{}]
        for pair in known:
            value, *values = evaluated(results, context, arrays, pair)
            finite = all(np.isfinite(each).all() for each in values)
            named = {v.name: each for (v, _), each in zip(pairs, values, strict=True)}
            yield value if finite else np.nan, named
