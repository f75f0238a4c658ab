"""A claim about an objective: read in the objective's own names, and judged against what was derived."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from derive.calculus.hessian import directions
from derive.check.checker import Checker
from derive.claims.claim import Claim
from derive.claims.judge import Judge, Misfit, remarked
from derive.claims.left_side import LeftSide, left_side
from derive.claims.optima import among_solutions, constrained_solution, dual_verdict
from derive.claims.solutions import Equation
from derive.core import nodes
from derive.core.nodes import Grad, Node, Sym
from derive.derivation import Derivation
from derive.errors import InputError, NotationError
from derive.message import Code, Message
from derive.notation.latex import math
from derive.optima.optimisable import Optimisable
from derive.verdict import Verdict

SUBJECTS = ("gradient", "hessian", "solution", "dual")


def check_claim(
    objective: Optimisable, claim: Any, wrt: Any = None, of: str | None = None, maximize: bool | None = None
) -> Verdict:
    """A verdict on a claimed gradient, Hessian, stationary point or dual, given as text or in SymPy."""
    of, wrt, left = subject(objective, claim, wrt, of)
    claim = Claim(claim, left)
    verdict = _judged(objective, claim, wrt, of, maximize)
    for name, rival in objective.rivals.items() if verdict.correct else ():
        if not objective.shapes.get(name) and _judged(rival, claim, wrt, of, maximize).correct is False:
            return replace(verdict, correct=None, message=Message("claims.if-scalar", name=name))
    return verdict


def subject(
    objective: Optimisable, claim: Any, wrt: Any = None, of: str | None = None
) -> tuple[str, Any, LeftSide | None]:
    """What is claimed, and for which variable: as the caller says, or else as the claim's left side does."""
    if of is not None and of not in SUBJECTS:
        raise InputError(Message("claims.no-subject", subject=repr(of), subjects=", ".join(SUBJECTS)))
    if (left := left_side(claim, objective.scope.names, objective.problem.label, of == "dual")) is None:
        return of or SUBJECTS[0], wrt, None
    problem = None
    if of not in (None, left.of):
        said, asked = (Message(f"claims.subject-{each}") for each in (left.of, of))
        problem = Message("claims.other-subject", said=said, asked=asked)
    elif left.wrt not in (None, *(objective.wrt if wrt is None else [str(wrt)])):
        asked_for = list(map(Code, objective.wrt if wrt is None else [str(wrt)]))
        problem = Message("claims.other-variable", said=Code(left.wrt), asked=asked_for)
    if problem:
        raise NotationError(problem, claim, left.start, left.end)
    return left.of, left.wrt or wrt, left


def worked(objective: Optimisable, of: str, wrt: Any, maximize: bool | None) -> Derivation | None:
    """The derivation of what was claimed."""
    if of in ("gradient", "hessian"):
        return objective.gradient(wrt) if of == "gradient" else objective.hessian(wrt)
    return (
        objective.dual(bool(maximize)) if of == "dual" else objective.stationary_point(wrt, maximize=maximize)
    )


def _judged(objective: Optimisable, claim: Claim, wrt: Any, of: str, maximize: bool | None) -> Verdict:
    if of == "dual" or (of == "solution" and objective.explicit.constraints):
        return replace(
            _of_optimum(objective.explicit, claim, wrt, of, maximize),
            objective=math(objective.problem.expression),
        )
    problem, variable = objective.problem, objective.variable(wrt)
    names = {**objective.scope.names, problem.label: problem.named}
    source: Node = Grad(problem.named, variable)
    expected = _derived(objective.gradient(wrt), source)
    if of == "hessian" and variable.shape[1] == 1:
        hessian, is_matrix = objective.hessian_block(wrt)
        source = Grad(source, variable)
        expected = _derived(hessian, source) if is_matrix else Grad(expected, variable)
    elif of == "hessian":  # of a matrix variable, so the claim is its product with a direction
        direction = directions(problem)[variable]
        names[direction.name] = direction
        source = Grad(nodes.inner(source, direction), variable)
        expected = _derived(objective.hessian(wrt), source)
    typed = claim.read(replace(objective.scope, names=names), expected.shape)
    typed = problem.spelled(typed) if isinstance(typed, Node) else typed
    if of == "solution":
        known = Checker(problem.expression, unknowns=(variable,))
        verdict = Equation(expected, variable, known, problem.expression).verdict(typed)
        if not verdict and len(objective.wrt) > 1:  # it may have had the others' solutions put in
            verdict = among_solutions(objective, variable, typed, maximize) or verdict
    else:
        judge = Judge(source, expected, (variable,), Checker(problem.expression, thorough=True))
        verdict = along_symmetric_directions(judge, typed, variable) or judge.verdict(typed)
    return replace(verdict, objective=math(problem.expression))


def _of_optimum(objective: Optimisable, claim: Claim, wrt: Any, of: str, maximize: bool | None) -> Verdict:
    """The claim may name the multipliers."""
    names = {
        **objective.scope.names,
        **{each.multiplier.name: each.multiplier for each in objective.constraints},
    }
    scope = replace(objective.scope, names=names)
    if of == "dual":
        return dual_verdict(objective, claim.read(scope, nodes.SCALAR), bool(maximize))
    variable = objective.variable(wrt)
    return constrained_solution(objective, variable, claim.read(scope, variable.shape), maximize)


def _derived(derivation: Derivation, posed: Node) -> Node:
    return derivation.expression if derivation.verified else posed


def along_symmetric_directions(judge: Judge, claim: Node | Misfit, variable: Sym) -> Verdict | None:
    """A symmetric matrix moves only in symmetric directions, which see only a gradient's symmetric part."""
    if not variable.symmetric or isinstance(claim, Misfit) or claim.shape != variable.shape:
        return None
    if judge.check(claim).passed or not (check := judge.check((claim + claim.T) / 2)).passed:
        return None
    verdict = judge.passed((claim + claim.T) / 2, check, math(claim))
    return remarked(
        verdict, Message("claims.symmetric-part", name=math(variable), answer=math(judge.expected))
    )
