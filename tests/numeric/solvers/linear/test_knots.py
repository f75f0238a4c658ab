"""Quantile regression, the hinge and Huber's loss, beside linear programs and optimality conditions."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import linprog
from sklearn.linear_model import QuantileRegressor

from derive import Objective
from numeric import minimize

pytestmark = pytest.mark.filterwarnings("ignore::numeric.FindingWarning")

SHAPES = {"X": ("n", "d"), "y": ("n",), "q": ("n",), "b": (), "tau": ()}
PINBALLS = [
    "q'*(tau*relu(r) + (1 - tau)*relu(-r))",
    "q'*max(tau*r, (tau - 1)*r)",
    "q'*where(r >= 0, tau*r, (tau - 1)*r)",
    "sum(q.*r.*(tau - step(-r)))",
]
LOSSES = [Objective(f"r = y - X*w - b; {text}", ["w", "b"], SHAPES) for text in PINBALLS]


def least_pinball(X, y, weights, tau):
    """By the dual program."""
    Z = np.c_[np.ones(len(y)), X]
    return -linprog(-y, A_eq=Z.T, b_eq=np.zeros(Z.shape[1]), bounds=np.outer(weights, [tau - 1, tau])).fun


@settings(max_examples=40)
@given(st.integers(0, 2**32 - 1), st.sampled_from(LOSSES), st.sampled_from([6, 50, 3000]), st.booleans())
def test_quantiles_are_exact(seed, loss, rows, discrete):
    random = np.random.default_rng(seed)
    X, tau = random.standard_t(3, (rows, 3)), random.choice([0.02, 0.3, 0.5, 0.9])
    X[:, 2] = np.arange(rows) % 1000 == 1  # a rare category, which thinning passes over
    y = X.sum(axis=1) + random.standard_t(2, rows) * (1 + np.abs(X[:, 0]))
    X, y = (X.round(), y.round()) if discrete else (X, y)
    weights, units = random.integers(1, 4, rows), 10.0 ** random.integers(-6, 6, 4)
    data = {"X": (X + 100) * units[:3], "y": y * units[3], "q": weights, "tau": tau}
    result = minimize(loss, data)
    assert result.converged and result.iterations == 1
    assert result.value / units[3] == pytest.approx(least_pinball(X, y, weights, tau), rel=1e-9, abs=1e-9)


# Each loss of r = y - X*w, with the places of its knots, the rise of its slope at each, and its first slope.
SEVERAL = {
    "sum(relu(abs(y - X*w) - 0.5))": ([-0.5, 0.5], [1, 1], -1),
    "sum(abs(y - X*w) + 2*relu(y - X*w - 1))": ([0, 1], [2, 2], -1),
    "sum(relu(relu(abs(y - X*w) - 0.5) - 1) + abs(y - X*w))": ([-1.5, 0, 1.5], [1, 2, 1], -2),
}


@settings(max_examples=20)
@given(
    st.integers(0, 2**32 - 1), st.sampled_from(list(SEVERAL)), st.sampled_from([6, 60, 1500]), st.booleans()
)
def test_several_knots_in_a_row_are_exact(objective, seed, text, rows, discrete):
    random, (places, rises, first) = np.random.default_rng(seed), SEVERAL[text]
    X = np.c_[np.ones(rows), random.normal(size=(rows, 3))]
    y = X.sum(axis=1) + random.choice([0.1, 0.3, 1, 30]) * random.normal(size=rows)
    X, y = (X.round(), y.round()) if discrete else (X, y)
    result = minimize(objective(text), {"X": X * 10.0 ** random.integers(-3, 4, 4), "y": y})
    dual = linprog(
        np.concatenate([place - y for place in places]),
        A_eq=np.tile(X.T, len(places)),
        b_eq=-first * X.sum(axis=0),
        bounds=np.outer(np.repeat(rises, rows), [0, 1]),
    )
    least = objective(text).compile().value(X=X, y=y, w=-dual.eqlin.marginals)
    assert result.converged and result.iterations == 1
    assert result.value == pytest.approx(least, rel=1e-9, abs=1e-9)


@pytest.mark.parametrize(("unit", "origin", "error"), [(1e-12, 0, 1e-9), (1, 1e10, 1e-4)])
def test_two_knots_stay_apart_in_any_units(objective, sample, unit, origin, error):
    loss, X = objective("sum(relu(abs(X*w - y) - s))"), np.c_[np.ones(len(sample.y)), sample.X]
    plain = minimize(loss, {"X": X, "y": sample.y, "s": 0.1})
    result = minimize(loss, {"X": X, "y": sample.y * unit + origin, "s": 0.1 * unit})
    assert result.converged
    assert_allclose(result.solution["w"][1:] / unit, plain.solution["w"][1:], atol=error)


def test_a_median_with_a_lasso_penalty_has_exact_zeros(objective, sample):
    result = minimize(objective("norm1(X*w - y)/(2*n) + lam*norm1(w)"), sample.data | {"lam": 0.1})
    peer = QuantileRegressor(alpha=0.1, fit_intercept=False).fit(sample.X, sample.y)
    assert result.converged
    assert_allclose(result.solution["w"], peer.coef_, rtol=1e-8)


@pytest.mark.parametrize(
    "text",
    [
        "norm1(X*w - y) + sum(step(abs(X*w - y) - 1))",
        "norm1(X*w - y) + sum(step((X*w - y).^2 - 1))",
        "norm1(X*w - y) + sum(step(X*w - y))",
    ],
)
def test_peaks_and_jumps_are_not_taken_for_knots(objective, sample, text):
    loss, random = objective(text), np.random.default_rng(0)
    result = minimize(loss, sample.data)
    assert result.iterations > 1
    for move in 1e-4 * random.normal(size=(50 * result.converged, 4)):
        assert loss.compile().value(**sample.data, w=result.solution["w"] + move) >= result.value - 1e-9


@pytest.mark.parametrize("delta", [1e-3, 1.345, 1e3])
@pytest.mark.parametrize(
    "text",
    ["sum(where(abs(r) <= m, r.^2/2, m*(abs(r) - m/2)))", "sum(min(abs(r), m).*(abs(r) - min(abs(r), m)/2))"],
)
def test_hubers_loss_in_any_units(text, delta):
    loss = Objective(f"r = y - X*w - b; {text}", ["w", "b"], {"X": ("n", "d"), "b": (), "m": ()})
    random = np.random.default_rng(0)
    X = random.normal(size=(300, 3))
    y = 5000 + X @ [300, 0, -20] + random.standard_t(2, 300)
    result = minimize(loss, {"X": X, "y": y, "m": delta})
    pulls = np.clip((y - X @ result.solution["w"] - result.solution["b"]) / delta, -1, 1)
    assert result.converged and result.iterations < 5
    assert_allclose(pulls @ np.c_[np.ones(300), X], 0, atol=1e-8 / min(delta, 1))
