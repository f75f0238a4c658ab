"""The fitting cases of tests/cases/pitfalls.jsonl."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from numeric import LinearDiscriminantAnalysis, LinearRegression, LogisticRegression
from tests.cases import pitfalls
from tests.numeric.estimators.samples import fit, table, weights


def case(kind, index=0):
    given = pitfalls(kind)[index]["input"]
    return table(given if isinstance(given, str) else given["csv"])


def test_collinearity():
    model = fit(LinearRegression(), *case("collinearity"), "collinear")
    (finding,) = model.findings_
    assert finding.columns == ("celsius", "kelvin")
    assert "rank 2 of 3: kelvin = celsius + 273.15." in finding.message
    assert_allclose(model.coef_, [0.447473594 / 2] * 2, rtol=1e-8)
    assert np.isnan(model.summary().stderr).all()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_precision(dtype):
    X, y = case("precision")
    assert_allclose(
        weights(fit(LinearRegression(), X.astype(dtype), y.astype(dtype))), [1, 1e-6, 100], rtol=1e-15
    )


def test_a_new_row_is_not_taken_for_a_constant_column():
    assert fit(LinearRegression(), *case("constant-column")).predict([[6]]) == 13


def test_complete_separation():
    X, y = case("separation")
    model = fit(LogisticRegression(), X, y, "separation")
    assert not model.converged_ and model.score(X, y) == 1
    assert all(part in model.findings_[0].message for part in ("No finite optimum", "hours > 3.5,", "ridge"))
    assert fit(LogisticRegression(ridge=1), X, y).converged_


def test_quasi_separation():
    model = fit(LogisticRegression(), *case("separation", 1), "separation")
    assert model.findings_[0].columns == ("flag",) and "Quasi" in model.findings_[0].message
    assert_allclose(model.intercept_, np.log(2 / 3), rtol=1e-10)
    assert model.predict_proba([[1]])[0, 1] == 1


def test_no_hidden_penalty():
    assert_allclose(weights(fit(LogisticRegression(), *case("hidden-convention"))), np.log([1 / 4, 16]))


def test_divergence():
    X, y = case("divergence")
    model = fit(LinearRegression("gd", learning_rate=0.01), X, y, "diverged")
    assert not model.converged_ and model.n_iter_ < 10 and np.isfinite(weights(model)).all()
    assert all(part in model.findings_[0].message for part in ("0.0001241", "9.76e+04", "standardise"))
    assert_allclose(weights(fit(LinearRegression("gd"), X, y)), [-5.135135135135135, 3.027027027027027], 1e-6)


def test_singular_scatter():
    X, y = case("singular-scatter")
    model = fit(LinearDiscriminantAnalysis(), X, y, "singular-scatter")
    assert model.findings_[0].columns == ("b",) and model.score(X, y) == 1
    assert_allclose(model.directions_, [[0, 1]], atol=1e-12)


def test_classes_of_one_member():
    with pytest.raises(ValueError, match=r"only one member \(p, q\)"):
        LinearDiscriminantAnalysis().fit(*case("one-member-class"))
    X = [[1, 2], [2, 1], [0, 0], [9, 9]]
    assert fit(LinearDiscriminantAnalysis(), X, list("pppq")).predict(X).tolist() == list("pppq")


@pytest.mark.parametrize("solver", LinearDiscriminantAnalysis.SOLVERS)
def test_the_discriminants_scale_and_sign(solver):
    model = fit(LinearDiscriminantAnalysis(solver), *case("hidden-convention", 1))
    assert_allclose(model.coef_, 8 * np.array([[0.4162113, 0.3242259]]), rtol=1e-6)
    (w,) = fit(model, *case("sign-ambiguity")).directions_
    assert_allclose(w / np.linalg.norm(w), [0.7888872, 0.614538], rtol=1e-6)
    assert_allclose(w @ model.within_scatter_ @ w, 8 - 2)
