"""A smooth stand-in for an objective with kinks or with variables that must stay positive."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

from derive import Objective
from derive.codegen.program import Program
from derive.core import nodes
from derive.core.nodes import Apply, Node, Power, Reduce, Sym
from derive.notation.text import text
from derive.operations import FUNCTIONS

_BARRIERS = {
    "positive": lambda x: Reduce("sum", Apply("log", x)),
    "positive-definite": lambda x: Reduce("logdet", x),
}


@dataclass(frozen=True)
class Smoothed:
    """`objective` tends to the original as its `widths` and `barrier` go to 0.

    `kinks` computes, for each width, the argument that it is to be small against.
    """

    objective: Objective
    widths: tuple[str, ...]
    kinks: Program
    barrier: str


def _as_meant(objective: Objective) -> Node:
    """With a squared norm or a squared abs spelled so that it shows no kink."""

    def rule(node: Node, args: list[Node]) -> Node:
        match node:
            case Power(Reduce("norm2"), nodes.TWO):
                return Reduce("sum", args[0].args[0] ** 2)
            case Power(Apply("abs"), nodes.TWO):
                return args[0].args[0] ** 2
        return node.func(*args)

    return nodes.rewrite(objective.problem.expression, rule)


def _is_kink(node: Node, objective: Objective) -> bool:
    kinked = isinstance(node, Apply) and FUNCTIONS[node.name].kink
    norm = isinstance(node, Reduce) and node.name in ("norm1", "norm2")
    return (kinked or norm) and not node.symbols.isdisjoint(objective.problem.variables)


@lru_cache(maxsize=32)
def kinks(objective: Objective) -> tuple[Node, ...]:
    """The parts that have no derivative where their argument is 0."""
    return tuple(node for node in nodes.walk(_as_meant(objective)) if _is_kink(node, objective))


def _rounded(name: str, u: Node, width: Node) -> Node:
    """|u| becomes √(u² + width²), and the others follow from it."""
    size = Apply("sqrt", (Reduce("sum", u**2) if name == "norm2" else u**2) + width**2)
    return {"relu": (u + size) / 2, "norm1": Reduce("sum", size)}.get(name, size)


@lru_cache(maxsize=32)
def smoothed(objective: Objective) -> Smoothed | None:
    """None if there is nothing to smooth, or if there is a jump, which has no slope to follow."""
    problem, taken = objective.problem, set(objective.problem.taken)

    def fresh() -> Sym:
        taken.add(name := nodes.fresh_name("width", taken))
        return Sym(name)

    barrier, widths = fresh(), {kink: fresh() for kink in kinks(objective)}
    walls = [_BARRIERS[v.assumption](v) for v in problem.variables if v.assumption in _BARRIERS]
    if not (widths or walls) or any(kink.name in ("sign", "step") for kink in widths):
        return None
    node = nodes.rewrite(
        _as_meant(objective),
        lambda old, args: _rounded(old.name, args[0], widths[old]) if old in widths else old.func(*args),
    )
    node = node - barrier * nodes.plus(*walls) if walls else node
    shapes = objective.shapes | {symbol.name: () for symbol in node.symbols - set(problem.arrays)}
    assume = {array.name: array.assumption for array in problem.arrays if array.assumption}
    return Smoothed(
        Objective(text(node), objective.wrt, shapes, assume),
        tuple(width.name for width in widths.values()),
        Program([kink.arg for kink in widths], None, problem.variables),
        barrier.name,
    )
