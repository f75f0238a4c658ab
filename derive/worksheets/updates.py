"""An update rule, such as w = w - eta*g, is no equation: its step has to lead towards the optimum."""

from __future__ import annotations

from dataclasses import replace

from derive.calculus.convexity import convexity
from derive.calculus.problem import Problem
from derive.check.checker import Checker
from derive.claims.equations import Equation
from derive.claims.unfold import unfolded, written_out
from derive.core import nodes
from derive.core.nodes import Node
from derive.message import Message
from derive.notation.latex import math
from derive.verdict import Verdict
from derive.worksheets.beliefs import RIGHT, Mark, mark_of


def update(stationary: Equation, objective: Node | None, step: Node, mark: Mark) -> Mark:
    """`mark` says whether the step vanishes with the gradient. A rate is taken to be positive."""
    variable, gradient = stationary.variable, stationary.residual
    if mark is not RIGHT or objective is None or step.shape != gradient.shape:
        return mark
    objective = written_out(unfolded(objective))
    rates = {s.name: "positive" for s in step.symbols if s.scalar and s is not variable}
    positive = {s: nodes.Sym(s.name, s.shape, "positive") for s in objective.symbols if s.name in rates}
    kind = convexity(Problem(nodes.replace(objective, positive), (variable,))).kind
    checker, slope = Checker(*stationary.domain, step, assume=rates), nodes.inner(gradient, step)
    if kind in ("convex", "concave") and checker.nonnegative(slope if kind == "convex" else -slope).passed:
        message = Message("worksheets.uphill" if kind == "convex" else "worksheets.downhill")
        return mark_of(
            Verdict(False, "sign", message, claim=math(variable + step), mend=math(variable - step))
        )
    return replace(mark, note=Message("worksheets.update"))
