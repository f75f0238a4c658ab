"""The named models against statsmodels, scikit-learn and SciPy."""

import tracemalloc

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import optimize, stats
from sklearn import linear_model

from derive.codegen import blocks
from derive.errors import InputError
from numeric import FindingWarning, Model
from tests.numeric.models.samples import DRAWS, VALUES, design, sample

NEWTON = {"method": "newton", "tol": 1e-12, "disp": False}


def poisson(X, y, offset):
    return sm.Poisson(y, design(X), offset=offset).fit(**NEWTON)


def probit(X, y, offset):
    return sm.Probit(y, design(X), offset=offset).fit(**NEWTON)


def negative_binomial(X, y, offset):
    model = sm.NegativeBinomial(y, design(X), offset=offset)
    return model.fit(model.fit(disp=False).params, **NEWTON)


def gamma(X, y, offset):
    fit = sm.GLM(y, design(X), sm.families.Gamma(sm.families.links.Log()), offset=offset).fit(tol=1e-14)
    return [*fit.params, stats.gamma.fit(y / fit.mu, floc=0)[0]]


def student_t(X, y, offset):
    def loss(p):
        return -stats.t.logpdf(y - offset, p[-1], design(X) @ p[:-2], p[-2]).sum()

    def gradient(p):
        return [(loss(p + h) - loss(p - h)) / 2e-5 for h in 1e-5 * np.eye(len(p))]

    near = optimize.minimize(loss, [0, 0, 0, 0, 1, 4], bounds=[(None, None)] * 4 + [(0.1, None)] * 2).x
    return optimize.root(gradient, near).x


def huber(X, y, offset):
    options = {"loss": "huber", "f_scale": 0.9, "ftol": None, "xtol": 1e-15, "gtol": None}
    return optimize.least_squares(lambda w: design(X) @ w + offset - y, np.zeros(4), **options).x


def quantile(X, y, offset):
    fit = linear_model.QuantileRegressor(quantile=0.8, alpha=0).fit(X, y - offset)
    return [fit.intercept_, *fit.coef_]


def lasso(X, y, offset):
    fit = linear_model.Lasso(0.25, tol=1e-14).fit(X, y - offset)
    assert 0 < np.count_nonzero(fit.coef_) < 3
    return [fit.intercept_, *fit.coef_]


ORACLES = (poisson, gamma, negative_binomial, probit, student_t, huber, quantile, lasso)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("name", "oracle"), list(zip(DRAWS, ORACLES, strict=True)))
def test_agrees_with_another_library(name, oracle, weighted):
    X, y, weights, offset = sample(name, offset=weighted)
    model = Model(name, values=VALUES.get(name)).fit(X, y, *[weights, offset] * weighted)
    rows = np.repeat(np.arange(len(y)), weights if weighted else 1)
    expected, summary = oracle(X[rows], y[rows], offset[rows]), model.summary()
    assert model.converged_ and not model.findings_
    assert_allclose(summary.coef, getattr(expected, "params", expected), rtol=1e-6, atol=1e-9)
    assert_allclose(summary.coef, [model.intercept_, *model.coef_, *model.parameters_.values()])
    if hasattr(expected, "bse"):
        assert summary.stderr_kind == "inverse-hessian"
        assert_allclose(summary.stderr, expected.bse, rtol=1e-6)
        assert_allclose([summary.loglik, summary.aic], [expected.llf, expected.aic], rtol=1e-10)
        assert_allclose(model.predict(X[rows], offset[rows]), expected.predict(), rtol=1e-6)
        scores, inverse = expected.model.score_obs(expected.params), expected.cov_params()
        robust = np.linalg.norm(scores @ inverse, axis=0)
        assert_allclose(model.summary(robust=True).stderr, robust, rtol=1e-4)


@pytest.mark.parametrize("name", ["gamma", "student-t", "huber", "quantile"])
def test_weights_are_repeats_in_the_standard_errors_too(name):
    X, y, weights, offset = sample(name, offset=True)
    rows, model = np.repeat(np.arange(len(y)), weights), Model(name, values=VALUES.get(name))
    weighted = model.fit(X, y, weights, offset).summary(robust=True)
    repeated = model.fit(X[rows], y[rows], offset=offset[rows]).summary(robust=True)
    assert weighted.rows == repeated.rows and np.isfinite(weighted.stderr).all()
    assert_allclose(weighted.stderr, repeated.stderr, rtol=1e-6)


@pytest.mark.parametrize("unit", [1e-9, 1e9])
@pytest.mark.parametrize("name", ["student-t", "quantile", "gamma"])
def test_the_units_of_the_data_do_not_matter(name, unit):
    X, y, *_ = sample(name)
    plain, scaled = Model(name).fit(X, y), Model(name).fit(X / unit + 100 / unit, y * unit)
    factor = unit * (1 if name == "gamma" else unit)
    assert_allclose(scaled.coef_, plain.coef_ * factor, rtol=1e-6)
    assert_allclose(scaled.summary().stderr[1:4], plain.summary().stderr[1:4] * factor, rtol=1e-5)


def test_the_ridge_is_that_of_scikit_learn_summed_over_the_rows():
    X, y, *_ = sample("poisson")
    expected = linear_model.PoissonRegressor(alpha=50 / len(y), tol=1e-12, solver="newton-cholesky").fit(X, y)
    model = Model("poisson", ridge=50).fit(X, y)
    assert_allclose(model.coef_, expected.coef_, rtol=1e-7)
    assert model.summary().loglik == pytest.approx(stats.poisson.logpmf(y, expected.predict(X)).sum())
    assert "bias" in model.summary().text()


def test_a_parameter_can_be_held():
    X, y, *_ = sample("negative-binomial")
    model = Model("negative-binomial", values={"alpha": 0.2}).fit(X, y)
    expected = sm.GLM(y, design(X), sm.families.NegativeBinomial(alpha=0.2)).fit(tol=1e-13)
    assert model.parameters_ == {}
    assert_allclose(model.summary().coef, expected.params, rtol=1e-7)


def test_counts_that_vary_too_little_put_alpha_at_its_boundary():
    X, *_ = sample("poisson")
    y = np.random.default_rng(0).binomial(10, 1 / (1 + np.exp(-X[:, 0] / 3)))
    with pytest.warns(FindingWarning, match="boundary alpha = 0"):
        model = Model("negative-binomial").fit(X, y)
    expected, summary = poisson(X, y, None), model.summary()
    assert model.converged_ and model.parameters_ == {"alpha": 0}
    assert_allclose(
        [summary.coef, summary.stderr], [[*expected.params, 0], [*expected.bse, np.nan]], rtol=1e-6
    )


@pytest.mark.parametrize(("name", "link"), [("student-t", np.positive), ("gamma", np.exp)])
def test_a_fit_through_every_row_is_no_maximum(name, link):
    X, *_ = sample(name)
    with pytest.warns(FindingWarning, match="passes through every row"):
        model = Model(name).fit(X, link(X @ [1, 0.5, 0]))
    assert not model.converged_ and np.isnan([*model.summary().stderr, model.summary().loglik]).all()
    assert_allclose(model.coef_, [1, 0.5, 0], atol=1e-12)


def test_light_tails_put_nu_at_infinity():
    X, *_ = sample("student-t")
    y = X[:, 0] + np.random.default_rng(0).uniform(-1, 1, len(X))
    with pytest.warns(FindingWarning, match="boundary nu = inf"):
        model = Model("student-t").fit(X, y)
    expected = sm.OLS(y, design(X)).fit()
    assert_allclose(
        model.summary().coef, [*expected.params, np.sqrt(expected.ssr / len(y)), np.inf], rtol=1e-7
    )


@pytest.mark.parametrize(
    ("name", "value", "wanted"),
    [
        ("poisson", -1, "0 or more"),
        ("negative-binomial", -2, "0 or more"),
        ("gamma", 0, "above 0"),
        ("probit", 2, "0 or 1"),
    ],
)
def test_a_target_outside_the_domain_is_refused_by_name(name, value, wanted):
    X, y, *_ = sample(name)
    y[7] = value
    with pytest.raises(
        InputError, match=f"The {name} model needs a target that is {wanted}, but y holds {value}"
    ):
        Model(name).fit(X, y)


def test_the_diagnoses_reach_named_models():
    X, y, *_ = sample("poisson")
    with pytest.warns(FindingWarning, match="x4 = x1 - x2"):
        errors = Model("poisson").fit(np.column_stack([X, X[:, 0] - X[:, 1]]), y).summary(robust=True).stderr
    assert np.isnan(errors).tolist() == [False, True, True, False, True]
    with pytest.warns(FindingWarning, match="separation"):
        model = Model("probit").fit(X, X[:, 0] > 0)
    assert not model.converged_ and np.isnan(model.summary().stderr).all()


@pytest.mark.parametrize("name", ["poisson", "student-t", "huber", "lasso"])
def test_memory_beyond_the_data(name, monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.random((100_000, 50)) - 0.5
    y, model = DRAWS[name](rng, 2 * X[:, 0]), Model(name, values=VALUES.get(name))
    model.fit(X[:1000], y[:1000])
    monkeypatch.setenv("DERIVANT_THREADS", "1")
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 1 << 19)
    tracemalloc.start()
    try:
        model.fit(X, y)
        assert model.converged_ and tracemalloc.get_traced_memory()[1] < 0.15 * X.nbytes
    finally:
        tracemalloc.stop()
