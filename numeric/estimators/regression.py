"""What linear and logistic regression share: their parameters, and a table of coefficients."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from derive import Objective, models
from numeric.estimators.base import Estimator, Scorer
from numeric.estimators.basis import Basis
from numeric.estimators.descent import descend


@dataclass(eq=False, repr=False)
class Regression(Estimator):
    solver: str = "auto"
    ridge: float = 0.0
    degree: int = 1
    fit_intercept: bool = True
    _: KW_ONLY
    learning_rate: float | None = None
    decay: bool = False
    batch_size: int | None = None
    simultaneous: bool = True
    tol: float | None = None
    loss_below: float | None = None
    max_iter: int | None = None
    random_state: int | None = 0
    start: Any = None
    scale: bool | str = "auto"

    def _descend(self, objective: Objective, basis: Basis, root: np.ndarray, **target: Any) -> np.ndarray:
        """The working coefficients at which the chosen solver ends."""
        result, working = descend(self, self.solver_, objective, basis, root, target)
        self.converged_, self.history_, self.n_iter_ = result.converged, result.history, result.iterations
        self.findings_ += result.findings
        return working

    def _keep(self, basis: Basis, working: np.ndarray, user: np.ndarray | None = None) -> np.ndarray:
        """Record the fit, and return its coefficients with the intercept first."""
        working, self._weights = basis.shorten(working, user)
        self._scorer, self._ridge = Scorer(basis.design, working), basis.ridge
        self.rank_ = basis.size
        return self._weights

    @property
    def _penalty(self) -> models.Penalty:
        self._require_fit()
        return "textbook" if self._ridge else None

    def _data(self, X: Any) -> dict[str, Any]:
        """The design matrix, the coefficients and the penalty, as `objective_` names them."""
        data = {"X": self.design_matrix(X), "w" if self._weights.ndim == 1 else "W": self._weights.copy()}
        penalised = np.arange(len(self.terms_)) >= self._scorer.design.terms.first
        return data | ({"lam": self._ridge, "D": np.diag(1.0 * penalised)} if self._ridge else {})
