"""Claims about an optimum: a solution under constraints or with other variables, and a dual."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations, islice

from derive.check.checker import POINTS, Checker, combine
from derive.claims.judge import Judge, Misfit, Side, remarked
from derive.claims.solutions import Equation
from derive.core import indices, nodes
from derive.core.nodes import Node, Relation, Sym
from derive.message import Message
from derive.notation.latex import math
from derive.optima.eigenproblems import Eigenproblem
from derive.optima.optimisable import Optimisable
from derive.optima.search import is_beaten
from derive.optima.solution import Point, Solution
from derive.optima.system import symbols_of
from derive.verdict import Verdict


def solutions(objective: Optimisable, variables: Sequence[Sym], maximize: bool | None) -> Iterator[Solution]:
    """With the other variables held fixed, and then with all of them solved for.

    Under inequalities and with no direction, a maximum is sought only if no minimum is found.
    """
    bounded = any(not each.is_equation for each in objective.constraints)
    own = tuple(v.name for v in objective.problem.variables if v in variables)
    for names in dict.fromkeys([own, objective.wrt]):
        senses = (False, True) if bounded and maximize is None else (maximize,)
        found = (objective.stationary_point(names, maximize=sense) for sense in senses)
        yield from islice((each for each in found if each and each.verified), 1)


def _points(objective: Optimisable, variable: Sym, maximize: bool | None) -> Iterator[Point]:
    return (point for each in solutions(objective, [variable], maximize) for point in each.points)


def _judge(objective: Optimisable, variable: Sym, point: Point) -> Judge:
    others = [v for v in objective.problem.variables if v in point.values and v is not variable]
    given, value = [Relation("=", v, point.values[v]) for v in others], point.values[variable]
    there = nodes.replace(objective.problem.expression, {variable: value})
    return Judge(value, value, (), Checker(there, value, given=given))


def among_solutions(
    objective: Optimisable, claims: Mapping[Sym, Side], maximize: bool | None
) -> Verdict | None:
    """If all its parts equal one closed form that was derived and put back: right, if that is an optimum."""
    values = {s: claim for s, claim in claims.items() if isinstance(claim, Node) and s not in claim.symbols}
    if len(values) < len(claims):
        return None
    for solution in solutions(objective, list(values), maximize):
        for point in solution.points:
            if point.eigenproblem or not values.keys() <= point.values.keys():
                continue
            check = combine(*(_judge(objective, s, point).check(value) for s, value in values.items()))
            if check.passed:
                whole = {v: point.values[v] for v in objective.problem.variables if v in point.values}
                fault = _no_optimum(objective, solution, point, whole, maximize)
                right = Verdict(True, None, Message("optima.claim-solves", points=check.points))
                return replace(right if fault is None else fault, claim=math(next(iter(values.values()))))
    return None


def _no_optimum(
    objective: Optimisable,
    solution: Solution,
    point: Point,
    values: Mapping[Sym, Node],
    maximize: bool | None,
) -> Verdict | None:
    """With no direction, a problem under constraints is for a minimum, unless its only point is a maximum."""
    if not objective.constraints:
        return other_direction(objective, values, maximize)
    alone = len(solution.points) == 1 and solution.complete
    senses = [maximize] if maximize is not None else [False, True] if alone else [False]
    if point.nature and point.is_global:
        opposite = any(each.nature and each.nature.kind == "minimum" for each in solution.points)
        senses = [True] if maximize is None and not opposite and point.nature.kind == "maximum" else senses
        if (point.nature.kind == "maximum") in senses:
            return None
    elif not all(is_beaten(objective.problem.expression, objective.constraints, values, s) for s in senses):
        return None
    return Verdict(False, "other", Message("optima.claim-beaten", kind=_kind(maximize)))


def other_direction(
    objective: Optimisable, values: Mapping[Sym, Node], maximize: bool | None
) -> Verdict | None:
    """Without constraints, a stationary point is wrong only if it is not the local optimum asked for."""
    if maximize is None:
        return None
    expression = objective.problem.expression
    # Data of which nothing is assumed may turn the curvature over, so what was shown comes first.
    for solution in solutions(objective, list(values), maximize):
        for point in (each for each in solution.points if each.nature):
            if all(_judge(objective, s, point).check(value).passed for s, value in values.items()):
                if point.nature and (point.nature.kind == "maximum") == maximize:
                    return None
                return Verdict(False, "other", Message("optima.claim-beaten", kind=_kind(maximize)))
    if not is_beaten(expression, (), values, maximize, nearby=True):
        return None
    return Verdict(False, "other", Message("optima.claim-beaten", kind=_kind(maximize)))


def _kind(maximize: bool | None) -> Message:
    return Message("optima.maximum" if maximize else "optima.minimum")


def unlisted(objective: Optimisable, values: Mapping[Sym, Node], maximize: bool | None) -> Verdict | None:
    """On a claim under constraints that is none of the derived points, where those do not settle it."""
    if (broken := infeasible(objective, values)) is not None:
        return broken
    expression, variables = objective.problem.expression, objective.problem.variables
    found = list(solutions(objective, list(values), maximize))
    first = found[-1].points[0] if found else None
    sense = (
        maximize if maximize is not None else bool(first and first.nature and first.nature.kind == "maximum")
    )
    own = {v: value for v, value in values.items() if v in variables}
    if is_beaten(expression, objective.constraints, own, sense):
        return Verdict(False, "other", Message("optima.claim-bettered", kind=_kind(sense)))
    if first and not first.eigenproblem and found[-1].complete:
        return None
    if first and first.is_global and len(own) == len(values) == len(variables):
        there, here = (nodes.replace(expression, each) for each in (first.values, own))
        if not (check := Checker(there, here).equal(there, here)).passed:
            return None
        return Verdict(True, None, Message("optima.claim-ties", points=check.points))
    return None if first and first.is_global else Verdict(None, None, Message("optima.claim-undecided"))


def constrained_solution(
    objective: Optimisable, variable: Sym, claim: Side, maximize: bool | None
) -> Verdict:
    """One that holds a multiplier need only make the Lagrangian stationary."""
    multipliers = [each.multiplier for each in objective.constraints]
    if isinstance(claim, Node) and not claim.symbols.isdisjoint(multipliers):
        whole = objective.lagrangian(bool(maximize))
        expression, gradient = whole.problem.expression, whole.gradient(variable.name).expression
        verdict = Equation(gradient, variable, Checker(expression, unknowns=(variable,)), expression).verdict(
            claim
        )
        return remarked(verdict, Message("optima.claim-lagrangian", lagrangian=math(expression)))
    if (listed := among_solutions(objective, {variable: claim}, maximize)) is not None:
        return listed
    points = list(_points(objective, variable, maximize))
    closed = [_judge(objective, variable, point).verdict(claim) for point in points if not point.eigenproblem]
    wrong = next((verdict for verdict in closed if verdict.mend), closed[-1] if closed else None)
    if isinstance(claim, Misfit) or (claim.shape != variable.shape and not nodes.is_zero(claim)):
        return (
            wrong
            if wrong is not None
            else Judge(variable, variable, (), objective.problem.checker).verdict(claim)
        )
    if variable in claim.symbols:
        return Verdict(False, "other", Message("claims.not-closed", name=math(variable)), claim=math(claim))
    if (broken := infeasible(objective, {variable: claim})) is not None:
        cause = broken.message
        return (
            replace(broken, claim=math(claim))
            if wrong is None
            else replace(wrong, message=Message("claims.sentences", parts=[cause, wrong.message]))
        )
    eigenproblems = (p.eigenproblem for p in points if p.eigenproblem and p.eigenproblem.vector is variable)
    if wrong is None and (found := next(eigenproblems, None)) and found.value.scalar:
        return _as_eigenvector(found, claim)
    if wrong is not None and not any(point.is_global for point in points):  # it may be at an unlisted root
        other = unlisted(objective, {variable: claim}, maximize)
        wrong = (
            wrong
            if other is None or (other.correct is False and wrong.mend)
            else replace(other, claim=math(claim))
        )
    return (
        wrong
        if wrong is not None
        else Verdict(None, None, Message("optima.claim-undecided"), claim=math(claim))
    )


def infeasible(objective: Optimisable, values: Mapping[Sym, Node]) -> Verdict | None:
    """A constraint on these variables alone that the claim fails."""
    others = set(objective.problem.variables) - set(values)
    given = [Relation("=", s, value) for s, value in values.items()]
    checker, held = Checker(objective.problem.expression, given=given), symbols_of(*values.values())
    for each in objective.constraints:
        if not each.gap.symbols.isdisjoint(values) and others.isdisjoint([*each.gap.symbols, *held]):
            check = checker.holds(Relation("=" if each.is_equation else "<=", each.array, nodes.ZERO))
            if check.status == "failed":
                return Verdict(
                    False, "other", Message("optima.claim-infeasible", constraint=math(each.relation))
                )
    return None


def _as_eigenvector(found: Eigenproblem, claim: Node) -> Verdict:
    images = [matrix * claim for matrix in (found.b, found.a)]
    check, shown = Checker(*images).proportional(*images), math(found.relation)
    correct = {"checked": True, "failed": False}.get(check.status)
    key = {True: "optima.claim-eigenvector", False: "optima.claim-no-eigenvector", None: "claims.no-point"}[
        correct
    ]
    mistake = "other" if correct is False else None
    return Verdict(correct, mistake, Message(key, equation=shown), claim=math(claim))


def dual_verdict(objective: Optimisable, claim: Side, maximize: bool) -> Verdict:
    """Judged where the dual's constraints hold. Books differ on the sign of an equation's multiplier."""
    if (dual := objective.dual(maximize)) is None:
        return Verdict(None, None, Message("optima.claim-no-dual"))
    own, value = dual.objective.constraints, dual.objective.problem.expression
    checker = Checker(value, given=[c.relation for c in own], unknowns=dual.objective.problem.variables)
    if len(checker.usual) < POINTS // 2:  # its inequalities may be hard to meet as well
        checker = checker.but(given=tuple(c.relation for c in own if c.is_equation))
    judge = Judge(value, value, (), checker)
    free = [each.multiplier for each in objective.constraints if each.is_equation]
    for flipped in (chosen for k in range(len(free) + 1) for chosen in combinations(free, k)):
        if (
            isinstance(claim, Node)
            and (check := judge.check(indices.put(claim, {m: -m for m in flipped}))).passed
        ):
            # The derived dual was checked and not proved, so neither is a claim that equals it.
            right = Verdict(True, None, Message("claims.right", points=check.points), claim=math(claim))
            remark = Message("optima.claim-other-sign", names=list(map(math, flipped)))
            return remarked(right, remark) if flipped else right
    return judge.verdict(claim)
