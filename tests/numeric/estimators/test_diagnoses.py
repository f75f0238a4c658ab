"""Dependent columns, separated classes and singular scatter."""

import warnings

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import linprog

from derive.message import translate
from numeric import LinearDiscriminantAnalysis, LinearRegression, LogisticRegression
from numeric.datasets import iris
from tests.numeric.estimators.samples import MODELS, assert_close, fit, sample, weights

seeds = st.integers(0, 2**32 - 1)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_dependencies_are_spelled_out(name, dtype):
    kind, classes = MODELS[name]
    X, y = sample(classes)
    base = pd.DataFrame(X, columns=["c", "a", "b"])
    frame = base.assign(k=base.c + 273.15, tenth=0.1, f=1.8 * base.c + 32).astype(dtype)
    model = fit(kind(), frame, y, "constant", "collinear")
    constant, collinear = model.findings_
    assert constant.columns == ("tenth",) and collinear.columns == ("c", "k", "f")
    assert "k = c + 273.15; f = 1.8*c + 32." in collinear.message
    assert "k = c + 273.15" in translate(collinear.message, "zh")
    reduced = fit(kind(), base, y)
    shares = np.array([1, 1, 1.8]) / (2 + 1.8**2)
    assert_close(
        model.coef_[..., [0, 3, 5]], reduced.coef_[..., :1] * shares, 1e-4 if dtype == "float32" else 1e-11
    )
    assert not model.coef_[..., 4].any()
    if kind is not LinearDiscriminantAnalysis:
        errors = model.summary().stderr
        assert np.isnan(errors[..., [0, 1, 4, 5, 6]]).all()
        assert_allclose(errors[..., 2:4], reduced.summary().stderr[..., 2:], rtol=1e-4)


@settings(max_examples=60)
@given(seeds, st.integers(3, 30), st.integers(1, 6), st.integers(1, 5), st.booleans())
def test_deficient_rank_gives_the_shortest_coefficients(seed, rows, rank, extra, intercept):
    random = np.random.default_rng(seed)
    mix = random.normal(size=(rank, rank + extra)) * 10.0 ** random.integers(-1, 2, rank + extra)
    X, y = random.normal(size=(rows, rank)) @ mix + 10 * intercept, random.normal(size=rows)
    model = fit(LinearRegression(fit_intercept=intercept), X, y, "collinear")
    centred = X - X.mean(axis=0) * intercept
    assert model.rank_ == min(rank + intercept, rows)
    assert_close(model.coef_, np.linalg.pinv(centred, 1e-11) @ y, 1e-7)
    assert_close(model.predict(X), X @ model.coef_ + model.intercept_, 1e-9)


def test_dependencies_among_powers_and_categories():
    X, y = sample(3)
    message = fit(LinearRegression(degree=3), y[:, None] + 1, X[:, 0], "collinear").findings_[0].message
    assert "x1^3 = -11*x1 + 6*x1^2 + 6." in message
    assert (
        "x3 = -x1 - x2 + 1."
        in fit(LinearRegression(), np.eye(3)[y], X[:, 0], "collinear").findings_[0].message
    )
    marked = np.column_stack([X[:, 1], np.eye(3)[y, 1:]])
    model = fit(LinearRegression(degree=2), marked, X[:, 0], names="abc", indicators=[["b", "c"]])
    assert model.terms_ == ("intercept", "a", "b", "c", "a^2", "a*b", "a*c")


def test_more_columns_than_rows():
    X, y = sample(rows=12, columns=40)
    model = fit(LinearRegression(), X, y, "collinear")
    assert "more terms (41) than rows (12)" in model.findings_[0].message
    assert len(model.findings_[0].message) < 500
    assert_close(model.predict(X), y, 1e-12)
    assert fit(LinearDiscriminantAnalysis(), X, y > 1, "collinear", "singular-scatter").score(X, y > 1) == 1
    assert fit(LogisticRegression(), X, y > 1, "collinear", "separation").score(X, y > 1) == 1


def separable(X, y, classes):
    """The whole linear program: is there a direction with no negative margin, and some positive one?"""
    Z, marks = sm.add_constant(X, has_constant="add"), np.eye(classes)
    margins = np.array(
        [np.kron(marks[own] - marks[k], z) for z, own in zip(Z, y, strict=True) for k in range(classes)]
    )
    return -linprog(-margins.sum(axis=0), -margins, np.zeros(len(margins)), bounds=(-1, 1)).fun > 1e-7


@settings(max_examples=120)
@given(seeds, st.integers(2, 3), st.integers(1, 3), st.booleans())
def test_separation_is_found_just_when_there_is_some(seed, classes, columns, discrete):
    random = np.random.default_rng(seed)
    X = random.normal(size=(random.integers(8, 30), columns))
    X = X.round() if discrete else X
    scores = X @ random.normal(size=(columns, classes)) * random.uniform(1, 4)
    y = np.argmax(scores + random.gumbel(size=scores.shape), axis=1)
    y[:classes] = range(classes)
    with warnings.catch_warnings(action="ignore"):
        model = LogisticRegression().fit(X * 2.0 ** random.integers(-20, 20, columns), y)
    expected = separable(X, y, classes)
    assert ("separation" in [finding.kind for finding in model.findings_]) == expected
    assert model.converged_ != expected


@pytest.mark.parametrize("solver", ["auto", "gd"])
def test_only_the_separating_columns_are_named(solver):
    X, _ = sample(columns=6)
    y = np.where(X[:, 1] - X[:, 4] > 0.3, "yes", "no")
    model = fit(LogisticRegression(solver), X, y, "separation")
    assert model.findings_[0].columns == ("x2", "x5") and model.score(X, y) == 1
    assert np.isnan(model.summary().stderr).all()


def test_more_iterations_are_not_offered_for_separated_classes():
    X, _ = sample()
    model = fit(LogisticRegression(learning_rate=0.1, max_iter=20), X, X[:, 0] > 0, "separation")
    assert model.n_iter_ == 20 and not model.converged_


@pytest.mark.parametrize("rows", [200, 20_000])
def test_a_rare_category_with_one_outcome(rows):
    X, y = sample(2, rows)
    rare = np.isin(np.arange(rows), np.flatnonzero(y == 0)[[3, 7]])
    model = fit(LogisticRegression(), np.column_stack([X, rare]), y, "separation")
    summary, rest = model.summary(), sm.Logit(y[~rare], sm.add_constant(X[~rare])).fit(disp=0)
    assert model.findings_[0].columns == ("x4",) and f"in 2 of {rows:,} rows" in model.findings_[0].message
    assert_allclose([summary.coef[:4], summary.stderr[:4]], [rest.params, rest.bse], rtol=1e-6)
    assert_allclose(summary.loglik, rest.llf)


def test_one_class_apart_from_the_others():
    X, y, names = iris()
    model = fit(LogisticRegression(), X, y, "separation", names=names)
    assert "(setosa can be told" in model.findings_[0].message
    assert_close(
        model.predict_proba(X[50:])[:, 1:],
        LogisticRegression().fit(X[50:], y[50:]).predict_proba(X[50:]),
        1e-7,
    )


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("far", [1e4, 1e9, 1e12, 1e13, 1e14, 1e16, 1e37])
def test_an_outlier_that_the_model_explains(classes, far):
    """It changes nothing. Past what float64 can weigh, the fit must say so."""
    X, y = sample(classes)
    plain, row = LogisticRegression().fit(X, y), [[0, 0, far]]
    with warnings.catch_warnings(action="ignore"):
        model = LogisticRegression().fit(np.vstack([X, row]), np.append(y, plain.predict(row)))
    if far > 1e12 and not model.converged_:
        assert [(finding.kind, finding.columns) for finding in model.findings_] == [
            ("not-converged", ("x3",))
        ]
    else:
        assert model.converged_
        assert_close(weights(model), weights(plain), 1e-8)
        assert_allclose(model.summary().loglik, plain.summary().loglik, rtol=1e-10)


@pytest.mark.parametrize(("classes", "ridge"), [(2, 0), (2, 1), (3, 0)])
@pytest.mark.parametrize("far", [1e5, 1e7, 1e8])
def test_an_outlier_in_several_columns_that_the_model_explains(classes, ridge, far):
    X, y = sample(classes)
    plain = LogisticRegression(ridge=ridge).fit(X, y)
    for row in far * np.random.default_rng(0).normal(size=(3, 1, 3)):
        model = LogisticRegression(ridge=ridge).fit(np.vstack([X, row]), np.append(y, plain.predict(row)))
        assert model.converged_
        assert_close(weights(model), weights(plain), 1e-12)
        assert_allclose(model.summary().stderr, plain.summary().stderr, rtol=1e-6)
        assert [record.iteration for record in model.history_] == list(range(model.n_iter_ + 1))
        assert not any(np.any(start) for start in model.history_[0].parameters.values())


def test_a_combination_with_no_spread_within_classes():
    X, y = sample(3)
    leaking = np.column_stack([X, 2 * X[:, 0] + (y == 2)])
    model = fit(LinearDiscriminantAnalysis(), leaking, y, "singular-scatter")
    assert model.findings_[0].columns == ("x1", "x4") and "-2*x1 + x4" in model.findings_[0].message
    assert np.array_equal(model.predict(leaking) == 2, y == 2)
    assert_allclose(model.directions_[0], np.array([-2, 0, 0, 1]) / 5**0.5, atol=1e-10)
    assert np.isinf(model.eigenvalues_[0]) and np.isfinite(model.eigenvalues_[1])
    # The other two classes are told apart as they would be without it.
    odds = [
        np.diff(m.decision_function(Z[y < 2])[:, :2])
        for m, Z in [(model, leaking), (type(model)().fit(X, y), X)]
    ]
    assert_close(*odds, 1e-6)
