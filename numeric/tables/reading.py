"""From a file to a `Table`. The choices are made here and the parsing is pandas'."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np

from derive.errors import InputError
from derive.message import Message
from numeric.tables import containers, files, frames, workbooks
from numeric.tables.body import Body, find_body
from numeric.tables.cells import SHOWN, fold, marks_shown, mostly_numbers, number, quote, some, tidy
from numeric.tables.columns import Column, Decimal
from numeric.tables.layout import Layout, find_layout, top
from numeric.tables.lines import Lines, Separator, find_separator, named_separator
from numeric.tables.parsing import parse

_NAMES_SHOWN = 30
_PAIRS = re.compile(r"\s*(?:[^\s:]+[\s,;]+)?(?>(?:(?:qid|\d+):[-+.\deE]++[\s,;]*+)+)(?:#.*)?")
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
                raise InputError(Message("unreadable.no-position", position=text, count=len(self.columns)))
            return self.columns[int(text) - 1]
        known = {fold(name): name for name in self.names}
        near = [quote(known[name]) for name in get_close_matches(fold(text), known, 1)]
        entry = "unreadable.near-column" if near else "unreadable.no-column"
        names = some(list(map(quote, self.names)), _NAMES_SHOWN)
        raise InputError(Message(entry, name=quote(text), near=near, names=names))


def check_distinct(columns: Sequence[Column], names: Sequence[str]) -> None:
    seen: dict[str, Column] = {}
    for column, name in zip(columns, names, strict=True):
        if (first := seen.setdefault(name, column)) is not column:
            raise InputError(
                Message(
                    "unreadable.duplicate", name=quote(name), first=first.position, second=column.position
                )
            )


def read_table(
    path: str | os.PathLike[str],
    *,
    sheet: str | int | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    content: bytes | None = None,
    lone: Column | None = None,
) -> Table:
    """Read a table, in any format that is known. Each option overrides what would be found from the file.

    Given its `content`, no file is opened, and `path` only names the table in messages.
    A single column is taken for a separator that was missed, unless only the `lone` one is wanted.
    """
    path = Path(path)
    if decimal is not None and decimal not in _MARKS:
        raise InputError(Message("unreadable.decimal", given=quote(decimal)))
    data, kind, notes, sheet = containers.unpack(
        files.load(path) if content is None else content, path, sheet
    )
    if sheet is not None and kind != "workbook":
        raise InputError(Message("unreadable.not-workbook", path=str(path)))
    mapped = None if notes or content is not None or not path.is_file() else data
    if kind == "workbook":
        data, found = workbooks.sheet_text(data[:], path, sheet)
        notes += found
    elif kind == "text":
        data, note = files.decode(data, path, encoding)
        kind = containers.kind_of_text(data, path)
        notes.append(note)
    with files.naming_bad_bytes(data, path):
        if kind in ("text", "workbook"):
            lines = Lines.of(data, path.resolve() if data is mapped else None)
            table = _table(lines, path, kind == "workbook", separator, decimal, header, lone)
        elif separator or decimal or header is False:
            raise InputError(Message("unreadable.not-delimited", path=str(path), format=kind))
        else:
            columns = frames.columns(data[:], kind, path)
            table = Table(columns, columns[0].rows, True, (Message("tables.typed", format=kind),))
    return replace(table, notes=(*notes, *table.notes))


def _table(
    lines: Lines,
    path: Path,
    workbook: bool,
    separator: str | None,
    decimal: str | None,
    header: bool | None,
    lone: Column | None,
) -> Table:
    indices = top(lines)
    if declared := re.fullmatch(r'"?sep=(.)"?\W*', lines[0], re.IGNORECASE):
        separator, indices = separator or declared[1], indices[1:]
    if not indices:
        raise InputError(
            Message("unreadable.empty-sheet" if workbook else "unreadable.empty", path=str(path))
        )
    sample = [lines[index] for index in indices]
    if not workbook and not separator:
        _refuse_pairs(sample, path)
        separator = "tab" if lone and _is_lone(sample, lone) else None
    split = _separator(sample, "," if workbook else separator, path)
    if split.pattern:
        lines = Lines(split.normalise(lines.text), lines.numbers)
    layout = find_layout(lines, indices, split, header)
    body = find_body(lines, split, layout)
    if not len(body.rows):
        raise InputError(Message("unreadable.no-rows", path=str(path)))
    mark, marks = _decimal(layout, "" if workbook else split.mark, decimal)
    columns = _columns(parse(lines, body, layout, split, mark), body.rows, layout, mark)
    dialect = [] if workbook else [Message(f"tables.{split.name}", mark=split.mark)]
    notes = (*dialect, *marks, *_line_notes(lines, split, layout, body))
    return Table(columns, body.rows, bool(layout.header), notes)


def _is_lone(sample: list[str], column: Column) -> bool:
    """A space in its name, or a decimal comma, parts no cells."""
    named = fold(sample[0].strip().strip('"')) == fold(column.name)
    numbers = column.decimal.usual == "," and all(number(line.strip()) for line in sample)
    return named or numbers or not find_separator(sample)


def _refuse_pairs(sample: list[str], path: Path) -> None:
    """Times such as 9:30 look alike, but have a header or other columns. A row of zeros is a bare label."""
    rows = [line for line in sample if not number(line.strip())]
    if rows and all(map(_PAIRS.fullmatch, rows)):
        raise InputError(Message("unreadable.pairs", path=str(path), line=quote(rows[0])))


def _separator(sample: list[str], name: str | None, path: Path) -> Separator:
    if found := named_separator(name) if name else find_separator(sample):
        return found
    raise InputError(Message("unreadable.one-column", path=str(path), opening=quote(sample[0])))


def _decimal(layout: Layout, separator: str, given: str | None) -> tuple[Decimal, list[Message]]:
    """The mark that the first rows show. Commas between cells imply a point; semicolons cast doubt on it."""
    if given:
        return Decimal(_MARKS[given], given=True), [Message("tables.mark", mark=_MARKS[given])]
    columns = (layout.column(place)[: 5 + 1000 // layout.width] for place in range(layout.width))
    shown = {mark for cells in columns if mostly_numbers(cells) for mark in marks_shown(cells)}
    if separator == "," and "," in shown:
        return Decimal("."), [Message("tables.both_marks")]
    if len(shown) == 2 or (not shown and separator == ";"):
        return Decimal(None), []
    mark = min(shown, default=".")
    return Decimal(mark, assumed=not shown), [
        Message("tables.mark", mark=mark)
    ] if separator or mark == "," else []


def _columns(cells: list[Any], rows: np.ndarray, layout: Layout, mark: Decimal) -> tuple[Column, ...]:
    """The columns with their names, without the empty margins to the left and right of the table."""
    names = list(layout.header.cells) if layout.header else []
    names += [""] * (len(cells) - len(names))
    held = [
        place
        for place, name in enumerate(names)
        if name or not Column(name, place, False, cells[place], rows, mark).is_empty
    ]
    if not held:
        raise InputError(Message("unreadable.all-empty"))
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
    if lines.numbers[-1] > len(lines.numbers):
        yield Message("tables.wrapped", lines=some(lines.numbers[:-1][np.diff(lines.numbers) > 1]))
