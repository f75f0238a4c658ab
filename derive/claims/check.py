"""A claim about an objective: read in the objective's own names, and judged against what was derived."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from derive.calculus.hessian import directions
from derive.check.checker import Checker
from derive.claims.claim import Claim
from derive.claims.joint import about, joint_solution, listed
from derive.claims.judge import Judge, Misfit, remarked
from derive.claims.left_side import LeftSide, left_side
from derive.claims.optima import among_solutions, constrained_solution, dual_verdict, other_direction
from derive.claims.parts import parts
from derive.claims.solutions import Equation
from derive.core import nodes
from derive.core.nodes import Grad, Node, Sym
from derive.derivation import Derivation
from derive.errors import InputError, NotationError
from derive.message import Code, Message
from derive.notation.latex import math
from derive.notation.parse import Scope
from derive.optima.optimisable import Optimisable
from derive.verdict import Verdict

SUBJECTS = ("gradient", "hessian", "solution", "dual")


def check_claim(
    objective: Optimisable, claim: Any, wrt: Any = None, of: str | None = None, maximize: bool | None = None
) -> Verdict:
    """A verdict on a claimed gradient, Hessian, stationary point or dual, given as text or in SymPy."""
    verdict = _verdict(objective, objective, claim, wrt, of, maximize)
    for name, rival in objective.rivals.items() if verdict.correct else ():
        if (
            not objective.shapes.get(name)
            and _verdict(objective, rival, claim, wrt, of, maximize).correct is False
        ):
            return replace(verdict, correct=None, message=Message("claims.if-scalar", name=name))
    return verdict


def _verdict(
    objective: Optimisable, reading: Optimisable, claim: Any, wrt: Any, of: str | None, maximize: bool | None
) -> Verdict:
    """`reading` is the objective, or a rival reading of its shapes."""
    if not (found := claimed_parts(objective, claim, wrt, of)):
        of, wrt, left = subject(objective, claim, wrt, of)
        return _judged(reading, Claim(claim, left), wrt, of, maximize)
    solved = [(part, left) for part, left in found if left.of == "solution"]
    verdicts = [
        about(
            part[left.start : left.end],
            _judged(reading, Claim(part, left), left.wrt or wrt, left.of, maximize),
        )
        for part, left in found
        if left.of != "solution"
    ]
    if solved:
        scope = _with_multipliers(reading.explicit)
        unknowns = {s.name: s for s in _unknowns(reading.explicit)}
        symbols = [unknowns[str(left.wrt)] for _, left in solved]
        claims = {s: Claim(*pair).read(scope, s.shape) for s, pair in zip(symbols, solved, strict=True)}
        verdicts.append(joint_solution(reading.explicit, claims, maximize))
    worst = min(verdicts, key=lambda each: (False, None, True).index(each.correct))
    if worst and len(verdicts) > 1:
        worst = Verdict(True, None, Message("claims.sentences", parts=[each.message for each in verdicts]))
    shown = listed([each.claim for each in verdicts if each.claim])
    return replace(worst, claim=shown, objective=math(reading.problem.expression))


def _unknowns(objective: Optimisable) -> list[Sym]:
    return [*objective.problem.variables, *(each.multiplier for each in objective.constraints)]


def _with_multipliers(objective: Optimisable) -> Scope:
    multipliers = {each.multiplier.name: each.multiplier for each in objective.constraints}
    return replace(objective.scope, names={**objective.scope.names, **multipliers})


def claimed_parts(
    objective: Optimisable, claim: Any, wrt: Any = None, of: str | None = None
) -> list[tuple[str, LeftSide]]:
    """Those of a claim that has several. Where derivatives are asked for, `a = ...` is the one by a."""
    if of is not None and of not in SUBJECTS:
        raise InputError(Message("claims.no-subject", subject=repr(of), subjects=", ".join(SUBJECTS)))
    names, label = _with_multipliers(objective.explicit).names, objective.problem.label
    found, unknowns = list[tuple[str, LeftSide]](), [s.name for s in _unknowns(objective.explicit)]
    for part in parts(claim, names, label):
        if (left := left_side(part, names, label)) is None:
            raise InputError(Message("claims.left-side"))
        if left.of == "solution" and of in ("gradient", "hessian"):
            left = replace(left, of=of)
        _agree(part, left, of, unknowns if left.of == "solution" else objective.wrt)
        if any((left.of, left.wrt) == (other.of, other.wrt) for _, other in found):
            said = Code(part[left.start : left.end])
            raise NotationError(Message("claims.twice", name=said), part, left.start, left.end)
        found.append((part, left))
    if found and wrt is not None and all(left.wrt not in (None, str(wrt)) for _, left in found):
        _agree(*found[0], None, [str(wrt)])
    return found


def subject(
    objective: Optimisable, claim: Any, wrt: Any = None, of: str | None = None
) -> tuple[str, Any, LeftSide | None]:
    """What is claimed, and for which variable: as the caller says, or else as the claim's left side does."""
    if found := claimed_parts(objective, claim, wrt, of):
        return found[0][1].of, None, found[0][1]
    if (left := left_side(claim, objective.scope.names, objective.problem.label, of == "dual")) is None:
        return of or SUBJECTS[0], wrt, None
    _agree(claim, left, of, objective.wrt if wrt is None else [str(wrt)])
    return left.of, left.wrt or wrt, left


def _agree(claim: str, left: LeftSide, of: str | None, variables: Sequence[str]) -> None:
    if of not in (None, left.of):
        said, asked = (Message(f"claims.subject-{each}") for each in (left.of, of))
        problem = Message("claims.other-subject", said=said, asked=asked)
    elif left.wrt not in (None, *variables):
        problem = Message("claims.other-variable", said=Code(left.wrt), asked=list(map(Code, variables)))
    else:
        return
    raise NotationError(problem, claim, left.start, left.end)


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
        found = None
        if verdict and isinstance(typed, Node):
            found = other_direction(objective, {variable: typed}, maximize)
        elif len(objective.wrt) > 1:  # it may have had the others' solutions put in
            found = among_solutions(objective, {variable: typed}, maximize)
        verdict = verdict if found is None else replace(found, claim=verdict.claim)
    else:
        judge = Judge(source, expected, (variable,), Checker(problem.expression, thorough=True))
        verdict = along_symmetric_directions(judge, typed, variable) or judge.verdict(typed)
    return replace(verdict, objective=math(problem.expression))


def _of_optimum(objective: Optimisable, claim: Claim, wrt: Any, of: str, maximize: bool | None) -> Verdict:
    """The claim may name the multipliers."""
    scope = _with_multipliers(objective)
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
