"""Every solver beside the closed form, and hand-set runs beside loops written here."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from numeric import LinearDiscriminantAnalysis, LinearRegression, LogisticRegression
from numeric.datasets import diabetes, iris
from tests.numeric.estimators.samples import MODELS, assert_close, fit, sample, weights

# As the manual states it: of the largest coefficient of standardised columns.
TOLERANCE = 1e-6


@pytest.mark.parametrize("ridge", [0, 3])
@pytest.mark.parametrize(
    "name, solver",
    [(name, s) for name in ("linear", "logistic", "softmax") for s in MODELS[name][0].SOLVERS[2:]],
)
def test_defaults_converge_on_raw_data(name, solver, ridge):
    kind, classes = MODELS[name]
    X, y = sample(classes, rows=80)
    X = X * [1000, 1, 0.01] + [5000, 0, 3]
    model, closed = fit(kind(solver, ridge), X, y), fit(kind(ridge=ridge), X, y)
    assert model.converged_ and model.solver_ == solver
    assert_close(model.coef_ * X.std(axis=0), closed.coef_ * X.std(axis=0), TOLERANCE)
    assert_close(model.intercept_, closed.intercept_, 10 * TOLERANCE)
    assert_allclose(model.summary().stderr, closed.summary().stderr, rtol=TOLERANCE)


@pytest.mark.parametrize("solver", ["newton", "gd", "minibatch", "adagrad"])
def test_ill_conditioned_and_deficient_designs(solver):
    X, y, _ = diabetes()
    assert_close(
        weights(fit(LinearRegression(solver), X, y)), weights(LinearRegression().fit(X, y)), TOLERANCE
    )
    X = np.column_stack([X[:, 2] + 1, 2 * X[:, 2]])
    model, closed = (fit(LinearRegression(s, degree=3), X, y, "collinear") for s in (solver, "normal"))
    assert_close(weights(model), weights(closed), TOLERANCE)


@pytest.mark.parametrize("solver", ["eigen", "gd"])
@pytest.mark.parametrize("rows", [slice(None), slice(50, None)])
def test_discriminant_solvers(solver, rows):
    X, y = iris().X[rows] * [1, 100, 1, 0.01], iris().y[rows]
    model = fit(LinearDiscriminantAnalysis(solver), X, y)
    assert model.converged_
    assert_close(model.transform(X), LinearDiscriminantAnalysis().fit_transform(X, y), TOLERANCE)


@pytest.mark.parametrize("kind", [LinearRegression, LogisticRegression])
@pytest.mark.parametrize(
    "options", [{}, {"decay": True}, {"simultaneous": False}, {"solver": "adagrad"}, {"ridge": 5.0}], ids=str
)
def test_a_rate_set_by_hand_runs_the_textbook_loop(kind, options):
    X, y = sample(2, rows=50)
    Z, w, squares = np.column_stack([np.ones(50), X]), np.array([0.5, -1, 0, 2]), np.zeros(4)
    model = fit(kind(learning_rate=0.05, max_iter=20, start=w.copy(), **options), X, y, "not-converged")
    link = expit if kind is LogisticRegression else np.positive
    for t in range(20):
        for part in range(4) if "simultaneous" in options else [slice(None)]:
            slope = ((Z.T @ (link(Z @ w) - y) + options.get("ridge", 0) * w * [0, 1, 1, 1]) / 50)[part]
            squares[part] += slope**2
            w[part] -= (
                0.05 * slope / np.sqrt(squares if "solver" in options else 1 + t * ("decay" in options))
            )
    assert_allclose(weights(model), w, rtol=1e-10)
    assert_allclose(model.history_[-1].parameters["w"], w, rtol=1e-10)
    assert model.n_iter_ == 20 and np.isnan(model.summary().stderr).all()


def test_one_after_another_for_softmax_with_a_weak_penalty():
    X, y = sample(3, rows=80, columns=2)
    model = fit(LogisticRegression(ridge=1, simultaneous=False), 1000 * X, y)
    assert_close(model.coef_, LogisticRegression(ridge=1).fit(1000 * X, y).coef_, TOLERANCE)


def test_batches_are_seeded():
    X, y = sample()
    runs = [
        weights(fit(LinearRegression("sgd", max_iter=2, random_state=seed), X, y, "not-converged"))
        for seed in (1, 1, 2)
    ]
    assert np.array_equal(runs[0], runs[1]) and not np.array_equal(runs[0], runs[2])


def test_a_loss_threshold_asks_for_descent_and_is_not_convergence():
    X, y = sample()
    goal = 1.01 * LinearRegression().fit(X, y).summary().mse / 2
    model = fit(LinearRegression(loss_below=goal), X, y, "not-converged")
    assert model.history_[-1].value < goal <= model.history_[-2].value and not model.converged_


@pytest.mark.parametrize("start", [[1, 1, 1, 1], [100, -500, 300, 1e4], [1e6, 0, 0, 0]])
def test_newton_from_any_start(start):
    X, y = sample(2)
    assert_close(
        weights(fit(LogisticRegression(start=start), X, y)), weights(LogisticRegression().fit(X, y)), 1e-10
    )


def test_newton_cut_short():
    model = fit(LogisticRegression(max_iter=2), *sample(2), "not-converged")
    assert model.n_iter_ == 2 and not model.converged_ and np.isnan(model.summary().stderr).all()
