"""Subscripts that are numbers. An expression holds positions, from 0, and a reader may count from 1."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from typing import Self

from derive.core import indices, nodes
from derive.core.nodes import Dim, Node, Num, Size


class FromZero(Num):
    """A position along an axis that the reader counts from 0."""

    def __new__(cls, value: Fraction | int) -> Self:
        return Node.__new__(cls, Fraction(value))


def numbered(array: Node, subscripts: Sequence[Node]) -> tuple[Node, ...]:
    """The subscripts as the reader writes them: the first entry of x is x[1], and its last x[n]."""

    def written(subscript: Node, dim: Dim) -> Node:
        if subscript.symbols or subscript.indices or isinstance(subscript, FromZero) or "+" in str(dim):
            return subscript
        terms = subscript.args if isinstance(subscript, nodes.Add) else (subscript,)
        shift = 1 + sum(nodes.rational(term) or 0 for term in terms)
        return nodes.plus(*(term for term in terms if isinstance(term, Size)), nodes.number(shift))

    own = indices.axes(array.shape)
    return tuple(map(written, subscripts, own)) if len(own) >= len(subscripts) else tuple(subscripts)


def compared(delta: indices.Kronecker) -> tuple[Node, ...]:
    """Its two subscripts as the reader writes them, counted as the index among them is."""
    own = next((index for index in indices.free(*delta.args) if index.first), None)
    if own is None or delta.symbols:
        return delta.args
    return numbered(nodes.Zero((own.dim, own.dim)), delta.args)


def counted_from_zero(*roots: Node) -> set[Dim]:
    """The axes that an index or a position in these expressions counts from 0."""
    parts = list(nodes.walk(*roots))
    entries = (part for part in parts if isinstance(part, indices.Entry))
    pairs = (
        pair for part in entries for pair in zip(part.subscripts, indices.axes(part.arg.shape), strict=False)
    )
    own = {dim for subscript, dim in pairs if isinstance(subscript, FromZero)}
    return own | {part.dim for part in parts if isinstance(part, indices.Index) and part.first == 0}
