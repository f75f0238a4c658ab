"""A gradient by a matrix may be transposed throughout a passage, but not at one place only."""

from __future__ import annotations

from dataclasses import replace

from derive.core import nodes
from derive.documents.statements import Statement
from derive.message import Message
from derive.notes.steps.conditions import suggests
from derive.notes.steps.diagnosis import Diagnosis
from derive.notes.steps.finding import Finding
from derive.notes.steps.search import Search
from derive.notes.steps.senses import Sense

Judged = tuple[Statement, int, Finding]


def _layout(finding: Finding, axes: int) -> int | None:
    """Of a gradient that was confirmed, by an array with at least so many axes."""
    if finding.status != "checked" or not finding.comparison or finding.comparison.assume:
        return None
    reading = finding.comparison.reading
    gradients = (node for node in nodes.walk(reading.left) if isinstance(node, nodes.Grad))
    if not any(sum(size != 1 for size in each.by.shape) >= axes for each in gradients):
        return None
    return reading.wording.choices.taken.get(("layout",), 0)


def in_one_layout(found: list[Judged]) -> list[Judged]:
    transposed = [finding for _, _, finding in found if _layout(finding, 2) == 1]
    if not transposed or not any(_is_usual(finding, transposed) for _, _, finding in found):
        return found
    return [(s, n, _transposed(s, n, each) if _layout(each, 2) == 1 else each) for s, n, each in found]


def _is_usual(finding: Finding, transposed: list[Finding]) -> bool:
    """One by a vector shows the layout only of gradients of the same thing."""
    alike = _operand(finding) in map(_operand, transposed)
    return _layout(finding, 1 if alike else 2) == 0 and _needs_layout(finding)


def _operand(finding: Finding) -> nodes.Node | None:
    parts = nodes.walk(finding.comparison.reading.left) if finding.comparison else ()
    return next((node.arg for node in parts if isinstance(node, nodes.Grad)), None)


def _needs_layout(finding: Finding) -> bool:
    assert finding.comparison
    left, right = finding.comparison.reading.equations[0]
    return (
        bool(left.indices)
        or left.shape != right.T.shape
        or not finding.comparison.checker.equal(left, right.T).passed
    )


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
