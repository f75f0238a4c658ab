"""From a `Table` to the arrays of a fit, with a finding for every row and column left out."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from derive.errors import InputError
from derive.message import Message
from numeric.findings import Finding
from numeric.tables import limits
from numeric.tables.bitmaps import LINES, in_blocks
from numeric.tables.cells import fold, number, quote, some, tidy
from numeric.tables.columns import Categories, Column, Numbers
from numeric.tables.defaults import counts_up, default_target, holds_dates, left_out
from numeric.tables.reading import Table, check_distinct

Key = str | int
Values = Numbers | Categories


@dataclass(frozen=True)
class Feature:
    """A column as it enters X: as numbers, or as indicators of the `coded` ones of its `levels`."""

    name: str
    position: int
    levels: tuple[Any, ...] | None = None
    coded: tuple[Any, ...] = ()


@dataclass(frozen=True, eq=False)
class Dataset:
    """The complete rows of the chosen columns. `rows` has the line of each in the file."""

    X: np.ndarray
    names: tuple[str, ...]
    indicators: tuple[tuple[int, ...], ...]  # for each category, its columns of X
    y: np.ndarray
    target: str
    positive: Any
    rows: np.ndarray
    rows_in_file: int
    findings: tuple[Finding, ...]
    notes: tuple[Message, ...]
    features: tuple[Feature, ...]  # in the order of X
    extras: dict[str, np.ndarray]


def select(
    table: Table,
    *,
    target: Key | None = None,
    features: Sequence[Key] | None = None,
    categorical: Sequence[Key] = (),
    labels: bool,
    positive: Any = None,
    baseline: bool = True,
    extras: Mapping[str, Key] | None = None,
) -> Dataset:
    """Choose the target and features, each by name or by position from 1.

    `y` holds classes if `labels` is true, and otherwise numbers: 1 and 0 if `positive` is given.
    X has the numeric features, then an indicator for each level but the first of the others.
    Without a `baseline`, the first categorical feature keeps all its levels.
    `extras` are columns of numbers with another role, such as weights. They are no features unless named so.
    """
    roles = {role: table.column(key) for role, key in (extras or {}).items()}
    response = default_target(table, roles.values()) if target is None else table.column(target)
    if response in roles.values():
        raise InputError(Message("models.two-roles", column=response.name))
    declared = [table.column(key) for key in categorical]
    chosen, ignored = _choose(table, response, features, declared, [*roles.values()])
    declared += [column for column in table.columns if column.nominal]
    check_distinct([*chosen, response], [column.name for column in [*chosen, response]])
    outcome = _read_target(response, labels or positive is not None, response in declared)
    read = {column: _read_feature(column, column in declared) for column in chosen}
    ignored |= _single_levels(read, slice(None))
    used = {column: values for column, values in read.items() if column not in ignored} | {response: outcome}
    numbers = {column: column.numbers() for column in roles.values()}
    used = numbers | used
    kept, dropped = _complete_rows(used, table.rows)
    ignored |= _single_levels({column: read[column] for column in chosen if column not in ignored}, kept)
    read = {column: values for column, values in read.items() if column not in ignored}
    findings = [_ignored(column, ignored[column]) for column in table.columns if column in ignored]
    if not read:
        raise InputError(
            Message(
                "unreadable.no-feature", target=response.label, findings=[f.message for f in findings[:5]]
            )
        )
    _check_total(used, table.rows)
    X, names, indicators, coding, entered = _design(read, kept, len(table.rows[kept]), baseline)
    y, positive = _response(response, outcome, kept, labels, positive)
    notes = (*table.notes, *(note for values in used.values() for note in values.notes), *coding)
    first = table.columns[0]
    if features is None and len(read) > 1 and isinstance(read.get(first), Numbers) and counts_up(first):
        notes += (Message("tables.counts", column=first.name),)
    return Dataset(
        X,
        names,
        indicators,
        y,
        response.name,
        positive,
        table.rows[kept],
        len(table.rows),
        (*findings, *dropped),
        notes,
        entered,
        {role: numbers[column].values[kept].astype(float) for role, column in roles.items()},
    )


def _choose(
    table: Table,
    response: Column,
    features: Sequence[Key] | None,
    declared: list[Column],
    taken: list[Column],
) -> tuple[list[Column], dict[Column, Message]]:
    if features is None:
        candidates = [column for column in table.columns if column not in (response, *taken)]
        ignored = left_out(table, candidates, declared)
        return [column for column in candidates if column not in ignored], ignored
    chosen = list(dict.fromkeys(map(table.column, features)))
    if response in chosen:
        raise InputError(Message("unreadable.target-feature", target=response.label))
    for column in declared:
        if column not in chosen and column is not response:
            raise InputError(Message("unreadable.not-feature", column=column.label))
    return chosen, {}


def _read_target(column: Column, classes: bool, declared: bool) -> Values:
    if classes:
        read = column.categories(declared)
        limits.enforce(len(read.levels), limits.CATEGORIES, "many-classes", column=column.label)
        return read
    return column.numbers() if column.is_numeric else column.numbers(Message("unreadable.or-labels"))


def _read_feature(column: Column, declared: bool) -> Values:
    if column.is_empty:
        raise InputError(Message("unreadable.no-values", column=column.label))
    if column.is_numeric and not declared:
        return column.numbers(Message("unreadable.or-categorical"))
    if not declared and holds_dates(column):
        raise InputError(Message("unreadable.dates", date=quote(column.sample[0]), column=column.label))
    read = column.categories(declared)
    limits.enforce(len(read.levels), limits.CATEGORIES, "many-categories", column=column.label)
    return read


def _present(values: Categories, kept: np.ndarray | slice) -> np.ndarray:
    """The codes of the levels that occur in the rows kept."""
    if isinstance(kept, slice):
        return np.arange(len(values.levels))
    return np.flatnonzero(np.bincount(values.codes[kept]))


def _single_levels(read: dict[Column, Values], kept: np.ndarray | slice) -> dict[Column, Message]:
    return {
        column: Message("tables.one_level")
        for column, values in read.items()
        if isinstance(values, Categories) and len(_present(values, kept)) < 2
    }


def _ignored(column: Column, reason: Message) -> Finding:
    return Finding(
        "ignored-column", (column.name,), Message("tables.ignored", column=column.name, reason=reason)
    )


def _complete_rows(used: dict[Column, Values], rows: np.ndarray) -> tuple[np.ndarray | slice, list[Finding]]:
    gaps = {column.name: missing for column, values in used.items() if (missing := values.missing).any()}
    if not gaps:
        return slice(None), []
    dropped = np.logical_or.reduce(list(gaps.values()))
    counts = some([Message("tables.gaps", column=name, count=int(gap.sum())) for name, gap in gaps.items()])
    if dropped.all():
        raise InputError(Message("unreadable.no-complete-row", columns=counts))
    message = Message(
        "tables.dropped", count=int(dropped.sum()), total=len(rows), columns=counts, lines=some(rows[dropped])
    )
    return ~dropped, [Finding("rows-dropped", tuple(gaps), message)]


def _check_total(used: dict[Column, Values], rows: np.ndarray) -> None:
    """A last row that sums the others, with no word to say so, would outweigh them all."""
    columns = [read.values for read in used.values() if isinstance(read, Numbers) and read.values[-1]]
    sums = (np.isclose(v[-1], np.nansum(v[:-1]), 1e-6, 0) and np.count_nonzero(v) > 4 for v in columns)
    if len(columns) > 1 and all(sums):
        raise InputError(Message("unreadable.total", line=int(rows[-1])))


def _design(
    read: dict[Column, Values], kept: np.ndarray | slice, height: int, baseline: bool
) -> tuple[np.ndarray, tuple[str, ...], tuple[tuple[int, ...], ...], list[Message], tuple[Feature, ...]]:
    """X, its columns' names, the columns of each category, notes on the baselines, and the features."""
    terms: list[tuple[Column, str, np.ndarray, int | None]] = [
        (column, column.name, values.values, None)
        for column, values in read.items()
        if isinstance(values, Numbers)
    ]
    notes, features = [], [Feature(column.name, column.position) for column, *_ in terms]
    for column, values in read.items():
        if isinstance(values, Categories):
            present = _present(values, kept)
            terms += [
                (column, f"{column.name}_{values.levels[c]}", values.codes, c)
                for c in present[int(baseline) :]
            ]
            levels = tuple(values.levels[present].tolist())
            features.append(Feature(column.name, column.position, levels, levels[int(baseline) :]))
            key = "tables.baseline" if baseline else "tables.all_levels"
            notes.append(
                Message(key, column=column.name, count=len(present), level=str(values.levels[present[0]]))
            )
            baseline = True
    columns, names, arrays, codes = zip(*terms, strict=True)
    check_distinct(columns, names)
    limits.enforce(len(terms), limits.COLUMNS, "many-terms")
    limits.enforce(height * len(terms), limits.ENTRIES, "many-entries")
    X = np.empty((height, len(terms)), order="F")

    def fill(block: slice) -> None:
        for place in range(block.start, block.stop):
            array, code = arrays[place][kept], codes[place]
            X[:, place] = array if code is None else array == code

    in_blocks(fill, len(terms), 1 + LINES // height)
    categories = [column for column, values in read.items() if isinstance(values, Categories)]
    groups = tuple(tuple(j for j, owner in enumerate(columns) if owner is column) for column in categories)
    return X, names, groups, notes, tuple(features)


def _response(
    column: Column, read: Values, kept: np.ndarray | slice, labels: bool, positive: Any
) -> tuple[np.ndarray, Any]:
    if isinstance(read, Numbers):
        return read.values[kept].astype(float), None
    y = np.array(read.levels.tolist()).take(read.codes[kept])
    if positive is not None:
        positive = _match(positive, read.levels[_present(read, kept)].tolist(), column)
    return (y if labels else (y == positive).astype(float)), positive


def _match(label: Any, levels: list[Any], column: Column) -> Any:
    """The level that the user means by `label`, which from a command line is always text."""
    text = tidy(str(label))
    value = number(text)
    for matches in (
        [level for level in levels if str(level) == text],
        [level for level in levels if fold(str(level)) == fold(text) or (value and level in value[:2])],
    ):
        if len(matches) == 1:
            return matches[0]
    known = some([quote(str(level)) for level in levels])
    raise InputError(Message("unreadable.no-label", label=quote(text), column=column.label, labels=known))
