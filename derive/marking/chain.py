"""What a reader hands in, and what it gets back."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from derive.check.checker import Status
from derive.claims.judge import Misfit, Side, as_typed
from derive.core.nodes import ZERO, Grad, Named, Node, Relation, Sym, is_zero
from derive.marking.beliefs import carried_out
from derive.message import Math, Message
from derive.notation.latex import brackets, math
from derive.proof import Proof
from derive.verdict import Verdict

Kind = Literal["definition", "condition", "identity", "consequence", "solution", "update"]


@dataclass(frozen=True)
class Chain:
    """Formulas joined by equals signs. The other fields are hints from the words around it.

    `role` is that of the first sign. A "definition" has a `Named` on its left, a "condition" is introduced by
    a word such as set or solve, and an "assumption" is taken on trust from here on. A "premise", as after
    the word since, is checked, and is assumed if it cannot be confirmed.
    """

    sides: Sequence[Side]
    role: Literal["claim", "definition", "condition", "assumption", "premise"] = "claim"
    objective: Node | None = None  # that of its passage
    solving: bool = False  # it is said to follow from an equation, or to be a solution
    proportional: bool = False  # its first sign is ∝
    updates: Sym | None = None  # it defines the next value of this variable
    last: bool = False  # nothing is claimed after it

    @property
    def relation(self) -> Relation | None:
        """Its first equation, if that has a meaning."""
        left, right = self.sides[:2]
        return (
            equation(carried_out(left), carried_out(right))
            if isinstance(left, Node) and isinstance(right, Node)
            else None
        )


@dataclass(frozen=True)
class Mark:
    """What the check of one equals sign found. `right` is whether the formula after it is right in itself.

    `verdict` is there if it failed. `note` names what it used, or says why it was not checked.
    """

    status: Status
    right: bool | None = None
    verdict: Verdict | None = None
    note: Message | None = None
    kind: Kind = "identity"
    proof: Proof = field(default_factory=Proof, compare=False)


DEFINITION = Mark("definition", kind="definition")
CARRIED = Mark("checked", False, note=Message("marking.carried"))
ADRIFT = Mark("not checked", False, note=Message("marking.adrift"))


def mark_of(verdict: Verdict, kind: Kind = "identity") -> Mark:
    if verdict.correct is None:
        return Mark("not checked", note=verdict.message, kind=kind)
    if verdict.correct:
        return Mark("checked", True, kind=kind, proof=verdict.proof)
    return Mark("failed", False, verdict, kind=kind)


def equation(left: Node, right: Node) -> Relation | None:
    """None unless the sides have one shape, or one of them is 0."""
    if left.shape != right.shape and ZERO not in (left, right):
        return None
    return Relation("=", *((right, left) if is_zero(left) else (left, right)))


def shown(side: Side) -> Math:
    """A gradient that stands alone shows its variable."""
    if not isinstance(side, Grad):
        return as_typed(side.text) if isinstance(side, Misfit) else math(side)
    second = isinstance(side.arg, Grad) and side.arg.variables == side.variables
    operand, variable = side.arg.args[0] if second else side.arg, math(side.variables[0])
    inside = math(operand)
    inside = inside if isinstance(operand, Named) else Math(f"({inside})", brackets(inside.latex))
    return Math(
        f"∇{'²' * second}_{variable} {inside}", rf"\nabla{'^2' * second}_{{{variable.latex}}} {inside.latex}"
    )
