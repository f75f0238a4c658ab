"""The errors that bad input raises."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable


class InputError(ValueError):
    """Bad input. Its argument is a `Message` that names the cause and any correction."""

    def worded(self, say: Callable[[str], str]) -> str:
        """The error's text, with each message put into words by `say`, which may translate it."""
        return " ".join(map(say, self.args))

    @property
    def __context__(self) -> BaseException | None:
        """`raise ... from None` drops the earlier error. Dask would pickle it, and a parser's cannot be."""
        return None if self.__suppress_context__ else super().__context__

    @__context__.setter
    def __context__(self, error: BaseException | None) -> None:
        vars(BaseException)["__context__"].__set__(self, error)


class NotationError(InputError):
    """A fault at a place in typed text, shown with a caret under that place."""

    def __init__(self, problem: str, text: str = "", start: int = 0, end: int = 0, mend: str = "") -> None:
        super().__init__(problem, text, start, end, mend)
        self.problem, self.text, self.start, self.end, self.mend = problem, text, start, end, mend

    def __str__(self) -> str:
        return self.worded(str)

    def worded(self, say: Callable[[str], str]) -> str:
        lines = [say(self.problem)]
        if self.text:
            shown = "".join(c if c.isprintable() else " " for c in self.text)
            first, last = max(0, self.start - 50), min(max(self.end, self.start + 1), self.start + 60)
            lead = ("... " if first else "") + shown[first : self.start]
            tail = shown[last : last + 30] + (" ..." if len(shown) > last + 30 else "")
            marked = shown[self.start : last]
            lines.append("    " + lead + marked + tail)
            lines.append("    " + " " * display_width(lead) + "^" * max(1, display_width(marked)))
        if self.mend:
            lines.append(say(self.mend))
        return "\n".join(lines)


class ShapeError(NotationError):
    """Operands whose shapes do not fit the operation."""


def display_width(text: str) -> int:
    """The terminal columns that `text` takes: two for a wide character, none for a combining one."""
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in text)
