"""Check: pasted notes or dropped files, marked step by step."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from derive import InputError
from derive.encoding import decoded
from derive.message import Message, translate
from derive.notes import Question
from derive.notes.question import KINDS
from derive.sheets import Sheet, mark
from reports.document import Document
from reports.pages.sheets import Unreadable, overview, sheets_document
from reports.server import views
from reports.server.form import Form
from reports.server.jobs.reading import Reading


def parts(form: Form) -> Iterator[bytes]:
    reading, sheets = Reading(form, form["question"], single=True), []
    if reading.text.strip():
        yield from reading.parts()
    for sheet in _marked(form, reading):
        sheets.append(sheet)
        yield views.region("results", "sheet", form.lang, sheets_document([sheet]), named=bool(form.files))
    if len(sheets) > 1:
        yield views.region("overview", "overview", form.lang, table=overview(sheets))


def report(form: Form) -> Document:
    sheets = list(_marked(form, Reading(form, form["question"], single=True)))
    if form["download"] == "csv":
        return Document(Message("report.marked-title"), [overview(sheets, remarks=True)], [])
    return sheets_document(sheets)


def _marked(form: Form, reading: Reading) -> Iterator[Sheet | Unreadable]:
    """They are marked with no folder, so that no file that they name is read."""
    question = _question(form, reading) if reading.text.strip() else None
    if not form.files:
        yield mark(form["notes"], translate(Message("page.notes"), form.lang), question)
    for name, content in form.files:
        try:
            yield mark(decoded(content, name), name, question)
        except InputError as error:
            yield Unreadable(name, error.worded(partial(translate, lang=form.lang)))


def _question(form: Form, reading: Reading) -> Question:
    of, objective = form.choice("asked", KINDS) or KINDS[0], reading.objective
    return Question(reading.text, objective.wrt[0], of, objective.shapes, reading.declared("assume."))
