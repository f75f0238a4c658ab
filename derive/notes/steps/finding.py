"""What was found of one equals sign, and where that sign stands."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from derive.check.checker import Status
from derive.documents.statements import Side, Statement
from derive.marking.chain import Kind
from derive.message import Message
from derive.notes.reading.context import Context
from derive.notes.steps.comparison import Comparison
from derive.notes.steps.diagnosis import Slip
from derive.notes.steps.record import Fact, Record


@dataclass(frozen=True)
class Finding:
    """`right` is False for a step that follows from a slip. It `rests_on` the equations that it needs."""

    status: Status
    kind: Kind = "identity"
    note: Message | None = None
    comparison: Comparison | None = None
    slip: Slip | None = None
    right: bool | None = None
    rests_on: tuple[Fact, ...] = ()


DEFINITION = Finding("definition", "definition")
CONDITION = Finding("definition", "condition")
UPDATE = Finding("definition", "update")


def wrong(slip: Slip | None) -> Finding | None:
    return Finding("failed", comparison=slip.comparison, slip=slip, right=False) if slip else None


@dataclass
class Sign:
    """The one before side `number` of a statement. `earlier` are the findings on its signs before this."""

    statement: Statement
    number: int
    earlier: Mapping[int, Finding]
    record: Record
    context: Context
    assume: Mapping[str, str]
    text: str  # in which a usual condition may be suggested
    line: int

    def with_side(self, number: int, text: str) -> Sign:
        sides = [side.edited(text) if k == number else side for k, side in enumerate(self.statement.sides)]
        return replace(self, statement=replace(self.statement, sides=sides))

    @property
    def left(self) -> Side:
        return self.statement.sides[self.number - 1]

    @property
    def right(self) -> Side:
        return self.statement.sides[self.number]

    @property
    def before(self) -> Finding | None:
        """On the sign that leads to its left side. There is none if it opens its chain."""
        return self.earlier.get(self.number - 1)

    @cached_property
    def chain(self) -> list[Side]:
        """The sides that lead up to it, as far as they can be read; the nearest first."""
        first = self.number - 1
        while first in self.earlier:
            first -= 1
        return [side for side in reversed(self.statement.sides[first : self.number]) if side.tree]
