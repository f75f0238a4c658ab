"""Text that remembers where each of its characters was typed."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Place:
    """Lines, columns and a notebook's cells count from 1. A column counts characters."""

    file: str
    line: int
    column: int
    cell: int | None = None

    def __str__(self) -> str:
        return f"{self.file}:{f'cell {self.cell}:' if self.cell else ''}{self.line}:{self.column}"


@dataclass(frozen=True)
class Excerpt:
    """`origins` holds the position in the `Sources` of each character."""

    text: str = ""
    origins: Sequence[int] = ()

    def __getitem__(self, part: slice) -> Excerpt:
        return Excerpt(self.text[part], self.origins[part])

    def __len__(self) -> int:
        return len(self.text)

    @classmethod
    def join(cls, parts: Iterable[Excerpt]) -> Excerpt:
        texts, origins = list[str](), list[int]()
        for part in parts:
            texts.append(part.text)
            origins += part.origins
        return cls("".join(texts), origins)

    def standing_for(self, text: str) -> Excerpt:
        """Other text, which is placed where this starts."""
        return Excerpt(text, [self.origins[0] if self.origins else 0] * len(text))

    def strip(self) -> Excerpt:
        return self[len(self.text) - len(self.text.lstrip()) : len(self.text.rstrip())]

    def sub(self, pattern: str | re.Pattern[str], spelling: str | Callable[[re.Match[str]], str]) -> Excerpt:
        """As `re.sub`. What a replacement keeps of the start and the end of its match stays in its place."""
        parts, done = [], 0
        for found in re.finditer(pattern, self.text):
            new, (start, end) = (
                spelling(found) if callable(spelling) else found.expand(spelling),
                found.span(),
            )
            last = min(max(start, end - 1), len(self.text) - 1)
            origins = [self.origins[min(start + k, last)] for k in range(len(new) - 1)] + [self.origins[last]]
            parts += [
                self[done:start],
                Excerpt(new, origins if new[1:] else [self.origins[start]] * len(new)),
            ]
            done = end
        return Excerpt.join([*parts, self[done:]]) if parts else self


@dataclass
class Sources:
    """The files or cells of one document, numbered through as if they were one text."""

    starts: list[int] = field(default_factory=list)
    texts: list[tuple[str, str, int | None, list[int]]] = field(default_factory=list)
    length: int = 0

    def add(self, text: str, file: str, cell: int | None = None) -> Excerpt:
        text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
        self.starts.append(start := self.length)
        self.texts.append((text, file, cell, [0, *(found.end() for found in re.finditer("\n", text))]))
        self.length += len(text) + 1
        return Excerpt(text, range(start, start + len(text)))

    def place(self, origin: int) -> Place:
        k = bisect_right(self.starts, origin) - 1
        (_, file, cell, lines), offset = self.texts[k], origin - self.starts[k]
        line = bisect_right(lines, offset)
        return Place(file, line, offset - lines[line - 1] + 1, cell)

    def line(self, origin: int) -> str:
        k, place = bisect_right(self.starts, origin) - 1, self.place(origin)
        text, _, _, lines = self.texts[k]
        return text[lines[place.line - 1] : lines[place.line] - 1 if place.line < len(lines) else None]

    def typed(self, start: int, end: int) -> str:
        k = bisect_right(self.starts, start) - 1
        return self.texts[k][0][start - self.starts[k] : end - self.starts[k]]
