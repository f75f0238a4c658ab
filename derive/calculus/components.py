"""A gradient entry by entry, with its sums written out."""

from __future__ import annotations

from collections.abc import Sequence

from derive.calculus.problem import EQUALS, Claim, Problem, Writer
from derive.core import nodes
from derive.core.indices import Entry, Index, Stack, SumOver
from derive.core.nodes import Add, Div, Entrywise, Hadamard, Mul, Node, Ones, Sym, Transpose
from derive.derivation import Derivation
from derive.message import Math, Message
from derive.notation.latex import math


def _factors(node: Node) -> list[Node]:
    """The factors of a product that is no scalar. Scalars among them stay whole."""
    return (
        [f for arg in node.args for f in _factors(arg)]
        if isinstance(node, Mul) and not node.scalar
        else [node]
    )


def _entry(node: Node, index: Index, spare: Sequence[str], inside: bool) -> Node:
    """Entry `index` of a column. `inside` a sum over rows, a row times a vector is left as a product."""
    match node:
        case _ if node.scalar:
            return node
        case Ones():
            return nodes.ONE
        case Hadamard():
            return nodes.reassemble(
                Mul(nodes.ONE, nodes.ONE), [_entry(a, index, spare, inside) for a in node.args]
            )
        case Entrywise():
            args = [_entry(arg, index, spare, inside) for arg in node.args]
            return node.func(*args) if isinstance(node, Add | Div) else nodes.reassemble(node, args)
        case Mul():
            scale = nodes.reassemble(node, [nodes.ONE, *(f for f in _factors(node) if f.scalar)])
            matrix, *rest = (f for f in _factors(node) if not f.scalar)
            if not rest:
                return scale * _entry(matrix, index, spare, inside)
            column = nodes.reassemble(node, rest)
            if isinstance(matrix, Transpose) and isinstance(matrix.arg, Sym) and spare and not inside:
                row = Index(spare[0], matrix.shape[1])
                return scale * SumOver(
                    row, _entry(column, row, spare[1:], True) * Entry(matrix.arg, row, index)
                )
            if isinstance(matrix, Sym):
                return scale * (Entry(matrix, index).T * column)
    return Entry(node, index)


def components(problem: Problem, gradient: Derivation, variable: Sym) -> Derivation | None:
    """None unless the variable is a vector and its gradient holds a sum over the rows of a matrix."""
    if variable.shape[1] != 1 or variable.scalar:
        return None
    j = Index(nodes.fresh_name("j k l", problem.taken), variable.shape[0])
    entry = _entry(gradient.expression, j, [nodes.fresh_name("i r s", problem.taken | {j.name})], False)
    if not any(isinstance(node, SumOver) for node in nodes.walk(entry)):
        return None
    top, bottom = math(problem.named), math(Entry(variable, j))
    subject = Math(f"∂{top}/∂{bottom}", rf"\frac{{\partial {top.latex}}}{{\partial {bottom.latex}}}")
    writer, whole = Writer(problem), Stack(j, entry)
    claim = Claim((gradient.expression, whole))
    writer.write(Message("steps.by-component"), subject, EQUALS, entry, claims=[claim], rules=["components"])
    return writer.finish(Message("steps.components", name=math(variable)), subject, whole)
