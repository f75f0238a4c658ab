"""Where an expression changes its formula, and where its domain ends."""

from __future__ import annotations

from collections.abc import Iterator

from derive.core.nodes import Apply, Node, Num, Power, Relation, walk
from derive.operations.table import said


def edges(*roots: Node) -> Iterator[Node]:
    """The arguments at whose zeros the domain of something in `roots` ends."""
    for node in walk(*roots):
        if isinstance(domain := said(node, "domain"), Relation):
            yield domain.left - domain.right
        elif isinstance(node, Power) and not (
            isinstance(node.exponent, Num) and node.exponent.value % 1 == 0
        ):
            yield node.base


def kinks(*roots: Node) -> Iterator[Node]:
    """The arguments at whose zeros something in `roots` changes its formula.

    One inside a sum has free indices, and stands for all its values.
    """
    for node in walk(*roots):
        match node:
            case Apply("sqrt", Power(argument, _)) | Power(Power(argument, _), _):
                yield argument
            case _ if (kink := said(node, "kink")) is not None and (kink.symbols or not kink.indices):
                yield kink


def marks(node: Node) -> list[float]:
    """Its constants, near which its borders are likely to lie."""
    return [float(n.value) for n in walk(node) if isinstance(n, Num) and 1e-99 < n.value < 1e99]
