"""The Rayleigh quotient of linear discriminant analysis."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np

from derive import DerivationError, background, estimation, models
from numeric import LinearDiscriminantAnalysis, crosschecks, datasets
from reports.document import (
    Block,
    Columns,
    Figure,
    Heading,
    Lines,
    Measurement,
    Paragraph,
    Result,
    Table,
    number,
)
from reports.pages.fit_plots import projection
from reports.pages.objectives import code, result
from reports.plots import Plot, Series
from reports.standard.chapter import Numbers, gradient_checks, say, table

_SOLVERS = {"normal": "closed-form", "eigen": "eigenvector", "gd": "ascent"}


def derivation() -> list[Block]:
    quotient = models.rayleigh()
    gradient, eigenproblem, two_classes = (
        quotient.gradient(),
        quotient.stationary_point(),
        models.fisher().stationary_point(),
    )
    return [
        Heading(say("two-scatters")),
        Lines.of(background.scatters()),
        Heading(say("the-gradient")),
        Lines.of(gradient.steps[:1], background.scale_invariance(quotient), gradient.steps[1:]),
        Heading(say("the-eigenproblem")),
        Lines.of(eigenproblem.steps if eigenproblem else ()),
        *([Result(result(eigenproblem))] if eigenproblem else []),
        Heading(say("by-multiplier")),
        Paragraph(say("by-multiplier-why")),
        Lines.of(estimation.solved(estimation.unit_spread())),
        Heading(say("two-classes")),
        Lines.of(two_classes.steps[-2:] if two_classes else ()),
        Heading(say("many-classes")),
        Lines.of(background.between_classes()),
        Paragraph(say("several-directions")),
        Lines.of(estimation.solved(estimation.several_directions()), estimation.rank_of_between()),
        Paragraph(say("lda-threshold")),
    ]


def _matrix(key: str, names: Sequence[str], values: np.ndarray, spec: str) -> Table:
    return Table(
        say(key),
        ["", *names],
        [[name, *(number(v, spec) for v in row)] for name, row in zip(names, values, strict=True)],
    )


def _against_angle(X: np.ndarray, y: np.ndarray) -> Figure:
    model = LinearDiscriminantAnalysis().fit(X, y)
    quotient, arrays = model.objective_.compile(), model.objective_data(X, y)
    degrees, best = np.linspace(0, 180, 181), np.degrees(np.arctan2(*arrays["w"][::-1])) % 180
    values = [quotient.value(**arrays | {"w": np.array([np.cos(a), np.sin(a)])}) for a in np.radians(degrees)]
    series = [
        Series(degrees, values),
        Series([best], [quotient.value(**arrays)], say("closed-form"), "path", 1),
    ]
    return Figure(Plot(series, say("angle"), "J"), say("lda-angle", angle=best))


def _by_multipliers(summary: Any, rows: int) -> float:
    """How far the derived constrained solution is from the estimator's directions, scaled as those are."""
    solution, directions = estimation.several_directions().stationary_point(), np.array(summary.directions).T
    if solution is None:
        raise DerivationError(say("no-closed-form"))
    count = directions.shape[1]
    found = solution.evaluate(S_b=summary.between_scatter, S_w=summary.within_scatter, k=count)["W"]
    return crosschecks.relative_error(np.abs(found) * np.sqrt(rows - count - 1), np.abs(directions))


def numbers() -> Numbers:
    X, y, columns = datasets.iris()
    names = [say(name.replace("_", "-")) for name in columns]
    model, pair = LinearDiscriminantAnalysis().fit(X, y), y != "setosa"
    summary = model.summary()
    found = [LinearDiscriminantAnalysis(solver).fit(X[pair], y[pair]).directions_[0] for solver in _SOLVERS]
    directions = [
        *zip(names, *summary.directions, strict=True),
        (say("proportion"), *summary.proportion_of_trace),
    ]
    beside = [
        table(
            "lda-table",
            ("", "first-direction", "second-direction"),
            directions,
            ".6f",
            errors=summary.training_errors,
            used=summary.rows,
        ),
        Figure(projection(model).plot, say("lda-projection")),
        _against_angle(X[pair, 2:], y[pair]),
        table("lda-three-ways", ("", *_SOLVERS.values()), list(zip(names, *found, strict=True)), ".6f"),
    ]
    below = [
        Heading(say("the-matrices")),
        Columns(
            [
                _matrix("covariance", names, np.cov(X.T), ".4f"),
                _matrix("correlation", names, np.corrcoef(X.T), ".4f"),
            ],
            [
                _matrix("within", names, summary.within_scatter, ".2f"),
                _matrix("between", names, summary.between_scatter, ".2f"),
            ],
            even=True,
        ),
    ]
    arrays = model.objective_data(X, y)
    total = (summary.within_scatter + summary.between_scatter) / (len(y) - 1)
    checks = [
        *gradient_checks(models.rayleigh(), arrays | {"w": np.array([1.0, -2.0, 0.5, 3.0])}, hessian=False),
        Measurement(say("lda-stationary"), crosschecks.stationarity(models.rayleigh(), arrays), 1e-12),
        Measurement(
            say("lda-one-direction"), max(crosschecks.angle(a, b) for a, b in combinations(found, 2)), 1e-6
        ),
        Measurement(say("lda-by-multipliers"), _by_multipliers(summary, len(y)), 1e-10),
        Measurement(say("lda-total-scatter"), crosschecks.relative_error(total, np.cov(X.T)), 1e-13),
    ]
    return Numbers(beside, below, code(models.rayleigh(), "value", "gradient"), checks)
