"""A marked line: of a derivation that Derivant wrote, or of one that it was given to mark."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

from derive.check.checker import Check, Status
from derive.conditions import conditions_of, stated
from derive.core.nodes import Node
from derive.message import Math, Message
from derive.proof import Proof
from derive.verdict import Verdict

MARKS: dict[Status, str] = {
    "checked": "✓",
    "failed": "✗",
    "not checked": "?",
    "definition": "",
    "theorem": "",
}
_LONG_LEAD = 7  # characters, above which a lead no longer stands in the column of leads


@dataclass(frozen=True)
class Step:
    """`lead` is what stands left of the line's relation, and is empty where the line continues the last.

    `reason` is the rule that was used, or the writer's own comment.
    """

    lead: Math
    body: Math
    reason: str
    check: Check

    # Of a derived line. Its check compared `before` with `after`, and without its `assumptions` it is false.
    rules: tuple[str, ...] = ()
    before: Node | None = None
    after: Node | None = None
    assumptions: Mapping[str, str] = field(default_factory=dict)
    where: tuple[Math, ...] = ()  # the definitions of the names that it introduces

    # Of a line in a file. One that follows rightly from a wrong one is checked, though not `right` in itself.
    number: int = 0
    column: int = 1  # where its right side starts
    source: str = ""
    right: bool | None = None
    verdict: Verdict | None = None  # if it failed
    note: Message | None = None  # explains any other status

    # A derived line is proved only when someone asks, so that code and fits do not wait for it.
    prove: Callable[[], Proof] | Proof = field(default=Proof, compare=False, repr=False)

    @property
    def status(self) -> Status:
        return self.check.status

    @cached_property
    def proof(self) -> Proof:
        if not self.check.passed:
            return Proof()
        return self.prove if isinstance(self.prove, Proof) else self.prove()

    @property
    def proved(self) -> bool:
        """Is it checked, and also an identity for all sizes, under the conditions of its `proof`?"""
        return self.proof.proved

    @property
    def label(self) -> Message:
        """Its status in a word, with proved told from checked."""
        return Message("proofs.proved" if self.proved else f"steps.{self.status}")

    @property
    def text(self) -> str:
        return f"{self.lead} {self.body}".strip()

    @property
    def latex(self) -> str:
        return f"{self.lead.latex} {self.body.latex}".strip()

    @property
    def typeset(self) -> bool:
        """A line that could not be read has only its text."""
        return bool(self.latex)

    @property
    def whole(self) -> Math:
        return Math(self.text, self.latex)

    @property
    def aligned(self) -> bool:
        """Does its lead stand in the column of leads, so that its relation lines up with the others?"""
        continues = self.body[:1] in "=<∝" and not self.body.latex.lstrip()[:1].isalnum()
        return self.typeset and continues and len(self.lead) <= _LONG_LEAD

    @property
    def remarks(self) -> tuple[Message, ...]:
        """All that the check and the proof have to say about it."""
        if self.verdict is not None:
            return (self.verdict.message, *self.verdict.details)
        used, example = stated(self.assumptions), self.check.counterexample
        found = (
            self.note,
            Message("steps.assuming", assumptions=used) if used else None,
            *conditions_of(self.proof, self.assumptions),
            Message("proofs.doubt") if self.proof.differs else None,
            example.message if example else None,
        )
        return tuple(filter(None, found))

    @property
    def explanation(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.reason, *self.remarks)))


@dataclass(frozen=True)
class Remark:
    """A line of a file that claims nothing: prose, a comment, a shape or an assumption."""

    number: int
    text: str
    status: ClassVar[None] = None
