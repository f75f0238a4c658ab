"""Check: a verdict on a claimed answer."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from derive import Derivation, Objective
from derive.claims.check import SUBJECTS
from reports.document import Document
from reports.pages.objectives import derived
from reports.pages.verdicts import verdict_document
from reports.server import views
from reports.server.form import Form
from reports.server.jobs.reading import Reading


def parts(form: Form) -> Iterator[bytes]:
    objective = yield from Reading(form, for_claim=True).parts()
    if not form["claim"].strip():
        return
    verdict = objective.check(form["claim"], of=_subject(form))
    page = verdict_document(replace(verdict, objective=None))  # which stands just above
    yield views.region("results", "verdict", form.lang, page, verdict=verdict)
    if derivation := _derivation(objective, form):
        yield views.region("results", "worked", form.lang, blocks=derived(derivation))


def report(form: Form) -> Document:
    objective = Reading(form, for_claim=True).objective
    verdict = objective.check(form["claim"], of=_subject(form))
    return verdict_document(verdict, _derivation(objective, form), objective.problem.setting)


def _subject(form: Form) -> str:
    return form.choice("of", SUBJECTS) or SUBJECTS[0]


def _derivation(objective: Objective, form: Form) -> Derivation | None:
    subject = _subject(form)
    return getattr(objective, "stationary_point" if subject == "solution" else subject)()
