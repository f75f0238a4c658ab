"""Check: pasted notes or dropped files, marked step by step."""

from __future__ import annotations

from collections.abc import Iterator

from derive.notes.sheets import mark
from reports.document import Document
from reports.pages.sheets import sheets_document
from reports.server import views
from reports.server.form import Form


def parts(form: Form) -> Iterator[bytes]:
    yield views.region("results", "document", form.lang, report(form), titled=False)


def report(form: Form) -> Document:
    return sheets_document([mark(form["notes"], "notes")])
