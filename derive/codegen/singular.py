"""The derivatives of det(A) hold inv(A), yet have a value where A is singular.

Such a matrix is marked here. Careful code moves it off its null space in a circle of complex directions, and
`support.around_singularity` takes the mean of the results, which is their value at the centre.
"""

from __future__ import annotations

from collections.abc import Sequence

from derive.algebra import canonical as c
from derive.core import nodes
from derive.core.nodes import Div, Hadamard, Inverse, Mul, Node, Power, Reduce, Sym, Unary

TURN = Sym(
    "turn", assumption="of the circle"
)  # the direction; its assumption keeps it apart from users' names


class Lifted(Unary):
    """A matrix whose determinant multiplies its inverse."""

    def _shape(self) -> nodes.Shape:
        return self.arg.shape


def _factors(node: Node) -> tuple[Node, ...]:
    if isinstance(node, Power):
        return node.args[: (nodes.rational(node.exponent) or 0) >= 1]
    return node.args if isinstance(node, Mul | Hadamard) else node.args[: isinstance(node, Div)]


def _scaled(matrix: Node) -> tuple[Node, Node]:
    """A scalar, and the canonical matrix that it multiplies."""
    coefficient, scalars, word = c.factored(c.canonical(matrix))
    return c.join(coefficient, scalars, ()), c.chain(word)


def marked(results: Sequence[Node]) -> list[Node]:
    parts = list(nodes.walk(*results))
    matrices = [x.arg for node in parts for x in _factors(node) if isinstance(x, Reduce) and x.name == "det"]
    spellings: dict[Node, Node] = {}
    for _, core in map(_scaled, reversed(matrices)):
        spellings |= {c.transpose(core): Lifted(core).T, core: Lifted(core)}
    if not spellings or not any(isinstance(x, Inverse) and _scaled(x.arg)[1] in spellings for x in parts):
        return list(results)

    def rule(node: Node, args: list[Node]) -> Node:
        if isinstance(node, Inverse) or (isinstance(node, Reduce) and node.name == "det"):
            factor, core = _scaled(node.arg)
            return node.func(factor * spellings[core] if core in spellings else args[0])
        return node.func(*args)

    return [nodes.rewrite(result, rule) for result in results]
