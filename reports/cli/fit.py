"""derivant fit"""

from __future__ import annotations

import math
import warnings
from argparse import Namespace
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from derive import InputError
from derive.message import Message
from numeric import FindingWarning, LinearDiscriminantAnalysis, LinearRegression, LogisticRegression, Model
from numeric.models import NAMED, checks
from numeric.models.named import BINARY
from numeric.models.statement import Statement
from numeric.tables import Dataset, Table, read_table, select
from reports import files
from reports.cli import predict
from reports.cli.arguments import assignments
from reports.cli.outcome import Outcome
from reports.pages.fits import FitPages, Source

_REGRESSIONS = {"linear": LinearRegression, "logistic": LogisticRegression}
_FEW_CLASSES = 10
_STATISTICS = ("r2", "mse", "mae", "loglik", "aic", "value", "classes", "confusion", "training_errors")
# The roles of columns that are no features. Any other is a name in the objective.
_WEIGHTS, _OFFSET = "--weights", "--offset"


def run(options: Namespace) -> Outcome:
    _check_predictions(options)
    model, extras = _model(options), _extras(options)
    reading = {key: getattr(options, key) for key in ("sheet", "encoding", "separator", "decimal", "header")}
    table = read_table(options.table, **reading)
    data, y = _select(options, table, model, extras)
    end = len(y) - (options.test_last or 0)
    if options.test_last is not None and not 0 < end < len(y):
        raise InputError(Message("command.test-last", most=len(y) - 1, rows=len(y)))
    columns = _arguments(data.extras, slice(end))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FindingWarning)  # the output has the findings
        model.fit(data.X[:end], y[:end], names=data.names, indicators=data.indicators, **columns)
    later = _arguments(data.extras, slice(end, None))
    scores = _scores(model, data.X[end:], y[end:], later) if options.test_last else {}
    held_out = [(Message(f"report.{key}"), value) for key, value in scores.items()]
    about = options.table.name, data.target, data.notes, data.findings, held_out
    summary = model.summary(robust=True) if options.robust else model.summary()
    pages = FitPages(model, Source(data.X[:end], y[:end], *about, columns), summary)
    shown, page = pages.summary(), pages.report() if options.output else None
    outcome = Outcome(
        shown, _as_data(model, summary, data) | scores, model.converged_ and (page or shown).passed, page
    )
    return _with_predictions(outcome, options, model, table, data) if options.predict else outcome


def _check_predictions(options: Namespace) -> None:
    if options.predictions and not options.predict:
        raise InputError(Message("models.needs-predict"))
    if options.predictions:
        files.check_writable(options.predictions, options.inputs)
        if options.output and options.output.resolve() == options.predictions.resolve():
            raise InputError(Message("models.same-file", path=str(options.output)))


def _with_predictions(
    outcome: Outcome, options: Namespace, model: Any, table: Table, data: Dataset
) -> Outcome:
    needed = [_OFFSET, *model.predicting_columns_] if isinstance(model, Model) else []
    extras = {role: key for role, key in _extras(options).items() if role in needed}
    rows, new = predict.read(options, table, data, extras)
    found = predict.Predictions.of(
        model, rows, _arguments(rows.extras, slice(None)), new, options.predict.name
    )
    return replace(
        outcome,
        shown=replace(outcome.shown, sections=[*outcome.shown.sections, found.section()]),
        data=outcome.data | {"predictions": found.columns["prediction"]},
        files={options.predictions: found.as_csv()} if options.predictions else {},
    )


def _extras(options: Namespace) -> dict[str, str]:
    roles = {_WEIGHTS: options.weights, _OFFSET: options.offset}
    return {k: v for k, v in roles.items() if v} | assignments(options.column, "--column", "d=status")


def _arguments(extras: Mapping[str, np.ndarray], rows: slice) -> dict[str, Any]:
    """These rows of the columns, as `fit` and `predict` take them."""
    data = {role: values[rows] for role, values in extras.items()}
    named = {
        name: data.pop(role)
        for role, name in ((_WEIGHTS, "sample_weight"), (_OFFSET, "offset"))
        if role in data
    }
    return named | ({"data": data} if data else {})


def _select(
    options: Namespace, table: Table, model: Any, extras: Mapping[str, str]
) -> tuple[Dataset, np.ndarray]:
    """The rows, and the target as the model takes it."""
    statement = Statement(getattr(model, "objective", None))
    binary = bool(statement.named and statement.named.target is BINARY)
    labels = binary or isinstance(model, LogisticRegression | LinearDiscriminantAnalysis)
    choice = {key: _columns(getattr(options, key), table) for key in ("features", "categorical")}
    choice |= {"target": options.target, "positive": options.positive, "baseline": not options.no_intercept}
    data = select(table, labels=labels, extras=extras, **choice)
    y = _positive_last(data) if labels else data.y
    declared = [table.column(key) for key in choice["categorical"]]
    declared += [column for column in table.columns if column.nominal]
    if binary:
        classes = np.unique(y)
        if len(classes) == 2:
            note = Message("report.about-labels", positive=str(classes[1]))
            data, y = replace(data, notes=(*data.notes, note)), 1.0 * (y == classes[1])
        elif y.dtype.kind not in "iuf" or len(classes) == 1:
            raise InputError(
                Message("models.two-classes", model=model.objective, name=data.target, count=len(classes))
            )
    elif labels and data.positive is None and not any(column.name == data.target for column in declared):
        _refuse_measurements(y, data.target)
    if statement.named:
        checks.target(y, statement, data.target)
    if _WEIGHTS in extras and (negative := data.extras[_WEIGHTS] < 0).any():
        row = int(np.searchsorted(table.rows, data.rows[negative.argmax()]))
        raise table.column(extras[_WEIGHTS]).fault(row, Message("models.negative-weight"))
    return data, y


def _columns(words: list[str] | None, table: Table) -> Any:
    """Commas may part the columns, unless a name in the table has one."""
    if not words or any("," in name for name in table.names):
        return words
    return [part for word in words for part in word.split(",") if part.strip()]


def _model(options: Namespace) -> Any:
    """Linear and logistic regression have estimators of their own, but for offsets and robust errors."""
    name = checks.known_name(options.model, [*NAMED, "lda"]) if checks.is_name(options.model) else None
    intercept, descent = (
        not options.no_intercept,
        {"learning_rate": options.learning_rate, "max_iter": options.max_iter},
    )
    general = options.robust or options.offset
    if name in (*_REGRESSIONS, "lda"):
        refused = {"--set": options.set, "--parameter": options.parameter, "--formula": options.formula}
        refused |= {"--column": options.column, "--likelihood": options.likelihood and name != "logistic"}
        refused |= {"--maximize" if options.maximize else "--minimize": options.maximize is not None}
        if name == "lda":
            refused |= {"--ridge": options.ridge, "--no-intercept": options.no_intercept}
            refused |= {"--robust": options.robust, "--offset": options.offset}
        for option in filter(refused.get, refused):
            raise InputError(Message("models.not-for", option=option, model=name))
    if name == "lda":
        return LinearDiscriminantAnalysis(options.solver, degree=options.degree, **descent)
    if name in _REGRESSIONS and not general:
        return _REGRESSIONS[name](options.solver, options.ridge, options.degree, intercept, **descent)
    values = {key: _number(key, value) for key, value in assignments(options.set, "--set", "lam=0.5").items()}
    return Model(
        name or options.model,
        options.formula,
        [part.strip() for word in options.parameter for part in word.split(",") if part.strip()],
        values,
        maximize=options.maximize,
        likelihood=options.likelihood,
        degree=options.degree,
        fit_intercept=intercept,
        ridge=options.ridge,
        solver=options.solver,
        **descent,
    )


def _number(name: str, text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(Message("command.set-number", name=name, text=text))
    return value


def _refuse_measurements(y: np.ndarray, target: str) -> None:
    """Numbers are classes if they are few and repeated, and are not proportions."""
    if y.dtype.kind not in "iuf":
        return
    values = np.unique(y)
    if values[0] >= 0 and values[-1] <= 1 and len(inner := values[(values > 0) & (values < 1)]):
        raise InputError(Message("command.proportions", target=target, value=float(inner[0])))
    seldom_repeated = len(values) > max(3, len(y) / 2)
    if seldom_repeated or len(values) > max(_FEW_CLASSES, len(y) / 4):
        raise InputError(Message("command.measurement", target=target, values=len(values), rows=len(y)))


def _positive_last(data: Dataset) -> np.ndarray:
    """The last class in sort order is the positive one, so the others get a name that sorts before it."""
    if data.positive is None:
        return data.y
    if (chosen := data.y == data.positive).all():
        return data.y
    other, *more = set(data.y[~chosen])
    if not more and other < data.positive:
        return data.y
    rest = f"(≠ {data.positive})" if more else f"({other})"
    return np.where(chosen, str(data.positive), rest if rest < str(data.positive) else " " + rest)


def _scores(model: Any, X: np.ndarray, y: np.ndarray, columns: dict[str, Any]) -> dict[str, Any]:
    if isinstance(model, Model):
        value = model.objective_.compile().value(**model.objective_data(X, y, **columns))
        return {"test_rows": len(y), "test_value": value}
    if isinstance(model, LinearRegression):
        r2 = model.score(X, y, **columns) if np.ptp(y) else math.nan
        mse = float(np.average((model.predict(X) - y) ** 2, weights=columns.get("sample_weight")))
        return {"test_rows": len(y), "test_mse": mse, "test_r2": r2}
    return {"test_rows": len(y), "test_accuracy": model.score(X, y, **columns)}


def _as_data(model: Any, summary: Any, data: Dataset) -> dict[str, Any]:
    fields = (
        ("directions", "proportion_of_trace")
        if isinstance(model, LinearDiscriminantAnalysis)
        else ("coef", "stderr", "stderr_kind")
    )
    findings = [
        {"kind": f.kind, "columns": f.columns, "message": f.message}
        for f in (*data.findings, *summary.findings)
    ]
    return {
        "target": data.target,
        "rows_in_file": data.rows_in_file,
        "rows_used": model.n_rows_,
        "terms": summary.terms,
        **{key: getattr(summary, key) for key in (*fields, *_STATISTICS) if hasattr(summary, key)},
        **(
            {"parameters": model.parameters_, "maximized": model.maximized_}
            if isinstance(model, Model)
            else {}
        ),
        "converged": bool(summary.converged),
        "findings": findings,
        "notes": [*data.notes, *summary.notes],
    }
