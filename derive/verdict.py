"""The answer to "is this right?", for a typed claim and for Python code alike."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from derive.message import Math, Message

MISTAKES = ("shape", "sign", "transpose", "symmetry", "factor", "missing-term", "chain-rule", "other")


@dataclass(frozen=True)
class Counterexample:
    """A point at which two sides differ. Values are floats or nested lists of floats."""

    point: dict[str, Any]
    expected: Any
    claimed: Any


@dataclass(frozen=True)
class Verdict:
    """`correct` is None when the check cannot tell, and `message` then says why."""

    correct: bool | None
    mistake: str | None
    message: Message
    counterexample: Counterexample | None = None
    objective: Math | None = None
    claim: Math | None = None
    answer: Math | None = None

    def __bool__(self) -> bool:
        return self.correct is True

    def __str__(self) -> str:
        return str(self.message)
