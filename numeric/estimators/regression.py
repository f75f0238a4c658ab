"""What linear and logistic regression share: their parameters, and the call of the solver."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from derive import Objective, models
from numeric.estimators import inputs
from numeric.estimators.base import Estimator
from numeric.solvers import DesignMatrix, LinearFit, Settings, solve
from numeric.solvers.settings import METHODS

_UNSTEERED = {method: Settings(method, progress=False) for method in METHODS}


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
    random_state: Any = 0
    start: Any = None
    scale: bool | str = "auto"

    def _solve(
        self, objective: Objective, arrays: dict[str, Any], method: str, sign: int = 1, **options: Any
    ) -> LinearFit:
        """With this model's settings and start, if `method` is its solver. Spare `arrays` are left out."""
        design: DesignMatrix = arrays["X"]
        if self.ridge:
            arrays = arrays | {
                "lam": float(self.ridge),
                "s": _penalised(len(design.terms), design.terms.first),
            }
        settings, start = _UNSTEERED[method], None
        if method == self.solver_ != "normal":
            shape = (len(design.terms), *(arrays["Y"].shape[1:] if "Y" in objective.shapes else ()))
            settings, start = self._settings(method), None if self.start is None else self._start(shape)
        used = {name: array for name, array in arrays.items() if name in objective.shapes}
        fit = solve(objective, used, start, sign, settings, **options)
        assert isinstance(fit, LinearFit)
        return fit

    def _keep(self, fit: LinearFit) -> None:
        result = fit.result
        self.converged_, self.findings_ = result.converged, list(result.findings)
        self.history_, self.n_iter_ = result.history, result.iterations or int(result.converged)
        (self._weights,) = result.solution.values()
        self._scorer, self._ridge, self.rank_ = fit.scorer, float(self.ridge), fit.basis.size

    def _standard_errors(self, fit: LinearFit) -> np.ndarray:
        """From the inverse Hessian, with the intercept first."""
        (errors,) = (fit.result.solution if fit.root is None else fit.standard_errors(fit.root)).values()
        return errors * np.nan if fit.root is None else errors

    @property
    def _solved_penalty(self) -> models.Penalty:
        return "masked" if self.ridge else None

    @property
    def _penalty(self) -> models.Penalty:
        self._require_fit()
        return "textbook" if self._ridge else None

    def _data(self, X: Any, sample_weight: Any) -> dict[str, Any]:
        """The design matrix, the coefficients, the penalty and the weights, as `objective_` names them."""
        data = {"X": self.design_matrix(X), "w" if self._weights.ndim == 1 else "W": self._weights.copy()}
        if self._ridge:
            data |= {
                "lam": self._ridge,
                "D": np.diag(_penalised(len(self.terms_), self._scorer.design.terms.first)),
            }
        if self._weighted:
            weights = inputs.weights(sample_weight, len(data["X"]))
            data["c"] = np.ones(len(data["X"])) if weights is None else weights
        return data


def _penalised(terms: int, first: int) -> np.ndarray:
    return 1.0 * (np.arange(terms) >= first)
