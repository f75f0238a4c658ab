"""The functions that choose between their operands."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import sympy

from derive.core import nodes
from derive.core.nodes import ZERO, Apply, Combine, Node, hadamard
from derive.operations.arithmetic import U, V, total
from derive.operations.operation import Adjoint, Inward, Operation, Rule, Varies


def where(condition: Node, chosen: Node, otherwise: Node) -> Node:
    whole = Combine("where", condition, chosen, otherwise)
    return nodes.zero(whole.shape) if nodes.is_zero(chosen) and nodes.is_zero(otherwise) else whole


def _selected(lead: Callable[[Node, Node], Node]) -> Callable[..., Node]:
    """The differential of the operand that is chosen, which is u where `lead(u, v)` is positive."""

    def formula(d: Inward, u: Node, v: Node) -> Node:
        u, v = (v, u) if nodes.is_zero(d(u)) else (u, v)
        chosen = Apply("step", lead(u, v))
        return hadamard(chosen, d(u)) + hadamard(nodes.ONE - chosen, d(v))

    return formula


def _gap(width: Node, u: Node, v: Node) -> Node:
    return Apply("sqrt", (u - v) ** 2 + width**2)


def _branches(d: Inward, condition: Node, u: Node, v: Node) -> Node:
    return where(condition, *(ZERO if nodes.is_zero(moved) else moved for moved in (d(u), d(v))))


def _branch_adjoint(linear: Varies, condition: Node, u: Node, v: Node) -> Iterator[Adjoint]:
    if linear(u):
        yield Adjoint("cases", u, lambda g: _fitted(where(condition, g, ZERO), u))
    if linear(v):
        yield Adjoint("cases", v, lambda g: _fitted(where(condition, ZERO, g), v))


def _fitted(g: Node, branch: Node) -> Node:
    return total(g) if branch.scalar else g


def _piecewise(condition: Any, u: Any, v: Any) -> Any:
    return sympy.piecewise_fold(condition * u + (1 - condition) * v)


PIECEWISE = (
    Operation(
        name="max",
        node=Combine,
        arity=2,
        exact=lambda mp, u, v: max(u, v),
        symbolic=sympy.Max,
        definition=lambda u, v: v + Apply("relu", u - v),
        rules=(Rule("larger", _selected(lambda u, v: u - v), sample=Combine("max", U, V)),),
        kink=lambda u, v: u - v,
        rounded=lambda width, u, v: (u + v + _gap(width, u, v)) / 2,
        increasing=True,
        curvature=1,
        latex=r"\max",
        aliases=("maximum",),
        numpy="np.maximum",
    ),
    Operation(
        name="min",
        node=Combine,
        arity=2,
        exact=lambda mp, u, v: min(u, v),
        symbolic=sympy.Min,
        definition=lambda u, v: v - Apply("relu", v - u),
        rules=(Rule("smaller", _selected(lambda u, v: v - u), sample=Combine("min", U, V)),),
        kink=lambda u, v: u - v,
        rounded=lambda width, u, v: (u + v - _gap(width, u, v)) / 2,
        increasing=True,
        curvature=-1,
        latex=r"\min",
        aliases=("minimum",),
        numpy="np.minimum",
    ),
    # The branch that is not taken needs no value. Its kinks are those of the relations in its condition.
    Operation(
        name="where",
        node=Combine,
        arity=3,
        exact=lambda mp, condition, u, v: u if condition else v,
        symbolic=_piecewise,
        rules=(Rule("branches", _branches),),
        adjoint=_branch_adjoint,
        numpy="np.where",
        rounded=lambda width, share, u, v: hadamard(share, u) + hadamard(1 - share, v),
    ),
)
