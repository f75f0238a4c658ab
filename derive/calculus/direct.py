"""Derivatives in one checked step, for code that nobody reads."""

from __future__ import annotations

from derive.algebra import canonical as c
from derive.algebra.simplify import Simplifier
from derive.calculus.differential import differential, per_unit
from derive.calculus.hessian import directions
from derive.calculus.problem import Problem
from derive.core import nodes
from derive.core.nodes import Node
from derive.derivation import DerivationError


def partials(problem: Problem, value: Node) -> list[Node] | None:
    """The derivative by each variable, all scalars; None if they cannot be checked."""
    deltas, recognise = list(map(nodes.delta, problem.variables)), Simplifier().recognise
    found = [problem.present(recognise(per_unit(differential(value, v), v))) for v in problem.variables]
    whole = nodes.plus(*(partial * dv for partial, dv in zip(found, deltas, strict=True)))
    return found if holds(problem, nodes.D(problem.expression, *problem.variables), whole) else None


def by_scalar(problem: Problem, node: Node, variable: nodes.Sym) -> Node | None:
    """The derivative of `node` by a scalar variable; None if it cannot be checked."""
    found = problem.present(Simplifier().recognise(per_unit(differential(node, variable), variable)))
    return found if holds(problem, nodes.D(node, variable), found * nodes.delta(variable)) else None


def slope(problem: Problem, node: Node) -> Node | None:
    """The Jacobian of `node` times the `directions`, in one checked step; None if it cannot be checked."""
    moved = c.canonical(differential(node, *problem.variables))
    if not holds(problem, nodes.D(node, *problem.variables), moved):
        return None
    return problem.present(c.substitute(moved, {nodes.delta(v): u for v, u in directions(problem).items()}))


def holds(problem: Problem, left: Node, right: Node) -> bool:
    check = problem.checker.equal(left, right)
    if check.status == "failed":
        raise DerivationError(f"No code was generated, because this line failed its check: {left} = {right}")
    return check.passed
