"""A report as data. Every format lays out these same blocks, and none of them computes anything.

Text is a `Message`, `Math`, `Code`, or a plain string, which is always shown literally.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from derive.check.checker import Status
from derive.derivation import Derivation
from derive.message import Math, Message
from derive.step import Remark, Step
from reports.plots import Plot


class Block:
    @property
    def kind(self) -> str:
        return type(self).__name__.lower()


@dataclass(frozen=True)
class Heading(Block):
    text: str


@dataclass(frozen=True)
class Paragraph(Block):
    text: str


@dataclass(frozen=True)
class Notes(Block):
    """Short remarks. `tone` is plain, good, warning or bad."""

    items: Sequence[str]
    tone: str = "plain"


@dataclass(frozen=True)
class Result(Block):
    """A formula that is set apart."""

    formula: Math


@dataclass(frozen=True)
class Lines(Block):
    lines: Sequence[Step | Remark]

    @classmethod
    def of(cls, *groups: Iterable[Step]) -> Lines:
        return cls([step for steps in groups for step in steps])


@dataclass(frozen=True)
class Table(Block):
    """Cells are text. Columns from `first_number` on are set flush right."""

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    first_number: int = 1


@dataclass(frozen=True)
class Figure(Block):
    plot: Plot
    caption: str


@dataclass(frozen=True)
class Listing(Block):
    source: str


@dataclass(frozen=True)
class Measurement:
    """A check on numbers."""

    label: str
    error: float
    tolerance: float

    @property
    def status(self) -> Status:
        return "checked" if self.error <= self.tolerance else "failed"

    @property
    def cells(self) -> tuple[str, str]:
        return small(self.error), small(self.tolerance)


@dataclass(frozen=True)
class Checks(Block):
    measurements: Sequence[Measurement]


@dataclass(frozen=True)
class Columns(Block):
    """Side by side where there is room, and otherwise one after the other."""

    left: Sequence[Block]
    right: Sequence[Block]
    even: bool = False


@dataclass(frozen=True)
class Section:
    """`derivation` is the one that it shows, if it has a result to be copied."""

    title: str
    blocks: Sequence[Block]
    derivation: Derivation | None = field(default=None, compare=False)

    @property
    def lines(self) -> list[Step]:
        rows = (row for block in leaves(self.blocks) if isinstance(block, Lines) for row in block.lines)
        return [row for row in rows if isinstance(row, Step)]

    @property
    def measurements(self) -> list[Measurement]:
        return [
            each for block in leaves(self.blocks) if isinstance(block, Checks) for each in block.measurements
        ]

    @property
    def passed(self) -> bool:
        statuses = Counter(item.status for items in (self.lines, self.measurements) for item in items)
        return not statuses["failed"] and not statuses["not checked"]


@dataclass(frozen=True)
class Document:
    """With `contents`, the sections are numbered and listed after the `opening`."""

    title: Message
    opening: Sequence[Block]
    sections: Sequence[Section]
    contents: bool = False

    @property
    def passed(self) -> bool:
        return all(section.passed for section in self.sections)

    @property
    def figures(self) -> list[Figure]:
        blocks = [*self.opening, *(block for section in self.sections for block in section.blocks)]
        return [block for block in leaves(blocks) if isinstance(block, Figure)]


def leaves(blocks: Iterable[Block]) -> Iterator[Block]:
    for block in blocks:
        yield from leaves([*block.left, *block.right]) if isinstance(block, Columns) else [block]


def number(value: Any, spec: str = ".6g") -> str:
    """A dash stands for what is undetermined."""
    return "—" if value is None or math.isnan(value) else "∞" if value == math.inf else format(value, spec)


def small(error: float) -> str:
    return "0" if error == 0 else number(error, ".0e").replace("e-0", "e-")
