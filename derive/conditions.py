"""Assumptions, and the conditions of a proof, in words."""

from __future__ import annotations

from collections.abc import Mapping

from derive.core.nodes import Reduce, Relation
from derive.message import Math, Message
from derive.notation.latex import math, symbol
from derive.proof import Proof


def stated(assumptions: Mapping[str, str]) -> list[Message]:
    """A clause for each kind of assumption."""
    groups = {
        kind: sorted(name for name in assumptions if assumptions[name] == kind)
        for kind in assumptions.values()
    }
    return [
        Message(f"steps.{'all-' * (len(names) > 1)}{kind}", name=[Math(name, symbol(name)) for name in names])
        for kind, names in groups.items()
    ]


def _clause(condition: Relation) -> Math | Message:
    match condition:
        case Relation("!=", Reduce("det", matrix)):
            return Message("steps.invertible", name=math(matrix))
    shown = math(condition)
    return shown if condition.scalar else Message("proofs.every-entry", relation=shown)


def conditions_of(proof: Proof, said: Mapping[str, str] | None = None) -> tuple[Message, ...]:
    """A sentence, unless the proof needs nothing beyond the assumptions that were already `said`."""
    unsaid = dict(pair for pair in proof.assumptions.items() if pair not in (said or {}).items())
    clauses = [*stated(unsaid), *map(_clause, proof.conditions)]
    parts = [Message("proofs.where", conditions=clauses)] if clauses else []
    parts += [Message("proofs.away")] * proof.kinks
    return (Message("proofs.holds", conditions=parts),) if parts else ()
