"""Fit: the table as it was read, the role of each column, and the report on the model."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.resources import files
from typing import Any

from derive import InputError
from derive.message import Message
from numeric.models import NAMED
from numeric.tables import read_table
from numeric.tables.columns import Column
from numeric.tables.defaults import default_target, left_out
from reports import fitting
from reports.document import Columns, Document, Section, number
from reports.pages.fits import FitPages
from reports.server import views
from reports.server.form import Form, Upload

_SAMPLES = ("diabetes", "iris")
_CLASSIFIERS = ("logistic", "probit", "lda")
_MODELS = (
    "linear",
    *_CLASSIFIERS,
    "lasso",
    "huber",
    "quantile",
    "student-t",
    "poisson",
    "negative-binomial",
    "gamma",
)
_ROLES = ("number", "category", "omit")
_SAID = {"yes": True, "no": False}  # and nothing leaves it to be found
_ROWS_SHOWN, _COLUMNS_SHOWN, _CLASSES_SHOWN = 5, 200, 50


@dataclass(frozen=True)
class Preview:
    """The top of a column. Its `role` is one of `_ROLES`, or else target, weights or offset."""

    position: int
    name: str
    role: str
    numeric: bool
    cells: list[str]


class _Setup:
    """The table, and what is to be done with it: the user's choices, and the command's defaults elsewhere."""

    def __init__(self, form: Form) -> None:
        self.form, self.upload = form, _upload(form)
        reading: dict[str, Any] = {
            key: form[key] or None for key in ("sheet", "encoding", "separator", "decimal")
        }
        header = _SAID.get(form["header"])
        self.table = read_table(self.upload.name, content=self.upload.content, header=header, **reading)
        self.taken = {role: column for role in ("weights", "offset") if (column := self._column(role))}
        self.target = self._column("target") or default_target(self.table, self.taken.values())
        self.others = [c for c in self.table.columns if c not in (self.target, *self.taken.values())]
        given = form.under("role.")
        self.given = {c: given[c.name] for c in self.others if given.get(c.name) in _ROLES}

    def _column(self, field: str) -> Column | None:
        """By name, so that a choice still holds when the file gains a column."""
        return next((column for column in self.table.columns if column.name == self.form[field]), None)

    @cached_property
    def roles(self) -> dict[Column, str]:
        unused = left_out(self.table, self.others, [])
        usual = {
            c: "omit" if c in unused else "number" if _is_quantity(c) else "category" for c in self.others
        }
        return (
            usual
            | self.given
            | {column: role for role, column in self.taken.items()}
            | {self.target: "target"}
        )

    @property
    def usual_model(self) -> str:
        return "linear" if _is_quantity(self.target) and self.classes != ["0", "1"] else "logistic"

    @property
    def model(self) -> str:
        return self.form.choice("model", (*_MODELS, "typed")) or self.usual_model

    @cached_property
    def classes(self) -> list[str]:
        """The target's values, if they are few."""
        with suppress(InputError):
            levels = self.target.categories(True).levels
            return list(map(str, levels)) if len(levels) <= _CLASSES_SHOWN else []
        return []

    @property
    def has_positive(self) -> bool:
        return self.model in _CLASSIFIERS or not self.target.is_numeric

    @property
    def values(self) -> dict[str, float]:
        """The model's given numbers, with their defaults."""
        return (
            {name: usual for name, (usual, _) in NAMED[self.model].values.items()}
            if self.model in NAMED
            else {}
        )

    def choices(self) -> fitting.Choices:
        form, typed = self.form, self.model == "typed"
        degree = form.number("degree", int)
        features = [c.position for c in self.others if self.roles[c] != "omit"]
        return fitting.Choices(
            form["loss"] if typed else self.model,
            target=self.target.position,
            features=features if self.given else None,
            categorical=[column.position for column, role in self.given.items() if role == "category"],
            positive=form["positive"] or None if self.has_positive else None,
            weights=self.taken["weights"].position if "weights" in self.taken else None,
            offset=self.taken["offset"].position if "offset" in self.taken else None,
            test_last=form.number("test-last", int) or None,
            degree=1 if degree is None else degree,
            ridge=form.number("ridge", float) or 0.0,
            no_intercept=bool(form["no-intercept"]),
            set=_assigned(form["values"])
            if typed
            else {k: v for k, v in form.under("value.").items() if k in self.values},
            parameter=form["parameters"].split() if typed else (),
            maximize=_SAID.get(form["maximize"]) if typed else None,
            likelihood=typed and bool(form["likelihood"]),
            robust=bool(form["robust"]),
        )

    def pages(self) -> FitPages:
        choices = self.choices()
        return fitting.fit(fitting.model_for(choices), self.table, self.upload.name, choices).pages


def parts(form: Form) -> Iterator[bytes]:
    setup = _Setup(form)
    table, lang = setup.table, form.lang
    shown = [_preview(column, setup.roles[column]) for column in table.columns[:_COLUMNS_SHOWN]]
    yield views.region("table", "table", lang, table=table, columns=shown, lines=table.rows[:_ROWS_SHOWN])
    yield views.region("modelling", "model", lang, setup=setup, form=form, models=_MODELS)
    yield views.region("columns", "columns", lang, names=table.names, form=form)
    if setup.model == "typed" and not form["loss"].strip():
        return
    pages = setup.pages()
    unsaid = [note for note in pages.source.notes if note not in table.notes]
    pages.source = replace(pages.source, notes=unsaid)
    yield views.region("results", "fit", lang, _in_one_column(pages.report()))


def _in_one_column(page: Document) -> Document:
    """The page has no room for numbers beside the derivation, so they join the section before it."""
    sections: list[Section] = []
    for section in page.sections:
        match section.blocks:
            case [Columns(lines, numbers)] if sections:
                beside = Columns(numbers[::2], numbers[1::2], even=True)
                sections[-1] = replace(sections[-1], blocks=[*sections[-1].blocks, beside])
                sections.append(replace(section, blocks=lines))
            case _:
                sections.append(section)
    return replace(page, sections=sections)


def report(form: Form) -> Document:
    return _Setup(form).pages().report()


def _upload(form: Form) -> Upload:
    if len(form.files) == 1:
        return form.files[0]
    if form.files or not form.choice("sample", _SAMPLES):
        raise InputError(Message("page.one-table"))
    name = f"{form['sample']}.csv"
    return Upload(name, (files("numeric") / "data" / name).read_bytes())


def _is_quantity(column: Column) -> bool:
    return column.is_numeric and not column.nominal


def _assigned(text: str) -> dict[str, str]:
    """From lam=0.5, tau = 0.9."""
    pairs = [word.partition("=") for word in re.findall(r"[^\s,;]+", re.sub(r"\s*=\s*", "=", text))]
    for name, equals, _ in pairs:
        if not equals or not name:
            raise InputError(Message("command.assignment", flag="--set", word=name, example="lam=0.5"))
    return {name: value for name, _, value in pairs}


def _preview(column: Column, role: str) -> Preview:
    """Numbers are shown as they were read, which is how a wrong decimal mark comes to light."""
    cells = [str(cell) for cell in column.cells[:_ROWS_SHOWN]]
    if column.is_numeric:
        with suppress(InputError):  # the fit will name the cell, if it needs the column
            cells = [number(value, ".10g") for value in column.numbers().values[:_ROWS_SHOWN]]
    return Preview(column.position, column.name, role, column.is_numeric, cells)
