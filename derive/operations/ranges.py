"""Entries, and the sums, products and stacks over an index. Their values are the evaluator's loops."""

from __future__ import annotations

from functools import reduce

from derive.core import nodes
from derive.core.indices import Entry, Index, ProductOver, Stack, SumOver, axes, entry, fresh_index, put
from derive.core.nodes import Node
from derive.operations.operation import Adjoint, Inward, Operation, Rule, Varies
from derive.operations.piecewise import where


def _entry(d: Inward, array: Node, *subscripts: Node) -> Node:
    return nodes.ZERO if nodes.is_zero(moved := d(array)) else entry(moved, *subscripts)


def _each(kind: type[Node]) -> tuple[Rule]:
    def formula(d: Inward, index: Node, body: Node, *conditions: Node) -> Node:
        return nodes.reassemble(kind(index, body, *conditions), [index, d(body), *conditions])

    return (Rule("term-by-term", formula, linear=True),)


def _factors(d: Inward, index: Index, body: Node, *conditions: Node) -> Node:
    """Each factor in turn varies, and the others stay. No factor is divided by, as one may be 0."""
    other = fresh_index(index, index, body, *conditions)
    rest = [put(part, {index: other}) for part in (body, *conditions)]
    others = ProductOver(other, *rest, nodes.Relation("!=", other, index))
    return SumOver(index, d(body) * others, *conditions)


def _sum_adjoint(linear: Varies, index: Node, body: Node, *conditions: Node) -> list[Adjoint]:
    masks = [where(holds, nodes.ONE, nodes.ZERO) for holds in conditions]
    return [Adjoint("term-by-term", body, lambda g: reduce(nodes.Mul, masks, g))]


def _entry_adjoint(linear: Varies, array: Node, *subscripts: Node) -> list[Adjoint]:
    """An entry is a product with columns of the identity."""
    first, *second = (Entry(nodes.Eye(dim), k) for dim, k in zip(axes(array.shape), subscripts, strict=False))

    def formula(g: Node) -> Node:
        whole = g * first * second[0].T if second else first * g.T
        return whole if whole.shape == array.shape else whole.T

    return [Adjoint("entry", array, formula)]


RANGES = (
    Operation(name="entry", node=Entry, rules=(Rule("entry", _entry, linear=True),), adjoint=_entry_adjoint),
    Operation(name="sum_", node=SumOver, rules=_each(SumOver), adjoint=_sum_adjoint),
    Operation(name="stack", node=Stack, rules=_each(Stack)),
    Operation(name="prod_", node=ProductOver, rules=(Rule("many-factors", _factors),)),
)
