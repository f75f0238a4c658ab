"""One column of a table, read as numbers or as categories."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from derive.errors import InputError
from derive.message import Message
from numeric.tables.cells import (
    NO_LABEL,
    NO_NUMBER,
    SHEET_ERROR,
    Number,
    fold,
    is_point_money,
    may_group_thousands,
    mostly_numbers,
    number,
    quote,
    tidy,
)

SAMPLE = 2000
_TRUTH = {"false": "0", "true": "1"}
# Beside one of these, NA is North America.
_REGIONS = frozenset(["EU", "EMEA", "APAC", "LATAM"])


@dataclass(frozen=True)
class Decimal:
    """The mark that settles 1.234 or 1,234 where its column does not: `given`, or `usual` in the file.

    A point is `assumed` if no cell of the first rows proves it.
    """

    usual: str | None
    given: bool = False
    assumed: bool = False


@dataclass(frozen=True, eq=False)
class Numbers:
    """NaN stands for a missing value."""

    values: np.ndarray
    notes: tuple[Message, ...] = ()

    @property
    def missing(self) -> np.ndarray:
        return np.isnan(self.values)


@dataclass(frozen=True, eq=False)
class Categories:
    """Each row's index into the sorted `levels`, or -1 for a missing value."""

    codes: np.ndarray
    levels: np.ndarray
    notes: tuple[Message, ...] = ()

    @property
    def missing(self) -> np.ndarray:
        return self.codes < 0


@dataclass(frozen=True, eq=False)
class Column:
    """`cells` is a NumPy array if all were plainly numbers, and otherwise a pandas array of their text.

    It is `nominal` if the file declares that it holds categories.
    """

    name: str
    position: int
    named: bool
    cells: Any
    rows: np.ndarray
    decimal: Decimal
    nominal: bool = False

    @property
    def label(self) -> Message:
        key = "unreadable.named-column" if self.named else "unreadable.column"
        return Message(key, position=self.position, name=quote(self.name))

    @property
    def is_text(self) -> bool:
        return self.cells.dtype.kind == "O"

    @cached_property
    def sample(self) -> list[str]:
        """Cells of text from all over the column, none of them missing."""
        cells = self._drawn(len(self.cells))
        if "" in cells:
            cells = self._drawn(np.flatnonzero(self.filled))
        tidied = {cell: tidy(cell) for cell in set(cells)}
        return [cell for cell in map(tidied.__getitem__, cells) if cell not in NO_LABEL]

    def _drawn(self, rows: np.ndarray | int) -> list[str]:
        """From these rows, or from as many."""
        count = rows if isinstance(rows, int) else len(rows)
        return self.cells[np.sort(np.random.default_rng(0).choice(rows, min(count, SAMPLE), False))].tolist()

    @cached_property
    def is_numeric(self) -> bool:
        return not self.is_text or mostly_numbers(self.sample)

    @cached_property
    def is_empty(self) -> bool:
        return not self.sample if self.is_text else bool(np.isnan(self.cells[0]) and not self.filled.any())

    @property
    def filled(self) -> np.ndarray:
        return np.asarray(self.cells != "") if self.is_text else ~np.isnan(self.cells)

    def fault(self, row: int, *problem: Message) -> InputError:
        cell = quote(tidy(str(self.cells[row])))
        return InputError(
            Message(
                "unreadable.cell", line=int(self.rows[row]), column=self.label, cell=cell, problem=problem
            )
        )

    def numbers(self, *advice: Message) -> Numbers:
        read = self._parse(advice) if self.is_text else Numbers(self.cells)
        if (infinite := np.isinf(read.values)).any():
            raise self.fault(int(infinite.argmax()), Message("unreadable.infinite"))
        return read

    def categories(self, declared: bool) -> Categories:
        """A column `declared` categorical may mix numbers with words, and labels such as Aa with AA."""
        import pandas as pd

        if self.is_numeric:
            try:
                read = self.numbers(Message("unreadable.or-categorical"))
            except InputError:
                if not declared or not self.is_text:
                    raise
            else:
                codes, levels = pd.factorize(read.values, sort=True)
                whole = np.all(np.abs(levels) < 2**63) and np.all(levels == np.round(levels))
                return Categories(codes, levels.astype(np.int64) if whole else levels, read.notes)
        codes, texts = self._distinct
        absent = NO_LABEL - {"NA"} if _REGIONS.intersection(texts) else NO_LABEL
        labels = {text for text in texts if text not in absent and not SHEET_ERROR.fullmatch(text)}
        spelling, notes = self._spellings(labels, declared)
        place = {level: index for index, level in enumerate(sorted(set(spelling.values())))}
        recode = np.array([place[spelling[text]] if text in labels else -1 for text in texts], np.int32)
        return Categories(recode.take(codes), np.array(list(place), object), notes)

    @cached_property
    def _distinct(self) -> tuple[np.ndarray, list[str]]:
        """Each row's index into the distinct cells, which are in order of first appearance."""
        import pandas as pd

        codes, texts = pd.factorize(self.cells)
        return codes, [tidy(text) for text in texts.tolist()]

    def _first(self, text: str) -> int:
        codes, texts = self._distinct
        return int(np.argmax(codes == texts.index(text)))

    def _spellings(self, labels: set[str], declared: bool) -> tuple[dict[str, str], tuple[Message, ...]]:
        """Each label's most frequent spelling, among those with the same gist."""
        codes, texts = self._distinct
        groups: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(int))
        alike = len(set(map(_gist, labels))) < len(labels)
        for text, count in zip(
            texts, np.bincount(codes).tolist() if alike else [1] * len(texts), strict=True
        ):
            if text in labels:
                groups[_gist(text)][text] += count
        mixed = [list(group) for group in groups.values() if len(group) > 1]
        # Letter case can be the whole meaning of a short code, as in the genotypes AA, Aa and aa.
        if mixed and (len(groups) == 1 or max(map(len, labels)) <= 2):
            if declared:
                return {label: label for label in labels}, ()
            problem = Message("unreadable.letter-case", other=quote(mixed[0][0]))
            raise self.fault(self._first(mixed[0][1]), problem)
        usual = {key: max(group, key=group.__getitem__) for key, group in groups.items()}
        notes = tuple(
            Message("tables.merged", column=self.name, spellings=group, label=usual[_gist(group[0])])
            for group in mixed[:5]
        )
        return {label: usual[_gist(label)] for label in labels}, notes

    def _parse(self, advice: tuple[Message, ...]) -> Numbers:
        codes, texts = self._distinct
        filled = [text for text in texts if text not in NO_NUMBER]
        truth = all(fold(text) in _TRUTH for text in filled)
        found: dict[str, Number] = {}
        for text in filled:
            if not (value := number(_TRUTH[fold(text)] if truth else text)):
                raise self.fault(self._first(text), Message("unreadable.not-number"), *advice)
            found[text] = value
        mark = self._mark(found)
        notes = self._symbol(found)
        if truth and found:
            notes.append(Message("tables.truth", column=self.name))
        if mark and mark != self.decimal.usual:
            notes.append(Message("tables.column_mark", column=self.name, mark=mark))
        values = [found[text][mark == ","] if text in found else np.nan for text in texts]
        return Numbers(np.array(values, float)[codes], tuple(notes))

    def _mark(self, found: dict[str, Number]) -> str | None:
        """The column's decimal mark, or None if no value depends on it."""
        shown = {mark: [text for text, value in found.items() if value.mark == mark] for mark in ".,"}
        rare, common = sorted(",.", key=lambda mark: len(shown[mark]))
        if shown[rare]:
            problem = Message("unreadable.two-marks", other=quote(shown[common][0]))
            raise self.fault(self._first(shown[rare][0]), problem)
        doubtful = [text for text, value in found.items() if not value.mark and value.point != value.comma]
        money = any("," in text and is_point_money(text, found[text]) for text in doubtful)
        mark = common if shown[common] else self.decimal.usual
        if money and not shown[common] and not self.decimal.given:
            mark = None if mark == "," else "."
        elif self.decimal.assumed and not shown[common] and may_group_thousands(found):
            mark = None
        other = "." if mark == "," else ","
        # A mark groups thousands only on the word of the user, or of a cell such as 1,234.5 or $1,234.
        grouped = (
            any(other in text for text in shown[common])
            or (self.decimal.given and mark == self.decimal.usual)
            or (money and mark == ".")
        )
        for text in doubtful:
            if not mark or (other in text and not grouped):
                value = found[text]
                problem = Message("unreadable.ambiguous", comma=value.comma, point=value.point)
                raise self.fault(self._first(text), problem)
        return mark if doubtful or shown[common] else None

    def _symbol(self, found: dict[str, Number]) -> list[Message]:
        """A currency may be left off some cells. A percent sign may not, as 5 and 5% differ."""
        first = {value.symbol: text for text, value in reversed(found.items()) if value.point != 0}
        if "%" not in first:
            first.pop("", None)
        if len(first) > 1:
            one, another = sorted(first.values(), key=self._first)[:2]
            problem = Message("unreadable.two-units", other=quote(one))
            raise self.fault(self._first(another), problem)
        return [
            Message("tables.percent" if symbol == "%" else "tables.currency", column=self.name, symbol=symbol)
            for symbol in first
        ]


def _gist(label: str) -> str:
    """A label whatever its letter case and width, and with or without a full stop."""
    return fold(label).removesuffix(".")
