"""A plan is kept for the shapes of the arrays, and nothing of one call's data reaches the next."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from derive import Objective
from derive.errors import InputError
from numeric import minimize


def test_repeated_fits_take_their_own_arrays_and_numbers():
    ridge, random = Objective("norm2(X*w - y)^2 + lam*norm2(w)^2", "w"), np.random.default_rng(0)
    for shape, lam in [(s, lam) for s in [(9, 2), (9, 2), (7, 3)] for lam in (1, 2, 2.0, 0.5, np.array(3))]:
        X, y = random.normal(size=shape), random.normal(size=shape[0])
        wanted = np.linalg.solve(X.T @ X + lam * np.eye(shape[1]), X.T @ y)
        for column, start in [(y, None), (y[:, None], None), (y, np.ones((shape[1], 1)))]:
            found = minimize(ridge, {"X": X, "y": column, "lam": lam}, start).solution["w"]
            assert_allclose(found, wanted.reshape(wanted.shape if start is None else start.shape), rtol=1e-12)


def test_each_call_has_its_own_sizes():
    objective = Objective("norm2(w - 1)^2", "w", {"w": ("d",)})
    for size in (2, 3, np.int64(2)):
        assert_allclose(minimize(objective, {"d": size}).solution["w"], np.ones(size), strict=True)
    with pytest.raises(InputError, match="d"):
        minimize(objective, {"d": 2.0})


def test_entries_are_checked_in_every_call():
    objective = Objective("sum_i (x_i - m[c_i])^2", "m", {"m": ("k",)})
    data = {"x": np.array([1.0, 2, 4]), "c": np.array([0, 1, 1]), "k": 2}
    assert_allclose(minimize(objective, data).solution["m"], [1, 3])
    for name, bad in {"c": [0, 1, 2], "x": [1, np.nan, 4]}.items():
        with pytest.raises(InputError, match=name):
            minimize(objective, data | {name: np.array(bad)})


def test_the_last_record_is_of_the_solution():
    objective, random = Objective("sum(exp(X*w)) - y'*X*w", "w"), np.random.default_rng(0)
    for _ in range(10):
        X, y = random.normal(size=(50, 3)), random.poisson(2, 50)
        result = minimize(objective, {"X": X, "y": y})
        scores, last = X @ result.solution["w"], result.history[-1]
        assert last.value == result.value == pytest.approx(np.exp(scores).sum() - y @ scores, rel=1e-14)
        assert last.gradient_norm == pytest.approx(np.linalg.norm(X.T @ (np.exp(scores) - y)), abs=1e-12)
