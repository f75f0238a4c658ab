"""A document from its text to its marked steps."""

from __future__ import annotations

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from derive.documents.formats import read_document
from derive.documents.omissions import stray_equations
from derive.documents.pieces import Document
from derive.documents.statements import Section, note_lettering, sections
from derive.encoding import text_of
from derive.message import Code, Message
from derive.notes.marked import Notes
from derive.notes.question import Question
from derive.notes.rows import line_of, passages
from derive.notes.steps.passages import Passages


def check_file(
    path: str | PathLike[str], encoding: str | None = None, question: Question | None = None
) -> Notes:
    """Mark a Markdown, LaTeX, Jupyter or plain text file.

    `\\input` is followed inside the file's own folder.
    """
    return check_text(text_of(Path(path), encoding), str(path), question, Path(path).parent)


def check_text(
    text: str, name: str = "notes", question: Question | None = None, folder: Path | None = None
) -> Notes:
    """Mark a document, in the format that `name` ends in or that it looks like.

    Without `folder`, no file is read.
    """
    document = read_document(text, name, folder)
    return marked(document, sections(document), question)


def marked(document: Document, parts: Sequence[Section], question: Question | None = None) -> Notes:
    name, reader = document.name, Passages(document.sources)
    note_lettering(parts)
    if question:
        question.prepare(reader, parts)
    judged = [each for section in parts for each in reader.judged(section)]
    steps = {
        (side := statement.sides[number]): line_of(finding, side, document)
        for statement, number, finding in judged
    }
    pieces, lines = passages(parts, steps)
    places = (
        document.sources.place(piece.excerpt.origins[0]) if piece.text else name
        for piece in reader.comments.unread
    )
    warnings = [
        Message("notes.warning", place=str(place), remark=Message("notes.comment")) for place in places
    ]
    warnings += [
        Message("notes.warning", place=name, remark=Message("notes.omitted", name=Code(file)))
        for file in document.omitted
    ]
    warnings += [
        Message("notes.warning", place=str(document.sources.place(origin)), remark=Message("notes.stray"))
        for origin in stray_equations(document.pieces)
    ]
    answer = question.verdict(reader, parts) if question else None
    return Notes(name, tuple(lines), tuple(warnings), answer, document.markup, tuple(pieces))
