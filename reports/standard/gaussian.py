"""Least squares and the noise's variance, from the Gaussian likelihood."""

from __future__ import annotations

import numpy as np

from derive import DerivationError, estimation
from numeric import crosschecks, maximize
from reports.document import Block, Figure, Heading, Lines, Measurement, Notes, Result
from reports.pages.objectives import code
from reports.pages.optima import results
from reports.plots import Plot, Series
from reports.standard.chapter import Numbers, diabetes, mean_squared_error, say, table


def derivation() -> list[Block]:
    likelihood = estimation.gaussian_likelihood()
    by_weights, by_noise = likelihood.gradient("w"), likelihood.gradient("sigma")
    shown = {step.text for step in by_weights.steps}
    solution = likelihood.stationary_equations(form="matrix")
    return [
        Heading(say("the-likelihood")),
        Lines.of(by_weights.steps),
        Heading(say("the-noise")),
        Lines.of(step for step in by_noise.steps if step.text not in shown),
        Heading(say("both-to-zero")),
        Lines.of(solution.steps),
        *map(Result, results(solution)),
        Notes(solution.notes),
        Lines.of(estimation.bias_of_variance()),
    ]


def numbers() -> Numbers:
    likelihood, data = estimation.gaussian_likelihood(), diabetes()
    if (solution := likelihood.stationary_point(form="matrix")) is None:
        raise DerivationError(say("no-closed-form"))
    closed, climbed = solution.evaluate(**data.arrays), maximize(likelihood, data.arrays).solution
    weights, error = data.model.summary().coef, mean_squared_error(data.model, *data.train)
    rows, columns = data.arrays["X"].shape
    answers = [[*each["w"], each["sigma"] ** 2] for each in (closed, climbed)]
    answers.append([*weights, error * rows / (rows - columns)])
    names = [say(name) for name in ("intercept", "slope", "variance")]
    header = ("", "closed-form", "by-maximising", "by-least-squares")

    def at(sigma: float) -> float:
        return likelihood.compile().value(**data.arrays, w=closed["w"], sigma=sigma)

    sigmas = np.linspace(0.6, 2, 141) * closed["sigma"]
    series = [
        Series(sigmas, list(map(at, sigmas))),
        Series([closed["sigma"]], [at(closed["sigma"])], say("closed-form"), "path", 1),
    ]
    beside = [
        table("gaussian-table", header, list(zip(names, *answers, strict=True)), ".4f", count=rows),
        Figure(Plot(series, "σ", "ℓ"), say("gaussian-curve", sigma=closed["sigma"])),
    ]
    checks = [
        Measurement(say("gaussian-weights"), crosschecks.relative_error(closed["w"], weights), 1e-12),
        Measurement(say("gaussian-variance"), crosschecks.relative_error(closed["sigma"] ** 2, error), 1e-12),
        Measurement(say("gaussian-maximised"), crosschecks.relative_error(answers[1], answers[0]), 1e-7),
    ]
    return Numbers(beside, code=code(likelihood, "value", "gradient"), checks=checks)
