"""Standard errors: their kind, their values, and how often their intervals hold the truth."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats

from numeric import FindingWarning, Model
from tests.numeric.models.samples import TRUTH, design, sample


@pytest.mark.parametrize(
    "text",
    [
        "sum(exp(X*w)) - y'*X*w",
        "mean(exp(X*w) - y.*(X*w))",
        "1000*(w'*X'*y - sum(exp(X*w)))",
        r"\frac{1}{m}\sum_{i=1}^m \left(e^{\theta^T x^{(i)}} - y^{(i)} \theta^T x^{(i)}\right)",
    ],
)
def test_a_typed_poisson_loss_gets_hc0_at_any_scale(text):
    X, y, weights, offset = sample("negative-binomial", offset=True)
    rows = np.repeat(np.arange(len(y)), weights)
    for given, (A, b, o) in (((), (X, y, None)), ((weights, offset), (X[rows], y[rows], offset[rows]))):
        expected = sm.GLM(b, design(A), sm.families.Poisson(), offset=o).fit(cov_type="HC0", tol=1e-13)
        summary = Model(text).fit(X, y, *given).summary()
        assert summary.stderr_kind == "sandwich" and "sandwich" in summary.text()
        assert_allclose([summary.coef, summary.stderr], [expected.params, expected.bse], rtol=1e-6)


@pytest.mark.parametrize(
    ("text", "parameters"),
    [
        ("norm2(X*w - y)^2", ()),
        ("norm2(X*w - y)^2/(2*m)", ()),
        ("sqrt(mean((X*w - y).^2))", ()),
        ("-n/2*log((y - X*w)'*(y - X*w)/n)", ()),
        ("w'*X'*X*w - 2*y'*X*w", ()),
        ("n*log(s) + norm2(X*w - y)^2/(2*s^2)", ["s"]),
    ],
)
def test_every_spelling_of_least_squares_gets_hc0(text, parameters):
    X, y, *_ = sample("huber")
    expected, summary = (
        sm.OLS(y, design(X)).fit(cov_type="HC0"),
        Model(text, None, parameters).fit(X, y).summary(),
    )
    assert_allclose([summary.coef[:4], summary.stderr[:4]], [expected.params, expected.bse], rtol=1e-6)
    if parameters:  # By the delta method, from the variance of the squared residuals.
        squares = expected.resid**2
        assert summary.stderr[4] == pytest.approx(squares.std() / (2 * np.sqrt(squares.sum())))


def test_a_function_of_two_totals_gets_the_infinitesimal_jackknife():
    X, y, *_ = sample("lasso", 25)
    model, ones = Model("log(sum((X*w - y).^2)) + sqrt(sum(exp(X*w)))", tol=1e-13), np.ones(25)
    slopes = [
        (model.fit(X, y, ones + h).summary().coef - model.fit(X, y, ones - h).summary().coef) / 2e-4
        for h in 1e-4 * np.eye(25)
    ]
    assert_allclose(model.fit(X, y).summary().stderr, np.std(slopes, axis=0) * 5, rtol=1e-5)


@pytest.mark.parametrize("text", ["sum(exp(X*w)) - y'*X*w", "mean(y.*(X*w) - exp(X*w))"])
def test_a_declared_likelihood_gets_the_inverse_hessian_even_as_a_mean(text):
    X, y, weights, _ = sample("poisson")
    for given in (None, weights):
        summary = Model(text, likelihood=True).fit(X, y, given).summary()
        assert summary.stderr_kind == "inverse-hessian"
        assert_allclose(summary.stderr, Model("poisson").fit(X, y, given).summary().stderr, rtol=1e-7)


def test_a_likelihood_that_the_data_contradict_is_doubted():
    X, y, *_ = sample("poisson")
    assert ["--robust" in Model("poisson").fit(X, k * y).summary().text() for k in (1, 5)] == [False, True]


@pytest.mark.parametrize(
    ("objective", "target", "reason"),
    [
        ("lasso", lambda y: y, "lasso"),
        ("norm2(X*w - y)^2 + 3*norm1(w)", lambda y: y, "lasso"),
        ("norm2(X'*(X*w - y))^2", lambda y: y, "sums over independent rows"),
        ("quantile", lambda y: 1.0 * (y > 2), "exactly on the fit"),
    ],
)
def test_there_are_none_where_none_is_valid(objective, target, reason):
    X, y, *_ = sample("lasso")
    for robust in (False, True):
        summary = Model(objective).fit(X, target(y)).summary(robust=robust)
        assert summary.stderr_kind == "none" and np.isnan(summary.stderr).all() and reason in summary.text()


def test_there_are_none_without_an_optimum_or_without_residuals():
    X, y, *_ = sample("poisson")
    with pytest.warns(FindingWarning):
        assert "no optimum" in Model("poisson", max_iter=1).fit(X, y).summary().text()
    assert "no more rows" in Model("norm2(X*w - y)^2").fit(X[:4], y[:4]).summary().text()


@pytest.mark.parametrize(
    ("name", "values", "truth"),
    [
        ("gamma", {}, [*TRUTH, 3]),
        ("student-t", {}, [*TRUTH, 0.7, 3]),
        ("huber", {}, TRUTH),
        ("quantile", {}, TRUTH),
        ("quantile", {"tau": 0.9}, TRUTH + np.array([stats.norm.ppf(0.9), 0, 0, 0])),
    ],
)
def test_intervals_hold_the_truth_at_their_stated_rate(name, values, truth):
    """At the level 0.8, 100 fits tell errors that are a fifth too large or too small from right ones."""
    fits = (Model(name, values=values).fit(*sample(name, 400, seed)[:2]) for seed in range(100))
    low, high = np.moveaxis([fit.summary(0.8).intervals for fit in fits], -1, 0)
    assert np.mean((low < truth) & (truth < high)) == pytest.approx(0.8, abs=0.05)


def test_a_delta_far_below_the_residuals_gets_the_errors_of_the_median():
    X, y, *_ = sample("quantile", 301)
    huber, median = (Model(name).fit(X, 1e3 * y).summary() for name in ("huber", "quantile"))
    assert huber.stderr_kind == "kernel-sandwich"
    assert_allclose(huber.stderr, median.stderr, rtol=0.15)


def test_a_typed_absolute_loss_gets_the_errors_of_the_median():
    X, y, *_ = sample("quantile", 301)
    typed, named = (Model(objective).fit(X, y).summary() for objective in ("norm1(X*w - y)/n", "quantile"))
    assert typed.stderr_kind == named.stderr_kind == "kernel-sandwich"
    assert_allclose(typed.stderr, named.stderr, rtol=0.02)
