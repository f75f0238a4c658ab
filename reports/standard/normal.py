"""The normal equation."""

from __future__ import annotations

from typing import Any

import numpy as np

from derive import background, models
from derive.codegen.program import Program
from derive.codegen.programs import trusted
from derive.derivation import DerivationError
from numeric import LinearRegression, crosschecks, exact
from reports.document import Block, Heading, Lines, Listing, Measurement, Notes, Paragraph, Result, Table
from reports.pages.objectives import result
from reports.standard.chapter import Numbers, diabetes, say, table

_SIX_ROWS = np.array([[2, 3], [9, 12], [4, 2], [7, 2], [4, 1], [6, 2]], dtype=float), np.arange(1.0, 7)
_TWO_POINTS = np.array([[3.0], [6.0]]), np.array([5.0, 8.0])
_DEGREES = (2, 4, 6, 8)


def derivation() -> list[Block]:
    solution = models.least_squares().stationary_point()
    solved = (
        [
            Lines.of(solution.steps, background.shortest_solution()),
            Result(result(solution)),
            Notes(solution.notes),
        ]
        if solution
        else []
    )
    return [
        Heading(say("setting-to-zero")),
        *solved,
        Heading(say("one-feature")),
        Lines.of(background.straight_line()),
        Heading(say("never-invert")),
        Paragraph(say("never-invert-why")),
    ]


def _beside_exact(key: str, X: np.ndarray, y: np.ndarray) -> tuple[Table, Measurement]:
    model = LinearRegression().fit(X, y)
    computed, fractions = model.summary().coef, exact.exact_coefficients(model, X, y) or []
    rows = [
        [say("weight", index=j), value, str(truth)]
        for j, (value, truth) in enumerate(zip(computed, fractions, strict=True))
    ]
    error = crosschecks.relative_error(computed, [float(truth) for truth in fractions])
    return table(key, ("", "computed", "exact"), rows, ".15g"), Measurement(say(f"{key}-check"), error, 1e-14)


def _digits(as_written: Program, degree: int) -> list[Any]:
    x = np.arange(20.0)[:, None] / 4 + 10
    y = np.sin(x[:, 0])
    model = LinearRegression(degree=degree).fit(x, y)
    design, truth = model.design_matrix(x), exact.exact_coefficients(model, x, y)
    condition = np.linalg.cond(design / np.linalg.norm(design, axis=0))
    answers = as_written(X=design, y=y)[0], model.summary().coef
    return [
        degree,
        f"{condition:.0e}".replace("e+0", "e").replace("e+", "e"),
        *(exact.digits(w, truth) for w in answers),
    ]


def numbers() -> Numbers:
    solution, data = models.least_squares().stationary_point(), diabetes()
    if solution is None:
        raise DerivationError("The rules found no closed form.")
    as_written = Program([trusted(solution)])
    (six, six_check), (two, two_check) = (
        _beside_exact("six-rows", *_SIX_ROWS),
        _beside_exact("two-points", *_TWO_POINTS),
    )
    answers = as_written(**data.arrays)[0], data.descent.solution["w"]
    both = [[say(name), *(w[j] for w in answers)] for j, name in enumerate(("intercept", "slope"))]
    digits = [_digits(as_written, degree) for degree in _DEGREES]
    beside = [
        six,
        two,
        table(
            "both-ways", ("", "closed-form", "by-descent"), both, ".6f", iterations=data.descent.iterations
        ),
        table("digits-table", ("degree", "condition", "as-written", "factorised"), digits, ".1f"),
    ]
    checks = [
        six_check,
        two_check,
        Measurement(say("descent-agrees"), crosschecks.relative_error(*answers), 1e-6),
        Measurement(say("digits-check"), 10 ** -min(row[-1] for row in digits), 1e-12),
    ]
    left, _, right = solution.system
    sources = Program([left, right]).kernel.source("both_sides"), as_written.kernel.source("as_written")
    return Numbers(beside, code=Listing("\n".join(sources).rstrip()), checks=checks)
