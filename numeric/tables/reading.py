"""From a file to a `Table`. The choices are made here and the parsing is pandas'."""

from __future__ import annotations

import io
import os
import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

import numpy as np

from derive.errors import InputError
from derive.message import Message
from numeric.tables import files
from numeric.tables.body import Body, find_body
from numeric.tables.cells import NO_NUMBER, fold, marks_shown, mostly_numbers, quote, tidy
from numeric.tables.columns import Column, Decimal
from numeric.tables.layout import Layout, find_layout, top
from numeric.tables.lines import Lines, Separator, find_separator, named_separator

SHOWN = 8
_MARKS = {".": ".", "point": ".", "dot": ".", ",": ",", "comma": ","}


@dataclass(frozen=True, eq=False)
class Table:
    """A file's columns, the line on which each row stands, and notes on how the file was read."""

    columns: tuple[Column, ...]
    rows: np.ndarray
    has_header: bool
    notes: tuple[Message, ...]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    def column(self, key: str | int) -> Column:
        """The column of this name, whatever its letter case and spaces, or at this position from 1."""
        text = tidy(str(key))
        if isinstance(key, str):
            for form in (tidy, fold, lambda name: fold(name).replace(" ", "")):
                if found := [column for column in self.columns if form(column.name) == form(key)]:
                    check_distinct(found, [text] * len(found))
                    return found[0]
        if re.fullmatch(r"-?[0-9]{1,9}", text):
            if not 1 <= int(text) <= len(self.columns):
                raise InputError(f"There is no column {text}. Positions run from 1 to {len(self.columns)}.")
            return self.columns[int(text) - 1]
        known = {fold(name): name for name in self.names}
        guess = "".join(
            f" Did you mean {quote(known[near])}?" for near in get_close_matches(fold(text), known, 1)
        )
        names = ", ".join(map(quote, self.names[:30])) + ", ..." * (len(self.names) > 30)
        raise InputError(f"There is no column {quote(text)}.{guess} The columns are {names}.")


def check_distinct(columns: Sequence[Column], names: Sequence[str]) -> None:
    seen: dict[str, Column] = {}
    for column, name in zip(columns, names, strict=True):
        if (first := seen.setdefault(name, column)) is not column:
            raise InputError(
                f"The name {quote(name)} is a duplicate: the header gives it to both column {first.position} and "
                f"column {column.position}. Rename one, or choose columns by position."
            )


def read_table(
    path: str | os.PathLike[str],
    *,
    sheet: str | int | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
) -> Table:
    """Read a text table or a workbook. Each option overrides what would be found from the file."""
    path = Path(path)
    if decimal is not None and decimal not in _MARKS:
        raise InputError(f"--decimal takes point or comma, not {quote(decimal)}.")
    lines, workbook, source = _open(path, sheet, encoding)
    indices = top(lines)
    if declared := re.fullmatch(r'"?sep=(.)"?\W*', lines[0], re.IGNORECASE):
        separator, indices = separator or declared[1], indices[1:]
    if not indices:
        raise InputError(f"{path} is empty." + " Choose another --sheet." * workbook)
    split = _separator([lines[index] for index in indices], "," if workbook else separator, path)
    if split.pattern:
        lines = Lines(split.normalise(lines.data), lines.numbers)
    layout = find_layout(lines, indices, split, header)
    body = find_body(lines, split, layout)
    if not len(body.rows):
        raise InputError(f"{path} has no rows of data.")
    mark, marks = _decimal(layout, "" if workbook else split.mark, decimal)
    columns = _columns(_parse(body, split, layout, mark), body.rows, layout, mark)
    dialect = [] if workbook else [Message(f"tables.{split.name}", mark=split.mark)]
    notes = (source, *dialect, *marks, *_line_notes(lines, split, layout, body))
    return Table(columns, body.rows, bool(layout.header), notes)


def some(items: Sequence[object] | np.ndarray) -> list[object]:
    """The first few items, for a message."""
    rest = [Message("tables.more", count=len(items) - SHOWN)] if len(items) > SHOWN else []
    return [*items[:SHOWN], *rest]


def _open(path: Path, sheet: str | int | None, encoding: str | None) -> tuple[Lines, bool, Message]:
    data = files.load(path)
    workbook = files.is_workbook(data)
    if sheet is not None and not workbook:
        raise InputError(f"{path} is not a workbook, so --sheet does not apply.")
    text, note = files.sheet_text(data, path, sheet) if workbook else files.decode(data, path, encoding)
    del data
    if re.match(r'\s*(\[\s*[\[{]|\{\s*"|<(\?xml|!doctype|html|table)\b|%PDF)', text, re.IGNORECASE):
        raise InputError(f"{path} begins {quote(text[:20])}, which is not a table. Save it as CSV or xlsx.")
    return Lines.of(text), workbook, note


def _separator(sample: list[str], name: str | None, path: Path) -> Separator:
    if found := named_separator(name) if name else find_separator(sample):
        return found
    raise InputError(
        f"Found only one column in {path}, which begins {quote(sample[0])}. Give its --separator."
    )


def _decimal(layout: Layout, separator: str, given: str | None) -> tuple[Decimal, list[Message]]:
    """The mark that the first rows show. Commas between cells imply a point; semicolons cast doubt on it."""
    if given:
        return Decimal(_MARKS[given], given=True), [Message("tables.mark", mark=_MARKS[given])]
    columns = (layout.column(place)[: 5 + 20_000 // layout.width] for place in range(layout.width))
    shown = {mark for cells in columns if mostly_numbers(cells) for mark in marks_shown(cells)}
    if separator == "," and "," in shown:
        return Decimal("."), [Message("tables.both_marks")]
    if len(shown) == 2 or (not shown and separator == ";"):
        return Decimal(None), []
    mark = shown.pop() if shown else "."
    return Decimal(mark), [Message("tables.mark", mark=mark)] if separator or mark == "," else []


def _parse(body: Body, separator: Separator, layout: Layout, mark: Decimal) -> list[np.ndarray]:
    """Each column as numbers where pandas' reading of them is beyond doubt, and otherwise as text."""
    import pandas as pd

    width = max(layout.width, len(layout.header.cells) if layout.header else 0)

    def read(text: list[int], wanted: list[int] | None = None) -> dict[int, np.ndarray]:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame = pd.read_csv(
                io.BytesIO(body.data),
                sep=separator.mark,
                decimal=mark.usual if mark.usual and mark.usual != separator.mark else ".",
                names=range(width),
                index_col=False,
                dtype=dict.fromkeys(text, object),
                keep_default_na=False,
                na_values=dict.fromkeys(set(range(width)) - set(text), NO_NUMBER),
                skipinitialspace=True,
                skip_blank_lines=False,
                float_precision="round_trip",
                usecols=wanted,
            )
        return {place: cells.to_numpy() for place, cells in frame.items()}

    def trusted(place: int) -> bool:
        kind = columns[place].dtype.kind
        if kind != "f" or (mark.usual and mark.usual != separator.mark):
            return kind in "iuf"
        return place >= layout.width or "." in marks_shown(layout.column(place))

    heads = (
        [cell for cell in layout.column(place) if cell not in NO_NUMBER] for place in range(layout.width)
    )
    text = [place for place, cells in enumerate(heads) if cells and not mostly_numbers(cells[:10])]
    try:
        columns = read(text)
        if again := [place for place in set(range(width)) - set(text) if not trusted(place)]:
            columns |= read(again, again)
    except pd.errors.ParserError as error:
        raise InputError(
            f"The rows do not split evenly into cells. Check their quotation marks. {error}"
        ) from None
    return [columns[place] for place in range(width)]


def _columns(cells: list[np.ndarray], rows: np.ndarray, layout: Layout, mark: Decimal) -> tuple[Column, ...]:
    """The columns with their names, without the empty margins to the left and right of the table."""
    names = list(layout.header.cells) if layout.header else []
    names += [""] * (len(cells) - len(names))
    held = [
        place
        for place, name in enumerate(names)
        if name or Column(name, place, False, cells[place], rows, mark).filled
    ]
    if not held:
        raise InputError("Every cell of the table is empty or missing.")
    return tuple(
        Column(names[place] or f"column{position}", position, bool(names[place]), cells[place], rows, mark)
        for position, place in enumerate(range(held[0], held[-1] + 1), 1)
    )


def _line_notes(lines: Lines, separator: Separator, layout: Layout, body: Body) -> Iterator[Message]:
    first = layout.header.index if layout.header else layout.start
    if layout.header:
        yield Message("tables.header", line=int(lines.numbers[first]))
    else:
        yield Message("tables.no_header")
    if layout.units:
        yield Message("tables.units", line=int(lines.numbers[layout.units.index]))
    titles = [index for index in range(first) if any(separator.split(lines[index]))]
    for key, indices in (("tables.titles", titles), ("tables.skipped", body.skipped)):
        if indices:
            quoted = [
                Message(
                    "tables.line",
                    line=int(lines.numbers[i]),
                    text=quote(lines[i].strip(separator.mark))[1:-1],
                )
                for i in indices[:SHOWN]
            ]
            yield Message(key, lines=some([*quoted, *indices[SHOWN:]]))
    if blank := sorted(set(range(first)) - set(titles)) + body.blank:
        yield Message("tables.blank", lines=some(lines.numbers[blank]))
    if len(wrapped := np.flatnonzero(np.diff(lines.numbers) > 1)):
        yield Message("tables.wrapped", lines=some(lines.numbers[wrapped]))
