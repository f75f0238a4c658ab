"""A marked derivation, as data."""

from __future__ import annotations

from dataclasses import dataclass, replace

from derive.check.checker import Status
from derive.display import as_markdown, as_text, evidence, wrap
from derive.markdown import markdown
from derive.message import Message
from derive.step import Remark, Step
from derive.streams import encodable
from derive.verdict import Verdict


@dataclass(frozen=True)
class Worksheet:
    name: str
    lines: tuple[Step, ...]
    setting: tuple[Message, ...] = ()
    remarks: tuple[Remark, ...] = ()
    answer: Verdict | None = None  # on the question that was set, if one was

    @property
    def rows(self) -> list[Step | Remark]:
        """The whole file, in order."""
        return sorted((*self.lines, *self.remarks), key=lambda row: row.number)

    def numbers(self, status: Status) -> list[int]:
        return list(dict.fromkeys(line.number for line in self.lines if line.status == status))

    @property
    def correct(self) -> bool | None:
        """None where no line is wrong, but there was nothing to check or some line could not be checked."""
        if self.numbers("failed") or (self.answer is not None and self.answer.correct is False):
            return False
        settled = self.numbers("checked") if self.answer is None else self.answer.correct
        return True if settled and not self.numbers("not checked") else None

    @property
    def first_wrong(self) -> int | None:
        return next(iter(self.numbers("failed")), None)

    @property
    def final_right(self) -> bool | None:
        """Is the last line that claims anything right in itself, whatever came before?"""
        return next((line.right for line in reversed(self.lines) if line.status != "definition"), None)

    @property
    def message(self) -> Message:
        if self.answer is None:
            return self._message
        return Message("claims.sentences", parts=[replace(self, answer=None).message, self.answer.message])

    @property
    def _message(self) -> Message:
        failed, unchecked = self.numbers("failed"), self.numbers("not checked")
        if failed:
            wrong = Message(
                "worksheets.wrong" if len(failed) == 1 else "worksheets.several-wrong", numbers=failed
            )
            final = Message("worksheets.ends-right" if self.final_right else "worksheets.ends-wrong")
            rest = [Message("worksheets.also-unchecked", numbers=unchecked)] if unchecked else []
            return Message(
                "claims.sentences", parts=[wrong, *[final] * (self.final_right is not None), *rest]
            )
        if unchecked:
            return Message("worksheets.unchecked", numbers=unchecked)
        return Message("worksheets.right" if self.correct else "worksheets.nothing")

    def __bool__(self) -> bool:
        return self.correct is True

    @property
    def closing(self) -> tuple[Message, ...]:
        """The setting, and what the marks of the lines that passed rest on."""
        return (*self.setting, *([evidence(self.lines)] if self.numbers("checked") else []))

    def __str__(self) -> str:
        parts = [f"{self.name}: {self.message}", as_text(self.rows), "\n".join(map(wrap, self.closing))]
        return encodable("\n\n".join(parts).rstrip())

    def _repr_markdown_(self) -> str:
        closing = " ".join(map(markdown, self.closing))
        return "\n\n".join([f"**{markdown(self.message)}**", as_markdown(self.rows), closing])
