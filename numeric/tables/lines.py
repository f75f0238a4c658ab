"""Text as numbered records, and the separator that splits them into cells."""

from __future__ import annotations

import codecs
import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from derive.errors import InputError
from derive.message import Message
from numeric.tables.bitmaps import Text, between, bitmap, bits_at, count_before, line_starts
from numeric.tables.cells import is_word, number, quote, tidy

_QUOTED = re.compile(rb'"(?<![^,;|\t\n ]")(?>(?:[^"]++|"")*)"(?=[,;|\t\r\n ])')
_UNBROKEN = bytes.maketrans(b"\r\n", b"  ")
_LEFT_OVER = re.compile(r"\d[,;|]|[,;|]\d|^[-\d.]+(?: [-\d.]+)+$")


class Lines:
    """UTF-8 text in which every record is one line, and the line of the file on which each began.

    `path` is a file in which pandas finds these same lines.
    """

    def __init__(self, data: Text, numbers: np.ndarray | None = None, path: Path | None = None) -> None:
        self.data, self.path = data, path
        self.starts = line_starts(data)
        self.starts[0] = 3 * (data[:3] == codecs.BOM_UTF8)
        self.numbers = np.arange(1, len(self.starts) + 1, dtype=np.int32) if numbers is None else numbers

    @classmethod
    def of(cls, data: Text, path: Path | None) -> Lines:
        if data[-1:] == b"\x1a" or data.find(b"\0") >= 0:
            data, path = data[:].removesuffix(b"\x1a").replace(b"\0", b""), None
        data = data if data[-1:] == b"\n" else b"".join([data, b"\n"])
        lines = cls(data, path=path)
        if data.find(b"\r") >= 0 and np.bitwise_count(bitmap(data, "\r")).sum() > np.sum(lines.last(1) == 13):
            lines = cls(data[:].replace(b"\r\n", b"\n").replace(b"\r", b"\n"))
        if not lines.open_quote.any():
            return lines
        # A line break inside quotes becomes a space, which keeps every offset.
        joined = cls(_QUOTED.sub(lambda cell: cell[0].translate(_UNBROKEN), lines.text))
        joined.numbers = np.searchsorted(lines.starts, joined.starts + lines.starts[0]) + 1
        return joined

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, index: int) -> str:
        return self.data[self.starts[index] : self.starts[index + 1]].decode().rstrip("\r\n")

    @property
    def text(self) -> bytes:
        """Without a byte order mark."""
        return self.data[self.starts[0] :]

    def at(self, offsets: np.ndarray) -> np.ndarray:
        return np.frombuffer(self.data, np.uint8).take(offsets, mode="clip")

    def last(self, back: int | np.ndarray) -> np.ndarray:
        """Each line's byte `back` places before its line feed."""
        return self.at(self.starts[1:] - (back + 1))

    @cached_property
    def quoted(self) -> np.ndarray | None:
        """The bits of the bytes inside quotes."""
        return between(bitmap(self.data, '"')) if self.data.find(b'"') >= 0 else None

    @cached_property
    def open_quote(self) -> np.ndarray:
        """Whether an odd number of quotes lies before each line's start or its end."""
        if self.quoted is None:
            return np.zeros(len(self), bool)
        odd = np.concatenate([[False], bits_at(self.quoted, self.starts[1:] - 1)])
        return odd[:-1] | odd[1:]

    def count(self, mark: str) -> np.ndarray:
        """How often `mark` stands outside quotes in each line that has no `open_quote`."""
        marks = bitmap(self.data, mark)
        if self.quoted is not None:
            marks &= ~self.quoted
        return np.diff(count_before(marks, self.starts))


@dataclass(frozen=True)
class Separator:
    """`mark` parts the cells, once each match of `pattern` has been replaced by it."""

    name: str
    mark: str
    pattern: str = ""

    def normalise(self, data: bytes) -> bytes:
        if not self.pattern:
            return data
        if self.mark == " ":
            data = data.translate(bytes.maketrans(b"\t\r", b"  "))
            while b"  " in data:
                data = data.replace(b"  ", b" ")
            return data.replace(b"\n ", b"\n").replace(b" \n", b"\n").strip(b" ")
        trimmed = b"\n".join(line.strip() for line in data.split(b"\n"))
        return re.sub(self.pattern.encode(), self.mark.encode(), trimmed)

    def split(self, line: str) -> list[str]:
        """The tidy cells of a normalised line."""
        try:
            cells = next(csv.reader([line], delimiter=self.mark, skipinitialspace=True))
        except csv.Error:  # A cell of over 128 KB.
            cells = line.split(self.mark)
        return [tidy(cell) for cell in cells]


# In order of preference, where two fit equally well.
SEPARATORS = (
    Separator("tab", "\t"),
    Separator("semicolon", ";"),
    Separator("bar", "|"),
    Separator("comma", ","),
    Separator("space", " ", r"[ \t]+"),
    Separator("aligned", "\t", r"[ \t]{2,}|\t"),
    Separator("wide_comma", ",", "，"),
)


def named_separator(name: str) -> Separator:
    for separator in SEPARATORS:
        if name.replace(r"\t", "\t") in (separator.name, separator.mark):
            return separator
    if len(name.encode()) != 1 or name in '"\r\n':
        raise InputError(Message("unreadable.separator", given=quote(name)))
    return Separator("other", name)


def find_separator(lines: Sequence[str]) -> Separator | None:
    """The separator under which these lines look most like a table, or None if none splits them."""
    fits = {}
    for separator in SEPARATORS:
        rows = [separator.split(separator.normalise(line.encode()).decode()) for line in lines]
        if max(map(len, rows)) > 1:
            fits[separator] = _fit(rows, separator)
    most = max((fit.rows for fit in fits.values()), default=0)
    if 4 * most < len(lines):
        return None
    return max((separator for separator, fit in fits.items() if 2 * fit.rows > most), key=fits.__getitem__)


def usual_width(rows: Sequence[list[str]]) -> int:
    """The number of cells in a row of data. Rows count for more the more numbers they hold."""
    votes: Counter[int] = Counter()
    for row in rows:
        votes[len(row)] += (len(row) > 1) * (1 + sum(1 for cell in row[:20] if number(cell)))
    return max(votes, key=votes.__getitem__)


class _Fit(NamedTuple):
    """The evidence for a separator, strongest first."""

    clean: bool  # No other separator is left in the cells.
    header: int  # The best line of words: 2 if it is as wide as the data, 1 if it is one cell short.
    even_tabs: bool
    numbers: int
    rows: int


def _fit(rows: list[list[str]], separator: Separator) -> _Fit:
    width = usual_width(rows)
    full = [row[:20] for row in rows if len(row) == width]
    left_over = sum(any(_LEFT_OVER.search(cell) and not number(cell) for cell in row) for row in full)
    wordy = [
        len(row) for row in rows if len(row) > 1 and any(row) and all(map(is_word, filter(None, row[:20])))
    ]
    return _Fit(
        clean=2 * left_over < len(full),
        header=2 if width in wordy else int(width - 1 in wordy),
        even_tabs=separator.name == "tab" and len(full) == len(rows),
        numbers=sum(1 for row in full for cell in row if number(cell)),
        rows=len(full),
    )
