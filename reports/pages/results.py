"""The page on a result of `minimize`: the derivation of its objective beside its numbers."""

from __future__ import annotations

from derive.calculus.problem import EQUALS, formula
from derive.message import Message
from numeric.solvers import Result
from reports import document
from reports.document import Columns, Document, Notes, Section, Table
from reports.pages import objectives, optima
from reports.pages.fit_plots import progress
from reports.pages.fits import cell


def result_document(result: Result) -> Document:
    objective = result.objective
    assert objective is not None
    solution, *others = (
        Table(t.title, t.header, [list(map(cell, row)) for row in t.rows]) for t in result.summary().tables()
    )
    lines = objectives.under_headings(
        list(objectives.parts(objective, boxed=False, maximize=result.maximized))
    )
    numbers = [*others, *([progress(result.history)] if len(result.history) > 2 else [])]
    sections = [
        Section(Message("models.the-result"), [solution]),
        Section(Message("report.derivation"), [Columns(lines, numbers)]),
        Section(Message("report.generated-code"), [objectives.code(objective, "value", "gradient")]),
    ]
    opening = [
        document.Result(formula(objective.problem.named, EQUALS, objective.problem.expression)),
        *optima.constraints(objective),
        Notes([finding.message for finding in result.findings], "warning" if result.converged else "bad"),
        objectives.tally(sections),
    ]
    return Document(Message("models.result-title"), opening, sections)
