"""The dual function: the Lagrangian with its inner solution put in."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from derive.algebra import canonical as c
from derive.algebra.sums import renamed
from derive.calculus.isolate import over
from derive.calculus.problem import (
    EMPTY,
    EQUALS,
    Claim,
    sentences,
)
from derive.core import indices, nodes
from derive.core.indices import SumOver
from derive.core.nodes import HALF, Named, Node, Num, Relation, Sym
from derive.message import Message
from derive.notation.text import text
from derive.optima.system import Equation, Line, Root, System, put_in


def dual_function(
    system: System, linear: Sequence[Sym], roots: Sequence[Root], equations: Sequence[Equation]
) -> Node:
    """A quadratic is, at its optimum x, its value at 0 plus half its gradient at 0 times x."""
    whole = system.hidden(system.problem.expression)
    zeros: dict[Node, Node] = {v: nodes.zero(v.shape) for v in (*linear, *(root.unknown for root in roots))}
    direct = put_in(nodes.replace(whole, {v: zeros[v] for v in linear}), roots)
    if not (roots and all(root.system for root in roots)):
        return system.shown(c.canonical(direct))
    by_unknown, quadratic = {root.unknown: root for root in roots}, nodes.replace(whole, zeros)
    for each in equations:
        own = list(by_unknown[each.source].target.args[1:])
        if each.left.indices == set(own):
            quadratic += HALF * over(
                own, nodes.inner(nodes.replace(each.left, zeros), by_unknown[each.source].value)
            )
    agrees = (
        system.checker((), [direct]).equal(*map(system.problem.definitions.show, (direct, quadratic))).passed
    )
    return system.shown(c.canonical(quadratic if agrees else direct))


def value_lines(
    system: System,
    named: Named,
    roots: Sequence[Root],
    linear: Sequence[Equation],
    given: tuple[Relation, ...],
    edge: Sequence[Relation],
) -> list[Line]:
    reasons = [Message("optima.put-in", name=[system.math(root.target) for root in roots])] if roots else []
    reasons += (
        [Message("optima.terms-vanish", names=[system.math(each.source) for each in linear])]
        if linear
        else []
    )
    there = nodes.replace(system.problem.expression, {each.left: each.right for each in edge})
    lines = [Line(sentences(*reasons), named, (EQUALS, named.arg), (Claim((there, named.arg)),), given)]
    if (double := _double_sums(system, named.arg)) is not None:
        lines.append(
            Line(Message("optima.double-sum"), EMPTY, (EQUALS, double), (Claim((named.arg, double)),))
        )
    return lines


def _double_sums(system: System, value: Node) -> Node | None:
    """The inner product of two sums, as a sum over pairs."""
    form, present, pairs = c.canonical(value), system.problem.present, {}
    for part in filter(c.is_closed, nodes.walk(form)):
        first, *middle, last = part.args
        if (
            isinstance(first, SumOver)
            and isinstance(last, SumOver)
            and not (first.conditions or last.conditions or part.indices)
        ):
            i = next(
                (own for own in present.letters if own.dim == first.index.dim),
                indices.fresh_index(first.index, value),
            ).but(limits=False)
            j = indices.fresh_index(last.index, system.problem.expression, i, wishes="j k l")
            body = c.product(renamed(first.arg, first.index, i), *middle, renamed(last.arg, last.index, j))
            pairs[part] = SumOver(i, SumOver(j, _by_family(system, body)))
    symbols: dict[Node, Node] = {part: Sym(f"pair {k}") for k, part in enumerate(pairs)}
    shown = present(c.substitute(form, symbols))
    return nodes.replace(shown, {symbols[part]: pair for part, pair in pairs.items()}) if pairs else None


def _by_family(system: System, term: Node) -> Node:
    """With the two members of each family side by side, the multipliers' first and the inner product last."""
    coefficient, scalars, _ = c.split(term)
    sums = [factor for factor in scalars if isinstance(factor, nodes.Add)]
    if coefficient < 0 and sums:  # two like differences, which the canonical form has turned round
        coefficient, scalars = -coefficient, tuple(c.scale(-1, s) if s is sums[0] else s for s in scalars)
    factors = map(system.problem.present, (Num(coefficient), *scalars))
    ordered = sorted(factors, key=lambda f: (f.symbols.isdisjoint(system.unknowns), len(f.indices), text(f)))
    return reduce(Node.__mul__, ordered)
