"""The log-likelihood of a classifier in a basis, and Newton's method with a proof that a maximum exists."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from derive import Objective, models
from derive.codegen.blocks import Mapped, fold
from numeric.estimators import generated, rank
from numeric.estimators.basis import Arrays, gram
from numeric.estimators.inputs import one_hot
from numeric.solvers import Record
from numeric.solvers.run import MOST_PARAMETERS

TOLERANCE = 1e-8  # on the scores' relative change. The step that passes it is taken, which squares the error.
_RESOLVED = 1e-11  # the least curvature, relative to the Gram matrix, that rounding leaves meaningful
_COSTLY = 150  # parameters, from which a Hessian costs many gradients
_PACE = 3  # steps
_THINNING, _ROWS_PER_PARAMETER = 16, 40


def objective(classes: int, penalty: models.Penalty, loss: bool = False) -> Objective:
    return (models.logistic if classes == 2 else models.softmax)(penalty, loss)


def target(codes: Any, classes: int) -> Arrays:
    return {"y": codes} if classes == 2 else {"Y": Mapped(partial(one_hot, classes), codes, (classes,))}


@dataclass(frozen=True)
class Likelihood:
    """θ has a row for each class but the first: its coefficients less those of the first.

    `gram` is that of the basis whose `arrays` these are, and `root` its inverse root.
    """

    arrays: Arrays
    codes: Any
    classes: int
    gram: np.ndarray
    root: np.ndarray

    @cached_property
    def contrasts(self) -> np.ndarray:
        """θ' times this gives coefficients that sum to zero over the classes."""
        return np.ones(1) if self.classes == 2 else np.eye(self.classes)[1:] - 1 / self.classes

    def weights(self, theta: np.ndarray) -> np.ndarray:
        return theta.T @ self.contrasts

    def size(self, theta: np.ndarray) -> float:
        """The Euclidean norm of all the rows' scores."""
        return float(np.sqrt(abs(np.vdot(theta @ self.gram, theta))))

    def gradient(self, theta: np.ndarray) -> np.ndarray:
        (gradient,) = self._run(theta, "gradient")
        return gradient[None] if self.classes == 2 else self.contrasts @ gradient.T

    def evaluate(self, theta: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """The value, the gradient and the Hessian negated, in one pass if there are two classes."""
        if self.classes == 2:
            value, gradient, hessian = self._run(theta, "value", "gradient", "hessian")
            return value, gradient[None], -hessian
        value, gradient = self._run(theta, "value", "gradient")
        return value, self.contrasts @ gradient.T, self._information(self.weights(theta))

    def _run(self, theta: np.ndarray, *wanted: str) -> tuple[Any, ...]:
        model = objective(self.classes, generated.penalty(self.arrays))
        arrays = {**self.arrays, **target(self.codes, self.classes), model.wrt[0]: self.weights(theta)}
        return generated.evaluate(model, *wanted, **arrays)

    def _information(self, weights: np.ndarray) -> np.ndarray:
        (information,) = fold(partial(_softmax_information, weights), [self.arrays["X"]])
        if "P" not in self.arrays:
            return information
        (penalty,) = generated.evaluate(models.ridge_penalty(), "hessian", **self.arrays)
        return information + np.kron(self.contrasts @ self.contrasts.T, penalty)

    def thinned(self) -> Likelihood | None:
        """The same on evenly spaced rows, if enough of them are left."""
        if len(self.codes) < _THINNING * max(_ROWS_PER_PARAMETER * len(self.gram) * (self.classes - 1), 500):
            return None
        arrays = {**self.arrays, "X": self.arrays["X"][::_THINNING]}
        if "lam" in arrays:
            arrays["lam"] /= _THINNING
        scaled = self.gram / _THINNING, self.root * _THINNING**0.5
        return Likelihood(arrays, self.codes[::_THINNING], self.classes, *scaled)


def _softmax_information(weights: np.ndarray, X: np.ndarray) -> tuple[np.ndarray]:
    X, (width, classes) = np.asarray(X), weights.shape
    scores, model = X @ weights, models.softmax_of_scores()
    along, blocks = model.compile().directions["Z"].name, np.empty((classes - 1, width, classes - 1, width))
    for a, b in combinations_with_replacement(range(classes - 1), 2):
        if a == b:
            direction = np.broadcast_to(np.eye(classes)[a + 1], scores.shape)
            (curvature,) = generated.evaluate(model, "hvp", Z=scores, **{along: direction})
        blocks[a, :, b] = blocks[b, :, a] = generated.weighted_gram(X, -curvature[:, b + 1])
    return (blocks.reshape(width * (classes - 1), -1),)


@dataclass(frozen=True)
class Ascent:
    """Where Newton's method stands. `root` times its transpose is the inverse of the information.

    `bounded` says that a finite maximum is proved to exist. `flat` spans the directions with no information.
    """

    theta: np.ndarray
    history: tuple[Record, ...] = ()
    value: float = -np.inf
    step: Any = None
    root: Any = None
    flat: np.ndarray | None = None
    bounded: bool = False
    converged: bool = False


def warm_start(likelihood: Likelihood, zero: np.ndarray, tolerance: float = TOLERANCE) -> Ascent:
    """The fit to a part of the rows, which saves the passes over all of them that are far from the answer."""
    if (thinned := likelihood.thinned()) is None:
        return Ascent(zero)
    rough = newton(thinned, warm_start(thinned, zero, 1e-2), 12, 1e-2)
    if not rough.converged:
        return Ascent(zero)
    # The part's information differs from the whole's much as its Gram matrix does, and both are known.
    local = rank.inverse_root(gram(thinned.arrays)[0])
    widen = likelihood.root @ np.linalg.inv(thinned.root if local is None else local)
    root = (widen @ rough.root.reshape(len(zero), len(widen), -1)).reshape(rough.root.shape)
    return Ascent(_coast(likelihood, rough.theta, root, tolerance))


def _coast(likelihood: Likelihood, theta: np.ndarray, root: np.ndarray, tolerance: float) -> np.ndarray:
    """BFGS from an old Hessian, for as long as its steps shrink fast enough to be cheaper than a new one."""
    worthwhile = min(0.8, 0.01 ** (1 / (1 + theta.size / 25)))
    before = theta
    lengths: list[float] = []
    moves: list[np.ndarray] = []
    slopes: list[np.ndarray] = []
    while True:
        slopes.append(likelihood.gradient(theta).ravel() @ root)
        if not np.linalg.norm(slopes[-1]) <= np.linalg.norm(slopes[0]):
            return before
        moves.append(_quasi_newton(moves, slopes))
        step = (root @ moves[-1]).reshape(theta.shape)
        moved, scores = likelihood.size(step), np.sqrt(len(likelihood.codes)) + likelihood.size(theta)
        # One step may grow while the curvature is being learnt, so the pace is taken over several.
        if not moved > 0 or (len(lengths) >= _PACE and moved > worthwhile**_PACE * lengths[-_PACE]):
            return theta
        if lengths and moved**2 < (lengths[-1] - moved) * tolerance * scores / 2:
            return theta + step
        before, theta = theta, theta + step
        lengths.append(moved)


def _quasi_newton(moves: list[np.ndarray], slopes: list[np.ndarray]) -> np.ndarray:
    """The next move, by Nocedal's two loops, in coordinates where the old information is the identity."""
    pairs = [(s, a - b) for s, a, b in zip(moves, slopes, slopes[1:], strict=False) if s @ (a - b) > 0]
    move, shares = slopes[-1].copy(), []
    for s, fall in reversed(pairs):
        shares.append(s @ move / (s @ fall))
        move -= shares[-1] * fall
    for s, fall in pairs[-1:]:
        move *= (s @ fall) / (fall @ fall)
    for s, fall in pairs:
        move += (shares.pop() - fall @ move / (s @ fall)) * s
    return move


def newton(
    likelihood: Likelihood, state: Ascent, limit: int, tolerance: float = TOLERANCE, limiting: bool = False
) -> Ascent:
    """Up to `limit` steps in all. With `limiting`, it leaves alone the directions that separate classes."""
    theta, history, previous = state.theta, list(state.history[:-1]), np.inf
    rate = state.history[-1].rate if state.history else None
    penalised, rows = "P" in likelihood.arrays, len(likelihood.codes)
    value, gradient, information = likelihood.evaluate(theta)
    while True:
        history.append(_record(likelihood, len(history), theta, value, gradient, rate))
        root, flat, resolved = _factorise(likelihood, information, limiting)
        step = (root @ (gradient.ravel() @ root)).reshape(theta.shape)
        moved, scores = likelihood.size(step), np.sqrt(rows) + likelihood.size(theta)
        # If no score moves by 1, the step gives every row a positive weight in a vanishing sum of the signed
        # rows. By Stiemke's lemma, no direction then separates the classes.
        bounded = state.bounded or penalised or (resolved and moved < 0.25)
        settled = moved <= tolerance * scores or previous / 2 < moved <= min(1e-6 * scores, 1e-2)
        state = Ascent(theta, tuple(history), value, step, root, flat, bounded)
        if settled and moved < 0.25 * np.sqrt(rows):
            value += np.vdot(gradient, step) / 2
            return replace(state, theta=theta + step, value=value, converged=True)
        # Above -log 2, every row's own class has a probability above one half.
        if len(history) > limit or (value > -np.log(2) and not (bounded or limiting)):
            return state
        if theta.size >= _COSTLY and moved < 0.25 * np.sqrt(rows):
            step = _coast(likelihood, theta + step, root, tolerance) - theta
        rounding = 1e-14 * scores * np.sqrt(rows)
        for rate in (0.5**k for k in range(60)):
            trial = likelihood.evaluate(theta + rate * step)
            if trial[0] >= value + 1e-4 * rate * abs(np.vdot(gradient, step)) - rounding:
                break
        else:
            return state
        theta, previous, (value, gradient, information) = theta + rate * step, moved, trial


def _factorise(likelihood: Likelihood, information: Any, limiting: bool) -> tuple[np.ndarray, Any, bool]:
    """The inverse root of the information, its flat directions, and whether rounding leaves it meaningful."""
    blocks = likelihood.classes - 1
    if not limiting and (root := rank.inverse_root(information)) is not None:
        parts = root.reshape(blocks, len(likelihood.gram), -1)
        return root, None, np.vdot(likelihood.gram @ parts, parts) < 1 / _RESOLVED
    whitener = np.kron(np.eye(blocks), likelihood.root)
    values, vectors = np.linalg.eigh(whitener.T @ information @ whitener)
    vectors, flat = whitener @ vectors, values < (_RESOLVED if limiting else 1e-16 * values[-1])
    return vectors[:, ~flat] / np.sqrt(values[~flat]), vectors[:, flat], False


def _record(
    likelihood: Likelihood, k: int, theta: np.ndarray, value: float, gradient: np.ndarray, rate: Any
) -> Record:
    weights = likelihood.weights(theta)
    parameters = {"w" if weights.ndim == 1 else "W": weights} if weights.size <= MOST_PARAMETERS else None
    return Record(k, float(value), float(np.linalg.norm(gradient)), rate and float(rate), parameters)
