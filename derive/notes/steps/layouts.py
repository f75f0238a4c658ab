"""A gradient by a matrix may be transposed throughout a passage, but not at one place only."""

from __future__ import annotations

from dataclasses import replace

from derive.core import nodes
from derive.message import Message
from derive.notes.statements import Statement
from derive.notes.steps.conditions import suggests
from derive.notes.steps.diagnosis import Diagnosis
from derive.notes.steps.finding import Finding
from derive.notes.steps.search import Search
from derive.notes.steps.senses import Sense

Judged = tuple[Statement, int, Finding]


def _layout(finding: Finding) -> int | None:
    """Of a gradient by a matrix that was confirmed."""
    if finding.status != "checked" or not finding.comparison:
        return None
    reading = finding.comparison.reading
    by_matrix = any(isinstance(n, nodes.Grad) and 1 not in n.by.shape for n in nodes.walk(reading.left))
    return (
        reading.wording.choices.taken.get(("layout",), 0)
        if by_matrix and not finding.comparison.assume
        else None
    )


def in_one_layout(found: list[Judged]) -> list[Judged]:
    usual = next(
        ((s, n) for s, n, finding in found if _layout(finding) == 0 and _needs_layout(finding)), None
    )
    return [
        (s, n, _transposed(s, n, finding) if usual and _layout(finding) == 1 else finding)
        for s, n, finding in found
    ]


def _needs_layout(finding: Finding) -> bool:
    assert finding.comparison
    left, right = finding.comparison.reading.equations[0]
    return bool(left.indices) or not finding.comparison.checker.equal(left, right.T).passed


def _transposed(statement: Statement, number: int, finding: Finding) -> Finding:
    assert finding.comparison
    resolver = finding.comparison.reading.wording.resolver
    sides = statement.sides[number - 1], statement.sides[number]
    search = Search(
        [(resolver.plan.sides[0], resolver.plan.sides[1])], Sense(), resolver.context, {}, most=1
    ).run()
    symmetric = (name for each in search.under_usual_conditions("symmetric") for name in each.assume)
    if any(suggests(statement.section.text, name, "symmetric") for name in symmetric):
        return finding
    slip = Diagnosis(search, statement, sides, "link", True).slip()
    if slip is None or slip.edit is None:
        return finding
    message = Message("claims.sentences", parts=[slip.verdict.message, Message("notes.two-layouts")])
    return Finding(
        "failed",
        comparison=slip.comparison,
        slip=replace(slip, verdict=replace(slip.verdict, message=message)),
        right=False,
    )
