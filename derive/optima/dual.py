"""The Lagrange dual: the Lagrangian at its optimum over the variables, as a function of the multipliers."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from derive.algebra import canonical as c
from derive.algebra.signs import is_nonnegative
from derive.calculus.problem import (
    Writer,
)
from derive.core import nodes
from derive.core.nodes import ZERO, Named, Node, Relation, Sym
from derive.derivation import Derivation
from derive.message import Math, Message
from derive.operations import said
from derive.optima.constraints import Lagrangian
from derive.optima.dual_constraints import bounded_in, chained, without_slacks
from derive.optima.dual_function import dual_function, value_lines
from derive.optima.elimination import Branch, Elimination
from derive.optima.evaluation import evaluated
from derive.optima.nature import inner_shape
from derive.optima.system import Root, System, put_in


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
    if any(
        root.unknown.assumption == "positive" and not is_nonnegative(c.canonical(root.value))
        for root in roots
    ):
        return None  # for some multipliers the optimum is at the edge, where this formula does not hold
    flat = [bounded_in(system, lagrangian, each) for each in linear]
    value = dual_function(system, [each.source for each in linear], roots, start.equations)
    named = Named(nodes.fresh_name("g q h", problem.taken), value)
    given = (
        *(root.definition for root in roots),
        *(relation for relation, _ in flat if relation.sign == "="),
    )
    edge = [
        Relation("=", each.source, nodes.zero(each.source.shape)) for each in linear if each.source.assumption
    ]
    lines = [*end.lines, *(line for _, own in flat for line in own)]
    lines += value_lines(system, named, roots, linear, given, edge)
    signs = [Relation(">=", each.member, ZERO) for each in lagrangian.inequalities]
    relations, eliminated = without_slacks(system, lagrangian, [r for r, _ in flat], signs, value)
    multipliers = [
        m for m in lagrangian.multipliers if any(m in each.symbols for each in (value, *relations))
    ]
    if not multipliers:
        return None

    writer = Writer(problem)
    writer.defined.add(named.name)
    lagrangian.define(writer)
    system.write(writer, [*lines, *eliminated])
    constraints = chained(system, relations)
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
