"""derivant check"""

from __future__ import annotations

from argparse import Namespace
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from derive import InputError, Verdict
from derive.message import Message, translate
from derive.worksheets import Worksheet, check_file
from reports.cli.grad import objective
from reports.cli.outcome import Outcome
from reports.pages.verdicts import Unreadable, verdict_document, worksheets_document


def run(options: Namespace) -> Outcome:
    if options.claim is not None:
        return _claim(options)
    if options.wrt or options.shape or options.assume:
        raise InputError(Message("claims.give-claim"))
    sheets = [_read(path, options.lang) for path in options.inputs]
    if len(sheets) == 1 and isinstance(sheets[0], Unreadable):
        raise InputError(sheets[0].problem)
    page = worksheets_document(sheets)
    problems = [sheet.problem for sheet in sheets if isinstance(sheet, Unreadable)]
    passed = all(isinstance(sheet, Worksheet) and sheet.correct for sheet in sheets)
    data = {"correct": passed, "files": [_sheet_data(sheet) for sheet in sheets]}
    return Outcome(
        replace(page, sections=()) if len(sheets) > 1 else page, data, passed, page, problems=problems
    )


def _claim(options: Namespace) -> Outcome:
    if len(options.subjects) > 1:
        raise InputError(Message("claims.one-objective"))
    loss = objective(options.subjects[0], options)
    if len(loss.wrt) > 1:
        raise InputError(Message("claims.one-variable"))
    verdict, setting = loss.check(options.claim, of=options.of), loss.problem.setting
    derive = getattr(loss, "stationary_point" if options.of == "solution" else options.of)
    page = verdict_document(verdict, derive(), setting) if options.output else None
    return Outcome(
        verdict_document(verdict, None, setting), _verdict_data(verdict), verdict.correct is True, page
    )


def _read(path: Path, lang: str) -> Worksheet | Unreadable:
    try:
        return replace(check_file(path), name=str(path))
    except InputError as error:
        return Unreadable(str(path), error.worded(lambda text: translate(text, lang)))


def _verdict_data(verdict: Verdict) -> dict[str, Any]:
    example = verdict.counterexample and asdict(verdict.counterexample)
    return {
        key: getattr(verdict, key) for key in ("correct", "proved", "mistake", "message", "mend", "answer")
    } | {"counterexample": example}


def _sheet_data(sheet: Worksheet | Unreadable) -> dict[str, Any]:
    if isinstance(sheet, Unreadable):
        return {"file": sheet.name, "correct": None, "error": sheet.problem}
    lines = [
        {
            "line": line.number,
            "text": line.text,
            "status": line.status,
            "proved": line.proved,
            "reason": line.note,
            "verdict": None if line.verdict is None else _verdict_data(line.verdict),
        }
        for line in sheet.lines
    ]
    return {
        "file": sheet.name,
        "correct": sheet.correct,
        "first_wrong_line": sheet.first_wrong,
        "message": sheet.message,
        "lines": lines,
        "remarks": [{"line": remark.number, "text": remark.text} for remark in sheet.remarks],
    }
