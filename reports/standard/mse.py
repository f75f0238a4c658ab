"""The gradient of the mean squared error."""

from __future__ import annotations

import numpy as np

from derive import background, models
from numeric import crosschecks
from reports.document import Block, Figure, Heading, Lines, Measurement, Paragraph, Result
from reports.pages.fit_plots import fitted_curve
from reports.pages.objectives import code, convexity, result
from reports.plots import BLACK, Plot, Series, contours
from reports.standard.chapter import (
    HELD_OUT,
    Numbers,
    diabetes,
    gradient_checks,
    mean_squared_error,
    path,
    say,
    table,
)


def derivation() -> list[Block]:
    loss = models.least_squares()
    gradient = loss.gradient()
    return [
        Heading(say("by-index")),
        Lines.of(background.squares_by_index().gradient().steps),
        Paragraph(say("one-row")),
        Heading(say("in-matrices")),
        Lines.of(gradient.steps),
        Result(result(gradient)),
        Paragraph(say("mse-reading")),
        Heading(say("the-curvature")),
        Lines.of(loss.hessian().steps),
        *convexity(loss),
        Paragraph(say("mse-unique")),
    ]


def numbers() -> Numbers:
    loss, data = models.least_squares(), diabetes()
    best, run, value = data.model.summary().coef, data.descent, loss.compile().value
    rows = [
        [say("intercept"), best[0]],
        [say("slope"), best[1]],
        [say("training-mse"), mean_squared_error(data.model, *data.train)],
        [say("test-mse"), mean_squared_error(data.model, *data.test)],
    ]
    steps = path(run.history)
    levels = contours(lambda w: value(**data.arrays, w=w), (-30, -100), (330, 1900))
    walk = [
        levels,
        Series.through(steps, say("descent-path"), "line", 1),
        Series.through(best[None], say("minimum"), "path", BLACK),
    ]
    losses = Series([r.iteration + 1 for r in run.history], [r.value for r in run.history])
    beside = [
        table("mse-table", (), rows, ".6f", used=len(data.train[1]), held_out=HELD_OUT),
        Figure(fitted_curve(data.model, say("progression")).plot, say("mse-line")),
        Figure(
            Plot([losses], say("iteration"), say("training-mse"), log_x=True),
            say("mse-losses", iterations=run.iterations),
        ),
        Figure(Plot(walk, say("intercept"), say("slope")), say("mse-contours")),
    ]
    checks = gradient_checks(loss, data.arrays | {"w": np.array([50.0, -300.0])})
    checks.append(
        Measurement(say("descent-agrees"), crosschecks.relative_error(run.solution["w"], best), 1e-6)
    )
    return Numbers(beside, code=code(loss, "value", "gradient", "hessian"), checks=checks)
