"""A typed objective in X, y and w, fitted to a table like one of the standard models."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from derive import InputError, Objective
from derive.algebra.canonical import canonical
from derive.core.nodes import Apply, Hadamard, Power, walk
from derive.message import Message
from derive.notation.syntax import read, with_exp
from numeric import crosschecks
from numeric.estimators.base import Sample
from numeric.estimators.summary import Coefficients, Table, inference
from numeric.solvers import maximize, minimize
from numeric.solvers.linear.design import Design
from numeric.solvers.linear.features import SAMPLE_ROWS
from numeric.solvers.linear.terms import expand
from numeric.thinning import evenly

_SHAPES: dict[str, tuple[str, ...]] = {"X": ("n", "d"), "y": ("n",), "w": ("d",), "D": ("d", "d")}


@dataclass(frozen=True, repr=False, eq=False)
class TypedSummary(Coefficients):
    value: float
    maximised: bool

    def tables(self) -> list[Table]:
        extreme = Message("report.maximum" if self.maximised else "report.minimum")
        return [
            self._coefficients(Message("fits.coefficients"), "z"),
            self._statistics((extreme, self.value)),
        ]


def _has_margin(objective: Objective) -> bool:
    """Is y times the bare score inside a function? A row whose label is 0 then counts for nothing."""
    form = canonical(objective.problem.expression)
    inside = walk(*(node.args[0] for node in walk(form) if isinstance(node, Apply | Power)))
    return any(
        {str(arg) for arg in node.args} == {"y", "X*w"} for node in inside if isinstance(node, Hadamard)
    )


class TypedModel:
    """X is the design matrix, with a first column of ones if `fit_intercept`, and D = diag(0, 1, ..., 1).

    `parameters` are the other scalars in the text. An objective that is shown to be concave is maximised, and
    any other minimised, unless `maximise` says.
    """

    def __init__(
        self,
        text: str,
        parameters: Mapping[str, float],
        degree: int = 1,
        fit_intercept: bool = True,
        maximise: bool | None = None,
        **solving: Any,
    ) -> None:
        names = {part.token for part in with_exp(read(text)).walk() if part.kind == "name"}
        if not names >= {"X", "w"}:
            missing = " or ".join(sorted({"X", "w"} - names))
            mend = "Call the design matrix X, the target y and the coefficients w."
            raise InputError(f"The objective does not use {missing}. {mend}")
        for name in parameters.keys() - (names - _SHAPES.keys() - {"n", "d"}):
            raise InputError(f"{name} is set, but it is no parameter of the objective.")
        for name in sorted(names - {*_SHAPES, *parameters, "n", "d", "pi", "I"}):
            raise InputError(f"The objective has a parameter {name}. Give its value with --set {name}=VALUE.")
        assume = {name: "positive" for name, value in parameters.items() if value > 0}
        shapes = {name: shape for name, shape in _SHAPES.items() if name in names} | dict.fromkeys(
            parameters, ()
        )
        assume |= {"D": "positive-semidefinite"} if "D" in names else {}
        self.objective_ = Objective(text, "w", shapes, assume)
        self.maximised = self.objective_.convexity().kind == "concave" if maximise is None else maximise
        self.parameters, self.degree, self.fit_intercept, self.solving = (
            parameters,
            degree,
            fit_intercept,
            solving,
        )

    def fit(self, X: np.ndarray, y: np.ndarray, names: Sequence[str], indicators: Iterable[Any] = ()) -> Self:
        self._terms = expand(names, self.degree, self.fit_intercept, indicators)
        if _has_margin(self.objective_) and set(np.unique(y)) == {0, 1}:
            raise InputError(
                "The margin y.*(X*w) is for labels of -1 and 1, but the target holds 0 and 1. "
                "Write (2*y - 1) in place of y."
            )
        data = self._data(X, y)
        result = (maximize if self.maximised else minimize)(self.objective_, data, **self.solving)
        self.columns_, self.terms_, self.n_rows_, self.solver_ = (
            tuple(names),
            self._terms.names,
            len(X),
            result.method,
        )
        self.converged_, self.findings_, self.history_ = (
            result.converged,
            list(result.findings),
            result.history,
        )
        self._weights, self._value = result.solution["w"], result.value
        curved = result.converged and crosschecks.is_smooth(self.objective_)
        self._stderr = self._standard_errors(data) if curved else np.full(len(self.terms_), np.nan)
        rows = evenly(len(X), SAMPLE_ROWS)
        self.sample_ = Sample(X[rows], y[rows])
        return self

    def _data(self, X: np.ndarray, y: np.ndarray) -> dict[str, Any]:
        spared = np.diag(1.0 * (np.arange(len(self._terms)) >= self._terms.first))
        arrays = {"X": Design.plain(self._terms)(X), "y": y, "D": spared, **self.parameters}
        return {name: array for name, array in arrays.items() if name in self.objective_.shapes}

    def _standard_errors(self, data: Mapping[str, Any]) -> np.ndarray:
        """From the inverse Hessian, as for a log-likelihood. A coefficient on a flat direction has none."""
        hessian = self.objective_.compile().hessian(**data, w=self._weights) * (-1 if self.maximised else 1)
        sizes = np.sqrt(np.where(hessian.diagonal() > 0, hessian.diagonal(), 1))
        values, vectors = np.linalg.eigh(hessian / np.outer(sizes, sizes))
        flat = values <= 1e-13 * max(values[-1], 1)
        errors = np.sqrt(vectors[:, ~flat] ** 2 @ (1 / values[~flat])) / sizes
        return np.where((np.abs(vectors[:, flat]) > 1e-6).any(axis=1), np.nan, errors)

    def objective_data(self, X: np.ndarray, y: np.ndarray) -> dict[str, Any]:
        return self._data(X, y) | {"w": self._weights}

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return Design.plain(self._terms)(X) @ self._weights

    def summary(self, level: float = 0.95) -> TypedSummary:
        return TypedSummary(
            rows=self.n_rows_,
            converged=self.converged_,
            findings=tuple(self.findings_),
            terms=self.terms_,
            **inference(self._weights, self._stderr, level),
            value=self._value,
            maximised=self.maximised,
        )
