"""An objective read as a function of totals: sums, over the rows, of something that each row has alone.

Weights and the rows' gradients both come from this form.
"""

from __future__ import annotations

from functools import cache, reduce

from derive.core import nodes
from derive.core.nodes import Diag, Dim, MapRows, Mul, Node, Reduce, Size, Sym
from derive.operations import record, said
from numeric.solvers.linear.structure import factors


class RowsMeet(Exception):
    """The rows meet other than in totals, as in a cumulative sum or an n×n matrix."""


def as_totals(expression: Node, rows: Dim) -> Node:
    """With each total spelled as the sum of a column. `expression` is in matrix form."""

    @cache
    def visit(node: Node) -> Node:
        parts = factors(node) if isinstance(node, Mul) else node.args
        if rows in node.shape:
            mixes = isinstance(node, MapRows) and 1 in node.shape
            if mixes or node.shape.count(rows) > 1 or (isinstance(node, Mul) and _count(parts, rows) > 1):
                raise RowsMeet
        elif _count(parts, rows):
            return total(node)
        return node.func(*map(visit, node.args))

    def total(node: Node) -> Node:
        if isinstance(node, Reduce) and node.name == "sum":
            array = node.arg if node.arg.shape[0] == rows else node.arg.T
            return Reduce("sum", visit(array * nodes.ones((array.shape[1], 1))))
        if getattr(record(node), "abbreviation", False):
            return visit(said(node, "definition"))
        if not isinstance(node, Mul):
            raise RowsMeet
        found: list[Node] = []
        word: list[Node] = []
        for factor in factors(node):
            (found if factor.scalar else word).append(factor)
            if word and _product(word).scalar:
                found, word = [*found, _summed(word, rows)], []
        if _count(word, rows):
            raise RowsMeet
        return _product([*map(visit, found), *map(visit, word)])

    return visit(expression)


def _count(parts: list[Node] | tuple[Node, ...], rows: Dim) -> int:
    return sum(rows in part.shape for part in parts)


def _product(word: list[Node]) -> Node:
    return reduce(Node.__mul__, word)


def _summed(word: list[Node], rows: Dim) -> Node:
    """u' diag(c) v as the sum of u.*c.*v."""
    start = next((k + 1 for k, factor in enumerate(word) if factor.shape[1] == rows), None)
    if start is None:
        return _product(word)
    end = next(k for k in range(start, len(word)) if not isinstance(word[k], Diag))
    left = _product([factor.T for factor in reversed(word[:start])])
    columns = [left, *(factor.args[0] for factor in word[start:end]), _product(word[end:])]
    return Reduce("sum", reduce(nodes.hadamard, columns))


def is_total(node: Node, rows: Dim) -> bool:
    return isinstance(node, Reduce) and node.arg.shape[0] == rows


def weighted(expression: Node, weights: Sym) -> Node:
    """Its value on data in which each row is repeated as many times as its weight."""
    rows = weights.shape[0]

    def rule(node: Node, args: list[Node]) -> Node:
        if node is Size(rows):
            return Reduce("sum", weights)
        return weights.T * args[0] if is_total(node, rows) else node.func(*args)

    return nodes.rewrite(as_totals(expression, rows), rule)
