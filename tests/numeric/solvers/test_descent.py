import io
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose

from numeric import FindingWarning, maximize, minimize
from numeric.solvers import run
from tests.cases import pitfalls

SQUARES = "norm2(X*w - y)^2/(2*n)"
pytestmark = pytest.mark.filterwarnings("ignore::numeric.FindingWarning")


@pytest.mark.parametrize(
    "options",
    [
        {"method": "gd"},
        {"method": "sgd"},
        {"method": "minibatch"},
        {"method": "adagrad"},
        {"method": "adagrad", "batch_size": 7},
        {"method": "gd", "simultaneous": False},
        {"method": "gd", "decay": True},
    ],
)
def test_defaults_reach_the_closed_form(objective, sample, options):
    result = minimize(objective(SQUARES), sample.data, **options)
    assert result.converged
    assert_allclose(result.solution["w"], sample.fit, rtol=1e-7)


@pytest.mark.parametrize("method", ["gd", "sgd", "minibatch", "adagrad"])
def test_ascent_on_several_variables_agrees_with_newton(objective, sample, method):
    likelihood = objective("y'*(X*w + b) - sum(softplus(X*w + b)) - w'*w", "w b")
    data = {"X": sample.X, "y": sample.labels}
    result, best = maximize(likelihood, data, method=method), maximize(likelihood, data)
    assert result.converged
    assert_allclose(result.solution["w"], best.solution["w"], rtol=1e-7)
    assert result.solution["b"] == pytest.approx(best.solution["b"], rel=1e-7)


@pytest.mark.parametrize("decay", [False, True])
@pytest.mark.parametrize(("method", "size"), [("gd", 60), ("sgd", 1), ("minibatch", 32), ("adagrad", 60)])
def test_a_rate_set_by_hand_gives_the_textbook_run(objective, sample, method, size, decay):
    w, squares, updates, rng = np.zeros(4), np.zeros(4), 0, np.random.default_rng(5)
    for _ in range(3):
        for rows in np.split(rng.permutation(60), range(size, 60, size)):
            X, y = sample.X[rows], sample.y[rows]
            gradient = 2 * 60 / len(rows) * X.T @ (X @ w - y) + 2 * 3 * w
            squares += gradient**2
            rate = 1e-3 / np.sqrt(updates + 1) ** decay
            w, updates = w - rate * gradient / np.sqrt(squares) ** (method == "adagrad"), updates + 1
    result = minimize(
        objective("norm2(X*w - y)^2 + lam*w'*w"),
        sample.data | {"lam": 3},
        method=method,
        learning_rate=1e-3,
        decay=decay,
        max_iter=3,
        seed=5,
    )
    assert_allclose(result.solution["w"], w, rtol=1e-12)
    assert result.history[-1].rate == pytest.approx(rate)
    assert (result.iterations, result.converged) == (3, False)


def test_one_after_another_uses_the_coordinates_already_updated(objective, sample):
    w = np.zeros(4)
    for k in range(4):
        w[k] -= 0.5 * sample.X[:, k] @ (sample.X @ w - sample.y) / 60
    result = minimize(objective(SQUARES), sample.data, learning_rate=0.5, simultaneous=False, max_iter=1)
    assert_allclose(result.solution["w"], w)


def test_a_step_on_a_symmetric_matrix_is_minus_the_rate_times_the_gradient(objective, sample):
    loss = objective("tr(S*P) - logdet(P)", "P", P="positive-definite")
    result = minimize(loss, {"S": sample.definite}, np.eye(4), learning_rate=0.01, max_iter=1)
    assert_allclose(result.solution["P"], np.eye(4) - 0.01 * (sample.definite - np.eye(4)))


def test_the_default_rate_is_the_reciprocal_of_the_largest_eigenvalue(objective, sample):
    result = minimize(objective(SQUARES), sample.data, method="gd")
    assert result.history[1].rate == pytest.approx(60 / np.linalg.norm(sample.X, 2) ** 2)


@pytest.mark.parametrize("max_iter", [None, 1])
def test_divergence_gives_the_bound_and_the_condition_number(objective, max_iter):
    (case,) = pitfalls("divergence")
    area, price = np.loadtxt(io.StringIO(case["input"]["csv"]), delimiter=",", skiprows=1).T
    data = {"X": np.c_[np.ones(5), area], "y": price}
    with pytest.warns(FindingWarning, match=r"2/λmax = 0\.0001241.*9\.76e\+04"):
        result = minimize(objective(SQUARES), data, learning_rate=0.01, max_iter=max_iter)
    assert [finding.kind for finding in result.findings] == ["diverged"]
    assert not result.converged and result.iterations < 5 and np.isfinite(result.value)


def test_a_loss_threshold_stops_the_run_but_is_not_convergence(objective, sample):
    result = minimize(objective(SQUARES), sample.data, learning_rate=0.05, loss_below=0.5)
    assert result.history[-2].value >= 0.5 > result.value
    assert not result.converged and "threshold" in result.message


def test_constant_rate_sgd_does_not_claim_convergence(objective, sample):
    result = minimize(objective(SQUARES), sample.data, method="sgd", learning_rate=0.01, max_iter=50)
    assert not result.converged
    assert_allclose(result.solution["w"], sample.fit, atol=0.1)


def test_the_seed_decides_the_shuffle(objective, sample):
    values = [
        minimize(objective(SQUARES), sample.data, method="sgd", max_iter=2, seed=s).value for s in (1, 1, 2)
    ]
    assert values[0] == values[1] != values[2]


def test_a_long_history_is_thinned_but_keeps_both_ends(objective, sample, monkeypatch):
    monkeypatch.setattr(run, "MOST_RECORDS", 40)
    result = minimize(objective(SQUARES), sample.data, learning_rate=1e-4, max_iter=1001)
    first, last = result.history[0], result.history[-1]
    assert len(result.history) <= 41 and (first.iteration, last.iteration) == (0, 1001)
    assert first.gradient_norm == pytest.approx(np.linalg.norm(sample.X.T @ sample.y) / 60)
    assert not first.parameters["w"].any() and np.array_equal(last.parameters["w"], result.solution["w"])


@pytest.mark.parametrize("progress", [None, True])
def test_progress_is_silent_off_a_terminal_unless_asked_for(objective, sample, capsys, progress):
    with warnings.catch_warnings(action="error"):
        minimize(objective(SQUARES), sample.data, method="gd", progress=progress)
    assert ("gd" in capsys.readouterr().err) == bool(progress)


@pytest.mark.parametrize("offset", [0, 1000])
@pytest.mark.parametrize(
    "options",
    [*({"method": name} for name in ("gd", "sgd", "minibatch", "adagrad")), {"simultaneous": False}],
)
def test_defaults_converge_on_raw_columns(objective, sample, offset, options):
    X = (sample.X + offset) * [1, 1e3, 1e-3, 50]
    result = minimize(objective(SQUARES), {"X": X, "y": sample.y}, **options)
    assert result.converged
    assert_allclose(result.solution["w"], np.linalg.lstsq(X, sample.y)[0], rtol=1e-6)


def test_without_scaling_a_step_is_along_the_gradient(objective, sample):
    X = sample.X * [1, 1e3, 1e-3, 50]
    result = minimize(objective(SQUARES), {"X": X, "y": sample.y}, method="gd", scale=False, max_iter=1)
    assert_allclose(result.solution["w"], X.T @ sample.y / np.linalg.norm(X, 2) ** 2)


def test_a_long_run_stops_soon_after_it_converges(objective):
    result = minimize(objective("(x - 1)^2/2", "x"), learning_rate=1.6e-3)
    assert result.converged and result.iterations == pytest.approx(
        np.log(1e-8) / np.log(1 - 1.6e-3), rel=0.02
    )
