"""Runs an objective of `derive.models` on arrays that an estimator made, whose shapes need no check."""

from __future__ import annotations

from typing import Any

import numpy as np

from derive import Objective, models


def sized(objective: Objective, **arrays: Any) -> dict[Any, Any]:
    """The arrays and their sizes by name."""
    values: dict[Any, Any] = dict(arrays)
    for name, shape in objective.shapes.items():
        if shape and name in arrays:
            values.update(zip(shape, arrays[name].shape, strict=True))
    return values


def evaluate(objective: Objective, *wanted: str, **arrays: Any) -> tuple[Any, ...]:
    return objective.compile().program(*wanted).run(sized(objective, **arrays))


def on_block(objective: Objective, *wanted: str, **arrays: Any) -> tuple[Any, ...]:
    """`evaluate`, for arrays in float64 that are no larger than a block."""
    program, values = objective.compile().program(*wanted), sized(objective, **arrays)
    return program.kernel(*map(values.__getitem__, program.keys))


def weighted_gram(X: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return evaluate(models.weighted_squares(), "hessian", X=X, c=weights)[0]
