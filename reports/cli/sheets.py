"""derivant check FILE..."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Callable, Iterable
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from derive import InputError, Verdict
from derive.encoding import text_of
from derive.message import Message, translate
from derive.notes import Line, Notes, Question
from derive.proof import Proof
from derive.sheets import Sheet, mark
from derive.step import Step
from reports.cli.cores import on_cores
from reports.cli.outcome import Outcome
from reports.document import Document
from reports.pages.sheets import Unreadable, answers, diagnostics, overview, place_of, sheets_document

_PATIENCE = 1.0  # seconds before a progress bar is shown


def run(options: Namespace, question: Question | None) -> Outcome:
    table = options.output is not None and options.output.suffix.lower() == ".csv"
    typeset = options.output is not None and not table
    job = partial(_marked, question=question, lang=options.lang)
    portable = partial(_portable, job, options.json or typeset)
    sheets = (
        _with_progress(on_cores(portable, options.inputs, options.cores), len(options.inputs))
        if options.inputs[1:]
        else [job(options.inputs[0])]
    )
    if len(sheets) == 1 and isinstance(sheets[0], Unreadable):
        raise InputError(sheets[0].problem)
    read = [sheet for sheet in sheets if not isinstance(sheet, Unreadable)]
    title, lines = (
        Message("report.marked-title"),
        [line for sheet in read for line in diagnostics(sheet, options.unchecked)],
    )
    if sheets[1:]:
        shown = Document(title, [overview(sheets)], [])
        lines += answers(read)
    elif isinstance(read[0], Notes):
        shown = Document(title, [], [])
        lines.append(Message("notes.summary", name=read[0].name, remarks=[read[0].message]))
    else:
        shown = sheets_document(sheets)
    page = (
        Document(title, [overview(sheets, remarks=True)], [])
        if table
        else sheets_document(sheets)
        if typeset
        else None
    )
    correct = len(read) == len(sheets) and all(sheet.correct for sheet in read)
    data = {"correct": correct, "files": list(map(_sheet_data, sheets))} if options.json else {}
    problems = [sheet.problem for sheet in sheets if isinstance(sheet, Unreadable)]
    return Outcome(
        shown, data, all(sheet.correct is not False for sheet in read), page, problems=problems, lines=lines
    )


def _marked(path: Path, question: Question | None, lang: str) -> Sheet | Unreadable:
    try:
        return mark(text_of(path), str(path), question, path.parent)
    except InputError as error:
        return Unreadable(str(path), error.worded(partial(translate, lang=lang)))


def _portable(job: Callable[[Path], Sheet | Unreadable], proved: bool, path: Path) -> Sheet | Unreadable:
    """With its proofs made or left out, so that it can leave its process."""
    if isinstance(sheet := job(path), Unreadable):
        return sheet
    lines: dict[int, Any] = {
        id(line): replace(line, prove=line.proof if proved else Proof()) for line in sheet.lines
    }
    if isinstance(sheet, Notes):
        passages = (
            replace(each, rows=tuple(lines.get(id(row), row) for row in each.rows)) for each in sheet.passages
        )
        sheet = replace(sheet, passages=tuple(passages))
    return replace(sheet, lines=tuple(lines.values()))


def _with_progress(sheets: Iterable[Sheet | Unreadable], count: int) -> list[Sheet | Unreadable]:
    from tqdm import tqdm

    return list(tqdm(sheets, total=count, unit="file", leave=False, disable=None, delay=_PATIENCE))


def verdict_data(verdict: Verdict | None) -> dict[str, Any] | None:
    if verdict is None:
        return None
    example = verdict.counterexample and asdict(verdict.counterexample)
    keys = ("correct", "proved", "mistake", "message", "mend", "answer")
    return {key: getattr(verdict, key) for key in keys} | {"counterexample": example}


def _line_data(line: Step, name: str) -> dict[str, Any]:
    place = place_of(line, name)
    data: dict[str, Any] = {"line": place.line, "column": place.column} | (
        {"cell": place.cell} if place.cell else {}
    )
    data |= {"text": line.text, "status": line.status, "proved": line.proved, "reason": line.note}
    own = (
        {"file": place.file, "kind": line.kind, "source": line.source, "reading": line.reading}
        if isinstance(line, Line)
        else {}
    )
    return data | {"verdict": verdict_data(line.verdict)} | own


def _sheet_data(sheet: Sheet | Unreadable) -> dict[str, Any]:
    if isinstance(sheet, Unreadable):
        return {"file": sheet.name, "correct": None, "error": sheet.problem}
    data = {
        "file": sheet.name,
        "correct": sheet.correct,
        "first_wrong_line": sheet.first_wrong,
        "message": sheet.message,
        "answer": verdict_data(sheet.answer),
        "lines": [_line_data(line, sheet.name) for line in sheet.lines],
    }
    if isinstance(sheet, Notes):
        return data | {"warnings": sheet.warnings}
    return data | {"remarks": [{"line": remark.number, "text": remark.text} for remark in sheet.remarks]}
