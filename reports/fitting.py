"""From a table and the user's choices to a fitted model and its pages, for the command and the local page."""

from __future__ import annotations

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from derive import InputError
from derive.message import Message
from numeric import FindingWarning, LinearDiscriminantAnalysis, LinearRegression, LogisticRegression, Model
from numeric.models import NAMED, checks
from numeric.models.named import BINARY
from numeric.models.statement import Statement
from numeric.tables import Dataset, Table, select
from numeric.tables.selection import Key
from reports.pages.fits import FitPages, Source

_REGRESSIONS = {"linear": LinearRegression, "logistic": LogisticRegression}
_FEW_CLASSES = 10
# The roles of columns that are no features. Any other is a name in the objective.
WEIGHTS, OFFSET = "--weights", "--offset"


@dataclass(frozen=True)
class Choices:
    """Each is the option of `derivant fit` that has its name."""

    model: str
    target: Key | None = None
    features: Sequence[Key] | None = None
    categorical: Sequence[Key] = ()
    positive: str | None = None
    weights: Key | None = None
    offset: Key | None = None
    column: Mapping[str, Key] = field(default_factory=dict)
    test_last: int | None = None
    degree: int = 1
    ridge: float = 0.0
    no_intercept: bool = False
    solver: str = "auto"
    learning_rate: float | None = None
    max_iter: int | None = None
    set: Mapping[str, str] = field(default_factory=dict)
    parameter: Sequence[str] = ()
    formula: str | None = None
    maximize: bool | None = None
    likelihood: bool = False
    robust: bool = False

    @property
    def extras(self) -> dict[str, Key]:
        roles = {WEIGHTS: self.weights, OFFSET: self.offset}
        return {role: key for role, key in roles.items() if key} | dict(self.column)


@dataclass(frozen=True)
class Fit:
    """`scores` are on the rows that were held out."""

    data: Dataset
    summary: Any
    scores: dict[str, Any]
    pages: FitPages


def fit(model: Any, table: Table, name: str, choices: Choices) -> Fit:
    """Fits `model`, which `model_for` made of the same choices. `name` is the table's."""
    data, y = _select(choices, table, model)
    end = len(y) - (choices.test_last or 0)
    if choices.test_last is not None and not 0 < end < len(y):
        raise InputError(Message("command.test-last", most=len(y) - 1, rows=len(y)))
    columns = as_arguments(data.extras, slice(end))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FindingWarning)  # the pages have the findings
        model.fit(data.X[:end], y[:end], names=data.names, indicators=data.indicators, **columns)
    later = as_arguments(data.extras, slice(end, None))
    scores = _scores(model, data.X[end:], y[end:], later) if choices.test_last else {}
    held_out = [(Message(f"report.{key}"), value) for key, value in scores.items()]
    source = Source(data.X[:end], y[:end], name, data.target, data.notes, data.findings, held_out, columns)
    summary = model.summary(robust=True) if choices.robust else model.summary()
    return Fit(data, summary, scores, FitPages(model, source, summary))


def model_for(choices: Choices) -> Any:
    """Linear and logistic regression have estimators of their own, but for offsets and robust errors."""
    name = checks.known_name(choices.model, [*NAMED, "lda"]) if checks.is_name(choices.model) else None
    intercept = not choices.no_intercept
    descent: dict[str, Any] = {"learning_rate": choices.learning_rate, "max_iter": choices.max_iter}
    general = choices.robust or choices.offset
    if name in (*_REGRESSIONS, "lda"):
        refused: dict[str, object] = {"--set": choices.set, "--parameter": choices.parameter}
        refused |= {"--formula": choices.formula}
        refused |= {"--column": choices.column, "--likelihood": choices.likelihood and name != "logistic"}
        refused |= {"--maximize" if choices.maximize else "--minimize": choices.maximize is not None}
        if name == "lda":
            refused |= {"--ridge": choices.ridge, "--no-intercept": choices.no_intercept}
            refused |= {"--robust": choices.robust, "--offset": choices.offset}
        for option in filter(refused.get, refused):
            raise InputError(Message("models.not-for", option=option, model=name))
    if name == "lda":
        return LinearDiscriminantAnalysis(choices.solver, degree=choices.degree, **descent)
    if name in _REGRESSIONS and not general:
        return _REGRESSIONS[name](choices.solver, choices.ridge, choices.degree, intercept, **descent)
    values = {key: _number(key, value) for key, value in choices.set.items()}
    return Model(
        name or choices.model,
        choices.formula,
        [part.strip() for word in choices.parameter for part in word.split(",") if part.strip()],
        values,
        maximize=choices.maximize,
        likelihood=choices.likelihood,
        degree=choices.degree,
        fit_intercept=intercept,
        ridge=choices.ridge,
        solver=choices.solver,
        **descent,
    )


def as_arguments(extras: Mapping[str, np.ndarray], rows: slice) -> dict[str, Any]:
    """These rows of the columns, as `fit` and `predict` take them."""
    data = {role: values[rows] for role, values in extras.items()}
    named = {
        name: data.pop(role)
        for role, name in ((WEIGHTS, "sample_weight"), (OFFSET, "offset"))
        if role in data
    }
    return named | ({"data": data} if data else {})


def _select(choices: Choices, table: Table, model: Any) -> tuple[Dataset, np.ndarray]:
    """The rows, and the target as the model takes it."""
    statement = Statement(getattr(model, "objective", None))
    binary = bool(statement.named and statement.named.target is BINARY)
    labels = binary or isinstance(model, LogisticRegression | LinearDiscriminantAnalysis)
    choice = {key: getattr(choices, key) for key in ("target", "features", "categorical", "positive")}
    extras = choices.extras
    data = select(table, labels=labels, extras=extras, baseline=not choices.no_intercept, **choice)
    y = _positive_last(data) if labels else data.y
    declared = [table.column(key) for key in choices.categorical]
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
    if WEIGHTS in extras and (negative := data.extras[WEIGHTS] < 0).any():
        row = int(np.searchsorted(table.rows, data.rows[negative.argmax()]))
        raise table.column(extras[WEIGHTS]).fault(row, Message("models.negative-weight"))
    return data, y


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


def _number(name: str, text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(Message("command.set-number", name=name, text=text))
    return value
