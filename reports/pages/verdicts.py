"""The page on a claim."""

from __future__ import annotations

from collections.abc import Sequence

from derive import Derivation, Verdict
from derive.message import Message
from reports.document import Block, Document, Notes, Section
from reports.pages.objectives import derived

TONES = {True: "good", False: "bad", None: "warning"}


def verdict_document(
    verdict: Verdict, derivation: Derivation | None = None, setting: Sequence[str] = ()
) -> Document:
    """With a `derivation`, the page also shows how the right answer comes about."""
    given = {"report.the-objective": verdict.objective, "report.the-claim": verdict.claim}
    kind = [Message("report.kind", kind=Message(f"report.kind-{verdict.mistake}"))] if verdict.mistake else []
    opening: list[Block] = [
        Notes([*(Message(key, formula=shown) for key, shown in given.items() if shown), *setting]),
        Notes([verdict.message], TONES[verdict.correct]),
        Notes([*kind, *verdict.details]),
    ]
    sections = [Section(derivation.title, derived(derivation))] if derivation else []
    return Document(Message("report.verdict-title"), opening, sections)
