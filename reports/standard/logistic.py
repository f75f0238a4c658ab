"""The gradient of the logistic log-likelihood."""

from __future__ import annotations

from functools import cache

import numpy as np

from derive import background
from numeric import LogisticRegression, crosschecks, datasets, maximize
from reports.document import Block, Figure, Heading, Lines, Measurement, Paragraph, Result
from reports.pages.fit_plots import boundary
from reports.pages.objectives import code, convexity, result
from reports.plots import Plot
from reports.standard.chapter import Numbers, gap, gradient_checks, say, standardised, table, with_ones

_likelihood = cache(background.log_likelihood)


def derivation() -> list[Block]:
    likelihood = _likelihood()
    gradient = likelihood.gradient()
    return [
        Heading(say("the-model")),
        Lines.of(background.logistic_model()),
        Heading(say("by-index")),
        Paragraph(say("logistic-rows")),
        Lines.of(background.likelihood_by_index().gradient().steps),
        Heading(say("in-matrices")),
        Lines.of(gradient.steps),
        Result(result(gradient)),
        Heading(say("the-curvature")),
        Lines.of(likelihood.hessian().steps),
        *convexity(likelihood),
        Paragraph(say("logistic-no-closed-form")),
        Lines.of(background.newton_step(likelihood)),
    ]


def numbers() -> Numbers:
    likelihood, (flowers, species, names) = _likelihood(), datasets.iris()
    X, labels = flowers[species != "setosa", 2:], species[species != "setosa"]
    model = LogisticRegression().fit(X, labels, names=[say(name.replace("_", "-")) for name in names[2:]])
    summary, y = model.summary(), 1.0 * (labels == model.classes_[-1])
    arrays, start = {"X": with_ones(standardised(X)), "y": y}, {"w": np.zeros(3)}
    newton, ascent = (maximize(likelihood, arrays, start, method=m, progress=False) for m in ("newton", "gd"))
    curves = [
        gap(newton, newton.value, say("newton"), 0, "path"),
        gap(ascent, newton.value, say("ascent"), 1),
    ]
    terms = [say("intercept"), *(say(name.replace("_", "-")) for name in names[2:])]
    runs = [[say(key), run.iterations, run.value] for key, run in (("newton", newton), ("ascent", ascent))]
    beside = [
        table(
            "logistic-table",
            ("", "coefficient", "standard-error"),
            list(zip(terms, summary.coef, summary.stderr, strict=True)),
            ".4f",
            used=summary.rows,
            errors=summary.training_errors,
        ),
        Figure(boundary(model).plot, say("logistic-boundary")),
        table("logistic-runs", ("", "iterations", "log-likelihood"), runs, ".8f"),
        Figure(
            Plot(curves, say("iteration"), say("gap-to-maximum"), log_x=True, log_y=True),
            say("logistic-race"),
        ),
    ]
    extreme = {"X": np.array([[800.0], [-800.0]]), "y": np.array([0.0, 1.0]), "w": np.ones(1)}
    # Each of these rows is as wrong as its score is large, and pulls on w with its whole length.
    value, slope = likelihood.compile().value_and_gradient(**extreme)
    checks = [
        *gradient_checks(likelihood, arrays | {"w": np.array([0.3, -1.0, 2.0])}),
        Measurement(
            say("extreme-scores"),
            crosschecks.relative_error([value, *slope], -np.abs(extreme["X"]).sum()),
            1e-15,
        ),
        Measurement(
            say("ascent-agrees"), crosschecks.relative_error(ascent.solution["w"], newton.solution["w"]), 1e-6
        ),
        Measurement(say("estimator-agrees"), crosschecks.relative_error(summary.loglik, newton.value), 1e-12),
    ]
    return Numbers(beside, code=code(likelihood, "value", "gradient", "hessian"), checks=checks)
