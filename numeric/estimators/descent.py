"""Hands a model to the general solvers, in scaled coordinates or in the user's own."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import linalg, sparse

from derive import Objective
from derive.errors import InputError
from derive.message import Message
from numeric.estimators.basis import Basis, gram
from numeric.estimators.inputs import numbers
from numeric.findings import FindingWarning
from numeric.solvers import Record, Result, minimize

MOST_CONDITION = 30  # of standardised columns, above which they are decorrelated too

_PASSED_ON = ("learning_rate", "decay", "batch_size", "simultaneous", "tol", "loss_below", "max_iter")


def solve(optimise: Callable[..., Result], model: Any, method: str, *problem: Any) -> Result:
    """With the model's settings. Its findings become the model's, which raises them once."""
    settings = {name: getattr(model, name, None) for name in _PASSED_ON if hasattr(model, name)}
    with warnings.catch_warnings(action="ignore", category=FindingWarning):
        return optimise(*problem, method=method, seed=model.random_state, scale=False, **settings)


def scaling(model: Any) -> bool | str:
    """A rate that is set by hand refers to the user's own columns, unless `scale` says otherwise."""
    return model.scale if model.scale != "auto" or model.learning_rate is None else False


def descend(
    model: Any, method: str, objective: Objective, basis: Basis, root: np.ndarray, target: dict[str, Any]
) -> tuple[Result, np.ndarray]:
    """The run, with its history in the user's units, and the working coefficients at which it ended.

    `root` makes the basis orthonormal, and `target` holds y, or Y for a matrix of coefficients.
    """
    change = basis.design.to_user.hi
    frame = _coordinates(basis, root, scaling(model))
    arrays = {
        **frame.arrays,
        "X": np.ascontiguousarray(replace(frame.design, mix=frame.mix)(np.asarray(basis.data.X))),
    }
    if sparse.issparse(arrays.get("P")):
        arrays["P"] = arrays["P"].toarray()
    (variable,) = objective.wrt
    shape = (len(change), *next(iter(target.values())).shape[1:])
    start = np.linalg.lstsq(frame.user(np.eye(frame.size)), starting_point(model, shape), rcond=0)[0]
    result = solve(minimize, model, method, objective, {**arrays, **target}, {variable: start})
    end = result.solution[variable]
    same = frame.design is basis.design
    working = frame.working(end) if same else linalg.solve_triangular(change, end, check_finite=False)
    return replace(result, history=in_user_units(result.history, frame.user)), working


def starting_point(model: Any, shape: tuple[int, ...]) -> np.ndarray:
    """`start` has the intercept first, and a row for each class if there are more than two."""
    if model.start is None:
        return np.zeros(shape)
    start = numbers(model.start, "start").astype(float)
    if start.size != np.prod(shape) or not np.isfinite(start).all():
        raise InputError(Message("fits.start", shape=str(shape[::-1])))
    return start.reshape(shape[::-1]).T


def in_user_units(history: Any, convert: Callable[[np.ndarray], np.ndarray]) -> tuple[Record, ...]:
    def converted(parameters: Any) -> Any:
        return parameters and {name: convert(value) for name, value in parameters.items()}

    return tuple(
        Record(r.iteration, r.value, r.gradient_norm, r.rate, converted(r.parameters)) for r in history
    )


def _coordinates(basis: Basis, root: np.ndarray, scale: bool | str) -> Basis:
    if not scale:
        return Basis(basis.data, basis.design.plain(basis.design.terms), basis.ridge)
    rows, first = basis.data.rows, basis.design.terms.first
    select = np.eye(basis.design.width)[:, basis.kept]
    (moments,) = gram(replace(basis, mix=select).arrays)
    centre = np.eye(len(moments))
    centre[:first, 1:] = -moments[:first, 1:] / rows
    moments = centre.T @ moments @ centre
    spreads = np.sqrt(moments.diagonal() / rows)
    if scale == "auto" and not np.linalg.cond(moments / np.outer(spreads, spreads)) <= MOST_CONDITION:
        return basis.mixed(root * np.sqrt(rows))
    return replace(basis, mix=select @ centre / spreads)
