"""Entries, and the sums, products and stacks over an index. Their values are the evaluator's loops."""

from __future__ import annotations

from derive.core import nodes
from derive.core.indices import Entry, Index, ProductOver, Stack, SumOver, entry, fresh_index, put
from derive.core.nodes import Node
from derive.operations.operation import Inward, Operation, Rule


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


RANGES = (
    Operation(name="entry", node=Entry, rules=(Rule("entry", _entry, linear=True),)),
    Operation(name="sum_", node=SumOver, rules=_each(SumOver)),
    Operation(name="stack", node=Stack, rules=_each(Stack)),
    Operation(name="prod_", node=ProductOver, rules=(Rule("many-factors", _factors),)),
)
