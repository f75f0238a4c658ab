"""Pages on files that were marked: each with its lines, and a table with a row for each."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath

from derive.documents.excerpt import Place
from derive.message import Message
from derive.notes import Line, Notes
from derive.notes.marked import diagnostic
from derive.sheets import Sheet
from derive.step import Step
from reports import document as blocks
from reports.document import Block, Document, Lines, Listing, Section, Table
from reports.pages import notes as notes_page
from reports.pages.verdicts import TONES

_OUTCOMES = {True: "report.right", False: "report.wrong", None: "report.undecided"}


@dataclass(frozen=True)
class Unreadable:
    name: str
    problem: str


def place_of(line: Step, name: str) -> Place:
    """Where its right-hand side starts."""
    return line.place if isinstance(line, Line) else Place(name, line.number, line.column)


def diagnostics(sheet: Sheet, unchecked: bool = False) -> list[Message]:
    if isinstance(sheet, Notes):
        return sheet.diagnostics(unchecked)
    shown = ("failed", "not checked") if unchecked else ("failed",)
    return [diagnostic(place_of(line, sheet.name), line) for line in sheet.lines if line.status in shown]


def answers(sheets: Sequence[Sheet]) -> list[Message]:
    """Why each answer that is not right is not."""
    return [
        Message("notes.summary", name=sheet.name, remarks=[sheet.answer.message])
        for sheet in sheets
        if sheet.answer is not None and not sheet.answer.correct
    ]


def _marked(sheet: Sheet | Unreadable, last: bool) -> list[Block]:
    if isinstance(sheet, Unreadable):
        return [blocks.Notes([Message("report.unreadable")], "bad"), Listing(sheet.problem)]
    summary = blocks.Notes([sheet.message], TONES[sheet.correct])
    if isinstance(sheet, Notes):
        return [
            summary,
            blocks.Notes(sheet.warnings, "warning"),
            *notes_page.blocks(sheet),
            *[blocks.Notes([Message("notes.evidence")])] * last,
        ]
    return [summary, Lines(sheet.rows), blocks.Notes(sheet.closing)]


def _row(sheet: Sheet | Unreadable) -> list[str]:
    if isinstance(sheet, Unreadable):
        return [sheet.name, Message("report.not-read"), *[""] * 5, sheet.problem.splitlines()[0]]
    wrong = next((line.verdict for line in sheet.lines if line.status == "failed"), sheet.answer)
    kind = Message(f"report.kind-{wrong.mistake}") if wrong is not None and wrong.mistake else ""
    counts = Counter(line.status for line in sheet.lines)
    numbers = [str(counts[status]) for status in ("failed", "checked", "not checked")]
    remarks = [
        each.message for each in (wrong, sheet.answer)[: 1 + (wrong is not sheet.answer)] if each is not None
    ]
    return [
        sheet.name,
        Message(_OUTCOMES[sheet.correct]),
        _first_wrong(sheet),
        kind,
        *numbers,
        Message("claims.sentences", parts=remarks),
    ]


def _first_wrong(sheet: Sheet) -> str:
    """With its cell, or with the name of the file that was taken in."""
    places = (place_of(line, sheet.name) for line in sheet.lines if line.status == "failed")
    if (place := next(places, None)) is None:
        return ""
    file = "" if place.file == sheet.name else f"{PurePath(place.file).name}:"
    return f"{file}{f'cell {place.cell}:' if place.cell else ''}{place.line}"


def overview(sheets: Sequence[Sheet | Unreadable], remarks: bool = False) -> Table:
    keys = (
        "file",
        "verdict",
        "first-wrong",
        "mistake",
        "steps-wrong",
        "steps-checked",
        "steps-unchecked",
        "remarks",
    )
    width = len(keys) - (not remarks)
    return Table(
        "", [Message(f"report.{key}") for key in keys[:width]], [_row(sheet)[:width] for sheet in sheets], 4
    )


def sheets_document(sheets: Sequence[Sheet | Unreadable]) -> Document:
    opening = [overview(sheets)] if len(sheets) > 1 else []
    last = next((sheet for sheet in reversed(sheets) if isinstance(sheet, Notes)), None)
    sections = [Section(sheet.name, _marked(sheet, sheet is last)) for sheet in sheets]
    return Document(Message("report.marked-title"), opening, sections)
