"""Common errors in study notes, each with a number that shows it."""

from __future__ import annotations

from typing import Any

import numpy as np

from derive import models
from numeric import LinearDiscriminantAnalysis, LinearRegression, crosschecks, datasets, maximize, minimize
from reports.document import Block, Columns, Heading, Measurement, Paragraph
from reports.standard.chapter import Numbers, diabetes, mean_squared_error, say, standardised


def derivation() -> list[Block]:
    return []


def _note(key: str, **arguments: Any) -> list[Block]:
    return [Heading(say(f"error-{key}")), Paragraph(say(f"error-{key}-why", **arguments))]


def _from_two_starts() -> list[np.ndarray]:
    """Two equal columns: only the sum of their weights is determined."""
    x = np.arange(1.0, 5)
    data = {"X": np.column_stack([x, x]), "y": 2 * x}
    return [
        minimize(models.least_squares(), data, {"w": np.array(w)}, method="gd").solution["w"]
        for w in ((0.0, 0.0), (3.0, 0.0))
    ]


def _angle_between_poolings() -> float:
    """Fisher's direction for classes of 50 and 10 flowers, from summed scatters and summed covariances."""
    X, y, _ = datasets.iris()
    X, y = X[50:110], y[50:110]
    model = LinearDiscriminantAnalysis().fit(X, y)
    covariances = sum(np.cov(X[y == label].T) for label in model.classes_)
    data = {"S_b": model.summary().between_scatter, "S_w": covariances}
    other = maximize(models.rayleigh(), data).solution["w"]
    return float(np.degrees(2 * np.arcsin(crosschecks.angle(model.directions_[0], other) / 2)))


def numbers() -> Numbers:
    data = diabetes()
    (X, y), summary = data.train, data.model.summary()
    through_zero = LinearRegression(fit_intercept=False).fit(X, y)
    signed = float(np.mean(y - data.model.predict(X)))
    rescaled = LinearRegression().fit(standardised(X), y).summary().mse
    first, second = _from_two_starts()
    x = np.linspace(-1, 1, 21)
    left = [
        *_note(
            "intercept",
            without=mean_squared_error(through_zero, *data.test),
            full=mean_squared_error(data.model, *data.test),
        ),
        *_note("signed", signed=abs(signed), mae=summary.mae),
        *_note("stopping", floor=summary.mse),
        *_note("scaling", before=summary.mse, after=rescaled),
    ]
    right = [
        *_note(
            "rank", first=", ".join(f"{w:.3g}" for w in first), second=", ".join(f"{w:.3g}" for w in second)
        ),
        *_note("correlation", correlation=abs(np.corrcoef(x, x**2)[0, 1])),
        *_note("pooling", angle=_angle_between_poolings()),
        *_note("threshold"),
    ]
    checks = [
        Measurement(say("signed-check"), abs(signed) / summary.mae, 1e-12),
        Measurement(say("scaling-check"), crosschecks.relative_error(rescaled, summary.mse), 1e-12),
        Measurement(say("rank-check"), crosschecks.relative_error(first.sum(), second.sum()), 1e-6),
    ]
    return Numbers([Columns(left, right, even=True)], checks=checks)
