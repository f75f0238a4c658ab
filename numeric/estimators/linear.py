"""Least squares and ridge regression."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import linalg

from derive import Objective, models
from numeric.estimators import generated, inputs, least_squares
from numeric.estimators.basis import Basis
from numeric.estimators.regression import Regression
from numeric.estimators.summary import LinearSummary, inference
from numeric.solvers.settings import DESCENTS


class LinearRegression(Regression):
    """Minimises the sum of squared errors plus `ridge` × ‖coef_‖², over all monomials up to `degree`.

    `solver` is auto, normal, newton, gd, sgd, minibatch or adagrad. The keyword parameters steer the
    iterative ones as they do `minimize`. `start` is in the user's units, the intercept first. Columns are
    scaled internally, unless `scale` is False, or is "auto" and `learning_rate` is given.
    """

    SOLVERS = ("auto", "normal", "newton", *DESCENTS)

    def _fit(self, basis: Basis, y: Any) -> None:
        fit = least_squares.solve(basis, y)
        basis, rows, first = fit.basis, basis.data.rows, basis.design.terms.first
        self.findings_ = basis.findings()
        if self.solver_ != "normal":
            fit = self._iterate(fit, np.asarray(y, dtype=float))
        weights = self._keep(basis, fit.working, fit.user)
        self.intercept_, self.coef_ = float(weights[:first].sum()), weights[first:].copy()
        # The trace of the hat matrix: each coefficient counts for what the penalty leaves of it.
        shrunk = basis.ridge * np.sum((basis.arrays["P"] @ fit.root) ** 2) if basis.ridge else 0
        self._freedom = rows - basis.size + float(shrunk)
        if self._freedom < 1e-9 * basis.size:  # The fit interpolates, and what is left is rounding.
            self._freedom = 0.0
        self._sigma = fit.rmse * np.sqrt(rows / self._freedom) if self._freedom > 0 else np.nan
        self._stderr = basis.standard_errors(fit.root) * (self._sigma if self.converged_ else np.nan)
        self._errors = fit.rmse, fit.mae, fit.baseline

    def _iterate(self, fit: least_squares.Solution, y: np.ndarray) -> least_squares.Solution:
        basis = fit.basis
        objective = models.least_squares(generated.penalty(basis.arrays), self.solver_ in DESCENTS)
        working = self._descend(objective, basis, fit.root, y=y)
        arrays = {"X": basis.unmixed, "y": y, "w": working}
        _, mse, mae = generated.run(generated.misfit(None), arrays)
        return replace(fit, working=working, user=basis.design.change @ working, rmse=mse**0.5, mae=mae)

    def predict(self, X: Any) -> Any:
        return self._by_rows(X)

    def score(self, X: Any, y: Any) -> float:
        """R² about the mean of y."""
        predicted = self.predict(X)
        y = inputs.target(y, len(predicted), numeric=True).astype(float)
        inputs.extremes(y, ())
        left, total = (float(linalg.norm(np.asarray(e))) for e in (y - predicted, y - y.mean()))
        return 1 - (left / total) ** 2 if total else float(not left)

    @property
    def objective_(self) -> Objective:
        """The mean squared error with its penalty; halved for descent, as courses have it."""
        return models.least_squares(self._penalty, self.solver_ in DESCENTS)

    def objective_data(self, X: Any, y: Any) -> dict[str, Any]:
        """The arrays at which `objective_` is the fitted model's on this data."""
        data = self._data(X)
        return data | {"y": np.asarray(inputs.target(y, len(data["X"]), numeric=True), dtype=float)}

    def summary(self, level: float = 0.95) -> LinearSummary:
        """With t statistics, and intervals at this `level`."""
        self._require_fit()
        (rmse, mae, baseline), first = self._errors, self._scorer.design.terms.first
        with np.errstate(all="ignore"):
            unexplained = float(np.square(rmse / baseline)) if baseline else np.nan
            adjustment = (self.n_rows_ - first) / self._freedom if self._freedom > 0 else np.nan
            return LinearSummary(
                rows=self.n_rows_,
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
