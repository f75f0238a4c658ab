"""Closed forms, Lagrangians and duals, against formulas and solvers from elsewhere."""

import numpy as np
import pytest
import scipy.linalg
import scipy.optimize
import scipy.special
import scipy.stats
import sympy

from derive import Formula, InputError, Objective
from derive.algebra import canonical
from derive.core.nodes import TWO
from derive.optima import scalars
from numeric import maximize, minimize
from tests.cases import SOLUTIONS

POSITIVE, DEFINITE = "positive", "positive-definite"
rng = np.random.default_rng(0)
X, y, x, c = rng.normal(size=(12, 3)), rng.normal(size=12), rng.gamma(2, size=12), rng.uniform(1, 2, 12)
Z, A, b, mu = (
    X[:, :2] + rng.normal(size=(12, 2)),
    rng.normal(size=(2, 3)),
    rng.normal(size=2),
    rng.normal(size=3),
)
S, K, gamma = np.cov(X.T), X @ X.T + np.eye(12), rng.dirichlet([1, 1], 12)
whitened = np.linalg.solve(np.linalg.cholesky(K), np.column_stack([X, y]))
generalised, (squares,), *_ = np.linalg.lstsq(whitened[:, :3], whitened[:, 3])
frontier = np.column_stack([np.ones(3), mu])
weights = np.linalg.solve(S, frontier)


@pytest.mark.parametrize("case", [case for case in SOLUTIONS if case["closed"]], ids=lambda case: case["id"])
def test_each_shared_closed_form_is_derived_checked_and_evaluated(case):
    loss = Objective(case["expr"], case["wrt"], assume=case.get("assume"), subject_to=case.get("subject_to"))
    solution = loss.stationary_point()
    assert solution.verified
    assert solution.kind == "eigenproblem" or solution.nature == f"{case['sense']}imum"
    found = solution.evaluate(**case["data"])
    assert found.keys() == case["solution"].keys()
    for name, expected in case["solution"].items():
        sign = np.sign(np.vdot(expected, found[name])) if case.get("up_to_sign") else 1
        np.testing.assert_allclose(sign * found[name], expected, atol=1e-8, rtol=0)


ESTIMATES = {
    "exponential": (r"n\log r - r\sum_{i=1}^n x_i", {}, (), {"x": x}, {"r": 1 / x.mean()}, "maximum"),
    "gamma's rate": (
        r"\sum_{i=1}^n (a\log b - \log\Gamma(a) + (a-1)\log x_i - b x_i)", {}, (), {"x": x, "a": 2},
        {"b": 1 / scipy.stats.gamma.fit(x, fa=2, floc=0)[2]}, "maximum",
    ),
    "Laplace's scale": (
        r"\sum_i (-\log(2b) - |x_i - \mu|/b)", {}, (), {"x": x, "mu": 1},
        {"b": np.abs(x - 1).mean()}, "maximum",
    ),
    "binomial": ("k*log(p) + (m - k)*log(1 - p)", {}, (), {"k": 3, "m": 8}, {"p": 3 / 8}, "maximum"),
    "log odds": (
        "sum(y*b - log(1 + exp(b)))", {}, (), {"y": gamma[:, 0]},
        {"b": scipy.special.logit(gamma[:, 0].mean())}, "maximum",
    ),
    "normal": (
        r"-\frac{n}{2}\log(2\pi\sigma^2) - \frac{1}{2\sigma^2}\sum_{i=1}^n (x_i-\mu)^2", {}, (), {"x": x},
        {"mu": x.mean(), "sigma": x.std()}, "maximum",
    ),
    "generalised least squares": (
        "-n/2*log(s) - (y - X*w)'*inv(K)*(y - X*w)/(2*s)", {"K": DEFINITE, "s": POSITIVE}, (),
        {"X": X, "y": y, "K": K}, {"w": generalised, "s": squares / 12}, "maximum",
    ),
    "precision": (
        "logdet(P) - tr(S*P)", dict.fromkeys("PS", DEFINITE), (), {"S": S},
        {"P": np.linalg.inv(S)}, "maximum",
    ),
    "softmax": (
        r"\sum_i p_i z_i - T\sum_i p_i\log p_i", {"T": POSITIVE}, [r"\sum_i p_i = 1", r"p_i \ge 0"],
        {"z": y, "T": 0.5}, {"p": scipy.special.softmax(2 * y)}, "maximum",
    ),
    "portfolio": (
        "w'*S*w", {"S": DEFINITE}, ["sum(w) = 1", "mu'*w = r"], {"S": S, "mu": mu, "r": 0.3},
        {"w": weights @ np.linalg.solve(frontier.T @ weights, [1, 0.3])}, "minimum",
    ),
    "Sharpe ratio": (
        "mu'*w/sqrt(w'*S*w)", {"S": DEFINITE}, (), {"S": S, "mu": mu},
        {"w": weights[:, 1] / np.sqrt(mu @ weights[:, 1])}, "maximum",
    ),
    "ball": ("mu'*w", {}, ["w'*w <= 1"], {"mu": mu}, {"w": -mu / np.linalg.norm(mu)}, "minimum"),
    "assumed": ("c'*log(p)", {"p": "probability"}, (), {"c": c}, {"p": c / c.sum()}, "maximum"),
    "assumed and stated": (
        r"\sum_k c_k\ln p_k", {"p": "probability"}, [r"\sum_k p_k = 1"], {"c": c},
        {"p": c / c.sum()}, "maximum",
    ),
    "Neyman allocation": (
        "sum_i s_i^2/k_i", dict.fromkeys("sk", POSITIVE), ["sum_i k_i = 1"], {"s": c},
        {"k": c / c.sum()}, "minimum",
    ),
    "rectangle": ("a*b", {}, ["a + b = 10"], {}, {"a": 5, "b": 5}, None),
}  # fmt: skip


@pytest.mark.parametrize("name", ESTIMATES)
def test_estimates(name):
    text, assume, constraints, data, expected, nature = ESTIMATES[name]
    solution = Objective(text, list(expected), assume=assume, subject_to=constraints).stationary_point()
    assert (solution.verified, solution.nature) == (True, nature)
    for variable, value in solution.evaluate(**data).items():
        np.testing.assert_allclose(value, expected[variable], rtol=1e-9)


def test_each_member_of_a_family_has_its_own_variance():
    text = r"\sum_n\sum_k \gamma_{nk}(-\ln\sigma_k - (x_n-\mu_k)^2/(2\sigma_k^2))"
    found = (
        Objective(text, ["mu", "sigma"], assume={"gamma": POSITIVE})
        .stationary_point()
        .evaluate(x=x, gamma=gamma)
    )
    np.testing.assert_allclose(found["sigma"] ** 2, [np.cov(x, aweights=g, ddof=0) for g in gamma.T])


def test_the_lines_of_a_variance_are_a_textbooks():
    lines = Objective("-n*log(sigma) - norm2(r)^2/(2*sigma^2)", "sigma").stationary_point().steps
    assert [step.text for step in lines[1:]] == ["sigma^2 = norm2(r)^2/n", "sigma = norm2(r)/sqrt(n)"]
    assert "-norm2(r)/sqrt(n) is outside the domain" in lines[-1].reason


def test_a_wrong_root_is_not_given(monkeypatch):
    right = scalars.roots
    monkeypatch.setattr(scalars, "roots", lambda *given: [canonical.product(TWO, r) for r in right(*given)])
    assert Objective("sum(y*b - exp(b))", "b").stationary_point() is None


def test_several_roots_are_told_apart():
    loss = Objective("a^3 - 3*a", "a")
    assert [point.nature.kind for point in loss.stationary_point().points] == ["minimum", "maximum"]
    assert [loss.stationary_point(maximize=m).evaluate() for m in (False, True)] == [{"a": 1}, {"a": -1}]
    assert loss.stationary_point(maximize=True).text == "-1"


def test_data_outside_the_domain_are_refused():
    solution = Objective(r"n\log r - r\sum_{i=1}^n x_i", "r").stationary_point()
    with pytest.raises(InputError, match="no value"):
        solution.evaluate(x=-x)


def test_a_formula_is_not_evaluated_where_its_inverse_is_rounding():
    solution, units = Objective("norm2(X*w - y)^2", "w").stationary_point(), np.array([1e-9, 1, 1e9])
    np.testing.assert_allclose(solution.evaluate(X=X * units, y=y)["w"] * units, np.linalg.lstsq(X, y)[0])
    with pytest.raises(InputError, match="X'\\*X is singular"):
        solution.evaluate(X=np.column_stack([X, X @ [0.1, 0.7, 0.3]]), y=y)


@pytest.mark.parametrize("text", ["u'*S*u - lambda*(u'*u - 1)", "u'*S*u/2 + lambda*(1 - u'*u)"])
def test_a_typed_lagrangian_gives_its_eigenproblem_and_not_zero(text):
    solution = Objective(text, "u", assume={"S": "symmetric"}).stationary_point()
    assert solution.verified and solution.kind == "eigenproblem"
    assert abs(solution.evaluate(S=S)["u"] @ np.linalg.eigh(S)[1][:, -1]) == pytest.approx(1)
    assert Objective("norm2(X*u)^2 + lam*u'*u", "u", assume={"lam": POSITIVE}).stationary_point().text == "0"


def test_the_least_reconstruction_error_is_along_the_principal_axes():
    loss = Objective("norm2(X - X*W*W')^2", "W", {"W": ("d", "k")}, subject_to="W'*W = I")
    found = loss.stationary_point(maximize=False).evaluate(X=X, k=2)
    np.testing.assert_allclose(np.abs(found["W"]), np.abs(np.linalg.svd(X)[2][:2].T))


def test_canonical_correlation():
    assumed = dict.fromkeys("AB", DEFINITE)
    loss = Objective("a'*C*b/sqrt((a'*A*a)*(b'*B*b))", ["a", "b"], assume=assumed)
    found = loss.stationary_point().evaluate(A=X.T @ X, B=Z.T @ Z, C=X.T @ Z)
    assert found["a"] @ X.T @ Z @ found["b"] == pytest.approx(np.cos(scipy.linalg.subspace_angles(X, Z)[-1]))


@pytest.mark.parametrize(
    ("text", "wrt", "constraints", "words"),
    [
        ("sum(softplus(X*w)) - y'*X*w", "w", (), "w cannot be taken out of sigmoid"),
        (r"\sum_{i=1}^n (a\log b - \log\Gamma(a) + (a-1)\log x_i - b x_i)", ["a", "b"], (), "out of digamma"),
        ("sum(abs(x - mu))", "mu", (), "inside sign"),
        ("u'*w", "w", (), "no stationary point"),
        ("(u'*w - 1)^2", "w", (), "no inverse"),
        ("log(a) + a", "a", (), "defined"),
        ("norm2(X*w - y)^2", "w", "w >= 0", "depends on the data"),
        ("(a - m)^2", "a", "a <= 100", "depends on the data"),
    ],
)
def test_where_there_is_no_closed_form_it_says_why(text, wrt, constraints, words):
    loss = Objective(text, wrt, subject_to=constraints)
    assert loss.stationary_point() is None
    assert loss.stationary_equations().verified and words in loss.stationary_equations().reason


def test_the_conditions_hold_at_the_solvers_answer():
    loss = Objective("norm2(X*w - y)^2", "w", subject_to=["w >= 0", "sum(w) = 1"])
    result, conditions = minimize(loss, {"X": X, "y": y}), loss.conditions()
    arrays = {
        "X": X,
        "y": y,
        **result.solution,
        "alpha": result.multipliers[0],
        "lambda": result.multipliers[1],
    }
    assert conditions.verified and len(conditions.relations) == 5 and "global minimum" in conditions.notes[-1]
    for relation in conditions.relations:
        gap = Formula(str(relation.left - relation.right), loss.lagrangian().shapes)
        values = gap(**{symbol.name: arrays[symbol.name] for symbol in gap.node.symbols})
        assert np.all(values >= 0) if relation.sign == ">=" else np.allclose(values, 0)
    assert "need not be" in loss.conditions(maximize=True).notes[-1]


DUALS = {
    "linear": ("c'*w", ["A*w = b", "w >= 0"], {}, {"A": A, "b": A @ c[:3], "c": c[:3]}, ["A'*lambda <= c"]),
    "quadratic": (
        "w'*S*w/2 + c'*w", ["A*w <= b"], {"S": DEFINITE}, {"A": A, "b": b - 2, "c": mu, "S": S},
        ["alpha >= 0"],
    ),
    "ball": ("norm2(X*w - y)^2", ["w'*w <= t"], {}, {"X": X, "y": y, "t": 0.01}, ["alpha >= 0"]),
    "entropy": (r"\sum_i w_i\log w_i", [r"\sum_i w_i x_i = 2", r"\sum_i w_i = 1"], {}, {"x": x}, []),
    "hard margin": (
        "w'*w/2", ["y.*(X*w + b) >= 1"], {}, {"X": X, "y": np.sign(X[:, 0])}, ["alpha >= 0", "alpha'*y = 0"],
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", DUALS)
def test_a_dual_has_the_value_and_the_solution_of_its_primal(name):
    text, constraints, assume, data, own = DUALS[name]
    loss = Objective(
        text, ["w", "b"] if name == "hard margin" else "w", assume=assume, subject_to=constraints
    )
    dual, primal = loss.dual(), minimize(loss, data)
    result = maximize(dual.objective, data)
    assert dual.verified and list(dual.constraints) == own and primal.converged and result.converged
    assert result.value == pytest.approx(primal.value, rel=1e-9)
    for variable, value in dual.evaluate(**data, **result.solution).items():
        np.testing.assert_allclose(value, primal.solution[variable], atol=1e-7)


def test_the_dual_of_a_maximum_bounds_it_from_above():
    loss = Objective("c'*w", "w", subject_to=["A*w <= b", "w >= 0"])
    data = {"A": np.abs(A), "b": np.abs(b), "c": c[:3]}
    best = -scipy.optimize.linprog(-c[:3], data["A"], data["b"]).fun
    assert minimize(loss.dual(maximize=True).objective, data).value == pytest.approx(best)


def test_no_dual_is_invented():
    assert Objective("u'*S*u", "u", assume={"S": "symmetric"}, subject_to="u'*u = 1").dual() is None
    assert Objective("sum(softplus(X*w))", "w", subject_to="w >= 0").dual() is None
    assert Objective("-w'*w", "w", subject_to="A*w = b").dual() is None


def test_constraints_in_sympy():
    a, b = sympy.symbols("a b")
    solution = Objective(a**2 + b**2, [a, b], subject_to=[sympy.Eq(a + 2 * b, 5)]).stationary_point()
    assert solution.result == {"a": 1, "b": 2}


@pytest.mark.parametrize(
    ("constraint", "words"), [("w > 0", "needs =, <= or >="), ("sum(y) = 1", "no variable"), ("sum(w)", "")]
)
def test_a_constraint_that_cannot_be_used_is_refused(constraint, words):
    with pytest.raises(InputError, match=words or None):
        Objective("norm2(X*w - y)^2", "w", subject_to=constraint)
