"""Claims about an optimum: a solution under constraints or with other variables, and a dual."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

from derive.check.checker import POINTS, Checker
from derive.claims.judge import Judge, Misfit, Side, remarked
from derive.claims.solutions import Equation
from derive.core import indices, nodes
from derive.core.nodes import Node, Relation, Sym
from derive.message import Message
from derive.notation.latex import math
from derive.optima.eigenproblems import Eigenproblem
from derive.optima.optimisable import Optimisable
from derive.optima.solution import Point
from derive.verdict import Verdict


def _points(objective: Optimisable, variable: Sym, maximize: bool | None) -> Iterator[Point]:
    """With the other variables held fixed, and then with all of them solved for."""
    bounded = any(not each.is_equation for each in objective.constraints)
    for sense in (False, True) if bounded and maximize is None else (maximize,):
        for names in dict.fromkeys([(variable.name,), objective.wrt]):
            solution = objective.stationary_point(names, maximize=sense)
            yield from solution.points if solution and solution.verified else ()


def _judge(objective: Optimisable, variable: Sym, point: Point) -> Judge:
    others = [v for v in objective.problem.variables if v in point.values and v is not variable]
    given, value = [Relation("=", v, point.values[v]) for v in others], point.values[variable]
    there = nodes.replace(objective.problem.expression, {variable: value})
    return Judge(value, value, (), Checker(there, value, given=given))


def among_solutions(
    objective: Optimisable, variable: Sym, claim: Side, maximize: bool | None
) -> Verdict | None:
    """Right, if it equals a closed form that was derived and put back."""
    if isinstance(claim, Misfit) or variable in claim.symbols:
        return None
    for point in _points(objective, variable, maximize):
        if not point.eigenproblem and (check := _judge(objective, variable, point).check(claim)).passed:
            return Verdict(True, None, Message("optima.claim-solves", points=check.points), claim=math(claim))
    return None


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
    if right := among_solutions(objective, variable, claim, maximize):
        return right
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
    if (broken := _broken(objective, variable, claim)) is not None:
        cause = broken.message
        return (
            broken
            if wrong is None
            else replace(wrong, message=Message("claims.sentences", parts=[cause, wrong.message]))
        )
    eigenproblems = (p.eigenproblem for p in points if p.eigenproblem and p.eigenproblem.vector is variable)
    if wrong is None and (found := next(eigenproblems, None)) and found.value.scalar:
        return _as_eigenvector(found, claim)
    return (
        wrong
        if wrong is not None
        else Verdict(None, None, Message("optima.claim-undecided"), claim=math(claim))
    )


def _broken(objective: Optimisable, variable: Sym, claim: Node) -> Verdict | None:
    """A constraint on this variable alone that the claim fails."""
    others = set(objective.problem.variables) - {variable}
    checker = Checker(objective.problem.expression, given=[Relation("=", variable, claim)])
    for each in objective.constraints:
        if variable in each.gap.symbols and others.isdisjoint(each.gap.symbols | claim.symbols):
            check = checker.holds(Relation("=" if each.is_equation else "<=", each.array, nodes.ZERO))
            if check.status == "failed":
                message = Message("optima.claim-infeasible", constraint=math(each.relation))
                return Verdict(False, "other", message, claim=math(claim))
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
