import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from derive import Objective
from numeric import FindingWarning, maximize, minimize
from numeric.solvers import curvature, surface
from tests.cases import OBJECTIVES

METHODS = ["auto", "lbfgs", "newton-cg", "gd"]
LOGISTIC = "sum(softplus(X*w) - y.*(X*w))"
pytestmark = pytest.mark.filterwarnings("ignore::numeric.FindingWarning")


def reason(result):
    return result.message.key.removeprefix("solvers.")


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("text", "wrt", "start", "why"),
    [
        ("exp(x)", "x", None, "asymptote"),
        ("1 + exp(x) + (z - 1)^2", "x z", None, "asymptote"),
        ("exp(x)", "x", -800, "asymptote"),
        ("x^3", "x", 1, "unbounded"),
        ("-x^4", "x", 0, "unbounded"),
        ("x*z", "x z", None, "unbounded"),
        ("x^2 + z", "x z", None, "unbounded"),
        ("(3*x - 7*z)^2 + z", "x z", None, "unbounded"),
        ("-log(x)", "x", None, "unbounded"),
    ],
)
def test_no_minimum_is_not_convergence(objective, text, wrt, start, why, method):
    with pytest.warns(FindingWarning):
        result = minimize(objective(text, wrt), start=start, method=method)
    assert not result.converged and reason(result) == why
    assert result.findings[0].kind == "not-converged" and np.isfinite(result.value)


@pytest.mark.parametrize("method", METHODS)
def test_the_wrong_extreme_of_a_quadratic(objective, sample, method):
    results = (
        maximize(objective("norm2(X*w - y)^2"), sample.data, method=method),
        minimize(objective("w'*A*w"), {"A": sample.indefinite}, method=method),
    )
    assert [reason(result) for result in results] == ["unbounded"] * 2


@pytest.mark.parametrize("method", ["auto", "lbfgs", "newton-cg"])
@pytest.mark.parametrize("mixing", [np.eye(2), [[1, 3], [2, -1]]])
@pytest.mark.parametrize(
    ("x", "y"), [([1, 2, 3, 4, 5, 6], [0, 0, 0, 1, 1, 1]), ([0, 0, 0, 0, 1, 1], [0, 1, 0, 0, 1, 1])]
)
def test_separated_classes_have_no_finite_fit(objective, x, y, mixing, method):
    result = minimize(objective(LOGISTIC), {"X": np.c_[np.ones(6), x] @ mixing, "y": y}, method=method)
    assert reason(result) == "asymptote" and result.findings[0].columns == ("w",)


def test_a_pole_is_not_a_minimum(objective):
    assert not minimize(objective("1/(x - 1) + x", "x"), start=0.5).converged
    assert not minimize(objective("1/(x - 1) + x", "x"), start=1 + 1e-11, max_iter=0).converged
    assert minimize(objective("1/(x - 1) + x", "x"), start=1 + 1e-11).solution["x"] == pytest.approx(2)


def test_a_saddle_is_left_unless_the_rate_is_set_by_hand(objective):
    loss = objective("(x^2 - 1)^2", "x")
    assert reason(minimize(loss, start=0, learning_rate=0.1)) == "saddle"
    for method in METHODS:
        assert abs(minimize(loss, start=0, method=method).solution["x"]) == pytest.approx(1)


@pytest.mark.parametrize(
    ("text", "start", "best"),
    [("x^4", 1, 0), ("(x - 1)^4", 0, 1), ("exp(x) - x", 30, 0), ("1e12 + exp(x) - 2*x", -50, np.log(2))],
)
@pytest.mark.parametrize("method", ["newton", "lbfgs"])
def test_degenerate_and_distant_minima_are_convergence(objective, text, start, best, method):
    result = minimize(objective(text, "x"), start=start, method=method)
    assert result.converged and result.solution["x"] == pytest.approx(best, abs=1e-7)


@settings(max_examples=20)
@given(
    st.integers(-30, 30), st.lists(st.integers(-12, 12), min_size=4, max_size=4), st.sampled_from(METHODS[:3])
)
def test_neither_verdict_nor_answer_depends_on_scale(objective, sample, size, units, method):
    loss, units = objective(f"s*{LOGISTIC}"), 10.0 ** np.array(units)
    best = minimize(loss, {"X": sample.X, "y": sample.labels, "s": 1}).solution["w"]
    data = {"X": sample.X * units, "y": sample.labels, "s": 10.0**size}
    result = minimize(loss, data, method=method)
    assert result.converged
    assert_allclose(result.solution["w"] * units, best, rtol=1e-7)
    assert not minimize(loss, data, best / units * (1 + 1e-6), max_iter=0).converged
    assert minimize(loss, data, best / units, max_iter=0).converged


def test_flat_directions_are_not_mistaken_for_asymptotes(objective, sample):
    correlation = objective("y'*X*w/sqrt(w'*X'*X*w)")
    result = maximize(correlation, sample.data)
    assert result.converged and result.value == pytest.approx(np.linalg.norm(sample.X @ sample.fit))
    assert minimize(objective(LOGISTIC), {"X": np.c_[sample.X, sample.X], "y": sample.labels}).converged


def test_one_falling_direction_among_thousands_is_found(objective):
    c = np.linspace(1, 2, 3000)
    c[1234] = -0.01
    result = minimize(objective("sum(c.*w.^2 + w.^4)"), {"c": c}, np.zeros(3000))
    assert result.converged and result.value == pytest.approx(-(0.01**2) / 4)


@pytest.mark.parametrize("case", OBJECTIVES[1::2], ids=lambda case: case["id"])
def test_what_is_called_a_minimum_is_lower_than_its_surroundings(case):
    name, shapes = case["wrt"], {name: tuple(shape) for name, shape in case["shapes"].items()}
    loss, rng = Objective(case["expr"], name, shapes), np.random.default_rng(0)
    result = minimize(loss, case["point"])
    assert result.value <= case["value"] + 1e-12
    assert result.converged or result.findings[0].kind == "not-converged"
    for step in [1e-2, 1e-4] * 10 * result.converged:
        near = result.solution[name] + step * rng.normal(size=np.shape(result.solution[name]))
        assert loss.compile().value(**case["point"] | {name: near}) >= result.value - 1e-10


def test_an_error_outside_the_krylov_space_is_not_overlooked(objective, monkeypatch):
    monkeypatch.setattr(surface, "_MOST_BY_PRODUCTS", 0)
    monkeypatch.setattr(surface, "MOST_BY_FORMULA", 0)
    monkeypatch.setattr(curvature, "_KRYLOV_SIZE", 20)
    random = np.random.default_rng(0)
    axes, c = np.linalg.qr(random.normal(size=(100, 100)))[0], random.uniform(1, 2, 100)
    data = {"A": axes * np.logspace(0, -10, 100) @ axes.T, "c": c}
    loss = objective("1 + (w - c)'*A*(w - c)", A="symmetric")
    assert not minimize(loss, data, c + 1e-3 * axes[:, -1] + 1e-9 * axes[:, 0], max_iter=0).converged
    assert minimize(loss, data, c, max_iter=0).converged
