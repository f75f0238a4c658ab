"""Logistic regression, and softmax regression for more than two classes."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from derive import Objective, models
from derive.codegen.blocks import fold
from derive.errors import InputError
from derive.message import Message
from numeric.estimators import generated, inputs, likelihood, rank, separation
from numeric.estimators.base import Classifier, confusion
from numeric.estimators.basis import Basis, gram, survey
from numeric.estimators.dependencies import some
from numeric.estimators.descent import in_user_units, scaling, starting_point
from numeric.estimators.likelihood import Ascent, Likelihood, newton
from numeric.estimators.regression import Regression
from numeric.estimators.summary import LogisticSummary, inference
from numeric.estimators.terms import MOST_TERMS
from numeric.findings import Finding
from numeric.solvers.settings import DESCENTS

_PATIENCE, _MOST_STEPS = 14, 200  # Newton's steps before separation is looked for, and in all
_MOST_RANGE = 1e13  # of a column's farthest value over its typical one
_CERTAIN = 50  # the least log-odds given to a separated row, whose probability is then 1 in float64


class LogisticRegression(Regression, Classifier):
    """Maximises the log-likelihood less `ridge` × ‖coef_‖²/2. The last class in sort order is positive.

    `solver` is auto, newton, gd, sgd, minibatch or adagrad. The other parameters are `LinearRegression`'s.
    """

    SOLVERS = ("auto", "newton", *DESCENTS)

    def _fit(self, basis: Basis, y: Any) -> None:
        self.classes_, codes = inputs.labels(y)
        classes, first = len(self.classes_), basis.design.terms.first
        if (basis.size - first) * (classes - 1) > MOST_TERMS:
            raise InputError(
                Message("fits.many-coefficients", terms=basis.size, classes=classes, most=MOST_TERMS)
            )
        basis, root, (moments,) = survey(basis)
        self.findings_ = basis.findings()
        basis, model, state = self._maximise(basis, Likelihood(basis.arrays, codes, classes, moments, root))
        working = basis.working(model.weights(state.theta))
        if self._descends_by_hand or (self.solver_ in DESCENTS and self.converged_):
            working = self._iterate(basis, model)
        weights = np.atleast_2d(self._keep(basis, working).T)
        self.intercept_, self.coef_ = weights[:, :first].sum(axis=1), weights[:, first:].copy()
        separated = any(finding.kind == "separation" for finding in self.findings_)
        if separated:  # More iterations would not help.
            self.findings_ = [finding for finding in self.findings_ if finding.kind != "not-converged"]
        trusted = self.converged_ or (state.converged and separated and self.solver_ == "newton")
        self._stderr = _standard_errors(basis, model, state) * (1 if trusted else np.nan)
        self._loglik, self._confusion = self._assess(basis, codes)

    @property
    def _descends_by_hand(self) -> bool:
        settings = (self.learning_rate, self.max_iter, self.loss_below)
        return self.solver_ in DESCENTS and settings != (None, None, None)

    def _maximise(self, basis: Basis, model: Likelihood) -> tuple[Basis, Likelihood, Ascent]:
        """Newton's method, which also decides whether there is a maximum, whatever the solver."""
        own = self.solver_ == "newton"
        limit = self.max_iter if own and self.max_iter is not None else _MOST_STEPS
        tolerance = self.tol if own and self.tol is not None else likelihood.TOLERANCE
        state, found = self._start(basis, model), None
        for steps in (min(_PATIENCE, limit), limit):
            if not state.converged:
                state = newton(model, state, steps, tolerance)
            if self.start is not None and len(state.history) <= steps and not state.converged:
                # So far out that every probability is 0 or 1, there is no curvature to steer by.
                state = newton(model, Ascent(0 * state.theta), steps, tolerance)
            if not state.bounded:
                hint = state.step if steps < limit else None
                if found := separation.find(basis, model.codes, state.theta, hint):
                    break
        self.history_, self.n_iter_ = in_user_units(state.history, basis.user), len(state.history)
        self.converged_ = state.converged and not found
        if found:
            self.findings_.append(found.finding(basis, self.classes_, not self._descends_by_hand))
            return _limit(basis, model, found)
        if self.n_iter_ > _PATIENCE and (columns := _swamped(basis, state)):
            self.converged_ = False
            message = Message("fits.swamped", columns=some(columns), ratio=_MOST_RANGE)
            self.findings_.append(Finding("not-converged", columns, message))
        elif own and not state.converged:
            self.n_iter_ -= 1
            message = Message("fits.not-converged", iterations=self.n_iter_)
            self.findings_.append(Finding("not-converged", (), message))
        return basis, model, state

    def _start(self, basis: Basis, model: Likelihood) -> Ascent:
        zero = np.zeros((model.classes - 1, basis.size))
        if self.start is None or self.solver_ != "newton":
            return likelihood.warm_start(model, zero)
        start = starting_point(self, (basis.design.width, 1 if model.classes == 2 else model.classes))
        start = start if model.classes == 2 else start[:, 1:] - start[:, :1]
        return Ascent(np.linalg.lstsq(basis.user(np.eye(basis.size)), start, rcond=0)[0].T)

    def _iterate(self, basis: Basis, model: Likelihood) -> np.ndarray:
        codes, bounded = np.asarray(model.codes), self.converged_
        target = {"y": 1.0 * codes} if model.classes == 2 else {"Y": inputs.one_hot(model.classes, codes)}
        penalty = generated.penalty(basis.arrays)
        # A step off the gradient moves all classes together, and a weak penalty is slow to undo it.
        if (
            penalty
            and model.classes > 2
            and scaling(self)
            and (self.solver_ == "adagrad" or not self.simultaneous)
        ):
            penalty = "centred"
        objective = likelihood.objective(model.classes, penalty, loss=True)
        working = self._descend(objective, basis, model.root, **target)
        self.converged_ &= bounded
        return working if model.classes == 2 else working - working.mean(axis=1, keepdims=True)

    def _assess(self, basis: Basis, codes: Any) -> tuple[float, np.ndarray]:
        function = partial(_assess_block, len(self.classes_), self._scorer.weights)
        loglik, counts = fold(function, [basis.unmixed, codes])
        return float(loglik), counts

    @property
    def objective_(self) -> Objective:
        """The log-likelihood less its penalty; for descent the mean loss, which is that over -n."""
        return likelihood.objective(len(self.classes_), self._penalty, self.solver_ in DESCENTS)

    def objective_data(self, X: Any, y: Any) -> dict[str, Any]:
        """The arrays at which `objective_` is the fitted model's on this data."""
        data, classes = self._data(X), len(self.classes_)
        codes = self._codes(y, len(data["X"]))
        return data | ({"y": 1.0 * codes} if classes == 2 else {"Y": inputs.one_hot(classes, codes)})

    def summary(self, level: float = 0.95) -> LogisticSummary:
        """With z statistics, and intervals at this `level`."""
        self._require_fit()
        counts = self._confusion.sum(axis=1)
        shares = counts / counts.sum() if self._scorer.design.terms.first else 1 / len(counts)
        return LogisticSummary(
            rows=self.n_rows_,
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


def _assess_block(classes: int, weights: np.ndarray, X: np.ndarray, codes: np.ndarray) -> tuple[Any, ...]:
    """The likelihood is taken at the scores less those of each row's own class, so that nothing cancels."""
    scores = X @ weights
    if classes == 2:
        arrays = {"X": (scores * (1 - 2 * codes))[:, None], "w": np.ones(1), "y": np.zeros(len(X))}
        (loglik,) = generated.evaluate(models.logistic(), "value", **arrays)
    else:
        behind = scores - np.take_along_axis(scores, codes[:, None], axis=1)
        (loglik,) = generated.evaluate(
            models.softmax_of_scores(), "value", Z=behind, Y=inputs.one_hot(classes, codes)
        )
    return loglik, confusion(classes, scores, codes)


def _swamped(basis: Basis, state: Ascent) -> tuple[str, ...]:
    """Terms in which only far outliers tell two classes apart: their rounding outweighs the other rows."""
    typical = basis.typical_sizes()
    weights = np.sort(np.insert(basis.working(state.theta.T), 0, 0, axis=1), axis=1)
    pinned = np.diff(weights, axis=1).min(axis=1) * typical < 2 * _CERTAIN / _MOST_RANGE
    pinned |= not state.converged
    if not pinned.any():
        return ()
    low, high = fold(inputs.ends, [basis.design.of(basis.data.X)], [np.minimum, np.maximum])
    far = np.maximum(-low, high) > _MOST_RANGE * typical
    return tuple(basis.design.terms.names[j] for j in np.flatnonzero(far & pinned))


def _limit(basis: Basis, model: Likelihood, found: separation.Separation) -> tuple[Basis, Likelihood, Ascent]:
    """Far out along the separating direction, with the rest of the coefficients at their finite limits."""
    basis = basis.mixed(model.root)
    model = replace(model, arrays=basis.arrays, gram=gram(basis.arrays)[0], root=np.eye(basis.size))
    far = _CERTAIN * np.linalg.solve(basis.working(model.root)[basis.kept], found.direction.T[basis.kept]).T
    state = newton(model, Ascent(far), _MOST_STEPS, 1e-12, limiting=True)
    return basis, model, state


def _standard_errors(basis: Basis, model: Likelihood, state: Ascent) -> np.ndarray:
    """A row for each row of `coef_`, the intercept first. What a flat direction moves has none."""

    def by_class(matrix: np.ndarray) -> np.ndarray:
        parts = matrix.reshape(model.classes - 1, basis.size, -1)
        return parts if model.classes == 2 else np.tensordot(model.contrasts.T, parts, 1)

    errors = np.array([basis.standard_errors(part) for part in by_class(state.root)])
    if state.flat is not None and state.flat.size:
        moved = np.array([rank.norms(basis.user(part), 1) for part in by_class(state.flat)])
        errors[moved > 1e-6 * rank.norms(basis.user(model.root), 1)] = np.nan
    return errors[0] if model.classes == 2 else errors
