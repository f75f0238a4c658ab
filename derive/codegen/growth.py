"""Which parts of an expression can overflow or underflow, and so are worth holding with a scale."""

from __future__ import annotations

from functools import cache, lru_cache

import sympy

from derive.core import nodes
from derive.core.indices import Bound, Entry, ProductOver
from derive.core.nodes import (
    Add,
    Apply,
    Call,
    Diag,
    Diagonal,
    Div,
    Hadamard,
    MatrixPower,
    Mul,
    Named,
    Neg,
    Node,
    Power,
    Transpose,
)
from derive.operations import FUNCTIONS, OPERATIONS, is_linear

_ARITHMETIC = Add | Neg | Mul | MatrixPower | Hadamard | Div | Transpose | Diag | Diagonal


@cache
def passes_origin(name: str) -> bool:
    """Is it a smooth function with f(0) = 0? Of a tiny number, that is a multiple of the number."""
    known = FUNCTIONS.get(name)
    if known is None or known.kink or known.homogeneous is not None:
        return False
    return bool(known.symbolic(sympy.S.Zero) == 0)


def _passed(node: Node) -> tuple[Node, ...]:
    """The operands whose scale passes through to the node."""
    match node:
        case Call("where"):
            return node.args[1:]
        case Call(name, inside):
            passes = is_linear(node) or OPERATIONS[name].homogeneous or passes_origin(name)
            return (inside,) if passes else ()
        case Power(inside) | Entry(inside) | Bound(_, inside) | Named(_, inside):
            return (inside,)
    return node.args if isinstance(node, _ARITHMETIC) else ()


@lru_cache(maxsize=1 << 12)
def grows(node: Node) -> bool:
    """Can it overflow or underflow for arguments of ordinary size?"""
    match node:
        case Apply(name) if FUNCTIONS[name].logarithm or FUNCTIONS[name].factored:
            return bool(node.symbols or node.indices)
        case Call("det") | ProductOver():
            return True
    return any(map(grows, _passed(node)))


def _is_growing_divisor(node: Node) -> bool:
    if isinstance(node, Power) and (nodes.rational(node.exponent) or 0) < 0:
        return grows(node.base) and not isinstance(node.base, Apply)  # such a reciprocal is safe as it is
    return isinstance(node, Div) and grows(node.bottom)


@lru_cache(maxsize=1 << 12)
def divides_by_growth(node: Node) -> bool:
    if isinstance(node, Div) and grows(node.bottom):
        return True
    if isinstance(node, Mul | Hadamard) and sum(map(grows, node.args)) > 1:
        # One factor's exponential may cancel against a divisor deep inside another.
        return any(map(_is_growing_divisor, nodes.walk(node)))
    return isinstance(node, Mul | Hadamard | Div | Neg | Transpose | Diag) and any(
        map(divides_by_growth, node.args)
    )
