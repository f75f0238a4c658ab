"""A derivation's text, and pieces of it that remember where they were typed."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate

from derive.errors import InputError, NotationError
from derive.message import Code, Message
from derive.worksheets import limits

_QUOTED = 60  # characters of a part that cannot be read
_PLAIN = str.maketrans("：，；＝（）＋－＊。、＃\t\u00a0\u3000\ufeff\u200b`$", ":,;=()+-*.,#       ")


class Unreadable(NotationError):
    """A fault that leaves the other lines readable. It is on line `number`, of its formula's `numbers`.

    `note` says what is wrong without saying where. It `declares` if it is in a shape or an assumption.
    """

    number: int
    numbers: list[int]
    note: Message
    declares: bool = False


class TooLarge(NotationError):
    """A formula past a limit, at which the whole file is refused."""


class Source:
    def __init__(self, text: str, name: str) -> None:
        if len(text) > limits.CHARACTERS:
            raise InputError(Message("worksheets.too-large", path=name, limit=limits.CHARACTERS))
        self.name, self.lines = name, re.split(r"\r\n|\r|\n", text.removeprefix("\ufeff"))
        if len(self.lines) > limits.LINES:
            raise InputError(
                Message("worksheets.too-many-lines", path=name, count=len(self.lines), limit=limits.LINES)
            )
        self.starts = [0, *accumulate(len(line) + 1 for line in self.lines)]

    def spans(self) -> Iterator[Span]:
        """Each line, with full-width punctuation and odd spaces made plain."""
        for start, line in zip(self.starts, self.lines, strict=False):
            yield Span(line.translate(_PLAIN), tuple(range(start, start + len(line))), self)

    def without(self, cuts: Mapping[int, int]) -> Source:
        """With each of these lines cut off at a column."""
        return Source("\n".join(line[: cuts.get(k)] for k, line in enumerate(self.lines, 1)), self.name)

    def number(self, offset: int) -> int:
        return bisect_right(self.starts, offset)


@dataclass(frozen=True)
class Span:
    """`offsets` holds the place in the source of each character of `text`."""

    text: str
    offsets: tuple[int, ...]
    source: Source

    def __getitem__(self, part: slice) -> Span:
        return Span(self.text[part], self.offsets[part], self.source)

    def __add__(self, other: Span) -> Span:
        return Span(
            f"{self.text} {other.text}", (*self.offsets, self.offsets[-1], *other.offsets), self.source
        )

    @property
    def number(self) -> int:
        return self.source.number(self.offsets[0])

    @property
    def numbers(self) -> list[int]:
        return sorted(set(map(self.source.number, self.offsets)))

    def strip(self, trailing: str = " ") -> Span:
        return self[len(self.text) - len(self.text.lstrip()) : len(self.text.rstrip(trailing))]

    def put(self, start: int, end: int, text: str) -> Span:
        """With `text` in the place of some characters."""
        offsets = (*self.offsets[:start], *self._spread(start, end, text), *self.offsets[end:])
        return Span(self.text[:start] + text + self.text[end:], offsets, self.source)

    def sub(self, pattern: str, spelling: str | Callable[[re.Match[str]], str]) -> Span:
        text, offsets, done = "", list[int](), 0
        for found in re.finditer(pattern, self.text):
            spelled = spelling(found) if callable(spelling) else found.expand(spelling)
            text += self.text[done : found.start()] + spelled
            offsets += [*self.offsets[done : found.start()], *self._spread(*found.span(), spelled)]
            done = found.end()
        return Span(text + self.text[done:], (*offsets, *self.offsets[done:]), self.source)

    def _spread(self, start: int, end: int, text: str) -> list[int]:
        """Offsets for a text that stands for these characters."""
        last = min(max(start, end - 1), len(self.offsets) - 1)
        return [self.offsets[min(start + k, last)] for k in range(len(text))]

    def split(self, pattern: str) -> list[tuple[str, Span]]:
        """The pieces between separators outside brackets, each with the separator before it."""
        depths = list(accumulate((c in "([{") - (c in ")]}") for c in self.text))
        pieces, start, separator = [], 0, ""
        for found in re.finditer(pattern, self.text, re.IGNORECASE):
            if depths[found.start()] <= 0:
                pieces.append((separator, self[start : found.start()].strip()))
                start, separator = found.end(), found[0].strip().lower()
        return [*pieces, (separator, self[start:].strip())]

    def refuse(self, problem: str, mend: str = "", start: int = 0, end: int | None = None) -> Unreadable:
        """An error that names the line, with a caret under the place as it was typed."""
        offsets = self.offsets[start:end] or self.offsets[-1:]
        number = self.source.number(offsets[0])
        line, origin = self.source.lines[number - 1], self.source.starts[number - 1]
        first, last = offsets[0] - origin, min(offsets[-1] + 1 - origin, len(line))
        placed = Message("worksheets.at-line", path=self.source.name, number=number, problem=problem)
        fault = Unreadable(placed, line, first, last, mend)
        fault.number, fault.numbers = number, self.numbers
        cause = Message("claims.sentences", parts=list(filter(None, [problem, mend])))
        fault.note = Message("worksheets.unreadable", part=Code(line[first:last][:_QUOTED]), cause=cause)
        return fault

    def exceeds(self, problem: Message) -> TooLarge:
        return TooLarge(*self.refuse(problem).args)

    @contextmanager
    def located(self) -> Iterator[None]:
        """Turns an error about this text into one about its place in the file."""
        try:
            yield
        except (Unreadable, TooLarge):
            raise
        except NotationError as error:
            raise self.refuse(error.problem, error.mend, error.start, error.end) from None
        except InputError as error:
            raise self.refuse(Message("claims.sentences", parts=error.args)) from None
