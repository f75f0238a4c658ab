"""derivant check"""

from __future__ import annotations

from argparse import Namespace

from derive import InputError
from derive.message import Message
from derive.notes import Question
from reports.cli import sheets
from reports.cli.grad import objective
from reports.cli.outcome import Outcome
from reports.pages.verdicts import verdict_document


def run(options: Namespace) -> Outcome:
    if options.claim is not None and options.question is not None:
        raise InputError(Message("notes.claim-or-question"))
    if options.claim is not None:
        return _claim(options)
    if options.question is None and (options.wrt or options.shape or options.assume):
        raise InputError(Message("claims.give-claim"))
    return sheets.run(options, None if options.question is None else _question(options))


def _question(options: Namespace) -> Question:
    loss = objective(options.question, options)
    if len(loss.wrt) > 1:
        raise InputError(Message("claims.one-variable"))
    if options.subject_to or options.of == "dual":
        raise InputError(Message("notes.no-constraints"))
    assume = {
        name: kind for name in loss.shapes if (kind := getattr(loss.scope.names[name], "assumption", None))
    }
    return Question(options.question, loss.wrt[0], options.of, loss.shapes, assume)


def _claim(options: Namespace) -> Outcome:
    if len(options.subjects) > 1:
        raise InputError(Message("claims.one-objective"))
    loss = objective(options.subjects[0], options)
    if len(loss.wrt) > 1 and options.of != "dual":
        raise InputError(Message("claims.one-variable"))
    verdict, setting = loss.check(options.claim, None, options.of, options.maximize), loss.problem.setting
    derive = getattr(loss, "stationary_point" if options.of == "solution" else options.of)
    sense = {"maximize": True} if options.maximize and options.of in ("solution", "dual") else {}
    page = verdict_document(verdict, derive(**sense), setting) if options.output else None
    return Outcome(
        verdict_document(verdict, None, setting),
        sheets.verdict_data(verdict) or {},
        verdict.correct is True,
        page,
    )
