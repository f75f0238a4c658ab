"""Any file that can be marked. Plain text may be notes, or a derivation file, in which every line counts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from derive.check.checker import Status
from derive.documents.formats import format_of, read_document
from derive.documents.statements import Section, sections
from derive.errors import InputError
from derive.notes import Notes, Question
from derive.notes import check as as_notes
from derive.worksheets import Worksheet
from derive.worksheets import check as as_derivation

Sheet = Notes | Worksheet


def mark(
    text: str, name: str = "notes", question: Question | None = None, folder: Path | None = None
) -> Sheet:
    """A derivation file, unless more of the text can be read as notes. Without `folder`, no file is read."""
    # A submission in Markdown may mark none of its math.
    unmarked = question and format_of(text, name) == "markdown" and format_of(text, "") == "text"
    parts = sections(document := read_document(text, name, folder, "text" if unmarked else ""))
    if document.markup != "text":
        return as_notes.marked(document, parts, question)
    try:
        sheet = as_derivation.marked(document, parts)
    except InputError:
        notes = as_notes.marked(document, parts, question)
        if (
            question
            or _numbers(notes, "checked", "failed")
            or (_numbers(notes, "not checked") and _is_read(parts))
        ):
            return notes
        raise
    if not question and not sheet.numbers("not checked") and sheet.correct is not None:
        return sheet
    notes = as_notes.marked(document, parts, question)
    return (
        notes if _reads_better(notes, sheet, parts, bool(question)) else replace(sheet, answer=notes.answer)
    )


def _is_read(parts: Sequence[Section]) -> bool:
    """Has every side of every step a meaning in LaTeX?"""
    statements = (each for section in parts for each in section.statements if each.has_steps)
    return not any(side.problem for each in statements for side in each.sides)


def _numbers(sheet: Sheet, *statuses: Status) -> set[int]:
    return {line.number for line in sheet.lines if line.status in statuses}


def _reads_better(notes: Notes, sheet: Worksheet, parts: Sequence[Section], asked: bool) -> bool:
    """Notes must judge more lines. They may neither lose a slip, nor call wrong what the other confirms."""
    slips = {line.verdict.mistake for line in sheet.lines if line.verdict is not None}
    if asked and notes.correct and "transpose" in slips and slips <= {"transpose", "shape"}:
        return True  # the gradient is a row throughout
    right = {line.number for line in sheet.lines if line.right} - _numbers(sheet, "failed", "not checked")
    if (slips and not notes.slips) or right & _numbers(notes, "failed"):
        return False
    judged = _numbers(sheet, "checked", "failed") - _numbers(sheet, "not checked")
    unread = not judged and not all(line.typeset for line in sheet.lines) and _is_read(parts)
    return len(_numbers(notes, "checked", "failed")) > len(judged) or unread
