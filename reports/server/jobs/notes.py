"""Check: pasted notes or dropped files, marked step by step."""

from __future__ import annotations

from collections.abc import Iterator

from derive.worksheets import check_text
from reports.document import Document
from reports.pages.verdicts import worksheets_document
from reports.server import views
from reports.server.form import Form


def parts(form: Form) -> Iterator[bytes]:
    yield views.region("results", "document", form.lang, report(form), titled=False)


def report(form: Form) -> Document:
    return worksheets_document([check_text(form["notes"], "notes")])
