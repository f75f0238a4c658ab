"""Where a table starts, and which line names its columns, judged from the top of the file."""

from __future__ import annotations

import re
from dataclasses import dataclass
from itertools import pairwise

from derive.errors import InputError
from derive.message import Message
from numeric.tables import limits
from numeric.tables.cells import NO_NUMBER, is_word, mostly_numbers, number, quote, tidy
from numeric.tables.lines import Lines, Separator, usual_width

# In "%5" and in "% fat,age" the percent sign belongs to a cell.
COMMENT = re.compile(r"\s*+(?:#(?: |#|$)|//|```|% -?\d|%(?!\d|[^%,;|\t]{0,30}[,;|\t][^ ]))")
RULE = re.compile(r"(?=.*?[-=_]{3})[-=+_:|\s]*+")
_UNIT = re.compile(
    r"[(\[（].*[)\]）]|[-%$€£¥°℃]\w?|[kcmµμn]?[gmlLsVAWJN][23²³]?|\w{1,4}/\w{1,4}|h|min|K|k?Pa|k?Hz|kWh|ft|in|lbs?"
    r"|years?|days?|hours?|units?|pcs|USD|EUR|GBP|CNY|万?元|[千厘毫平]?方?[米克]|岁|年|"
)


@dataclass(frozen=True)
class Row:
    index: int
    text: str
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]


@dataclass(frozen=True)
class Layout:
    """Rows of data have `width` cells and begin at the line of index `start`; `sample` has the first."""

    width: int
    start: int
    header: Row | None
    units: Row | None
    sample: list[Row]

    def column(self, position: int) -> list[str]:
        return [row.cells[position] for row in self.sample if position < self.width]


def top(lines: Lines) -> list[int]:
    """The first lines that hold something: enough to judge by, and fewer when they are long."""
    chosen, size = [], 0
    for index in range(len(lines)):
        line = lines[index]
        limits.enforce(len(line), limits.LINE, "long-line", line=lines.numbers[index], columns=limits.COLUMNS)
        if tidy(line).strip(' ,;|"') and not COMMENT.match(line) and not RULE.fullmatch(line):
            chosen.append(index)
            size += len(line)
            if len(chosen) >= (100 if size < 15_000 else 20):
                break
    return chosen


def find_layout(lines: Lines, indices: list[int], separator: Separator, header: bool | None) -> Layout:
    rows = [Row(index, lines[index], separator.split(lines[index])) for index in indices]
    if not (rows := [row for row in rows if row.filled]):
        raise InputError(Message("unreadable.all-empty"))
    width = usual_width([row.cells for row in rows])
    limits.enforce(width, limits.COLUMNS, "many-columns")
    full = [row for row in rows if len(row.cells) == width]
    judge = _Judge(width, full[len(full) // 3 :][:40], separator)
    first = next((row for row in rows if judge.is_data(row)), None) or full[0]
    above = [row for row in rows if row.index < first.index]
    names = judge.best_header(above, first) if header is not False else None
    if not names:
        first = next((row for row in above if judge.may_be_data(row)), first)
    if not names and header is not False:
        names = _commented_header(lines, first, judge)
        if not names and (header or judge.names_columns(first, full, int(lines.numbers[first.index]))):
            names = first
    start = names.index + 1 if names else first.index
    below = [row for row in full if row.index >= start]
    units = below.pop(0) if names and below and below[0] in above and judge.is_units(below[0]) else None
    if names and below and judge.heads_row_names(names, below):
        names = Row(names.index, names.text, ["", *names.cells])
    return Layout(width, units.index + 1 if units else start, names, units, below)


class _Judge:
    """Tells names from data, by what a row has in the columns that further down hold numbers."""

    def __init__(self, width: int, rows: list[Row], separator: Separator) -> None:
        self.width, self.separator = width, separator
        columns = list(zip(*(row.cells for row in rows), strict=True))
        self.span = sum(2 * sum(map(bool, cells)) > len(rows) for cells in columns)
        self.numeric = [place for place, cells in enumerate(columns) if mostly_numbers(cells)]
        self.labels = {place: cells for place, cells in enumerate(columns) if place not in self.numeric}

    def count(self, row: Row) -> tuple[list[str], list[str]]:
        """The row's numbers and its words."""
        cells = [row.cells[place] for place in self.numeric] if len(row.cells) == self.width else row.cells
        return list(filter(number, cells)), list(filter(is_word, cells))

    def is_data(self, row: Row) -> bool:
        numbers, words = self.count(row)
        wide = 2 * len(row.filled) > self.span and not row.cells[0].endswith((":", "："))
        return wide and (len(numbers) > len(words) if self.numeric else len(row.cells) == self.width)

    def may_be_data(self, row: Row) -> bool:
        numbers, words = self.count(row)
        wide = len(row.cells) == self.width and len(row.filled) > 1 and 2 * len(row.filled) > self.span
        return wide or len(numbers) > len(words)

    def resembles_data(self, row: Row) -> bool:
        """Whether the row has a number, or one of the labels, where the data has them."""
        known = (cell and cell in self.labels.get(place, ()) for place, cell in enumerate(row.cells))
        return bool(self.count(row)[0]) or any(known)

    def is_units(self, row: Row) -> bool:
        cells = [row.cells[place] for place in self.numeric if place < len(row.cells)]
        return (
            not set(cells) <= NO_NUMBER and all(map(_UNIT.fullmatch, cells)) and not self.resembles_data(row)
        )

    def best_header(self, above: list[Row], first: Row) -> Row | None:
        """Of the rows of words above the data, the last that names the most columns."""
        best, most = None, (False, 0)
        for row in above:
            numbers, words = self.count(row)
            fits = self.width - 1 <= len(row.cells) <= self.width
            least = max(self.span / 2, 1 if fits and row.cells[0] == "" else min(2, self.span))
            sentence = self.separator.mark == " " and not fits and row.index + 1 < first.index
            if len(words) <= len(numbers) or len(row.filled) < least or sentence:
                continue
            rank = fits, len(set(row.filled))
            # One word under a header is more likely a slip in the data than a second header.
            under = best and best.index + 1 == row.index and (self.is_units(row) or len(words) < 2)
            if rank > most or (rank == most and not under and not self.resembles_data(row)):
                best, most = row, rank
        return best

    def names_columns(self, first: Row, full: list[Row], line: int) -> bool:
        """Whether a first row that looks much like data is the header all the same."""
        rest = [row.cells for row in full if row.index > first.index]
        if len(first.cells) != self.width or not rest:
            return not any(map(number, first.cells))
        if not self.numeric:
            return (
                2 * sum(any(cell == row[i] for row in rest) for i, cell in enumerate(first.cells))
                < self.width
            )
        numbers, words = self.count(first)
        years = [place for place, cell in enumerate(first.cells) if _is_year(cell)]
        steps = {int(b) - int(a) for a, b in pairwise(numbers)} if len(years) == len(numbers) else {0}
        series = years and 0 not in steps and (words or (steps and max(map(abs, steps)) <= 10))
        if series and not any(_is_year(row[place]) for row in rest[:3] for place in years):
            return True
        # pandas names columns 0, 1, 2 and leaves the name of its index empty.
        counted = first.filled[0] == "0" and _counts(first.filled)
        if counted and first.cells[0] == "" and rest[0][0] == "0":
            return True
        counted &= self.width > 2 or not all(row[0].isdigit() for row in rest)
        corner = first.cells[0]
        titled = corner.isalpha() and all(row[0] != corner for row in rest)
        if words:
            place = {"word": quote(words[0]), "column": first.cells.index(words[0]) + 1}
            raise InputError(Message("unreadable.header-word", line=line, text=quote(first.text), **place))
        if counted or (titled and self.width > 2 and _counts(first.cells[1:])):
            raise InputError(Message("unreadable.header", line=line, text=quote(first.text)))
        return False

    def heads_row_names(self, names: Row, below: list[Row]) -> bool:
        """R writes no cell above its row names. With commas, a decimal comma would look the same."""
        if len(names.cells) != self.width - 1 or not any(row.cells[-1] for row in below):
            return False
        labels = [row.cells[0] for row in below]
        plain = self.separator.mark != "," and (0 not in self.numeric or _counts(labels))
        return len(set(labels)) == len(labels) and (plain or below[0].text.startswith('"'))


def _commented_header(lines: Lines, first: Row, judge: _Judge) -> Row | None:
    """NumPy writes its header as a comment. In "# of rooms" the sign belongs to the name."""
    line = lines[first.index - 1] if first.index else ""
    for text in (re.sub(r"^(?:#+ *+|%+ ++)(?!of )", "", line), line) if COMMENT.match(line) else ():
        cells = judge.separator.split(text)
        if len(cells) == judge.width and all(map(is_word, cells)):
            return Row(first.index - 1, line, cells)
    return None


def _counts(cells: list[str]) -> bool:
    return any(cells == [str(start + step) for step in range(len(cells))] for start in (0, 1))


def _is_year(cell: str) -> bool:
    return bool(re.fullmatch(r"(18|19|20)[0-9][0-9]", cell))
