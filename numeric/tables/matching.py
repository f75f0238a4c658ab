"""A new table's rows, read with the columns and categories of one that was fitted."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from derive.errors import InputError
from derive.message import Message
from numeric.tables import limits
from numeric.tables.cells import fold, number
from numeric.tables.columns import Column
from numeric.tables.reading import Table
from numeric.tables.selection import Dataset, Feature, Key


@dataclass(frozen=True, eq=False)
class NewRows:
    """X and `extras` have the rows that are `complete`."""

    X: np.ndarray
    extras: dict[str, np.ndarray]
    complete: np.ndarray


def rows_like(data: Dataset, fitted: Table, table: Table, extras: Mapping[str, Key]) -> NewRows:
    """`data` was selected from `fitted`. Columns are found by name, or without headers by position."""
    target = fitted.column(data.target).position
    fewer = len(fitted.columns) - len(table.columns)
    by_name = fitted.has_header and table.has_header
    if not by_name and fewer not in (0, 1):
        raise InputError(Message("models.new-columns", count=len(fitted.columns)))

    def find(known: Feature | Column) -> Column:
        return table.column(known.name if by_name else known.position - fewer * (known.position > target))

    limits.enforce(len(table.rows) * len(data.names), limits.ENTRIES, "many-entries")
    X = np.column_stack([_entered(feature, find(feature)) for feature in data.features])
    more = {role: find(fitted.column(key)).numbers().values for role, key in extras.items()}
    complete = ~np.isnan(np.column_stack([X.sum(axis=1), *more.values()])).any(axis=1)
    return NewRows(X[complete], {role: values[complete] for role, values in more.items()}, complete)


def _entered(feature: Feature, column: Column) -> np.ndarray:
    """Its columns of X, with NaN in a row that has no value."""
    if feature.levels is None:
        return column.numbers().values.astype(float)
    read = column.categories(True)
    marks = np.full((len(read.levels) + 1, len(feature.coded)), np.nan)
    for code, label in enumerate(read.levels.tolist()):
        if (level := _level(label, feature.levels)) is None:
            raise column.fault(int(np.argmax(read.codes == code)), Message("models.unknown-level"))
        marks[code] = [level == coded for coded in feature.coded]
    return marks[read.codes]


def _level(label: Any, levels: tuple[Any, ...]) -> Any:
    """As it is spelled; or else the only one that it is in another letter case, or as a number."""

    def gist(text: Any) -> Any:
        value = number(str(text))
        return value.point if value else fold(str(text)).removesuffix(".")

    if label in levels:
        return label
    alike = [level for level in levels if gist(level) == gist(label)]
    return alike[0] if len(alike) == 1 else None
