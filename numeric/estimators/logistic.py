"""Logistic regression, and softmax regression for more than two classes."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from derive import Objective, models
from derive.codegen.blocks import Mapped, fold
from derive.errors import InputError
from derive.message import Message
from numeric.estimators import generated, inputs
from numeric.estimators.base import Classifier, confusion
from numeric.estimators.regression import Regression
from numeric.estimators.summary import LogisticSummary, inference
from numeric.findings import Finding
from numeric.solvers import DesignMatrix
from numeric.solvers.linear.terms import MOST_TERMS
from numeric.solvers.settings import DESCENTS


class LogisticRegression(Regression, Classifier):
    """Maximises the log-likelihood less `ridge` × ‖coef_‖²/2. The last class in sort order is positive.

    `solver` is auto, newton, gd, sgd, minibatch or adagrad. The other parameters are `LinearRegression`'s.
    """

    SOLVERS = ("auto", "newton", *DESCENTS)

    def _fit(self, design: DesignMatrix, y: Any, weights: np.ndarray | None) -> None:
        self.classes_, codes = inputs.labels(y)
        classes, terms, first = len(self.classes_), len(design.terms), design.terms.first
        if (terms - first) * (classes - 1) > MOST_TERMS:
            raise InputError(Message("fits.many-coefficients", terms=terms, classes=classes, most=MOST_TERMS))
        marks = Mapped(partial(inputs.one_hot, classes), codes, (classes,))
        arrays = {"X": replace(design, classes=self.classes_), "y": codes, "Y": marks, "c": weights}
        # Newton's method decides whether there is a maximum, whatever the solver.
        fit = self._solve(self._objective(self._solved_penalty, loss=False), arrays, "newton", -1)
        self._keep(fit)
        errors, separated = self._standard_errors(fit), any(f.kind == "separation" for f in self.findings_)
        by_hand = (self.learning_rate, self.max_iter, self.loss_below) != (None, None, None)
        if self.solver_ in DESCENTS and (by_hand or self.converged_):
            found, bounded = self.findings_, self.converged_
            self._keep(
                fit := self._solve(self._objective(self._solved_penalty, loss=True), arrays, self.solver_)
            )
            if classes > 2:
                self._weights -= self._weights.mean(axis=1, keepdims=True)
                self._scorer.weights[:] -= self._scorer.weights.mean(axis=1, keepdims=True)
            # More iterations would not help separated classes.
            more = [
                f for f in self.findings_ if f not in found and not (separated and f.kind == "not-converged")
            ]
            self.findings_, self.converged_ = [*map(_as_descended, found), *more], self.converged_ and bounded
        self._stderr = errors.T * (1 if self.converged_ or self.solver_ == "newton" else np.nan)
        rows = np.atleast_2d(self._weights.T)
        self.intercept_, self.coef_ = rows[:, :first].sum(axis=1), rows[:, first:].copy()
        function = partial(_assess_block, classes, self._scorer.weights)
        loglik, self._confusion = fold(function, [fit.basis.unmixed, codes, *[weights] * self._weighted])
        self._loglik = float(loglik)

    def _objective(self, penalty: models.Penalty, loss: bool) -> Objective:
        return (models.logistic if len(self.classes_) == 2 else models.softmax)(penalty, loss, self._weighted)

    @property
    def objective_(self) -> Objective:
        """The log-likelihood less its penalty; for descent the mean loss, which is that over -n."""
        return self._objective(self._penalty, self.solver_ in DESCENTS)

    def objective_data(self, X: Any, y: Any, sample_weight: Any = None) -> dict[str, Any]:
        """The arrays at which `objective_` is the fitted model's on this data."""
        data, classes = self._data(X, sample_weight), len(self.classes_)
        codes = self._codes(y, len(data["X"]))
        return data | ({"y": 1.0 * codes} if classes == 2 else {"Y": inputs.one_hot(classes, codes)})

    def summary(self, level: float = 0.95) -> LogisticSummary:
        """With z statistics, and intervals at this `level`."""
        self._require_fit()
        counts = self._confusion.sum(axis=1)
        shares = counts / counts.sum() if self._scorer.design.terms.first else 1 / len(counts)
        return LogisticSummary(
            rows=self._cases,
            converged=self.converged_,
            findings=tuple(self.findings_),
            terms=self.terms_,
            **inference(self._weights.T, self._stderr, level),
            classes=tuple(self.classes_.tolist()),
            confusion=self._confusion.copy(),
            loglik=self._loglik,
            null_loglik=float(np.sum(counts * np.log(shares))),
            aic=2 * (self.rank_ * (len(counts) - 1) - self._loglik),
        )


def _as_descended(finding: Finding) -> Finding:
    """Descent does not take a separated fit to its limit."""
    if finding.kind != "separation":
        return finding
    facts = finding.message.arguments | {"fit": Message("fits.descent-fit")}
    return replace(finding, message=Message(finding.message.key, **facts))


def _assess_block(
    classes: int, coefficients: np.ndarray, X: Any, codes: np.ndarray, weights: np.ndarray | None = None
) -> tuple[Any, ...]:
    """The likelihood is taken at the scores less those of each row's own class, so that nothing cancels."""
    scores, weighted = np.asarray(X @ coefficients, dtype=float), weights is not None
    if classes == 2:
        model = models.logistic(weighted=weighted)
        arrays = {"X": np.where(codes, -scores, scores)[:, None], "w": np.ones(1), "y": np.zeros(len(scores))}
    else:
        model, behind = (
            models.softmax(weighted=weighted),
            scores - np.take_along_axis(scores, codes[:, None], axis=1),
        )
        arrays = {"X": behind, "W": np.eye(classes), "Y": inputs.one_hot(classes, codes)}
    (loglik,) = generated.on_block(model, "value", **arrays, c=weights)
    return loglik, confusion(classes, scores, codes, weights)
