"""Whether a stationary point is a minimum or a maximum, where the structure shows it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from derive.algebra import canonical as c
from derive.algebra import identities
from derive.algebra.signs import sign_of
from derive.algebra.simplify import Simplifier, everywhere
from derive.calculus.convexity import curvature_sign
from derive.calculus.curvature import combined, on_domain
from derive.calculus.differential import differential, per_unit
from derive.calculus.problem import Problem
from derive.check.checker import Checker
from derive.conditions import stated
from derive.core import nodes
from derive.core.indices import Entry, Labels, ProductOver
from derive.core.nodes import ONE, D, Inverse, Node, Relation, Sym
from derive.message import Message
from derive.notation.latex import math
from derive.optima.constraints import Lagrangian
from derive.optima.domain import positive_variables
from derive.optima.rearranging import multiplied_out
from derive.optima.search import is_beaten

Kind = Literal["minimum", "maximum"]
_KINDS: dict[int, Kind] = {1: "minimum", -1: "maximum"}
_MOST_CONDITIONS = 5


@dataclass(frozen=True)
class Shape:
    """1 for convex and -1 for concave, under the `conditions` on the data. `coordinates` say in what."""

    sign: int
    conditions: Mapping[str, str]
    coordinates: tuple[Node, ...]
    positive: tuple[Node, ...] = ()  # formulas in the data

    @property
    def clauses(self) -> list[Message]:
        return [
            *stated(self.conditions),
            *(Message("steps.positive", name=math(each)) for each in self.positive),
        ]


@dataclass(frozen=True)
class Nature:
    kind: Kind
    argument: Message
    is_global: bool = True


def shape_in(problem: Problem, variables: Sequence[Sym], inverses: bool = False) -> Shape | None:
    """In these variables, or with `inverses` in the one's inverse, under as few conditions as it takes."""
    expression, coordinates = problem.expression, tuple[Node, ...](variables)
    if inverses:
        (variable,) = variables
        if variable.assumption not in ("positive", "positive-definite"):
            return None
        expression, coordinates = (
            _inverted(expression, variable),
            (_inverse(Sym(variable.name, variable.shape[-2:]), variable),),
        )

    terms = [term for term in c.terms(c.canonical(expression)) if not term.symbols.isdisjoint(variables)]
    expression = c.add(nodes.ZERO, *terms) if len(variables) < len(problem.variables) else expression

    def sign(conditions: Mapping[Sym, str]) -> int | None:
        changes = {s: Sym(s.name, s.shape, kind) for s, kind in conditions.items()}
        return _curvature(problem, nodes.replace(expression, changes), variables)

    if (found := sign({})) is not None:
        return Shape(found, {}, coordinates)
    data = [s for s in problem.arrays if s not in problem.variables and any(s in t.symbols for t in terms)]
    data = [s for s in data if s.assumption in (None, "symmetric") and not isinstance(s, Labels)]
    for kind in ("positive", "binary") if len(data) <= _MOST_CONDITIONS else ():
        conditions = {
            s: "positive-definite" if _is_square(s) else "positive" if s.scalar else kind for s in data
        }
        if not conditions or not (found := sign(conditions)):
            continue
        for symbol in data:
            fewer = {s: each for s, each in conditions.items() if s is not symbol}
            conditions = fewer if fewer and sign(fewer) == found else conditions
        return Shape(found, {s.name: each for s, each in conditions.items()}, coordinates)
    return _by_coefficients(problem, expression, variables, coordinates)


def _curvature(problem: Problem, expression: Node, variables: Sequence[Sym]) -> int | None:
    """The argument is slow where it fails, so a few points are looked at first."""
    if Checker(expression, points=3).takes_both_signs(D(D(expression, *variables), *variables), variables):
        return None
    return curvature_sign(replace(problem, expression=expression, variables=tuple(variables)))


def _by_coefficients(
    problem: Problem, expression: Node, variables: Sequence[Sym], coordinates: tuple[Node, ...]
) -> Shape | None:
    """Term by term, given the signs of the coefficients, as in k log p + (m - k) log(1 - p)."""
    known, open_terms = list[int | None](), []
    for term in c.terms(multiplied_out(c.canonical(expression), *variables)):
        coefficient, scalars, _ = c.split(term)
        unsigned = [s for s in scalars if s.symbols.isdisjoint(problem.variables) and not sign_of(s)]
        rest = c.join(coefficient, [s for s in scalars if s not in unsigned], ())
        own = 0 if rest.symbols.isdisjoint(variables) else _curvature(problem, rest, variables)
        if own and unsigned:
            open_terms.append((own, c.product(*unsigned)))
        else:
            known.append(own)
    if not open_terms or (sign := combined(known)) is None:
        return None
    # Where no term settles it, the shortest coefficient is taken to be positive.
    sign = sign or min(open_terms, key=lambda pair: pair[1].order)[0]
    return Shape(
        sign, {}, coordinates, tuple(problem.present(c.scale(own * sign, k)) for own, k in open_terms)
    )


def _is_square(symbol: Sym) -> bool:
    return not symbol.scalar and symbol.shape[-1] == symbol.shape[-2]


def _inverse(node: Node, variable: Sym) -> Node:
    return Inverse(node) if variable.symmetric else ONE / node


def _inverted(expression: Node, variable: Sym) -> Node:
    members = [n for n in nodes.walk(expression) if isinstance(n, Entry) and n.arg is variable]
    parts = [n for n in members if not (variable.symmetric and 1 in n.shape)] + [variable] * (
        len(variable.shape) == 2
    )
    changed = nodes.replace(expression, {part: _inverse(part, variable) for part in parts})
    return c.canonical(changed)


def nature(lagrangian: Lagrangian, solved: Sequence[Sym], values: Mapping[Sym, Node]) -> Nature | None:
    """`values` are complete formulas for the variables that were `solved` for, and for the multipliers."""
    problem = replace(lagrangian.problem, variables=tuple(solved))
    variables = [v for v in values if v in problem.variables]
    written = problem.expression
    if any(isinstance(node, ProductOver) for node in nodes.walk(written)):
        summed = everywhere(c.canonical(written), identities.logarithm_of_product)
        split = everywhere(summed, partial(identities.logarithms, positive=True))
        problem = replace(problem, expression=problem.present(Simplifier().recognise(split)))
    signed = positive_variables(problem) | _even(problem, values)
    for symbol, value in values.items():
        if symbol not in variables and (sign := sign_of(c.canonical(value))):
            signed[symbol] = Sym(symbol.name, symbol.shape, "positive") * sign
    own = tuple(v if not isinstance(new := signed.get(v, v), Sym) else new for v in variables)
    # A multiplier is no datum, so nothing may be assumed of it.
    fixed = (*own, *(s for s in values if s not in variables))
    argued = replace(problem, expression=nodes.replace(problem.expression, signed), variables=fixed)
    for shapes in _arguments(argued, own, written, variables, values):
        found = [shape for shape in shapes if shape]
        signs = {shape.sign for shape in found}
        if len(found) < len(shapes) or len(signs) > 1 or not (sign := signs.pop()):
            continue
        conditions = {name: kind for shape in found for name, kind in shape.conditions.items()}
        coordinates = tuple(each for shape in found for each in shape.coordinates)
        whole = Shape(
            sign, conditions, coordinates, tuple(each for shape in found for each in shape.positive)
        )
        if _is_extreme(lagrangian, variables, values, whole):
            key = "global-constrained" if lagrangian.constraints else "global"
            key = "global-in-turn" if len(found) > 1 else key
            return Nature(_KINDS[sign], _argument(f"optima.{key}", problem, whole))
    return _by_second_derivative(problem, values) if len(values) == 1 and variables[0].scalar else None


def _arguments(
    argued: Problem, own: Sequence[Sym], written: Node, variables: Sequence[Sym], values: Mapping[Sym, Node]
) -> Iterator[list[Shape | None]]:
    """The shape in each variable in turn, where that proves anything, and then in all of them together."""
    if order := _turns(written, variables, values):
        yield [_simplest(argued, own[variables.index(variable)]) for variable in order]
    if len(own) > 1:
        yield [shape_in(argued, own)]


def _turns(expression: Node, variables: Sequence[Sym], values: Mapping[Sym, Node]) -> list[Sym] | None:
    """An order in which each variable is stationary at its value whatever the later ones are.

    Convexity in each then lets any point be moved to the solution, a variable at a time, without a rise.
    """
    order, left = list[Sym](), list(variables)

    def is_next(variable: Sym) -> bool:
        settled = (s for s in values if s is variable or s not in left)
        given = [Relation("=", s, nodes.spread(values[s], s.shape)) for s in settled]
        return Checker(expression, given=given).equal(nodes.ZERO, D(expression, variable)).passed

    while len(left) > 1:
        if (variable := next(filter(is_next, left), None)) is None:
            return None
        order.append(variable)
        left.remove(variable)
    return [*order, *left]


def _even(problem: Problem, values: Mapping[Sym, Node]) -> dict[Node, Node]:
    """A scalar whose sign makes no difference may be taken as positive."""
    whole = c.canonical(problem.expression)
    return {
        v: Sym(v.name, v.shape, "positive")
        for v in problem.variables
        if v in values and v.scalar and not v.assumption and not nodes.is_zero(values[v])
        if c.substitute(whole, {v: c.scale(-1, v)}) is whole
    }


def _simplest(problem: Problem, variable: Sym) -> Shape | None:
    """In the variable or in its inverse, whichever takes fewer conditions."""
    direct = shape_in(problem, [variable])
    if direct and not direct.positive:
        return direct
    inverse = shape_in(problem, [variable], inverses=True)
    return inverse if inverse and not (direct and inverse.positive) else direct


def _is_extreme(
    lagrangian: Lagrangian, variables: Sequence[Sym], values: Mapping[Sym, Node], shape: Shape
) -> bool:
    """The argument is set against the numbers: no point is better, at random or after a search."""
    multipliers = {s: value for s, value in values.items() if s not in variables}
    anywhere, there = (nodes.replace(lagrangian.problem.expression, each) for each in (multipliers, values))
    given = [Relation(">", each, nodes.ZERO) for each in shape.positive]
    checker = Checker(anywhere, there, assume=shape.conditions, given=given)
    if not checker.nonnegative((anywhere - there) * shape.sign).passed:
        return False
    if (
        len(variables) == 1 and not lagrangian.constraints
    ):  # Convexity in it leaves no room for a better point.
        return True
    binding = [replace(each, relation=Relation("=", *each.relation.args)) for each in lagrangian.constraints]
    point, objective = {v: values[v] for v in variables}, lagrangian.objective.expression
    return not is_beaten(objective, binding, point, shape.sign < 0, assume=shape.conditions, given=given)


def _argument(key: str, problem: Problem, shape: Shape) -> Message:
    argument = Message(
        key,
        name=math(problem.named),
        shape=Message("optima.convex" if shape.sign > 0 else "optima.concave"),
        names=list(map(math, shape.coordinates)),
        kind=Message(f"optima.{_KINDS[shape.sign]}"),
    )
    return provided(shape, argument)


def provided(shape: Shape, argument: Message) -> Message:
    return (
        Message("optima.provided", assumptions=shape.clauses, argument=argument)
        if shape.clauses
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
