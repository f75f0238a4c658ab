"""Pages on a claim, and on derivations that were marked."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from derive import Derivation, Verdict
from derive.message import Message
from derive.worksheets import Worksheet
from reports.document import Block, Document, Lines, Listing, Notes, Section, Table
from reports.pages.objectives import derived

_TONES = {True: "good", False: "bad", None: "warning"}
_OUTCOMES = {True: "report.right", False: "report.wrong", None: "report.undecided"}


@dataclass(frozen=True)
class Unreadable:
    name: str
    problem: str


def verdict_document(
    verdict: Verdict, derivation: Derivation | None = None, setting: Sequence[Message] = ()
) -> Document:
    """With a `derivation`, the page also shows how the right answer comes about."""
    given = {"report.the-objective": verdict.objective, "report.the-claim": verdict.claim}
    kind = [Message("report.kind", kind=Message(f"report.kind-{verdict.mistake}"))] if verdict.mistake else []
    opening: list[Block] = [
        Notes([*(Message(key, formula=shown) for key, shown in given.items() if shown), *setting]),
        Notes([verdict.message], _TONES[verdict.correct]),
        Notes([*kind, *verdict.details]),
    ]
    sections = [Section(derivation.title, derived(derivation))] if derivation else []
    return Document(Message("report.verdict-title"), opening, sections)


def _marked(sheet: Worksheet | Unreadable) -> list[Block]:
    if isinstance(sheet, Unreadable):
        return [Notes([Message("report.unreadable")], "bad"), Listing(sheet.problem)]
    return [
        Notes([sheet.message], _TONES[sheet.correct]),
        Lines(sheet.rows),
        Notes(sheet.closing),
    ]


def _row(sheet: Worksheet | Unreadable) -> list[str]:
    if isinstance(sheet, Unreadable):
        return [sheet.name, Message("report.not-read"), "", sheet.problem.splitlines()[0]]
    wrong = next((line.verdict for line in sheet.lines if line.status == "failed"), None)
    kind = Message(f"report.kind-{wrong.mistake}") if wrong is not None and wrong.mistake else ""
    return [sheet.name, Message(_OUTCOMES[sheet.correct]), str(sheet.first_wrong or ""), kind]


def overview(sheets: Sequence[Worksheet | Unreadable]) -> Table:
    header = [Message(f"report.{key}") for key in ("file", "verdict", "first-wrong", "mistake")]
    return Table("", header, [_row(sheet) for sheet in sheets], len(header))


def worksheets_document(sheets: Sequence[Worksheet | Unreadable]) -> Document:
    opening = [overview(sheets)] if len(sheets) > 1 else []
    return Document(Message("report.marked-title"), opening, [Section(s.name, _marked(s)) for s in sheets])
