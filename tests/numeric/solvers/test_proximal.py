"""A separable kink, beside scikit-learn and the conditions for a minimum."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.covariance import graphical_lasso

from numeric import maximize, minimize
from numeric.solvers.proximal import split

pytestmark = pytest.mark.filterwarnings("ignore::numeric.FindingWarning")

# A smooth loss of the scores, and its slope in them.
LOSSES = {
    "norm2(X*w + b - y)^2/2": lambda z, y: z - y,
    "sum(softplus(X*w + b)) - y'*(X*w + b)": lambda z, y: expit(z) - y,
    "sum(exp(X*w + b) - y.*(X*w + b))": lambda z, y: np.exp(z) - y,
}


@settings(max_examples=40)
@given(st.integers(0, 2**32 - 1), st.sampled_from(list(LOSSES)), st.sampled_from([3, 20, 90]), st.booleans())
def test_the_subgradient_vanishes(objective, seed, text, columns, repeated):
    random = np.random.default_rng(seed)
    X = (random.normal(size=(30, columns)) + random.normal(size=(30, 1))) * 10.0 ** random.integers(
        -1, 2, columns
    )
    X[:, 2] = X[:, 1] if repeated else X[:, 2]
    y = np.append(X[2:, 0] / X[:, 0].std() + random.normal(size=28) > 0, [0, 1])[np.r_[28, 29, :28]]
    slopes = 10 ** random.uniform(-2, 1.5) * np.ones(columns)
    result = minimize(objective(f"{text} + c'*abs(w)", "w b"), {"X": X, "y": y, "c": slopes})
    w, b = result.solution.values()
    pulls = LOSSES[text](X @ w + b, y)
    assert result.converged and result.iterations < 30 and abs(pulls.sum()) < 1e-8
    assert_allclose((pulls @ X)[w != 0], -(slopes * np.sign(w))[w != 0], rtol=1e-6)
    assert np.all(np.abs(pulls @ X) <= slopes * (1 + 1e-6))


@pytest.mark.parametrize(
    ("kink", "separable"),
    [
        *(
            (kink, True)
            for kink in ("lam*norm1(c.*w)", "mean(abs(w))/2", "sum(relu(w) + 3*relu(-w))", "sum(max(w, 0))")
        ),
        *((kink, False) for kink in ("norm1(A*w)", "norm1(w - c)", "norm2(w)", "abs(sum(w))", "norm1(w)^2")),
        *(
            (kink, False)
            for kink in ("sum(min(abs(w), 1))", "sum(sqrt(abs(w)))", "sum(step(w))", "w'*abs(w)")
        ),
    ],
)
def test_which_kinks_are_separable(objective, kink, separable):
    assert bool(split(objective(f"norm2(X*w - y)^2 + {kink}"))) == separable


def test_the_graphical_lasso(objective, sample):
    S = np.cov((sample.X @ sample.definite).T) / 50
    loss = objective("logdet(P) - tr(S*P) - lam*norm1(P)", "P", P="positive-definite")
    result = maximize(loss, {"S": S, "lam": 0.1})
    assert result.converged and result.iterations < 15
    expected = graphical_lasso(S + 0.1 * np.eye(4), 0.1, tol=1e-13, enet_tol=1e-14, max_iter=1000)[1]
    assert_allclose(result.solution["P"], expected, rtol=1e-7)


def test_an_intercept_that_runs_off_is_not_convergence(objective, sample):
    loss = objective("sum(softplus(X*w + b)) - y'*(X*w + b) + norm1(w)", "w b")
    assert not minimize(loss, {"X": sample.X, "y": np.zeros(60)}).converged
