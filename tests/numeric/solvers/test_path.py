import numpy as np
import pytest
import scipy.optimize
from numpy.testing import assert_allclose
from sklearn.linear_model import Lasso
from sklearn.svm import SVC

from derive import Objective
from numeric import FindingWarning, maximize, minimize
from numeric.solvers import surface
from tests.cases import OBJECTIVES

LASSO = "norm2(X*w - y)^2/(2*n) + lam*norm1(w)"


@pytest.mark.parametrize(("rows", "lam"), [(60, 0.01), (60, 0.3), (60, 100), (3, 0.1)])
def test_the_lasso_has_exact_zeros(objective, sample, rows, lam):
    X, y = sample.X[:rows], sample.y[:rows]
    result = minimize(objective(LASSO), {"X": X, "y": y, "lam": lam})
    assert result.converged
    assert_allclose(
        result.solution["w"], Lasso(lam, fit_intercept=False, tol=1e-14).fit(X, y).coef_, rtol=1e-8
    )


def test_descent_does_not_claim_to_solve_the_lasso(objective, sample):
    with pytest.warns(FindingWarning):
        assert not minimize(objective(LASSO), sample.data | {"lam": 0.3}, method="gd").converged


def test_least_absolute_deviations_agree_with_linear_programming(objective, sample):
    dual = scipy.optimize.linprog(-sample.y, A_eq=sample.X.T, b_eq=np.zeros(4), bounds=(-1, 1))
    result = maximize(objective("-norm1(X*w - y)"), sample.data)
    assert result.converged and result.value == pytest.approx(dual.fun, rel=1e-10)


def test_a_support_vector_machine(objective, sample):
    y = 2 * sample.labels - 1
    result = minimize(objective("sum(relu(1 - y.*(X*w + b))) + w'*w/2", "w b"), {"X": sample.X, "y": y})
    assert result.converged
    assert_allclose(result.solution["w"], SVC(kernel="linear", tol=1e-9).fit(sample.X, y).coef_[0], atol=1e-5)


def test_a_kink_that_is_a_peak_is_left(objective):
    result = minimize(objective("x^2 - abs(x)", "x"), start=0)
    assert result.converged and result.value == pytest.approx(-0.25)


def test_a_positive_variable_stays_positive_and_the_edge_is_named(objective, sample):
    with pytest.warns(FindingWarning, match="edge of the domain of w"):
        result = minimize(objective("norm2(X*w - y)^2", w="positive"), sample.data)
    assert not result.converged and all((record.parameters["w"] > 0).all() for record in result.history)
    assert_allclose(result.solution["w"], scipy.optimize.nnls(sample.X, sample.y)[0], atol=1e-7)


def test_a_wide_lasso_whose_hessian_is_not_formed(objective, monkeypatch):
    monkeypatch.setattr(surface, "_MOST_BY_PRODUCTS", 0)
    monkeypatch.setattr(surface, "MOST_BY_FORMULA", 0)
    X = np.random.default_rng(0).normal(size=(30, 80))
    y = X[:, :3].sum(axis=1)
    result = minimize(objective(LASSO), {"X": X, "y": y, "lam": 0.1})
    assert result.converged and result.iterations < 300
    assert_allclose(
        result.solution["w"], Lasso(0.1, fit_intercept=False, tol=1e-14).fit(X, y).coef_, rtol=1e-7
    )


def test_a_minimum_on_the_kink_of_a_network_is_not_smoothed_away():
    (case,) = (case for case in OBJECTIVES if case["id"] == "mlp_relu_bias")
    loss = Objective(case["expr"], "c", {name: tuple(shape) for name, shape in case["shapes"].items()})
    result = minimize(loss, case["point"])
    search = scipy.optimize.minimize(
        lambda c: loss.compile().value(**case["point"] | {"c": c}), result.solution["c"], method="Nelder-Mead"
    )
    assert result.converged and result.value <= search.fun + 1e-12
