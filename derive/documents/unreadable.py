"""Faults that remember their place in a document."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from derive.documents.excerpt import Excerpt, Sources
from derive.errors import InputError, NotationError
from derive.message import Message


@dataclass(eq=False)
class Unreadable(Exception):
    """A fault from `start` to `end` of an excerpt, which leaves the rest of the document readable.

    It `declares` if it is in a shape or an assumption.
    """

    excerpt: Excerpt
    problem: str
    mend: str = ""
    start: int = 0
    end: int | None = None
    declares: bool = False

    @property
    def origins(self) -> list[int]:
        return list(self.excerpt.origins[self.start : self.end] or self.excerpt.origins[-1:])

    def error(self, sources: Sources) -> NotationError:
        """It names the line, and has a caret under the place as it was typed."""
        place, line = sources.place(first := self.origins[0]), sources.line(first)
        start = place.column - 1
        end = min(start + self.origins[-1] + 1 - first, len(line))
        placed = Message("worksheets.at-line", path=place.file, number=place.line, problem=self.problem)
        return NotationError(placed, line, start, end, self.mend)


class TooLarge(Unreadable):
    """A formula past a limit, at which the whole file is refused."""


@contextmanager
def located(excerpt: Excerpt) -> Iterator[None]:
    """Turns an error about this text into one about its place in the document."""
    try:
        yield
    except NotationError as error:
        raise Unreadable(excerpt, error.problem, error.mend, error.start, error.end) from None
    except InputError as error:
        raise Unreadable(excerpt, Message("claims.sentences", parts=error.args)) from None
