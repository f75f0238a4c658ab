"""Claimed solutions of an equation, which are checked by putting them back into it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from derive.algebra import canonical as c
from derive.calculus.stationary import affine
from derive.check.checker import Check, Checker
from derive.claims.judge import Judge, Misfit, as_typed, round_counterexample
from derive.claims.unfold import has_derivative, tidied, written_out
from derive.core import nodes
from derive.core.nodes import Inverse, Node, Sym
from derive.message import Message
from derive.notation.latex import math
from derive.verdict import Verdict


@dataclass(frozen=True)
class Equation:
    """`residual` = 0, for `variable`, wherever all of `domain` is defined."""

    residual: Node
    variable: Sym
    domain: tuple[Node, ...] = ()

    @cached_property
    def _system(self) -> tuple[Node, Node, Node] | None:
        residual = self.residual.T if self.residual.shape != self.variable.shape else self.residual
        if has_derivative(residual) or residual.shape != self.variable.shape:
            return None
        return affine(c.canonical(written_out(residual)), self.variable)

    @cached_property
    def root(self) -> Node | None:
        """The one solution, if the equation is linear in the variable and has only one."""
        if self._system is None:
            return None
        left, right, constant = self._system
        root = tidied(c.product(c.inverse(left), constant, c.inverse(right)), self.residual)
        return root if self.solved_by(root).passed else None

    def at(self, node: Node, value: Node) -> Node:
        return nodes.replace(node, {self.variable: nodes.spread(value, self.variable.shape)})

    def checker(self, value: Node) -> Checker:
        """A linear equation has a solution wherever the inverses exist. Another may at times have none."""
        if self._system is None:
            return Checker(*self.domain, self.residual, value, thorough=True)
        inverses = [node for node in nodes.walk(value) if isinstance(node, Inverse)]
        divisors = [nodes.ONE / node.bottom for node in nodes.walk(value) if isinstance(node, nodes.Div)]
        return Checker(*self.domain, self.residual, *inverses, *divisors, thorough=True)

    def solved_by(self, value: Node) -> Check:
        if self.variable in value.symbols or not (value.shape == self.variable.shape or nodes.is_zero(value)):
            return Check("failed")
        return self.checker(value).equal(nodes.zero(self.residual.shape), self.at(self.residual, value))

    def verdict(self, claim: Node | Misfit) -> Verdict:
        if isinstance(claim, Node) and self.variable in claim.symbols:
            return Verdict(
                False, "other", Message("claims.not-closed", name=math(self.variable)), claim=math(claim)
            )
        check = self.solved_by(claim) if isinstance(claim, Node) else Check("failed")
        shown = math(claim) if isinstance(claim, Node) else as_typed(claim.text)
        if check.passed:
            return Verdict(True, None, Message("claims.solves", points=check.points), claim=shown)
        if self.root is not None:
            # A claim whose inverses never exist is held to the points at which the solution's do.
            alone = isinstance(claim, Misfit) or not self.checker(claim).usual
            anchor = self.root if alone else nodes.Add(*map(_total, (self.root, claim)))
            verdict = Judge(self.root, self.root, (), self.checker(anchor)).verdict(claim)
            if verdict.correct is False:
                return verdict
        if check.status == "not checked":
            return Verdict(None, None, Message("claims.no-point"), claim=shown)
        if isinstance(claim, Misfit) or (claim.shape != self.variable.shape and not nodes.is_zero(claim)):
            misshapen = Judge(self.variable, self.variable, (), Checker(self.variable)).verdict(claim)
            return replace(misshapen, answer=None)
        zero, left_over = nodes.zero(self.residual.shape), self.at(self.residual, claim)
        witness = round_counterexample(self.checker(claim), zero, left_over, check)
        return Verdict(False, "other", Message("claims.not-a-root"), witness, claim=shown)


def _total(node: Any) -> Node:
    return nodes.Reduce("sum", node)
