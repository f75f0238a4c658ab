"""derivant fit"""

from __future__ import annotations

import difflib
import math
import warnings
from argparse import Namespace
from typing import Any

import numpy as np

from derive import InputError
from derive.message import Message
from numeric import FindingWarning, LinearDiscriminantAnalysis, LinearRegression, LogisticRegression
from numeric.tables import Dataset, Table, read_table, select
from numeric.typed import TypedModel
from reports.cli.arguments import assignments
from reports.cli.outcome import Outcome
from reports.pages.fits import FitPages, Source

_REGRESSIONS = {"linear": LinearRegression, "logistic": LogisticRegression}
_FEW_CLASSES = 10
_STATISTICS = ("r2", "mse", "mae", "loglik", "value", "classes", "confusion", "training_errors")


def run(options: Namespace) -> Outcome:
    model = _model(options)
    labels = isinstance(model, LogisticRegression | LinearDiscriminantAnalysis)
    reading = {key: getattr(options, key) for key in ("sheet", "encoding", "separator", "decimal", "header")}
    table = read_table(options.table, **reading)
    choice = {key: _columns(getattr(options, key), table) for key in ("features", "categorical")}
    choice |= {"target": options.target, "positive": options.positive, "baseline": not options.no_intercept}
    data = select(table, labels=labels, **choice)
    y = _positive_last(data) if labels else data.y
    declared = [table.column(key) for key in choice["categorical"]]
    declared += [column for column in table.columns if column.nominal]
    if labels and data.positive is None and not any(column.name == data.target for column in declared):
        _refuse_measurements(y, data.target)
    end = len(y) - (options.test_last or 0)
    if options.test_last is not None and not 0 < end < len(y):
        raise InputError(Message("command.test-last", most=len(y) - 1, rows=len(y)))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FindingWarning)  # the output has the findings
        model.fit(data.X[:end], y[:end], data.names, data.indicators)
    scores = _scores(model, data.X[end:], y[end:]) if options.test_last else {}
    held_out = [(Message(f"report.{key}"), value) for key, value in scores.items()]
    source = Source(
        data.X[:end], y[:end], options.table.name, data.target, data.notes, data.findings, held_out
    )
    pages = FitPages(model, source)
    shown, page = pages.summary(), pages.report() if options.output else None
    return Outcome(shown, _as_data(model, data) | scores, model.converged_ and (page or shown).passed, page)


def _columns(words: list[str] | None, table: Table) -> Any:
    """Commas may part the columns, unless a name in the table has one."""
    if not words or any("," in name for name in table.names):
        return words
    return [part for word in words for part in word.split(",") if part.strip()]


def _model(options: Namespace) -> Any:
    name, intercept = options.model.strip().lower(), not options.no_intercept
    descent = {"learning_rate": options.learning_rate, "max_iter": options.max_iter}
    if name.isalpha() and name not in (*_REGRESSIONS, "lda"):
        near = difflib.get_close_matches(name, [*_REGRESSIONS, "lda"], 1)
        entry = "command.near-model" if near else "command.no-model"
        raise InputError(Message(entry, name=options.model, near=near))
    if not name.isalpha():
        if options.ridge:
            raise InputError(Message("command.typed-ridge"))
        values = {
            key: _number(key, value) for key, value in assignments(options.set, "--set", "lam=0.5").items()
        }
        return TypedModel(
            options.model,
            values,
            options.degree,
            intercept,
            options.maximize,
            method=options.solver,
            **descent,
        )
    if options.set or options.maximize is not None:
        raise InputError(Message("command.only-typed", name=name))
    if name != "lda":
        return _REGRESSIONS[name](options.solver, options.ridge, options.degree, intercept, **descent)
    if options.ridge or options.no_intercept:
        raise InputError(Message("command.lda-options"))
    return LinearDiscriminantAnalysis(options.solver, degree=options.degree, **descent)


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


def _scores(model: Any, X: np.ndarray, y: np.ndarray) -> dict[str, Any]:
    if isinstance(model, TypedModel):
        return {
            "test_rows": len(y),
            "test_value": model.objective_.compile().value(**model.objective_data(X, y)),
        }
    if isinstance(model, LinearRegression):
        return {
            "test_rows": len(y),
            "test_mse": float(np.mean((model.predict(X) - y) ** 2)),
            "test_r2": model.score(X, y) if np.ptp(y) else math.nan,
        }
    return {"test_rows": len(y), "test_accuracy": model.score(X, y)}


def _as_data(model: Any, data: Dataset) -> dict[str, Any]:
    summary = model.summary()
    fields = (
        ("directions", "proportion_of_trace")
        if isinstance(model, LinearDiscriminantAnalysis)
        else ("coef", "stderr")
    )
    findings = [
        {"kind": f.kind, "columns": f.columns, "message": f.message}
        for f in (*data.findings, *summary.findings)
    ]
    return {
        "target": data.target,
        "rows_in_file": data.rows_in_file,
        "rows_used": summary.rows,
        "terms": summary.terms,
        **{key: getattr(summary, key) for key in (*fields, *_STATISTICS) if hasattr(summary, key)},
        "converged": bool(summary.converged),
        "findings": findings,
        "notes": data.notes,
    }
