"""Derivations against values from automatic differentiation, textbook forms and plain differences."""

import random
import re
from functools import cache

import numpy as np
import pytest

from derive import Formula, Objective, background, models
from derive.check.entrywise import exact_difference
from derive.notation.parse import parse
from tests.cases import OBJECTIVES, pitfalls
from tests.derive.expressions import ASSUME, SHAPES, draw

CASES = {case["id"]: case for case in OBJECTIVES}
each_case = pytest.mark.parametrize("name", CASES)


@cache
def objective(name):
    case = CASES[name]
    return Objective(case["expr"], case["wrt"], case["shapes"], case.get("assume"))


def tokens(text):
    return len(re.findall(r"\d+\.\d+|\w+|\.[*/^]|\S", text))


def assert_close(computed, expected):
    assert np.shape(computed) == np.shape(expected)
    np.testing.assert_allclose(computed, expected, rtol=1e-9, atol=1e-12)


@each_case
def test_value_gradient_and_second_order(name):
    case, loss = CASES[name], objective(name)
    f, point, direction = loss.compile(), case["point"], np.array(case["direction"])
    assert_close(f.value(**point), case["value"])
    assert_close(f.gradient(**point), case["gradient"])
    assert_close(f.hvp(direction, **point), case["hvp"])
    assert_close(np.tensordot(f.hessian(**point), direction, direction.ndim), case["hvp"])
    for derivation in (loss.gradient(), loss.hvp(), loss.hessian()):
        first, *rest = (step.status for step in derivation.steps)
        assert (first, set(rest)) == ("definition", {"checked"})


@each_case
def test_the_gradient_parses_back_and_is_as_short_as_the_textbook(name):
    case, text = CASES[name], objective(name).gradient().text
    formula = Formula(text, case["shapes"])
    used = {key: value for key, value in case["point"].items() if re.search(rf"\b{key}\b", text)}
    sizes = {
        dim: size
        for key, dims in case["shapes"].items()
        for dim, size in zip(dims, np.shape(case["point"][key]), strict=True)
    }
    shown = {dim for key in used for dim in case["shapes"][key]}
    loose = {dim: size for dim, size in sizes.items() if dim not in shown and re.search(rf"\b{dim}\b", text)}
    assert_close(formula(**used, **loose) + np.zeros_like(case["gradient"]), case["gradient"])
    assert tokens(text) <= 1.25 * tokens(case.get("textbook", text)) + 2


@pytest.mark.parametrize("seed", range(40))
def test_a_random_expression_has_a_checked_gradient_that_differences_confirm(seed):
    rng = random.Random(seed)
    text = draw(rng)
    while not (names := sorted(set(re.findall(r"\w+", text)) & set(SHAPES) - set(ASSUME))):
        text = draw(rng)
    loss, numbers = Objective(text, rng.choice(names), SHAPES, ASSUME), np.random.default_rng(seed)
    assert loss.gradient().verified
    assert loss.components() is None or loss.components().verified

    sizes, (name,) = {"n": 4, "d": 3}, loss.wrt
    point = {key: numbers.uniform(-1, 1, [sizes[dim] for dim in dims]) for key, dims in SHAPES.items()}
    point["S"] = point["S"] @ point["S"].T + np.eye(3)
    f, v = loss.compile(), numbers.normal(size=np.shape(point[name]))
    point |= {dim: sizes[dim] for dim in f.program("value").loose}
    ahead, behind = (f.value(**point | {name: point[name] + h * v}) for h in (1e-6, -1e-6))
    slope = np.sum(f.gradient(**point) * v)
    assert slope == pytest.approx((ahead - behind) / 2e-6, rel=1e-5, abs=1e-8 * (1 + abs(ahead)))


@pytest.mark.parametrize(
    ("text", "assume", "expected"),
    [
        ("norm2(X*w - y)^2/n", {}, "2*X'*(X*w - y)/n"),
        ("y'*X*w - sum(log(1 + exp(X*w)))", {}, "X'*(y - sigmoid(X*w))"),
        ("y'*log(sigmoid(X*w)) + (1 - y)'*log(1 - sigmoid(X*w))", {}, "X'*(y - sigmoid(X*w))"),
        ("(1 - y)'*X*w + sum(log(1 + exp(-X*w)))", {}, "X'*(sigmoid(X*w) - y)"),
        ("sum(y.*log(X*w) - X*w)", {}, "X'*(y./(X*w) - 1)"),
        (
            "sum(log(y.*sigmoid(X*w) + (1 - y).*(1 - sigmoid(X*w))))",
            {"y": "binary"},
            "X'*(y - sigmoid(X*w))",
        ),
        ("w'*A*w", {}, "(A + A')*w"),
        ("w'*A*w", {"A": "symmetric"}, "2*A*w"),
        ("w'*(A - A')*w", {}, "0"),
    ],
)
def test_a_gradient_reads_as_a_person_writes_it(text, assume, expected):
    gradient = Objective(text, "w", assume=assume).gradient()
    assert (gradient.text, gradient.assumptions) == (expected, assume)


@pytest.mark.parametrize("case", pitfalls("silent-wrong-gradient"), ids=lambda case: case["right"])
def test_gradients_that_sympy_gets_wrong(case):
    given = case["input"]
    loss = Objective(given["objective"], given["wrt"], given["shapes"])
    rng, sizes = np.random.default_rng(0), {"n": 5, "d": 3}
    point = {k: rng.uniform(0, 1, [sizes[dim] for dim in dims]) for k, dims in given["shapes"].items()}
    point |= {"M": point["M"] + 3 * np.eye(3)} if "M" in point else {}
    assert_close(loss.compile().gradient(**point), Formula(case["right"], given["shapes"])(**point))


def test_the_gradient_by_a_symmetric_matrix_is_symmetric_and_names_its_convention():
    given = pitfalls("symmetry-convention")[0]["input"]
    loss = Objective(given["objective"], "S", given["shapes"], {"S": "symmetric"})
    assert_close(loss.compile().gradient(**given["values"]), [[0.6, -0.2], [-0.2, 0.4]])
    assert any("doubl" in note for note in loss.gradient().notes)
    assert Objective("tr(A*S)", "S", assume={"S": "symmetric"}).gradient().text == "(A + A')/2"


CORE = [models.least_squares, background.ridge, background.log_likelihood, models.rayleigh]


@pytest.mark.parametrize("model", CORE)
def test_a_core_gradient_differs_from_sympys_scalar_derivative_by_exactly_zero(model):
    loss = model()
    expression, variable, gradient = loss.problem.expression, loss.variable(), loss.gradient().expression
    assert exact_difference(expression, variable, gradient) == [0, 0]
    assert 0 not in exact_difference(expression, variable, 2 * gradient)


def test_labels_of_either_sign_square_to_one():
    loss = Objective("sum(exp(-y.*(X*w)))", "w", assume={"y": "sign"})
    assert loss.hessian().text == "X'*diag(exp(-y.*(X*w)))*X"
    with pytest.raises(ValueError, match="sign"):
        loss.compile().hessian(X=np.eye(2), w=[1, 1], y=[0, 1])


def test_an_unused_assumption_is_not_reported():
    assume = {"S": "positive-definite", "lam": "positive"}
    assert Objective("w'*S*w + lam*w'*w", "w", assume=assume).gradient().assumptions == {"S": "symmetric"}


@pytest.mark.parametrize(("text", "named"), [("norm1(X*w - y)", "X*w - y"), ("sum(relu(X*w))", "X*w")])
def test_a_kink_is_stated(text, named):
    (note,) = Objective(text, "w").gradient().notes
    assert "no derivative" in note and named in note


def test_the_components_of_a_gradient_with_a_kink_are_checked():
    assert Objective("sum(relu(1 - y.*(X*w)).^2)", "w").components().verified


def test_a_long_repeated_part_is_named_in_the_lines_but_not_in_the_result():
    gradient = Objective("sum(log(1 + (X*w + b - y).^2./s))", "w", {"b": (), "s": ("n",)}).gradient()
    definitions = [where for step in gradient.steps for where in step.where]
    assert any(where.endswith("= X*w + b - y") for where in definitions)
    assert parse(gradient.text)[1].names.keys() - {"n", "d"} == {"X", "w", "b", "y", "s"}


def test_the_hessian_of_a_quotient_is_written_with_the_quotient_and_its_gradient():
    last = models.rayleigh().hessian().steps[-1]
    assert tokens(last.body) <= tokens("= 2*(S_b - J*S_w - S_w*w*g' - g*w'*S_w)/(w'*S_w*w)")


def test_many_dimensions_do_not_make_large_points():
    loss = Objective(" + ".join(f"sum(X{k}*w)" for k in range(30)), "w")
    assert loss.gradient().verified
    assert max(max(point.sizes.values()) for point in loss.problem.checker.usual) < 10


def test_several_variables():
    loss = Objective("norm2(X*w + b - y)^2", ["w", "b"], {"X": ("n", "d"), "b": ()})
    X, w, y = np.array([[1.0, 2], [3, 5], [0, 1]]), np.array([0.5, -1]), np.array([1.0, 0, 2])
    f, point, residual = loss.compile(), {"X": X, "w": w, "b": 2.0, "y": y}, X @ w + 2 - y
    gradient, hessian = f.gradient(**point), f.hessian(**point)
    assert_close(gradient["w"], 2 * X.T @ residual)
    assert_close(gradient["b"], 2 * residual.sum())
    assert_close(hessian["w"]["b"], 2 * X.sum(axis=0))
    assert_close(f.hvp({"w": w, "b": 1.0}, **point)["b"], 2 * (X @ w + 1).sum())
    with pytest.raises(ValueError, match="say which"):
        loss.gradient()


def test_derivations_typeset_themselves_in_a_notebook():
    loss = models.least_squares()
    assert loss.latex in loss._repr_latex_()
    assert loss.gradient().latex in loss.gradient()._repr_latex_()
    assert loss.gradient()._repr_markdown_().count("✓") == len(loss.gradient().steps) - 1
