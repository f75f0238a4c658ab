"""What an objective's domain says of its variables."""

from __future__ import annotations

from derive.algebra import canonical as c
from derive.calculus.problem import Problem
from derive.core import nodes
from derive.core.indices import Entry
from derive.core.nodes import Apply, Node, Sym


def positive_variables(problem: Problem) -> dict[Node, Node]:
    """A positive symbol for each variable that has a logarithm taken of it."""
    whole = c.canonical(problem.expression)
    logged = {
        c.chain([*c.split(n.arg).scalars, *c.split(n.arg).word]) for n in nodes.walk(whole) if _is_log(n)
    }
    arrays = {node.arg if isinstance(node, Entry) and _is_general(node) else node for node in logged}
    return {
        v: Sym(v.name, v.shape, "positive") for v in problem.variables if v in arrays and not v.assumption
    }


def _is_log(node: Node) -> bool:
    return isinstance(node, Apply) and node.name == "log" and c.split(node.arg).coefficient > 0


def _is_general(member: Entry) -> bool:
    return len(member.indices) == len(member.subscripts)
