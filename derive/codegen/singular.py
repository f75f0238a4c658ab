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


def marked(results: Sequence[Node]) -> list[Node]:
    parts = list(nodes.walk(*results))
    matrices = [x.arg for node in parts for x in _factors(node) if isinstance(x, Reduce) and x.name == "det"]
    spellings: dict[Node, Node] = {}
    for matrix in reversed(matrices):
        form = c.canonical(matrix)
        spellings |= {c.transpose(form): Lifted(matrix).T, form: Lifted(matrix)}
    if not spellings or not any(isinstance(x, Inverse) and c.canonical(x.arg) in spellings for x in parts):
        return list(results)

    def rule(node: Node, args: list[Node]) -> Node:
        if isinstance(node, Inverse) or (isinstance(node, Reduce) and node.name == "det"):
            return node.func(spellings.get(c.canonical(node.arg), args[0]))
        return node.func(*args)

    return [nodes.rewrite(result, rule) for result in results]
