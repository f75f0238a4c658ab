"""A marked document, as data."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

from derive.check.checker import Status
from derive.documents.excerpt import Place
from derive.markdown import markdown
from derive.marking.chain import Kind
from derive.message import Code, Math, Message
from derive.step import Remark, Step
from derive.streams import encodable
from derive.verdict import Verdict


@dataclass(frozen=True, kw_only=True)
class Line(Step):
    """One equals sign. `source` is its right side as it was typed, which starts at `place`.

    `reading` has the shapes, assumptions and definitions that were taken. The `mend` of a verdict is a
    whole side, corrected in the author's own spelling.
    """

    place: Place
    kind: Kind = "identity"
    reading: tuple[Message, ...] = ()

    @property
    def remarks(self) -> tuple[Message, ...]:
        return _in_sentences(self.verdict) if self.verdict is not None else (self.note,) if self.note else ()

    @property
    def explanation(self) -> tuple[str, ...]:
        return (*self.remarks, *([Message("notes.reading", items=self.reading)] if self.reading else []))


@dataclass(frozen=True)
class Passage:
    """A piece of the author's document: "prose" in its markup, "math", "code", or the start of a "heading".

    A formula is cut into `rows`, one for each of its steps. A "break" ends a heading or a notebook's cell.
    """

    kind: str
    text: str
    display: bool = False
    level: int = 0
    rows: tuple[Line | Remark, ...] = ()


@dataclass(frozen=True)
class Notes:
    """`answer` is the verdict on the question that was set, if one was.

    `warnings` are about the file itself.
    """

    name: str
    lines: tuple[Line, ...]
    warnings: tuple[Message, ...] = ()
    answer: Verdict | None = None
    markup: str = "markdown"
    passages: tuple[Passage, ...] = field(default=(), repr=False)

    @property
    def slips(self) -> list[Line]:
        return [line for line in self.lines if line.status == "failed"]

    @property
    def counts(self) -> Counter[Status]:
        return Counter(line.status for line in self.lines)

    @property
    def first_wrong(self) -> int | None:
        return next((line.number for line in self.slips), None)

    @property
    def correct(self) -> bool | None:
        """None where no step is wrong, but there was nothing to check or something went unchecked."""
        if self.slips or (self.answer is not None and self.answer.correct is False):
            return False
        settled = self.counts["checked"] if self.answer is None else self.answer.correct
        return True if settled and not self.counts["not checked"] and not self.warnings else None

    @property
    def message(self) -> Message:
        counts = counted(self.counts)
        return (
            counts
            if self.answer is None
            else Message("claims.sentences", parts=[counts, self.answer.message])
        )

    def __bool__(self) -> bool:
        return self.correct is True

    def diagnostics(self, unchecked: bool = False) -> list[Message]:
        """file:line:column: message, for each slip.

        With `unchecked`, also for each step that was not checked.
        """
        shown = ("failed", "not checked") if unchecked else ("failed",)
        return [
            *self.warnings,
            *(diagnostic(line.place, line) for line in self.lines if line.status in shown),
        ]

    def _report(self) -> list[Message]:
        return [*self.diagnostics(), Message("notes.summary", name=self.name, remarks=[self.message])]

    def __str__(self) -> str:
        return encodable("\n".join(self._report()))

    def _repr_markdown_(self) -> str:
        return "\n\n".join(map(markdown, self._report()))


def counted(counts: Counter[Status]) -> Message:
    if not counts:
        return Message("notes.no-steps")
    wrong, checked, unchecked, defined = (
        counts[key] for key in ("failed", "checked", "not checked", "definition")
    )
    return Message("notes.counts", wrong=wrong, checked=checked, unchecked=unchecked, defined=defined)


def diagnostic(place: Place, line: Step) -> Message:
    if line.verdict is None:
        return Message("notes.unchecked", place=str(place), remarks=line.remarks)
    return Message(
        "notes.slip",
        place=str(place),
        kind=Message(f"report.kind-{line.verdict.mistake}"),
        remarks=_in_sentences(line.verdict),
    )


def _in_sentences(verdict: Verdict) -> tuple[Message, ...]:
    """The slip, its correction and a counterexample."""
    mend, example = verdict.mend, verdict.counterexample
    correction = [Message("notes.correction", text=Code(" ".join(mend.split())))] if mend else []
    return (verdict.message, *correction, *([example.message] if example else []))


def formula(latex: str) -> Math:
    return Math(" ".join(latex.split()), latex)
