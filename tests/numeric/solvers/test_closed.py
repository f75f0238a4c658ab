import tracemalloc

import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_allclose

from numeric import FindingWarning, maximize, minimize
from numeric.solvers import optimizers, surface
from numeric.solvers.linear import fitting

SQUARES = "norm2(X*w - y)^2"


def test_weights_a_penalty_and_an_intercept(objective, sample):
    weights, design = np.linspace(0, 2, 60), np.c_[sample.X, np.ones(60)]
    loss = objective("sum(q.*(X*w + b - y).^2) + lam*w'*w", "w b")
    result = minimize(loss, sample.data | {"q": weights, "lam": 2})
    gram = design.T * weights @ design + np.diag([2, 2, 2, 2, 0])
    assert (result.method, result.converged, result.iterations) == ("normal", True, 1)
    assert_allclose(np.r_[*result.solution.values()], np.linalg.solve(gram, design.T * weights @ sample.y))


@pytest.mark.parametrize(
    ("text", "method"),
    [
        (SQUARES, "auto"),
        (SQUARES, "newton"),
        ("mean(q.*(y - X*w).^2)", "normal"),
        ("(y - X*w)'*inv(M)*(y - X*w)", "normal"),
    ],
)
def test_ill_conditioning_is_not_squared(objective, text, method):
    left, _, right = np.linalg.svd(np.random.default_rng(0).normal(size=(32, 7)), full_matrices=False)
    X = left * np.logspace(0, -9, 7) @ right
    data = {"X": X, "y": X.sum(axis=1), "q": np.arange(1, 33), "M": np.eye(32) + 0.5}
    loss = objective(text)
    result = minimize(loss, {name: data[name] for name in loss.shapes if name != "w"}, method=method)
    assert np.linalg.cond(X / np.linalg.norm(X, axis=0)) > 1e8
    assert result.converged and not result.findings
    assert_allclose(result.solution["w"], 1, rtol=1e-6)


@pytest.mark.parametrize("rows", [60, 3])
def test_a_singular_system_gives_the_shortest_solution(objective, sample, rows):
    X, y = np.c_[sample.X, 1000 * sample.X[:, 0], np.zeros(60)][:rows], sample.y[:rows]
    with pytest.warns(FindingWarning, match=f"rank {min(rows, 4)} of 6"):
        result = minimize(objective(SQUARES), {"X": X, "y": y}, np.ones(6))
    assert result.converged and result.findings[0].kind == "collinear"
    assert_allclose(result.solution["w"], np.linalg.pinv(X) @ y, atol=1e-10)


@pytest.mark.parametrize("method", ["auto", "normal", "lbfgs"])
def test_a_hessian_too_large_to_form(objective, sample, monkeypatch, method):
    monkeypatch.setattr(surface, "_MOST_BY_PRODUCTS", 0)
    monkeypatch.setattr(surface, "MOST_BY_FORMULA", 0)
    monkeypatch.setattr(fitting, "MOST_BY_FORMULA", 0)
    Y = np.c_[sample.y, sample.labels]
    result = minimize(objective("norm2(X*W - Y)^2", "W"), {"X": sample.X, "Y": Y}, method=method)
    assert result.converged and result.method == method.replace("auto", "newton-cg")
    assert_allclose(result.solution["W"], np.linalg.lstsq(sample.X, Y)[0], rtol=1e-7)


@pytest.mark.filterwarnings("ignore::numeric.FindingWarning")
@pytest.mark.parametrize("collinear", [False, True])
def test_large_data_is_never_copied(objective, collinear):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200_000, 20)), rng.normal(size=200_000)
    X[:, 0] = X[:, 1] if collinear else X[:, 0]
    minimize(objective(SQUARES), {"X": X[:50], "y": y[:50]})
    tracemalloc.start()
    result = minimize(objective(SQUARES), {"X": X, "y": y})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 2
    assert_allclose(result.solution["w"], np.linalg.lstsq(X, y)[0], rtol=1e-9)


@pytest.mark.parametrize("method", ["auto", "newton", "gd"])
@pytest.mark.parametrize(("solve", "end"), [(minimize, 0), (maximize, -1)])
def test_a_quotient_reaches_the_end_of_the_spectrum(objective, sample, solve, end, method):
    A = np.triu(sample.indefinite)
    result = solve(objective("(w'*A*w)/(w'*B*w)"), {"A": A, "B": sample.definite}, method=method)
    assert result.converged and result.method == method.replace("auto", "eigen")
    assert result.value == pytest.approx(scipy.linalg.eigvalsh((A + A.T) / 2, sample.definite)[end])


@pytest.mark.parametrize("text", [SQUARES, "y'*X*w"])
def test_an_unbounded_quadratic_ends_no_worse_than_it_began(objective, sample, text):
    with pytest.warns(FindingWarning, match="unbounded"):
        result = maximize(objective(text), sample.data, 2 * sample.fit)
    assert result.value >= result.history[0].value


def test_conjugate_gradients_that_cannot_finish_are_cut_short(objective, sample, monkeypatch):
    monkeypatch.setattr(optimizers, "_PRODUCTS", 1)
    result = minimize(objective(SQUARES), sample.data, method="newton-cg")
    assert result.converged and result.history[-1].rate == 1  # a step of Newton's own
