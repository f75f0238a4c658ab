"""The standard report. Each chapter has its `derivation`, and `numbers` that are computed from it."""

from __future__ import annotations

import warnings
from types import ModuleType

from derive import DerivationError
from derive.message import Message
from numeric.findings import FindingWarning
from reports.document import (
    Block,
    Checks,
    Columns,
    Document,
    Heading,
    Measurement,
    Notes,
    Paragraph,
    Section,
    Table,
)
from reports.pages.objectives import tally
from reports.standard import descent, discriminant, errors, gaussian, logistic, mse, normal, overfitting
from reports.standard.chapter import Numbers

CHAPTERS = (mse, normal, gaussian, logistic, discriminant, descent, overfitting, errors)


def _section(chapter: ModuleType) -> Section:
    name, derivation = chapter.__name__.rpartition(".")[2], chapter.derivation()
    try:
        numbers = chapter.numbers()
    except DerivationError:
        refused = Measurement(Message("standard.refused"), float("nan"), 0)
        numbers = Numbers([Notes([Message("standard.no-numbers")], "bad")], checks=[refused])
    blocks: list[Block] = [Paragraph(Message(f"standard.{name}-opening"))]
    blocks += [Columns(derivation, numbers.beside)] if derivation else numbers.beside
    blocks += numbers.below
    checks = [Heading(Message("standard.checks")), Checks(numbers.checks)]
    blocks += [Columns([Heading(Message("standard.code")), numbers.code], checks)] if numbers.code else checks
    return Section(Message(f"standard.{name}"), blocks)


def _overview(sections: list[Section]) -> Table:
    def passed(statuses: list[str]) -> str:
        counted = [status for status in statuses if status not in ("definition", "theorem")]
        return f"{counted.count('checked')} / {len(counted)}" if counted else "—"

    rows = [
        [
            s.title,
            passed([line.status for line in s.lines]),
            passed([m.status for m in s.measurements]),
            "✓" if s.passed else "✗",
        ]
        for s in sections
    ]
    return Table(
        "",
        [Message(f"standard.{key}") for key in ("chapter", "lines-checked", "numbers-checked")] + [""],
        rows,
    )


def standard_document() -> Document:
    with warnings.catch_warnings():
        # Some runs are meant to diverge or to stop early, and the page says so.
        warnings.simplefilter("ignore", FindingWarning)
        sections = [_section(chapter) for chapter in CHAPTERS]
    about = [
        Paragraph(Message(f"standard.{key}")) for key in ("about", "about-differentials", "about-checks")
    ]
    return Document(
        Message("standard.title"),
        [Columns(about, [tally(sections), _overview(sections)])],
        sections,
        contents=True,
    )
