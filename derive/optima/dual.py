"""The Lagrange dual: the Lagrangian at its optimum over the variables, as a function of the multipliers."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

from derive.algebra import canonical as c
from derive.algebra.factoring import content, expand
from derive.algebra.sums import renamed
from derive.calculus.isolate import over
from derive.calculus.problem import (
    AT_MOST,
    EMPTY,
    EQUALS,
    IMPLIES,
    Claim,
    Writer,
    formula,
    sentences,
)
from derive.core import indices, nodes
from derive.core.indices import SumOver
from derive.core.nodes import HALF, MIRRORED, ZERO, Named, Node, Num, Relation, Sym
from derive.derivation import Derivation
from derive.message import Math, Message
from derive.notation.latex import math
from derive.notation.text import text
from derive.operations import said
from derive.optima.constraints import Lagrangian
from derive.optima.elimination import Branch, Elimination
from derive.optima.evaluation import evaluated
from derive.optima.isolating import Isolator
from derive.optima.nature import inner_shape
from derive.optima.rearranging import is_mostly_negative
from derive.optima.system import Equation, Line, Root, System, put_in


@dataclass(frozen=True, repr=False)
class Dual(Derivation):
    """`objective` is the dual problem with its constraints, to be maximised if `maximize`.

    `primal` has a formula in the multipliers for each variable that has one.
    """

    objective: Any = None
    maximize: bool = True
    constraints: tuple[Math, ...] = ()
    primal: Mapping[Sym, Node] = field(default_factory=dict)
    context: tuple[Node, ...] = ()

    def evaluate(self, /, **arrays: Any) -> dict[str, Any]:
        """Those variables by name, from the data and the dual's solution."""
        values = evaluated(list(self.primal.values()), self.context, arrays)
        return {variable.name: value for variable, value in zip(self.primal, values, strict=True)}


Build = Callable[[Node, Sequence[Sym], Sequence[Relation], str], Any]


def dual(lagrangian: Lagrangian, build: Build) -> Dual | None:
    """`build` makes an objective from an expression, its variables, its constraints and its name."""
    problem = lagrangian.problem
    system = System(problem, (*problem.variables, *lagrangian.multipliers))
    equations = [system.vanishing(lagrangian.gradient(v), v) for v in problem.variables]
    linear = [
        each
        for each in equations
        if each.form.symbols.isdisjoint(problem.variables) and not _is_kinked(problem.expression, each.source)
    ]
    curved = tuple(each.source for each in equations if each not in linear)
    shape = inner_shape(lagrangian, curved) if curved else None
    if curved and shape is None:
        return None
    start = Branch(tuple(each for each in equations if each not in linear), curved)
    end, *others = Elimination(system, curved).solve(start)
    if others or not end.solved or end.eigenproblem:
        return None
    roots = _resolved(system, end.roots)
    flat = [_flat(system, lagrangian, each) for each in linear]
    value = _value(system, [each.source for each in linear], roots, start.equations)
    named = Named(nodes.fresh_name("g q h", problem.taken), value)
    given = (
        *(root.definition for root in roots),
        *(relation for relation, _ in flat if relation.sign == "="),
    )
    edge = [
        Relation("=", each.source, nodes.zero(each.source.shape)) for each in linear if each.source.assumption
    ]
    lines = [*end.lines, *(line for _, own in flat for line in own)]
    lines += _value_lines(system, named, roots, linear, given, edge)
    signs = [Relation(">=", each.member, ZERO) for each in lagrangian.inequalities]
    relations, eliminated = _without_slacks(system, lagrangian, [r for r, _ in flat], signs, value)
    multipliers = [
        m for m in lagrangian.multipliers if any(m in each.symbols for each in (value, *relations))
    ]
    if not multipliers:
        return None

    writer = Writer(problem)
    writer.defined.add(named.name)
    lagrangian.define(writer)
    system.write(writer, [*lines, *eliminated])
    constraints = _chained(system, relations)
    notes = [note for root in end.roots for note in root.notes]
    notes += [Message("optima.dual-needs", assumptions=shape.clauses)] if shape and shape.clauses else []
    notes.append(Message("optima.duality-max" if lagrangian.maximize else "optima.duality-min"))
    shown = lines[-1].pieces[-1]
    assert isinstance(shown, Node)
    done = writer.finish(Message("optima.dual"), named, shown, notes)
    show = problem.definitions.show
    relations = [Relation(each.sign, *map(show, each.args)) for each in relations]
    primal = {root.unknown: show(root.array) for root in roots}
    objective = build(problem.result(value), multipliers, relations, named.name)
    context = (*primal.values(), show(value), *relations)
    found = Dual(
        **vars(done),
        objective=objective,
        maximize=not lagrangian.maximize,
        constraints=constraints,
        primal=primal,
        context=context,
    )
    return found if found.verified or found.failed else None


def _is_kinked(expression: Node, variable: Sym) -> bool:
    return any(variable in node.symbols and said(node, "kink") is not None for node in nodes.walk(expression))


def _resolved(system: System, roots: Sequence[Root]) -> list[Root]:
    """Each in the multipliers alone."""
    done = list(roots)
    for _ in roots[1:]:
        done = [
            replace(root, value=system.shown(c.canonical(whole)))
            if (whole := put_in(root.value, done)) is not root.value
            else root
            for root in done
        ]
    return done


def _balanced(system: System, form: Node, sign: str, multipliers: Sequence[Sym]) -> tuple[Relation, Node]:
    """`form` set against 0, with the multipliers on the left. Also the number by which it was multiplied."""
    number = 1 / c.split(content(form)[0]).coefficient
    left = c.add(nodes.zero(form.shape), *(t for t in c.terms(form) if not t.symbols.isdisjoint(multipliers)))
    if is_mostly_negative(left):
        number, sign = -number, MIRRORED[sign]
    sides = (c.scale(number, side) for side in (left, c.subtract(left, form)))
    shown = [
        system.problem.present(side if k == 0 else c.uniform(side) or side) for k, side in enumerate(sides)
    ]
    return Relation(sign, *shown), nodes.number(number)


def _flat(system: System, lagrangian: Lagrangian, equation: Equation) -> tuple[Relation, list[Line]]:
    """A variable that enters linearly runs off unless its factor is 0, or holds a positive one at 0."""
    sign = "=" if equation.source.assumption != "positive" else "<=" if lagrangian.maximize else ">="
    relation, number = _balanced(system, expand(equation.form), sign, lagrangian.multipliers)
    (line,) = equation.lines
    key = "optima.linear-in" if sign == "=" else "optima.linear-in-positive"
    reason = Message(key, name=system.math(equation.source), label=math(system.problem.named))
    claim = Claim((equation.left * number, nodes.spread(relation.left - relation.right, equation.left.shape)))
    pieces = (EQUALS, equation.left, IMPLIES, relation)
    letters = {old.dim: old for each in lagrangian.constraints for old in each.running}
    own = indices.free(relation)
    if len(own) == 1 and own[0].dim in letters:
        relation = Relation(
            relation.sign, *(indices.put(side, {own[0]: letters[own[0].dim]}) for side in relation.args)
        )
    return relation, [Line(reason, line.lead, pieces, (*line.claims, claim))]


def _value(
    system: System, linear: Sequence[Sym], roots: Sequence[Root], equations: Sequence[Equation]
) -> Node:
    """A quadratic is, at its optimum x, its value at 0 plus half its gradient at 0 times x."""
    whole = system.hidden(system.problem.expression)
    zeros: dict[Node, Node] = {v: nodes.zero(v.shape) for v in (*linear, *(root.unknown for root in roots))}
    direct = put_in(nodes.replace(whole, {v: zeros[v] for v in linear}), roots)
    options = [direct]
    if roots and all(root.system for root in roots):
        arrays = {root.unknown: root.array for root in roots}
        products = (
            over(
                own := indices.free(each.left),
                nodes.inner(nodes.replace(each.left, zeros), indices.entry(arrays[each.source], *own)),
            )
            for each in equations
        )
        quadratic = nodes.plus(nodes.replace(whole, zeros), *(HALF * half for half in products))
        show = system.problem.definitions.show
        options = (
            [quadratic]
            if system.checker((), [direct]).equal(show(direct), show(quadratic)).passed
            else options
        )
    return system.shown(c.canonical(options[0]))


def _value_lines(
    system: System,
    named: Named,
    roots: Sequence[Root],
    linear: Sequence[Equation],
    given: tuple[Relation, ...],
    edge: Sequence[Relation],
) -> list[Line]:
    reasons = [Message("optima.put-in", name=[system.math(root.target) for root in roots])] if roots else []
    reasons += (
        [Message("optima.terms-vanish", names=[system.math(each.source) for each in linear])]
        if linear
        else []
    )
    there = nodes.replace(system.problem.expression, {each.left: each.right for each in edge})
    lines = [Line(sentences(*reasons), named, (EQUALS, named.arg), (Claim((there, named.arg)),), given)]
    if (double := _double_sums(system, named.arg)) is not None:
        lines.append(
            Line(Message("optima.double-sum"), EMPTY, (EQUALS, double), (Claim((named.arg, double)),))
        )
    return lines


def _double_sums(system: System, value: Node) -> Node | None:
    """The inner product of two sums, as a sum over pairs."""
    form, present, pairs = c.canonical(value), system.problem.present, {}
    for part in filter(c.is_closed, nodes.walk(form)):
        first, *middle, last = part.args
        if (
            isinstance(first, SumOver)
            and isinstance(last, SumOver)
            and not (first.conditions or last.conditions or part.indices)
        ):
            i = next(
                (own for own in present.letters if own.dim == first.index.dim),
                indices.fresh_index(first.index, value),
            ).but(limits=False)
            j = indices.fresh_index(last.index, system.problem.expression, i, wishes="j k l")
            body = c.product(renamed(first.arg, first.index, i), *middle, renamed(last.arg, last.index, j))
            pairs[part] = SumOver(i, SumOver(j, _by_family(system, body)))
    symbols: dict[Node, Node] = {part: Sym(f"pair {k}") for k, part in enumerate(pairs)}
    shown = present(c.substitute(form, symbols))
    return nodes.replace(shown, {symbols[part]: pair for part, pair in pairs.items()}) if pairs else None


def _by_family(system: System, term: Node) -> Node:
    """With the two members of each family side by side, the multipliers' first and the inner product last."""
    coefficient, scalars, _ = c.split(term)
    factors = map(system.problem.present, (Num(coefficient), *scalars))
    ordered = sorted(factors, key=lambda f: (f.symbols.isdisjoint(system.unknowns), len(f.indices), text(f)))
    return reduce(Node.__mul__, ordered)


def _without_slacks(
    system: System, lagrangian: Lagrangian, flat: list[Relation], signs: list[Relation], value: Node
) -> tuple[list[Relation], list[Line]]:
    """A multiplier that only one equation holds turns that equation into an inequality."""
    lines = []
    for each in reversed(lagrangian.inequalities):
        slack, holding = each.multiplier, [r for r in flat if each.multiplier in r.symbols]
        if slack in value.symbols or len(holding) != 1 or holding[0].sign != "=":
            continue
        isolator = Isolator(system, Equation(holding[0].left, holding[0].right, slack), slack, [slack])
        found = isolator.linear() if isolator.possible else None
        root = found.roots[0][0] if found else None
        if root is None or root.system[0].symbols or root.value.symbols.isdisjoint(lagrangian.multipliers):
            continue
        relation, number = _balanced(system, expand(c.canonical(root.value)), ">=", lagrangian.multipliers)
        claim = Claim((root.target * number, nodes.spread(relation.left - relation.right, root.target.shape)))
        reason = Message("optima.slack", name=system.math(root.target), value=system.math(root.value))
        lines.append(
            Line(
                reason,
                EMPTY,
                (relation,),
                (claim, Claim((nodes.zero(root.target.shape), isolator.equation.residual))),
                (root.definition,),
            )
        )
        flat = [r for r in flat if r is not holding[0]]
        signs = [*(r for r in signs if slack not in r.symbols), relation]
    return [*signs, *flat], lines


def _chained(system: System, relations: Sequence[Relation]) -> tuple[Math, ...]:
    """With a lower and an upper bound on one thing as one chain."""
    upper = {each.left: each.right for each in relations if each.sign == "<="}
    lower = {each.left for each in relations if each.sign == ">="}
    return tuple(
        formula(each.right, AT_MOST, each.left, AT_MOST, system.math(upper[each.left]))
        if each.sign == ">=" and each.left in upper
        else system.math(each)
        for each in relations
        if each.sign != "<=" or each.left not in lower
    )
