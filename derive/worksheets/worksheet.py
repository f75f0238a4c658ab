"""A marked derivation, as data."""

from __future__ import annotations

from dataclasses import dataclass

from derive.check.checker import Status
from derive.derivation import MARKS
from derive.display import wrap
from derive.markdown import markdown
from derive.message import Math, Message
from derive.streams import encodable
from derive.verdict import Verdict


@dataclass(frozen=True)
class Line:
    """`lead` is what stands left of the first equals sign, and is empty where the line continues the last.

    A line that follows rightly from a wrong one is `checked`, though not `right` in itself. `verdict` is
    there for a line that failed, `note` explains any other status, and `reason` is the writer's own comment.
    """

    number: int
    source: str
    lead: Math
    body: Math
    status: Status
    right: bool | None = None
    verdict: Verdict | None = None
    note: Message | None = None
    reason: str = ""

    @property
    def text(self) -> str:
        return f"{self.lead} {self.body}".strip()

    @property
    def latex(self) -> str:
        return f"{self.lead.latex} {self.body.latex}".strip()

    @property
    def typeset(self) -> bool:
        """A line that could not be read has only its text."""
        return bool(self.latex)

    @property
    def remarks(self) -> tuple[Message, ...]:
        """All that the check has to say about the line."""
        if self.verdict is not None:
            return (self.verdict.message, *self.verdict.details)
        return (self.note,) if self.note else ()


@dataclass(frozen=True)
class Remark:
    """A line that claims nothing: prose, a comment, a shape or an assumption."""

    number: int
    text: str


@dataclass(frozen=True)
class Worksheet:
    name: str
    lines: tuple[Line, ...]
    setting: tuple[Message, ...] = ()
    remarks: tuple[Remark, ...] = ()

    @property
    def rows(self) -> list[Line | Remark]:
        """The whole file, in order."""
        return sorted((*self.lines, *self.remarks), key=lambda row: row.number)

    def numbers(self, status: Status) -> list[int]:
        return list(dict.fromkeys(line.number for line in self.lines if line.status == status))

    @property
    def correct(self) -> bool | None:
        """None where no line is wrong, but there was nothing to check or some line could not be checked."""
        if self.numbers("failed"):
            return False
        return True if self.numbers("checked") and not self.numbers("not checked") else None

    @property
    def first_wrong(self) -> int | None:
        return next(iter(self.numbers("failed")), None)

    @property
    def final_right(self) -> bool | None:
        """Is the last line that claims anything right in itself, whatever came before?"""
        return next((line.right for line in reversed(self.lines) if line.status != "definition"), None)

    @property
    def message(self) -> Message:
        failed, unchecked = self.numbers("failed"), self.numbers("not checked")
        if failed:
            wrong = Message(
                "worksheets.wrong" if len(failed) == 1 else "worksheets.several-wrong", numbers=failed
            )
            final = Message("worksheets.ends-right" if self.final_right else "worksheets.ends-wrong")
            return wrong if self.final_right is None else Message("claims.sentences", parts=[wrong, final])
        if unchecked:
            return Message("worksheets.unchecked", numbers=unchecked)
        return Message("worksheets.right" if self.correct else "worksheets.nothing")

    def __bool__(self) -> bool:
        return self.correct is True

    def __str__(self) -> str:
        rows = [f"{self.name}: {self.message}", ""]
        for line in self.rows:
            if isinstance(line, Remark):
                rows.append(wrap(line.text, 11, f"{line.number:4}   "))
                continue
            start = (
                f"{line.number:4} {MARKS[line.status] or ' '} {'' if line.lead or not line.typeset else '  '}"
            )
            rows += [
                wrap(line.text, 11, start),
                *(wrap(remark, 11) for remark in line.remarks),
            ]
        return encodable("\n".join([*rows, "", *(wrap(remark) for remark in self.setting)]).rstrip())

    def _repr_markdown_(self) -> str:
        rows = ["| | | | |", "|--:|:--|:-:|:--|"]
        for line in self.rows:
            if isinstance(line, Remark):
                rows.append(f"| {line.number} | {markdown(line.text)} | | |")
                continue
            remarks = "<br>".join(map(markdown, line.remarks))
            shown = markdown(
                Math(line.text, rf"\displaystyle {line.latex}") if line.typeset else str(line.text)
            )
            rows.append(f"| {line.number} | {shown} | {MARKS[line.status]} | {remarks} |")
        return "\n\n".join(
            [f"**{markdown(self.message)}**", "\n".join(rows), " ".join(map(markdown, self.setting))]
        )
