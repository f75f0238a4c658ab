"""Which columns are fitted when the user names none, and why the others are left out."""

from __future__ import annotations

import re
from collections.abc import Collection

import numpy as np

from derive.errors import InputError
from derive.message import Message
from numeric.tables.cells import DATE, tidy
from numeric.tables.columns import Column
from numeric.tables.reading import Table

_IDENTIFIER = re.compile(
    r"(?i:(.*[\W_])?id|id[\W_].*|unnamed: 0|row\W?names?)|.*[a-z]I[dD]|.*(编号|序号|学号|工号)"
)
_COUNTER = re.compile(
    r"#|№|(.*[\W_])?(no|nr|nº|n°)\.?|idx|index|s/?n|sno|\.\.\.1|行号"
    r"|(row|obs|observation|case|record|serial|sample|subject)?[\W_]?(num|number)?",
    re.IGNORECASE,
)
# What a row may stand for. Over 1, 2, 3, ... in the first column, such a name numbers the rows.
_INDIVIDUAL = re.compile(
    r"(pupil|student|patient|participant|respondent|person|individual|customer|employee|user|child|item"
    r"|animal|specimen|house|car|entry|line)[\W_]?(num|number|#)?|学生|患者|样本",
    re.IGNORECASE,
)
_LONG_COUNT = 50  # rows, from which a first column with no name that counts them is no measurement
_DATE_NAME = re.compile(
    r"(.*[\W_])?(date|datetime|timestamp|datum|fecha|data)([\W_].*)?|.*日期"
    r"|.*_(at|on)|dob|birthday",
    re.IGNORECASE,
)
# A spreadsheet's day numbers from 1954 to 2064, dates written as 20240131, and Unix times.
_DATE_RANGES = ((20_000, 60_000), (19_000_101, 21_001_231), (1e9, 4e12))
_QUANTITY = re.compile(r"[-+<>~≈]? ?\d[\d.,]* ?[^\d\s]{1,8}[23]?")


def default_target(table: Table, taken: Collection[Column] = ()) -> Column:
    """The last column that is not `taken`, and is not a few unnamed remarks in the margin."""
    whole = (c for c in reversed(table.columns) if c not in taken and (c.named or c.filled.mean() > 0.5))
    return next(whole, table.columns[-1])


def left_out(table: Table, candidates: list[Column], declared: list[Column]) -> dict[Column, Message]:
    """The candidates that are no features, each with the reason."""
    reasons = {
        c: reason for c in candidates if c not in declared and (reason := _reason(c, table.has_header))
    }
    first, kept = table.columns[0], [column for column in candidates if column not in reasons]
    numbering = _INDIVIDUAL.fullmatch(first.name) if first.named else len(table.rows) >= _LONG_COUNT
    if numbering and len(kept) > 1 and kept[0] is first and first not in declared and counts_up(first):
        reasons[first] = Message("tables.counter")
    return reasons


def counts_up(column: Column) -> bool:
    """Whether it runs 1, 2, 3, ... or from 0, as row numbers do, and also depths or doses."""
    values = _values(column) if column.is_numeric else np.empty(0)
    return len(values) > 2 and values[0] in (0, 1) and bool(np.all(np.diff(values) == 1))


def holds_dates(column: Column) -> bool:
    if column.is_numeric:
        return False
    cells = column.sample[:200]
    return 2 * sum(1 for cell in cells if DATE.fullmatch(cell)) > len(cells)


def _reason(column: Column, has_header: bool) -> Message | None:
    if column.is_empty:
        return Message("tables.empty")
    if column.nominal:
        return None
    if has_header and not column.named:
        return Message("tables.row_names" if column.position == 1 else "tables.unnamed")
    if holds_dates(column):
        return Message("tables.dates")
    return _numeric_reason(column) if column.is_numeric else _text_reason(column)


def _numeric_reason(column: Column) -> Message | None:
    identifier, counter = _IDENTIFIER.fullmatch(column.name), _COUNTER.fullmatch(column.name)
    if identifier or counter:
        values = _values(column)
        steps = np.diff(values)
        whole = len(values) and np.all(values == np.round(values))
        if whole and np.all(steps >= 1) and 2 * np.count_nonzero(steps == 1) >= len(steps):
            return Message("tables.counter")
        # Identifiers may hold letters too, and a few may be repeated.
        if identifier and (not len(values) or (whole and 2 * len(np.unique(values)) > len(values))):
            return Message("tables.identifier")
    values = _values(column) if _DATE_NAME.fullmatch(column.name) else np.empty(0)
    dated = len(values) and any(low <= values.min() and values.max() <= high for low, high in _DATE_RANGES)
    return Message("tables.dates") if dated else None


def _text_reason(column: Column) -> Message | None:
    cells, distinct = column.sample, set(column.sample)
    unrepeated = len(distinct) == len(cells) and len(column.cells) > 2
    free = unrepeated or (len(distinct) > 5 and 2 * len(distinct) > len(cells))
    quantities = sum(1 for cell in distinct if _QUANTITY.fullmatch(cell))
    if (
        (free or len(distinct) > 10)
        and 2 * quantities > len(distinct)
        and not _IDENTIFIER.fullmatch(column.name)
    ):
        row = next(row for row, cell in enumerate(column.cells) if _QUANTITY.fullmatch(tidy(cell)))
        raise column.fault(row, Message("unreadable.quantity"))
    return Message("tables.free_text") if free else None


def _values(column: Column) -> np.ndarray:
    """The numbers that are there, or none if the column cannot be read as numbers."""
    try:
        read = column.numbers()
    except InputError:
        return np.empty(0)
    return read.values[~read.missing]
