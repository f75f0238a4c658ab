"""derivant check"""

from __future__ import annotations

from argparse import Namespace

from derive import InputError
from derive.claims.check import claimed_parts, subject, worked
from derive.claims.parts import claimed_variables
from derive.message import Message
from derive.notation.parse import setting_for
from derive.notation.program import Source
from derive.notation.resolve import resolve
from derive.notation.syntax import read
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
    return Question(options.question, loss.wrt[0], options.of or "gradient", loss.shapes, assume)


def _names(text: str) -> list[str]:
    sources = [Source(text, read(text), "objective")]
    return list(resolve(sources, setting_for(sources, {}, {})).unknown)


def _claim(options: Namespace) -> Outcome:
    if len(options.subjects) > 1:
        raise InputError(Message("claims.one-objective"))
    text = options.subjects[0]
    if not options.wrt and (named := claimed_variables(options.claim, _names(text))):
        options.wrt = named
    loss = objective(text, options)
    of, wrt, _ = subject(loss, options.claim, None, options.of)
    if (
        len(loss.wrt) > 1
        and of != "dual"
        and wrt is None
        and not claimed_parts(loss, options.claim, None, options.of)
    ):
        raise InputError(Message("claims.one-variable"))
    verdict, setting = loss.check(options.claim, wrt, of, options.maximize), loss.problem.setting
    derivation = worked(loss, of, wrt, options.maximize or None) if options.output else None
    page = verdict_document(verdict, derivation, setting) if options.output else None
    return Outcome(
        verdict_document(verdict, None, setting),
        sheets.verdict_data(verdict) or {},
        verdict.correct is True,
        page,
    )
