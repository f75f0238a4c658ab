import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose

from derive.errors import InputError
from numeric import maximize, minimize

SQUARES = "norm2(X*w - y)^2"


@pytest.mark.parametrize("method", ["auto", "lbfgs", "newton-cg", "gd"])
def test_a_positive_definite_variable(objective, sample, method):
    loss = objective("tr(S*P) - logdet(P)", "P", P="positive-definite")
    result = minimize(loss, {"S": sample.definite}, method=method)
    assert result.converged and np.array_equal(result.solution["P"], result.solution["P"].T)
    assert_allclose(result.solution["P"], np.linalg.inv(sample.definite), atol=1e-7)


def test_the_default_start_lies_in_the_domain(objective, sample):
    assert_allclose(maximize(objective("-sum(p.*log(p))", "p"), {"d": 3}).solution["p"], np.exp(-1))
    y = 1e5 + 1e3 * sample.y
    fit = minimize(objective("n*log(s) + sum((y - m).^2)/(2*s^2)", "m s"), {"y": y})
    assert fit.solution == pytest.approx({"m": y.mean(), "s": y.std()}, rel=1e-9)


@pytest.mark.parametrize("start", [None, {"U": np.zeros((60, 2)), "V": np.zeros((4, 2))}])
def test_a_factorisation_breaks_symmetry(objective, sample, start):
    result = minimize(objective("norm2(X - U*V')^2", "U V"), {"X": sample.X, "k": 2}, start)
    assert result.converged and result.value == pytest.approx(np.sum(np.linalg.svd(sample.X)[1][2:] ** 2))


def test_the_solution_is_shaped_like_the_start_which_is_left_alone(objective, sample):
    start = {"w": np.ones((4, 1)), "b": 0}
    result = minimize(objective("norm2(X*w + b - y)^2", "w b"), sample.data, start, method="gd")
    assert result.solution["w"].shape == (4, 1) and isinstance(result.solution["b"], float)
    assert (start["w"] == 1).all()
    assert pickle.loads(pickle.dumps(result)).message == result.message


def test_pandas_lists_and_narrow_types(objective, sample):
    X = (100 * sample.X).astype(np.int16)
    for given in (X, X.tolist(), X.astype(np.float32), pd.DataFrame(X), pd.DataFrame(X).convert_dtypes()):
        result = minimize(objective(SQUARES), {"X": given, "y": pd.Series(sample.y)})
        assert_allclose(result.solution["w"], np.linalg.lstsq(X, sample.y)[0])
    frame = pd.DataFrame({"y": sample.y, "note": "unused"})
    assert minimize(objective("sum((y - m).^2)", "m"), frame).solution["m"] == pytest.approx(sample.y.mean())


@pytest.mark.parametrize(
    ("data", "options", "words"),
    [
        ({"y": None}, {}, "y must"),
        ({"y": [1, np.nan, 3]}, {}, r"y has a missing .* index 1"),
        ({"y": pd.Series([1, None, 3], dtype="Int64")}, {}, r"y has a missing .* index 1"),
        ({"y": np.ma.array([1, 2, 3], mask=[0, 0, 1])}, {}, r"y has a missing .* index 2"),
        ({"X": [[1, 2], [3, np.inf], [0, 1]]}, {}, "index 1, 1"),
        ({"X": [[1, 2], [3], [0, 1]]}, {}, "X must"),
        ({"y": ["a", "b", "c"]}, {}, "y must"),
        ({"y": [1j, 2, 3]}, {}, "complex"),
        ({"y": [1, 2]}, {}, "y has shape"),
        ({"X": np.ones((0, 2)), "y": []}, {}, "empty"),
        ({"X": scipy.sparse.eye(3, 2)}, {}, "X is a sparse matrix"),
        ({"Z": 1}, {}, "no Z"),
        ({}, {"start": {"w": [1, 2, 3]}}, "w has shape"),
        ({}, {"start": {"u": [1, 2]}}, "u is not a variable"),
        ({}, {"method": "adam"}, "no method 'adam'"),
        ({}, {"method": "eigen"}, "quotient"),
        ({}, {"method": "newton", "learning_rate": 0.1}, "not for newton"),
        ({}, {"learning_rate": 0}, "learning_rate must"),
        ({}, {"batch_size": 1.5}, "batch_size must"),
        ({}, {"max_iter": -1}, "max_iter must"),
    ],
)
def test_bad_input_names_its_cause(objective, data, options, words):
    with pytest.raises(InputError, match=words):
        minimize(objective(SQUARES), {"X": np.eye(3, 2), "y": [1, 2, 3]} | data, **options)


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("w'*A*w", {}, "A is missing"),
        ("w'*w", {}, "No array has the size d"),
        ("sum(w - log(w))", {"start": [-1, 1]}, "not finite at the start"),
        ("sum(exp(w) - w)", {"start": [1, 1], "method": "normal"}, "linear"),
        ("sum(exp(w) - w)", {"start": [1, 1], "method": "trust-region"}, "sum of squares"),
        ("sum(exp(w) - w)", {"start": [1, 1], "method": "sgd"}, "sum over the rows"),
    ],
)
def test_an_objective_that_does_not_fit_the_call(objective, text, options, words):
    with pytest.raises(InputError, match=words):
        minimize(objective(text), **options)


def test_a_gaussian_is_fitted_to_columns_of_unlike_scale(objective, sample):
    X = sample.X * [1, 1e3, 1e-3, 50] + [0, 5e3, 0, 100]
    text = "-n*logdet(S) - tr((X - ones(n)*c')*inv(S)*(X - ones(n)*c')')"
    result = maximize(objective(text, "S c", S="positive-definite"), {"X": X})
    assert result.converged
    assert_allclose(result.solution["S"], np.cov(X.T, bias=True), rtol=1e-6)
