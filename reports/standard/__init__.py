"""The standard report. Each chapter has its `derivation`, and `numbers` that are computed from it."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence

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

CHAPTERS = {
    chapter.__name__.rpartition(".")[2]: chapter
    for chapter in (mse, normal, gaussian, logistic, discriminant, descent, overfitting, errors)
}
# Each can be made in a process of its own. The chapters within one share their derivations and fits.
PARTS = (("mse", "normal", "descent", "overfitting"), ("logistic", "discriminant", "errors"), ("gaussian",))


def standard_sections(names: Sequence[str]) -> dict[str, Section]:
    """Some chapters, with their lines proved."""
    with warnings.catch_warnings():
        # Some runs are meant to diverge or to stop early, and the page says so.
        warnings.simplefilter("ignore", FindingWarning)
        sections = {name: _section(name) for name in names}
    for section in sections.values():
        for line in section.lines:
            _ = line.proof
    return sections


def _section(name: str) -> Section:
    chapter = CHAPTERS[name]
    derivation = chapter.derivation()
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


def standard_document(made: Mapping[str, Section] | None = None) -> Document:
    """`made` has all the chapters, if the caller has made them."""
    made = made or standard_sections(list(CHAPTERS))
    sections = [made[name] for name in CHAPTERS]
    about = [
        Paragraph(Message(f"standard.{key}")) for key in ("about", "about-differentials", "about-checks")
    ]
    return Document(
        Message("standard.title"),
        [Columns(about, [tally(sections), _overview(sections)])],
        sections,
        contents=True,
    )
