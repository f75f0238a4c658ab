"""A typed objective gains what the estimators have: all the digits, and the diagnoses."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import linprog

from derive import Objective
from derive.codegen import blocks
from derive.errors import InputError
from numeric import LinearRegression, LogisticRegression, maximize, minimize
from numeric.exact import digits, exact_coefficients
from numeric.solvers import solve
from numeric.solvers.surface import Surface

pytestmark = pytest.mark.filterwarnings("ignore::numeric.FindingWarning")

POISSON = "sum(exp(X*w + b)) - y'*(X*w + b)"


def kinds(result):
    return [finding.kind for finding in result.findings]


@pytest.mark.parametrize("text", ["norm2(X*w + b - y)^2", "mean((y - b - X*w).^2)/2"])
def test_least_squares_far_from_the_origin_keeps_its_digits(objective, sample, text):
    X = sample.X * [1, 1e-3, 1e4, 1] + [1e9, 2000, 0, 0]
    X[:, 3] = X[:, 2] + 1e-3 * X[:, 3]
    found = minimize(objective(text, "w b"), {"X": X, "y": sample.y}).solution
    exact = exact_coefficients(LinearRegression().fit(X, sample.y), X, sample.y)
    assert digits([found["b"], *found["w"]], exact) >= 14


def test_a_dependency_is_spelled_out_for_any_loss(objective, sample):
    frame = pd.DataFrame(sample.X[:, :2], columns=["c", "a"]).eval("k = c + 273.15")
    y = np.random.default_rng(0).poisson(np.exp(sample.X[:, 0] / 2))
    fit = solve(objective(POISSON, "w b"), {"X": frame, "y": y})
    assert fit.result.converged and kinds(fit.result) == ["collinear"]
    assert "k = c + 273.15" in fit.result.findings[0].message
    peer = sm.Poisson(y, sm.add_constant(sample.X[:, :2])).fit(disp=0)
    assert_allclose(fit.result.solution["w"], peer.params[[1, 2, 1]] * [0.5, 1, 0.5], rtol=1e-9)
    assert_allclose(fit.standard_errors(fit.root)["w"], [np.nan, peer.bse[2], np.nan], rtol=1e-7)


def test_a_group_whose_counts_are_all_zero(objective, sample):
    group, y = np.arange(60) < 7, np.random.default_rng(0).poisson(np.exp(1 + sample.X[:, 0] / 2))
    fit = solve(objective(POISSON, "w b"), {"X": np.c_[sample.X, group], "y": y * ~group})
    assert not fit.result.converged and kinds(fit.result) == ["not-converged", "separation"]
    assert fit.result.findings[1].columns == ("x5",) and "7 of 60 rows" in fit.result.findings[1].message
    rest = sm.Poisson(y[7:], sm.add_constant(sample.X[7:])).fit(disp=0)
    assert_allclose(fit.result.solution["w"][:4], rest.params[1:], rtol=1e-8)
    assert_allclose(fit.standard_errors(fit.root)["w"], [*rest.bse[1:], np.nan], rtol=1e-7)


@pytest.mark.parametrize("offset", [40, -40, 300])
def test_a_large_offset_is_not_taken_for_running_away(objective, sample, offset):
    y = np.random.default_rng(0).poisson(np.exp(sample.X[:, 0] / 2))
    loss, data = objective("sum(exp(X*w + b + q)) - y'*(X*w + b + q)", "w b"), {"X": sample.X, "y": y}
    moved, plain = (minimize(loss, data | {"q": np.full(60, size)}) for size in (offset, 0))
    assert moved.converged and moved.solution["b"] + offset == pytest.approx(plain.solution["b"])
    alone = minimize(loss, data | {"y": 0 * y, "q": np.full(60, offset)})
    assert not alone.converged and "Separation by intercept" in alone.findings[-1].message


# A loss, and from y the sign that each row's score may run off with: 0 where it may not.
LOSSES = {
    "sum(exp(X*w)) - y'*X*w": lambda y: -1.0 * (y == 0),
    "sum(exp((1 - 2*y).*(X*w)))": lambda y: 2 * y - 1,
    "-y'*log(normcdf(X*w)) - (1 - y)'*log(normcdf(-X*w))": lambda y: 2 * y - 1,
}


@settings(max_examples=60)
@given(st.integers(0, 2**32 - 1), st.sampled_from(list(LOSSES)))
def test_a_search_for_false_convergence_and_false_separation(objective, seed, text):
    random = np.random.default_rng(seed)
    X = np.c_[np.ones(12), random.normal(size=(12, 2)).round()]
    y = 1.0 * (X @ random.normal(size=3) + random.normal(size=12) > 0)
    sides = LOSSES[text](y)
    margins, level = X * sides[:, None], X[sides == 0]
    program = linprog(-margins.sum(axis=0), -margins, np.zeros(12), level, np.zeros(len(level)), (-1, 1))
    result = minimize(objective(text), {"X": X * 2.0 ** random.integers(-10, 10, 3), "y": y})
    assert result.converged == (-program.fun < 1e-7) == ("separation" not in kinds(result))


@pytest.mark.parametrize(("columns", "classes"), [(2, 6), (5, 3), (30, 3)])
def test_typed_softmax_is_the_estimators(columns, classes):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(400, columns)), random.integers(0, classes, 400)
    text = "sum(Y.*log(softmax(X*W + b')))"
    loss = Objective(text, ["W", "b"], {"X": ("n", "d"), "Y": ("n", "k"), "b": ("k",)})
    fit, model = solve(loss, {"X": X, "Y": np.eye(classes)[y]}, sign=-1), LogisticRegression().fit(X, y)
    assert fit.result.converged and not fit.result.findings
    assert_allclose(fit.result.solution["W"].T, model.coef_, atol=1e-10)
    peer = sm.MNLogit(y, sm.add_constant(X)).fit(disp=0)
    centre = np.kron(np.eye(classes)[:, 1:] - 1 / classes, np.eye(columns + 1))
    errors = np.sqrt(np.diag(centre @ peer.cov_params() @ centre.T)).reshape(classes, -1)
    assert_allclose(fit.standard_errors(fit.root)["W"].T, errors[:, 1:], rtol=1e-6)


def test_targets_that_do_not_sum_to_one_keep_every_direction(objective, sample):
    Y = np.random.default_rng(0).random((60, 3))
    loss = objective("sum(Y.*(X*W)) - sum(logsumexp(X*W)) - norm2(W)^2", "W")
    result = maximize(loss, {"X": sample.X, "Y": Y})
    assert result.converged
    assert np.abs(loss.compile().gradient(X=sample.X, Y=Y, **result.solution)).max() < 1e-10


@pytest.mark.parametrize("seed", [0, 2])
def test_forty_random_classes_take_a_few_steps(seed):
    random = np.random.default_rng(seed)
    X, y = random.normal(size=(300, 4)), random.integers(0, 40, 300)
    model = LogisticRegression().fit(X, y)
    assert model.converged_ and model.n_iter_ < 12
    assert np.abs(model.objective_.compile().gradient(**model.objective_data(X, y))).max() < 1e-9


@pytest.fixture
def many_rows(monkeypatch):
    """Counts on data of many blocks, and a list of the passes over all of it that form a Hessian."""
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 1 << 18)
    random, hessians, evaluate = np.random.default_rng(0), [], Surface._evaluate
    X = random.normal(size=(30_000, 4))

    def counted(surface, x, *wanted):
        hessians.extend(name for name in wanted if name == "hessian" and surface.stride == 1)
        return evaluate(surface, x, *wanted)

    monkeypatch.setattr(Surface, "_evaluate", counted)
    return X, random.poisson(np.exp(X @ [0.5, 0, -0.3, 0.1] + 2)), hessians


@pytest.mark.parametrize("text", [POISSON, "sum(exp(X*w + b*q)) - y'*(X*(w + 0*c) + b*q)"])
def test_a_warm_start_saves_most_hessians_of_all_the_rows(objective, many_rows, text):
    X, y, hessians = many_rows
    loss, data = objective(text, "w b"), {"X": X, "y": y, "q": np.ones(len(y)), "c": np.ones(4)}
    result = minimize(loss, {name: data[name] for name in loss.shapes if name in data})
    peer = sm.Poisson(y, sm.add_constant(X)).fit(disp=0)
    assert result.converged and len(hessians) <= 2
    assert_allclose([result.solution["b"], *result.solution["w"]], peer.params, rtol=1e-9)


def test_rows_that_the_warm_start_passes_over_still_count(objective, many_rows):
    X, y, _ = many_rows
    X[:, 1], y[[1, 2, 3]] = np.isin(np.arange(len(y)), [1, 2, 3]), 500
    result = minimize(objective(POISSON, "w b"), {"X": X, "y": y})
    mean = np.exp(X @ result.solution["w"] + result.solution["b"])
    assert result.converged and mean[1:4].sum() == pytest.approx(1500, rel=1e-9)
    X[-1, 2] = np.nan
    with pytest.raises(InputError, match="NaN"):
        minimize(objective(POISSON, "w b"), {"X": X, "y": y})
