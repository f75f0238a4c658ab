"""The document for each kind of subject."""

from __future__ import annotations

from typing import Any

from derive import Derivation, InputError, Objective, Verdict
from derive.message import Message
from reports.document import Document


def document(subject: Any) -> Document:
    from derive.sheets import Sheet
    from reports.pages import objectives, sheets, verdicts

    if isinstance(subject, Objective):
        bounded = any(not each.is_equation for each in subject.constraints)
        return objectives.objective_document(subject, dual=bounded and subject.dual() is not None)
    if isinstance(subject, Derivation):
        return objectives.derivation_document(subject)
    if isinstance(subject, Verdict):
        return verdicts.verdict_document(subject)
    if isinstance(subject, Sheet):
        return sheets.sheets_document([subject])
    if hasattr(type(subject), "objective_data"):
        from reports.pages.fits import FitPages

        return FitPages(subject).report()
    from numeric.solvers import Result

    if isinstance(subject, Result):
        from reports.pages.results import result_document

        return result_document(subject)
    raise InputError(Message("command.subject", kind=type(subject).__name__))
