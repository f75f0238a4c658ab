"""sum(a .* b) as a book sets it: Σᵢ aᵢ bᵢ. Only entrywise operations are opened, so products stay whole."""

from __future__ import annotations

from functools import lru_cache, reduce

from derive.core import indices
from derive.core.indices import Bound, Index, SumOver
from derive.core.nodes import D, Entrywise, Hadamard, Mul, Named, Node, Reduce, ReduceRows, Rows, Transpose


@lru_cache(maxsize=1 << 14)
def _has_sum(node: Node) -> bool:
    return (isinstance(node, Reduce) and node.name == "sum") or (
        not isinstance(node, Named) and any(map(_has_sum, node.args))
    )


def with_indices(root: Node) -> Node:
    def visit(node: Node, around: tuple[Index, ...]) -> Node:
        if not _has_sum(node):
            return node
        if not (isinstance(node, Reduce) and node.name == "sum"):
            inside = (*around, node.index) if isinstance(node, Bound) else around
            return node.func(*(visit(arg, inside) for arg in node.args))
        own: list[Index] = []
        array = node.arg.arg if isinstance(node.arg, ReduceRows) and node.arg.name == "rowsum" else node.arg
        for dim in indices.axes(array.shape):
            own.append(indices.fresh_index(dim, root, *around, *own))
        body = visit(_entry(array, own), (*around, *own))
        return reduce(lambda inner, index: SumOver(index, inner), reversed(own), body)

    return visit(root, ())


def _entry(node: Node, at: list[Index]) -> Node:
    match node:
        case _ if node.scalar:
            return node
        case Hadamard():
            return reduce(Mul, (_entry(arg, at) for arg in node.args))
        case Entrywise():
            return node.func(*(_entry(arg, at) for arg in node.args))
        case Mul() if sum(not arg.scalar for arg in node.args) == 1:
            return Mul(*(_entry(arg, at) for arg in node.args))
        case Transpose(inside):
            return _entry(inside, at[::-1])
        case Rows(row):
            return _entry(row, at[1:])
        case D(inside):
            return D(_entry(inside, at), *node.variables)
    return indices.entry(node, *at)
