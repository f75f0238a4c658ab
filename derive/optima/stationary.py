"""Where the gradients vanish and the constraints hold: a closed form, an eigenproblem, or else why not."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations

from derive.algebra import canonical as c
from derive.algebra.signs import definiteness, is_nonnegative
from derive.calculus.convexity import curvature_sign
from derive.calculus.problem import EQUALS, Claim
from derive.check.checker import Checker
from derive.core import indices, nodes
from derive.core.nodes import Node, Sym
from derive.message import Message
from derive.notation.latex import math
from derive.optima.attempt import Attempt
from derive.optima.constraints import Constraint, Lagrangian, with_multipliers
from derive.optima.domain import positive_variables
from derive.optima.quotients import rayleigh_quotient, with_unit_divisors
from derive.optima.reduction import reduced, squared
from derive.optima.solution import Point, Solution, Unsolved
from derive.optima.system import Line

_MOST_ACTIVE = 2  # scalar inequalities, each of which is tried as an equation too


def linear_system(lagrangian: Lagrangian, variable: Sym) -> Solution | None:
    """Only what takes no search: a quotient's eigenproblem, or a gradient that is linear as it stands."""
    if quotient := _quotient(lagrangian, variable):
        return quotient
    attempt = Attempt(lagrangian, [variable], linear=True)
    return _kept(attempt.solution(_title([variable], False))) if attempt.solved else None


def stationary_point(
    whole: Lagrangian, variables: tuple[Sym, ...], maximize: bool | None
) -> Solution | Unsolved:
    """The other variables are held fixed."""
    bearing = (each for each in whole.constraints if not each.gap.symbols.isdisjoint(variables))
    whole = whole.under([replace(each, relation=squared(each.relation)) for each in bearing])
    title, first = _title(variables, bool(whole.constraints)), None
    if not whole.constraints and len(variables) == 1 and (quotient := _quotient(whole, variables[0])):
        return replace(quotient, maximize=maximize)
    for attempt in _attempts(whole, variables):
        first = first or attempt
        active = attempt.lagrangian.constraints
        slack = [math(each.relation) for each in whole.inequalities if each not in active]
        notes = [Message("optima.inactive", constraints=slack)] if slack else []
        solution = (
            attempt.solution(title, notes, partial(_suits, whole, active, maximize), maximize)
            if attempt.solved
            else None
        )
        if solution is None and attempt.solved and not whole.inequalities:  # none is of the kind asked for
            solution = attempt.solution(title, notes, maximize=maximize)
        if solution := _kept(solution):
            objective = replace(whole.objective, variables=variables)
            return replace(solution, objective=objective, maximize=maximize)
    assert first is not None
    if whole.inequalities:
        return Attempt(whole, variables).unsolved(title, Message("optima.which-active"))
    return first.unsolved(title, Message("optima.no-point") if first.solved else None)


def _title(variables: Sequence[Sym], constrained: bool) -> Message:
    key = (
        "optima.under-constraints"
        if constrained
        else "optima.together"
        if len(variables) > 1
        else "steps.stationary"
    )
    return Message(key, name=list(map(math, variables)))


def _kept(solution: Solution | None) -> Solution | None:
    """A formula with no value at any point is no solution. One that fails its check is shown as failed."""
    return solution if solution and (solution.verified or solution.failed) else None


def _quotient(lagrangian: Lagrangian, variable: Sym) -> Solution | None:
    return _kept(rayleigh_quotient(lagrangian.problem, lagrangian.gradient(variable), variable))


def _attempts(whole: Lagrangian, variables: tuple[Sym, ...]) -> Iterator[Attempt]:
    objective, equations = whole.objective, [each for each in whole.constraints if each.is_equation]
    if not whole.constraints and (unit := with_unit_divisors(objective, variables)):
        numerator, relations = unit
        reason = Message("optima.scale-free", constraints=list(map(math, relations)))
        line = _restated(reason, objective.named, numerator.expression, relations)
        yield Attempt(
            whole.under(
                with_multipliers(relations, objective.expression, variables, objective.taken), numerator
            ),
            variables,
            [line],
        )
    relations = [each.relation for each in equations]
    if simpler := reduced(objective, relations):
        line = _restated(Message("optima.reduced"), objective.named, simpler.expression, relations)
        yield Attempt(whole.under(equations, simpler), variables, [line])
    scalar = [each for each in whole.inequalities if each.multiplier.scalar]
    scalar = scalar if len(scalar) <= _MOST_ACTIVE else []
    for active in (chosen for k in range(len(scalar) + 1) for chosen in combinations(scalar, k)):
        yield Attempt(
            whole.under([each for each in whole.constraints if each in (*equations, *active)]), variables
        )


def _restated(reason: Message, objective: Node, simpler: Node, given: Sequence[nodes.Relation]) -> Line:
    return Line(
        reason, objective, (EQUALS, simpler), (Claim((objective, simpler)),), tuple(given), (objective,)
    )


def _suits(whole: Lagrangian, active: Sequence[Constraint], maximize: bool | None, point: Point) -> bool:
    if whole.inequalities:
        return _obeys(whole, active, point, maximize)
    if point.nature is None:
        return True
    if maximize is None and whole.constraints:  # a convex objective is there to be minimised
        maximize = {1: False, -1: True}.get(curvature_sign(whole.objective) or 0)
    return maximize is None or (point.nature.kind == "maximum") == maximize


def _obeys(whole: Lagrangian, active: Sequence[Constraint], point: Point, maximize: bool | None) -> bool:
    """Does the form show, for all data, that the inequalities hold and no multiplier is negative?"""
    if eigen := point.eigenproblem:
        signed = [each.multiplier for each in whole.inequalities] == [eigen.value]
        return signed and whole.maximize and definiteness(c.canonical(eigen.a)) > 0
    wanted = {None: ("minimum", "maximum"), False: ("minimum",), True: ("maximum",)}[maximize]
    if any(not each.is_equation for each in active):  # its multiplier's sign is for one direction only
        wanted = ("maximum",) if whole.maximize else ("minimum",)
    if not (point.nature and point.nature.is_global and point.nature.kind in wanted):
        return False
    positive = positive_variables(whole.objective)
    for each in whole.inequalities:
        room = each.multiplier if each in active else -indices.opened(each.array)[1]
        there = nodes.replace(room, point.values)
        shown = any(is_nonnegative(c.canonical(form)) for form in (there, nodes.replace(room, positive)))
        constant = not (there.symbols or nodes.dimensions(there))
        if not (shown or (constant and Checker(there).nonnegative(there).passed)):
            return False
    return True
