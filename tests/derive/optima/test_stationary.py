"""Closed forms and eigenproblems against NumPy, and convexity against what is known."""

import numpy as np
import pytest
import scipy.linalg

from derive import Formula, Objective, background, models
from tests.cases import pitfalls

SHAPES = {
    "X": ("n", "d"), "y": ("n",), "c": ("n",), "K": ("n", "n"), "Y": ("n", "k"), "W": ("d", "k"),
    "w": ("d",), "u": ("d",), "A": ("d", "d"), "B": ("d", "d"), "S": ("d", "d"), "lam": (), "b": (),
}  # fmt: skip
ASSUME = {"K": "positive-definite", "S": "positive-definite", "c": "positive", "lam": "positive"}

rng = np.random.default_rng(0)
X, y, c, Y = rng.normal(size=(7, 3)), rng.normal(size=7), rng.uniform(1, 2, 7), rng.normal(size=(7, 2))
K, S = X @ X.T + np.eye(7), np.cov(rng.normal(size=(3, 9)))
A, B, u = rng.normal(size=(3, 3)), rng.normal(size=(3, 3)) + 5 * np.eye(3), rng.normal(size=3)
DATA = {"X": X, "y": y, "c": c, "K": K, "Y": Y, "S": S, "A": A, "B": B, "u": u, "lam": 0.7}


def objective(text, wrt="w"):
    return Objective(text, wrt, SHAPES, ASSUME)


def value(node):
    formula = Formula(str(node), SHAPES)
    return formula(**{symbol.name: DATA[symbol.name] for symbol in formula.node.symbols})


def fit(left, right):
    return np.linalg.lstsq(left, right)[0]


whiten, root = np.linalg.inv(np.linalg.cholesky(K)), np.sqrt(c)


@pytest.mark.parametrize(
    ("text", "wrt", "expected"),
    [
        ("norm2(X*w - y)^2/n", "w", fit(X, y)),
        ("mean((y - X*w).^2)", "w", fit(X, y)),
        ("w'*X'*X*w - 2*y'*X*w", "w", fit(X, y)),
        ("sum(c.*(X*w - y).^2)", "w", fit(root[:, None] * X, root * y)),
        ("(y - X*w)'*inv(K)*(y - X*w)", "w", fit(whiten @ X, whiten @ y)),
        ("norm2(X*w - y)^2 + lam*w'*w", "w", fit(np.vstack([X, 0.7**0.5 * np.eye(3)]), [*y, 0, 0, 0])),
        ("tr((X - ones(n)*w')*inv(S)*(X - ones(n)*w')')", "w", X.mean(axis=0)),
        ("w'*A*w - u'*w", "w", np.linalg.solve(A + A.T, u)),
        ("norm2(X*W - Y)^2", "W", fit(X, Y)),
        ("sum((y - b).^2)", "b", y.mean()),
    ],
)
def test_closed_forms(text, wrt, expected):
    solution = objective(text, wrt).stationary_point()
    assert solution.verified and solution.kind == "closed-form"
    np.testing.assert_allclose(value(solution.expression), expected, rtol=1e-10)


def test_the_normal_equation_states_its_condition():
    solution = models.least_squares().stationary_point()
    assert solution.text == "inv(X'*X)*X'*y"
    assert any("full column rank" in note for note in solution.notes)


@pytest.mark.parametrize(
    ("text", "pair"),
    [
        ("(w'*A*w)/(w'*B*w)", (A + A.T, B + B.T)),
        ("norm2(X*w)^2/(w'*S*w)", (X.T @ X, S)),
        ("(w'*S*w)/norm2(w)^2", (S, np.eye(3))),
        ("(u'*w)^2/(w'*S*w)", (np.outer(u, u), S)),
    ],
)
def test_a_quotient_becomes_its_eigenproblem(text, pair):
    solution = objective(text).stationary_point()
    assert solution.verified and solution.kind == "eigenproblem"
    matrices = [np.eye(3) if str(part) == "eye(d)" else value(part) for part in solution.system]
    np.testing.assert_allclose(scipy.linalg.eigvalsh(*matrices), scipy.linalg.eigvalsh(*pair), atol=1e-12)


def test_a_ratio_of_traces_is_greatest_along_the_first_eigenvector_alone():
    (given,) = (case["input"] for case in pitfalls("skipped-step") if "objective" in case["input"])
    loss = Objective(given["objective"], "W", given["shapes"], {"Sb": "symmetric", "Sw": "positive-definite"})
    assert loss.stationary_point().text == "Sb*W = lambda*Sw*W"
    scatters = {name: np.array(given["values"][name]) for name in ("Sb", "Sw")}
    top = scipy.linalg.eigh(*scatters.values())[1][:, ::-1]
    ratios = [loss.compile().value(**scatters, W=top[:, columns]) for columns in ([0, 1], [0, 0])]
    assert ratios == pytest.approx([6, 10])


def test_two_classes_give_fishers_direction():
    assert str(models.fisher().stationary_point().direction) == "inv(S_w)*(mu_1 - mu_0)"


@pytest.mark.parametrize(
    "text",
    ["sum(softplus(X*w)) - y'*X*w", "norm1(w) + w'*w", "u'*w", "(u'*w - 1)^2", "sum(w.^4 + u.*w + w.^2)"],
)
def test_no_closed_form_is_invented(text):
    assert objective(text).stationary_point() is None


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("norm2(X*w - y)^2 + lam*w'*w", "convex"),
        ("sum(c.*(X*w - y).^2)", "convex"),
        ("w'*S*w", "convex"),
        ("sum(exp(X*w)) - y'*X*w", "convex"),
        ("log(sum(exp(X*w)))", "convex"),
        ("norm2(X*w - y)^2 + lam*norm1(w)", "convex"),
        ("sum(relu(1 - y.*(X*w)))", "convex"),
        ("y'*X*w - sum(log(1 + exp(X*w)))", "concave"),
        ("sum(log(w))", "concave"),
        ("sum(c.*log(1 - 1./(1 + exp(-X*w))))", "concave"),
        ("sum(sin(w))", "neither"),
        ("w'*A*w", "neither"),
        ("norm2(sigmoid(X*w) - y)^2", "neither"),
        ("sum(w.^3)", "neither"),
        ("sum(y.*(X*w).^2)", "unknown"),
    ],
)
def test_convexity(text, kind):
    found = objective(text).convexity()
    assert (found.kind, found.verified) == (kind, True)


def test_a_semidefinite_matrix_gives_convexity_but_no_inverse():
    loss = Objective("w'*K*w/2 - u'*w", "w", assume={"K": "positive-semidefinite"})
    assert loss.convexity().kind == "convex"
    assert loss.convexity().steps[-1].assumptions == {"K": "positive-semidefinite"}
    assert loss.gradient().assumptions == {"K": "symmetric"}
    assert any("invertible" in note for note in loss.stationary_point().notes)
    assert loss.check("K*w - u").correct and not loss.check("K*(w - inv(K)*u)").correct


def test_convexity_in_a_matrix():
    assert models.softmax("textbook").convexity().kind == "concave"
    assert objective("tr(W'*S*W) + norm2(X*W - Y)^2", "W").convexity().kind == "convex"
    assert objective("tr(A*S) - logdet(S)", "S").convexity().kind == "convex"
    assert objective("tr(W'*A*W)", "W").convexity().kind == "neither"


def test_the_witnesses_of_neither_lie_on_both_sides_of_their_chords():
    loss = objective("sum(sin(w))")
    gaps = []
    for chord in loss.convexity().witnesses:
        start, end = (np.array(point["w"]) for point in (chord.start, chord.end))
        gaps.append(np.sin((start + end) / 2).sum() - (np.sin(start).sum() + np.sin(end).sum()) / 2)
    assert gaps[0] > 0 > gaps[1]


def test_convexity_is_in_all_variables_together():
    assert Objective("(a*b - 1)^2", ["a", "b"], {"a": (), "b": ()}).convexity().kind == "neither"
    scalars = {"a": (), "b": ()}
    assert Objective("a^2 + b^2 + a*b", ["a", "b"], scalars).convexity().kind == "convex"
    assert Objective("a^2 + b^2 + 3*a*b", ["a", "b"], scalars).convexity().kind == "neither"
    assert objective("norm2(X*w + b - y)^2", ["w", "b"]).convexity().kind == "convex"


def test_newtons_step_is_checked():
    steps = background.newton_step(background.log_likelihood())
    assert "checked" in {step.status for step in steps} <= {"checked", "definition", "theorem"}
