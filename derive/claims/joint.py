"""A claimed solution in several variables, whose parts are judged together."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from derive.check.checker import Checker
from derive.claims.judge import Judge, Misfit, Side, as_typed
from derive.claims.optima import among_solutions, other_direction, unlisted
from derive.claims.solutions import Equation
from derive.core import nodes
from derive.core.nodes import Node, Relation, Sym
from derive.message import Code, Math, Message
from derive.notation.latex import math
from derive.optima.optimisable import Optimisable
from derive.verdict import Verdict


def joint_solution(objective: Optimisable, claims: Mapping[Sym, Side], maximize: bool | None) -> Verdict:
    """The parts are for variables and multipliers, and each may name the others."""
    shown = [
        as_typed(f"{s.name} = {claim.text}")
        if isinstance(claim, Misfit)
        else math(Relation("=", s, claim) if _fits(s, claim) else claim)
        for s, claim in claims.items()
    ]
    return replace(_judged(objective, claims, maximize), claim=listed(shown))


def listed(parts: Sequence[Math]) -> Math:
    return Math("; ".join(parts), r",\quad ".join(part.latex for part in parts))


def about(name: str, verdict: Verdict) -> Verdict:
    return replace(verdict, message=Message("claims.part", name=Code(name), verdict=verdict.message))


def _fits(symbol: Sym, claim: Node) -> bool:
    return claim.shape == symbol.shape or nodes.is_zero(claim)


def _judged(objective: Optimisable, claims: Mapping[Sym, Side], maximize: bool | None) -> Verdict:
    values = dict[Sym, Node]()
    for symbol, claim in claims.items():
        if isinstance(claim, Misfit) or not _fits(symbol, claim):
            verdict = Judge(symbol, symbol, (), objective.problem.checker).verdict(claim)
            return about(symbol.name, replace(verdict, answer=None))
        values[symbol] = nodes.spread(claim, symbol.shape)
    for _ in claims:
        values = {s: nodes.replace(value, values) for s, value in values.items()}
        if circular := next((s for s, value in values.items() if s in value.symbols), None):
            return Verdict(False, "other", Message("claims.not-closed", name=math(circular)))
    if not objective.constraints:
        verdict = _stationary(objective, values, objective)
        found = (
            other_direction(objective, values, maximize)
            if verdict
            else among_solutions(objective, values, maximize)
        )
        return verdict if found is None else found
    multipliers = {each.multiplier for each in objective.constraints}
    if any(value.symbols & multipliers for value in values.values()) and multipliers.isdisjoint(values):
        return _stationary(objective, values, objective.lagrangian(bool(maximize)))
    if (found := among_solutions(objective, values, maximize)) is not None:
        return found
    if (found := unlisted(objective, values, maximize)) is not None:
        return found
    return Verdict(False, "other", Message("optima.claim-unlisted"))


def _stationary(objective: Optimisable, values: Mapping[Sym, Node], whole: Optimisable) -> Verdict:
    """Each gradient of `whole` must vanish with all the parts put in."""
    verdicts, expression = dict[Sym, Verdict](), whole.problem.expression
    for variable, value in values.items():
        given = [Relation("=", s, other) for s, other in values.items() if s is not variable]
        known, gradient = (
            Checker(expression, given=given, unknowns=(variable,)),
            whole.gradient(variable.name),
        )
        residual = gradient.expression if gradient.verified else nodes.Grad(whole.problem.named, variable)
        verdicts[variable] = Equation(residual, variable, known, expression).verdict(value)
    if not (faulty := [v for v, verdict in verdicts.items() if not verdict]):
        return next(iter(verdicts.values()))
    # One wrong part upsets the others' equations too, so a part that is right in itself is blamed last.
    variable = min(
        faulty,
        key=lambda v: (verdicts[v].correct is None, bool(among_solutions(objective, {v: values[v]}, None))),
    )
    return about(variable.name, verdicts[variable])
