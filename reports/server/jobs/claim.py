"""Check: a verdict on a claimed answer."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from derive import Derivation, Objective, Verdict
from derive.claims.check import SUBJECTS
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


def _subject(form: Form) -> str:
    return form.choice("of", SUBJECTS) or SUBJECTS[0]


def _reading(form: Form) -> Reading:
    """Only a dual is about all the variables together."""
    return Reading(form, form["objective"], form["constraints"], single=_subject(form) != "dual")


def _verdict(objective: Objective, form: Form) -> Verdict:
    return objective.check(form["claim"], of=_subject(form), maximize=maximize(form))


def _derivation(objective: Objective, form: Form) -> Derivation | None:
    match _subject(form):
        case "gradient":
            return objective.gradient()
        case "hessian":
            return objective.hessian()
        case "solution":
            return objective.stationary_point(maximize=maximize(form))
    return objective.dual(bool(maximize(form)))
