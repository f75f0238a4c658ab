"""Derivations with sums over indices, against automatic differentiation and the forms that books give."""

import random
import re
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from derive import InputError, Objective
from derive.algebra.entries import index_form
from derive.algebra.forms import matrix_form
from derive.calculus.hessian import hessian
from derive.check.checker import Check, Checker
from derive.notation.parse import parse
from tests.cases import INDEXED
from tests.derive.expressions import ASSUME, SHAPES, draw

CASES = {case["id"]: case for case in INDEXED}


@cache
def objective(name):
    return Objective(CASES[name]["expr"], CASES[name]["wrt"], assume=CASES[name].get("assume"))


def tokens(text):
    return len(re.findall(r"\d+\.\d+|\w+|\.[*/^]|\S", text))


def bodies(derivation):
    return [step.text for step in derivation.steps]


@pytest.mark.parametrize("name", CASES)
def test_every_line_is_checked_and_the_result_is_as_short_as_the_textbook(name):
    loss = objective(name)
    for derivation in (loss.gradient(), loss.hvp()):
        first, *rest = (step.status for step in derivation.steps)
        assert (first, set(rest)) == ("definition", {"checked"})
    text = loss.gradient().text
    assert tokens(text) <= 1.25 * tokens(CASES[name].get("textbook", text)) + 4


def test_the_mean_squared_error_is_derived_as_a_first_course_does():
    gradient = Objective("h(x) = theta'*x; sum_i (h(x_i) - y_i)^2/(2*m)", "theta").gradient()
    assert bodies(gradient)[2:] == [
        "∂J/∂theta_j = sum_i (h(x_i) - y_i)*∂h(x_i)/∂theta_j/m",
        "= sum_i (h(x_i) - y_i)*x_ij/m",
        "∇J = sum_i (h(x_i) - y_i)*x_i/m",
        "= X'*(X*theta - y)/m",
    ]
    assert gradient.text == "h(x) = theta'*x; sum_i (h(x_i) - y_i)*x_i/m"


def test_all_the_lines_are_one_environment():
    gradient = objective("course_mse").gradient()
    first, *rows, last = gradient.aligned.splitlines()
    assert (first, last, len(rows)) == (r"\begin{aligned}", r"\end{aligned}", len(gradient.steps))
    assert rows[-1] == r"&= \frac{1}{m} X^{\top} (X \theta - y)" and "x^{(i)}" in rows[0]


def test_a_likelihood_keeps_its_sigmoid_and_its_name():
    gradient = Objective("p_i = sigmoid(w'*x_i); log(prod_i p_i^y_i*(1 - p_i)^(1 - y_i))", "w").gradient()
    assert gradient.verified and "softplus" not in str(gradient)
    assert gradient.text == "p_i = sigmoid(w'*x_i); sum_i (y_i - p_i)*x_i"


def test_softmax_passes_through_its_jacobian_and_says_that_the_labels_sum_to_one():
    text = "p_k = exp(z_k)/sum_j exp(z_j); -sum_k y_k*log(p_k)"
    gradient = Objective(text, "z", assume={"y": "one-hot"}).gradient()
    assert "= p_k*(delta(i, k) - p_i)" in bodies(gradient)
    assert gradient.text.endswith("; p_i - y_i") and gradient.assumptions == {"y": "probability"}


@pytest.mark.parametrize("text", ["-sum(Y.*log(softmax(X*W)))", "sum(log(exp(X*W)*ones(k))) - sum(Y.*(X*W))"])
def test_softmax_regression_ends_at_the_usual_form_with_no_vector_of_ones(text):
    gradient = Objective(text, "W", assume={"Y": "one-hot"}).gradient()
    assert gradient.verified and gradient.text == "X'*(softmax(X*W) - Y)"
    assert not any("ones" in line for line in bodies(gradient)[1:])


@pytest.mark.parametrize("text", ["norm2(X*w - y)^2", "sum_i (x_i'*w - y_i)^2"])
def test_either_form_comes_from_either(text):
    loss = Objective(text, "w")
    expected = {
        "matrix": ("2*X'*(X*w - y)", "2*X'*X", "inv(X'*X)*X'*y"),
        "index": ("2*sum_i (x_i'*w - y_i)*x_i", "2*sum_i x_i*x_i'", "inv(sum_i x_i*x_i')*sum_i y_i*x_i"),
    }
    for form, texts in expected.items():
        found = [method(form=form) for method in (loss.gradient, loss.hessian, loss.stationary_point)]
        assert tuple(each.text for each in found) == texts and all(each.verified for each in found)
    with pytest.raises(InputError, match="no form 'tensor'"):
        loss.gradient(form="tensor")


@pytest.mark.parametrize(
    ("text", "wrt"),
    [
        ("sum_i (logsumexp(W*x_i) - (W*x_i)[y_i])", "W"),
        ("sum(where(z > 0, sqrt(z) + z.*log(z), exp(z)))", "z"),
        ("sum_i where(z_i > 0, sqrt(z_i) + z_i*log(z_i), exp(z_i))", "z"),
    ],
)
def test_entries_of_products_and_branches_with_a_domain(text, wrt):
    loss = Objective(text, wrt)
    assert loss.gradient().verified and loss.hessian().verified


@pytest.mark.parametrize(
    ("text", "wrt", "answer"),
    [
        (r"\sum_{i,j} (V_{ij} - (WH)_{ij})^2", "H", "2*W'*(W*H - V)"),
        ("sum_i (A*B)[i,i]", "B", "A'"),
        ("sum_{i,j} (A*B*C)[i,j]^2", "B", "2*A'*A*B*C*C'"),
    ],
)
def test_the_inner_sum_of_a_product_captures_no_index(text, wrt, answer):
    loss = Objective(text, wrt)
    assert loss.gradient().verified and loss.hessian().verified
    assert loss.problem.checker.equal(loss.gradient().expression, loss.scope.parse(answer)).passed


@pytest.mark.parametrize(
    ("text", "wrt", "answer"),
    [
        ("-sum_i log(softmax(W*x_i)[y_i])", "W", "sum_i (softmax(W*x_i)[k] - delta(y_i, k))*x_i"),
        ("sum_i a^x_i*(1 - a)^(1 - x_i)", "a", "sum_i a^x_i*(1 - a)^(1 - x_i)*(x_i/a - (1 - x_i)/(1 - a))"),
        ("sum_j (norm2(B_j) + norm1(B'[j]))", "B", "B_jk/norm2(B_j) + sign(B_jk)"),
    ],
)
def test_labelled_entries_symbolic_powers_and_columns(text, wrt, answer):
    loss = Objective(text, wrt)
    assert loss.gradient().verified and loss.check(answer).correct and " 1*" not in loss.gradient().text


def test_second_differences_read_no_entry_past_either_end():
    loss, x = Objective("sum_t (x[t+1] - 2*x[t] + x[t-1])^2", "x"), np.arange(6.0) ** 3
    differences = np.diff(np.eye(6), 2, axis=0)
    assert loss.gradient().verified and loss.hessian().verified
    assert loss.compile().gradient(x=x) == pytest.approx(2 * differences.T @ differences @ x)


def test_a_hessian_is_no_surer_than_its_gradient():
    loss = Objective("sum(exp(w))", "w")
    right = loss.gradient()
    failed = replace(right.steps[-1], check=Check("failed"))
    wrong = replace(right, expression=right.expression * 2, steps=(*right.steps[:-1], failed))
    assert not hessian(loss.problem, wrong, loss.variable(), loss.variable())[0].verified


def test_a_vector_that_all_cases_share_stands_outside_them():
    huber = "r_i = y_i - w'*x_i; sum_i where(abs(r_i) <= 1, r_i^2/2, abs(r_i) - 1/2)"
    assert Objective(huber, "w").hessian().text.endswith("sum_i (abs(r_i) <= 1)*x_i*x_i'")


@pytest.mark.parametrize("text", [r"-\sum_i p_i \log_2 p_i", r"\sum_i \log(p e^{-p x_i})"])
def test_a_positive_factor_hides_no_concavity(text):
    assert Objective(text, "p").convexity().kind == "concave"


def test_a_sum_that_stops_short_of_its_size_leaves_no_entry_out():
    loss = Objective(r"\left(w_0 + \sum_{j=1}^{M-1} w_j x_j\right)^2 / M", "w")
    point = {"w_0": 1, "w": [1, 2], "x": [3, 4]}
    assert loss.compile().value(**point) == 12**2 / 3
    assert Objective(loss.text, "w").compile().value(**point) == 12**2 / 3
    assert loss.check(loss.gradient().text).correct and loss.check(loss.gradient().latex).correct


def test_a_result_with_no_matrix_form_says_so():
    gradient = objective("neighbours").gradient(form="matrix")
    assert gradient.text == objective("neighbours").gradient().text
    assert any("no matrix form" in note for note in gradient.notes)


@pytest.mark.parametrize("seed", range(30))
def test_a_random_expression_keeps_its_value_and_its_gradient_in_index_form(seed):
    rng = random.Random(seed)
    text = draw(rng, depth=2)
    while not (names := sorted(set(re.findall(r"\w+", text)) & set(SHAPES))):
        text = draw(rng, depth=2)
    node = parse(text, SHAPES, ASSUME)[0]
    sums = index_form(node)
    assert Checker(node).equal(node, sums).passed
    assert (back := matrix_form(sums)) is None or Checker(node).equal(node, back).passed
    assert Objective(text, rng.choice(names), SHAPES, ASSUME).gradient(form="index").verified


@pytest.mark.parametrize(
    ("name", "kind"), [("course_logistic", "convex"), ("svm_dual", "concave"), ("softmax_labels", "convex")]
)
def test_convexity_by_index(name, kind):
    assert objective(name).convexity().kind == kind


@pytest.mark.parametrize(("level", "kind"), [("delta/2", "convex"), ("delta/3", "neither")])
def test_a_loss_in_pieces_is_convex_only_if_they_meet(level, kind):
    text = f"r = X*w - y; sum(where(abs(r) <= delta, r.^2/2, delta*(abs(r) - {level})))"
    assert Objective(text, "w", assume={"delta": "positive"}).convexity().kind == kind


def network(depth):
    layers = [
        f"z{k} = W{k}*{f'a{k - 1}' if k > 1 else 'x'} + b{k}; a{k} = sigmoid(z{k})"
        for k in range(1, depth + 1)
    ]
    names = [f"{letter}{k}" for k in range(1, depth + 1) for letter in "Wb"]
    return Objective("; ".join([*layers, f"norm2(a{depth} - y)^2/2"]), names)


def test_a_network_gets_backpropagation_with_its_deltas():
    gradients = network(2).gradients()
    assert gradients.verified
    assert gradients.text.endswith(
        "delta1 = a1.*(1 - a1).*(W2'*delta2); "
        "∂J/∂W1 = delta1*x'; ∂J/∂b1 = delta1; ∂J/∂W2 = delta2*a1'; ∂J/∂b2 = delta2"
    )
    assert network(2).check(gradients["W1"].text, "W1").correct


def test_backpropagation_grows_with_the_depth_and_not_its_square():
    short, long = (sum(map(len, bodies(network(depth).gradients()))) for depth in (3, 9))
    assert long < 3.5 * short


def test_backpropagation_runs():
    rng = np.random.default_rng(0)
    shapes = {"W1": (4, 3), "b1": 4, "W2": (2, 4), "b2": 2, "x": 3, "y": 2}
    point = {name: rng.normal(size=shape) for name, shape in shapes.items()}
    f, step = network(2).compile(), rng.normal(size=(4, 3))
    ahead, behind = (f.value(**point | {"W1": point["W1"] + h * step}) for h in (1e-6, -1e-6))
    assert np.sum(f.gradient(**point)["W1"] * step) == pytest.approx((ahead - behind) / 2e-6, rel=1e-6)


@pytest.mark.parametrize(
    ("text", "wrt", "assume", "never"),
    [
        ("norm2(M.*(R - U*V'))^2", "U", {"M": "binary"}, r"abs, sign|\.\^2\*M'"),
        ("p'*log(p./(exp(z)/sum(exp(z))))", "z", {}, r"exp\(z\)\.\*dz\./exp"),
        ("y'*inv(K + sigma*eye(n))*y", "sigma", {}, r"dsigma\*eye"),
        ("sum(exp(X*w).^(2 - p))/(2 - p)", "w", {}, r"2 - p - 1"),
        ("log(det(S))", "S", {}, "undo each other"),
    ],
)
def test_no_line_is_left_uncancelled_or_has_a_reason_that_does_not_apply(text, wrt, assume, never):
    shapes = {"p": ()} if "2 - p" in text else {}
    gradient = Objective(text, wrt, shapes, assume).gradient()
    assert gradient.verified
    assert not any(re.search(never, f"{step.text} {step.reason}") for step in gradient.steps)


def test_a_hyperbolic_quotient_is_not_blamed_on_kinks():
    reasons = " ".join(step.reason for step in Objective("sum_i log(cosh(w'*x_i))", "w").gradient().steps)
    assert "tanh(u) = sinh(u)/cosh(u)" in reasons and "relu" not in reasons


def test_a_fraction_is_cleared_by_multiplying():
    steps = Objective("norm2(X*w - y)^2/(2*m)", "w").stationary_point().steps
    assert any("Multiply by m." in step.reason for step in steps)


@pytest.mark.parametrize(("text", "apart"), [("norm2(X*w - y)^2", True), ("logsumexp(X*w)", False)])
def test_one_row_gives_a_stochastic_gradient_only_where_rows_are_apart(text, apart):
    assert ("stochastic" in Objective(text, "w").components().steps[0].reason) == apart
