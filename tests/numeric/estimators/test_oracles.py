"""Fits beside exact rationals, statsmodels and scikit-learn."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn import discriminant_analysis, linear_model, metrics, preprocessing

from numeric import LinearDiscriminantAnalysis, LinearRegression, LogisticRegression
from numeric.doubledouble import DoubleDouble
from numeric.exact import digits, exact_coefficients
from tests.numeric.estimators.samples import MODELS, assert_close, fit, sample, weights

seeds = st.integers(0, 2**32 - 1)


def test_the_oracle_on_a_case_done_by_hand():
    X, y = [[0], [1], [2]], [1, 2, 4]
    assert exact_coefficients(LinearRegression().fit(X, y), X, y) == [Fraction(5, 6), Fraction(3, 2)]
    assert exact_coefficients(LinearRegression(ridge=1).fit(X, y), X, y) == [Fraction(4, 3), 1]
    assert digits([1.001, 2], [1, 2]) == pytest.approx(3) and digits(np.nan, 1) == 0


@settings(max_examples=20)
@given(seeds)
def test_double_double_against_rationals(seed):
    random = np.random.default_rng(seed)
    A, w = random.normal(size=(4, 30)) * 10.0 ** random.integers(-8, 8, 30), random.normal(size=30)
    exact = np.vectorize(Fraction, otypes=[object])
    result = (DoubleDouble(A) / 3) @ (DoubleDouble(w) * w - 1)
    error = exact(result.hi) + exact(result.lo) - exact(A) / 3 @ (exact(w) ** 2 - 1)
    assert np.all(abs(error) < 1e-30 * (np.abs(A) @ (w**2 + 1)))


@settings(max_examples=120)
@given(seeds, st.integers(1, 3), st.sampled_from([0, 0, 1e-6, 5.0]), st.booleans(), st.sampled_from("dfl"))
def test_hard_least_squares_against_rationals(seed, degree, ridge, intercept, dtype):
    """Columns of unlike scale, far from the origin, and close to each other."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(30, 4 - degree))
    X[:, 1:] = X[:, :1] + X[:, 1:] * 10.0 ** -random.integers(0, 2 if dtype != "d" or degree > 1 else 7)
    X += 10.0 ** random.integers(0, 6 if dtype == "d" and intercept else 2, X.shape[1])
    X = (X * 10.0 ** random.integers(3 if dtype == "l" else -8, 9, X.shape[1])).astype(dtype)
    y = (X / X.std(axis=0)).sum(axis=1) + random.normal(size=30) * 10.0 ** random.integers(-8, 3)
    model = fit(LinearRegression(ridge=ridge, degree=degree, fit_intercept=intercept), X, y)
    assert digits(model.summary().coef, exact_coefficients(model, X, y)) >= 13


@pytest.mark.parametrize("mixed", [False, True])
def test_integers_that_float64_would_round(mixed):
    X, y = sample()
    ticks = np.arange(len(X)) * 7
    frame = pd.DataFrame({"time": 1_700_000_000_000_000_001 + ticks, **({"x": X[:, 0]} if mixed else {})})
    if mixed and np.finfo(np.longdouble).nmant < 63:
        pytest.skip("this platform has no type that holds both kinds of column")
    near = frame.assign(time=ticks)
    model, expected = fit(LinearRegression(), frame, y + ticks), fit(LinearRegression(), near, y + ticks)
    assert_allclose(model.coef_, expected.coef_, rtol=1e-12)
    assert_allclose(model.predict(frame), expected.predict(near), rtol=1e-11)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("scale, offset", [([1e150, 1e-150, 1], 0), (1, [2.0**40, -(2.0**30), 0])])
def test_units_change_nothing_else(name, scale, offset):
    kind, classes = MODELS[name]
    X, y = sample(classes)
    X = np.round(X * 256) / 256  # The offset then rounds nothing.
    moved, plain = fit(kind(), X * scale + offset, y), fit(kind(), X, y)
    assert_close(moved.coef_ * scale, plain.coef_, 1e-12)
    method = "predict_proba" if classes else "predict"
    assert_close(getattr(moved, method)(X * scale + offset), getattr(plain, method)(X), 1e-12)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("dtype", ["float16", "float32", "uint8", "int64", "bool", "longdouble", "object"])
def test_the_type_of_the_input_loses_nothing(name, dtype):
    kind, classes = MODELS[name]
    X, y = sample(classes)
    X = (X > 0 if dtype == "bool" else 20 * X + 128).astype(dtype)
    degree = 1 if dtype in ("bool", "float16") else 2
    model = fit(kind(degree=degree), X, y)
    assert model.coef_.dtype == float
    assert_close(weights(model), weights(fit(kind(degree=degree), X.astype(float), y)), 1e-11)


def assert_same_inference(summary, result):
    ours = summary.coef, summary.stderr, summary.statistic, summary.p_values, summary.intervals
    theirs = result.params, result.bse, result.tvalues, result.pvalues, result.conf_int(0.1)
    for a, b in zip(ours, theirs, strict=True):
        assert_allclose(a, b, rtol=2e-6)


@settings(max_examples=15)
@given(seeds, st.booleans())
def test_linear_summary(seed, intercept):
    X, y = sample(seed=seed, rows=40)
    summary = fit(LinearRegression(fit_intercept=intercept), X, y).summary(0.9)
    result = sm.OLS(y, sm.add_constant(X) if intercept else X).fit()
    assert_same_inference(summary, result)
    ours = summary.r2, summary.adjusted_r2, summary.mse, summary.mae, summary.residual_sd**2
    theirs = result.rsquared, result.rsquared_adj, result.ssr / 40, abs(result.resid).mean(), result.scale
    assert_allclose(ours, theirs, rtol=1e-10)


@settings(max_examples=15)
@given(seeds, st.booleans())
def test_logistic_summary(seed, intercept):
    X, y = sample(2, seed=seed)
    model = fit(LogisticRegression(fit_intercept=intercept), X, y)
    summary, result = model.summary(0.9), sm.Logit(y, sm.add_constant(X) if intercept else X).fit(disp=0)
    assert_same_inference(summary, result)
    null = result.llnull if intercept else -len(y) * np.log(2)
    assert_allclose([summary.loglik, summary.aic, summary.null_loglik], [result.llf, result.aic, null], 1e-8)
    assert np.array_equal(summary.confusion, metrics.confusion_matrix(y, model.predict(X)))


def test_softmax_summary():
    """statsmodels measures each class against the first. Ours sum to zero over the classes."""
    X, y = sample(3)
    summary, result = fit(LogisticRegression(), X, y).summary(), sm.MNLogit(y, sm.add_constant(X)).fit(disp=0)
    centre = np.kron(np.eye(3)[:, 1:] - 1 / 3, np.eye(4))
    assert_allclose(summary.coef.ravel(), centre @ result.params.T.ravel(), rtol=1e-8)
    assert_allclose(summary.stderr.ravel() ** 2, np.diag(centre @ result.cov_params() @ centre.T), rtol=1e-6)
    assert_allclose([summary.loglik, summary.aic], [result.llf, result.aic])


@pytest.mark.parametrize("classes", [0, 2, 4])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("rows", [16, 200])
def test_ridge_and_degree(classes, intercept, rows):
    X, y = sample(classes, rows)
    powers = preprocessing.PolynomialFeatures(3, include_bias=False).fit(X, y)
    kind, peer = LinearRegression, linear_model.Ridge(2.5)
    if classes:
        kind, peer = LogisticRegression, linear_model.LogisticRegression(C=0.4, solver="newton-cg", tol=1e-12)
    model = fit(kind(ridge=2.5, degree=3, fit_intercept=intercept), X, y, names=["x0", "x1", "x2"])
    peer.set_params(fit_intercept=intercept).fit(powers.transform(X), y)
    assert list(model.terms_[intercept:]) == [
        name.replace(" ", "*") for name in powers.get_feature_names_out()
    ]
    assert model.coef_.shape == peer.coef_.shape and np.shape(model.intercept_) == np.shape(peer.intercept_)
    assert_close(weights(model), weights(peer), 1e-7)


def test_ridge_standard_errors_come_from_the_penalised_hessian():
    X, y = sample(rows=30)
    summary, Z = fit(LinearRegression(ridge=4), X, y).summary(), sm.add_constant(X)
    inverse = np.linalg.inv(Z.T @ Z + np.diag([0, 4, 4, 4]))
    freedom = 30 - np.trace(Z @ inverse @ Z.T)
    assert_allclose(summary.degrees_of_freedom, freedom)
    assert_allclose(summary.stderr**2, inverse.diagonal() * np.sum((y - Z @ summary.coef) ** 2) / freedom)
    assert np.isnan(fit(LinearRegression(ridge=1e-20), *sample(rows=10, columns=30)).summary().stderr).all()


@settings(max_examples=15)
@given(seeds, st.integers(2, 5), st.booleans())
def test_discriminant_analysis(seed, classes, with_priors):
    X, y = sample(classes, seed=seed)
    priors = np.random.default_rng(seed).dirichlet(np.full(classes, 5)) if with_priors else None
    model = fit(LinearDiscriminantAnalysis(priors=priors), X, y)
    peer = discriminant_analysis.LinearDiscriminantAnalysis(priors=priors).fit(X, y)
    assert_close(weights(model), weights(peer), 1e-9)
    assert_close(model.predict_proba(X), peer.predict_proba(X), 1e-9)
    assert_close(model.means_, peer.means_, 1e-12)
    assert_close(model.explained_variance_ratio_, peer.explained_variance_ratio_, 1e-9)

    Z = model.transform(X)
    means = np.array([Z[y == k].mean(axis=0) for k in range(classes)])
    assert_close((Z - means[y]).T @ (Z - means[y]) / (len(X) - classes), np.eye(min(classes - 1, 3)), 1e-10)
    assert np.all(means[-1] > means[0])
    assert_close(abs(Z / Z.std(axis=0)), abs(peer.transform(X) / peer.transform(X).std(axis=0)), 1e-7)


@pytest.mark.parametrize("name", MODELS)
def test_the_fit_is_stationary_for_the_objective_that_it_shows(name):
    kind, classes = MODELS[name]
    X, y = sample(classes)
    model = fit(kind(degree=2, **({} if kind is LinearDiscriminantAnalysis else {"ridge": 3})), X, y)
    assert np.abs(model.objective_.compile().gradient(**model.objective_data(X, y))).max() < 1e-10
