"""An update rule, such as w = w - eta*g, is no equation: its step has to lead towards the optimum."""

from __future__ import annotations

from dataclasses import replace

from derive.calculus.convexity import convexity
from derive.calculus.problem import Problem
from derive.claims.places import summands
from derive.claims.unfold import unfolded, written_out
from derive.core import nodes
from derive.core.nodes import ZERO, Node, Sym
from derive.marking.beliefs import carried_out
from derive.marking.chain import ADRIFT, CARRIED, Mark, mark_of
from derive.marking.diagnosis import wrong_equation
from derive.marking.knowledge import Condition, Knowledge
from derive.message import Message
from derive.notation.latex import math
from derive.verdict import Verdict


def is_update(variable: Sym, value: Node, condition: Condition) -> bool:
    """The variable is a term of its own next value, or that brings in a rate."""
    rates = [s for s in value.symbols - condition.equation.symbols if s.scalar]
    fits = variable in value.symbols and value.shape == variable.shape
    return fits and (
        bool(rates) or (isinstance(value, nodes.Add) and variable in summands(value, (variable,)))
    )


def update(known: Knowledge, variable: Sym, value: Node, condition: Condition) -> Mark:
    """The step must vanish with the gradient. Its length is not checked, and rates are taken as positive."""
    formula, within = carried_out(value), [*filter(None, [condition.objective])]
    foreign = [s for s in nodes.walk(value) if isinstance(s, Sym) and s not in condition.equation.symbols]
    if arrays := [math(s) for s in foreign if not s.scalar]:
        return Mark("not checked", note=Message("marking.foreign", names=arrays), kind="update")
    for source in dict.fromkeys([condition.equation, condition.stated]):
        if source is None:
            return replace(ADRIFT, kind="update")
        checker = known.checker([source], formula, within=within)
        check = checker.equal(variable, formula)
        if check.status == "not checked":
            return Mark("not checked", note=Message("marking.no-point"), kind="update")
        if check.passed and source is not condition.equation:
            return replace(CARRIED, kind="update")
        if check.passed:
            return _direction(known, variable, value, condition)
    assert source is not None
    verdict = wrong_equation(
        variable, formula, checker, None, [known.show(source)], lambda c: c.equal(variable, formula)
    )
    if verdict.mend is None:
        verdict = replace(verdict, message=Message("marking.restless"))
    return mark_of(verdict, "update")


def _direction(known: Knowledge, variable: Sym, value: Node, condition: Condition) -> Mark:
    terms = list(value.args) if isinstance(value, nodes.Add) else []
    step = (
        nodes.plus(*(t for t in terms if t is not variable))
        if terms.count(variable) == 1
        else value - variable
    )
    right = Mark("checked", True, note=Message("marking.update"), kind="update")
    if condition.objective is None:
        return right
    objective = written_out(unfolded(condition.objective))
    rates = {s.name: "positive" for s in step.symbols if s.scalar and s not in known.variables}
    positive = {s: Sym(s.name, s.shape, "positive") for s in objective.symbols if s.name in rates}
    rise = nodes.inner(condition.equation.left, carried_out(step))
    checker = known.checker([], rise, within=[objective, rise]).but(assume=rates)
    if checker.equal(ZERO, rise).passed:
        return mark_of(Verdict(False, "other", Message("marking.level"), claim=math(value)), "update")
    up, down = (checker.nonnegative(each).passed for each in (rise, -rise))
    kind = convexity(Problem(nodes.replace(objective, positive), (variable,))).kind
    if (up and kind == "convex") or (down and kind == "concave"):
        message = Message("marking.uphill" if up else "marking.downhill")
        return mark_of(
            Verdict(False, "sign", message, claim=math(value), mend=math(variable - step)), "update"
        )
    if up == down:
        # Newton's step makes for the nearest stationary point, uphill or down.
        gradient = condition.equation.left
        newton = (
            variable.shape[1] == 1
            and checker.nonnegative(
                -nodes.inner(gradient, carried_out(nodes.Grad(gradient, variable)) * carried_out(step))
            ).passed
        )
        return right if newton else Mark("not checked", note=Message("marking.either-way"), kind="update")
    if kind in ("convex", "concave"):
        return right
    # What is never negative is most likely a loss, and what is never positive a log-likelihood.
    doubtful = checker.nonnegative(objective if up else -objective).passed
    note = Message("marking.ascends" if up else "marking.descends")
    return Mark("not checked", note=note, kind="update") if doubtful else replace(right, note=note)
