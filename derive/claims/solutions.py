"""Claimed solutions of an equation, which are checked by putting them back into it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from derive.algebra import canonical as c
from derive.calculus.affine import affine
from derive.check.borders import kinks
from derive.check.checker import POINTS, Check, Checker
from derive.check.comparison import TOLERANCE, counterexample, difference
from derive.check.evaluate import Undefined
from derive.check.point import Point
from derive.claims.judge import Judge, Misfit, Side, round_counterexample
from derive.claims.mistakes import IN_EQUATIONS
from derive.claims.unfold import has_derivative, tidied, written_out
from derive.core import nodes
from derive.core.nodes import ZERO, Node, Relation, Sym
from derive.message import Message
from derive.notation.latex import math
from derive.verdict import Verdict

_STEP = 1e-50  # of a one-sided difference, which at 100 digits is then good to about 50


@dataclass(frozen=True)
class Equation:
    """`residual` = 0, for `variable`, at the points of `known`. It may be the gradient of `objective`."""

    residual: Node
    variable: Sym
    known: Checker
    objective: Node | None = None

    @cached_property
    def solutions(self) -> Checker:
        return self.known.but(given=(*self.known.given, Relation("=", self.residual, ZERO)))

    @cached_property
    def kinks(self) -> list[Node]:
        """Where these are zero the objective has no gradient, and may still have its optimum."""
        parts = list(nodes.walk(self.objective)) if self.objective else []
        norms = [n for n in parts if isinstance(n, nodes.Reduce) and n.name == "norm2"]
        squared = {n.base for n in parts if isinstance(n, nodes.Power) and n.exponent is nodes.TWO}
        found = [*kinks(*parts[-1:]), *(norm for norm in norms if norm not in squared)]
        return [argument for argument in found if self.variable in argument.symbols]

    def at(self, value: Node) -> Checker:
        """The points at which the variable has this value, and that is within its domain."""
        given = (Relation("=", self.variable, value), *self.known.given)
        return self.known.but(given=given, thorough=True)

    def solved_by(self, value: Node) -> Check:
        if self.variable in value.symbols or not (value.shape == self.variable.shape or nodes.is_zero(value)):
            return Check("failed")
        checker = self.at(value)
        return self._at_kinks(checker) if self.kinks else checker.equal(ZERO, self.residual)

    def _at_kinks(self, checker: Checker) -> Check:
        """Where the gradient is not zero, the objective must rise both ways along each axis, or fall.

        That is enough only if each kink runs along the axes.
        """
        count, certain = 0, True
        for point in checker.points(*checker.anchors):
            try:
                if point.has_value(self.residual):
                    error = difference(point, lambda evaluate: (evaluate(ZERO), evaluate(self.residual)))
                    if error is None or error <= TOLERANCE:
                        count += error is not None
                        continue
                touched = [k for k in self.kinks if np.abs(point.evaluate(k)).min() < _STEP]
                if not touched or not self._is_extreme(point):
                    return Check("failed", count + 1, 1.0, counterexample(point, ZERO, self.residual))
            except Undefined:
                continue
            count, certain = count + 1, certain and all(map(self._is_along_axes, touched))
        return Check("checked" if certain and count >= POINTS // 2 else "not checked", count)

    def _is_extreme(self, point: Point) -> bool:
        assert self.objective is not None
        evaluate, here = point.evaluate, point.evaluate(self.variable)
        value, units = evaluate(self.objective).item(), np.eye(here.size).reshape(-1, *here.shape)
        ahead = (evaluate.at({self.variable: here + h * unit}) for unit in units for h in (_STEP, -_STEP))
        rises = [(each(self.objective).item() - value) / _STEP for each in ahead]
        noise = TOLERANCE * max(abs(value), *map(abs, rises))
        return min(rises) >= -noise or max(rises) <= noise

    def _is_along_axes(self, kink: Node) -> bool:
        parts = (node for node in nodes.walk(kink) if self.variable in node.symbols)
        return all(
            node.shape == self.variable.shape
            and (not isinstance(node, nodes.Mul) or sum(not arg.scalar for arg in node.args) <= 1)
            and isinstance(node, Sym | nodes.Entrywise | nodes.Mul | nodes.Named)
            for node in parts
        )

    def verdict(self, claim: Side) -> Verdict:
        if isinstance(claim, Misfit) or (claim.shape != self.variable.shape and not nodes.is_zero(claim)):
            explained = self._explained(claim)
            return self._against_solutions(claim) if explained is None else explained
        shown = math(claim)
        if self.variable in claim.symbols:
            return Verdict(
                False, "other", Message("claims.not-closed", name=math(self.variable)), claim=shown
            )
        check = self.solved_by(claim)
        if check.passed and not self.is_narrow(claim):
            return Verdict(True, None, Message("claims.solves", points=check.points), claim=shown)
        outside = not self.at(claim).satisfiable
        if check.status == "not checked" and not outside:
            return Verdict(
                None, None, Message("claims.at-kink" if self.kinks else "claims.no-point"), claim=shown
            )
        # Its own points may be too hard to find. Those of the equation then settle it, if there are any.
        found = self.solutions.but(claim).equal(self.variable, claim) if outside else check
        if outside and found.passed:
            return Verdict(True, None, Message("claims.solves", points=found.points), claim=shown)
        exists = self.known.but(claim).satisfiable
        if outside and not exists and not self.solutions.satisfiable:
            return Verdict(None, None, Message("claims.no-point"), claim=shown)
        if (explained := self._explained(claim)) is not None:
            return explained
        key = "claims.outside" if outside and exists else "claims.narrow" if outside or check.passed else ""
        repaired = self._against_solutions(claim)
        if repaired.mend is not None:
            causes = [Message(key)] if key == "claims.outside" else []
            return replace(repaired, message=Message("claims.sentences", parts=[*causes, repaired.message]))
        witness = (
            repaired.counterexample
            if key
            else round_counterexample(self.at(claim), ZERO, self.residual, check)
        )
        return Verdict(False, "other", Message(key or "claims.not-a-root"), witness, claim=shown)

    def is_narrow(self, claim: Node) -> bool:
        """Does it lack a real value where the only solution has one? Its inverses need not exist."""
        if self._closed_form is None or self.kinks:
            return False
        points = self.known.but(self._closed_form, thorough=True).points(claim)
        return any((fault := point.fault(claim)) and fault.reason == "outside" for point in points)

    def _against_solutions(self, claim: Side) -> Verdict:
        judge = Judge(self.variable, self.variable, (), self.solutions, IN_EQUATIONS)
        return replace(judge.verdict(claim), answer=None)

    def _explained(self, claim: Side) -> Verdict | None:
        """A wrong claim against the closed form, whose terms and factors can be named."""
        if (root := self._closed_form) is None:
            return None
        checker = self.known.but(root, thorough=True)
        # A claim whose inverses never exist is held to the points at which the solution's do.
        inverses = (
            []
            if isinstance(claim, Misfit)
            else [n for n in nodes.walk(claim) if isinstance(n, nodes.Inverse)]
        )
        checker = checker.but(*inverses) if checker.but(*inverses).satisfiable else checker
        verdict = Judge(root, root, (), checker).verdict(claim)
        return verdict if verdict.correct is False else None

    @cached_property
    def _closed_form(self) -> Node | None:
        """The one solution of a linear equation. It only serves to explain a verdict."""
        residual = self.residual.T if self.residual.shape != self.variable.shape else self.residual
        if has_derivative(residual) or residual.shape != self.variable.shape:
            return None
        if (system := affine(c.canonical(written_out(residual)), self.variable)) is None:
            return None
        left, right, constant = system
        root = tidied(c.product(c.inverse(left), constant, c.inverse(right)), self.residual)
        return root if self.solved_by(root).passed else None
