"""An objective simplified by its constraints: where W'W = I holds, W'W drops out of every product."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from derive.algebra import canonical as c
from derive.algebra.factoring import expand
from derive.algebra.present import plainly
from derive.algebra.signs import is_nonnegative
from derive.algebra.simplify import Simplifier, everywhere
from derive.calculus.problem import Problem
from derive.core.nodes import HALF, Mul, Node, Reduce, Relation


def reduced(problem: Problem, equations: Sequence[Relation]) -> Problem | None:
    """None unless a product of variables that a constraint fixes is a factor in the objective."""
    pairs = [tuple(map(c.canonical, each.args)) for each in equations if not each.indices]
    pairs = [
        (left, right) for left, right in pairs if _is_product(left, problem) and not problem.varies(right)
    ]
    if not pairs:
        return None
    form = start = expand(c.canonical(problem.expression))
    for left, right in pairs:
        form = everywhere(form, partial(_exchanged, left, right))
    if form is start or not problem.varies(form):
        return None
    return replace(problem, expression=problem.present(Simplifier(problem.expression)(form)))


def _is_product(form: Node, problem: Problem) -> bool:
    return (
        isinstance(form, Mul)
        and sum(problem.varies(arg) for arg in form.args) == 2
        and not any(arg.scalar for arg in form.args)
    )


def _exchanged(left: Node, right: Node, node: Node) -> Node | None:
    if node is left:
        return right
    traced = isinstance(node, Reduce) and node.name == "tr"
    inside = node.args[0] if traced else node
    if left.scalar or not isinstance(inside, Mul):
        return None
    for word in c.turns(inside.args) if traced else [inside.args]:
        for k in range(len(word)):
            if word[k : k + len(left.args)] == left.args:
                whole = c.product(*word[:k], right, *word[k + len(left.args) :])
                return c.trace(whole) if traced else whole
    return None


def squared(relation: Relation) -> Relation:
    """‖u‖ = r as ‖u‖² = r², which has no root in its gradient. Any other relation stays as it is."""
    if c.base_and_exponent(c.canonical(relation.left))[1] is not HALF or not is_nonnegative(
        c.canonical(relation.right)
    ):
        return relation
    return Relation(relation.sign, relation.left**2, plainly(c.canonical(relation.right**2)))
