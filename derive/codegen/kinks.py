"""Derivatives at a point where several kinks meet, and may cancel.

With sign(0) = step(0) = 0, each kink would be taken from a different side. Taken from one side, the formula
is a limit of derivatives: the derivative if there is one, and otherwise still a subgradient.
"""

from __future__ import annotations

from collections.abc import Collection

from derive.algebra import canonical as c
from derive.check.evaluate import constant
from derive.core import nodes
from derive.core.nodes import ZERO, Add, Combine, Hadamard, Mul, Node, Relation
from derive.operations import is_linear, record, said


def _value(jump: Node, side: int) -> int:
    """Where the argument of its kink has this sign."""
    return int(constant(jump.func(nodes.number(side), *[ZERO] * (len(jump.args) - 1))))


def _argument(jump: Node) -> tuple[Node, int] | None:
    """That of its kink, in a form that its multiples and its transpose share, and the sign that this took."""
    form = c.canonical(said(jump, "kink") or ZERO)
    if nodes.is_zero(form):
        return None
    form = min(form, c.transpose(form), key=lambda each: (each.shape[0] == 1, each.order))
    factor = c.split(c.terms(form)[0]).coefficient
    return c.scale(1 / factor, form), 1 if factor > 0 else -1


def _is_linear_in(formula: Node, jumps: Collection[Node]) -> bool:
    degree: dict[Node, int] = {}
    for node in nodes.walk(formula):
        inside = [degree[arg] for arg in node.args]
        if node in jumps or isinstance(node, Mul | Hadamard):
            degree[node] = 1 if node in jumps else sum(inside)
        elif isinstance(node, Combine) and node.name == "where":
            degree[node] = max(2 * inside[0], *inside[1:])
        elif isinstance(node, nodes.Div):
            degree[node] = inside[0] + 2 * inside[1]
        else:
            passes = isinstance(node, Add | nodes.Neg | nodes.Transpose | nodes.Named) or is_linear(node)
            degree[node] = max(inside, default=0) * (1 if passes else 2)
    return degree[formula] < 2


def one_sided(derivative: Node, variables: Collection[Node]) -> Node:
    """The same formula, in which the jumps at one place agree on a side. A lone one keeps its convention."""
    groups: dict[Node, dict[Node, int]] = {}
    for node in nodes.walk(derivative):
        jumps_here = getattr(record(node), "jumps", False) and not node.symbols.isdisjoint(variables)
        if jumps_here and _value(node, 1) != _value(node, -1) and (found := _argument(node)):
            groups.setdefault(found[0], {})[node] = found[1]
    limits: dict[Node, int] = {}
    for jumps in groups.values():
        # A condition comes first, as only the branch that it chooses need have a value.
        ranked = sorted(jumps, key=lambda jump: not isinstance(jump, Relation))
        sides = [s * jumps[jump] for jump in ranked for s in (1, -1) if _value(jump, s) == _value(jump, 0)]
        # In a formula that is linear in sign, sign(0) = 0 gives the mean of the two sides, which will do.
        if sides or not _is_linear_in(derivative, jumps):
            side = sides[0] if sides else 1
            limits |= {jump: _value(jump, side * sign) for jump, sign in jumps.items()}

    def rule(old: Node, args: list[Node]) -> Node:
        node = old.func(*args) if args else old
        if old not in limits or limits[old] == _value(old, 0):
            return node
        return Combine("where", Relation("=", said(node, "kink"), ZERO), nodes.number(limits[old]), node)

    return nodes.rewrite(derivative, rule) if limits else derivative
