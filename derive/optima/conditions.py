"""The Karush–Kuhn–Tucker conditions."""

from __future__ import annotations

from dataclasses import dataclass

from derive.calculus.problem import Writer
from derive.core import nodes
from derive.core.nodes import ZERO, Relation
from derive.message import Message
from derive.optima.constraints import Lagrangian
from derive.optima.nature import inner_shape, provided
from derive.optima.solution import Statements
from derive.optima.system import System, halves


@dataclass(frozen=True, repr=False)
class Conditions(Statements):
    """`relations` are the conditions themselves. Each holds at every entry and every free index."""

    relations: tuple[Relation, ...] = ()


def conditions(lagrangian: Lagrangian) -> Conditions:
    problem = lagrangian.problem
    system, writer = System(problem, (*problem.variables, *lagrangian.multipliers)), Writer(problem)
    lagrangian.define(writer)
    relations = []
    for variable in problem.variables:
        equation = system.vanishing(lagrangian.gradient(variable), variable)
        (line,) = equation.lines
        reason = Message("optima.stationarity", name=system.math(variable))
        writer.write(reason, line.lead, *line.pieces, claims=line.claims)
        relations.append(Relation("=", equation.left, ZERO))
    signs = [Relation(">=", each.member, ZERO) for each in lagrangian.inequalities]
    slackness = [
        Relation(
            "=",
            nodes.hadamard(each.member, each.gap.arg if isinstance(each.gap, nodes.Neg) else each.gap),
            ZERO,
        )
        for each in lagrangian.inequalities
    ]
    for key, status, group in (
        ("optima.primal-feasibility", "definition", [each.relation for each in lagrangian.constraints]),
        ("optima.dual-feasibility", "definition", signs),
        ("optima.slackness", "theorem", slackness),
    ):
        for relation in group:
            writer.state("theorem" if status == "theorem" else "definition", Message(key), *halves(relation))
        relations += group
    goal = Message("optima.maximum" if lagrangian.maximize else "optima.minimum")
    done = writer.finish(
        Message("optima.conditions", kind=goal), problem.named, ZERO, [_standing(lagrangian, goal)]
    )
    shown = tuple(Relation(each.sign, *map(problem.definitions.show, each.args)) for each in relations)
    return Conditions(**vars(done), statements=tuple(map(system.math, relations)), relations=shown)


def _standing(lagrangian: Lagrangian, goal: Message) -> Message:
    """What it means that a point meets them."""
    shape = inner_shape(lagrangian, lagrangian.problem.variables)
    if shape is None:
        return Message("optima.necessary", kind=goal)
    curved = Message("optima.concave" if lagrangian.maximize else "optima.convex")
    return provided(shape, Message("optima.sufficient", shape=curved, kind=goal))
