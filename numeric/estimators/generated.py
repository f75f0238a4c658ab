"""The programs that the estimators run. Each is generated once from an objective of `derive.models`."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np

from derive import Objective, models
from derive.algebra.canonical import canonical, substitute
from derive.codegen.compiled import trusted
from derive.codegen.program import Program
from derive.core import nodes
from derive.core.nodes import Node


def run(program: Program, arrays: Mapping[str, Any]) -> tuple[Any, ...]:
    """The estimators make their own arrays, so the shapes need no second check."""
    values = dict(arrays)
    for name, shape in program.shapes.items():
        if shape and name in arrays:
            values.update(zip(shape, arrays[name].shape, strict=True))  # type: ignore[arg-type]
    return program.run(values)


def evaluate(objective: Objective, *wanted: str, **arrays: Any) -> tuple[Any, ...]:
    return run(objective.compile().program(*wanted), arrays)


def penalty(arrays: Mapping[str, Any]) -> models.Penalty:
    return "factored" if "P" in arrays else None


def _solution(objective: Objective) -> Any:
    solution = objective.stationary_point()
    assert solution is not None
    trusted(solution)
    return solution


def _program(objective: Objective, *results: Node) -> Program:
    return Program(results, objective.problem.arrays, objective.problem.variables)


@cache
def left_side(objective: Objective) -> Program:
    """A of the stationarity condition Aw = b. For least squares that is the Gram matrix."""
    return _program(objective, _solution(objective).system[0])


@cache
def linear_system(objective: Objective) -> Program:
    """A and b."""
    left, _, right = _solution(objective).system
    return _program(objective, left, right)


@cache
def normal_equation(ridge: models.Penalty) -> Program:
    """A and b, the Hessian, and the mean squared error with no coefficients, in one pass."""
    objective = models.least_squares(ridge)
    left, _, right = _solution(objective).system
    w = objective.variable()
    at_zero = substitute(canonical(models.least_squares().problem.expression), {w: nodes.zero(w.shape)})
    return _program(objective, left, right, *objective.compile().formulas("hessian"), at_zero)


@cache
def misfit(ridge: models.Penalty) -> Program:
    """The gradient of least squares, and the mean squared and absolute errors, in one pass."""
    objective = models.least_squares(ridge)
    errors = [model.problem.expression for model in (models.least_squares(), models.absolute_error())]
    return _program(objective, *objective.compile().formulas("gradient"), *errors)


@cache
def eigenproblem() -> Program:
    """A and B of Aw = λBw, where the Rayleigh quotient is stationary."""
    return _program(models.rayleigh(), *_solution(models.rayleigh()).system)


@cache
def fisher_direction() -> Program:
    return _program(models.fisher(), _solution(models.fisher()).direction)


def weighted_gram(X: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return evaluate(models.weighted_squares(), "hessian", X=X, c=weights)[0]
