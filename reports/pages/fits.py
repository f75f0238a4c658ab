"""The page on a fitted model: the derivation of its objective beside its numbers."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from derive.message import Code, Math, Message
from derive.notation.latex import symbol
from numeric import Model, crosschecks, exact
from numeric.estimators import LinearDiscriminantAnalysis, LinearRegression, LogisticRegression
from numeric.findings import Finding
from numeric.solvers.settings import DESCENTS
from reports.document import (
    Block,
    Checks,
    Columns,
    Document,
    Measurement,
    Notes,
    Paragraph,
    Section,
    Table,
    number,
)
from reports.pages import objectives
from reports.pages.fit_plots import figures

_KINDS = {LinearRegression: "linear", LogisticRegression: "logistic", LinearDiscriminantAnalysis: "lda"}
_MOST_ENTRIES = 20_000_000  # of a design matrix that is formed for the checks


@dataclass(frozen=True)
class Source:
    """Where a model's data came from: the rows that it was fitted to, and what the reader has to say.

    `columns` are the further arguments of `fit`, such as the weights.
    """

    X: np.ndarray
    y: np.ndarray
    name: str = ""
    target: str = "y"
    notes: Sequence[Message] = ()
    findings: Sequence[Finding] = ()
    held_out: Sequence[tuple[Message, float]] = ()
    columns: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, model: Any) -> Source:
        """The sample of rows that a model keeps."""
        weights = {"sample_weight": model.sample_weight_} if hasattr(model, "sample_weight_") else {}
        columns = weights | getattr(model, "sample_columns_", {})
        X, y = getattr(model, "sample_", (np.empty(0), np.empty(0)))
        return cls(X, y, columns=columns)


def _kind(model: Any) -> str:
    return next((kind for cls, kind in _KINDS.items() if isinstance(model, cls)), "typed")


def cell(value: Any, spec: str = ".6g") -> str:
    return value if isinstance(value, str) else str(value) if isinstance(value, int) else number(value, spec)


def _term(model: Any, name: str) -> str:
    ours = name == "intercept" and name not in model.columns_
    return Message("report.intercept") if ours else name


def summary_tables(model: Any, summary: Any = None) -> list[Table]:
    """A standard error, a test statistic and a p-value get fewer digits than their coefficient."""

    def row(name: str, *cells: Any, rough: bool) -> list[str]:
        specs = (".4g" if rough and k in (1, 2, 3) else ".6g" for k in range(len(cells)))
        return [_term(model, name), *map(cell, cells, specs)]

    return [
        Table(t.title, t.header, [row(*cells, rough=Message("fits.stderr") in t.header) for cells in t.rows])
        for t in (summary or model.summary()).tables()
    ]


def _math(name: str) -> Math:
    return Math(name, symbol(name))


def _about_symbols(model: Model) -> Iterator[Message]:
    symbols = {role: _math(name) for role, name in model.symbols_.items()}
    for name, value in model.values_.items():
        if not np.ndim(value):
            yield Message("report.about-parameter", name=_math(name), value=float(value))
    if "D" in model.objective_.shapes:
        yield Message("models.about-sparing" if model.fit_intercept else "models.about-identity")
    for role in ("weights", "offset", "penalised"):
        if role in symbols:
            yield Message(f"models.about-{role}", name=symbols[role])
    if "ridge" in symbols:
        yield Message("models.about-ridge", name=symbols["ridge"], value=model.ridge)
    yield Message("report.about-maximised" if model.maximized_ else "report.about-minimised")


def _description(model: Any) -> Message:
    """What the symbols of the derivation stand for in this fit."""
    kind, shapes = _kind(model), model.objective_.shapes
    if kind == "lda":
        parts = [Message("report.about-lda", terms=len(model.terms_) - 1)]
    else:
        key = "report.about-design" if model.fit_intercept else "report.about-no-intercept"
        parts = [Message(key, rows=model.n_rows_, terms=len(model.terms_))]
    if model.degree > 1:
        parts.append(Message("report.about-degree", degree=model.degree))
    if kind == "logistic":
        key = "report.about-softmax" if "Y" in shapes else "report.about-labels"
        parts.append(Message(key, positive=str(model.classes_[-1])))
    if kind == "typed":
        parts += _about_symbols(model)
    elif "lam" in shapes:
        parts.append(
            Message(
                "report.about-ridge" if model.fit_intercept else "report.about-plain-ridge", ridge=model.ridge
            )
        )
    if kind != "typed" and "c" in shapes:
        parts.append(Message("models.about-weights", name=_math("c")))
    return Message(
        "steps.sentences", items=[*parts, Message("report.about-solver", solver=Code(model.solver_))]
    )


def _measurements(model: Any, source: Source) -> Iterator[Measurement]:
    objective = model.objective_
    complete = len(source.y) >= model.n_rows_
    if isinstance(model, LinearDiscriminantAnalysis) and (
        len(model.terms_) < 3 or model.findings_ or len(set(model.sample_.y)) < len(model.classes_)
    ):
        return  # the quotient is constant or unbounded, or a class is missing from the sample
    arrays = model.objective_data(*model.sample_, **Source.of(model).columns)
    if crosschecks.is_analytic(objective):
        error = crosschecks.slope_error(objective, crosschecks.displaced(objective, arrays))
        if np.isfinite(error):
            yield Measurement(Message("report.complex-step-sample", rows=len(model.sample_.y)), error, 1e-8)
    smooth = crosschecks.is_smooth(objective)
    if complete and model.converged_ and smooth and len(source.y) * len(model.terms_) <= _MOST_ENTRIES:
        error = crosschecks.stationarity(
            objective, model.objective_data(source.X, source.y, **source.columns)
        )
        yield Measurement(Message("report.stationary"), error, 1e-3 if model.solver_ in DESCENTS else 1e-6)


def exact_agreement(model: Any, source: Source) -> list[Block]:
    """For a small least-squares problem, the digits that agree with the solution in rationals."""
    small = isinstance(model, LinearRegression) and len(source.y) == model.n_rows_ and model.converged_
    plain = small and model.total_weight_ is None
    fractions = exact.exact_coefficients(model, source.X, source.y) if plain else None
    if fractions is None:
        return []
    pairs = list(zip(model.summary().coef, fractions, strict=True))
    rows = [
        [_term(model, term), f"{value:.16g}", f"{exact.digits(value, truth):.1f}"]
        for term, (value, truth) in zip(model.terms_, pairs, strict=True)
    ]
    return [
        Table(Message("report.exact-caption"), ["", Message("fits.coef"), Message("report.digits")], rows)
    ]


class FitPages:
    """Without a `source`, the plots and checks use the model's sample of rows. A pickled model has none."""

    def __init__(self, model: Any, source: Source | None = None, summary: Any = None) -> None:
        summary = summary or model.summary()
        self.model = model = model.on_indicators() if isinstance(model, Model) else model
        tables = summary_tables(model, summary)
        self.coefficients = [table for table in tables if table.header == tables[0].header]
        self.tables = tables[len(self.coefficients) :]
        self.has_rows = hasattr(model, "sample_")
        self.source = source = source or Source.of(model)
        if source.held_out:
            scores = [[key, cell(value)] for key, value in source.held_out]
            self.tables.append(Table(Message("report.held-out"), (), scores))
        self.remarks = [Notes(summary.notes)]
        with np.errstate(all="ignore"):
            self.checks: list[Block] = (
                [Checks(list(_measurements(model, source))), *exact_agreement(model, source)]
                if self.has_rows
                else [Paragraph(Message("report.no-rows"))]
            )

    def summary(self) -> Document:
        blocks = [Paragraph(_description(self.model)), *self.coefficients, *self.remarks, *self.tables]
        return self._document([Section(Message("report.the-fit"), blocks)])

    def report(self) -> Document:
        model, objective = self.model, self.model.objective_
        parts = list(objectives.parts(objective, second_order=_kind(model) != "lda", boxed=False))
        # The lines on further parameters are long, and get the whole width.
        parts, wide = (parts, []) if len(objective.wrt) == 1 else (parts[:1], parts[1:])
        lines = [Paragraph(_description(model)), *objectives.under_headings(parts)]
        with np.errstate(all="ignore"):
            numbers = [*self.tables, *(figures(model, self.source.target) if self.has_rows else ())]
        sections = [
            Section(Message("report.the-fit"), [*self.coefficients, *self.remarks]),
            Section(
                Message("report.derivation"), [Columns(lines, numbers), *objectives.under_headings(wide)]
            ),
            Section(Message("report.generated-code"), [objectives.code(objective, "value", "gradient")]),
        ]
        page = self._document(sections)
        return replace(page, opening=[*page.opening, objectives.tally(page.sections)])

    def _document(self, middle: list[Section]) -> Document:
        model, source = self.model, self.source
        named = getattr(model, "name_", None)
        title = Message(f"models.title-{named}" if named else f"report.{_kind(model)}-title")
        if source.name:
            title = Message("report.fit-of", model=title, target=source.target, file=source.name)
        left_out, found = ([f.message for f in each] for each in (source.findings, model.findings_))
        reading = [Section(Message("report.the-data"), [Notes(source.notes)])] * bool(source.notes)
        checks = Section(Message("report.checks-on-data"), self.checks)
        opening = [Notes(left_out, "warning"), Notes(found, "warning" if model.converged_ else "bad")]
        return Document(title, opening, [*reading, *middle, checks])
