"""Least squares and ridge regression."""

from __future__ import annotations

from functools import cache, partial
from math import sqrt
from typing import Any

import numpy as np

from derive import Objective, models
from derive.codegen.blocks import fold
from numeric.estimators import inputs
from numeric.estimators.base import Regressor
from numeric.estimators.regression import Regression
from numeric.estimators.summary import LinearSummary, inference
from numeric.solvers import DesignMatrix, LinearFit
from numeric.solvers.linear.design import Scorer, middle, reciprocal_power_of_two, shifted
from numeric.solvers.linear.features import extremes
from numeric.solvers.settings import DESCENTS

_SAFE_TO_SQUARE = 1e-100, 1e100
_BLOCK = 1 << 16  # entries of y that are copied at a time


class LinearRegression(Regression, Regressor):
    """Minimises the sum of squared errors plus `ridge` × ‖coef_‖², over all monomials up to `degree`.

    `solver` is auto, normal, newton, gd, sgd, minibatch or adagrad. The keyword parameters steer the
    iterative ones as they do `minimize`. `start` is in the user's units, the intercept first. Columns are
    scaled internally, unless `scale` is False, or is "auto" and `learning_rate` is given.
    """

    SOLVERS = ("auto", "normal", "newton", *DESCENTS)

    def _fit(self, design: DesignMatrix, y: Any, weights: np.ndarray | None) -> None:
        weighted, first = weights is not None, design.terms.first
        low, high = extremes(y, ())
        largest = max(-low[0], high[0])
        unit = 1 if _SAFE_TO_SQUARE[0] < largest < _SAFE_TO_SQUARE[1] else reciprocal_power_of_two(largest)
        arrays, scaled = {"X": design, "y": y, "c": weights}, y if unit == 1 else y * unit
        objective, *measures = _objectives(self._solved_penalty, weighted)
        fit = self._solve(objective, arrays | {"y": scaled}, "normal", measures=measures)
        rows = self.total_weight_ or design.data.rows
        # The log-likelihood is -n × MSE / 2σ², and its Hessian's inverse is the covariance.
        per_sigma = self._standard_errors(fit) * sqrt(2 / rows)
        if self.solver_ == "normal":
            self._keep(fit)
            self.history_, self.n_iter_ = (), 1
            if unit != 1:
                self._weights = self._weights / unit
                self._scorer = Scorer(fit.scorer.design, fit.scorer.weights / unit)
        else:
            objective = models.least_squares(self._solved_penalty, self.solver_ in DESCENTS, weighted)
            self._keep(fit := self._solve(objective, arrays, self.solver_))
        self.intercept_, self.coef_ = float(self._weights[0]) if first else 0.0, self._weights[first:].copy()

        # The trace of the hat matrix: each coefficient counts for what the penalty leaves of it.
        shrunk = self.ridge * np.nansum(per_sigma[first:] ** 2) if self.ridge else 0
        self._freedom = rows - self.rank_ + float(shrunk)
        if self._freedom < 1e-9 * self.rank_:  # The fit interpolates, and what is left is rounding.
            self._freedom = 0.0
        by_row = [scaled, *[weights] * weighted]
        mse, mae = fit.measures or _misfit(fit, self._scorer.weights * unit, by_row) / rows
        self._errors = np.sqrt(mse) / unit, mae / unit, np.sqrt(_baseline(design, by_row, rows)) / unit
        self._sigma = self._errors[0] * np.sqrt(rows / self._freedom) if self._freedom > 0 else np.nan
        self._stderr = per_sigma * (self._sigma if self.converged_ else np.nan)

    @property
    def objective_(self) -> Objective:
        """The mean squared error with its penalty; halved for descent, as courses have it."""
        return models.least_squares(self._penalty, self.solver_ in DESCENTS, self._weighted)

    def objective_data(self, X: Any, y: Any, sample_weight: Any = None) -> dict[str, Any]:
        """The arrays at which `objective_` is the fitted model's on this data."""
        data = self._data(X, sample_weight)
        return data | {"y": np.asarray(inputs.target(y, len(data["X"]), numeric=True), dtype=float)}

    def summary(self, level: float = 0.95) -> LinearSummary:
        """With t statistics, and intervals at this `level`."""
        self._require_fit()
        (rmse, mae, baseline), first = self._errors, self._scorer.design.terms.first
        with np.errstate(all="ignore"):
            unexplained = float(np.square(rmse / baseline)) if baseline else np.nan
            adjustment = (self._cases - first) / self._freedom if self._freedom > 0 else np.nan
            return LinearSummary(
                rows=self._cases,
                converged=self.converged_,
                findings=tuple(self.findings_),
                terms=self.terms_,
                **inference(self._weights, self._stderr, level, self._freedom),
                r2=1 - unexplained,
                adjusted_r2=1 - unexplained * adjustment,
                mse=float(np.square(rmse)),
                mae=float(mae),
                residual_sd=float(self._sigma),
                degrees_of_freedom=self._freedom,
            )


@cache
def _objectives(penalty: models.Penalty, weighted: bool) -> tuple[Objective, ...]:
    """What is minimised, and the two errors that are reported."""
    squared = partial(models.least_squares, weighted=weighted)
    return squared(penalty), squared(), models.absolute_error(weighted)


def _misfit(fit: LinearFit, coefficients: np.ndarray, by_row: list[Any]) -> np.ndarray:
    return fold(partial(_misfit_of_block, coefficients), [fit.basis.unmixed, *by_row])[0]


def _misfit_of_block(coefficients: np.ndarray, X: Any, y: np.ndarray, weights: Any = 1) -> tuple[np.ndarray]:
    errors = np.abs(X @ coefficients - y).astype(float)
    return (np.array([np.sum(weights * errors**2), np.sum(weights * errors)]),)


def _baseline(design: DesignMatrix, by_row: list[Any], rows: float) -> float:
    """The mean squared error of the intercept alone."""
    first = design.terms.first
    shift = middle(design.data.sample_of(by_row[0])[:, None]) if first else np.zeros(1)
    total, squares = fold(partial(_moments_of_block, shift), by_row, length=_BLOCK)
    return max(squares / rows - first * (total / rows) ** 2, 0)


def _moments_of_block(shift: np.ndarray, y: np.ndarray, weights: Any = None) -> tuple[float, float]:
    deviations = shifted(y, shift)
    weighted = deviations if weights is None else weights * deviations
    return weighted.sum(), weighted.dot(deviations)
