"""What an objective's domain says of its variables."""

from __future__ import annotations

from collections.abc import Sequence

from derive.algebra import canonical as c
from derive.calculus.problem import Problem
from derive.check.checker import Checker
from derive.core import indices, nodes
from derive.core.indices import Entry
from derive.core.nodes import ONE, ZERO, Apply, Node, Reduce, Relation, Sym

SETS = ("probability", "orthonormal")  # assumptions that are constraints on a variable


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


def implied(variable: Sym, assumption: str | None, stated: Sequence[Relation]) -> list[Relation]:
    """The constraints that one of `SETS` stands for, but for an equation that the `stated` ones imply."""
    running = [indices.fresh_index(dim, variable, wishes="k j") for dim in variable.shape[:-2]]
    array = indices.entry(variable, *running)
    if assumption == "orthonormal":
        equation, bounds = Relation("=", array.T * array, nodes.eye(array.shape[1])), []
    else:
        totals = Reduce("sum", array) if 1 in array.shape else array * nodes.Ones(array.shape[1])
        equation, bounds = Relation("=", totals, ONE), [Relation(">=", array, ZERO)]
    own = [each for each in stated if each.sign == "=" and each.symbols == {variable}]
    repeated = (
        own
        and Checker(variable, given=own).equal(ZERO, indices.closed(equation.left - equation.right)).passed
    )
    return bounds if repeated else [equation, *bounds]
