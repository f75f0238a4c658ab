"""derivant fit --predict"""

from __future__ import annotations

import csv
import io
from argparse import Namespace
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from derive import InputError
from derive.message import Message
from numeric.tables import Dataset, NewRows, Table, read_table, rows_like
from numeric.tables.cells import number
from reports import document
from reports.pages.fits import cell

_SHOWN = 20  # rows on the terminal


def read(
    options: Namespace, fitted: Table, data: Dataset, extras: Mapping[str, str | int]
) -> tuple[NewRows, Table]:
    reading = {key: getattr(options, key) for key in ("encoding", "separator", "decimal", "header")}
    try:
        lone = fitted.column(data.features[0].position) if len(data.features) + len(extras) == 1 else None
        table = read_table(options.predict, lone=lone, **reading)
        return rows_like(data, fitted, table, extras), table
    except InputError as error:
        raise InputError(Message("models.in-new-table", path=str(options.predict)), *error.args) from None


@dataclass(frozen=True)
class Predictions:
    """Each of `columns` has an entry for each row of the new table, which is None where the row has a gap."""

    columns: dict[str, list[Any]]
    lines: np.ndarray
    name: str

    @classmethod
    def of(
        cls, model: Any, rows: NewRows, arguments: Mapping[str, Any], table: Table, name: str
    ) -> Predictions:
        """A classifier gives the class, and then the probability of each."""
        some, classes = bool(len(rows.X)), getattr(model, "classes_", ())
        found = [model.predict(rows.X, **arguments) if some else []]
        if len(classes):
            found += list(model.predict_proba(rows.X).T) if some else [[]] * len(classes)
        whole = np.full((len(found), len(rows.complete)), None)
        whole[:, rows.complete] = np.array([np.asarray(column).tolist() for column in found], dtype=object)
        names = ["prediction", *(f"probability_{label}" for label in classes)]
        return cls(dict(zip(names, whole.tolist(), strict=True)), table.rows, name)

    def as_csv(self) -> str:
        text = io.StringIO()
        rows = (map(_safe, row) for row in zip(*self.columns.values(), strict=True))
        csv.writer(text, lineterminator="\n").writerows([self.columns, *rows])
        return text.getvalue()

    def section(self) -> document.Section:
        shown = zip(self.lines[:_SHOWN].tolist(), *self.columns.values(), strict=False)
        rows = [["NA" if value is None else cell(value) for value in row] for row in shown]
        header = [Message("models.line"), Message("models.prediction"), *list(self.columns)[1:]]
        rest, gaps = len(self.lines) - len(rows), self.columns["prediction"].count(None)
        notes = [Message("fits.more", count=rest)] * bool(rest)
        notes += [Message("models.gaps", count=gaps, path=self.name)] * bool(gaps)
        blocks = [document.Table("", header, rows), document.Notes(notes)]
        return document.Section(Message("models.predictions", file=self.name), blocks)


def _safe(value: Any) -> Any:
    """A spreadsheet would run a label that begins as a formula does."""
    formula = isinstance(value, str) and value[:1] in ("=", "+", "-", "@") and value[1:] and not number(value)
    return "NA" if value is None else f"'{value}" if formula else value
