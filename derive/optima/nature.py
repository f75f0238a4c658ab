"""Whether a stationary point is a minimum or a maximum, where the structure shows it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from derive.algebra import canonical as c
from derive.algebra.signs import sign_of
from derive.algebra.simplify import Simplifier
from derive.calculus.convexity import curvature_sign
from derive.calculus.curvature import on_domain
from derive.calculus.differential import differential, per_unit
from derive.calculus.problem import Problem
from derive.check.checker import Checker
from derive.conditions import stated
from derive.core import nodes
from derive.core.indices import Entry, Labels
from derive.core.nodes import ONE, Apply, Inverse, Node, Sym
from derive.message import Math, Message
from derive.notation.latex import math
from derive.optima.constraints import Lagrangian

Kind = Literal["minimum", "maximum"]
_KINDS: dict[int, Kind] = {1: "minimum", -1: "maximum"}
_MOST_CONDITIONS = 5


@dataclass(frozen=True)
class Shape:
    """1 for convex and -1 for concave, under the `conditions` on the data. `coordinates` say in what."""

    sign: int
    conditions: Mapping[str, str]
    coordinates: tuple[Node, ...]


@dataclass(frozen=True)
class Nature:
    kind: Kind
    argument: Message
    is_global: bool = True


def positive_variables(problem: Problem) -> dict[Node, Node]:
    """A positive symbol for each variable that has a logarithm taken of it, or whose sign does not matter."""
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


def shape_in(problem: Problem, variables: Sequence[Sym], inverses: bool = False) -> Shape | None:
    """In these variables, or with `inverses` in the inverse of the one, under as few conditions as it takes."""
    expression, coordinates = problem.expression, tuple[Node, ...](variables)
    if inverses:
        (variable,) = variables
        if variable.assumption not in ("positive", "positive-definite"):
            return None
        expression, coordinates = _inverted(expression, variable), (_inverse(variable, variable),)

    def sign(conditions: Mapping[Sym, str]) -> int | None:
        changes = {s: Sym(s.name, s.shape, kind) for s, kind in conditions.items()}
        changed = nodes.replace(expression, changes)
        return curvature_sign(replace(problem, expression=changed, variables=tuple(variables)))

    if (found := sign({})) is not None:
        return Shape(found, {}, coordinates)
    terms = [term for term in c.terms(c.canonical(expression)) if not term.symbols.isdisjoint(variables)]
    data = [s for s in problem.arrays if s not in problem.variables and any(s in t.symbols for t in terms)]
    data = [s for s in data if s.assumption in (None, "symmetric") and not isinstance(s, Labels)]
    for kind in ("positive", "binary") if len(data) <= _MOST_CONDITIONS else ():
        conditions = {s: "positive-definite" if _is_square(s) else kind for s in data}
        if not conditions or not (found := sign(conditions)):
            continue
        for symbol in data:
            fewer = {s: each for s, each in conditions.items() if s is not symbol}
            conditions = fewer if fewer and sign(fewer) == found else conditions
        return Shape(found, {s.name: each for s, each in conditions.items()}, coordinates)
    return None


def _is_square(symbol: Sym) -> bool:
    return not symbol.scalar and symbol.shape[-1] == symbol.shape[-2]


def _inverse(node: Node, variable: Sym) -> Node:
    return (
        Inverse(node)
        if variable.symmetric and len(node.shape) == 2
        else ONE / node
        if not variable.symmetric
        else node
    )


def _inverted(expression: Node, variable: Sym) -> Node:
    members = [n for n in nodes.walk(expression) if isinstance(n, Entry) and n.arg is variable]
    parts = members if len(variable.shape) > 2 or (members and not variable.symmetric) else []
    changed = nodes.replace(expression, {part: _inverse(part, variable) for part in (*parts, variable)})
    return c.canonical(changed)


def nature(
    problem: Problem, values: Mapping[Sym, Node], separately: bool, constrained: bool
) -> Nature | None:
    """`problem` is the Lagrangian, and `values` are complete formulas for its variables and multipliers.

    With `separately`, each variable's formula was found with those after it left free.
    """
    variables = [v for v in values if v in problem.variables]
    signed = positive_variables(problem) | _even(problem, values)
    for symbol, value in values.items():
        if symbol not in variables and (sign := sign_of(c.canonical(value))):
            signed[symbol] = Sym(symbol.name, symbol.shape, "positive") * sign
    own = tuple(v if not isinstance(new := signed.get(v, v), Sym) else new for v in variables)
    # A multiplier is no datum, so nothing may be assumed of it.
    fixed = (*own, *(s for s in values if s not in variables))
    argued = replace(problem, expression=nodes.replace(problem.expression, signed), variables=fixed)
    shapes = [shape_in(argued, own)]
    if shapes[0] is None and (separately or len(own) == 1):
        shapes = [
            (len(own) > 1 and shape_in(argued, [v])) or shape_in(argued, [v], inverses=True) for v in own
        ]
    found = [shape for shape in shapes if shape]
    if (
        len(found) == len(shapes)
        and len(signs := {shape.sign for shape in found}) == 1
        and (sign := signs.pop())
    ):
        conditions = {name: kind for shape in found for name, kind in shape.conditions.items()}
        if _is_extreme(problem, values, sign, conditions):
            return Nature(_KINDS[sign], _argument(problem, found, conditions, constrained))
    return _by_second_derivative(problem, values) if len(values) == 1 and variables[0].scalar else None


def _even(problem: Problem, values: Mapping[Sym, Node]) -> dict[Node, Node]:
    """A scalar whose sign makes no difference may be taken as positive."""
    whole = c.canonical(problem.expression)
    return {
        v: Sym(v.name, v.shape, "positive")
        for v in problem.variables
        if v in values and v.scalar and not v.assumption and not nodes.is_zero(values[v])
        if c.substitute(whole, {v: c.scale(-1, v)}) is whole
    }


def _is_extreme(
    problem: Problem, values: Mapping[Sym, Node], sign: int, conditions: Mapping[str, str]
) -> bool:
    """The argument is set against the numbers: no other point is better."""
    multipliers = {s: value for s, value in values.items() if s not in problem.variables}
    anywhere, there = (nodes.replace(problem.expression, changes) for changes in (multipliers, values))
    return Checker(anywhere, there, assume=conditions).nonnegative((anywhere - there) * sign).passed


def _argument(
    problem: Problem, shapes: Sequence[Shape], conditions: Mapping[str, str], constrained: bool
) -> Message:
    sign, names = shapes[0].sign, [math(each) for shape in shapes for each in shape.coordinates]
    key = "global-in-turn" if len(shapes) > 1 else "global-constrained" if constrained else "global"
    argument = Message(
        f"optima.{key}",
        name=Math(problem.label, math(problem.named).latex),
        shape=Message("optima.convex" if sign > 0 else "optima.concave"),
        names=names,
        kind=Message(f"optima.{_KINDS[sign]}"),
    )
    return (
        Message("optima.provided", assumptions=stated(conditions), argument=argument)
        if conditions
        else argument
    )


def _by_second_derivative(problem: Problem, values: Mapping[Sym, Node]) -> Nature | None:
    ((variable, value),) = values.items()
    second = whole = c.canonical(problem.expression)
    for _ in range(2):
        second = Simplifier(problem.expression)(per_unit(differential(second, variable), variable))
    there = Simplifier()(c.substitute(on_domain(second, whole), {variable: c.canonical(value)}))
    shown = nodes.replace(problem.present(second), values)
    sign = (
        sign_of(there)
        if there.symbols
        else next((s for s in (1, -1) if Checker(shown).nonnegative(shown * s).passed), 0)
    )
    if not sign or not Checker(shown).holds(nodes.Relation("!=", shown, nodes.ZERO)).passed:
        return None
    facts = {"point": math(nodes.Relation("=", variable, value)), "kind": Message(f"optima.{_KINDS[sign]}")}
    return Nature(
        _KINDS[sign],
        Message("optima.local", sign=Message("optima.positive" if sign > 0 else "optima.negative"), **facts),
        False,
    )


def inner_shape(lagrangian: Lagrangian, variables: Sequence[Sym]) -> Shape | None:
    """That of a Lagrangian for all multipliers that are allowed, if it suits the minimum or the maximum."""
    problem = lagrangian.problem
    signed = positive_variables(problem)
    signed |= {
        m: Sym(m.name, m.shape, "positive") for m in (each.multiplier for each in lagrangian.inequalities)
    }
    own = [s for v in variables if isinstance(s := signed.get(v, v), Sym)]
    fixed = (*own, *problem.variables, *lagrangian.multipliers)
    shape = shape_in(
        replace(problem, expression=nodes.replace(problem.expression, signed), variables=fixed), own
    )
    return shape if shape and shape.sign != (1 if lagrangian.maximize else -1) else None
