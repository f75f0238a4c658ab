"""An objective's kinks, and a smooth stand-in for one with kinks or with variables that stay positive."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

from derive import Objective
from derive.algebra.canonical import canonical
from derive.codegen.program import Program
from derive.core import nodes
from derive.core.nodes import Apply, Named, Node, Power, Reduce, Sym
from derive.operations import call, record, said
from derive.operations.operation import operands
from numeric.solvers.formulas import objective_of

_BARRIERS = {
    "positive": lambda x: call("sum", Apply("log", x)),
    "positive-definite": lambda x: call("logdet", x),
}


@dataclass(frozen=True)
class Smoothed:
    """`objective` tends to the original as its `widths` and `barrier` go to 0.

    `sizes` computes, for each width, the mean size of the argument that it is to be small against.
    """

    objective: Objective
    widths: tuple[str, ...]
    sizes: Program
    barrier: str


def argument(node: Node) -> Node | None:
    """What is 0 where `node` has no derivative: in an entry, or for a norm, as a whole."""
    norm = isinstance(node, Reduce) and getattr(record(node), "rounded", None)
    return node.args[0] if norm else said(node, "kink")


def _is_norm(node: Node) -> bool:
    """Does it have a kink, and yet the sum of its operand's squares as its square?"""
    if argument(node) is None or len(node.args) > 1:
        return False
    u = Sym("u", node.args[0].shape)
    return canonical(node.func(u) ** 2) is canonical(Reduce("sum", u**2) if node.shape != u.shape else u**2)


def as_meant(expression: Node) -> Node:
    """With a squared norm or a squared abs spelled so that it shows no kink."""

    def rule(node: Node, args: list[Node]) -> Node:
        if isinstance(node, Power) and node.exponent is nodes.TWO and _is_norm(node.base):
            squares = args[0].args[0] ** 2
            return squares if squares.shape == node.shape else Reduce("sum", squares)
        return node.func(*args)

    return nodes.rewrite(expression, rule)


def in_matrix_form(objective: Objective) -> Node:
    """With its definitions written out, for reading its structure."""
    written = nodes.rewrite(
        objective.problem.expression,
        lambda node, args: args[node.args.index(node.arg)] if isinstance(node, Named) else node.func(*args),
    )
    return as_meant(written)


@lru_cache(maxsize=64)
def kinks(objective: Objective) -> tuple[Node, ...]:
    """The parts that have no derivative at some values of the variables."""
    parts = ((node, argument(node)) for node in nodes.walk(as_meant(objective.problem.expression)))
    return tuple(node for node, u in parts if u and not u.symbols.isdisjoint(objective.problem.variables))


@lru_cache(maxsize=32)
def smoothed(objective: Objective) -> Smoothed | None:
    """None if there is nothing to smooth."""
    problem, taken = objective.problem, set(objective.problem.taken)

    def fresh() -> Sym:
        taken.add(name := nodes.fresh_name("width", taken))
        return Sym(name)

    def rule(old: Node, args: list[Node]) -> Node:
        """A choice whose condition is rounded is rounded with it, and becomes a blend."""
        new, rounded = old.func(*args), getattr(record(old), "rounded", None)
        width = widths.get(old) or (widths.get(old.args[0]) if rounded and argument(old) is None else None)
        return rounded(width, *operands(new)) if rounded and width else new

    barrier, widths = fresh(), {kink: fresh() for kink in kinks(objective)}
    walls = [_BARRIERS[v.assumption](v) for v in problem.variables if v.assumption in _BARRIERS]
    if not (widths or walls):
        return None
    node = nodes.rewrite(as_meant(problem.expression), rule)
    sizes = [call("mean", Apply("abs", u)) for u in map(argument, widths) if u is not None]
    return Smoothed(
        objective_of(node - barrier * nodes.plus(*walls) if walls else node, problem.variables),
        tuple(width.name for width in widths.values()),
        Program(sizes, None, problem.variables),
        barrier.name,
    )
