"""All the records, and what they say about a node."""

from __future__ import annotations

from derive.core import nodes
from derive.core.nodes import ONE, Apply, Call, Diag, Diagonal, Div, Inverse, Node
from derive.operations.arithmetic import ARITHMETIC
from derive.operations.elementwise import ELEMENTWISE, Function
from derive.operations.operation import Operation, operands
from derive.operations.piecewise import PIECEWISE
from derive.operations.ranges import RANGES
from derive.operations.reductions import REDUCTIONS
from derive.operations.rows import ALONG_ROWS

# The functions of the notation, by name.
OPERATIONS: dict[str, Operation] = {
    each.name: each for each in (*ELEMENTWISE, *PIECEWISE, *REDUCTIONS, *ALONG_ROWS)
}
FUNCTIONS: dict[str, Function] = {each.name: each for each in ELEMENTWISE if each.node is Apply}
OPERATORS: dict[type[Node], Operation] = {each.node: each for each in (*ARITHMETIC, *RANGES)}


def record(node: Node) -> Operation | None:
    """None for a leaf, a name or a derivative."""
    return OPERATIONS[node.name] if isinstance(node, Call) else OPERATORS.get(type(node))


def said(node: Node, field: str) -> Node | None:
    """Its `definition`, `domain`, `kink` or `logarithm`, if its record has one."""
    formula = getattr(record(node), field, None)
    return None if formula is None else formula(*operands(node))


def is_linear(node: Node) -> bool:
    """Is it a linear function of one operand?"""
    known = record(node)
    return node.linear or (known is not None and known.curvature == 0)


def call(name: str, *arguments: Node) -> Node:
    """The notation's function `name`. Of a scalar, one that is meant for arrays is what it comes to."""
    argument = arguments[-1]
    if name == "inv":
        return Div(ONE, argument) if argument.scalar else Inverse(argument)
    if name == "diag":
        rows, columns = argument.shape
        vector = argument if columns == 1 else argument.T
        return argument if argument.scalar else Diag(vector) if 1 in (rows, columns) else Diagonal(argument)
    known = OPERATIONS[name]
    if argument.scalar and not issubclass(known.node, nodes.Entrywise):
        as_scalar = {"logdet": "log", "norm1": "abs", "norm2": "abs"}
        whole = argument if known.total is None else nodes.number(known.total)
        return Apply(as_scalar[name], argument) if name in as_scalar else whole
    return known.node(name, *arguments)
