"""derivant fit"""

from __future__ import annotations

from argparse import Namespace
from dataclasses import fields, replace
from typing import Any

from derive import InputError
from derive.message import Message
from numeric import LinearDiscriminantAnalysis, Model
from numeric.tables import Dataset, Table, read_table
from reports import files
from reports.cli import predict
from reports.cli.arguments import assignments
from reports.cli.outcome import Outcome
from reports.fitting import OFFSET, Choices, as_arguments, fit, model_for

_STATISTICS = ("r2", "mse", "mae", "loglik", "aic", "value", "classes", "confusion", "training_errors")


def run(options: Namespace) -> Outcome:
    _check_predictions(options)
    choices = replace(
        Choices(**{each.name: getattr(options, each.name) for each in fields(Choices)}),
        set=assignments(options.set, "--set", "lam=0.5"),
        column=assignments(options.column, "--column", "d=status"),
    )
    model = model_for(choices)
    reading = {key: getattr(options, key) for key in ("sheet", "encoding", "separator", "decimal", "header")}
    table = read_table(options.table, **reading)
    choices = replace(
        choices, features=_columns(options.features, table), categorical=_columns(options.categorical, table)
    )
    found = fit(model, table, options.table.name, choices)
    shown, page = found.pages.summary(), found.pages.report() if options.output else None
    data = _as_data(model, found.summary, found.data) | found.scores
    outcome = Outcome(shown, data, model.converged_ and (page or shown).passed, page)
    if options.predict:
        return _with_predictions(outcome, options, choices, model, table, found.data)
    return outcome


def _check_predictions(options: Namespace) -> None:
    if options.predictions and not options.predict:
        raise InputError(Message("models.needs-predict"))
    if options.predictions:
        files.check_writable(options.predictions, options.inputs)
        if options.output and options.output.resolve() == options.predictions.resolve():
            raise InputError(Message("models.same-file", path=str(options.output)))


def _with_predictions(
    outcome: Outcome, options: Namespace, choices: Choices, model: Any, table: Table, data: Dataset
) -> Outcome:
    needed = [OFFSET, *model.predicting_columns_] if isinstance(model, Model) else []
    extras = {role: key for role, key in choices.extras.items() if role in needed}
    rows, new = predict.read(options, table, data, extras)
    found = predict.Predictions.of(
        model, rows, as_arguments(rows.extras, slice(None)), new, options.predict.name
    )
    return replace(
        outcome,
        shown=replace(outcome.shown, sections=[*outcome.shown.sections, found.section()]),
        data=outcome.data | {"predictions": found.columns["prediction"]},
        files={options.predictions: found.as_csv()} if options.predictions else {},
    )


def _columns(words: list[str] | None, table: Table) -> Any:
    """Commas may part the columns, unless a name in the table has one."""
    if not words or any("," in name for name in table.names):
        return words
    return [part for word in words for part in word.split(",") if part.strip()]


def _as_data(model: Any, summary: Any, data: Dataset) -> dict[str, Any]:
    estimates = (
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
        **{key: getattr(summary, key) for key in (*estimates, *_STATISTICS) if hasattr(summary, key)},
        **(
            {"parameters": model.parameters_, "maximized": model.maximized_}
            if isinstance(model, Model)
            else {}
        ),
        "converged": bool(summary.converged),
        "findings": findings,
        "notes": [*data.notes, *summary.notes],
    }
