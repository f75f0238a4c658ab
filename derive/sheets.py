"""Any file that can be marked. Plain text may be notes, or a derivation file, in which every line counts."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from pathlib import Path

from derive.errors import InputError
from derive.notes import Notes, Question
from derive.notes import check as as_notes
from derive.notes.documents import read_document
from derive.notes.statements import sections
from derive.worksheets import Worksheet
from derive.worksheets import check as as_derivation

Sheet = Notes | Worksheet


def mark(
    text: str, name: str = "notes", question: Question | None = None, folder: Path | None = None
) -> Sheet:
    """A derivation file, unless more of the text can be read as notes. Without `folder`, no file is read."""
    parts = sections(document := read_document(text, name, folder))
    if document.markup != "text":
        return as_notes.marked(document, parts, question)
    try:
        sheet = as_derivation.marked(document, parts)
    except InputError:
        if (notes := as_notes.marked(document, parts, question)).counts.keys() - {
            "not checked",
            "definition",
        } or question:
            return notes
        raise
    if sheet.correct is not None and not question and all(line.typeset for line in sheet.lines):
        return sheet
    notes, own = as_notes.marked(document, parts, question), Counter(line.status for line in sheet.lines)
    slips = {line.verdict.mistake for line in sheet.lines if line.verdict is not None}
    as_row = question and notes.correct and "transpose" in slips and slips <= {"transpose", "shape"}
    more = (
        len({line.number for line in notes.lines if line.status in ("checked", "failed")})
        > own["checked"] + own["failed"]
    )
    return (
        notes if as_row or (more and not (slips and not notes.slips)) else replace(sheet, answer=notes.answer)
    )
