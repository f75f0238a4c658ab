"""Descent in practice."""

from __future__ import annotations

from typing import Any

import numpy as np

from derive import background, models
from numeric import crosschecks, minimize
from numeric.solvers import Result
from reports.document import Block, Columns, Figure, Heading, Lines, Measurement, Paragraph
from reports.pages.objectives import code
from reports.plots import Plot, Series, contours
from reports.standard.chapter import Numbers, gap, path, say, standardised, table, with_ones

_ROWS, _PASSES, _STEPS = 100, 40, 60
_LINE, _PLANE, _RANGES, _PROBE = (4, 3), (4, 3, 4, 5), (2, 4, 6), (1, 5, 2, 3)
_RATES = {"too-small": 0.02, "about-right": 0.85, "too-large": 1.03}  # as shares of 2/λmax
_FAMILY: dict[str, dict[str, Any]] = {
    "batch": {"method": "gd", "learning_rate": 0.04},
    "stochastic": {"method": "sgd", "learning_rate": 0.005},
    "mini-batch": {"method": "minibatch", "learning_rate": 0.02, "batch_size": 10},
    "decaying": {"method": "minibatch", "learning_rate": 0.05, "batch_size": 10, "decay": True},
    "adagrad": {"method": "adagrad", "learning_rate": 2.0, "batch_size": 10},
}


def derivation() -> list[Block]:
    loss = models.least_squares()
    return [
        Heading(say("the-rate")),
        Lines.of(background.descent_error(loss)),
        Heading(say("the-family")),
        Lines.of(background.descent_family(loss)),
        Heading(say("scaling")),
        Paragraph(say("scaling-why")),
        Lines.of(background.rescaled_columns().hessian().steps),
    ]


def _sample(weights: tuple[int, ...], ranges: tuple[int, ...]) -> dict[str, np.ndarray]:
    rng = np.random.default_rng(len(weights))
    X = with_ones(rng.random((_ROWS, len(ranges))) * ranges)
    return {"X": X, "y": X @ weights + rng.normal(size=_ROWS)}


def _run(data: dict[str, np.ndarray], **options: Any) -> Result:
    return minimize(
        models.least_squares(), data, {"w": np.zeros(data["X"].shape[1])}, progress=False, **options
    )


def _curvatures(data: dict[str, np.ndarray]) -> np.ndarray:
    return np.linalg.eigvalsh(
        models.least_squares().compile().hessian(**data, w=np.zeros(data["X"].shape[1]))
    )


def _rates(line: dict[str, np.ndarray], best: Result) -> tuple[Figure, Measurement]:
    bound = 2 / _curvatures(line)[-1]
    runs = {
        key: _run(line, method="gd", learning_rate=share * bound, max_iter=_STEPS)
        for key, share in _RATES.items()
    }
    curves = [
        gap(run, best.value, say(key, rate=_RATES[key] * bound), k)
        for k, (key, run) in enumerate(runs.items())
    ]
    surprises = sum((run.value > run.history[0].value) != (_RATES[key] > 1) for key, run in runs.items())
    figure = Figure(
        Plot(curves, say("iteration"), say("gap-to-minimum"), log_y=True), say("rates-caption", bound=bound)
    )
    return figure, Measurement(say("bound-check"), surprises, 0)


def _family(plane: dict[str, np.ndarray], best: Result) -> list[Block]:
    runs = {key: _run(plane, max_iter=_PASSES, **options) for key, options in _FAMILY.items()}
    curves = [gap(run, best.value, say(key), k) for k, (key, run) in enumerate(runs.items())]
    rows = [
        [say(key), f"{_FAMILY[key]['learning_rate']:g}", run.value, run.solution["w"] @ _PROBE]
        for key, run in runs.items()
    ]
    rows.append([say("closed-form"), "", best.value, best.solution["w"] @ _PROBE])
    return [
        Figure(Plot(curves, say("passes"), say("gap-to-minimum"), log_y=True), say("family-caption")),
        table(
            "family-table",
            ("", "rate", "training-mse", "prediction"),
            rows,
            ".3f",
            passes=_PASSES,
            truth=int(np.dot(_PLANE, _PROBE)),
        ),
    ]


def _stopping(line: dict[str, np.ndarray], best: Result) -> Block:
    rules: dict[str, dict[str, Any]] = {
        "stop-threshold": {"loss_below": 1.5},
        "stop-unreachable": {"loss_below": 0.5, "max_iter": 500, "tol": 0},
        "stop-count": {"max_iter": 20},
        "stop-gradient": {},
    }
    runs = {key: _run(line, method="gd", learning_rate=0.05, **options) for key, options in rules.items()}
    rows = [
        [
            say(key, **rules[key]),
            run.iterations,
            f"{run.value:.4f}",
            crosschecks.relative_error(run.solution["w"], best.solution["w"]),
        ]
        for key, run in runs.items()
    ]
    return table("stopping-table", ("stop-when", "iterations", "training-mse", "error-in-w"), rows, ".0e")


def numbers() -> Numbers:
    line, plane, loss = _sample(_LINE, (2,)), _sample(_PLANE, _RANGES), models.least_squares()
    best_line, best_plane = (_run(data, method="normal") for data in (line, plane))
    rates, bound_check = _rates(line, best_line)
    scaled = plane | {"X": with_ones(standardised(plane["X"][:, 1:]))}
    before, after = (_run(data, method="gd") for data in (plane, scaled))
    conditions = [
        [say(key), _curvatures(data)[-1] / _curvatures(data)[0], run.iterations]
        for key, data, run in (("as-given", plane, before), ("standardised", scaled, after))
    ]
    together, in_turn = (
        _run(line, method="gd", learning_rate=0.3, simultaneous=flag) for flag in (True, False)
    )
    walks = [
        Series.through(path(run.history), say(key), "path", k)
        for k, (key, run) in enumerate((("together", together), ("in-turn", in_turn)))
    ]
    levels = contours(lambda w: loss.compile().value(**line, w=w), (-0.5, -0.5), (7, 6))
    below = Columns(
        [
            Heading(say("order-of-updates")),
            Figure(Plot([levels, *walks], say("intercept"), say("slope")), say("order-caption")),
        ],
        [Heading(say("when-to-stop")), _stopping(line, best_line), Paragraph(say("stopping-why"))],
        even=True,
    )
    checks = [
        bound_check,
        Measurement(say("scaling-check"), crosschecks.relative_error(after.value, before.value), 1e-10),
        Measurement(
            say("order-check"),
            max(
                crosschecks.relative_error(run.solution["w"], best_line.solution["w"])
                for run in (together, in_turn)
            ),
            1e-6,
        ),
    ]
    beside = [
        rates,
        *_family(plane, best_plane),
        table("scaling-table", ("", "condition-of-h", "iterations"), conditions, ".1f"),
    ]
    return Numbers(beside, [below], code(loss, "gradient"), checks)
