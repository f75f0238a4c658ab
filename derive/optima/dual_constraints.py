"""The dual's constraints, which come from the variables that enter the Lagrangian linearly."""

from __future__ import annotations

from collections.abc import Sequence

from derive.algebra import canonical as c
from derive.algebra.factoring import content, expand
from derive.calculus.problem import (
    AT_MOST,
    EMPTY,
    EQUALS,
    IMPLIES,
    Claim,
    formula,
)
from derive.core import indices, nodes
from derive.core.nodes import MIRRORED, Node, Relation, Sym
from derive.message import Math, Message
from derive.notation.latex import math
from derive.optima.constraints import Lagrangian
from derive.optima.isolating import Isolator
from derive.optima.rearranging import is_mostly_negative
from derive.optima.system import Equation, Line, System


def _balanced(system: System, form: Node, sign: str, multipliers: Sequence[Sym]) -> tuple[Relation, Node]:
    """`form` set against 0, with the multipliers on the left. Also the number by which it was multiplied."""
    number = 1 / c.split(content(form)[0]).coefficient
    left = c.add(nodes.zero(form.shape), *(t for t in c.terms(form) if not t.symbols.isdisjoint(multipliers)))
    if is_mostly_negative(left):
        number, sign = -number, MIRRORED[sign]
    sides = (c.scale(number, side) for side in (left, c.subtract(left, form)))
    shown = [
        system.problem.present(side if k == 0 else c.uniform(side) or side) for k, side in enumerate(sides)
    ]
    return Relation(sign, *shown), nodes.number(number)


def bounded_in(system: System, lagrangian: Lagrangian, equation: Equation) -> tuple[Relation, list[Line]]:
    """A variable that enters linearly runs off unless its factor is 0, or holds a positive one at 0."""
    sign = "=" if equation.source.assumption != "positive" else "<=" if lagrangian.maximize else ">="
    relation, number = _balanced(system, expand(equation.form), sign, lagrangian.multipliers)
    (line,) = equation.lines
    key = "optima.linear-in" if sign == "=" else "optima.linear-in-positive"
    reason = Message(key, name=system.math(equation.source), label=math(system.problem.named))
    claim = Claim((equation.left * number, nodes.spread(relation.left - relation.right, equation.left.shape)))
    pieces = (EQUALS, equation.left, IMPLIES, relation)
    letters = {old.dim: old for each in lagrangian.constraints for old in each.running}
    own = indices.free(relation)
    if len(own) == 1 and own[0].dim in letters:
        relation = Relation(
            relation.sign, *(indices.put(side, {own[0]: letters[own[0].dim]}) for side in relation.args)
        )
    return relation, [Line(reason, line.lead, pieces, (*line.claims, claim))]


def without_slacks(
    system: System, lagrangian: Lagrangian, flat: list[Relation], signs: list[Relation], value: Node
) -> tuple[list[Relation], list[Line]]:
    """A multiplier that only one equation holds turns that equation into an inequality."""
    lines = []
    for each in reversed(lagrangian.inequalities):
        slack, holding = each.multiplier, [r for r in flat if each.multiplier in r.symbols]
        if slack in value.symbols or len(holding) != 1 or holding[0].sign != "=":
            continue
        isolator = Isolator(system, Equation(holding[0].left, holding[0].right, slack), slack, [slack])
        found = isolator.linear() if isolator.possible else None
        root = found.roots[0][0] if found else None
        if root is None or root.system[0].symbols or root.value.symbols.isdisjoint(lagrangian.multipliers):
            continue
        relation, number = _balanced(system, expand(c.canonical(root.value)), ">=", lagrangian.multipliers)
        claim = Claim((root.target * number, nodes.spread(relation.left - relation.right, root.target.shape)))
        reason = Message("optima.slack", name=system.math(root.target), value=system.math(root.value))
        lines.append(
            Line(
                reason,
                EMPTY,
                (relation,),
                (claim, Claim((nodes.zero(root.target.shape), isolator.equation.residual))),
                (root.definition,),
            )
        )
        flat = [r for r in flat if r is not holding[0]]
        signs = [*(r for r in signs if slack not in r.symbols), relation]
    return [*signs, *flat], lines


def chained(system: System, relations: Sequence[Relation]) -> tuple[Math, ...]:
    """With a lower and an upper bound on one thing as one chain."""
    upper = {each.left: each.right for each in relations if each.sign == "<="}
    lower = {each.left for each in relations if each.sign == ">="}
    return tuple(
        formula(each.right, AT_MOST, each.left, AT_MOST, system.math(upper[each.left]))
        if each.sign == ">=" and each.left in upper
        else system.math(each)
        for each in relations
        if each.sign != "<=" or each.left not in lower
    )
