"""A claim about an objective: read in the objective's own names, and judged against what was derived."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from derive.calculus.hessian import directions
from derive.check.checker import Checker
from derive.claims.judge import Judge, Misfit, remarked
from derive.claims.misfits import refitted
from derive.claims.optima import among_solutions, constrained_solution, dual_verdict
from derive.claims.solutions import Equation
from derive.core import nodes
from derive.core.indices import closed
from derive.core.nodes import Grad, Node, Sym
from derive.derivation import Derivation
from derive.errors import InputError, ShapeError
from derive.message import Message
from derive.notation.latex import math
from derive.notation.parse import Scope
from derive.notation.syntax import Syntax
from derive.optima.optimisable import Optimisable
from derive.verdict import Verdict

SUBJECTS = ("gradient", "hessian", "solution", "dual")


def check_claim(
    objective: Optimisable, claim: Any, wrt: Any = None, of: str = "gradient", maximize: bool | None = None
) -> Verdict:
    """A verdict on a claimed gradient, Hessian, stationary point or dual, given as text or in SymPy."""
    if of not in SUBJECTS:
        raise InputError(Message("claims.no-subject", subject=repr(of), subjects=", ".join(SUBJECTS)))
    verdict = _judged(objective, claim, wrt, of, maximize)
    for name, rival in objective.rivals.items() if verdict.correct else ():
        if not objective.shapes.get(name) and _judged(rival, claim, wrt, of, maximize).correct is False:
            return replace(verdict, correct=None, message=Message("claims.if-scalar", name=name))
    return verdict


def _judged(objective: Optimisable, claim: Any, wrt: Any, of: str, maximize: bool | None) -> Verdict:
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
    typed = _read(claim, replace(objective.scope, names=names), expected.shape)
    if of == "solution":
        known = Checker(problem.expression, unknowns=(variable,))
        verdict = Equation(expected, variable, known, problem.expression).verdict(typed)
        if not verdict and len(objective.wrt) > 1:  # it may have had the others' solutions put in
            verdict = among_solutions(objective, variable, typed, maximize) or verdict
    else:
        judge = Judge(source, expected, (variable,), Checker(problem.expression, thorough=True))
        verdict = along_symmetric_directions(judge, typed, variable) or judge.verdict(typed)
    return replace(verdict, objective=math(problem.expression))


def _of_optimum(objective: Optimisable, claim: Any, wrt: Any, of: str, maximize: bool | None) -> Verdict:
    """The claim may name the multipliers."""
    names = {
        **objective.scope.names,
        **{each.multiplier.name: each.multiplier for each in objective.constraints},
    }
    scope = replace(objective.scope, names=names)
    if of == "dual":
        return dual_verdict(objective, _read(claim, scope, nodes.SCALAR), bool(maximize))
    variable = objective.variable(wrt)
    return constrained_solution(objective, variable, _read(claim, scope, variable.shape), maximize)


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


def _read(claim: Any, scope: Scope, shape: nodes.Shape) -> Node | Misfit:
    if isinstance(claim, int | float) and not isinstance(claim, bool):
        claim = repr(claim)
    text, tree = scope.read(claim)
    if tree.kind == "relation" and tree.token[0] in "<>":  # x > 0 is its indicator
        tree = replace(tree, grouped=True)
    return built(text, tree, lambda each: closed(scope.build(text, each, shape)))


def built(text: str, tree: Syntax, build: Callable[[Syntax], Node]) -> Node | Misfit:
    """Shapes that do not fit are a mistake to be judged. Any other fault is bad input."""
    try:
        return build(tree)
    except ShapeError as error:
        return Misfit(text[tree.start : tree.end], error, partial(refitted, text, tree, build))
