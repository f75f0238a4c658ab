"""Fitting too closely."""

from __future__ import annotations

from functools import cache
from itertools import pairwise

import numpy as np

from derive import background
from numeric import LinearRegression, crosschecks, datasets
from reports.document import Block, Columns, Figure, Heading, Lines, Measurement, Notes, Paragraph, Result
from reports.pages.fit_plots import by_class
from reports.pages.objectives import code, result
from reports.plots import BLACK, Plot, Series
from reports.standard.chapter import Numbers, mean_squared_error, say

_TRAINING, _TEST, _NOISE, _TOP_DEGREE = 14, 200, 0.25, 12
_PENALTIES = np.logspace(-9, 2, 23)

_ridge = cache(background.ridge)
Rows = tuple[np.ndarray, np.ndarray]


def derivation() -> list[Block]:
    solution = _ridge().stationary_point()
    solved = (
        [Lines.of(solution.steps), Result(result(solution)), Notes(solution.notes[-1:])] if solution else []
    )
    return [
        Heading(say("ridge")),
        Paragraph(say("ridge-why")),
        Lines.of(_ridge().gradient().steps),
        *solved,
        Paragraph(say("ridge-invertible")),
    ]


def _noisy_wave(x: np.ndarray, rng: np.random.Generator) -> Rows:
    return x[:, None], np.sin(np.pi * x) + _NOISE * rng.normal(size=len(x))


def _errors(fits: list[LinearRegression], positions: np.ndarray, train: Rows, test: Rows) -> list[Series]:
    sets = (("training", train), ("test", test))
    return [
        Series(positions, [mean_squared_error(fit, *rows) for fit in fits], say(key), "path", k)
        for k, (key, rows) in enumerate(sets)
    ]


def _hidden_category() -> Figure:
    flowers, species, _ = datasets.iris()
    kinds = sorted(set(species))
    groups = [
        (np.full(len(species), True), BLACK, "dashed"),
        *((species == kind, k, "line") for k, kind in enumerate(kinds)),
    ]
    lines, slopes = [], []
    for rows, colour, style in groups:
        fit = LinearRegression().fit(flowers[rows, :1], flowers[rows, 1])
        ends = np.array([[flowers[rows, 0].min()], [flowers[rows, 0].max()]])
        lines.append(Series(ends, fit.predict(ends), style=style, colour=colour))  # type: ignore[arg-type]
        slopes.append(fit.coef_[0])
    plot = Plot([*by_class(flowers[:, :2], species, kinds), *lines], say("sepal-length"), say("sepal-width"))
    return Figure(plot, say("category-caption", pooled=slopes[0], slopes=slopes[1:]))


def numbers() -> Numbers:
    rng = np.random.default_rng(1)
    train, test = _noisy_wave(np.linspace(-1, 1, _TRAINING), rng), _noisy_wave(rng.uniform(-1, 1, _TEST), rng)
    degrees = np.arange(1, _TOP_DEGREE + 1)
    by_degree = _errors([LinearRegression(degree=int(k)).fit(*train) for k in degrees], degrees, train, test)
    fits = [LinearRegression(degree=_TOP_DEGREE, ridge=penalty).fit(*train) for penalty in _PENALTIES]
    by_penalty = _errors(fits, _PENALTIES, train, test)
    best = int(np.argmin(by_penalty[1].y))
    weights = [
        Series(_PENALTIES, column, colour=k % BLACK)
        for k, column in enumerate(np.array([fit.coef_ for fit in fits]).T)
    ]
    beside = [
        Figure(
            Plot(by_degree, say("degree"), say("mse-short"), log_y=True),
            say("degree-caption", used=_TRAINING, best=int(degrees[np.argmin(by_degree[1].y)])),
        ),
        Figure(
            Plot(by_penalty, "λ", say("mse-short"), log_x=True, log_y=True),
            say("penalty-caption", degree=_TOP_DEGREE, best=_PENALTIES[best]),
        ),
        Figure(Plot(weights, "λ", say("coefficient"), log_x=True), say("path-caption")),
    ]
    below = Columns([Heading(say("hidden-category")), Paragraph(say("category-why"))], [_hidden_category()])
    arrays = fits[best].objective_data(*train)
    checks = [
        Measurement(
            say("complex-step"),
            crosschecks.slope_error(_ridge(), crosschecks.displaced(_ridge(), arrays)),
            1e-12,
        ),
        Measurement(say("ridge-stationary"), crosschecks.stationarity(_ridge(), arrays), 1e-10),
        Measurement(
            say("training-falls"),
            max(0, *(after - before for before, after in pairwise(by_degree[0].y))),
            1e-12,
        ),
    ]
    return Numbers(beside, [below], code(_ridge(), "value", "gradient"), checks)
