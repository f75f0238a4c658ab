"""The plots of a fitted model, drawn from the sample of rows that it keeps."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from derive.message import Message
from numeric import Model
from numeric.estimators import LinearDiscriminantAnalysis, LinearRegression, LogisticRegression
from numeric.solvers import Record
from numeric.thinning import evenly
from reports.document import Figure
from reports.plots import BLACK, GREY, MOST_POINTS, Plot, Series, grid, level_curves

_MOST_LABELLED = 6


def _thinned(model: Any) -> tuple[np.ndarray, np.ndarray]:
    X, y = model.sample_
    rows = evenly(len(y), MOST_POINTS)
    return np.asarray(X, dtype=float)[rows], np.asarray(y)[rows]


def _along(X: np.ndarray) -> np.ndarray:
    return np.linspace(X.min(), X.max(), 200)[:, None]


def by_class(points: np.ndarray, y: np.ndarray, classes: Sequence[Any]) -> list[Series]:
    if len(classes) > _MOST_LABELLED:
        codes = np.searchsorted(classes, y) % _MOST_LABELLED
        return [Series.through(points[codes == k], style="points", colour=k) for k in range(_MOST_LABELLED)]
    return [Series.through(points[y == label], str(label), "points", k) for k, label in enumerate(classes)]


def fitted_curve(model: Any, target: str) -> Figure:
    (X, y), label = _thinned(model), Message("report.fitted")
    curve = Series(_along(X), model.predict(_along(X)), label, colour=1)
    plot = Plot([Series(X, y, Message("report.observed"), "points"), curve], model.columns_[0], target)
    return Figure(plot, Message("report.curve-caption"))


def boundary(model: Any) -> Figure:
    X, y = _thinned(model)
    margin = 0.05 * np.ptp(X, axis=0) + 1e-9 * (np.abs(X).max(axis=0) + 1)
    across, up = grid(X.min(axis=0) - margin, X.max(axis=0) + margin, 90)
    scores = model.predict_log_proba(np.column_stack([across.ravel(), up.ravel()]))
    edges = []
    for k in range(min(len(model.classes_) - 1, 2 * _MOST_LABELLED)):
        lead = scores[:, k] - np.delete(scores, k, axis=1).max(axis=1)
        edges.append(
            Series(*level_curves(across, up, lead.reshape(up.shape), [0.0]), style="thin", colour=BLACK)
        )
    return Figure(
        Plot([*by_class(X, y, model.classes_), *edges], *model.columns_), Message("report.boundary-caption")
    )


def projection(model: Any) -> Figure:
    X, y = _thinned(model)
    points = model.transform(X)[:, :2]
    if points.shape[1] == 2:
        return Figure(
            Plot(by_class(points, y, model.classes_), "LD1", "LD2"), Message("report.projection-caption")
        )
    rows = np.column_stack([points, np.arange(1, len(y) + 1)])
    return Figure(
        Plot(by_class(rows, y, model.classes_), "LD1", Message("report.row")),
        Message("report.projection-caption"),
    )


def progress(history: Sequence[Record]) -> Figure:
    series = Series(
        [r.iteration for r in history],
        [r.gradient_norm or np.nan for r in history],
        style="path" if len(history) < 40 else "line",
    )
    plot = Plot([series], Message("report.iteration"), Message("report.gradient-norm"), log_y=True)
    return Figure(plot, Message("report.progress-caption"))


def _predictions(model: Model, target: str) -> Iterator[Figure]:
    """A bare score need not be on the target's scale, and labels have no residuals worth a plot."""
    y, columns = _thinned(model)[1], model.sample_columns_
    rows = evenly(len(model.sample_.y), MOST_POINTS)
    fitted = model.predict(model.sample_.X, **columns)[rows]
    scores = model.linear_predictor(model.sample_.X, columns["offset"])[rows]
    known = model.name_ or model.get_params()["predict"]
    if known and len(np.unique(y)) > 2:
        agreement, residuals = _agreement(
            model, fitted, target, columns["offset"] is None and not columns["data"]
        )
        yield agreement
        if np.array_equal(fitted, scores):  # Under a link, the residuals are meant to make a funnel.
            yield residuals
        return
    order = np.argsort(scores)
    curve = [Series(scores[order], fitted[order], Message("report.fitted"), colour=1)] * bool(known)
    plot = Plot([Series(scores, y, style="points"), *curve], Message("report.score"), target)
    yield Figure(plot, Message("report.score-caption"))


def _agreement(model: Any, fitted: np.ndarray, target: str, curve: bool = True) -> Iterator[Figure]:
    (X, y), label = _thinned(model), Message("report.fitted")
    ends = np.array([fitted.min(), fitted.max()])
    if X.shape[1] == 1 and curve:
        yield fitted_curve(model, target)
    else:
        series = [Series(fitted, y, style="points"), Series(ends, ends, style="dashed", colour=GREY)]
        yield Figure(Plot(series, label, target), Message("report.agreement-caption"))
    series = [Series(fitted, y - fitted, style="points"), Series(ends, [0, 0], style="dashed", colour=GREY)]
    yield Figure(Plot(series, label, Message("report.residual")), Message("report.residual-caption"))


def _probabilities(model: Any) -> Figure:
    X, y = _thinned(model)
    single, positive = X.shape[1] == 1, model.classes_[-1]
    rows = _along(X) if single else X[np.argsort(model.decision_function(X))]
    position = (lambda rows: rows[:, 0]) if single else model.decision_function
    marks = by_class(np.column_stack([position(X), y == positive]), y, model.classes_)
    curve = Series(position(rows), model.predict_proba(rows)[:, -1], colour=BLACK)
    axes = (
        model.columns_[0] if single else Message("report.score"),
        Message("report.probability", label=str(positive)),
    )
    return Figure(Plot([*marks, curve], *axes), Message("report.probability-caption"))


def figures(model: Any, target: str) -> Iterator[Figure]:
    if isinstance(model, LinearRegression):
        yield from _agreement(model, model.predict(_thinned(model)[0]), target)
    elif isinstance(model, LogisticRegression | LinearDiscriminantAnalysis):
        if len(model.columns_) == 2:
            yield boundary(model)
        if isinstance(model, LinearDiscriminantAnalysis):
            yield projection(model)
        elif len(model.classes_) == 2:
            yield _probabilities(model)
    else:
        yield from _predictions(model, target)
    if len(model.history_) > 2:
        yield progress(model.history_)
