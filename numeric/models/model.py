"""Any objective as an estimator."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np

from derive import Objective
from derive.codegen.blocks import is_dask
from derive.codegen.program import Program
from derive.errors import InputError
from derive.message import Message
from numeric.estimators import inputs
from numeric.estimators.base import Regressor
from numeric.estimators.frames import Coding
from numeric.estimators.summary import ModelSummary, inference
from numeric.models import checks
from numeric.models.errors import standard_errors
from numeric.models.fitting import Data, Fitting, Outcome
from numeric.models.named import BINARY
from numeric.models.statement import TARGET, Form, Statement, form_of
from numeric.solvers import DesignMatrix, LinearFit, Settings
from numeric.solvers.settings import METHODS


class Model(Regressor):
    """`objective` is a model's name, or an objective in the design matrix X, the target y and the weights w.

    `predict` is the formula of a prediction, by default X*w. `parameters` are fitted beside w, and `values`
    gives the other numbers by name. An objective is maximised or minimised, whichever has an optimum, unless
    `maximize` says. With `likelihood` it is taken for a log-likelihood, or for minus one.

    The terms are all monomials up to `degree`, and `ridge` penalises by ridge × ‖coef_‖²/2. `start` gives
    variables by name. The other parameters steer the solver as they do `minimize`.
    """

    SOLVERS = METHODS
    _coding: Coding | None = None
    sample_columns_: dict[str, Any]  # the offset and the data of the rows in `sample_`

    def __init__(
        self,
        objective: Any,
        predict: Any = None,
        parameters: Sequence[str] = (),
        values: Mapping[str, Any] | None = None,
        *,
        maximize: bool | None = None,
        likelihood: bool = False,
        degree: int = 1,
        fit_intercept: bool = True,
        ridge: float = 0.0,
        solver: str = "auto",
        learning_rate: float | None = None,
        tol: float | None = None,
        max_iter: int | None = None,
        random_state: Any = 0,
        start: Mapping[str, Any] | None = None,
    ) -> None:
        self.objective, self._formula, self.parameters, self.values = objective, predict, parameters, values
        self.maximize, self.likelihood = maximize, likelihood
        self.degree, self.fit_intercept, self.ridge = degree, fit_intercept, ridge
        self.solver, self.learning_rate, self.tol, self.max_iter = solver, learning_rate, tol, max_iter
        self.random_state, self.start = random_state, start

    # The parameter `predict` has the name of a method, so it is kept under another.
    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return super().get_params() | {"predict": self._formula}

    def set_params(self, **parameters: Any) -> Self:
        self._formula = parameters.pop("predict", self._formula)
        return super().set_params(**parameters)

    def fit(  # type: ignore[override]
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        offset: Any = None,
        *,
        data: Mapping[str, Any] | None = None,
        names: Sequence[str] | None = None,
        indicators: Iterable[Any] = (),
    ) -> Self:
        """A weight counts repeats of its row, and `offset` is added to X*w.

        `data` has any further columns that the objective names. A data frame's categories become indicators.
        """
        coding = Coding.of(X, self.fit_intercept)
        if coding:
            X, indicators = coding(X), [*indicators, *coding.indicators]
        by_row = {_key(name): column for name, column in checks.by_name(data, "data").items()}
        self._fit_rows(X, y, names, indicators, sample_weight, offset=offset, **by_row)
        self._coding = coding
        if coding:
            self.n_features_in_ = len(coding.columns)
            self.feature_names_in_ = np.array(list(map(str, coding.columns)), dtype=object)
        return self

    def _method(self) -> str:
        return Settings(self.solver).method

    def _fit(self, design: DesignMatrix, y: Any, weights: Any, offset: Any = None, **by_row: Any) -> None:
        columns = {key.removeprefix(_key("")): column for key, column in by_row.items()}
        statement, self._values = checks.stated(self, tuple(columns), weights is not None, offset is not None)
        checks.target(y, statement)
        if statement.named and statement.named.target is BINARY:
            design = replace(design, classes=[0, 1])
        data = self._data(design.terms, y, weights, offset, columns, self.ridge)
        fitting, start = (
            Fitting(design, data, self._settings(self.solver)),
            checks.by_name(self.start, "start"),
        )
        if statement.named:
            outcome = fitting.named(statement, start)
        else:
            outcome = fitting.typed(statement, self.maximize, start)
        # At a limit the outcome is a simpler model's, and a formula of the user's is in this one's names.
        self._predicting = statement
        self._keep(outcome, fitting)
        rows = design.data.sampled
        sampled = {name: np.asarray(column[rows]) for name, column in columns.items()}
        self.sample_columns_ = {
            "data": sampled,
            "offset": None if offset is None else np.asarray(offset[rows]),
        }

    def _keep(self, outcome: Outcome, fitting: Fitting) -> None:
        form, result, first = outcome.form, outcome.fit.result, fitting.design.terms.first
        self._statement, self._scorer, self._ridge = form.statement, outcome.scorer, self.ridge
        self._weights, self.parameters_ = result.solution[form.coefficients.name], outcome.parameters
        self.intercept_, self.coef_ = float(self._weights[:first].sum()), self._weights[first:].copy()
        self.converged_, self.findings_, self.history_ = result.converged, outcome.findings, result.history
        self.solver_, self.n_iter_, self.maximized_ = (
            result.method,
            max(result.iterations, 1),
            result.maximized,
        )
        self._value, self._loglik = result.value, np.nan
        whole = bool(form.statement.named and form.statement.named.likelihood)
        if whole and (result.converged or outcome.fit.at_limit or not outcome.limits):
            self._loglik = fitting.constant(form) + (fitting.value(outcome) if self.ridge else result.value)
        self._errors = standard_errors(outcome.fit, form, whole or self.likelihood)
        self._rank = outcome.fit.basis.size if isinstance(outcome.fit, LinearFit) else len(self._weights)

    def _data(self, terms: Any, y: Any, weights: Any, offset: Any, columns: Any, ridge: float) -> Data:
        added = {"weights": weights, "offset": offset, "ridge": np.float64(ridge)}
        return Data({**self._values, **columns, TARGET: y}, added, terms)

    @property
    def _form(self) -> Form:
        self._require_fit()
        return form_of(self._statement)

    def _read(self, given: Any) -> Any:
        self._require_fit()
        return inputs.matrix(self._coding(given)) if self._coding else super()._read(given)

    def on_indicators(self) -> Self:
        """The same fit, for arrays that have a column for each of `columns_`, as `sample_` has."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _coding=None, n_features_in_=len(self.columns_))
        vars(twin).pop("feature_names_in_", None)
        return twin

    def linear_predictor(self, X: Any, offset: Any = None) -> Any:
        """X*w, plus any offset."""
        scores = self._by_rows(X)
        return scores if offset is None else scores + inputs.by_row(offset, len(scores), "offset")

    def predict(self, X: Any, offset: Any = None, *, data: Mapping[str, Any] | None = None) -> Any:
        """The `predict` formula, or a named model's own. With no offset, it is 0."""
        scores, form = self.linear_predictor(X, offset), form_of(self._predicting)
        program, columns = form.prediction, checks.by_name(data, "data")
        known = self._values | self.parameters_ | {form.coefficients.name: self._weights}
        by_row = {form.added["scores"].name: scores}
        for name in [array.name for array in program.arrays if array.name not in known | by_row]:
            if name != form.design.name and name not in columns:
                raise InputError(Message("models.no-column", name=name))
            design = name == form.design.name
            by_row[name] = (
                self.design_matrix(X) if design else inputs.by_row(columns[name], len(scores), name)
            )
        function = partial(_predicted, program, known | {form.rows: len(scores)}, tuple(by_row))
        if is_dask(scores) and len(by_row) == 1:
            return scores.map_blocks(function, meta=np.empty(0))
        return function(*by_row.values())

    @property
    def objective_(self) -> Objective:
        """What was solved, with its weights, offset and ridge. A named likelihood lacks its constant."""
        return self._form.objective

    @property
    def symbols_(self) -> dict[str, str]:
        """What `objective_` calls the design, the coefficients, and any weights, offset and ridge."""
        form = self._form
        added = {role: s.name for role, s in form.added.items() if s.name in form.objective.shapes}
        return {"design": form.design.name, "coefficients": form.coefficients.name} | added

    @property
    def name_(self) -> str | None:
        """That of a named model."""
        self._require_fit()
        return self._predicting.objective if self._predicting.named else None

    @property
    def predicting_columns_(self) -> list[str]:
        """Those of `data` that `predict` needs."""
        return [
            name
            for name in self._form.statement.columns
            if name in form_of(self._predicting).prediction.shapes
        ]

    @property
    def values_(self) -> dict[str, Any]:
        """With a named model's defaults."""
        self._require_fit()
        return dict(self._values)

    def objective_data(
        self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None, data: Any = None
    ) -> dict[str, Any]:
        """The arrays at which `objective_` is the fitted model's on this data."""
        form, matrix = self._form, self.design_matrix(X)

        def column(given: Any, name: str, default: Any = None) -> np.ndarray:
            return np.asarray(
                inputs.by_row(default if given is None else given, len(matrix), name), dtype=float
            )

        columns = checks.by_name(data, "data")
        for name in set(form.statement.columns) - columns.keys():
            raise InputError(Message("models.no-column", name=name))
        added = column(sample_weight, "sample_weight", 1), column(offset, "offset", 0)
        columns = {name: column(given, name) for name, given in columns.items()}
        whole = self._data(self._scorer.design.terms, column(y, TARGET), *added, columns, self._ridge)
        fitted = {parameter.name: self.parameters_[parameter.name] for parameter in form.parameters}
        return whole.arrays(form, matrix) | {form.coefficients.name: self._weights.copy()} | fitted

    def summary(self, level: float = 0.95, robust: bool = False) -> ModelSummary:
        """The intercept, the terms, then the other parameters. `robust` asks for the sandwich's errors."""
        form, errors = self._form, self._errors[bool(robust)]
        fitted = {form.coefficients.name: self._weights} | self.parameters_
        stderr = [errors.values.get(name, np.full(np.shape(v), np.nan)) for name, v in fitted.items()]
        coef = np.concatenate([np.ravel(value) for value in fitted.values()])
        return ModelSummary(
            rows=self._cases,
            converged=self.converged_,
            findings=tuple(self.findings_),
            terms=(*self.terms_, *(name for p in self.parameters_ for name in self._entries(p))),
            **inference(coef, np.concatenate([np.ravel(each) for each in stderr]), level),
            stderr_kind=errors.kind,
            notes=errors.notes,
            value=self._value,
            maximized=self.maximized_,
            loglik=self._loglik,
            aic=np.nan if self._ridge else 2 * (self._rank + len(self.parameters_) - self._loglik),
        )

    def _entries(self, name: str) -> list[str]:
        shape = np.shape(self.parameters_[name])
        if shape == self._weights.shape:
            return [f"{name}[{term}]" for term in self.terms_]
        return [f"{name}{list(place) if place else ''}" for place in np.ndindex(shape)]

    def __sklearn_tags__(self) -> Any:
        tags, named = super().__sklearn_tags__(), Statement(self.objective).named
        tags.target_tags.positive_only = bool(named and named.target)
        # A link, a penalty or a loss of the user's need not suit scikit-learn's own test data.
        tags.regressor_tags.poor_score = not named or named.predict != "X*w" or "lam" in named.values
        return tags


def _key(name: str) -> str:
    """Sets a column of `data` apart from the other arguments, and is how errors name it."""
    return f"data: {name}"


def _predicted(program: Program, known: dict[Any, Any], names: tuple[str, ...], *arrays: Any) -> np.ndarray:
    return np.asarray(program.run(known | {k: np.asarray(v) for k, v in zip(names, arrays, strict=True)})[0])
