"""Mistakes in piecewise formulas: a wrong threshold, and a condition that is reversed or missing."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations

from derive.check.borders import kinks
from derive.claims.dispute import Dispute, Repair
from derive.core import nodes
from derive.core.nodes import ONE, ZERO, Apply, Node, Num, Relation, Sym
from derive.message import Message
from derive.notation.latex import math
from derive.operations.table import said

_MOST_THRESHOLDS = 6
_MOST_CONDITIONS = 4


def switches(d: Dispute, root: Node) -> int:
    """How many of its kinks depend on the variables."""
    return sum(map(d.depends, set(kinks(root))))


def _thresholds(*roots: Node) -> list[Node]:
    """The numbers and the scalar names in their kinks."""
    parts = nodes.walk(*kinks(*roots))
    found = (part for part in parts if isinstance(part, Num) or (type(part) is Sym and part.scalar))
    return list(found)[:_MOST_THRESHOLDS]


def wrong_threshold(d: Dispute) -> Iterator[Repair]:
    """At one kink of the claim, or at all of them."""
    kinked = [node for node in nodes.walk(d.claim) if _is_kinked(node)]
    candidates = dict.fromkeys([*_thresholds(d.expected, d.source, *d.checker.given), ZERO])
    for node in (node for node in kinked if isinstance(node, Relation) and node.sign[0] in "<>"):
        if d.corrected_by(corrected := nodes.replace(d.claim, {node: _opposite(node)})):
            yield Repair("other", Message("claims.reversed", condition=math(node)), corrected, True)
    for group in dict.fromkeys([*((node,) for node in kinked), tuple(kinked)]):
        own = [part for node in group for part in _operands(node) if not d.depends(part)]
        for wrong in dict.fromkeys(own):
            for right in (right for right in candidates if right is not wrong and not d.depends(right)):
                if right is ZERO and not any(wrong in node.args for node in group):
                    continue  # it is a stray term
                changes = {node: nodes.replace(node, {wrong: right}) for node in group}
                if d.corrected_by(corrected := nodes.replace(d.claim, changes)):
                    message = Message("claims.threshold", wrong=math(wrong), right=math(right))
                    yield Repair("other", message, corrected, True)


def _is_kinked(node: Node) -> bool:
    return said(node, "kink") is not None


def _operands(node: Node) -> Iterator[Node]:
    """The scalars that are compared in it, or added to what is."""
    for arg in node.args:
        if isinstance(arg, nodes.Add | nodes.Neg):
            yield from _operands(arg)
        elif arg.scalar and not arg.indices and all(s.scalar for s in arg.symbols):
            yield arg


def missing_condition(d: Dispute) -> Iterator[Repair]:
    """The claim is the piece of the answer on which one or two conditions hold."""
    found = {node: held for node in nodes.walk(d.expected) if d.depends(node) and (held := _condition(node))}
    indicators = list(found)[:_MOST_CONDITIONS]
    for chosen in (group for k in (1, 2) for group in combinations(indicators, k)):
        if d.comes_from(_piece(d.expected, chosen)):
            message = Message("claims.condition", condition=[math(found[node]) for node in chosen])
            yield Repair("chain-rule", message, conditional=True)


def _piece(root: Node, indicators: tuple[Node, ...]) -> Node:
    """What it is where they are 1. A relation stays one, since the conditions of a sum must be."""
    positive = {node.arg for node in indicators if isinstance(node, Apply)}

    def rule(node: Node, args: list[Node]) -> Node:
        if node in indicators:
            ones = nodes.spread(ONE, node.shape)
            return Relation(">", ones, ZERO) if isinstance(node, Relation) else ones
        if isinstance(node, nodes.Combine) and node.name in ("max", "min"):
            for k in (0, 1):
                if node.args[k] - node.args[1 - k] in positive:
                    return nodes.spread(args[k if node.name == "max" else 1 - k], node.shape)
        is_linear = isinstance(node, Apply) and node.name == "relu" and node.arg in positive
        return args[0] if is_linear else node.func(*args)

    return nodes.rewrite(root, rule)


def _condition(node: Node) -> Relation | None:
    """The inequality of which it is the indicator."""
    match node:
        case Relation(sign) if sign[0] in "<>":
            return node
        case Apply("step", nodes.Add(args=(left, nodes.Neg(right)))):
            return Relation("<", right, left) if isinstance(left, Num) else Relation(">", left, right)
        case Apply("step", argument):
            return Relation(">", argument, ZERO)
    return None


def _opposite(condition: Relation) -> Relation:
    return Relation(nodes.MIRRORED[condition.sign], condition.left, condition.right)
