"""A constant in float32 does not make a right gradient wrong, nor a wrong one right."""

from functools import partial

import numpy as np
import pytest

from numeric import check_gradient

rng = np.random.default_rng(3)
X, y, w = rng.normal(size=(20, 4)), rng.normal(size=20), rng.normal(size=4)
X32, TENTH = X.astype(np.float32), np.float32(0.1)


def squares(X, w):
    return np.sum((X @ w - y) ** 2)


def d_squares(w):
    return 2 * X.T @ (X @ w - y)


class Penalty:
    def __init__(self, weight):
        self.weight = weight

    def __call__(self, x):
        return self.weight * (x @ x)


RIGHT = {
    "factor": (lambda x: np.float32(0.1) * np.sum(x**2), lambda x: 0.2 * x, w),
    "scalar": (lambda x: TENTH * x**3, lambda x: 0.3 * x**2, 1.7),
    "penalty": (lambda x: squares(X, x) + TENTH * (x @ x), lambda x: d_squares(x) + 0.2 * x, w),
    "inside": (lambda x: np.exp(TENTH * x).sum(), lambda x: 0.1 * np.exp(0.1 * x), 10 * w),
    "minimum": (lambda x: np.sum((x - TENTH) ** 2), lambda x: 2 * (x - 0.1), [0.1, 0.1]),
    "exponent": (lambda x: np.sum(x ** np.float32(1.3)), lambda x: 1.3 * x**0.3, abs(w)),
    "dtype": (lambda x: np.array([0.1, 0.7], "float32") @ x, lambda x: np.array([0.1, 0.7]), w[:2]),
    "data": (partial(squares, X32), d_squares, w),
    "attribute": (Penalty(TENTH), lambda x: 0.2 * x, w),
    "in grad": (lambda x: 0.05 * (x @ x), lambda x: TENTH * x, w),
    "many": (lambda x: TENTH * np.sin(x).sum(), lambda x: 0.1 * np.cos(x), rng.normal(size=300)),
}


@pytest.mark.parametrize("name", RIGHT)
def test_it_passes_and_a_small_slip_does_not(name):
    f, grad, x = RIGHT[name]
    verdict = check_gradient(f, grad, x)
    assert verdict.correct and verdict.error < 1e-6, verdict
    assert check_gradient(f, lambda x: grad(x) * (1 + 1e-5), x).correct is not True
    assert check_gradient(f, lambda x: grad(x) * 1.001, x).correct is False


def test_the_same_difference_in_float64_is_a_mistake():
    verdict = check_gradient(lambda x: 0.10000000149 * np.sum(x**2), lambda x: 0.2 * x, w)
    assert (verdict.correct, verdict.mistake) == (False, "factor")
