"""`minimize` and `maximize` under constraints, against published optima and other libraries."""

import pickle

import numpy as np
import pytest
import scipy.linalg
import scipy.optimize
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import Lasso
from sklearn.svm import SVC

from derive import InputError, Objective
from numeric import maximize, minimize
from numeric.findings import FindingWarning
from tests.cases import SOLUTIONS

rng = np.random.default_rng(0)
X = rng.normal(size=(40, 4))
y = X @ [1, -2, 0, 0.5] + rng.normal(size=40)
S, c = X.T @ X, rng.uniform(1, 2, 4)
SOFT_MARGIN = next(case for case in SOLUTIONS if case["id"] == "soft_margin")


def objective(case):
    return Objective(case["expr"], case["wrt"], assume=case.get("assume"), subject_to=case.get("subject_to"))


def failure(solver, *arguments, **options):
    with pytest.warns(FindingWarning):
        result = solver(*arguments, **options)
    assert not result.converged
    return result.findings[0]


@pytest.mark.parametrize("case", SOLUTIONS, ids=lambda case: case["id"])
def test_each_shared_problem_is_solved(case):
    result = (minimize if case["sense"] == "min" else maximize)(objective(case), case["data"])
    assert result.converged
    for name, expected in case["solution"].items():
        sign = np.sign(np.vdot(expected, result.solution[name])) if case.get("up_to_sign") else 1
        np.testing.assert_allclose(sign * result.solution[name], expected, atol=1e-6)


@pytest.mark.parametrize("rows", [12, 400])
def test_the_derived_dual_of_the_soft_margin_agrees_with_its_primal_and_with_scikit_learn(rows):
    x = rng.normal(size=(rows, 3))
    data = {"x": x, "y": np.sign(x[:, 0] + rng.normal(size=rows)), "C": 2}
    data = SOFT_MARGIN["data"] if rows == 12 else data
    svm = objective(SOFT_MARGIN)
    primal, dual = minimize(svm, data), maximize(svm.dual().objective, data)
    peer = SVC(kernel="linear", C=2, tol=1e-10).fit(data["x"], data["y"])
    assert primal.converged and dual.converged and dual.value == pytest.approx(primal.value, rel=1e-10)
    np.testing.assert_allclose(
        svm.dual().evaluate(**data, **dual.solution)["w"], primal.solution["w"], atol=1e-9
    )
    np.testing.assert_allclose(primal.solution["w"], peer.coef_[0], atol=1e-4)
    np.testing.assert_allclose(dual.solution["alpha"], primal.multipliers[0], atol=1e-8)
    assert (
        dual.multipliers[-1]
        == pytest.approx(primal.solution["b"])
        == pytest.approx(peer.intercept_[0], abs=1e-4)
    )
    assert set(np.flatnonzero(primal.active[0])) == set(peer.support_)


def test_features_in_their_own_units_make_no_problem_unbounded_or_infeasible():
    x, labels = load_breast_cancer(return_X_y=True)
    data, svm = {"x": x, "y": 2 * labels - 1}, objective(SOFT_MARGIN)
    primal, dual = minimize(svm, data | {"C": 100}), maximize(svm.dual().objective, data | {"C": 100})
    assert primal.converged and dual.converged and dual.value == pytest.approx(primal.value)
    hard = minimize(Objective("w'*w/2", ["w", "b"], subject_to="y.*(X*w + b) >= 1"), data)
    assert hard.converged and (
        data["y"] * (x @ hard.solution["w"] + hard.solution["b"])
    ).min() == pytest.approx(1)


def test_bounds_are_met_exactly_and_their_multipliers_are_the_gradient():
    result = minimize(Objective("norm2(X*w - y)^2", "w", subject_to="w >= 0"), {"X": X, "y": y})
    w = scipy.optimize.nnls(X, y)[0]
    np.testing.assert_allclose(result.solution["w"], w, rtol=1e-12, atol=0)
    np.testing.assert_allclose(result.multipliers[0], 2 * X.T @ (X @ w - y), atol=1e-10)
    assert list(result.active[0]) == list(w == 0) and "w >= 0" in str(result.summary())


def test_the_multiplier_of_a_ball_is_the_penalty_that_gives_the_same_fit():
    data = {"X": X, "y": y, "t": 2}
    ridge = minimize(Objective("norm2(X*w - y)^2", "w", subject_to="w'*w <= t"), data)
    np.testing.assert_allclose(
        ridge.solution["w"], np.linalg.solve(S + ridge.multipliers[0] * np.eye(4), X.T @ y)
    )
    lasso = minimize(Objective("norm2(X*w - y)^2", "w", subject_to="norm1(w) <= t"), data)
    peer = Lasso(lasso.multipliers[0] / 80, fit_intercept=False, tol=1e-14).fit(X, y)
    np.testing.assert_allclose(lasso.solution["w"], peer.coef_, rtol=1e-9, atol=0)
    loose = minimize(Objective("norm2(X*w - y)^2", "w", subject_to="w'*w <= t"), data | {"t": 100})
    assert (ridge.active, loose.active, loose.multipliers) == ((True,), (False,), (0,))


@pytest.mark.parametrize("constraint", ["u'*u = 1", "u'*u <= 1"])
def test_a_start_at_another_eigenvector_is_no_maximum(constraint):
    values, vectors = np.linalg.eigh(S)
    result = maximize(Objective("u'*S*u", "u", subject_to=constraint), {"S": S}, vectors[:, 1])
    assert result.converged and result.value == pytest.approx(values[-1]) == pytest.approx(
        result.multipliers[0]
    )


def test_several_directions_are_the_eigenvectors_in_order():
    B = np.cov(rng.normal(size=(4, 9)))
    assumed = {"S": "symmetric", "B": "positive-definite"}
    result = maximize(
        Objective("tr(W'*S*W)", "W", {"W": ("d", 2)}, assumed, subject_to="W'*B*W = I"), {"S": S, "B": B}
    )
    values, vectors = scipy.linalg.eigh(S, B)
    np.testing.assert_allclose(np.abs(result.solution["W"]), np.abs(vectors[:, :1:-1]), atol=1e-9)
    np.testing.assert_allclose(result.multipliers[0], np.diag(values[:1:-1]), atol=1e-7)


def test_hock_and_schittkowskis_problem_71():
    constraints = ["a*b*c*d >= 25", "a^2 + b^2 + c^2 + d^2 = 40", *(f"1 <= {name} <= 5" for name in "abcd")]
    loss = Objective("a*d*(a + b + c) + c", list("abcd"), subject_to=constraints)
    result = minimize(loss, start={"a": 1, "b": 5, "c": 5, "d": 1})
    assert result.converged and result.value == pytest.approx(17.0140173) and len(result.multipliers) == 10


def test_a_shifted_subscript_holds_where_it_is_in_range():
    loss = Objective(r"\sum_i (a_i - y_i)^2", "a", subject_to=r"a_i \le a_{i+1}")
    np.testing.assert_allclose(
        minimize(loss, {"y": y}).solution["a"], scipy.optimize.isotonic_regression(y).x
    )


def test_what_is_assumed_of_a_variable_is_kept():
    result = minimize(Objective("norm2(p - c)^2", "p", assume={"p": "probability"}), {"c": [0.9, 0.5, -1]})
    np.testing.assert_allclose(result.solution["p"], [0.7, 0.3, 0], rtol=1e-12)


@pytest.mark.parametrize(
    ("text", "constraints", "kind", "words"),
    [
        ("c'*x", ["sum(x) >= 2", "x >= -5", "x <= 0.1"], "infeasible", "meets sum(x) >= 2 and x <= 0.1."),
        ("c'*x", ["x'*x <= 1", "sum(x) >= 5"], "infeasible", "no point was found"),
        ("c'*x", ["sum(x) = 1"], "unbounded", "no minimum"),
        ("-c'*log(x)", ["x >= 1"], "unbounded", "run off"),
        ("c'*x - x'*x", ["x >= 1"], "unbounded", "run off"),
        ("c'*exp(-x)", ["x >= 0"], "not-converged", "KKT"),
    ],
)
def test_a_problem_without_an_optimum_is_named(text, constraints, kind, words):
    finding = failure(minimize, Objective(text, "x", subject_to=constraints), {"c": c}, max_iter=30)
    assert finding.kind == kind and words in finding.message


def test_a_run_that_is_cut_short_has_not_converged():
    loss = Objective("-sum(p.*log(p)) + c'*p", "p", subject_to="sum(p) = 1")
    assert failure(maximize, loss, {"c": c}, max_iter=1).kind == "not-converged"
    np.testing.assert_allclose(maximize(loss, {"c": c}).solution["p"], np.exp(c) / np.exp(c).sum())


def test_bad_input_is_refused_by_name():
    loss = Objective("c'*x", "x", subject_to=["A*x <= b"])
    with pytest.raises(InputError, match="chosen automatically"):
        minimize(loss, {"c": c, "A": X, "b": y}, method="gd")
    with pytest.raises(InputError, match=r"\bb\b"):
        minimize(loss, {"c": c, "A": X})
    with pytest.raises(InputError, match=r"\bb\b"):
        minimize(loss, {"c": c, "A": X, "b": y * np.nan})


def test_the_constraints_survive_a_pickle():
    svm = objective(SOFT_MARGIN)
    for loss, solver in ((svm, minimize), (svm.dual().objective, maximize)):
        again = pickle.loads(pickle.dumps(loss))
        assert solver(again, SOFT_MARGIN["data"]).value == solver(loss, SOFT_MARGIN["data"]).value
