"""Check: a verdict on a claimed answer."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from derive import Derivation, Objective, Verdict
from derive.claims.check import SUBJECTS, subject, worked
from reports.document import Document, Paragraph
from reports.pages import optima
from reports.pages.objectives import derived
from reports.pages.verdicts import verdict_document
from reports.server import views
from reports.server.form import Form
from reports.server.jobs.reading import Reading, maximize


def parts(form: Form) -> Iterator[bytes]:
    objective = yield from _reading(form).parts()
    if not form["claim"].strip():
        return
    verdict = _verdict(objective, form)
    page = verdict_document(replace(verdict, objective=None))  # which stands just above
    yield views.region("results", "verdict", form.lang, page, verdict=verdict)
    if derivation := _derivation(objective, form):
        yield views.region("results", "worked", form.lang, blocks=derived(derivation))


def report(form: Form) -> Document:
    objective = _reading(form).objective
    subject_to = [block.text for block in optima.constraints(objective) if isinstance(block, Paragraph)]
    setting = [*subject_to, *objective.problem.setting]
    return verdict_document(_verdict(objective, form), _derivation(objective, form), setting)


def _subject(form: Form) -> str | None:
    """Until the user chooses, the claim's left side does."""
    return form.choice("of", SUBJECTS) or None


def _reading(form: Form) -> Reading:
    """Only a dual is about all the variables together."""
    single = _subject(form) != "dual"
    return Reading(form, form["objective"], form["constraints"], single=single, claim=form["claim"])


def _verdict(objective: Objective, form: Form) -> Verdict:
    return objective.check(form["claim"], of=_subject(form), maximize=maximize(form))


def _derivation(objective: Objective, form: Form) -> Derivation | None:
    of, wrt, _ = subject(objective, form["claim"], of=_subject(form))
    return worked(objective, of, wrt, maximize(form))
