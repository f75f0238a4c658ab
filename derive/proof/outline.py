"""A line with a symbol for each bracket and function value that both its sides have.

Many lines move such parts about and never open them. An identity in the symbols holds for any value of them,
and has far fewer terms.
"""

from __future__ import annotations

from derive.core import nodes
from derive.core.nodes import Add, Apply, Div, Node, Num, Power, Size, Sym
from derive.operations import is_linear, record

_POLYNOMIAL = (Add, nodes.Neg, nodes.Mul, nodes.Hadamard, nodes.Transpose, nodes.Named)


def outlined(left: Node, right: Node) -> tuple[Node, Node] | None:
    """None if there is no such part, or if the line has a domain, a kink, an index or a derivative."""
    parts = list(nodes.walk(left, right))
    if not all(map(_is_smooth, parts)):
        return None
    shared = set(nodes.walk(left)).intersection(nodes.walk(right))
    symbols = {
        part: Sym(f" part {k}", part.shape)
        for k, part in enumerate(parts)
        if part in shared and isinstance(part, Add | Apply) and part.symbols
    }
    short = nodes.replace(left, symbols), nodes.replace(right, symbols)
    return short if symbols and short[0].symbols == short[1].symbols else None


def _is_smooth(node: Node) -> bool:
    """Has it a value and no kink wherever its operands have a value? Then it adds no condition to a proof."""
    match node:
        case Power(_, Num(value)):
            return value.denominator == 1 and value > 0
        case Div(_, bottom):
            return isinstance(bottom, Size) or bool(nodes.rational(bottom))
        case Apply():
            return (known := record(node)) is not None and not (known.domain or known.kink)
    return isinstance(node, _POLYNOMIAL) or is_linear(node) or not (node.args or node.indices)
