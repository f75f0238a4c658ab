"""The answer to "is this right?", for a typed claim and for Python code alike."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from derive.conditions import conditions_of
from derive.markdown import markdown
from derive.message import Code, Math, Message
from derive.proof import Proof
from derive.streams import encodable


@dataclass(frozen=True)
class Counterexample:
    """A point at which two sides differ. Values are floats or nested lists of floats."""

    point: dict[str, Any]
    expected: Any
    claimed: Any

    @property
    def message(self) -> Message:
        """The sides are shown to as many digits as it takes to tell them apart."""
        sides = (self.expected, self.claimed)
        digits = next((k for k in (4, 8, 12) if len({_numbers(side, k) for side in sides}) > 1), 17)
        expected, claimed = (Code(_numbers(side, digits)) for side in sides)
        point = [Code(f"{name} = {_numbers(value, 12)}") for name, value in self.point.items()]
        key = "claims.no-value" if self.claimed is None else "claims.differ"
        outcome = Message(key, expected=expected, claimed=claimed)
        return Message("claims.at", point=point, outcome=outcome) if point else outcome


def _numbers(value: Any, digits: int) -> str:
    if isinstance(value, list):
        return f"[{', '.join(_numbers(entry, digits) for entry in value)}]"
    return "" if value is None else f"{value:.{digits}g}"


@dataclass(frozen=True)
class Verdict:
    """`correct` is None when the check cannot tell, and `message` then says why.

    `mend` is the claim as corrected, in its own terms. It is there only if it passed the check.
    """

    correct: bool | None
    mistake: str | None
    message: Message
    counterexample: Counterexample | None = None
    objective: Math | None = None
    claim: Math | None = None
    answer: Math | None = None
    mend: Math | None = None
    proof: Proof = field(default_factory=Proof, kw_only=True, compare=False)

    @property
    def proved(self) -> bool:
        """Is it right for all sizes, under the conditions of its `proof`, and not only at sampled points?"""
        return self.correct is True and self.proof.proved

    @property
    def details(self) -> tuple[Message, ...]:
        """After the message: a proof's conditions, or the correction or answer and a counterexample."""
        if self.claim is None or self.correct:
            return conditions_of(self.proof)
        lines = [Message("claims.mend", mend=self.mend)] if self.mend else []
        lines += [Message("claims.answer", answer=self.answer)] if self.answer and not self.mend else []
        return (*lines, self.counterexample.message) if self.counterexample else tuple(lines)

    def __bool__(self) -> bool:
        return self.correct is True

    def __str__(self) -> str:
        return encodable("\n".join((self.message, *self.details)))

    def _repr_markdown_(self) -> str:
        mark = {True: "✓", False: "✗", None: "?"}[self.correct]
        return f"**{mark}** " + "\n\n".join(map(markdown, (self.message, *self.details)))
